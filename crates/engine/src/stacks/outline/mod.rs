//! The second pass for a viewer that sorts begins and ends by time itself, and pairs them.
//!
//! Such a viewer needs slices that nest strictly on each lane, and the edges of one moment in their
//! true order. All else may come in any order, so a slice is given when it ends, and what is learned
//! about it by then changes nothing that was given before. Unlike [`Gathered::nest`] this pass never
//! starts over, and its results can go straight to an output.

mod held;
mod kept;
mod moments;
mod outliner;
mod reading;
mod stretch;

use std::thread;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_model::{Nanos, Offset, Thread};

use super::rows::{self, Kind, LaneOf};
use super::{Gathered, Track};
use crate::pipeline::{self, Outbox, Piece};
use crate::sort::{Row, RunWriter};
use crate::{Context, Result, Stage};
use reading::Stretches;
pub use stretch::{LaneId, Section, Stretch, Stroke, StrokeKind};

/// The name and category of an event, as [`Gatherer::label`](super::Gatherer::label) numbers them.
#[derive(Clone, Copy)]
pub struct Label(pub u32);

/// Bytes that join the described arguments of a slice, such as the ends of arrows.
#[derive(Clone, Copy)]
pub struct Attachment<'a> {
    /// The slice's thread.
    pub thread: Thread,
    /// A moment in the slice.
    pub time: Nanos,
    /// Where its event stands in the input.
    pub at: Offset,
    /// Whether it is for the next slice to start, and not for the one around it.
    pub is_for_next: bool,
    /// If there is no such slice, an instant of this name takes the bytes.
    pub label: Label,
    /// The bytes.
    pub bytes: &'a [u8],
}

/// One worker's means to add attachments. Only [`Gathered::outline`] understands them.
pub struct Attacher<'s, 'a>(pub(super) RunWriter<'s, 'a>);

impl Attacher<'_, '_> {
    /// Adds one.
    #[inline]
    pub fn attach(&mut self, attachment: Attachment<'_>) -> Result<()> {
        let Attachment { thread, time, at, is_for_next, label, bytes } = attachment;
        let kind = if is_for_next { Kind::FlowEnd } else { Kind::Flow };
        let row = Row { key: rows::key(time, at), values: [kind.with(label.0), 0], payload: bytes };
        self.0.push(LaneOf::Thread(thread).lane(), row)
    }

    /// It must follow the last.
    pub fn finish(&mut self) -> Result<()> {
        self.0.flush()
    }
}

impl Gathered<'_> {
    /// The tracks of [`Self::outline`].
    pub fn tracks(&self) -> impl Iterator<Item = Track> {
        self.runs.lanes().map(|lane| self.track_of(LaneOf::from(lane)))
    }

    fn track_of(&self, lane: LaneOf) -> Track {
        match lane {
            LaneOf::Thread(thread) => Track::Thread(thread),
            LaneOf::Scheduler(tid) => Track::Unplaced(tid),
            LaneOf::Async(pid) => Track::Async(pid),
            LaneOf::Counter(number) => Track::Counter(self.series_indexes[number as usize]),
        }
    }

    /// Gives each stretch to a worker's renderer, and the results to `emit` in order. A lane's
    /// slices lie at most `deepest` deep. Context switches are left out.
    ///
    /// Cutting stretches is serial and leaves workers idle, so each comes with a job from `other_work`.
    pub fn outline<P: Piece, J: Send, R: FnMut(&Stretch, J, &mut Outbox<'_, P>)>(
        &self,
        context: &Context,
        deepest: usize,
        mut other_work: impl FnMut() -> Result<J> + Send,
        new_renderer: impl Fn() -> R + Sync,
        emit: impl FnMut(&mut P) -> Result<()> + Send,
    ) -> Result<()> {
        let mut stretches = Stretches::new(self, deepest)?;
        // By worker, so that each fills a stretch that is in its own cache.
        let spare = &Mutex::new(HashMap::<_, Stretch>::new());
        let next = || {
            let (done, total) = stretches.progress();
            context.progress(Stage::Ordering, done, Some(total));
            let mut stretch = spare.lock().remove(&thread::current().id()).unwrap_or_default();
            stretches.next(&mut stretch)?.then(|| Ok((stretch, other_work()?))).transpose()
        };
        let new_worker = || {
            let mut render = new_renderer();
            move |(mut stretch, job): (Stretch, J), out: &mut Outbox<'_, P>| {
                render(&stretch, job, out);
                stretch.clear();
                spare.lock().insert(thread::current().id(), stretch);
                Ok(())
            }
        };
        pipeline::run(context, next, new_worker, emit)?;
        context.report(stretches.losses());
        Ok(())
    }
}
