//! What the two dialects of Chrome trace JSON share.

mod rows;
pub(crate) mod scheduler;

use std::io::IoSlice;

use tracemill_engine::output::Output;
use tracemill_engine::spill::{Packing, Spill};
use tracemill_engine::{Context, Result};

pub(crate) use rows::{
    ThreadText, begin_or_end, put_args, put_counter, put_instant, put_label, put_thread, row_room,
};

/// Somewhere to keep the rows that come last. Small traces never touch the disk.
pub(crate) fn deferred_spill(context: &Context) -> Spill {
    Spill::new(context, (context.resources.memory / 32).min(8 << 20), Packing::Plain)
}

/// The items of a JSON array. Workers start every row with a comma; this drops the first.
#[derive(Default)]
pub(crate) struct RowList {
    started: bool,
}

impl RowList {
    pub(crate) fn write(&mut self, output: &mut Output, rows: &[u8]) -> Result<()> {
        self.write_slices(output, &mut [IoSlice::new(rows)])
    }

    pub(crate) fn write_slices(
        &mut self,
        output: &mut Output,
        mut rows: &mut [IoSlice<'_>],
    ) -> Result<()> {
        if !self.started && rows.iter().any(|row| !row.is_empty()) {
            IoSlice::advance_slices(&mut rows, 1);
            self.started = true;
        }
        output.write_slices(rows)
    }
}
