//! Sets the scheduler's records aside, in time order.

use tracemill_model::{Cpu, Fingerprint, Offset, Pid, Scheduled, Switch, Tid, Wakeup};

use super::rank::Rank;
use crate::Result;
use crate::pack::time_word;
use crate::sort::{Lane, Row, RunWriter};
use crate::stacks::{Cached, Interner};

/// A thread on a processor, as one record has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Seat {
    pub(super) cpu: Cpu,
    pub(super) tid: Tid,
    pub(super) idle: bool,
    pid: Option<Pid>,
    priority: Option<i64>,
}

impl Seat {
    pub(super) fn thread(self) -> Scheduled {
        let Self { pid, tid, priority, idle, .. } = self;
        Scheduled { pid, tid, priority, idle }
    }
}

/// A row's first value is the number of a seat, above a bit for wakeups and the byte of a state.
pub(super) const WAKEUP: u64 = 1 << 8;
pub(super) const SEAT_SHIFT: u32 = 9;

/// One worker's way into the sorter.
pub(super) struct Recorder<'s, 'a> {
    pub(super) rows: RunWriter<'s, 'a>,
    seats: Cached<'s, Seat>,
    wakeup_floor: Rank,
}

impl<'s, 'a> Recorder<'s, 'a> {
    pub(super) fn new(rows: RunWriter<'s, 'a>, seats: &'s Interner<Seat>, wakeups: f64) -> Self {
        Self { rows, seats: seats.cached(), wakeup_floor: Rank::for_fraction(wakeups) }
    }

    #[inline(never)]
    pub(super) fn switch(&mut self, at: Offset, switch: Switch) -> Result<()> {
        let seat = self.seat(at, switch.cpu, switch.incoming);
        let values = [seat | u64::from(switch.state.0), 0];
        let key = [time_word(switch.time), 0, at.0];
        self.rows.push(Lane::default(), Row { key, values, payload: &[] })
    }

    #[inline(never)]
    pub(super) fn wakeup(&mut self, at: Offset, wakeup: Wakeup) -> Result<()> {
        if Rank::by_lot(at.0, 0) < self.wakeup_floor {
            return Ok(());
        }
        let waker = wakeup.waker.map_or(0, |tid| tid.0.wrapping_add(1));
        let values = [self.seat(at, wakeup.cpu, wakeup.woken) | WAKEUP, waker];
        let key = [time_word(wakeup.time), 0, at.0];
        self.rows.push(Lane::default(), Row { key, values, payload: &[] })
    }

    #[inline(always)]
    fn seat(&mut self, at: Offset, cpu: Cpu, thread: Scheduled) -> u64 {
        let Scheduled { pid, tid, priority, idle } = thread;
        let seat = Seat { cpu, tid, idle, pid, priority };
        u64::from(self.seats.number(Fingerprint::of(&seat), at, || seat)) << SEAT_SHIFT
    }
}
