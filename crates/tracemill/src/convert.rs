//! Writes a trace in another format.

use std::ops::Range;
use std::path::PathBuf;

use tracemill_engine::Context;
use tracemill_engine::output::{Closed, Output};
use tracemill_read::OpenTrace;

use crate::reading::Reading;
use crate::{Compression, InputFormat, Losses, Nanos, OutputFormat, Result, Source, fit};

/// An output, and how to write it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    /// The file, or `-` for standard output. It appears whole or not at all.
    pub path: PathBuf,
    /// Its format.
    pub format: OutputFormat,
    /// Its compression.
    pub compression: Option<Compression>,
    /// For `fuchsia-json`, a second file that takes names and scheduling, one object a line.
    pub system_events: Option<PathBuf>,
    /// The most that it may hold before compression. A larger trace becomes an overview.
    pub max_size: Option<u64>,
}

impl Target {
    /// An output that is compressed if its name ends in `.gz` or `.zst`.
    pub fn new(path: impl Into<PathBuf>, format: OutputFormat) -> Self {
        let path = path.into();
        Self {
            compression: Compression::for_path(&path),
            path,
            format,
            system_events: None,
            max_size: None,
        }
    }
}

/// What a conversion did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The input's format.
    pub format: InputFormat,
    /// The size of the output before compression.
    pub output_size: u64,
    /// What was lost or repaired.
    pub losses: Losses,
    /// Remarks on the result, such as that it is too large for its viewer.
    pub advice: Vec<String>,
    /// If the output is an overview, a busy stretch of the trace's clock that should fit in full detail.
    pub busy_window: Option<Range<Nanos>>,
}

impl Report {
    pub(crate) fn new(context: &Context, reading: &Reading<'_>, output_size: u64) -> Self {
        let (losses, advice) = (context.losses(), context.advice());
        Self { format: reading.format(), output_size, losses, advice, busy_window: None }
    }
}

impl Source {
    /// Converts the trace. A damaged one converts as far as it can, and the report says so.
    pub fn convert(&self, target: &Target) -> Result<Report> {
        self.convert_to(&mut |_| Ok(target.clone()))
    }

    /// The same, to the target that `choose` gives for the input's format. A pipe is first copied to
    /// a temporary file.
    pub fn convert_by_format(
        &self,
        mut choose: impl FnMut(InputFormat) -> Result<Target>,
    ) -> Result<Report> {
        self.convert_to(&mut |reading| choose(reading.recognise()?))
    }

    fn convert_to(
        &self,
        choose: &mut dyn FnMut(&mut Reading<'_>) -> Result<Target>,
    ) -> Result<Report> {
        self.read(|context, reading| {
            let target = &choose(reading)?;
            reading.follow_flows(target.format.appetite().events);
            let create = |path: &PathBuf| reading.create_output(path, target.compression);
            let mut output = create(&target.path)?.limit_to(target.max_size.unwrap_or(u64::MAX));
            let system_path = target
                .system_events
                .as_ref()
                .filter(|_| target.format == OutputFormat::FuchsiaJson);
            let mut system_output = system_path.map(create).transpose()?;
            let mut write = |trace: OpenTrace<'_>| match &mut system_output {
                Some(system) => {
                    system.refuse_same_file(&output)?;
                    tracemill_write::write_fuchsia_json_split(
                        context,
                        trace,
                        &mut output,
                        Some(system),
                    )
                }
                None => target.format.write(context, trace, &mut output),
            };
            if target.format.nests_in_file_order() {
                target.max_size.map_or(Ok(()), |_| reading.make_replayable())?;
                reading.put_parents_first()?;
            }
            let busy_window = match target.max_size {
                Some(size) => fit::write(context, reading, (target, size), &mut write)?,
                None => reading.with_trace(write).map(|()| None)?,
            };
            let output_size = output.size();
            let closed = system_output
                .into_iter()
                .chain([output])
                .map(Output::close)
                .collect::<Result<Vec<_>>>()?;
            closed.into_iter().try_for_each(Closed::publish)?;
            Ok(Report { busy_window, ..Report::new(context, reading, output_size) })
        })
    }
}
