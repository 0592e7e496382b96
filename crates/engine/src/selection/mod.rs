//! What the user wants of a trace. [`cut`](crate::cut) applies it.

mod labels;
mod owners;
mod pattern;

use std::fmt;
use std::ops::Range;

use tracemill_model::Nanos;

pub(crate) use labels::Selector;
pub use owners::Owners;
use pattern::Pattern;

use crate::Result;

/// A point in a trace's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// This long after the trace's earliest timestamp.
    After(Nanos),
    /// This time on the trace's own clock.
    At(Nanos),
}

/// Which parts of a trace to keep. The default keeps everything.
///
/// Repeats of one condition are alternatives, as are names and categories. All others narrow.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The first moment to keep.
    pub start: Option<Moment>,
    /// The first moment not to keep.
    pub end: Option<Moment>,
    /// The length of the shortest slice or async span to keep, before any clipping.
    pub min_duration: Nanos,
    names: Vec<Pattern>,
    categories: Vec<String>,
    processes: Vec<Pattern>,
    threads: Vec<Pattern>,
    is_of_trace2json: bool,
}

/// As the options that make it, so the default is no text.
impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = |moment| match moment {
            Moment::After(Nanos(time)) => format!("{time}ns"),
            Moment::At(Nanos(time)) => format!("@{time}ns"),
        };
        let times = [
            ("start", self.start),
            ("end", self.end),
            (
                "min-duration",
                Some(self.min_duration).filter(|&of| of > Nanos(0)).map(Moment::After),
            ),
        ];
        let mut options = Vec::from_iter(
            times
                .into_iter()
                .filter_map(|(name, moment)| Some(format!("--{name} {}", time(moment?)))),
        );
        for (name, patterns) in
            [("process", &self.processes), ("thread", &self.threads), ("name", &self.names)]
        {
            options.extend(patterns.iter().map(|pattern| format!("--{name} {:?}", pattern.text)));
        }
        options.extend(self.categories.iter().map(|category| format!("--category {category:?}")));
        f.write_str(&options.join(" "))
    }
}

impl Selection {
    /// A selection whose names and categories act as trace2json's filters do: each event is judged
    /// alone and keeps its place, logs and blobs never pass, and all else always does.
    pub fn of_trace2json() -> Self {
        Self { is_of_trace2json: true, ..Self::default() }
    }

    /// Keeps events whose whole name matches `pattern`, beside those kept so far.
    pub fn keep_name(&mut self, pattern: &str) -> Result<()> {
        self.names.push(Pattern::new(pattern)?);
        Ok(())
    }

    /// Keeps events of this category, beside those kept so far.
    pub fn keep_category(&mut self, category: &str) {
        self.categories.push(category.into());
    }

    /// Keeps processes with this id, or whose whole name matches, beside those kept so far.
    pub fn keep_process(&mut self, pattern: &str) -> Result<()> {
        self.processes.push(Pattern::new(pattern)?);
        Ok(())
    }

    /// Keeps threads with this id, or whose whole name matches, beside those kept so far.
    pub fn keep_thread(&mut self, pattern: &str) -> Result<()> {
        self.threads.push(Pattern::new(pattern)?);
        Ok(())
    }

    /// Whether records can be passed on as they are read, with nothing cut.
    pub fn streams(&self) -> bool {
        !(self.has_window() || self.has_owners() || self.judges_slices())
    }

    /// Whether it depends on facts that may come at the end of a trace.
    pub fn may_read_twice(&self) -> bool {
        self.has_owners() || self.is_relative()
    }

    pub(crate) fn has_window(&self) -> bool {
        self.start.is_some() || self.end.is_some()
    }

    pub(crate) fn is_relative(&self) -> bool {
        [self.start, self.end].iter().any(|moment| matches!(moment, Some(Moment::After(_))))
    }

    pub(crate) fn has_owners(&self) -> bool {
        !(self.processes.is_empty() && self.threads.is_empty())
    }

    #[doc(hidden)]
    pub fn has_labels(&self) -> bool {
        !(self.is_of_trace2json || self.names.is_empty() && self.categories.is_empty())
    }

    pub(crate) fn judges_slices(&self) -> bool {
        self.has_labels() || self.min_duration > Nanos(0)
    }

    /// The times to keep, of a trace that starts at `earliest` and whose times are shown `shift` later.
    #[doc(hidden)]
    pub fn window(&self, earliest: Nanos, shift: Nanos) -> Range<Nanos> {
        let time = |moment| match moment {
            Moment::After(length) => earliest.plus(length),
            Moment::At(time) => time.since(shift),
        };
        self.start.map_or(Nanos::MIN, time)..self.end.map_or(Nanos::MAX, time)
    }
}
