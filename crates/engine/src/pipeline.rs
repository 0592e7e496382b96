//! Runs jobs in parallel and delivers their results in order.
//!
//! There are three stages: a serial source of jobs, parallel work, and a serial emitter. Workers
//! take turns at the serial stages, so a job is cut, worked on and usually emitted by one core, out
//! of its own cache. Results that are ready early wait in a bounded queue.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::panic::Location;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tracemill_model::Losses;

use crate::stopwatch::Stopwatch;
use crate::{Context, Error, Result};

/// Finished pieces that may wait for their turn, for each worker.
const QUEUED_PER_WORKER: usize = 2;

/// Part or all of one job's result. Pieces are reused, to keep their allocations.
pub trait Piece: Default + Send {
    /// The size at which a piece is sent on before its job is done.
    const FULL: usize = 1 << 20;

    /// Roughly the bytes that it holds. It must depend on the content alone.
    fn size(&self) -> usize;

    /// Empties it.
    fn clear(&mut self);
}

impl Piece for () {
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {}
}

/// The parallel stage. There is one for each thread.
pub trait Worker<Job, P> {
    /// Does one job. Successive jobs come in the source's order, with gaps.
    fn work(&mut self, job: Job, out: &mut Outbox<'_, P>) -> Result<()>;

    /// Called after each job has been sent on, when a long task holds up no other worker.
    fn between_jobs(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called when the jobs have run out.
    fn finish(&mut self, _losses: &mut Losses) -> Result<()> {
        Ok(())
    }
}

impl<Job, P, F: FnMut(Job, &mut Outbox<'_, P>) -> Result<()>> Worker<Job, P> for F {
    fn work(&mut self, job: Job, out: &mut Outbox<'_, P>) -> Result<()> {
        self(job, out)
    }
}

/// Where a worker puts its results.
pub struct Outbox<'a, P> {
    /// The result under construction.
    pub piece: P,
    /// Losses met by this worker.
    pub losses: Losses,
    job: u64,
    /// When this job's turn came, if it waited for that.
    turn_start: Cell<Option<Instant>>,
    channel: &'a Channel<'a, P>,
}

impl<P: Piece> Outbox<'_, P> {
    /// Sends the piece on if it is full. This is what bounds memory when a small input expands.
    #[inline]
    pub fn send_if_full(&mut self) {
        if self.is_full() {
            self.send(false);
        }
    }

    /// Sends the piece on, full or not. Whether to must depend on the content alone.
    pub fn end_piece(&mut self) {
        self.send(false);
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.piece.size() >= P::FULL
    }

    /// Waits until all earlier jobs are emitted. Shared state that is changed only after this call
    /// changes in job order, whatever the number of threads.
    pub fn wait_for_turn(&self) {
        let mut queue = self.channel.queue.lock();
        while queue.head != self.job && !queue.stopped {
            self.channel.moved.wait(&mut queue);
        }
        self.turn_start.update(|start| start.or_else(|| Some(Instant::now())));
    }

    /// Ends the run with `error`, once the current job returns.
    #[cold]
    pub fn fail(&self, error: Error) {
        self.channel.stop(Some(error));
    }

    #[cold]
    pub(crate) fn send(&mut self, last: bool) {
        self.channel.send(self.job, &mut self.piece, last);
    }
}

type Emit<'a, P> = dyn FnMut(&mut P) -> Result<()> + Send + 'a;

/// The bounded, ordering channel from the workers to the emitter.
struct Channel<'a, P> {
    queue: Mutex<Queue<P>>,
    moved: Condvar,
    capacity: usize,
    emit: &'a Mutex<Emit<'a, P>>,
}

#[derive(Default)]
struct Queue<P> {
    /// The job whose pieces are next.
    head: u64,
    /// By job and arrival, each with whether it is its job's last.
    waiting: BTreeMap<(u64, u64), (P, bool)>,
    arrivals: u64,
    spare: Vec<P>,
    emitting: bool,
    stopped: bool,
    error: Option<Error>,
}

impl<P: Piece> Channel<'_, P> {
    /// Emits or queues `piece`, and leaves an empty one in its place.
    fn send(&self, job: u64, piece: &mut P, last: bool) {
        let mut queue = self.queue.lock();
        while queue.head != job || queue.emitting {
            if queue.stopped {
                return piece.clear();
            }
            if queue.waiting.len() < self.capacity {
                let full = mem::replace(piece, queue.spare.pop().unwrap_or_default());
                queue.arrivals += 1;
                let key = (job, queue.arrivals);
                queue.waiting.insert(key, (full, last));
                return;
            }
            self.moved.wait(&mut queue);
        }
        queue.emitting = true;
        self.emit(&mut queue, piece, last);
        loop {
            let head = queue.head;
            let Some(next) = queue.waiting.first_entry().filter(|next| next.key().0 == head) else {
                break;
            };
            let (mut piece, last) = next.remove();
            self.emit(&mut queue, &mut piece, last);
            queue.spare.push(piece);
        }
        queue.emitting = false;
    }

    fn emit(&self, queue: &mut MutexGuard<'_, Queue<P>>, piece: &mut P, last: bool) {
        let stopped = queue.stopped;
        MutexGuard::unlocked(queue, || {
            if !stopped && let Err(error) = self.emit.lock()(piece) {
                self.stop(Some(error));
            }
            piece.clear();
        });
        queue.head += u64::from(last);
        self.moved.notify_all();
    }

    fn stop(&self, error: Option<Error>) {
        let mut queue = self.queue.lock();
        queue.stopped = true;
        queue.error = queue.error.take().or(error);
        self.moved.notify_all();
    }
}

/// Frees the other workers if this one panics, so that the panic is seen and nothing hangs.
struct StopOnPanic<'a, 'b, P: Piece>(&'a Channel<'b, P>);

impl<P: Piece> Drop for StopOnPanic<'_, '_, P> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop(None);
        }
    }
}

/// Numbers the jobs of a source.
struct Jobs<Job, F> {
    ahead: VecDeque<Job>,
    source: Option<F>,
    taken: u64,
}

impl<Job, F: FnMut() -> Result<Option<Job>>> Jobs<Job, F> {
    fn look_ahead(&mut self, count: usize) -> Result<()> {
        while self.ahead.len() < count
            && let Some(mut source) = self.source.take()
            && let Some(job) = source()?
        {
            self.ahead.push_back(job);
            self.source = Some(source);
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Option<(u64, Job)>> {
        self.look_ahead(1)?;
        self.taken += 1;
        Ok(self.ahead.pop_front().map(|job| (self.taken - 1, job)))
    }
}

/// Gives each job of `source` to a worker, and the workers' pieces to `emit` in job order.
#[track_caller]
pub fn run<Job: Send, P: Piece, W: Worker<Job, P>>(
    context: &Context,
    mut source: impl FnMut() -> Result<Option<Job>> + Send,
    new_worker: impl Fn() -> W + Sync,
    mut emit: impl FnMut(&mut P) -> Result<()> + Send,
) -> Result<()> {
    let start = Instant::now();
    let [all, in_source, in_turn, in_emitter] = <[Stopwatch; 4]>::default();
    let source = || in_source.time(&mut source);
    let emit = |piece: &mut P| in_emitter.time(|| emit(piece));
    let mut jobs = Jobs { ahead: VecDeque::new(), source: Some(source), taken: 0 };
    // A small input is done before a second thread could start.
    jobs.look_ahead(2)?;
    let workers = if jobs.ahead.len() < 2 { 1 } else { context.resources.workers() };
    let jobs = Mutex::new(jobs);
    let channel = Channel {
        queue: Mutex::default(),
        moved: Condvar::new(),
        capacity: workers * QUEUED_PER_WORKER,
        emit: &Mutex::new(emit),
    };
    let work = || -> Result<()> {
        let _guard = StopOnPanic(&channel);
        let mut worker = new_worker();
        let mut out = Outbox {
            piece: P::default(),
            losses: Losses::default(),
            job: 0,
            turn_start: Cell::new(None),
            channel: &channel,
        };
        while !channel.queue.lock().stopped {
            context.cancellation.check()?;
            let mut turn = jobs.lock();
            let next = turn.next()?;
            // A decoder that is passed over for long holds on to the definitions it has missed.
            MutexGuard::unlock_fair(turn);
            let Some((number, job)) = next else {
                worker.finish(&mut out.losses)?;
                context.report(&out.losses);
                break;
            };
            out.job = number;
            worker.work(job, &mut out)?;
            out.turn_start.take().inspect(|&start| in_turn.add_since(start));
            out.send(true);
            worker.between_jobs()?;
        }
        Ok(())
    };
    let work_or_stop = || work().unwrap_or_else(|error| channel.stop(Some(error)));
    std::thread::scope(|scope| {
        for _ in 1..workers {
            // If the system has no more threads to give, those that started do all the work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work_or_stop);
        }
        work_or_stop();
    });
    all.add_since(start);
    let place = Location::caller();
    log::debug!(
        "pass at {place}: all={all} source={in_source} in_turn={in_turn} emitter={in_emitter}"
    );
    channel.queue.lock().error.take().map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Resources;

    #[derive(Default)]
    struct Numbers(Vec<u32>);

    impl Piece for Numbers {
        const FULL: usize = 3;

        fn size(&self) -> usize {
            self.0.len()
        }

        fn clear(&mut self) {
            self.0.clear();
        }
    }

    fn context(threads: usize) -> Context {
        Context::new(
            Resources { threads: threads.try_into().unwrap(), ..Resources::default() },
            None,
        )
    }

    /// Job `n` yields `n`, `n % 11` times.
    fn repeat(job: u32, out: &mut Outbox<'_, Numbers>) -> Result<()> {
        for _ in 0..job % 11 {
            out.piece.0.push(job);
            out.send_if_full();
        }
        Ok(())
    }

    #[test]
    fn pieces_and_turns_come_in_job_order() {
        for threads in [1, 2, 7] {
            let (mut jobs, mut emitted, turns) = (0..2000, Vec::new(), Mutex::new(Vec::new()));
            let worker = |job: u32, out: &mut Outbox<'_, Numbers>| {
                if job.is_multiple_of(5) {
                    out.wait_for_turn();
                    turns.lock().push(job);
                }
                repeat(job, out)
            };
            let emit = |piece: &mut Numbers| {
                emitted.extend_from_slice(&piece.0);
                Ok(())
            };
            run(&context(threads), || Ok(jobs.next()), || worker, emit).unwrap();
            assert!(emitted.into_iter().eq((0..2000).flat_map(|job| vec![job; job as usize % 11])));
            assert!(turns.into_inner().into_iter().eq((0..2000).step_by(5)));
        }
    }

    #[test]
    fn a_failed_emitter_stops_an_endless_source() {
        let emit =
            |_: &mut Numbers| Err(Error::Unusable { name: "x".into(), reason: "full".into() });
        let error = run(&context(4), || Ok(Some(10)), || repeat, emit).unwrap_err();
        assert_eq!(error.to_string(), "x: full");
    }
}
