//! Coarsens scheduling, in stretches of equal numbers of switches. With one in each, nothing changes.

use std::ops::ControlFlow;

use hashbrown::HashMap;
use tracemill_model::{Cpu, Nanos, ThreadState, Tid, Wakeup};

use super::rank::Rank;
use super::row_tape::RowTape;
use super::scheduling::{SEAT_SHIFT, Seat, WAKEUP};
use super::shares::fraction;
use super::stretch::{Stretch, Take, Tenant};
use crate::Result;
use crate::pack::scheduler::{Scheduling, put_switch, put_wakeup};
use crate::pack::word_time;
use crate::sort::Runs;
use crate::spill::Spill;
use crate::stacks::Interner;

/// Scheduling at one level, as packed rows. Each frame's times start from zero.
pub(super) struct Coarsened<'a> {
    pub(super) fraction: f64,
    pub(super) tape: RowTape<'a>,
    pub(super) count: u64,
}

/// All of a trace's scheduling.
pub(super) struct Schedule<'a> {
    runs: Runs<'a>,
    /// By number, each with its index in `tenants`.
    seats: Vec<(Seat, usize)>,
    tenants: Vec<Tenant>,
    cpus: Vec<Cpu>,
    threads: usize,
    switches: f64,
    wakeups: f64,
    /// The part of the wakeups that were set aside.
    wakeups_held: f64,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(
        runs: Runs<'a>,
        interned: Interner<Seat>,
        (switches, wakeups): (u64, u64),
        wakeups_held: f64,
    ) -> Self {
        let (mut tenants, mut cpus, mut threads) = (Vec::new(), Vec::new(), HashMap::new());
        let (mut seats, mut last) = (Vec::new(), None);
        for (seat, sighting) in interned.into_sorted() {
            if cpus.last() != Some(&seat.cpu) {
                cpus.push(seat.cpu);
            }
            if last.replace((seat.cpu, seat.tid)) != Some((seat.cpu, seat.tid)) {
                let next = threads.len();
                let thread = *threads.entry(seat.tid).or_insert(next);
                tenants.push(Tenant::new(cpus.len() - 1, thread));
            }
            seats.push((sighting.number, (seat, tenants.len() - 1)));
        }
        seats.sort_unstable_by_key(|seat| seat.0);
        let seats = seats.into_iter().map(|seat| seat.1).collect();
        let (switches, wakeups, threads) = (switches as f64, wakeups as f64, threads.len());
        Self { runs, seats, tenants, cpus, threads, switches, wakeups, wakeups_held }
    }

    /// The most records that it can play.
    pub(super) fn records(&self) -> f64 {
        self.switches + self.wakeups * self.wakeups_held
    }

    /// Leaves up to about this `fraction` of the records. The last stretch lasts until `end`.
    pub(super) fn coarsen(
        &self,
        fraction: f64,
        end: Nanos,
        spill: &'a Spill,
    ) -> Result<Coarsened<'a>> {
        let (mut tape, mut count, mut last) = (RowTape::new(spill), 0, Nanos(0));
        let mut outcome = Ok(());
        self.play(fraction * self.records(), end, &mut |time, record| {
            let previous = if tape.rows.is_empty() { Nanos(0) } else { last };
            match record {
                Scheduling::Switch(switch) => put_switch(&mut tape.rows, previous, switch),
                Scheduling::Wakeup(wakeup) => put_wakeup(&mut tape.rows, previous, wakeup),
            }
            (count, last) = (count + 1, time);
            outcome = std::mem::replace(&mut outcome, Ok(())).and(tape.end_row());
        })?;
        outcome?;
        tape.finish()?;
        Ok(Coarsened { fraction, tape, count })
    }

    /// Gives up to about `records` records, in time order.
    fn play(&self, records: f64, end: Nanos, take: &mut Take<'_>) -> Result<()> {
        if records < 1.0 {
            return Ok(());
        }
        let most_in_a_stretch = 2.0 * self.cpus.len() as f64;
        let step = 1.0 + most_in_a_stretch * (1.0 / fraction(records, self.switches) - 1.0);
        let wakeup_bar = Rank::for_fraction(fraction(records - self.switches, self.wakeups));
        let mut stretch = Stretch::new(&self.cpus, self.tenants.clone(), self.threads);
        let mut due = 0.0;
        self.runs.merge()?.read(|_, row| {
            let ([what, waker], time) = (row.values, word_time(row.key[0]));
            let (seat, tenant) = &self.seats[(what >> SEAT_SHIFT) as usize];
            if what & WAKEUP == 0 {
                stretch.switch(time, ThreadState(what as u8), seat, *tenant);
                due += 1.0;
                if due >= step && time > stretch.start {
                    due %= step;
                    stretch.close(time, take);
                }
            } else if Rank::by_lot(row.key[2], 0) >= wakeup_bar {
                let (woken, waker) = (seat.thread(), waker.checked_sub(1).map(Tid));
                let wakeup = Wakeup { time, cpu: seat.cpu, woken, waker };
                stretch.wakeup(wakeup);
            }
            ControlFlow::Continue(())
        })?;
        stretch.finish(end, take);
        Ok(())
    }
}
