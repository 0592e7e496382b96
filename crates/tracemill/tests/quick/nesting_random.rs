//! The parallel, spilling engine agrees with the model on random traces.

use std::collections::BTreeMap;
use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tracemill::{Loss, OutputFormat, Source, Target, View};
use tracemill_bench::encoder::EventKind;

use crate::nesting_model::{self as model, Event, Kind, Slice};
use crate::support::{
    CHUNK_BYTES, INPUT, Marker, Profile, Sample, Sandbox, assert_same, folded_lines, stack_weights,
    top_weights, trace,
};

const NAMES: &[&str] = &["a", "b", "c", "d"];
const MOST_DEPTH: usize = 6;
const THREADS: usize = 3;

/// What a traced program does next.
#[derive(Clone, Copy, Debug)]
enum Action {
    /// Starts a call that is written as a begin and an end.
    Begin,
    /// Starts a call that is written when it returns, and so after its children.
    Enter,
    Return,
    StrayEnd,
    /// A complete event of this length, with no regard for the calls.
    Loose(u64),
    Instant,
}

/// A thread, the time since its last step, an action and a name.
type Step = (usize, u64, Action, &'static str);

#[derive(Debug)]
struct Case {
    steps: Vec<Step>,
    /// For each equal share of the events, its place in the file and the padding before it.
    stretches: Vec<(u8, usize)>,
    workers: usize,
    memory: usize,
}

/// The events of each step, with their threads. Begins that are open at the end stay so.
fn record(steps: &[Step]) -> Vec<(usize, Event)> {
    let (mut clocks, mut events) = ([0; THREADS], Vec::new());
    let mut calls: [Vec<(Action, Event)>; THREADS] = Default::default();
    for &(thread, gap, action, name) in steps {
        clocks[thread] += gap;
        let (time, calls) = (clocks[thread], &mut calls[thread]);
        let event = |kind| Event { kind, time, name };
        let written = match action {
            Action::Begin | Action::Enter if calls.len() < MOST_DEPTH => {
                calls.push((action, event(Kind::Begin)));
                matches!(action, Action::Begin).then(|| event(Kind::Begin))
            }
            Action::Begin | Action::Enter | Action::Return => calls.pop().map(|call| match call {
                (Action::Enter, entry) => Event { kind: Kind::Complete(time), ..entry },
                _ => event(Kind::End),
            }),
            Action::StrayEnd => Some(event(Kind::End)),
            Action::Loose(length) => Some(event(Kind::Complete(time + length))),
            Action::Instant => Some(event(Kind::Instant)),
        };
        events.extend(written.map(|event| (thread, event)));
    }
    events
}

/// The trace, and each thread's events in file order.
fn encode(case: &Case) -> (Vec<u8>, [Vec<Event>; THREADS]) {
    let events = record(&case.steps);
    let share = events.len().div_ceil(case.stretches.len()).max(1);
    let mut stretches: Vec<_> = case.stretches.iter().zip(events.chunks(share)).collect();
    stretches.sort_by_key(|((place, _), _)| place);
    let (mut trace, mut threads) = (trace(), <[Vec<Event>; THREADS]>::default());
    for (provider, (&(_, padding), events)) in (1..).zip(stretches) {
        trace.provider_info(provider, "provider");
        for part in vec![b'.'; padding].chunks(16_000) {
            trace.string(0x7fff, part);
        }
        for &(thread, event) in events {
            let kind = match event.kind {
                Kind::Begin => EventKind::Begin,
                Kind::End => EventKind::End,
                Kind::Complete(end) => EventKind::Complete(end),
                Kind::Instant => EventKind::Instant,
            };
            trace.event(kind, event.time, (10, 20 + thread as u64), 0, event.name);
            threads[thread].push(event);
        }
    }
    (trace.to_vec(), threads)
}

/// Joins neighbours with one stack, since where such a stretch is divided means nothing.
fn joined(mut samples: Vec<Sample>) -> Vec<Sample> {
    samples.dedup_by(|next, run| {
        let continues = run.stack == next.stack && run.time + run.weight == next.time;
        run.weight += if continues { next.weight } else { 0 };
        continues
    });
    samples
}

/// Returns how many are marked as overlapping.
fn check_markers(markers: &[Marker], slices: &[Slice]) -> usize {
    let lasting =
        || markers.iter().filter_map(|marker| Some((marker, (marker.start, marker.end?))));
    let mut found = Vec::from_iter(
        lasting().map(|(marker, span)| (span, &*marker.name, marker.data["incomplete"] == true)),
    );
    let mut expected =
        Vec::from_iter(slices.iter().map(|slice| {
            ((slice.start, slice.end), slice.name, slice.lacks_begin || slice.lacks_end)
        }));
    found.sort_unstable();
    expected.sort_unstable();
    assert_same("markers", found, expected);

    // Either slice of an overlapping pair may be the one that is set aside.
    let of_type = |name| {
        lasting().filter(move |(marker, _)| marker.data["type"] == name).map(|(_, span)| span)
    };
    assert_eq!(model::partly_overlapping(of_type("Slice")).first(), None, "a Slice does not nest");
    let overlapping = model::partly_overlapping(lasting().map(|(_, span)| span));
    assert_eq!(of_type("Event").find(|span| !overlapping.contains(span)), None, "an Event nests");
    of_type("Event").count()
}

fn check(case: &Case) {
    let (trace, mut threads) = encode(case);
    let origin = threads.iter().flatten().map(|event| event.time).min().unwrap_or(0);
    for event in threads.iter_mut().flatten() {
        event.time -= origin;
        if let Kind::Complete(end) = &mut event.kind {
            *end -= origin;
        }
    }
    let slices = threads.each_ref().map(|events| model::slices(events));
    let timelines = slices.each_ref().map(|slices| model::timeline(slices));

    let sandbox = Sandbox::new(&trace);
    let mut source = Source::new(sandbox.path(INPUT));
    source.resources.threads = case.workers.try_into().unwrap();
    source.resources.memory = case.memory;
    source.resources.temp_dir = sandbox.path("");
    let convert =
        |format| source.convert(&Target::new(sandbox.path("out"), format)).unwrap().losses;

    let losses = convert(OutputFormat::Firefox);
    let (profile, mut overlaps) = (Profile::parse(&sandbox.read("out")), 0);
    for index in (0..THREADS).filter(|&index| !threads[index].is_empty()) {
        let thread = profile.thread(&format!("Thread {}", 20 + index));
        assert_same("samples", joined(profile.samples(thread)), joined(timelines[index].clone()));
        overlaps += check_markers(&profile.markers(thread), &slices[index]);
    }
    let count = |wanted: fn(&&Slice) -> bool| slices.iter().flatten().filter(wanted).count();
    let kinds = [Loss::MissingBegin, Loss::MissingEnd, Loss::PartialOverlap];
    let counts = [count(|slice| slice.lacks_begin), count(|slice| slice.lacks_end), overlaps];
    assert_eq!(kinds.map(|loss| losses.count(loss) as usize), counts);

    let mut stacks = BTreeMap::<&str, u64>::new();
    for sample in timelines.iter().flatten() {
        *stacks.entry(&sample.stack).or_default() += sample.weight;
    }
    convert(OutputFormat::Folded);
    assert_same("folded", folded_lines(&sandbox.text("out")), stacks.clone());

    let top = source.top(View::Functions, usize::MAX).unwrap();
    assert_eq!((top.total, top.samples as usize), (stacks.values().sum(), count(|_| true)));
    assert_same("top", top_weights(&serde_json::to_value(top).unwrap()), stack_weights(stacks));
    check_chrome(&case.steps);
}

/// `chrome` has the same times, if one provider wrote the trace in order.
fn check_chrome(steps: &[Step]) {
    let steps = steps.iter().copied().filter(|step| !matches!(step.2, Action::Loose(_)));
    let case = Case { steps: steps.collect(), stretches: vec![(0, 0)], workers: 1, memory: 0 };
    let sandbox = Sandbox::new(&encode(&case).0);
    // Beside complete events, a slice with no length may get another parent.
    let is_exact = !case.steps.iter().any(|step| matches!(step.2, Action::Enter));
    let chrome = Target::new(sandbox.path("out"), OutputFormat::Chrome);
    if Source::new(sandbox.path(INPUT)).convert(&chrome).unwrap().losses.count(Loss::SliceOrder)
        == 0
    {
        let [original, read_back] = [INPUT, "out"].map(|name| {
            let top = Source::new(sandbox.path(name)).top(View::Functions, usize::MAX).unwrap();
            Vec::from_iter(top.functions.into_iter().map(|of| {
                (
                    of.location.name,
                    of.self_weight,
                    of.total,
                    of.self_samples,
                    if is_exact { of.total_samples } else { 0 },
                )
            }))
        });
        assert_same("top of chrome", read_back, original);
    }
}

/// Checks traces whose threads take `gaps` between `actions`, each as likely as its number says.
fn check_random(cases: u32, length: Range<usize>, gaps: Range<u64>, actions: &[(usize, Action)]) {
    let actions = Vec::from_iter(actions.iter().flat_map(|&(odds, action)| vec![action; odds]));
    let step = (select(&[0, 0, 0, 0, 0, 0, 1, 2][..]), gaps, select(actions), select(NAMES));
    // For a long trace, shrinking takes minutes, and the least budget makes a run of every few rows.
    let (max_shrink_iters, least) =
        if length.end > 1000 { (0, 256 << 10) } else { (2000, 4 << 10) };
    // A small budget allows only two workers, so some budgets are large.
    let memory = select(vec![least, 4 * least, 4 << 20, 512 << 20]);
    let strategy =
        (vec(step, length), vec((any::<u8>(), 0..CHUNK_BYTES), 1..6), 1..=4usize, memory).prop_map(
            |(steps, stretches, workers, memory)| Case { steps, stretches, workers, memory },
        );
    let config = Config { cases, max_shrink_iters, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result = runner.run(&strategy, |case| {
        check(&case);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{:.2000}", failure.to_string().split_whitespace().collect::<Vec<_>>().join(" "));
    }
}

const NESTED: &[(usize, Action)] = &[(1, Action::Begin), (1, Action::Enter), (2, Action::Return)];

/// Calls, with one stray end, instant and overlap in about `rarity` steps.
fn unruly(rarity: usize) -> Vec<(usize, Action)> {
    let calls = NESTED.iter().map(|&(odds, action)| (odds * rarity / 4, action));
    let oddities = [Action::StrayEnd, Action::Instant, Action::Loose(3), Action::Loose(11)];
    calls.chain(oddities.map(|action| (1, action))).collect()
}

#[test]
fn begins_and_ends_with_ties() {
    check_random(
        60,
        0..60,
        0..2,
        &[(5, Action::Begin), (4, Action::Return), (1, Action::StrayEnd), (1, Action::Instant)],
    );
}

#[test]
fn complete_events_with_ties_and_overlaps() {
    check_random(
        60,
        0..60,
        0..2,
        &[(4, Action::Enter), (4, Action::Return), (1, Action::Loose(2)), (1, Action::Loose(7))],
    );
}

#[test]
fn both_kinds_nested_with_ties() {
    check_random(100, 0..60, 0..2, NESTED);
}

#[test]
fn both_kinds_with_strays_and_overlaps() {
    check_random(100, 0..60, 1..4, &unruly(12));
}

#[test]
fn both_kinds_with_ties_strays_and_overlaps() {
    check_random(100, 0..60, 0..2, &unruly(12));
}

/// The first thread alone has more rows than a segment of 24,576.
const LONG: Range<usize> = 60_000..80_000;

#[test]
fn long_traces_are_cut_into_segments() {
    check_random(4, LONG, 1..4, &unruly(4000));
}

#[test]
fn long_traces_with_ties() {
    check_random(2, LONG, 0..2, &unruly(4000));
}
