//! Finds the two-way calls that the kernel wrote as two flows of one id: a request and its response.
//!
//! Each processor has its own buffer, so that takes a sort, and a pass of its own over the input.

use std::ops::ControlFlow;

use tracemill_model::{Event, EventKind, Offset, Phase, Record};

use super::CATEGORY;
use crate::pack::time_word;
use crate::pipeline::Outbox;
use crate::sort::{Lane, Merge, Row, RunWriter, Runs, Sorter};
use crate::spill::{Packing, Spill};
use crate::stacks::sort_memory;
use crate::{Collector, Context, Result, Trace};

/// Set in the flow ids of messages that expect or are a response.
const TWO_WAY: u64 = 1 << 31;

/// The positions of the flow events that become steps.
pub struct Calls<'a>(Runs<'a>);

impl<'a> Calls<'a> {
    /// A place for what [`Self::find`] sorts.
    pub fn spill(context: &Context) -> Spill {
        Spill::new(context, context.resources.spare_memory() / 16, Packing::Plain)
    }

    /// Reads all of `trace`.
    pub fn find(context: &Context, trace: impl Trace, spill: &'a Spill) -> Result<Self> {
        let (events, steps, memory) =
            (Sorter::new(spill), Sorter::new(spill), sort_memory(context));
        trace.scan(context, || Finder(events.writer(memory)), |()| Ok(()))?;

        let (mut writer, mut pattern, mut outcome) =
            (steps.writer(memory), Pattern::default(), Ok(()));
        events.finish(memory)?.merge()?.read(
            |_, Row { key: [id, _, at], values: [phase, _], .. }| {
                let mut middle = pattern.take(id, phase, at).into_iter().flatten();
                outcome = middle.try_for_each(|at| {
                    writer.push(
                        Lane::default(),
                        Row { key: [at, 0, 0], values: [0; 2], payload: &[] },
                    )
                });
                if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            },
        )?;
        outcome.and_then(|()| writer.flush())?;
        drop(writer);
        Ok(Self(steps.finish(context.resources.memory / 64)?))
    }
}

struct Finder<'s, 'a>(RunWriter<'s, 'a>);

impl Collector for Finder<'_, '_> {
    type Piece = ();
    const WANTS_ARGS: bool = false;

    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, ()>) {
        if let Record::Event(Event { kind: EventKind::Flow(phase, id), time, category, .. }) =
            record
            && id & TWO_WAY != 0
            && category.is(CATEGORY)
        {
            // Steps come first, since they decide about all else of their id.
            let key = [id, if phase == Phase::Step { 0 } else { time_word(time) }, at.0];
            let row = Row { key, values: [phase as u64, 0], payload: &[] };
            self.0.push(Lane::default(), row).unwrap_or_else(|error| out.fail(error));
        }
    }

    fn between_chunks(&mut self) -> Result<()> {
        self.0.flush_if_nearly_full()
    }

    fn finish(&mut self) -> Result<()> {
        self.0.flush()
    }
}

/// Looks for begin, end, begin, end among the events of each id.
#[derive(Default)]
struct Pattern {
    id: u64,
    /// Then the kernel, or `ffx trace`, has joined its calls already.
    has_steps: bool,
    /// The positions of what matches so far.
    matched: Vec<u64>,
}

impl Pattern {
    /// Returns the middle two of a match.
    fn take(&mut self, id: u64, phase: u64, at: u64) -> Option<[u64; 2]> {
        if std::mem::replace(&mut self.id, id) != id {
            self.has_steps = false;
            self.matched.clear();
        }
        self.has_steps |= phase == Phase::Step as u64;
        let begins = phase == Phase::Begin as u64;
        if begins != self.matched.len().is_multiple_of(2) {
            self.matched.clear();
        }
        if !self.has_steps && (begins || !self.matched.is_empty()) {
            self.matched.push(at);
        }
        let [_, read, answered, _] = self.matched[..] else { return None };
        self.matched.clear();
        Some([read, answered])
    }
}

/// A place in the [`Calls`] of an input.
pub(crate) struct Steps<'a> {
    merge: Option<Merge<'a>>,
    ahead: Option<Offset>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(calls: Option<&'a Calls<'a>>) -> Result<Self> {
        Ok(Self { merge: calls.map(|calls| calls.0.merge()).transpose()?, ahead: None })
    }

    /// Takes those before `end`, in order.
    pub(crate) fn before(&mut self, end: Offset) -> Result<Vec<Offset>> {
        let mut steps = Vec::from_iter(self.ahead.take_if(|&mut at| at < end));
        if let (None, Some(merge)) = (self.ahead, &mut self.merge) {
            merge.read(|_, row| {
                steps.push(Offset(row.key[0]));
                if row.key[0] < end.0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            self.ahead = steps.pop_if(|&mut at| at >= end);
        }
        Ok(steps)
    }
}
