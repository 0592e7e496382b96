//! Tells apart the flows that share an id. A trace uses ids again, and keeps them apart by process.

use tracemill_engine::pack::scramble;
use tracemill_engine::sort::Lane;
use tracemill_model::Phase;

/// Many short lanes sort faster than one long one.
const LANE_BITS: u32 = 7;
/// How many processes can have a flow of one id under way before the oldest is given up.
const MOST_SHARERS: usize = 1024;

/// By their numbers.
pub(crate) const PHASES: [Phase; 4] = [Phase::Begin, Phase::Step, Phase::End, Phase::EndAtNext];

/// Where the events with this id are sorted.
#[inline(always)]
pub(crate) fn lane(id: u64) -> Lane {
    Lane(scramble(id) >> (64 - LANE_BITS), 0, 0)
}

/// Follows events that come by id and then by time, and keeps a `T` for each flow.
#[derive(Default)]
pub(crate) struct OpenFlows<T> {
    id: Option<u64>,
    flows_so_far: u64,
    /// With their processes. The first `open` are under way, oldest first.
    flows: Vec<(u64, T)>,
    open: usize,
}

impl<T: Default> OpenFlows<T> {
    /// The flow that an event belongs to: a new one, its own process's, or else the latest. A new one
    /// comes with the number of those that had its id before, and with any earlier flow's `T`.
    #[inline(always)]
    pub(crate) fn find(&mut self, id: u64, pid: u64, phase: Phase) -> (&mut T, Option<u64>) {
        if self.id.replace(id) != Some(id) {
            (self.open, self.flows_so_far) = (0, 0);
        }
        let own = self.flows[..self.open].iter().rposition(|flow| flow.0 == pid);
        let (mut index, new) = match own.or(self.open.checked_sub(1)) {
            Some(index) if phase != Phase::Begin => (index, None),
            _ => (self.start(pid, own), Some(self.flows_so_far - 1)),
        };
        if matches!(phase, Phase::End | Phase::EndAtNext) {
            index = self.close(index);
        }
        (&mut self.flows[index].1, new)
    }

    #[inline(always)]
    fn start(&mut self, pid: u64, own: Option<usize>) -> usize {
        if let Some(abandoned) = own.or((self.open == MOST_SHARERS).then_some(0)) {
            self.close(abandoned);
        }
        if self.open == self.flows.len() {
            self.flows.push(Default::default());
        }
        self.flows[self.open].0 = pid;
        self.flows_so_far += 1;
        self.open += 1;
        self.open - 1
    }

    /// Returns where the flow is now.
    #[inline(always)]
    fn close(&mut self, index: usize) -> usize {
        if index + 1 < self.open {
            self.flows[index..self.open].rotate_left(1);
        }
        self.open -= 1;
        self.open
    }
}
