//! Random slices with ties, strays and overlaps, in shuffled stretches of a file.

use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tracemill::Source;
use tracemill_bench::encoder::EventKind;

use crate::nesting_model::{Event, Kind};
use crate::support::{CHUNK_BYTES, INPUT, Sandbox, trace};

const NAMES: &[&str] = &["a", "b", "c", "d"];
const MOST_DEPTH: usize = 6;
pub const THREADS: usize = 3;

/// What a traced program does next.
#[derive(Clone, Copy, Debug)]
pub enum Action {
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
pub type Step = (usize, u64, Action, &'static str);

#[derive(Debug)]
pub struct Case {
    pub steps: Vec<Step>,
    /// For each equal share of the events, its place in the file and the padding before it.
    pub stretches: Vec<(u8, usize)>,
    pub workers: usize,
    pub memory: usize,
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
pub fn encode(case: &Case) -> (Vec<u8>, [Vec<Event>; THREADS]) {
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

/// Checks traces whose threads take `gaps` between `actions`, each as likely as its number says.
pub fn check_random(
    check: fn(&Case),
    cases: u32,
    length: Range<usize>,
    gaps: Range<u64>,
    actions: &[(usize, Action)],
) {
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

pub const NESTED: &[(usize, Action)] =
    &[(1, Action::Begin), (1, Action::Enter), (2, Action::Return)];

/// Calls, with one stray end, instant and overlap in about `rarity` steps.
pub fn unruly(rarity: usize) -> Vec<(usize, Action)> {
    let calls = NESTED.iter().map(|&(odds, action)| (odds * rarity / 4, action));
    let oddities = [Action::StrayEnd, Action::Instant, Action::Loose(3), Action::Loose(11)];
    calls.chain(oddities.map(|action| (1, action))).collect()
}

impl Case {
    /// The sandbox's trace, to be read with this case's resources.
    pub fn source(&self, sandbox: &Sandbox) -> Source {
        let mut source = Source::new(sandbox.path(INPUT));
        source.resources.threads = self.workers.try_into().unwrap();
        source.resources.memory = self.memory;
        source.resources.temp_dir = sandbox.path("");
        source
    }
}
