//! Answers about scheduling, durations and counters, and metrics made of them.

use std::path::Path;

use tracemill_analysis::{Figures, Wanted, measure};
use tracemill_engine::{Context, Result, Selection};
use tracemill_read::Relayed;

use crate::reading::Reading;
use crate::{Compression, Counters, CpuUse, MetricList, Metrics, Report, Slowest, Source};

/// How many of each name's longest slices [`Source::slowest`] gives.
const INSTANCES: usize = 3;

impl Source {
    /// Finds who used the processors, and lists up to `limit` processes and as many threads.
    pub fn cpu(&self, limit: usize) -> Result<CpuUse> {
        let wanted = Wanted { cpu: true, ..Wanted::default() };
        self.read(|context, reading| {
            Ok(self.figures(context, reading, wanted)?.cpu.listed(context, limit))
        })
    }

    /// Finds how long slices and async spans took, and lists up to `limit` names of each.
    pub fn slowest(&self, limit: usize) -> Result<Slowest> {
        let wanted = Wanted { durations: true, instances: INSTANCES, ..Wanted::default() };
        self.read(|context, reading| {
            Ok(self.figures(context, reading, wanted)?.slowest(context, limit))
        })
    }

    /// Sums up the counters, and lists up to `limit` series.
    pub fn counters(&self, limit: usize) -> Result<Counters> {
        let wanted = Wanted { counters: true, ..Wanted::default() };
        self.read(|context, reading| {
            Ok(self.figures(context, reading, wanted)?.into_counters(context, limit))
        })
    }

    /// Lists up to `limit` of the metrics that [`Self::write_metrics`] can be asked for.
    pub fn metrics(&self, limit: usize) -> Result<Metrics> {
        let wanted = Wanted { counters: true, ..Wanted::for_comparing(crate::Grouping::Function) };
        self.read(|context, reading| {
            Ok(self.figures(context, reading, wanted)?.metrics(context, limit))
        })
    }

    /// Writes the metrics of `list` to `path`, as the `fuchsiaperf.json` that Fuchsia's publisher takes.
    /// It fails if the trace lacks one that is not optional.
    pub fn write_metrics(&self, list: &MetricList, path: &Path) -> Result<Report> {
        self.read(|context, reading| {
            let mut output = reading.create_output(path, Compression::for_path(path))?;
            let entries = self.figures(context, reading, list.wanted())?.entries(
                context,
                list,
                &reading.name(),
            )?;
            output.write(
                serde_json::to_string_pretty(&entries).expect("its values are finite") + "\n",
            )?;
            let report = Report::new(context, reading, output.size());
            output.close()?.publish().map(|()| report)
        })
    }

    pub(crate) fn figures(
        &self,
        context: &Context,
        reading: &mut Reading<'_>,
        wanted: Wanted,
    ) -> Result<Figures> {
        let read = |reading: &mut Reading<'_>, wanted| {
            reading.with_trace(|trace| measure(context, Relayed(trace), wanted, &self.selection))
        };
        if !wanted.cpu || self.selection.streams() {
            return read(reading, wanted);
        }
        // Scheduling is measured on the whole trace, so it takes a reading of its own.
        let (others, mut figures) = (Wanted { cpu: false, ..wanted }, None);
        if others != Wanted::default() {
            reading.keep_inputs()?;
            figures = Some(read(reading, others)?);
        }
        reading.select(Selection::default());
        let (scheduling, remarks) = context.tentatively(|| read(reading, wanted.only_cpu()));
        reading.select(self.selection.clone());
        match figures {
            Some(figures) => Ok(figures.with_cpu_of(scheduling?)),
            None => scheduling.inspect(|_| context.adopt(remarks)),
        }
    }
}
