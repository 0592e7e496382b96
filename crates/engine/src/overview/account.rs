//! Says what an overview has left out.

use tracemill_model::{Loss, Losses, Offset};

use super::Overview;
use super::appetite::Stacks;
use super::shares::{Kind, PerKind};
use crate::Context;

impl Overview<'_> {
    pub(super) fn account(&self, context: &Context, kept: &PerKind<u64>) {
        let (mut losses, mut parts) = (Losses::default(), Vec::new());
        for kind in Kind::ALL {
            let (loss, what) = match (kind, self.appetite.samples) {
                (Kind::Slices, _) => (Loss::SliceOmitted, "slices"),
                (Kind::Spans, _) => (Loss::SliceOmitted, "async spans"),
                (Kind::Counters, _) => (Loss::CounterThinned, "counter values"),
                (Kind::Instants, _) => (Loss::EventOmitted, "instants"),
                (Kind::Logs, _) => (Loss::EventOmitted, "logs"),
                (Kind::Flows, _) => (Loss::FlowOmitted, "flow events"),
                (Kind::Scheduling, _) => (Loss::SchedulingCoarsened, "scheduler events"),
                (Kind::Samples, Stacks::Timed) => (Loss::SamplesMerged, "samples"),
                (Kind::Samples, Stacks::Absent) if self.appetite.events => {
                    (Loss::SampleDropped, "samples")
                }
                (Kind::SampledStacks, _) => (Loss::StackFolded, "sampled stacks"),
                (Kind::SliceStacks, _) => (Loss::StackFolded, "stacks of slices"),
                (Kind::Samples | Kind::SelfTimes, _) => continue,
            };
            let (kept, total) = (kept[kind], self.totals[kind]);
            if kept < total {
                losses.add_many(loss, total - kept, Offset(0));
                parts.push(format!("{kept} of {total} {what}"));
            }
        }
        context.report(&losses);
        let has_totals = [self.appetite.samples, self.appetite.slices].contains(&Stacks::Timed);
        context.advise(match (parts.is_empty(), has_totals) {
            (false, _) => format!("this is an overview, with {}", parts.join(", ")),
            (true, true) => "this is an overview, with exact totals and a coarser timeline".into(),
            (true, false) => "this is an overview, with exact totals".into(),
        });
    }
}
