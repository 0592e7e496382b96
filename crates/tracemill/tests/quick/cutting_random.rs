//! Windows and parts of random traces have the stacks that the model gives for their times.

use std::collections::BTreeMap;
use std::ops::Range;

use tracemill::{Cuts, Loss, Moment, Nanos, OutputFormat, Source, SplitTarget, Target};

use crate::nesting_model as model;
use crate::random_traces::{Action, Case, NESTED, check_random, encode, unruly};
use crate::support::{Sample, Sandbox, assert_same, folded_lines};

type Stacks = BTreeMap<String, u64>;

fn expected(timeline: &[Sample], window: Range<u64>) -> Stacks {
    let mut stacks = Stacks::new();
    for Sample { time, stack, weight } in timeline {
        if let inside @ 1.. =
            (time + weight).min(window.end).saturating_sub(window.start.max(*time))
        {
            *stacks.entry(stack.clone()).or_default() += inside;
        }
    }
    stacks
}

fn found(source: &Source, sandbox: &Sandbox) -> Stacks {
    source.convert(&Target::new(sandbox.path("out"), OutputFormat::Folded)).unwrap();
    folded_lines(&sandbox.text("out")).map(|(stack, weight)| (stack.into(), weight)).collect()
}

fn check(case: &Case) {
    let (trace, threads) = encode(case);
    if threads.iter().all(Vec::is_empty) {
        return;
    }
    let timeline =
        Vec::from_iter(threads.iter().flat_map(|events| model::timeline(&model::slices(events))));
    let times = || threads.iter().flatten().map(|event| event.time);
    let (first, last) = (times().min().unwrap_or(0), times().max().unwrap_or(0));
    let (sandbox, mut rng) = (Sandbox::new(&trace), fastrand::Rng::with_seed(trace.len() as u64));
    let mut source = case.source(&sandbox);

    for is_relative in [false, true] {
        let start = rng.u64(first..=last);
        let end = start + rng.u64(1..=(last - start).max(1) + 1);
        let moment = |time: u64| match is_relative {
            true => Moment::After(Nanos((time - first) as i64)),
            false => Moment::At(Nanos(time as i64)),
        };
        (source.selection.start, source.selection.end) = (Some(moment(start)), Some(moment(end)));
        assert_same(
            &format!("{start}..{end}"),
            found(&source, &sandbox),
            expected(&timeline, start..end),
        );
    }

    let length = rng.u64(1..=last - first + 1).max((last - first) / 5);
    let mut target =
        SplitTarget::new(sandbox.path("parts"), Cuts::Every(length.try_into().unwrap()));
    target.format =
        Some([OutputFormat::Fxt, OutputFormat::FuchsiaJson, OutputFormat::Chrome][rng.usize(..3)]);
    let (report, mut total) = (case.source(&sandbox).split(&target).unwrap(), 0);
    for part in &report.parts {
        let (part_source, window) = (
            Source::new(target.folder.join(&part.file)),
            part.start_ns.0 as u64..part.end_ns.0 as u64,
        );
        let stacks = found(&part_source, &sandbox);
        total += stacks.values().sum::<u64>();
        assert_same(&format!("part {window:?}"), stacks, expected(&timeline, window));
        let losses = part_source.top(Default::default(), 1).unwrap().losses;
        assert_eq!([Loss::MissingBegin, Loss::MissingEnd].map(|loss| losses.count(loss)), [0, 0]);
    }
    assert_eq!(total, timeline.iter().map(|sample| sample.weight).sum::<u64>());
}

#[test]
fn begins_and_ends_with_ties_and_strays() {
    let actions =
        [(5, Action::Begin), (4, Action::Return), (1, Action::StrayEnd), (1, Action::Instant)];
    check_random(check, 40, 0..60, 0..2, &actions);
}

#[test]
fn both_kinds_nested_with_ties() {
    check_random(check, 40, 0..60, 0..2, NESTED);
}

#[test]
fn many_overlaps() {
    check_random(check, 40, 0..60, 0..3, &unruly(4));
}

#[test]
fn both_kinds_with_ties_strays_and_overlaps() {
    check_random(check, 40, 0..60, 0..2, &unruly(12));
}

#[test]
fn long_traces() {
    check_random(check, 2, 30_000..40_000, 0..3, &unruly(4000));
}
