//! In a worker: each thread's rows in a segment become a small tree and fewer rows.

use std::ops::Range;

use hashbrown::HashMap;
use tracemill_model::{Nanos, Thread};

use super::{Account, quantum};
use crate::overview::appetite::Stacks;
use crate::stacks::{FrameId, StackId, StackTable, Weighted};

pub(super) struct Cutting {
    pub(super) thread: Thread,
    /// Its stacks are numbered from one, in this order.
    pub(super) stacks: Range<usize>,
    pub(super) rows: Range<usize>,
    pub(super) quantum: u64,
    /// Where its last row would end, if weights are times.
    pub(super) end: Nanos,
}

#[derive(Default)]
pub(in crate::overview) struct Cuttings {
    pub(super) list: Vec<Cutting>,
    /// Each with its parent.
    pub(super) stacks: Vec<(StackId, FrameId)>,
    pub(super) rows: Vec<Weighted>,
    numbers: Numbers,
    missing: Vec<StackId>,
    accounts: Vec<Account>,
}

/// What the stacks of a table are called in one cutting.
#[derive(Default)]
struct Numbers {
    /// By id, for the first ids. A segment's own table mostly has no others.
    listed: Vec<Option<StackId>>,
    in_list: Vec<StackId>,
    others: HashMap<StackId, StackId>,
}

impl Numbers {
    const LISTED: usize = 32 << 10;

    fn clear(&mut self) {
        self.in_list.drain(..).for_each(|stack| self.listed[stack.index()] = None);
        self.others.clear();
        self.listed.resize(Self::LISTED, None);
        self.listed[0] = Some(StackId::EMPTY);
    }

    #[inline(always)]
    fn get(&self, stack: StackId) -> Option<StackId> {
        self.listed.get(stack.index()).copied().unwrap_or_else(|| self.others.get(&stack).copied())
    }

    fn insert(&mut self, stack: StackId, number: StackId) {
        if let Some(slot) = self.listed.get_mut(stack.index()) {
            *slot = Some(number);
            self.in_list.push(stack);
        } else {
            self.others.insert(stack, number);
        }
    }
}

impl Cuttings {
    pub(in crate::overview) fn clear(&mut self) {
        self.list.clear();
        self.stacks.clear();
        self.rows.clear();
    }

    /// Takes rows whose stacks are in `table`, and leaves about `fraction` of them.
    pub(in crate::overview) fn add(
        &mut self,
        (thread, rows): (Thread, &[Weighted]),
        table: &StackTable,
        (shown, fraction): (Stacks, f64),
    ) {
        let Some(last) = rows.last().filter(|_| shown != Stacks::Absent) else { return };
        let (first_stack, first_row) = (self.stacks.len(), self.rows.len());
        self.numbers.clear();
        self.accounts.clear();
        self.accounts.push(Account::default());
        let mut total = 0u64;
        for &row in rows.iter().filter(|row| row.weight > 0) {
            let stack = self.number(row.stack, table);
            self.accounts[stack.index()].expect(row.weight);
            self.rows.push(Weighted { stack, ..row });
            total = total.saturating_add(row.weight);
        }
        let quantum = match shown {
            Stacks::Timed => quantum(total as f64, (self.rows.len() - first_row) as f64, fraction),
            _ => u64::MAX,
        };
        let mut kept = first_row;
        for index in first_row..self.rows.len() {
            let row = self.rows[index];
            let weight = self.accounts[row.stack.index()].take(row.weight, quantum);
            // Whether a row is due cannot be predicted, so each is written.
            self.rows[kept] = Weighted { weight, ..row };
            kept += usize::from(weight > 0);
        }
        self.rows.truncate(kept);
        self.list.push(Cutting {
            thread: if shown == Stacks::Joined { Thread::default() } else { thread },
            stacks: first_stack..self.stacks.len(),
            rows: first_row..kept,
            quantum,
            end: Nanos(last.time.0.saturating_add_unsigned(last.weight)),
        });
    }

    #[inline(always)]
    fn number(&mut self, mut stack: StackId, table: &StackTable) -> StackId {
        let mut number = loop {
            if let Some(number) = self.numbers.get(stack) {
                break number;
            }
            self.missing.push(stack);
            stack = table.parent(stack);
        };
        while let Some(stack) = self.missing.pop() {
            self.stacks.push((number, table.frame(stack)));
            number = StackId(self.accounts.len() as u32);
            self.accounts.push(Account::default());
            self.numbers.insert(stack, number);
        }
        number
    }
}
