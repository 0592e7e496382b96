//! What nesting means, for one thread held in memory: pair everything first, then sweep over time.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::support::Sample;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Begin,
    End,
    /// With its end.
    Complete(u64),
    Instant,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub kind: Kind,
    pub time: u64,
    pub name: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub name: &'static str,
    pub start: u64,
    pub end: u64,
    pub lacks_begin: bool,
    pub lacks_end: bool,
    /// The place in the file of its end. Of equal slices the one that ends there last is the caller.
    closed_at: usize,
}

/// The slices of `events`, which are in file order. Each comes after all that may be its callers.
pub fn slices(events: &[Event]) -> Vec<Slice> {
    let end_of =
        |event: &Event| if let Kind::Complete(end) = event.kind { end } else { event.time };
    let first = events.iter().map(|event| event.time).min().unwrap_or(0);
    let last = events.iter().map(end_of).max().unwrap_or(0);
    let mut events = Vec::from_iter(events.iter().copied().enumerate());
    events.sort_by_key(|(_, event)| event.time);

    let (mut slices, mut open) = (Vec::new(), Vec::new());
    for (index, Event { kind, time, name }) in events {
        let slice = |start, end, closed_at| Slice {
            name,
            start,
            end,
            lacks_begin: false,
            lacks_end: false,
            closed_at,
        };
        match kind {
            Kind::Begin => open.push(slice(time, last, usize::MAX)),
            Kind::End => slices.push(match open.pop() {
                Some(begun) => Slice { end: time, closed_at: index, ..begun },
                None => Slice { lacks_begin: true, ..slice(first, time, index) },
            }),
            Kind::Complete(end) => slices.push(slice(time, end, index)),
            Kind::Instant => {}
        }
    }
    slices.extend(open.into_iter().map(|begun| Slice { lacks_end: true, ..begun }));
    slices.sort_by_key(|slice| (slice.start, Reverse(slice.end), Reverse(slice.closed_at)));
    slices
}

/// The stack of slices under way between each start or end and the next.
pub fn timeline(slices: &[Slice]) -> Vec<Sample> {
    let times = Vec::from_iter(BTreeSet::from_iter(
        slices.iter().flat_map(|slice| [slice.start, slice.end]),
    ));
    let (mut waiting, mut under_way) = (slices.iter().peekable(), Vec::<&Slice>::new());
    let mut samples = Vec::new();
    for (&time, &next) in times.iter().zip(times.iter().skip(1)) {
        under_way.extend(std::iter::from_fn(|| waiting.next_if(|slice| slice.start == time)));
        under_way.retain(|slice| slice.end > time);
        if !under_way.is_empty() {
            let stack = Vec::from_iter(under_way.iter().map(|slice| slice.name)).join(";");
            samples.push(Sample { time, stack, weight: next - time });
        }
    }
    samples
}

/// The start and end of each of `spans` that another starts or ends within, and not both.
pub fn partly_overlapping(spans: impl Iterator<Item = (u64, u64)>) -> BTreeSet<(u64, u64)> {
    let (mut found, mut under_way) = (BTreeSet::new(), Vec::<(u64, u64)>::new());
    for span in BTreeSet::from_iter(spans) {
        under_way.retain(|earlier| earlier.1 > span.0);
        for &earlier in under_way.iter().filter(|earlier| earlier.0 < span.0 && earlier.1 < span.1)
        {
            found.extend([earlier, span]);
        }
        under_way.push(span);
    }
    found
}
