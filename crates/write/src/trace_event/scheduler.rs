//! Scheduler rows come last in the document. Until then they wait, packed, on a tape.

use std::borrow::Cow;

use tracemill_engine::pack::scheduler::{self, Scheduling};
use tracemill_engine::pipeline::{self, Outbox, Piece};
use tracemill_engine::spill::{Frames, Tape};
use tracemill_engine::{Buffer, Context, Result, Stage, pack};
use tracemill_model::{Nanos, Scheduled, Switch, Wakeup};

/// One worker's scheduler records.
#[derive(Default)]
pub(crate) struct Packed {
    rows: Buffer,
    previous: Nanos,
}

impl Packed {
    #[inline(always)]
    pub(crate) fn switch(&mut self, switch: Switch) {
        scheduler::put_switch(&mut self.rows, self.previous, switch);
        self.previous = switch.time;
    }

    #[inline(always)]
    pub(crate) fn wakeup(&mut self, wakeup: Wakeup) {
        scheduler::put_wakeup(&mut self.rows, self.previous, wakeup);
        self.previous = wakeup.time;
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> usize {
        self.rows.end()
    }

    pub(crate) fn clear(&mut self) {
        self.rows.truncate(0);
        self.previous = Nanos(0);
    }

    pub(crate) fn store(&mut self, tape: &mut Tape<'_>) -> Result<()> {
        if self.size() > 0 {
            self.rows.put(pack::PADDING);
        }
        tape.push(&self.rows)
    }
}

/// A thread's priority, as ftrace can hold it.
#[inline(always)]
pub(crate) fn priority(thread: Scheduled) -> i32 {
    let given = thread.priority.unwrap_or(0).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    std::hint::select_unpredictable(thread.idle, 0, given)
}

/// A dialect's text for scheduler records. There is one for each worker.
pub(crate) trait Renderer {
    fn switch(&mut self, switch: Switch, text: &mut Buffer);
    fn wakeup(&mut self, wakeup: Wakeup, text: &mut Buffer);
}

/// Renders all of `tape` in parallel, and gives the text to `emit` in order.
pub(crate) fn render<R: Renderer>(
    context: &Context,
    mut tape: Tape<'_>,
    new_renderer: impl Fn() -> R + Sync,
    emit: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    tape.finish()?;
    render_rest(context, tape.frames(), new_renderer, emit)
}

/// The same, for the `frames` that are left of a tape.
pub(crate) fn render_rest<R: Renderer>(
    context: &Context,
    mut frames: Frames<'_>,
    new_renderer: impl Fn() -> R + Sync,
    mut emit: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let total = frames.left();
    let next_frame = || {
        context.progress(Stage::Finishing, total - frames.left(), Some(total));
        frames.read()
    };
    let new_worker = || {
        let mut renderer = new_renderer();
        move |frame: Cow<'_, [u8]>, out: &mut Outbox<'_, Buffer>| {
            render_frame(&frame, &mut renderer, out, |text| text);
            Ok(())
        }
    };
    pipeline::run(context, next_frame, new_worker, |text: &mut Buffer| emit(text))
}

/// Appends to the `text` of a piece.
pub(crate) fn render_frame<P: Piece>(
    mut rows: &[u8],
    renderer: &mut impl Renderer,
    out: &mut Outbox<'_, P>,
    text: impl Fn(&mut P) -> &mut Buffer,
) {
    let mut time = Nanos(0);
    while pack::has_rows(rows) {
        match scheduler::take(&mut rows, &mut time) {
            Scheduling::Switch(switch) => renderer.switch(switch, text(&mut out.piece)),
            Scheduling::Wakeup(wakeup) => renderer.wakeup(wakeup, text(&mut out.piece)),
        }
        out.send_if_full();
    }
}
