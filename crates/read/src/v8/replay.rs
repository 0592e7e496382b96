//! The second round: joins each profile's columns, and gives its samples.

use std::collections::VecDeque;
use std::sync::Arc;

use tracemill_engine::input::Input;
use tracemill_engine::{Batch, Context, Epilogue, Feed, Result, Sampling, Stage};
use tracemill_model::{Loss, Losses, Nanos, Offset, Record, StackId, Unit, Weight};

use super::columns::{Column, Values};
use super::link::{Linked, Linker};
use super::nodes::NodeId;
use super::profiles::{Profile, ProfileKey, Profiles};
use super::recordings;

const BATCH: u64 = 16 << 10;
/// A few bytes can claim any number of hits, and each becomes a sample.
const MOST_HITS: u64 = 100_000_000;

impl Profiles<'_> {
    /// Gives all samples to `feed`.
    pub(crate) fn replay(
        self,
        context: &Context,
        input: &Input,
        feed: &mut impl Feed,
    ) -> Result<Epilogue> {
        self.replay_to(context, input, &mut |next| feed.batches(next))
    }

    fn replay_to(
        self,
        context: &Context,
        input: &Input,
        run: &mut RunBatches<'_>,
    ) -> Result<Epilogue> {
        let (mut linker, mut losses) = (Linker::new(self.functions.into_list()), Losses::default());
        let runs =
            self.sorters.into_iter().map(|sorter| sorter.finish(context.resources.memory / 32));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let mut profiles = recordings::separate(self.profiles.into_inner(), &runs, &mut losses)?;
        let mut link = |profile: &mut Profile| Arc::new(linker.link(profile, &mut losses));
        let shared = profiles.iter_mut().find(|(key, _)| *key == ProfileKey::StackFrames);
        let shared = shared.map(|(_, profile)| link(profile)).unwrap_or_default();
        let mut waiting = VecDeque::from_iter(profiles.into_iter().map(|(key, mut profile)| {
            let nodes = if matches!(key, ProfileKey::SamplesOf(_)) {
                shared.clone()
            } else {
                link(&mut profile)
            };
            Replay::new(profile, nodes)
        }));
        let mut hits = 0;
        let too_many = waiting.iter().filter(|replay| replay.is_from_hits()).find(|replay| {
            hits += replay.samples;
            hits > MOST_HITS
        });
        if let Some(replay) = too_many {
            return Err(input.unusable(format!(
                "the profile at byte {} lists no samples, and hit counts add up to over {MOST_HITS}; record it again with samples",
                replay.first
            )));
        }
        let mut epilogue = conclude(waiting.make_contiguous(), &mut losses);
        epilogue.listing = linker.finish();
        context.report(&losses);
        let mut columns =
            runs.iter().map(|runs| runs.merge().map(Values::new)).collect::<Result<Vec<_>>>()?;
        // Positions break ties in time, so they must not repeat. Only the first is a true one.
        let mut at = waiting.iter().map(|replay| replay.first).min().unwrap_or_default();
        run(&mut || {
            let (done, total) = columns[0].progress();
            context.progress(Stage::Ordering, done, Some(total));
            let Some(replay) = waiting.front_mut() else { return Ok(None) };
            if replay.done < replay.samples {
                return replay.next_batch(&mut columns, epilogue.sampling.unit, &mut at).map(Some);
            }
            let last = replay.finish(&mut columns, epilogue.sampling.unit, &mut at)?;
            waiting.pop_front();
            Ok(Some(last))
        })?;
        Ok(epilogue)
    }
}

type RunBatches<'a> =
    dyn FnMut(&mut (dyn FnMut() -> Result<Option<Batch<'static>>> + Send)) -> Result<()> + 'a;

/// What holds for all of the profiles together.
fn conclude(replays: &[Replay], losses: &mut Losses) -> Epilogue {
    let sampled = || replays.iter().filter(|replay| replay.samples > 0);
    for replay in sampled() {
        let has_its_end = replay.profile.has_timestamps && replay.times == replay.samples + 1;
        let matches = replay.times == 0 || replay.times == replay.samples || has_its_end;
        losses.add_many(Loss::SampleTimes, (!matches).into(), replay.first);
    }
    let by_time =
        if sampled().any(|replay| replay.times > 0) { Unit::Nanos } else { Unit::Samples };
    let sampling = Sampling {
        unit: sampled().find_map(|replay| replay.profile.unit).unwrap_or(by_time),
        interval: None,
        untimed: sampled().any(|replay| replay.times == 0),
    };
    let ends =
        || replays.iter().flat_map(|replay| [replay.profile.start, replay.profile.end]).flatten();
    let span = ends().min().zip(ends().max()).map(|(start, end)| start..end);
    Epilogue { sampling, span, ..Epilogue::default() }
}

/// One profile's way through the columns.
struct Replay {
    profile: Profile,
    nodes: Arc<Linked>,
    first: Offset,
    samples: u64,
    times: u64,
    done: u64,
    /// The node among the hits that is next, and how many of its samples are done.
    hit: (usize, u32),
    now: Nanos,
    latest: Nanos,
}

impl Replay {
    fn new(profile: Profile, nodes: Arc<Linked>) -> Self {
        let [listed, times, _] = profile.lengths;
        let samples = listed + nodes.hits.iter().map(|&(_, hits)| u64::from(hits)).sum::<u64>();
        let (first, now) = (profile.first.unwrap_or_default().1, profile.start.unwrap_or_default());
        let times = if listed == 0 { 0 } else { times };
        Self {
            profile,
            nodes,
            first,
            samples,
            times,
            done: 0,
            hit: (0, 0),
            now,
            latest: Nanos::MIN,
        }
    }

    fn is_from_hits(&self) -> bool {
        !self.nodes.hits.is_empty()
    }

    /// The column's values for the next `count` samples, as far as it has them.
    fn take(&self, columns: &mut [Values<'_>], column: Column, count: u64) -> Result<Vec<i64>> {
        let length = if self.is_from_hits() { 0 } else { self.profile.lengths[column as usize] };
        columns[column as usize].take(length.saturating_sub(self.done).min(count) as usize)
    }

    fn next_hit(&mut self) -> i64 {
        let ((index, done), (id, hits)) = (self.hit, self.nodes.hits[self.hit.0]);
        self.hit = if done + 1 == hits { (index + 1, 0) } else { (index, done + 1) };
        id.0 as i64
    }

    /// The time of a sample that has none: those share what is left of the profile evenly.
    fn made_up_time(&self, index: u64) -> Nanos {
        // The last that has a time takes the first share.
        let before = self.times.saturating_sub(1);
        let (step, shares) = (i128::from(index - before), i128::from(self.samples - before));
        let later = match self.profile.end.map(|end| end.since(self.now).0) {
            Some(left @ 1..) => i128::from(left) * step / shares,
            _ => i128::from(Sampling::NOMINAL_INTERVAL.0) * step,
        };
        Nanos(self.now.0.saturating_add(later.try_into().unwrap_or(i64::MAX)))
    }

    fn next_batch(
        &mut self,
        columns: &mut [Values<'_>],
        unit: Unit,
        next_at: &mut Offset,
    ) -> Result<Batch<'static>> {
        let count = (self.samples - self.done).min(BATCH);
        let mut ids = self.take(columns, Column::Nodes, count)?;
        ids.resize_with(count as usize, || self.next_hit());
        let (mut times, weights) = (
            self.take(columns, Column::Times, count)?,
            self.take(columns, Column::Weights, count)?,
        );
        let (mut now, mut latest, keep) =
            (self.now.0, self.latest.0, i64::from(!self.profile.has_timestamps));
        for time in &mut times {
            now = (now * keep).saturating_add(*time);
            (*time, latest) = (now, latest.max(now));
        }
        self.now = Nanos(now);
        times.extend(
            (times.len() as u64..count).map(|index| self.made_up_time(self.done + index).0),
        );
        self.latest = Nanos(latest.max(times[times.len() - 1]));
        self.done += count;

        let (nodes, thread, first, at) =
            (self.nodes.clone(), self.profile.thread, self.first, *next_at);
        *next_at = at.plus(count as usize);
        let usual_weight = if unit == Unit::Nanos { Weight::UntilNext } else { Weight::Fixed(1) };
        Ok(Box::new(move |sink, losses| {
            let mut unknown = 0;
            let mut samples = Vec::from_iter(times.iter().zip(&ids).map(|(&time, &id)| {
                let stack = nodes.stacks.get(NodeId(id as u64));
                unknown += u64::from(stack.is_none());
                (Nanos(time), stack.map_or(StackId::EMPTY, StackId), usual_weight)
            }));
            samples
                .iter_mut()
                .zip(&weights)
                .for_each(|(sample, &weight)| sample.2 = Weight::Fixed(weight as u64));
            losses.add_many(Loss::UnknownStack, unknown, first);

            sink.samples(at, thread, &mut samples);
        }))
    }

    /// Passes over what the columns have in excess, and ends the last sample.
    fn finish(
        &self,
        columns: &mut [Values<'_>],
        unit: Unit,
        next_at: &mut Offset,
    ) -> Result<Batch<'static>> {
        let surplus = self.take(columns, Column::Times, 1)?;
        let listed = self.profile.lengths[Column::Nodes as usize];
        for (column, taken) in
            [(Column::Times, listed + surplus.len() as u64), (Column::Weights, listed)]
        {
            columns[column as usize]
                .skip(self.profile.lengths[column as usize].saturating_sub(taken))?;
        }
        let from = if self.profile.has_timestamps { 0 } else { self.now.0 };
        let end =
            surplus.first().map(|&time| Nanos(from.saturating_add(time))).or(self.profile.end);
        let (end, thread, at) =
            (end.map_or(self.latest, |end| end.max(self.latest)), self.profile.thread, *next_at);
        *next_at = at.plus(1);
        let is_needed = self.samples > 0 && unit == Unit::Nanos;
        Ok(Box::new(move |sink, _| {
            if is_needed {
                sink.record(at, Record::SamplingEnd(end, thread));
            }
        }))
    }
}
