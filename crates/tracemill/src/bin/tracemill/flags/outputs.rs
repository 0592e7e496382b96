//! The options that say what to write.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use tracemill::{Batch, Compression, Error, MetricList, OutputFormat, Product, Result, Shard};

use super::answers::GroupingFlags;
use super::input::ReadFlags;
use super::values::{folder, one_of, shard, size};
use super::{InputFlags, refuse};

/// The endings that Fuchsia's publisher takes.
const FUCHSIAPERF_ENDINGS: [&str; 2] = ["fuchsiaperf.json", "fuchsiaperf_full.json"];

/// What `convert --to` can name. The list of metrics is filled in later.
fn conversions() -> impl Iterator<Item = Product> {
    Product::all().filter(|product| !matches!(product, Product::Html))
}

fn product(all: impl Iterator<Item = Product>) -> impl TypedValueParser<Value = Product> {
    one_of(&Vec::from_iter(all), |product| product.name())
}

fn product_for(path: &Path) -> Option<Product> {
    let name = path.file_name()?.to_string_lossy();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    let has_metrics = FUCHSIAPERF_ENDINGS.iter().any(|ending| name.ends_with(ending));
    has_metrics
        .then(|| Product::Metrics(MetricList::default()))
        .or(OutputFormat::for_path(path).map(Product::Trace))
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
    /// Gives the product that has metrics its list.
    fn fill(&self, subcommand: &str, products: &mut [Product]) -> Result<()> {
        let product = products.iter_mut().find(|product| matches!(product, Product::Metrics(_)));
        let is_wanted = product.is_some();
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
            list => list.map(|list| _ = product.map(|product| *product = Product::Metrics(list))),
        }
    }
}

#[derive(Args)]
pub struct ConvertFlags {
    /// The file to write, or - for standard output. A final .gz or .zst compresses it
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// The output format [default: by the output's name]
    #[arg(long, value_name = "FORMAT", value_parser = product(conversions()))]
    to: Option<Product>,
    /// The most to write, before compression. A larger trace becomes an overview
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_size: Option<u64>,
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

impl ConvertFlags {
    pub fn product(&self) -> Result<Product> {
        let mut products =
            [self.to.clone().or_else(|| product_for(&self.output)).unwrap_or_else(|| {
                let names = Vec::from_iter(conversions().map(|product| product.name())).join(", ");
                refuse(
                    "convert",
                    format!(
                        "the name {:?} does not tell the format; add --to with one of {names}",
                        self.output
                    ),
                )
            })];
        if self.max_size.is_some() && matches!(products, [Product::Metrics(_)]) {
            refuse(
                "convert",
                "--max-size is not for --to fuchsiaperf, whose list of metrics is fixed",
            );
        }
        self.metrics.fill("convert", &mut products)?;
        let [product] = products;
        Ok(product)
    }
}

#[derive(Args)]
pub struct BatchFlags {
    /// Traces, folders to search for them, and - for a list of either on standard input
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// The folder for the outputs, which mirrors that of the inputs
    #[arg(short, long, value_name = "DIR", value_parser = PathBufValueParser::new().try_map(folder))]
    output: PathBuf,
    /// What to make of each input. May be repeated, or a list with commas
    #[arg(long, value_name = "FORMAT", required = true, value_delimiter = ',', value_parser = product(Product::all()))]
    to: Vec<Product>,
    /// Do only share K of N, counting from 1
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<Shard>,
    /// Write a line of JSON for each input to this file, or - for standard output
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The folder that DIR mirrors [default: a sole folder, or the working one, or the nearest above all inputs]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Compress the conversions
    #[arg(long, value_name = "METHOD", value_parser = one_of(&[Compression::Gzip, Compression::Zstd], |method| if method == Compression::Gzip { "gzip" } else { "zstd" }))]
    compress: Option<Compression>,
    /// The most to write in a conversion, before compression. A larger trace becomes an overview
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,
    /// Write the outputs that are up to date too
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    pub options: ReadFlags,
    #[command(flatten)]
    metrics: MetricFlags,
}

impl BatchFlags {
    /// All but its inputs.
    pub fn batch(&self) -> Result<Batch> {
        let is_first = |&(index, product): &(usize, &Product)| {
            self.to[..index].iter().all(|earlier| earlier.name() != product.name())
        };
        let products =
            self.to.iter().enumerate().filter(is_first).map(|(_, product)| product.clone());
        let mut batch = Batch::new([""; 0], &self.output, products);
        self.metrics.fill("batch", &mut batch.products)?;
        (batch.shard, batch.compression, batch.max_size) =
            (self.shard, self.compress, self.max_size);
        (batch.report, batch.root, batch.force) =
            (self.report.clone(), self.root.clone(), self.force);
        Ok(batch)
    }
}

#[derive(Args)]
pub struct ReportFlags {
    /// The page to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// An earlier build to compare with: a trace, or a folder of repeated runs
    #[arg(long, value_name = "BASE")]
    pub base: Option<PathBuf>,
    #[command(flatten)]
    pub grouping: GroupingFlags,
    #[command(flatten)]
    pub input: InputFlags,
}
