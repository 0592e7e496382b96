//! What is in a trace: its summary, its records and its call tree.

use std::num::NonZero;
use std::ops::ControlFlow;

use tracemill_read::Relayed;

use crate::{CallTree, Info, Losses, Result, Source, Top, View, records};

impl Source {
    /// Summarises the trace.
    pub fn info(&self) -> Result<Info> {
        self.read(|context, reading| {
            let mut info =
                reading.with_trace(|trace| tracemill_analysis::summarise(context, trace))?;
            (info.format, info.losses) = (reading.format().name(), context.losses());
            Ok(info)
        })
    }

    /// Lends each selected record to `take`, until that breaks, and returns the losses so far.
    ///
    /// They come in file order, which need not be time order, or by time if there is a selection.
    /// Samples come last, by thread and time, because their frames may be named only at the end.
    pub fn for_each_record(
        &self,
        mut take: impl FnMut(records::Record<'_>) -> ControlFlow<()> + Send,
    ) -> Result<Losses> {
        let mut in_order = self.clone();
        in_order.resources.threads = NonZero::<usize>::MIN;
        in_order.read(|context, reading| {
            reading.follow_flows(true);
            reading.with_trace(|trace| records::for_each(context, Relayed(trace), &mut take))?;
            Ok(context.losses())
        })
    }

    /// Builds the call tree of all threads.
    pub fn call_tree(&self) -> Result<CallTree> {
        self.read(|context, reading| {
            let mut tree =
                reading.with_trace(|trace| CallTree::read(context, trace, self.grouping))?;
            tree.losses = context.losses();
            Ok(tree)
        })
    }

    /// Finds the hot spots, and lists up to `limit` rows of each kind.
    pub fn top(&self, view: View, limit: usize) -> Result<Top> {
        self.read(|context, reading| {
            let mut top = reading.with_trace(|trace| {
                tracemill_analysis::top(context, trace, self.grouping, view, limit)
            })?;
            (top.losses, top.advice) = (context.losses(), context.advice());
            Ok(top)
        })
    }
}
