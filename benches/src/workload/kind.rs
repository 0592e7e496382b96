//! The formats beside FXT, and one name for whatever can be generated.

use std::fmt;
use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::{Shape, Workload};

/// A format other than FXT. Each has one kind of trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// A V8 profile, mostly its node table, which stops growing at a million nodes. Always 1 thread.
    Cpuprofile,
    /// A wall-mode stackprof dump in Marshal, with stacks, lines and times. Always 1 thread.
    Stackprof,
    /// The same frames and samples in JSON, where fewer of the samples fit in a given size.
    StackprofJson,
    /// Uncompressed Profilo text: blocks, counters, and Java stacks that arrive late. 15 threads.
    Profilo,
    /// Trace events as Chromium exports them. 12 threads in 3 processes.
    ChromeJson,
    /// The text of `perf script`, with call graphs and unequal periods. 8 threads.
    PerfScript,
    /// Folded stacks, in no order and with repeats. Always 1 thread.
    Folded,
    /// An uncompressed pprof profile of cpu time, with lines. Always 1 thread.
    Pprof,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 8] = [
        Self::Cpuprofile,
        Self::Stackprof,
        Self::StackprofJson,
        Self::Profilo,
        Self::ChromeJson,
        Self::PerfScript,
        Self::Folded,
        Self::Pprof,
    ];

    /// This format with another number of threads, if it has threads. Zero is taken as one.
    pub fn with_threads(self, threads: usize) -> Workload<'static> {
        Kind::Other(self).with_threads(threads)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Kind::Other(*self).fmt(formatter)
    }
}

/// Anything that can be generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An FXT trace.
    Fxt(Shape),
    /// A trace in another format.
    Other(Format),
}

impl Kind {
    /// This kind with another number of threads, if it has threads. Zero is taken as one.
    pub fn with_threads(self, threads: usize) -> Workload<'static> {
        Workload { threads: Some(threads.max(1)), ..self.into() }
    }

    /// How such a file's name usually ends, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Fxt(_) => "fxt",
            Self::Other(Format::Cpuprofile) => "cpuprofile",
            Self::Other(Format::Stackprof) => "dump",
            Self::Other(Format::StackprofJson | Format::ChromeJson) => "json",
            Self::Other(Format::Profilo) => "log",
            Self::Other(Format::PerfScript) => "txt",
            Self::Other(Format::Folded) => "folded",
            Self::Other(Format::Pprof) => "pb",
        }
    }
}

impl From<Shape> for Kind {
    fn from(shape: Shape) -> Self {
        Self::Fxt(shape)
    }
}

impl From<Format> for Kind {
    fn from(format: Format) -> Self {
        Self::Other(format)
    }
}

impl ValueEnum for Kind {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Kind>> = LazyLock::new(|| {
            Shape::value_variants()
                .iter()
                .copied()
                .map(Kind::Fxt)
                .chain(Format::ALL.map(Kind::Other))
                .collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Fxt(shape) => shape.to_possible_value(),
            Self::Other(format) => format.to_possible_value(),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.to_possible_value().expect("no kind is hidden").get_name())
    }
}
