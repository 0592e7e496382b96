//! Finds the slices that flows are attached to, so that they are kept with them.
//!
//! Entries come by thread and time: a complete event at its start, and a pair at its end.

use tracemill_model::Nanos;

use super::entry::{Entry, Kept, Position, Tag, ThreadNumber};
use crate::Result;

/// Flow events that lie in no slice pile up. Past this many, the older half is forgotten.
const MOST_UNBOUND: usize = 1 << 16;

type Keep<'a> = dyn FnMut(Entry, &[u8]) -> Result<()> + 'a;

#[derive(Default)]
pub(super) struct Binder {
    thread: ThreadNumber,
    /// The flow events whose slice has not ended yet, in order.
    unbound: Vec<(Nanos, Position)>,
    /// The complete events and instants under way, each with whether it is kept already.
    completes: Vec<(Kept, bool)>,
    /// When a flow ended that leads to the next slice, and the earliest start since then.
    next: Option<(Nanos, Nanos)>,
}

impl Binder {
    /// Takes an entry, with its payload unless it is kept already.
    pub(super) fn take(
        &mut self,
        entry: Entry,
        mut payload: Option<&[u8]>,
        keep: &mut Keep<'_>,
    ) -> Result<()> {
        let is_slice = matches!(entry.tag, Tag::Complete | Tag::Pair | Tag::Instant);
        if !is_slice
            && !matches!(
                entry.tag,
                Tag::FlowBegin | Tag::FlowStep | Tag::FlowEnd | Tag::FlowEndAtNext
            )
        {
            return Ok(());
        }
        if entry.thread != self.thread {
            self.finish(keep)?;
            self.thread = entry.thread;
        }
        if let Some((after, start)) = &mut self.next
            && is_slice
            && (*after..=*start).contains(&entry.time)
        {
            *start = entry.time;
            payload.take().map_or(Ok(()), |payload| keep(entry, payload))?;
        }
        match entry.tag {
            Tag::Complete | Tag::Instant => {
                // An instant comes among the flow events of its time, and a complete event after them.
                let is_complete = entry.tag == Tag::Complete;
                self.expire(
                    |open| open.end < entry.time || is_complete && open.end == entry.time,
                    keep,
                )?;
                self.completes
                    .push((Kept::new(entry, payload.unwrap_or_default()), payload.is_none()));
            }
            Tag::Pair => {
                self.expire(|open| open.end <= entry.end && open.time >= entry.time, keep)?;
                if self.bind((entry.time, Position(entry.word)), (entry.end, entry.position)) {
                    payload.map_or(Ok(()), |payload| keep(entry, payload))?;
                }
            }
            Tag::FlowEndAtNext => self.next = Some((entry.time, Nanos::MAX)),
            _ => {
                self.expire(|open| open.end < entry.time, keep)?;
                if self.unbound.len() == MOST_UNBOUND {
                    self.unbound.drain(..MOST_UNBOUND / 2);
                }
                self.unbound.push((entry.time, entry.position));
            }
        }
        Ok(())
    }

    /// Ends the thread.
    pub(super) fn finish(&mut self, keep: &mut Keep<'_>) -> Result<()> {
        self.expire(|_| true, keep)?;
        self.unbound.clear();
        self.next = None;
        Ok(())
    }

    fn expire(&mut self, has_ended: impl Fn(&Entry) -> bool, keep: &mut Keep<'_>) -> Result<()> {
        while let Some((Kept { entry, payload }, is_kept)) =
            self.completes.pop_if(|(open, _)| has_ended(&open.entry))
        {
            let end = if entry.lasts() { entry.position } else { Position::LAST };
            // Only some viewers attach flows to instants, so the slice around one is kept as well.
            let is_bound = entry.tag == Tag::Complete
                && self.bind((entry.time, Position::FIRST), (entry.end, end));
            // An event at the very end that follows it in the file may be its own, or the next slice's.
            let may_be_bound = self.unbound.last().is_some_and(|&(time, _)| time == entry.end);
            if !is_kept && (is_bound || may_be_bound) {
                keep(entry, &payload)?;
            }
        }
        Ok(())
    }

    /// Takes the flow events between a slice's edges, and returns whether there are any.
    fn bind(&mut self, start: (Nanos, Position), end: (Nanos, Position)) -> bool {
        if self.unbound.last().is_none_or(|&last| last < start) {
            return false;
        }
        let [from, to] = [start, end].map(|edge| self.unbound.partition_point(|&flow| flow < edge));
        self.unbound.drain(from..to.max(from)).len() > 0
    }
}
