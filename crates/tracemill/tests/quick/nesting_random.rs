//! The parallel, spilling engine agrees with the model on random traces.

use std::collections::BTreeMap;
use std::ops::Range;

use tracemill::{Loss, OutputFormat, Source, Target, View};

use crate::nesting_model::{self as model, Kind, Slice};
use crate::random_traces::{Action, Case, NESTED, Step, THREADS, check_random, encode, unruly};
use crate::support::{
    INPUT, Marker, Profile, Sample, Sandbox, assert_same, folded_lines, pftrace, stack_weights,
    top_weights,
};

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

/// Every slice has its length, and those on the thread's own track nest as in the model.
fn check_perfetto<'a>(
    drawn: impl Iterator<Item = &'a pftrace::Slice>,
    (events, slices): (&[model::Event], &[Slice]),
    origin: u64,
) {
    let drawn = Vec::from_iter(drawn);
    let key = |slice: &pftrace::Slice| {
        ((slice.start - origin, slice.end - origin), slice.name.clone(), slice.incomplete)
    };
    let model_key = |slice: &Slice| {
        ((slice.start, slice.end), slice.name.to_owned(), slice.lacks_begin || slice.lacks_end)
    };
    let mut found = Vec::from_iter(drawn.iter().map(|slice| key(slice)));
    let instants = events.iter().filter(|event| event.kind == Kind::Instant);
    let instants = instants.map(|event| ((event.time, event.time), event.name.to_owned(), false));
    let mut expected = Vec::from_iter(slices.iter().map(model_key).chain(instants));
    found.sort_unstable();
    expected.sort_unstable();
    assert_same("perfetto's slices", found, expected);

    let overlapping =
        model::partly_overlapping(slices.iter().map(|slice| (slice.start, slice.end)));
    let (aside, nested): (Vec<&pftrace::Slice>, Vec<_>) =
        drawn.iter().partition(|slice| slice.is_aside);
    assert!(aside.iter().all(|slice| overlapping.contains(&key(slice).0)), "one aside nests");
    // Both lists have callers first.
    let lasting =
        |key: &((u64, u64), String, bool)| key.0.0 < key.0.1 && !overlapping.contains(&key.0);
    let found = nested.into_iter().map(key).filter(lasting);
    assert_same("perfetto's order", found, slices.iter().map(model_key).filter(lasting));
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
    let source = case.source(&sandbox);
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

    let losses = convert(OutputFormat::Perfetto);
    let drawn = pftrace::slices(&sandbox.read("out"));
    for (tid, (events, slices)) in (20..).zip(threads.iter().zip(&slices)) {
        check_perfetto(drawn.iter().filter(|slice| slice.tid == tid), (events, slices), origin);
    }
    let aside = drawn.iter().filter(|slice| slice.is_aside).count();
    assert_eq!(kinds.map(|loss| losses.count(loss) as usize), [counts[0], counts[1], aside]);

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

#[test]
fn begins_and_ends_with_ties() {
    check_random(
        check,
        60,
        0..60,
        0..2,
        &[(5, Action::Begin), (4, Action::Return), (1, Action::StrayEnd), (1, Action::Instant)],
    );
}

#[test]
fn complete_events_with_ties_and_overlaps() {
    check_random(
        check,
        60,
        0..60,
        0..2,
        &[(4, Action::Enter), (4, Action::Return), (1, Action::Loose(2)), (1, Action::Loose(7))],
    );
}

#[test]
fn both_kinds_nested_with_ties() {
    check_random(check, 100, 0..60, 0..2, NESTED);
}

#[test]
fn both_kinds_with_strays_and_overlaps() {
    check_random(check, 100, 0..60, 1..4, &unruly(12));
}

#[test]
fn both_kinds_with_ties_strays_and_overlaps() {
    check_random(check, 100, 0..60, 0..2, &unruly(12));
}

/// The first thread alone has more rows than a segment of 24,576.
const LONG: Range<usize> = 60_000..80_000;

#[test]
fn long_traces_are_cut_into_segments() {
    check_random(check, 4, LONG, 1..4, &unruly(4000));
}

#[test]
fn long_traces_with_ties() {
    check_random(check, 2, LONG, 0..2, &unruly(4000));
}
