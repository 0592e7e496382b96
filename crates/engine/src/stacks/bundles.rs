//! Many samples of one thread in one row of the sorter.
//!
//! A V8 profile spends under ten bytes on a sample, so a row for each would cost more than reading
//! it. A thread's bundles never overlap in time, and samples that would make them get rows of their
//! own. So the second pass needs to hold only one bundle.

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{ListedSample, Nanos, Offset, StackId, Thread};

use super::rows::{self, Kind, LaneOf, SampledStack};
use super::sampled::Taken;
use crate::sort::{Row, RunWriter};
use crate::{Buffer, Result, pack};

/// So that a row fits in a frame of a run.
const SAMPLES_A_BUNDLE: usize = 2048;

/// The time of each thread's last bundled sample.
pub(super) type BundledUntil = Mutex<HashMap<Thread, Nanos>>;

/// Puts samples in time order, stably. Most are so already, or step back only a little.
pub(super) fn put_in_order(samples: &mut [ListedSample]) {
    const FURTHEST: usize = 16;
    for index in 1..samples.len() {
        let mut at = index;
        while at > 0 && samples[at - 1].0 > samples[at].0 {
            if index - at == FURTHEST {
                return samples.sort_by_key(|sample| sample.0);
            }
            samples.swap(at - 1, at);
            at -= 1;
        }
    }
}

/// Adds samples that are in order, at successive positions from `at`.
pub(super) fn store(
    (at, thread, samples): (Offset, Thread, &[ListedSample]),
    until: &BundledUntil,
    wait_for_turn: impl FnOnce(),
    packed: &mut Buffer,
    sorter: &mut RunWriter<'_, '_>,
) -> Result<()> {
    packed.truncate(0);
    let bundles = Vec::from_iter(samples.chunks(SAMPLES_A_BUNDLE).map(|bundle| {
        let start = packed.end();
        pack::put_cells(packed, bundle.windows(2).map(|pair| pair[1].0.0.abs_diff(pair[0].0.0)));
        let stacks = packed.end() - start;
        pack::put_cells(packed, bundle.iter().map(|sample| sample.1.0.into()));
        let weights = packed.end() - start;
        pack::put_cells(packed, bundle.iter().map(|sample| rows::weight_word(Some(sample.2))));
        (bundle, start..packed.end(), (stacks as u64) << 32 | weights as u64)
    }));
    wait_for_turn();
    let mut until = until.lock();
    let until = until.entry(thread).or_insert(Nanos::MIN);
    for (index, (bundle, range, places)) in bundles.into_iter().enumerate() {
        let at = at.plus(index * SAMPLES_A_BUNDLE);
        if bundle[0].0 >= *until {
            *until = bundle[bundle.len() - 1].0;
            let (key, values) = (rows::key(bundle[0].0, at), [Kind::Sample.with(0), places]);
            sorter.push(
                LaneOf::Thread(thread).lane(),
                Row { key, values, payload: &packed[range] },
            )?;
            continue;
        }
        for (index, &(time, stack, weight)) in bundle.iter().enumerate() {
            let taken = Taken { thread, time, at: at.plus(index), weight: Some(weight) };
            taken.push(SampledStack::Listed(stack), sorter)?;
        }
    }
    Ok(())
}

/// The time, listed stack and [weight word](rows::weight_word) of each sample in a row with a payload.
#[inline(always)]
pub(super) fn unpack(row: Row<'_>) -> impl Iterator<Item = (Nanos, StackId, u64)> {
    let starts = [0, row.values[1] >> 32, row.values[1] & u64::from(u32::MAX)];
    let [mut steps, stacks, weights] =
        starts.map(|start| pack::take_cells(&row.payload[start as usize..]));
    let mut next = rows::key_time(row.key);
    stacks.zip(weights).map(move |(stack, weight)| {
        let time = next;
        next = Nanos(time.0.wrapping_add_unsigned(steps.next().unwrap_or(0)));
        (time, StackId(stack as u32), weight)
    })
}
