//! Seeded traces of any size, streamed in bounded memory.

mod calls;
mod chrome;
mod clock;
mod cpuprofile;
mod decimal;
mod kind;
mod names;
mod odd;
mod output;
mod perf_script;
mod profile;
mod profilo;
mod program;
mod random;
mod sample_tally;
mod stackprof;
mod strings;
mod summed;
mod system;
mod tally;
mod walker;

use std::fmt;
use std::io::{self, Write};

use clap::ValueEnum;
use fastrand::Rng;

use crate::Truth;
pub use kind::{Format, Kind};
use output::Output;
use stackprof::{Json, Marshal};
use system::Callees;

/// A kind of FXT trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Shape {
    /// The kernel and 11 user providers, in chunks that overlap in time. 950 threads, or fewer in
    /// a small trace, and 8 idle ones.
    System,
    /// Deep begin/end calls with string slots redefined throughout. 4 threads.
    Calls,
    /// Events with everything inline, and text that needs escaping. 8 threads.
    Strings,
    /// Sampled backtraces, with their modules at the end. 16 threads.
    Profile,
    /// Calls whose stacks seldom repeat. 4 threads.
    Stacks,
    /// A system trace in which any slice may lie in any other, so that nearly every stack is new.
    Tangled,
    /// Every slice has a name of its own, up to four million.
    Names,
    /// 15 arguments an event.
    Arguments,
    /// Up to 40 providers, and a switch between them every three records.
    Providers,
    /// The latest slices come first.
    Reversed,
    /// All slices are on one thread.
    Solo,
    /// Mostly random blobs, of up to 16 MiB.
    Blobs,
}

impl Shape {
    /// The shapes that are like real traces.
    pub const ALL: [Self; 6] =
        [Self::System, Self::Calls, Self::Strings, Self::Profile, Self::Stacks, Self::Tangled];

    /// The shapes that each take one property to an extreme.
    pub const ODD: [Self; 6] =
        [Self::Names, Self::Arguments, Self::Providers, Self::Reversed, Self::Solo, Self::Blobs];

    /// This shape with another number of threads. Zero is taken as one.
    pub fn with_threads(self, threads: usize) -> Workload<'static> {
        Kind::Fxt(self).with_threads(threads)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Kind::Fxt(*self).fmt(formatter)
    }
}

/// A [`Shape`] or a [`Format`], with its number of threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload<'a> {
    kind: Kind,
    threads: Option<usize>,
    slowed: Option<(&'a str, u64)>,
    keeps_values: bool,
}

impl<'a> Workload<'a> {
    /// In a system trace, makes a service's slices of this name take longer.
    pub fn slowed(self, name: &'a str, percent: u64) -> Self {
        Self { slowed: Some((name, percent)), ..self }
    }

    /// In a system trace, has the [`Truth`] keep each duration and counter value.
    pub fn with_values(self) -> Self {
        Self { keeps_values: true, ..self }
    }
}

impl<K: Into<Kind>> From<K> for Workload<'_> {
    fn from(kind: K) -> Self {
        Self { kind: kind.into(), threads: None, slowed: None, keeps_values: false }
    }
}

/// Writes a valid trace of about `size_bytes`, and returns what it holds.
///
/// The same arguments give the same bytes, and another seed gives another run of the same program.
/// Writes are large, so `writer` needs no buffer.
pub fn generate<'a>(
    workload: impl Into<Workload<'a>>,
    seed: u64,
    size_bytes: u64,
    mut writer: impl Write,
) -> io::Result<Truth> {
    let workload @ Workload { kind, threads, .. } = workload.into();
    let rng = Rng::with_seed(seed);
    let mut output = Output::new(&mut writer, size_bytes);
    let truth = match kind {
        Kind::Fxt(Shape::System) => system::generate(Callees::Fixed, workload, rng, &mut output),
        Kind::Fxt(Shape::Tangled) => system::generate(Callees::Any, workload, rng, &mut output),
        Kind::Fxt(Shape::Calls) => calls::generate(&calls::REPETITIVE, threads, rng, &mut output),
        Kind::Fxt(Shape::Stacks) => calls::generate(&calls::DIVERSE, threads, rng, &mut output),
        Kind::Fxt(Shape::Strings) => strings::generate(threads, rng, &mut output),
        Kind::Fxt(Shape::Profile) => profile::generate(threads, rng, &mut output),
        Kind::Fxt(shape) => odd::generate(shape, threads, rng, &mut output),
        Kind::Other(Format::Cpuprofile) => cpuprofile::generate(rng, &mut output),
        Kind::Other(Format::Stackprof) => stackprof::generate(Marshal::new(), rng, &mut output),
        Kind::Other(Format::StackprofJson) => stackprof::generate(Json::new(), rng, &mut output),
        Kind::Other(Format::Profilo) => profilo::generate(threads, rng, &mut output),
        Kind::Other(Format::ChromeJson) => chrome::generate(threads, rng, &mut output),
        Kind::Other(Format::PerfScript) => perf_script::generate(threads, rng, &mut output),
        Kind::Other(Format::Folded) => summed::folded(rng, &mut output),
        Kind::Other(Format::Pprof) => summed::pprof(rng, &mut output),
    }?;
    output.finish(truth)
}
