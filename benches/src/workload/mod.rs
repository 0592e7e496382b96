//! Seeded traces of any size, streamed in bounded memory.

mod calls;
mod clock;
mod names;
mod output;
mod profile;
mod program;
mod random;
mod strings;
mod system;
mod tally;

use std::fmt;
use std::io::{self, Write};

use clap::ValueEnum;
use fastrand::Rng;

use crate::Truth;
use output::Output;
use system::Callees;

/// A kind of trace.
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
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 6] =
        [Self::System, Self::Calls, Self::Strings, Self::Profile, Self::Stacks, Self::Tangled];

    /// This shape with another number of threads. Zero is taken as one.
    pub fn with_threads(self, threads: usize) -> Workload {
        Workload { shape: self, threads: Some(threads.max(1)) }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.to_possible_value().expect("no shape is hidden").get_name())
    }
}

/// A [`Shape`] with its number of threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload {
    shape: Shape,
    threads: Option<usize>,
}

impl From<Shape> for Workload {
    fn from(shape: Shape) -> Self {
        Self { shape, threads: None }
    }
}

/// Writes a valid FXT trace of about `size_bytes`, and returns what it holds.
///
/// The same arguments give the same bytes. Writes are large, so `writer` needs no buffer.
pub fn generate(
    workload: impl Into<Workload>,
    seed: u64,
    size_bytes: u64,
    mut writer: impl Write,
) -> io::Result<Truth> {
    let Workload { shape, threads } = workload.into();
    let rng = Rng::with_seed(seed);
    let mut output = Output::new(&mut writer, size_bytes);
    let truth = match shape {
        Shape::System => system::generate(Callees::Fixed, threads, rng, &mut output),
        Shape::Tangled => system::generate(Callees::Any, threads, rng, &mut output),
        Shape::Calls => calls::generate(&calls::REPETITIVE, threads, rng, &mut output),
        Shape::Stacks => calls::generate(&calls::DIVERSE, threads, rng, &mut output),
        Shape::Strings => strings::generate(threads, rng, &mut output),
        Shape::Profile => profile::generate(threads, rng, &mut output),
    }?;
    output.finish(truth)
}
