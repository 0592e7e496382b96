//! Gives one thread's samples their final stacks and weights, as their rows come in time order.

use tracemill_model::{Nanos, Weight};

use super::rows::{self, Kind, SampledStack};
use super::{Gathered, StackId, Weighted, bundles};
use crate::sort::Row;

#[derive(Default)]
pub(super) struct Weighing {
    /// The latest bundle, with weight words. Later rows may still fall among its samples.
    bundle: Vec<Weighted>,
    /// How many of those are done.
    done: usize,
    /// The sample that lasts until the next.
    lasting: Option<(Nanos, StackId)>,
}

impl Weighing {
    #[inline(never)]
    pub(super) fn take(&mut self, row: Row<'_>, gathered: &Gathered<'_>, out: &mut Vec<Weighted>) {
        let time = rows::key_time(row.key);
        self.catch_up(time, out);
        if row.payload.is_empty() {
            let stack = match SampledStack::from(Kind::of(&row).1) {
                SampledStack::Shared(id) => gathered.shared_ids[id.index()],
                SampledStack::Listed(id) => gathered.listed_ids[id.index()],
            };
            return weigh(Weighted { time, stack, weight: row.values[1] }, &mut self.lasting, out);
        }
        self.bundle.clear();
        self.done = 0;
        self.bundle.extend(bundles::unpack(row).map(|(time, id, weight)| Weighted {
            time,
            stack: gathered.listed_ids[id.index()],
            weight,
        }));
    }

    /// Ends the thread.
    pub(super) fn finish(&mut self, out: &mut Vec<Weighted>) {
        self.catch_up(Nanos::MAX, out);
        out.extend(self.lasting.take().map(|(time, stack)| Weighted { time, stack, weight: 0 }));
    }

    #[inline(always)]
    fn catch_up(&mut self, now: Nanos, out: &mut Vec<Weighted>) {
        let (rest, mut lasting) = (&self.bundle[self.done..], self.lasting);
        let due = &rest[..rest.partition_point(|sample| sample.time <= now)];
        due.iter().for_each(|&sample| weigh(sample, &mut lasting, out));
        (self.done, self.lasting) = (self.done + due.len(), lasting);
    }
}

#[inline(always)]
fn weigh(sample: Weighted, lasting: &mut Option<(Nanos, StackId)>, out: &mut Vec<Weighted>) {
    if let Some((time, stack)) = lasting.take() {
        out.push(Weighted { time, stack, weight: sample.time.0.abs_diff(time.0) });
    }
    match rows::word_weight(sample.weight) {
        Some(Weight::Fixed(weight)) => out.push(Weighted { weight, ..sample }),
        Some(Weight::UntilNext) => *lasting = Some((sample.time, sample.stack)),
        None => {}
    }
}
