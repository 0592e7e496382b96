//! The worker's half of [`profiles`](super): it hands samples and modules to the engine.

use std::sync::atomic::Ordering::Relaxed;

use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::stacks::{Facts, Gatherer, Naming, StacksOnly};
use tracemill_engine::{Collector, Result};
use tracemill_model::{Loss, Mapping, Module, Nanos, Offset, Sample, Thread};

use super::Profiles;

pub(crate) struct Sampler<'s, 'a> {
    profiles: &'s Profiles<'a>,
    sort_memory: usize,
    /// Made on first use, since most traces have no samples.
    gatherer: Option<Box<Gatherer<'s, 'a, StacksOnly<true>>>>,
}

impl<'s, 'a> Sampler<'s, 'a> {
    pub(crate) fn new(profiles: &'s Profiles<'a>, sort_memory: usize) -> Self {
        Self { profiles, sort_memory, gatherer: None }
    }

    fn gatherer(&mut self) -> &mut Gatherer<'s, 'a, StacksOnly<true>> {
        self.gatherer.get_or_insert_with(|| {
            self.profiles.has_samples.store(true, Relaxed);
            Box::new(self.profiles.gathering.gatherer(self.sort_memory, StacksOnly(Naming::Plain)))
        })
    }

    pub(crate) fn sample(
        &mut self,
        at: Offset,
        sample: Sample<'_>,
        out: &mut Outbox<'_, impl Piece>,
    ) {
        out.losses.add_many(Loss::TimeRounded, (sample.time.0 % 1000 != 0).into(), at);
        self.gatherer().sample(at, sample).unwrap_or_else(|error| out.fail(error));
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn end(
        &mut self,
        at: Offset,
        time: Nanos,
        thread: Thread,
        out: &Outbox<'_, impl Piece>,
    ) {
        self.gatherer().end_sampling(at, time, thread).unwrap_or_else(|error| out.fail(error));
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn module(&self, at: Offset, module: Module<'_>, facts: &mut Facts) {
        self.profiles.unless_sampled.lock().add(Loss::ModuleDropped, at);
        facts.module(module);
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn mapping(&self, at: Offset, mapping: Mapping, facts: &mut Facts) {
        self.profiles.unless_sampled.lock().add(Loss::ModuleDropped, at);
        facts.mapping(mapping);
    }

    pub(crate) fn seal(&mut self, out: &Outbox<'_, impl Piece>) -> Result<()> {
        self.gatherer.as_mut().map_or(Ok(()), |gatherer| gatherer.share_stacks(out))
    }

    pub(crate) fn between_chunks(&mut self) -> Result<()> {
        self.gatherer.as_mut().map_or(Ok(()), |gatherer| gatherer.between_chunks())
    }

    pub(crate) fn finish(&mut self) -> Result<()> {
        self.gatherer.as_mut().map_or(Ok(()), |gatherer| gatherer.finish())
    }
}
