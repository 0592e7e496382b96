//! Turns a dump into records.

use tracemill_engine::stacks::{Listing, Path, StackId, Tally};
use tracemill_engine::{Batch, Context, Epilogue, Result};
use tracemill_model::{ListedSample, Loss, Losses, Nanos, Offset, Record, Thread, Unit, Weight};

use super::dump::Dump;
use super::frames::Function;
use super::stacks::Stacks;
use super::timing::{Mode, Nominal, Timing};
use crate::Round;

/// A dump mixes the samples of all threads, and has no ids.
const THREAD: Thread = Thread::new(1, 1);
const BATCH: usize = 8 << 10;

pub(super) fn give(
    context: &Context,
    mut dump: Dump<'_>,
    round: &mut Round<'_>,
    losses: &mut Losses,
) -> Result<Epilogue> {
    let epilogue = if dump.stacks.content.samples() > 0 {
        give_runs(&mut dump, round, losses)?
    } else {
        give_tallies(context, &dump, round, losses)?
    };
    if epilogue.sampling.unit == Unit::Samples && dump.mode != Mode::Custom {
        context.advise(
            "the dump lacks a known `mode` or a positive `interval`, so each sample weighs 1",
        );
    }
    Ok(Epilogue { metadata: dump.metadata, ..epilogue })
}

fn give_runs(dump: &mut Dump<'_>, round: &mut Round<'_>, losses: &mut Losses) -> Result<Epilogue> {
    let Dump { mode, interval, frames, stacks, lines, timestamps, deltas, whole, .. } = dump;
    let (at, samples) = (stacks.at, stacks.content.samples());
    for times in [&timestamps, &deltas].into_iter().filter(|times| times.content.len() > 0) {
        losses.add_many(Loss::SampleTimes, samples.abs_diff(times.content.len()), times.at);
    }
    // Lines for only some of the samples would give a false picture.
    let has_lines = lines.content.samples() == samples;
    if *whole && !has_lines && lines.content.samples() > 0 {
        losses.add(Loss::MalformedRecord, lines.at);
    }
    let mut stacks = Stacks::new(frames, stacks, has_lines.then_some(lines))?;
    let mut timing = Timing::new(*mode, Nominal::new(*mode, *interval), timestamps, deltas)?;
    let (mut stack, mut left) = (StackId::EMPTY, 0);
    give_batches(round, at, || {
        loop {
            while left == 0 {
                let Some(run) = stacks.next(losses)? else { return Ok(None) };
                (stack, left) = run;
            }
            left -= 1;
            if let Some((time, weight)) = timing.next(losses)? {
                return Ok(Some((time, stack, Weight::Fixed(weight))));
            }
        }
    })?;
    let mut listing = stacks.listing;
    // The counts by line are of all samples, so they do not fit what is left of a damaged `raw`.
    if !has_lines && frames.samples() == samples {
        frames.list_ticks(&mut listing);
    }
    Ok(Epilogue { listing, sampling: timing.sampling, ..Epilogue::default() })
}

/// Without stacks, one sample stands for all that end in a function.
fn give_tallies(
    context: &Context,
    dump: &Dump<'_>,
    round: &mut Round<'_>,
    losses: &mut Losses,
) -> Result<Epilogue> {
    let (at, nominal) =
        (dump.frames.at.unwrap_or_default(), Nominal::new(dump.mode, dump.interval));
    match dump.frames.samples() {
        0 => {}
        _ if !dump.whole || !dump.stacks.content.is_whole() => context.advise(
            "no stacks come before the damage, so each function stands alone, with its self weight",
        ),
        _ => losses.add(Loss::StacksNotRecorded, at),
    }
    let (mut listing, mut samples, mut time) = (Listing::default(), Vec::new(), Nanos(0));
    // Merging two reports loses the counts of some functions that look alike, but not their sum.
    let rest = Function::no_stack(dump.samples.saturating_sub(dump.frames.samples()));
    for function in dump.frames.functions.iter().chain((rest.own > 0).then_some(&rest)) {
        let (frame, own) = (function.add_frame(None, &mut listing), function.own);
        listing.tallies.push(Tally { frame, own, total: function.total.max(own) });
        if own > 0 {
            let stack = listing.stacks.child(Path::EMPTY, frame).id;
            samples.push((time, stack, Weight::Fixed(own.saturating_mul(nominal.weight))));
            time.0 = time.0.saturating_add(nominal.spacing().0.saturating_mul(own as i64));
        }
    }
    dump.frames.list_ticks(&mut listing);
    let mut samples = samples.into_iter();
    give_batches(round, at, || Ok(samples.next()))?;
    Ok(Epilogue { listing, sampling: nominal.sampling, ..Epilogue::default() })
}

/// Gives the thread's name, and the samples that `next` makes at successive positions from `at`.
fn give_batches(
    round: &mut Round<'_>,
    mut at: Offset,
    mut next: impl FnMut() -> Result<Option<ListedSample>> + Send,
) -> Result<()> {
    let (first, mut ended) = (at, false);
    round(&mut || {
        if ended {
            return Ok(None);
        }
        let mut samples = Vec::with_capacity(BATCH);
        while samples.len() < BATCH
            && let Some(sample) = next()?
        {
            samples.push(sample);
        }
        let start = at;
        (at, ended) = (at.plus(BATCH), samples.len() < BATCH);
        let batch: Batch<'_> = Box::new(move |sink, _| {
            if start == first {
                sink.record(start, Record::ProcessName(THREAD.pid, "Ruby".into()));
                sink.record(start, Record::ThreadName(Some(THREAD.pid), THREAD.tid, "Main".into()));
            }
            sink.samples(start, THREAD, &mut samples);
        });
        Ok(Some(batch))
    })
}
