//! The options of the commands that answer with figures.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use tracemill::{DiffFormat, Grouping, Rules, Source, View};

use super::InputFlags;
use super::input::ReadFlags;
use super::values::percentage;

#[derive(Args)]
pub struct ListingFlags {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// How many rows to list, or 0 for all
    #[arg(long, value_name = "N", default_value_t = 25)]
    limit: usize,
}

impl ListingFlags {
    pub fn limit(&self) -> usize {
        if self.limit == 0 { usize::MAX } else { self.limit }
    }
}

#[derive(Args)]
#[group(id = "grouping", multiple = false)]
pub struct GroupingFlags {
    /// List categories, such as JIT tiers, instead of functions
    #[arg(long)]
    by_category: bool,
    /// Join the JIT tiers of each function under its name in the script
    #[arg(long)]
    join_tiers: bool,
}

impl GroupingFlags {
    pub fn apply(&self, source: &Source) -> Source {
        let mut source = source.clone();
        source.grouping = match (self.by_category, self.join_tiers) {
            (true, _) => Grouping::Category,
            (_, true) => Grouping::Script,
            _ => Grouping::Function,
        };
        source
    }
}

#[derive(Args)]
pub struct TopFlags {
    #[command(flatten)]
    pub listing: ListingFlags,
    /// Show who calls each hot function
    #[arg(long, group = "view")]
    callers: bool,
    /// Show the call tree, from the roots down
    #[arg(long, group = "view")]
    tree: bool,
    /// Show hot source lines
    #[arg(long, group = "view")]
    lines: bool,
    /// Show running, runnable and idle time by core, process and thread
    #[arg(long, group = "view", conflicts_with = "grouping")]
    pub cpu: bool,
    /// Show how long the slices of each name took, and the longest ones
    #[arg(long, group = "view", conflicts_with = "grouping")]
    pub slowest: bool,
    /// Show the range, percentiles and change of each counter
    #[arg(long, group = "view", conflicts_with = "grouping")]
    pub counters: bool,
    /// Show the metrics that convert can write as fuchsiaperf
    #[arg(long, group = "view", conflicts_with = "grouping")]
    pub metrics: bool,
    #[command(flatten)]
    pub grouping: GroupingFlags,
    #[command(flatten)]
    pub input: InputFlags,
}

impl TopFlags {
    pub fn view(&self) -> View {
        let views =
            [(self.callers, View::Callers), (self.tree, View::Tree), (self.lines, View::Lines)];
        views.into_iter().find_map(|(chosen, view)| chosen.then_some(view)).unwrap_or_default()
    }
}

#[derive(Args)]
pub struct DiffFlags {
    /// The earlier build: a trace, or a folder of repeated runs
    pub base: PathBuf,
    /// The later build, in either form
    pub new: PathBuf,
    /// Exit with 4 if anything got slower by more than this, and with 3 if a run lacks events
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
    /// Ignore changes under this share of the whole
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Rules::default().noise_floor)]
    noise_floor: f64,
    #[command(flatten)]
    pub listing: ListingFlags,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    /// Also write a .json, a .md, or a differential flame graph as .svg. May be repeated
    #[arg(short, long, value_name = "OUT", value_parser = PathBufValueParser::new().try_map(diff_output))]
    pub output: Vec<(PathBuf, DiffFormat)>,
    #[command(flatten)]
    pub grouping: GroupingFlags,
    #[command(flatten)]
    pub options: ReadFlags,
}

impl DiffFlags {
    pub fn rules(&self) -> Rules {
        let mut rules = Rules::default();
        (rules.fail_above, rules.noise_floor, rules.limit) =
            (self.fail_above, self.noise_floor, self.listing.limit());
        rules
    }
}

fn diff_output(path: PathBuf) -> Result<(PathBuf, DiffFormat), &'static str> {
    let format = DiffFormat::for_path(&path).ok_or("its name must end in .json, .md or .svg")?;
    Ok((path, format))
}
