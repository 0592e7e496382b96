//! Turns sums into samples, and lays each thread's end to end.

use hashbrown::HashMap;
use tracemill_engine::spill::Frames;
use tracemill_engine::{Batch, Epilogue, Names, Result, Sampling};
use tracemill_model::{ListedSample, Nanos, Offset, Record, Sink, Thread, Unit, Weight};

use super::{Ledger, Sum};
use crate::Round;

const BATCH: usize = 8 << 10;
/// The longest that a thread's samples last, so that no time overflows.
const LONGEST_NANOS: f64 = (1u64 << 62) as f64;

/// How sums become samples.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) unit: Unit,
    pub(crate) interval: Option<Nanos>,
    /// What weights are multiplied by.
    pub(crate) factor: u64,
    /// Whether a sum becomes as many samples as it counts, which share its weight, and not one.
    /// Some viewers only count samples.
    pub(crate) spells_out: bool,
}

impl Ledger<'_> {
    /// Gives the names and the samples.
    pub(crate) fn give(mut self, layout: Layout, round: &mut Round<'_>) -> Result<Epilogue> {
        self.blocks.finish()?;
        let samples = if layout.spells_out { self.samples } else { self.sums };
        let weight = (self.weight as f64 * layout.factor as f64).max(layout.factor as f64);
        // Other viewers measure the time between samples, so that follows their weights.
        let pace = match layout.unit {
            Unit::Nanos => (LONGEST_NANOS / weight).min(1.0),
            _ => Sampling::NOMINAL_INTERVAL.0 as f64 * samples as f64 / weight,
        };
        let (sums, laid) = Default::default();
        let mut layer = Layer { layout, pace, blocks: self.blocks.frames(), sums, laid };
        let (mut names, mut at) = (Some(self.names), Offset(0));
        round(&mut || {
            if let Some(names) = names.take() {
                return Ok(Some(Box::new(move |sink, _| give_names(&names, sink))));
            }
            let Some((thread, mut samples)) = layer.next_batch()? else { return Ok(None) };
            let start = at;
            at = at.plus(samples.len());
            let batch: Batch<'_> =
                Box::new(move |sink, _| sink.samples(start, thread, &mut samples));
            Ok(Some(batch))
        })?;
        let sampling = Sampling { unit: layout.unit, interval: layout.interval, untimed: true };
        Ok(Epilogue { listing: self.listing, sampling, ..Epilogue::default() })
    }
}

fn give_names(names: &Names, sink: &mut dyn Sink) {
    for (pid, name) in names.processes() {
        sink.record(Offset(0), Record::ProcessName(pid, name.into()));
    }
    for (pid, tid, name) in names.threads() {
        sink.record(Offset(0), Record::ThreadName(pid, tid, name.into()));
    }
}

struct Layer<'a> {
    layout: Layout,
    /// Nanoseconds for each unit of weight.
    pace: f64,
    blocks: Frames<'a>,
    /// What is left of the current block, the next sum last. Weights have been multiplied.
    sums: Vec<Sum>,
    /// The weight of each thread's samples so far.
    laid: HashMap<Thread, u64>,
}

impl Layer<'_> {
    fn next_batch(&mut self) -> Result<Option<(Thread, Vec<ListedSample>)>> {
        while self.sums.is_empty() {
            let Some(block) = self.blocks.read()? else { return Ok(None) };
            self.sums = super::unpack(&block);
            self.sums.reverse();
            for sum in &mut self.sums {
                sum.weight.whole = sum.weight.times(self.layout.factor);
                sum.count = if self.layout.spells_out { sum.count } else { 1 };
            }
        }
        let (thread, mut samples) = (self.sums[self.sums.len() - 1].thread, Vec::new());
        let laid = self.laid.entry(thread).or_default();
        while samples.len() < BATCH
            && let Some(sum) = self.sums.last_mut().filter(|sum| sum.thread == thread)
        {
            let (time, share) = ((*laid as f64 * self.pace) as i64, sum.weight.whole / sum.count);
            samples.push((Nanos(time), sum.stack, Weight::Fixed(share)));
            *laid = laid.saturating_add(share);
            (sum.weight.whole, sum.count) = (sum.weight.whole - share, sum.count - 1);
            self.sums.pop_if(|sum| sum.count == 0);
        }
        Ok(Some((thread, samples)))
    }
}
