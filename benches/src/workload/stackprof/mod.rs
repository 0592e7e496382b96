//! The `stackprof` and `stackprof-json` formats: a wall-mode dump with its raw samples.
//!
//! The counters come before the samples, and each column of the samples before the next. So the
//! samples are drawn once to count them and once for each column, and never stored.

mod container;
mod frames;
mod sampler;

use crate::workload::random::for_program;
use std::io;

use fastrand::Rng;

use super::clock::NS_PER_US;
use super::output::Output;
use super::program::Program;
use crate::Truth;
use container::Container;
pub use container::{Json, Marshal};
use frames::{Frames, GC, Location};
use sampler::{INTERVAL_US, Run, Sampler};

#[derive(Clone, Copy)]
enum Column {
    Stacks,
    Lines,
    Timestamps,
    Deltas,
}

impl Column {
    const ALL: [(&str, Self); 4] = [
        ("raw", Self::Stacks),
        ("raw_lines", Self::Lines),
        ("raw_sample_timestamps", Self::Timestamps),
        ("raw_timestamp_deltas", Self::Deltas),
    ];

    fn items(self, run: &Run, frames: &Frames, mut take: impl FnMut(u64)) {
        let of_location: fn(&Frames, Location) -> u64 = match self {
            Self::Stacks => Frames::id,
            Self::Lines => Frames::line,
            Self::Timestamps => return run.times.iter().for_each(|time| take(time.timestamp_us)),
            Self::Deltas => return run.times.iter().for_each(|time| take(time.delta_us)),
        };
        take(run.stack.len() as u64);
        run.stack.iter().for_each(|&location| take(of_location(frames, location)));
        take(run.times.len() as u64);
    }
}

/// What has to be known before the samples are written.
#[derive(Default)]
struct Census {
    runs: usize,
    samples: u64,
    gc_samples: u64,
    /// The length of each column.
    items: [usize; Column::ALL.len()],
    first_us: u64,
    last_us: u64,
}

impl Census {
    /// Counts as many runs as fit in `target_bytes`, and at least one.
    fn take<C: Container>(mut sampler: Sampler, frames: &mut Frames, target_bytes: u64) -> Self {
        let (mut census, mut bytes) = (Self::default(), 0);
        while census.runs == 0 || bytes + frames.sampled() as u64 * C::FRAME_BYTES < target_bytes {
            let run = sampler.next_run();
            let samples = run.times.len() as u64;
            let weight_us: u64 = run.times.iter().map(|time| time.delta_us).sum();
            frames.count(&run.stack, samples, weight_us * NS_PER_US);
            for ((_, column), items) in Column::ALL.into_iter().zip(&mut census.items) {
                column.items(run, frames, |item| {
                    bytes += C::integer_bytes(item);
                    *items += 1;
                });
            }
            if census.runs == 0 {
                census.first_us = run.times[0].timestamp_us;
            }
            census.last_us = run.times[run.times.len() - 1].timestamp_us;
            census.runs += 1;
            census.samples += samples;
            census.gc_samples += if run.stack[0].frame == GC { samples } else { 0 };
        }
        census
    }
}

pub fn generate<C: Container>(mut out: C, rng: Rng, output: &mut Output) -> io::Result<Truth> {
    let program = Program::new();
    let mut frames = Frames::new(&mut for_program());
    let sampler = Sampler::new(&program, rng);
    let census = Census::take::<C>(sampler.clone(), &mut frames, output.target_bytes());

    let numbers = [
        ("interval", INTERVAL_US),
        ("samples", census.samples),
        ("gc_samples", census.gc_samples),
        ("missed_samples", 0),
    ];
    out.begin_hash(4 + numbers.len() + Column::ALL.len());
    out.symbol_key("version");
    out.float("1.2");
    out.symbol_key("mode");
    out.symbol("wall");
    for (key, number) in numbers {
        out.symbol_key(key);
        out.integer(number);
    }
    out.symbol_key("metadata");
    out.begin_hash(0);
    out.end_hash();
    out.symbol_key("frames");
    frames.write(&mut out);
    for ((key, column), items) in Column::ALL.into_iter().zip(census.items) {
        out.symbol_key(key);
        out.begin_array(items);
        let mut replay = sampler.clone();
        for _ in 0..census.runs {
            column.items(replay.next_run(), &frames, |item| out.integer(item));
            output.drain_bytes_if_large(out.buffer())?;
        }
        out.end_array();
    }
    out.end_hash();
    output.drain_bytes(out.buffer())?;

    let mut truth = Truth {
        start_ns: census.first_us * NS_PER_US,
        end_ns: census.last_us * NS_PER_US,
        functions: frames.finish(),
        ..Truth::default()
    };
    truth.counts.samples = census.samples;
    Ok(truth)
}
