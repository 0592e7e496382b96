//! How busy each process was over time.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use tracemill_engine::Names;
use tracemill_model::{Nanos, Pid, Unit};

const STEPS: u64 = 500;
/// The busiest processes have a row each, and all others one together.
const MOST_ROWS: usize = 40;

/// One of the equal stretches of a [`Grid`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Step(u16);

/// Divides a trace's time.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Grid {
    start_ns: Nanos,
    step_ns: u64,
}

impl Grid {
    pub(crate) fn over(span: &Range<Nanos>) -> Self {
        Self {
            start_ns: span.start,
            step_ns: span.end.since(span.start).0.max(0) as u64 / STEPS + 1,
        }
    }

    fn offset(self, time: Nanos) -> u64 {
        time.max(self.start_ns).0.abs_diff(self.start_ns.0)
    }

    pub(crate) fn step_of(self, time: Nanos) -> Step {
        Step((self.offset(time) / self.step_ns).min(STEPS - 1) as u16)
    }

    /// Gives each step its part of `length` nanoseconds from `start`.
    #[inline]
    pub(crate) fn spread(self, start: Nanos, mut length: u64, mut add: impl FnMut(Step, u64)) {
        let mut offset = self.offset(start);
        while length > 0 && offset / self.step_ns < STEPS {
            let part = length.min(self.step_ns - offset % self.step_ns);
            add(Step((offset / self.step_ns) as u16), part);
            (offset, length) = (offset.saturating_add(part), length - part);
        }
    }
}

/// A timeline for each process.
#[derive(Debug, Serialize)]
pub(crate) struct Activity {
    /// `cpu`, `samples` or `slices`.
    source: &'static str,
    unit: Unit,
    #[serde(flatten)]
    grid: Grid,
    rows: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Row {
    /// None for all that have no row of their own.
    pid: Option<Pid>,
    name: Option<String>,
    total: u64,
    /// By step.
    values: Vec<u64>,
}

impl Activity {
    /// Adds up `cells`, unless nothing happens in them.
    pub(crate) fn new(
        (source, unit): (&'static str, Unit),
        grid: Grid,
        cells: impl Iterator<Item = (Option<Pid>, Step, u64)> + Clone,
        names: &Names,
    ) -> Option<Self> {
        let cells = cells.filter(|&(.., value)| value > 0);
        let mut totals = BTreeMap::<Pid, u64>::new();
        for (pid, value) in cells.clone().filter_map(|(pid, _, value)| Some((pid?, value))) {
            totals
                .entry(pid)
                .and_modify(|total| *total = total.saturating_add(value))
                .or_insert(value);
        }
        let mut busiest = Vec::from_iter(totals);
        busiest.sort_by_key(|&(_, total)| Reverse(total));
        let pids = busiest.iter().take(MOST_ROWS).map(|&(pid, _)| Some(pid)).chain([None]);
        let mut rows = Vec::from_iter(pids.map(|pid| {
            let name = pid.and_then(|pid| names.process(pid)).map(Into::into);
            Row { pid, name, total: 0, values: vec![0; STEPS as usize] }
        }));
        for (pid, Step(step), value) in cells {
            let index = rows.iter().position(|row| row.pid == pid).unwrap_or(rows.len() - 1);
            let Row { total, values, .. } = &mut rows[index];
            [total, &mut values[usize::from(step)]]
                .into_iter()
                .for_each(|sum| *sum = sum.saturating_add(value));
        }
        rows.retain(|row| row.total > 0);
        (!rows.is_empty()).then_some(Self { source, unit, grid, rows })
    }
}
