//! A trace's records, one at a time, for a program's own questions.

use std::ops::ControlFlow;

use parking_lot::Mutex;
use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::stacks::{
    Facts, FunctionId, Gatherer, Gathering, Naming, Segment, StackId, StacksOnly, Track, Weighted,
    run_spill, sort_memory,
};
use tracemill_engine::{Collector, Context, Error, Result, Trace};
use tracemill_model as model;
pub use tracemill_model::{
    Arg, Blob, BlobKind, Event, EventKind, Log, Payload, Phase, Scheduled, Scope, Switch, Text,
    Thread, ThreadState, Value, Wakeup,
};
use tracemill_model::{ListedSample, Nanos, Offset, Pid, Tid, Unit};

use crate::Location;

/// One fact of a trace, in any format. Its text is only lent.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Record<'a> {
    /// A slice or one end of it, an instant, a counter value, or part of an async span or flow.
    Event(Event<'a>),
    /// A log message.
    Log(Log<'a>),
    /// A sampled call stack.
    Sample(Sample<'a>),
    /// A processor passing from one thread to another.
    Switch(Switch),
    /// A thread becoming able to run.
    Wakeup(Wakeup),
    /// A name for a process. It may follow everything that the process did.
    ProcessName(Pid, &'a str),
    /// A name for a thread, with its process if the input says which that is.
    ThreadName(Option<Pid>, Tid, &'a str),
    /// Opaque data.
    Blob(Blob<'a>),
}

/// A sampled call stack.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sample<'a> {
    /// When it was taken, unless the profile has no times.
    pub time: Option<Nanos>,
    /// Whose stack it is.
    pub thread: Thread,
    /// Its functions, the root first.
    pub stack: &'a [&'a Location],
    /// What it stands for.
    pub weight: u64,
    /// What that measures.
    pub unit: Unit,
}

/// Takes a record, and says whether to go on.
#[doc(hidden)]
pub type Take<'t> = dyn FnMut(Record<'_>) -> ControlFlow<()> + Send + 't;

/// Stops the run as a cancellation would, and remembers that it was not one.
struct Taker<'t>(Mutex<(&'t mut Take<'t>, bool)>);

impl Taker<'_> {
    fn give(&self, record: Record<'_>) -> Result<()> {
        let (take, has_stopped) = &mut *self.0.lock();
        *has_stopped = *has_stopped || take(record).is_break();
        if *has_stopped { Err(Error::Cancelled) } else { Ok(()) }
    }
}

struct Passer<'s, 'a, 't> {
    taker: &'s Taker<'t>,
    gatherer: Gatherer<'s, 'a, StacksOnly<false>>,
}

impl Collector for Passer<'_, '_, '_> {
    type Piece = Facts;

    fn record(&mut self, at: Offset, record: model::Record<'_>, out: &mut Outbox<'_, Facts>) {
        let record = match record {
            model::Record::Event(event) => Record::Event(event),
            model::Record::Log(log) => Record::Log(log),
            model::Record::Switch(switch) => Record::Switch(switch),
            model::Record::Wakeup(wakeup) => Record::Wakeup(wakeup),
            model::Record::ProcessName(pid, name) => Record::ProcessName(pid, name.as_str()),
            model::Record::ThreadName(pid, tid, name) => {
                Record::ThreadName(pid, tid, name.as_str())
            }
            model::Record::Blob(blob) => Record::Blob(blob),
            _ => return self.gatherer.record(at, record, out),
        };
        self.taker.give(record).unwrap_or_else(|error| out.fail(error));
    }

    fn samples(
        &mut self,
        at: Offset,
        thread: Thread,
        samples: &mut [ListedSample],
        out: &mut Outbox<'_, Facts>,
    ) {
        self.gatherer.samples(at, thread, samples, out);
    }

    fn seal(&mut self, out: &Outbox<'_, Facts>) -> Result<()> {
        self.gatherer.seal(out)
    }

    fn finish(&mut self) -> Result<()> {
        self.gatherer.finish()
    }
}

#[derive(Default)]
struct Samples(Vec<(Thread, Weighted)>);

impl Piece for Samples {
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

/// Gives `take` the records in file order, for which `context` must have one thread. Samples come
/// last, by thread and time, because their frames may be named only at the end.
#[doc(hidden)]
pub fn for_each<'t>(context: &Context, trace: impl Trace, take: &'t mut Take<'t>) -> Result<()> {
    let taker = Taker(Mutex::new((take, false)));
    let outcome = give_all(context, trace, &taker);
    if taker.0.lock().1 { Ok(()) } else { outcome }
}

fn give_all(context: &Context, trace: impl Trace, taker: &Taker<'_>) -> Result<()> {
    let spill = run_spill::<StacksOnly<false>>(context);
    let gathering = Gathering::new(&spill);
    let new_passer = || Passer {
        taker,
        gatherer: gathering.gatherer(sort_memory(context), StacksOnly(Naming::Plain)),
    };
    let epilogue = trace.scan(context, new_passer, |facts: &mut Facts| {
        gathering.learn(facts);
        Ok(())
    })?;
    let gathered = gathering.finish(context, epilogue, Naming::Plain)?;

    let (symbols, table, sampling) = (&gathered.symbols, gathered.sampled(), gathered.sampling);
    let ids = (0..symbols.functions.len() as u32).map(FunctionId);
    let locations = Vec::from_iter(ids.map(|id| Location::in_symbols(symbols, id)));
    let copy = |segment: &Segment, samples: &mut Samples| {
        for part in &segment.parts {
            if let Track::Thread(thread) = part.track {
                samples.0.extend(
                    segment.samples[part.samples.clone()].iter().map(|&sample| (thread, sample)),
                );
            }
        }
    };
    gathered.pair::<false, _, _>(context, copy, Vec::new, |stack, samples| {
        samples.0.iter().try_for_each(|&(thread, Weighted { time, stack: id, weight })| {
            let ids = std::iter::successors(Some(id), |&id| Some(table.parent(id)))
                .take_while(|&id| id != StackId::EMPTY);
            stack.clear();
            stack.extend(ids.map(|id| &locations[symbols.function_of(table.frame(id)).0 as usize]));
            stack.reverse();
            let time = (!sampling.untimed).then_some(time);
            taker.give(Record::Sample(Sample { time, thread, stack, weight, unit: sampling.unit }))
        })
    })?;
    Ok(())
}
