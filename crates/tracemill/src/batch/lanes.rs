//! Shares the threads and memory out: large inputs go one at a time, and small ones side by side.

use std::num::NonZero;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::InputReport;
use super::inputs::Input;
use super::job::Jobs;
use crate::{Compression, Progress, Resources, Result, Source, Stage};

/// From this size on, one file keeps all cores busy. A compressed one counts several times.
const LARGE: u64 = 16 << 20;
const USUAL_COMPRESSION: u64 = 5;

pub(super) fn do_all(
    jobs: &Jobs<'_>,
    like: &Source,
    inputs: &[Input],
    on_done: &(dyn Fn(&InputReport) + Sync),
) -> Result<Vec<InputReport>> {
    let reports = Vec::from_iter(inputs.iter().map(|_| OnceLock::new()));
    let (done, total) = (Arc::new(AtomicU64::new(0)), Some(inputs.iter().map(Input::size).sum()));
    let tell = |more: u64| {
        let (observer, done) = (like.observer.clone(), done.clone());
        move |progress: Progress| {
            let done = done.load(Relaxed)
                + if progress.stage == Stage::Reading { progress.done.min(more) } else { more };
            observer
                .iter()
                .for_each(|observer| observer(Progress { stage: Stage::Reading, done, total }));
        }
    };
    let do_one = |index: usize, resources: &Resources| -> Result<()> {
        let (input, mut source) = (&inputs[index], like.with_path(&inputs[index].path));
        source.resources = resources.clone();
        source.observer = Some(Arc::new(tell(input.size())));
        let report = jobs.run(input, &source)?;
        done.fetch_add(input.size(), Relaxed);
        on_done(reports[index].get_or_init(|| report));
        Ok(())
    };

    let is_large = |&index: &usize| {
        let input: &Input = &inputs[index];
        input.size()
            >= LARGE
                / if Compression::for_path(&input.path).is_some() { USUAL_COMPRESSION } else { 1 }
    };
    let (large, small): (Vec<_>, Vec<_>) = (0..inputs.len()).partition(is_large);
    let Resources { threads, memory, .. } = like.resources;
    let lanes = threads.get().min(memory / Resources::LEAST_MEMORY).min(small.len()).max(1);
    let threads =
        NonZero::new(threads.get() / lanes).expect("there are no more lanes than threads");
    let (share, next) = (
        Resources { threads, memory: memory / lanes, ..like.resources.clone() },
        AtomicUsize::new(0),
    );
    let lane = || {
        std::iter::from_fn(|| small.get(next.fetch_add(1, Relaxed)))
            .try_for_each(|&index| do_one(index, &share))
    };

    large.into_iter().try_for_each(|index| do_one(index, &like.resources))?;
    std::thread::scope(|scope| {
        // Only a cancellation ends a lane early, and that ends this one too. If the system has no
        // more threads to give, those that started do all the work.
        (1..lanes).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, lane));
        lane()
    })?;
    like.cancellation.check()?;
    Ok(reports.into_iter().flat_map(OnceLock::into_inner).collect())
}
