//! The options that say what to write.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tracemill::{Error, MetricList, OutputFormat, Result, Target};

use super::values::size;
use super::{InputFlags, refuse};

const FUCHSIAPERF: &str = "fuchsiaperf";
/// The endings that Fuchsia's publisher takes.
const FUCHSIAPERF_ENDINGS: [&str; 2] = ["fuchsiaperf.json", "fuchsiaperf_full.json"];

/// What `--to` can name.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Trace(OutputFormat),
    Metrics,
}

impl Form {
    fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let traces = OutputFormat::ALL.iter().map(|&format| (format.name(), Self::Trace(format)));
        traces.chain([(FUCHSIAPERF, Self::Metrics)])
    }

    pub fn parser() -> impl TypedValueParser<Value = Self> {
        PossibleValuesParser::new(Self::all().map(|(name, _)| name)).map(|chosen| {
            Self::all().find(|&(name, _)| name == chosen).expect("clap has checked the name").1
        })
    }

    fn for_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
        let has_metrics = FUCHSIAPERF_ENDINGS.iter().any(|ending| name.ends_with(ending));
        has_metrics.then_some(Self::Metrics).or(OutputFormat::for_path(path).map(Self::Trace))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Metrics, for fuchsiaperf")]
pub struct MetricFlags {
    /// The suite that they belong to, such as fuchsia.graphics.scroll
    #[arg(long, value_name = "SUITE")]
    test_suite: Option<String>,
    /// A metric to write, as `top --metrics` lists them. May be repeated
    #[arg(long, value_name = "LABEL")]
    metric: Vec<String>,
    /// A file with a metric on each line, such as the publisher's list of expected names
    #[arg(long, value_name = "FILE")]
    metric_list: Option<PathBuf>,
}

impl MetricFlags {
    /// The list, if the output is to have metrics.
    pub fn list(&self, subcommand: &str, is_wanted: bool) -> Result<Option<MetricList>> {
        let build = || {
            let mut list = MetricList::new(self.test_suite.as_deref())?;
            self.metric.iter().try_for_each(|metric| list.add(metric))?;
            self.metric_list.iter().try_for_each(|path| list.add_file(path)).map(|()| list)
        };
        if !is_wanted
            && (self.test_suite.is_some() || self.metric_list.is_some() || !self.metric.is_empty())
        {
            refuse(
                subcommand,
                "--test-suite, --metric and --metric-list are only for --to fuchsiaperf",
            );
        }
        match build() {
            Ok(list) if is_wanted && list.is_empty() => refuse(
                subcommand,
                "the publisher wants a fixed set of metrics, and this suite has none; give --metric or --metric-list, with labels from `tracemill top --metrics`",
            ),
            Err(error @ Error::Unusable { .. }) => {
                refuse(subcommand, tracemill::text::printable(&error.to_string()))
            }
            list => list.map(|list| is_wanted.then_some(list)),
        }
    }
}

#[derive(Args)]
pub struct ConvertFlags {
    /// The file to write, or - for standard output. A final .gz or .zst compresses it
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// The output format [default: by the output's name]
    #[arg(long, value_name = "FORMAT", value_parser = Form::parser())]
    to: Option<Form>,
    /// The most to write, before compression. A larger trace becomes an overview
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,
    /// Move the inputs in time so that all start when the first does
    #[arg(long)]
    pub align_starts: bool,
    #[command(flatten)]
    pub input: InputFlags,
    #[command(flatten)]
    metrics: MetricFlags,
    /// Further traces, of any format, to merge into one timeline
    #[arg(value_name = "INPUT", help_heading = None)]
    pub merged: Vec<PathBuf>,
}

/// What `convert` writes.
pub enum Product {
    Trace(Target),
    Metrics(MetricList),
}

impl ConvertFlags {
    pub fn product(&self) -> Result<Product> {
        let form = self.to.or_else(|| Form::for_path(&self.output)).unwrap_or_else(|| {
            let names = Vec::from_iter(Form::all().map(|(name, _)| name)).join(", ");
            refuse(
                "convert",
                format!(
                    "the name {:?} does not tell the format; add --to with one of {names}",
                    self.output
                ),
            )
        });
        match (form, self.metrics.list("convert", form == Form::Metrics)?) {
            (Form::Trace(format), _) => {
                let mut target = Target::new(&self.output, format);
                target.max_size = self.max_size;
                Ok(Product::Trace(target))
            }
            (_, Some(list)) if self.max_size.is_none() => Ok(Product::Metrics(list)),
            _ => refuse(
                "convert",
                "--max-size is not for --to fuchsiaperf, whose list of metrics is fixed",
            ),
        }
    }
}
