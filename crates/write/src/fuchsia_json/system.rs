//! The rows of `systemTraceEvents`: names, then scheduling.

use tracemill_engine::spill::Tape;
use tracemill_engine::{Buffer, Context, Names, Result, Room};
use tracemill_model::{Cpu, Nanos, Pid, Scheduled, Switch, Text, Thread, Wakeup};

use crate::json::{Clock, Numbers, Strings};
use crate::trace_event::scheduler::{self, Renderer};
use crate::trace_event::{put_thread, row_room};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// A comma before each row.
    Array,
    /// A newline after each row.
    Lines,
}

impl Layout {
    #[inline(always)]
    fn open(self, room: &mut Room<'_>) {
        room.put_prefix(b",", usize::from(self == Self::Array));
    }

    #[inline(always)]
    fn close(self, room: &mut Room<'_>) {
        room.put_prefix(b"}\n", 1 + usize::from(self == Self::Lines));
    }
}

pub(super) fn write(
    context: &Context,
    names: &Names,
    scheduler: Tape<'_>,
    layout: Layout,
    mut emit: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let processes = names.processes().map(|(pid, name)| (pid, None, name));
    let threads = names.threads().filter_map(|(pid, tid, name)| Some((pid?, Some(tid), name)));
    let mut row = Buffer::default();
    for (pid, tid, name) in processes.chain(threads) {
        row.truncate(0);
        let mut room = row_room(&mut row, Text::EMPTY, name.into());
        layout.open(&mut room);
        if let Some(tid) = tid {
            room.put(r#"{"ph":"t""#);
            put_thread(&mut room, Thread { pid, tid });
        } else {
            room.put(r#"{"ph":"p","pid":"#);
            room.put_uint(pid.0);
        }
        room.put(r#","name":""#);
        room.put_text(name.into());
        room.put(if (pid, tid) == (Pid(0), None) { r#"","sort_index":-1"# } else { "\"" });
        layout.close(&mut room);
        emit(&row)?;
    }
    scheduler::render(
        context,
        scheduler,
        || SchedulerRows { layout, clock: Clock::default() },
        emit,
    )
}

struct SchedulerRows {
    layout: Layout,
    clock: Clock,
}

impl SchedulerRows {
    #[inline(always)]
    fn open<'a>(&mut self, text: &'a mut Buffer, start: &str, time: Nanos, cpu: Cpu) -> Room<'a> {
        let mut room = text.room(320);
        self.layout.open(&mut room);
        room.put(start);
        self.clock.put_micros(&mut room, time);
        room.put(r#","cpu":"#);
        room.put_small(cpu.0);
        room
    }
}

#[inline(always)]
fn put_ids(room: &mut Room<'_>, thread: Scheduled) {
    if let Some(pid) = thread.pid {
        room.put(r#""pid":"#);
        room.put_uint(pid.0);
        room.put(",");
    }
    room.put(r#""tid":"#);
    room.put_uint(thread.tid.0);
}

#[inline(always)]
fn put_priority(room: &mut Room<'_>, thread: Scheduled) {
    if let Some(priority) = thread.priority {
        room.put(r#","prio":"#);
        room.put_int(priority);
    }
}

impl Renderer for SchedulerRows {
    #[inline(always)]
    fn switch(&mut self, switch: Switch, text: &mut Buffer) {
        let mut room = self.open(text, r#"{"ph":"k","ts":"#, switch.time, switch.cpu);
        room.put(r#","out":{"#);
        put_ids(&mut room, switch.outgoing);
        room.put(r#","state":"#);
        room.put_small(switch.state.0.into());
        put_priority(&mut room, switch.outgoing);
        room.put(r#"},"in":{"#);
        put_ids(&mut room, switch.incoming);
        put_priority(&mut room, switch.incoming);
        room.put("}");
        self.layout.close(&mut room);
    }

    #[inline(always)]
    fn wakeup(&mut self, wakeup: Wakeup, text: &mut Buffer) {
        let mut room = self.open(text, r#"{"ph":"w","ts":"#, wakeup.time, wakeup.cpu);
        room.put(r#","tid":"#);
        room.put_uint(wakeup.woken.tid.0);
        put_priority(&mut room, wakeup.woken);
        self.layout.close(&mut room);
    }
}
