//! The fixed set of metrics that a test publishes.

use std::path::Path;

use tracemill_engine::{Error, Result};

use super::{catalogue, label};
use crate::Wanted;

const UNITS: [&str; 10] = [
    "ns",
    "nanoseconds",
    "ms",
    "milliseconds",
    "bytes",
    "bytes/second",
    "frames/second",
    "percent",
    "count",
    "W",
];
const DIRECTIONS: [&str; 2] = ["_smallerIsBetter", "_biggerIsBetter"];
/// A line of the publisher's lists that is for the publisher alone.
const NO_SUMMARY: &str = "[no-summarize-metrics]";
/// Room for ten thousand metrics.
const LARGEST_LIST: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub(super) suite: String,
    /// A label, or the name that it is made from.
    pub(super) name: String,
    pub(super) is_optional: bool,
    pub(super) unit: Option<String>,
}

/// Which metrics to write, and for which test suite.
#[derive(Clone, Debug, Default)]
pub struct MetricList {
    suite: Option<String>,
    pub(super) requests: Vec<Request>,
}

fn is_suite(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
    };
    name.strip_prefix("fuchsia.").is_some_and(|words| words.split('.').all(is_word))
}

fn is_unit(unit: &str) -> bool {
    UNITS.contains(&DIRECTIONS.iter().find_map(|way| unit.strip_suffix(way)).unwrap_or(unit))
}

impl MetricList {
    /// An empty list. Without a suite, each metric must state its own.
    pub fn new(suite: Option<&str>) -> Result<Self> {
        if let Some(suite) = suite.filter(|suite| !is_suite(suite)) {
            let reason =
                "it must be `fuchsia.` and words of a-z, 0-9, _ and -, with dots between them";
            return Err(Error::Unusable {
                name: format!("the test suite {suite:?}"),
                reason: reason.into(),
            });
        }
        Ok(Self { suite: suite.map(Into::into), requests: Vec::new() })
    }

    /// Adds `[SUITE: ]LABEL`, which ` [optional]` and a counter's unit, as in ` [bytes]`, may follow.
    pub fn add(&mut self, metric: &str) -> Result<()> {
        self.parse(metric)
            .map_err(|reason| Error::Unusable { name: format!("the metric {metric:?}"), reason })
    }

    /// Adds each line of a file, such as the publisher's own list. If this list has a suite, lines of
    /// other suites are passed over.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let name = || path.display().to_string();
        let read = || {
            std::io::read_to_string(std::io::Read::take(
                std::fs::File::open(path)?,
                LARGEST_LIST + 1,
            ))
        };
        let text = read().map_err(|cause| Error::Read { name: name(), cause })?;
        if text.len() as u64 > LARGEST_LIST {
            return Err(Error::Unusable {
                name: name(),
                reason: "it is over 1 MiB; give a list of metrics".into(),
            });
        }
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim))
        {
            let suite =
                line.split_once(": ").map(|(suite, _)| suite).filter(|suite| is_suite(suite));
            let is_foreign = suite.zip(self.suite.as_deref()).is_some_and(|(its, own)| its != own);
            if !(line.is_empty() || line.starts_with('#') || line == NO_SUMMARY || is_foreign) {
                let refusal = |reason| Error::Unusable {
                    name: name(),
                    reason: format!("line {number}, {line:?}: {reason}"),
                };
                self.parse(line).map_err(refusal)?;
            }
        }
        Ok(())
    }

    fn parse(&mut self, line: &str) -> std::result::Result<(), String> {
        let (suite, mut name) = match line.trim().split_once(": ") {
            Some((suite, name)) if is_suite(suite) => (Some(suite), name.trim_start()),
            _ => (self.suite.as_deref(), line.trim()),
        };
        let (mut is_optional, mut unit) = (false, None);
        while let Some((start, mark)) =
            name.strip_suffix(']').and_then(|rest| rest.rsplit_once(" ["))
        {
            match mark {
                "optional" => is_optional = true,
                _ if is_unit(mark) => unit = Some(mark.into()),
                _ => {
                    return Err(format!(
                        "[{mark}] is neither [optional] nor one of the units {}",
                        UNITS.join(", ")
                    ));
                }
            }
            name = start.trim_end();
        }
        if !is_optional && !catalogue::want(&mut Wanted::default(), name) {
            return Err(
                "no trace has such a metric; `tracemill top --metrics` lists those of one".into()
            );
        }
        if unit.is_some() && !name.starts_with("Counter/") {
            return Err("only a counter can be given a unit, since no value is converted".into());
        }
        let suite = suite.ok_or("it has no test suite; give one with --test-suite")?.to_owned();
        let its_label = label(name);
        match self
            .requests
            .iter()
            .find(|known| known.suite == suite && label(&known.name) == its_label)
        {
            Some(known) if known.name == name => {}
            Some(known) => {
                return Err(format!("it would have the same label as {:?}; drop one", known.name));
            }
            None => self.requests.push(Request { suite, name: name.into(), is_optional, unit }),
        }
        Ok(())
    }

    /// Whether it has no metric.
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    /// What its metrics are worked out from.
    #[doc(hidden)]
    pub fn wanted(&self) -> Wanted {
        let mut wanted = Wanted::default();
        self.requests.iter().for_each(|request| _ = catalogue::want(&mut wanted, &request.name));
        Wanted { whole_slices_only: wanted.tree.is_some(), ..wanted }
    }
}
