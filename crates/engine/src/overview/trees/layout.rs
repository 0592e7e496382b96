//! Lays one thread's rows of self time along the timeline, so that it looks as busy as it was.

use tracemill_model::Nanos;

/// A gap costs as much as a row. So light rows close up, and leave one gap in each stretch.
pub(super) struct Layout {
    quantum: u64,
    stretch: u64,
    /// The start and end of the rows since the last gap.
    run: Option<(Nanos, Nanos)>,
}

impl Layout {
    pub(super) fn new(quantum: u64, stretch: u64) -> Self {
        Self { quantum, stretch, run: None }
    }

    /// Returns where a row starts, if it is not to overlap those before, and where a gap before it does.
    pub(super) fn place(&mut self, time: Nanos, weight: u64) -> (Nanos, Option<Nanos>) {
        let after = |start: Nanos| Nanos(start.0.saturating_add_unsigned(weight));
        if let Some((first, end)) = self.run
            && (time <= end || (weight < self.quantum && time.0.abs_diff(first.0) <= self.stretch))
        {
            self.run = Some((first, after(end)));
            return (end, None);
        }
        (time, self.run.replace((time, after(time))).map(|(_, end)| end))
    }

    /// The end of the last row.
    pub(super) fn end(&self) -> Option<Nanos> {
        self.run.map(|(_, end)| end)
    }
}
