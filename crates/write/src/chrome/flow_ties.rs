//! Keeps flow events with their slices where several events of a thread have one time.
//!
//! Flow rows come last, so Perfetto binds them to whatever is innermost after all else at their
//! time. A flow event that others follow at that time is therefore written a nanosecond early, or
//! takes the row of its slice along if that has no length. Where neither helps, it is counted.

use tracemill_engine::Result;
use tracemill_engine::sort::RunWriter;
use tracemill_model::{Loss, Losses, Nanos, Offset};

use super::flow_events::{Amendment, FlowKey};
use super::slice_ends::RowPlace;

/// The most flow events of one thread and time to keep track of.
const MOST_FLOWS: usize = 1024;

/// What was decided about flow events that the workers have already sent to the sort.
#[derive(Default)]
pub(super) struct Verdicts {
    amendments: Vec<(FlowKey, Amendment)>,
    pub(super) losses: Losses,
}

impl Verdicts {
    pub(super) fn store(&mut self, sorter: &mut RunWriter<'_, '_>) -> Result<()> {
        self.amendments.drain(..).try_for_each(|(flow, amendment)| amendment.store(flow, sorter))
    }
}

/// How the flow events of a [`Moment`] stand to the other events of their time.
#[derive(Clone, Copy, Default)]
enum Standing {
    /// They came first.
    #[default]
    First,
    /// They followed a begin, an instant, or the end of a slice that has a length.
    Later,
    /// They are in a slice with no length, which has ended. With its row, while that can be moved.
    InPoint(Option<RowPlace>),
}

/// The flow events at the latest time of one thread and provider.
#[derive(Default)]
pub(super) struct Moment {
    time: Nanos,
    flows: Vec<(u64, Offset)>,
    standing: Standing,
    /// A row of this time has gone with its flow, where it would capture the other flows.
    carrying: bool,
}

impl Moment {
    /// To be called before each event.
    #[inline]
    pub(super) fn advance(&mut self, time: Nanos, verdicts: &mut Verdicts) {
        if time != self.time {
            self.finish(verdicts);
            (self.time, self.standing, self.carrying) = (time, Standing::First, false);
        }
    }

    #[inline]
    pub(super) fn finish(&mut self, verdicts: &mut Verdicts) {
        if self.carrying {
            self.give_up(verdicts);
        }
        self.flows.clear();
    }

    /// `tied` says that the event before it has the same time.
    pub(super) fn flow(&mut self, id: u64, at: Offset, tied: bool, verdicts: &mut Verdicts) {
        if matches!(self.standing, Standing::InPoint(_)) || self.flows.len() == MOST_FLOWS {
            return verdicts.losses.add(Loss::FlowTie, at);
        }
        if self.flows.is_empty() {
            self.standing = if tied { Standing::Later } else { Standing::First };
        }
        self.flows.push((id, at));
    }

    /// A begin or an instant. `take` removes a row from the piece.
    #[inline]
    pub(super) fn begin(
        &mut self,
        take: impl FnOnce(RowPlace) -> Vec<u8>,
        verdicts: &mut Verdicts,
    ) {
        if let (Standing::InPoint(Some(row)), [_]) = (self.standing, &self.flows[..]) {
            self.carry(take(row), verdicts);
        }
        self.overtake(verdicts);
    }

    /// The end of a slice that has a length. Perfetto takes it before any slice that has none.
    #[inline]
    pub(super) fn end(&mut self, verdicts: &mut Verdicts) {
        if !matches!(self.standing, Standing::InPoint(_)) {
            self.overtake(verdicts);
        }
    }

    /// Whether slices with no length must go with their flow events from now on.
    pub(super) fn is_carrying(&self) -> bool {
        self.carrying
    }

    /// The end of a slice with no length, whose row stays.
    pub(super) fn end_point(&mut self, row: Option<RowPlace>) {
        self.standing = Standing::InPoint(row);
    }

    /// Whether the slice that is ending has exactly one flow event.
    pub(super) fn can_carry(&self) -> bool {
        self.flows.len() == 1 && matches!(self.standing, Standing::Later)
    }

    /// Has `row` written just before the only flow event.
    pub(super) fn carry(&mut self, row: Vec<u8>, verdicts: &mut Verdicts) {
        let (id, at) = self.flows.pop().expect("there is a flow event");
        verdicts.amendments.push((FlowKey { id, time: self.time, at }, Amendment::After(row)));
        (self.standing, self.carrying) = (Standing::InPoint(None), true);
    }

    pub(super) fn end_piece(&mut self) {
        if let Standing::InPoint(row) = &mut self.standing {
            *row = None;
        }
    }

    #[inline]
    fn overtake(&mut self, verdicts: &mut Verdicts) {
        if let Standing::First = self.standing {
            for (id, at) in self.flows.drain(..) {
                verdicts.amendments.push((FlowKey { id, time: self.time, at }, Amendment::Earlier));
            }
        }
        self.give_up(verdicts);
        self.standing = Standing::Later;
    }

    #[inline]
    fn give_up(&mut self, verdicts: &mut Verdicts) {
        self.flows.drain(..).for_each(|(_, at)| verdicts.losses.add(Loss::FlowTie, at));
    }
}
