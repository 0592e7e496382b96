//! The parts of the document, and the numbering that they share.

use tracemill_engine::stacks::{Gathered, StackTable, Symbols};

use super::columns::Columns;
use super::meta::{self, MOST_CATEGORIES};
use super::plan::Plan;
use super::shared;
use super::threads::Layout;

pub(super) struct Profile<'a> {
    pub(super) gathered: &'a Gathered<'a>,
    pub(super) symbols: &'a Symbols,
    pub(super) slices: &'a StackTable,
    pub(super) columns: &'a Columns<'a>,
    pub(super) arg_keys: Vec<String>,
    pub(super) layout: Layout,
    /// For each mark label, the string of its name and its category.
    pub(super) labels: Vec<(u32, u32)>,
}

impl<'a> Profile<'a> {
    pub(super) fn new(
        gathered: &'a Gathered<'a>,
        slices: &'a StackTable,
        columns: &'a Columns<'a>,
        arg_keys: Vec<String>,
    ) -> Self {
        let (symbols, layout) = (&gathered.symbols, Layout::new(gathered, columns));
        let mut profile =
            Self { gathered, symbols, slices, columns, arg_keys, layout, labels: Vec::new() };
        let running = (profile.running_string() as u32, profile.running_category());
        let frames =
            symbols.frames.iter().map(|frame| (frame.function.0, category(frame.category)));
        profile.labels = [running].into_iter().chain(frames).collect();
        profile
    }

    // The strings are the functions' names, the files, the libraries, "Running", and the flows' ids.

    pub(super) fn first_file_string(&self) -> u64 {
        self.symbols.functions.len() as u64
    }

    pub(super) fn first_library_string(&self) -> u64 {
        self.first_file_string() + self.symbols.files.len() as u64
    }

    pub(super) fn running_string(&self) -> u64 {
        self.first_library_string() + self.symbols.libraries.len() as u64
    }

    pub(super) fn first_flow_string(&self) -> u64 {
        self.running_string() + 1
    }

    /// It follows the trace's own categories.
    pub(super) fn running_category(&self) -> u32 {
        self.symbols.categories.len().min(MOST_CATEGORIES) as u32
    }

    /// The stack table has the sampled stacks, and then those of slices.
    pub(super) fn first_slice_stack(&self) -> u64 {
        self.gathered.sampled().ids().len() as u64
    }

    /// The whole document, a stretch at a time, since there may be very many threads.
    pub(super) fn plans(&self) -> impl Iterator<Item = Plan<'_>> + Send {
        [meta::plan(self), shared::plan(self)].into_iter().chain(self.layout.plans(self))
    }
}

/// The document's category for one of the trace's.
pub(super) fn category(index: u32) -> u32 {
    if (index as usize) < MOST_CATEGORIES { index } else { 0 }
}
