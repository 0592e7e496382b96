//! Scheduler rows come last in the document. Until then they wait, packed, on a tape.

use std::borrow::Cow;

use tracemill_engine::pipeline::{self, Outbox};
use tracemill_engine::spill::Tape;
use tracemill_engine::{Buffer, Context, Result, Stage, pack};
use tracemill_model::{Cpu, Nanos, Pid, Scheduled, Switch, ThreadState, Tid, Wakeup};

const HAS_PID: u64 = 1;
const HAS_PRIORITY: u64 = 2;
const IDLE: u64 = 4;
/// In the first value, above the flags of the two threads.
const WAKEUP: u64 = 1 << 6;
const HAS_WAKER: u64 = 1 << 7;

/// One worker's scheduler records.
#[derive(Default)]
pub(crate) struct Packed {
    rows: Buffer,
    previous: Nanos,
}

#[inline(always)]
fn flags(thread: Scheduled) -> u64 {
    (u64::from(thread.pid.is_some()) * HAS_PID)
        | (u64::from(thread.priority.is_some()) * HAS_PRIORITY)
        | (u64::from(thread.idle) * IDLE)
}

impl Packed {
    #[inline(always)]
    pub(crate) fn switch(&mut self, switch: Switch) {
        self.put(0, switch.time, switch.cpu, switch.state, switch.outgoing, switch.incoming);
    }

    #[inline(always)]
    pub(crate) fn wakeup(&mut self, wakeup: Wakeup) {
        let waker = Scheduled { tid: wakeup.waker.unwrap_or_default(), ..Scheduled::default() };
        let kind = WAKEUP | (u64::from(wakeup.waker.is_some()) * HAS_WAKER);
        self.put(kind, wakeup.time, wakeup.cpu, ThreadState(0), wakeup.woken, waker);
    }

    #[inline(always)]
    fn put(
        &mut self,
        kind: u64,
        time: Nanos,
        cpu: Cpu,
        state: ThreadState,
        first: Scheduled,
        second: Scheduled,
    ) {
        let about = kind
            | flags(first)
            | flags(second) << 3
            | u64::from(state.0) << 8
            | u64::from(cpu.0) << 16;
        let step = pack::from_signed(time.0.wrapping_sub(self.previous.0));
        let priority = |thread: Scheduled| pack::from_signed(thread.priority.unwrap_or(0));
        pack::put_row(
            &mut self.rows,
            [about, step, first.tid.0, second.tid.0, priority(first), priority(second)],
        );
        if first.pid.is_some() | second.pid.is_some() {
            pack::put_row(
                &mut self.rows,
                [first.pid.unwrap_or_default().0, second.pid.unwrap_or_default().0],
            );
        }
        self.previous = time;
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
    mut emit: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    tape.finish()?;
    let (total, mut frames) = (tape.size(), tape.frames());
    let next_frame = || {
        context.progress(Stage::Finishing, total - frames.left(), Some(total));
        frames.read()
    };
    let new_worker = || {
        let mut renderer = new_renderer();
        move |frame: Cow<'_, [u8]>, out: &mut Outbox<'_, Buffer>| {
            render_frame(&frame, &mut renderer, out);
            Ok(())
        }
    };
    pipeline::run(context, next_frame, new_worker, |text: &mut Buffer| emit(text))
}

fn render_frame(mut rows: &[u8], renderer: &mut impl Renderer, out: &mut Outbox<'_, Buffer>) {
    let mut time = Nanos(0);
    while pack::has_rows(rows) {
        let [about, step, first_tid, second_tid, first_priority, second_priority] =
            pack::take_row(&mut rows);
        let pids =
            if about & (HAS_PID | HAS_PID << 3) != 0 { pack::take_row(&mut rows) } else { [0; 2] };
        let thread = |flags: u64, pid: u64, tid: u64, priority: u64| Scheduled {
            pid: (flags & HAS_PID != 0).then_some(Pid(pid)),
            tid: Tid(tid),
            priority: (flags & HAS_PRIORITY != 0).then_some(pack::to_signed(priority)),
            idle: flags & IDLE != 0,
        };
        time = Nanos(time.0.wrapping_add(pack::to_signed(step)));
        let (cpu, first) =
            (Cpu((about >> 16) as u32), thread(about, pids[0], first_tid, first_priority));
        if about & WAKEUP == 0 {
            let incoming = thread(about >> 3, pids[1], second_tid, second_priority);
            let state = ThreadState((about >> 8) as u8);
            renderer.switch(Switch { time, cpu, outgoing: first, state, incoming }, &mut out.piece);
        } else {
            let waker = (about & HAS_WAKER != 0).then_some(Tid(second_tid));
            renderer.wakeup(Wakeup { time, cpu, woken: first, waker }, &mut out.piece);
        }
        out.send_if_full();
    }
}
