//! Scheduling as lines of Linux ftrace text, the only form of it that both viewers take in JSON.

use hashbrown::HashMap;
use tracemill_engine::output::Output;
use tracemill_engine::spill::Tape;
use tracemill_engine::{Buffer, Context, Names, Result, Room};
use tracemill_model::{Cpu, Nanos, Pid, Scheduled, Switch, Text, Thread, ThreadState, Tid, Wakeup};

use super::ids::WideIds;
use crate::json::{Clock, Numbers, Snippet, Strings};
use crate::trace_event::scheduler::{self, Renderer};
use crate::trace_event::{ThreadCache, row_room};

/// ftrace's word for a thread whose name is not known.
const UNNAMED: &str = "<...>";
const LONGEST_COMM: usize = 31;
/// A line that both viewers accept and draw nothing for. chrome://tracing needs it once, to align
/// the lines with the events.
const CLOCK_SYNC: &str = r"tracing_mark_write: trace_event_clock_sync: parent_ts=0\n";

/// Known threads by id.
type Directory<'a> = HashMap<Tid, (Option<Pid>, &'a str)>;

pub(super) fn write(
    context: &Context,
    scheduler: Tape<'_>,
    names: &Names,
    ids: &WideIds,
    last: Nanos,
    output: &mut Output,
) -> Result<()> {
    let named = || names.threads().filter(|(.., name)| !name.is_empty());
    let directory: Directory<'_> = named().map(|(pid, tid, name)| (tid, (pid, name))).collect();
    let new_lines = || Lines {
        directory: &directory,
        ids,
        clock: Clock::default(),
        tasks: ThreadCache::default(),
    };

    output.write(",\n\"systemTraceEvents\":\"# tracer: nop\\n")?;
    scheduler::render(context, scheduler, new_lines, |text| output.write(text))?;

    // Perfetto names a thread after the last line that mentions it, and cuts a `comm` at a space.
    // The start of a line may hold more, so a last line for each thread restores its name.
    let mut clock = Clock::default();
    let mut line = Buffer::default();
    let restored =
        named().filter(|&(pid, tid, name)| directory[&tid].0 == pid && comm(name) != name);
    for (pid, tid, name) in restored.chain([(None, Tid(0), "<idle>")]) {
        let name = task_name(name);
        line.truncate(0);
        let mut room = row_room(&mut line, Text::EMPTY, name.as_str().into());
        room.put_text(name.as_str().into());
        room.put(task_ids(ids, pid, tid));
        put_cpu_and_time(&mut room, &mut clock, Cpu(0), last);
        room.put(CLOCK_SYNC);
        drop(room);
        output.write(&*line)?;
    }
    output.write("\"")
}

/// A name that can stand in a `key=value` field.
fn comm(name: &str) -> String {
    let plain =
        |c: char| if c.is_control() || c.is_whitespace() || "=\"\\]".contains(c) { '_' } else { c };
    let comm: String = name.chars().map(plain).collect();
    comm[..comm.floor_char_boundary(LONGEST_COMM)].into()
}

/// A name that cannot end its line, or pass for the fields that follow it.
fn task_name(name: &str) -> String {
    let bracketed = name.contains(']');
    let unsafe_here =
        |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') || (bracketed && c == ':');
    let name = name.replace(unsafe_here, "_");
    // A line that starts with `#` is a comment, and leading spaces are trimmed.
    if name.starts_with('#') { format!(" {name}") } else { name }
}

fn task_ids(ids: &WideIds, pid: Option<Pid>, tid: Tid) -> String {
    let tid = ids.narrow(tid.0, || {});
    match pid {
        Some(pid) => format!("-{tid} ({}) [", ids.narrow(pid.0, || {})),
        None => format!("-{tid} (-----) ["),
    }
}

#[inline(always)]
fn put_cpu_and_time(room: &mut Room<'_>, clock: &mut Clock, cpu: Cpu, time: Nanos) {
    room.put_prefix(b"00", usize::from(cpu.0 < 100) + usize::from(cpu.0 < 10));
    room.put_uint(cpu.0.into());
    room.put("] .... ");
    clock.put_seconds(room, time);
    // Perfetto multiplies the seconds as a double and truncates. A fifth of a nanosecond more keeps
    // the result from falling short, up to where doubles round to whole nanoseconds anyway.
    room.put_prefix(b"2", usize::from(time.0 < 1 << 52));
    room.put(": ");
}

/// What the lines say about one thread.
#[derive(Clone, Copy)]
struct Task {
    /// `comm-tid (pid) [`
    start: Snippet<64>,
    comm: Snippet<32>,
    tid: Snippet<16>,
}

static IDLE: Task = Task {
    start: Snippet::new(b"<idle>-0 (-----) ["),
    comm: Snippet::new(b"swapper"),
    tid: Snippet::new(b"0"),
};

struct Lines<'a> {
    directory: &'a Directory<'a>,
    ids: &'a WideIds,
    clock: Clock,
    tasks: ThreadCache<Task>,
}

impl Lines<'_> {
    #[inline(always)]
    fn task(&mut self, thread: Scheduled) -> &Task {
        if thread.idle {
            return &IDLE;
        }
        let key = Thread { pid: thread.pid.unwrap_or(Pid(u64::MAX)), tid: thread.tid };
        self.tasks.get(key, || {
            let (pid, name) = self.directory.get(&thread.tid).copied().unwrap_or((None, UNNAMED));
            let comm = comm(name);
            let start = task_name(&comm) + &task_ids(self.ids, thread.pid.or(pid), thread.tid);
            let tid = self.ids.narrow(thread.tid.0, || {}).to_string();
            Task {
                start: Snippet::new(start.as_bytes()),
                comm: Snippet::new(comm.as_bytes()),
                tid: Snippet::new(tid.as_bytes()),
            }
        })
    }

    /// Writes `comm=… pid=… prio=…`, with `keys` for the three.
    #[inline(always)]
    fn put_fields(&mut self, room: &mut Room<'_>, thread: Scheduled, keys: [&str; 3]) {
        let task = self.task(thread);
        room.put(keys[0]);
        task.comm.put(room);
        room.put(keys[1]);
        task.tid.put(room);
        room.put(keys[2]);
        room.put_uint(priority(thread).max(0) as u64);
    }
}

#[inline(always)]
fn priority(thread: Scheduled) -> i32 {
    let given = thread.priority.unwrap_or(0).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    if thread.idle { 0 } else { given }
}

impl Renderer for Lines<'_> {
    #[inline(always)]
    fn switch(&mut self, switch: Switch, text: &mut Buffer) {
        let mut room = text.room(512);
        self.task(switch.outgoing).start.put(&mut room);
        put_cpu_and_time(&mut room, &mut self.clock, switch.cpu, switch.time);
        room.put("sched_switch: ");
        // chrome://tracing drops a line with a negative priority, and Perfetto takes a key's first value.
        for (key, thread) in [("prev_prio=", switch.outgoing), ("next_prio=", switch.incoming)] {
            if priority(thread) < 0 {
                room.put(key);
                room.put_int(priority(thread).into());
                room.put(" ");
            }
        }
        self.put_fields(&mut room, switch.outgoing, ["prev_comm=", " prev_pid=", " prev_prio="]);
        room.put(" prev_state=");
        room.put([match switch.state {
            ThreadState::NEW | ThreadState::RUNNABLE => b'R',
            ThreadState::SUSPENDED => b'T',
            ThreadState::DYING => b'Z',
            ThreadState::DEAD => b'X',
            _ => b'S',
        }]);
        self.put_fields(
            &mut room,
            switch.incoming,
            [" ==> next_comm=", " next_pid=", " next_prio="],
        );
        room.put(r"\n");
    }

    #[inline(always)]
    fn wakeup(&mut self, wakeup: Wakeup, text: &mut Buffer) {
        if wakeup.woken.idle {
            return;
        }
        let waker = Scheduled {
            tid: wakeup.waker.unwrap_or_default(),
            idle: wakeup.waker.is_none(),
            ..Scheduled::default()
        };
        // Linux writes both. Perfetto reads the first, chrome://tracing the second.
        for event in ["sched_waking: ", "sched_wakeup: "] {
            let mut room = text.room(512);
            self.task(waker).start.put(&mut room);
            put_cpu_and_time(&mut room, &mut self.clock, wakeup.cpu, wakeup.time);
            room.put(&event.as_bytes()[..14]);
            self.put_fields(&mut room, wakeup.woken, ["comm=", " pid=", " prio="]);
            room.put(" target_cpu=");
            room.put_uint(wakeup.cpu.0.into());
            room.put(r"\n");
        }
    }
}
