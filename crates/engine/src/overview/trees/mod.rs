//! Call trees with fewer rows, or fewer stacks, and the same totals.
//!
//! A stack's weight is held back until it amounts to a quantum or no more is to come, and then
//! makes one row. A stack that is left out gives its weight to its caller.

mod cuttings;
mod grove;
mod layout;
mod playing;

pub(super) use cuttings::Cuttings;
pub(super) use grove::{Forest, Grove};
pub(super) use playing::{Detail, Stage};

/// The quantum that leaves about this `fraction` of `rows`, which weigh `weight` in all.
fn quantum(weight: f64, rows: f64, fraction: f64) -> u64 {
    (weight / rows * (1.0 / fraction - 1.0)) as u64
}

/// One stack's weight.
#[derive(Clone, Copy, Default)]
struct Account {
    to_come: u64,
    held: u64,
}

impl Account {
    #[inline(always)]
    fn expect(&mut self, weight: u64) {
        self.to_come = self.to_come.saturating_add(weight);
    }

    /// Takes some of what was expected, and returns the weight of a row, or zero if none is due.
    #[inline(always)]
    fn take(&mut self, weight: u64, quantum: u64) -> u64 {
        self.to_come = self.to_come.saturating_sub(weight);
        self.held = self.held.saturating_add(weight);
        let is_due = (self.held >= quantum) | (self.to_come == 0);
        let due = std::hint::select_unpredictable(is_due, self.held, 0);
        self.held -= due;
        due
    }
}
