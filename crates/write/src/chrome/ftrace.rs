//! Scheduling as lines of Linux ftrace text, the only form of it that both viewers take in JSON.

use hashbrown::HashMap;
use tracemill_engine::output::Output;
use tracemill_engine::spill::Tape;
use tracemill_engine::{Buffer, Context, Names, Result, Room, ThreadCache};
use tracemill_model::{Cpu, Nanos, Pid, Scheduled, Switch, Text, Thread, ThreadState, Tid, Wakeup};

use super::ids::WideIds;
use crate::json::{Clock, Numbers, Snippet, Strings};
use crate::trace_event::row_room;
use crate::trace_event::scheduler::{self, Renderer, priority};

/// ftrace's word for a thread whose name is not known.
const UNNAMED: &str = "<...>";
/// As in Linux.
const LONGEST_COMM: usize = 15;
/// A line that both viewers accept and draw nothing for. chrome://tracing needs it once, to align
/// the lines with the events.
const CLOCK_SYNC: &str = r"tracing_mark_write: trace_event_clock_sync: parent_ts=0\n";

/// Cache keys, for a thread whose record gives no process and for all idle threads.
const NO_PID: Pid = Pid(u64::MAX);
const IDLE: Thread = Thread { pid: NO_PID, tid: Tid(0) };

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
        tasks: Tasks {
            directory: &directory,
            ids,
            cache: ThreadCache::default(),
            scratch: Buffer::default(),
        },
        clock: Clock::default(),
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
    room.put_small(cpu.0);
    room.put("] .... ");
    clock.put_seconds(room, time);
    // Perfetto multiplies the seconds as a double and truncates. A fifth of a nanosecond more keeps
    // the result from falling short, up to where doubles round to whole nanoseconds anyway.
    let fifth = time.0 < 1 << 52;
    room.put_prefix(if fifth { b"2:  " } else { b":   " }, 2 + usize::from(fifth));
}

/// A thread's side of a switch.
#[derive(Clone, Copy)]
struct Fields {
    /// `comm prev_pid=… prev_prio=…`
    text: Snippet<64>,
    /// Where the word `prev` stands in it.
    prevs: [u8; 2],
}

impl Fields {
    #[inline(always)]
    fn put_as_next(&self, room: &mut Room<'_>) {
        const ROOM: usize = u8::MAX as usize + "next".len();
        let (spare, len) = (room.spare(ROOM), self.text.len());
        spare[..64].copy_from_slice(self.text.padded());
        for at in self.prevs {
            spare[at.into()..][..4].copy_from_slice(b"next");
        }
        room.advance(len);
    }
}

/// What the lines say about one thread, at its latest priority, which seldom changes.
struct Task {
    /// `comm-tid (pid) [`
    start: Snippet<48>,
    priority: i32,
    fields: Fields,
    /// `comm pid=… prio=… target_cpu=`
    woken: Snippet<64>,
    comm: String,
    tid: u64,
}

impl Task {
    fn new(thread: Thread, directory: &Directory<'_>, ids: &WideIds) -> Self {
        let (start, comm, tid) = if thread == IDLE {
            ("<idle>-0 (-----) [".into(), "swapper".into(), 0)
        } else {
            let (named_pid, name) = directory.get(&thread.tid).copied().unwrap_or((None, UNNAMED));
            // Legacy switches give pid 0 for some threads of user processes.
            let given_pid = Some(thread.pid).filter(|&pid| pid != NO_PID);
            let pid = given_pid.filter(|&pid| pid != Pid(0)).or(named_pid).or(given_pid);
            let comm = comm(name);
            (
                task_name(&comm) + &task_ids(ids, pid, thread.tid),
                comm,
                ids.narrow(thread.tid.0, || {}),
            )
        };
        let (start, empty) = (Snippet::new(String::as_bytes(&start)), Snippet::new(b""));
        Self {
            start,
            priority: -1,
            fields: Fields { text: empty, prevs: [0; 2] },
            woken: empty,
            comm,
            tid,
        }
    }

    #[inline(never)]
    fn set_priority(&mut self, priority: i32, scratch: &mut Buffer) {
        let mut render = |pid_key: &str, priority_key: &str, ending: &str| {
            scratch.truncate(0);
            let mut room = scratch.room(128);
            room.put(&self.comm);
            room.put(pid_key);
            room.put_uint(self.tid);
            let second = room.end() + 1;
            room.put(priority_key);
            room.put_int(priority.into());
            room.put(ending);
            (Snippet::new(scratch), second as u8)
        };
        let (text, second) = render(" prev_pid=", " prev_prio=", "");
        let (woken, _) = render(" pid=", " prio=", " target_cpu=");
        (self.fields, self.woken) =
            (Fields { text, prevs: [self.comm.len() as u8 + 1, second] }, woken);
        self.priority = priority;
    }
}

struct Tasks<'a> {
    directory: &'a Directory<'a>,
    ids: &'a WideIds,
    cache: ThreadCache<Task>,
    scratch: Buffer,
}

impl Tasks<'_> {
    #[inline(always)]
    fn find(&mut self, thread: Scheduled) -> &Task {
        find(&mut self.cache, thread, self.directory, self.ids)
    }

    /// The task, with its fields at `priority`.
    #[inline(always)]
    fn get(&mut self, thread: Scheduled, priority: i32) -> &Task {
        let task = find(&mut self.cache, thread, self.directory, self.ids);
        if task.priority != priority.max(0) {
            task.set_priority(priority.max(0), &mut self.scratch);
        }
        task
    }
}

#[inline(always)]
fn find<'c>(
    cache: &'c mut ThreadCache<Task>,
    thread: Scheduled,
    directory: &Directory<'_>,
    ids: &WideIds,
) -> &'c mut Task {
    // Whether a thread is idle is hard to predict, so the idle task is an entry like any other.
    let key = Thread { pid: thread.pid.unwrap_or(NO_PID), tid: thread.tid };
    cache.get(std::hint::select_unpredictable(thread.idle, IDLE, key), move |key| {
        Task::new(key, directory, ids)
    })
}

struct Lines<'a> {
    tasks: Tasks<'a>,
    clock: Clock,
}

impl Renderer for Lines<'_> {
    #[inline(always)]
    fn switch(&mut self, switch: Switch, text: &mut Buffer) {
        let priorities = [priority(switch.outgoing), priority(switch.incoming)];
        let incoming = self.tasks.get(switch.incoming, priorities[1]).fields;
        let outgoing = self.tasks.get(switch.outgoing, priorities[0]);
        let mut room = text.room(640);
        outgoing.start.put(&mut room);
        put_cpu_and_time(&mut room, &mut self.clock, switch.cpu, switch.time);
        if priorities[0] | priorities[1] < 0 {
            // chrome://tracing drops a line whose usual fields have a negative priority, and
            // Perfetto takes a key's first value.
            room.put("sched_switch: prev_prio=");
            room.put_int(priorities[0].into());
            room.put(" next_prio=");
            room.put_int(priorities[1].into());
            room.put(" prev_comm=");
        } else {
            room.put("sched_switch: prev_comm=");
        }
        outgoing.fields.text.put(&mut room);
        let mut state = *b" prev_state=? ==> next_comm=";
        state[" prev_state=".len()] = state_letter(switch.state);
        room.put(state);
        incoming.put_as_next(&mut room);
        room.put(r"\n");
    }

    #[inline(always)]
    fn wakeup(&mut self, wakeup: Wakeup, text: &mut Buffer) {
        /// More than any of these lines takes.
        const LINE: usize = 224;
        if wakeup.woken.idle {
            return;
        }
        let waker = Scheduled {
            tid: wakeup.waker.unwrap_or_default(),
            idle: wakeup.waker.is_none(),
            ..Scheduled::default()
        };
        let woken = self.tasks.get(wakeup.woken, priority(wakeup.woken)).woken;
        let mut room = text.room(2 * LINE);
        let start = room.end();
        self.tasks.find(waker).start.put(&mut room);
        put_cpu_and_time(&mut room, &mut self.clock, wakeup.cpu, wakeup.time);
        let ending = room.end() + "sched_wak".len();
        room.put("sched_waking: comm=");
        woken.put(&mut room);
        room.put_small(wakeup.cpu.0);
        room.put(r"\n");
        // Linux writes both lines. Perfetto reads `sched_waking`, chrome://tracing `sched_wakeup`.
        let len = room.end() - start;
        room.advance(len);
        text.copy_within(start..start + len, start + len);
        text[ending + len..][..3].copy_from_slice(b"eup");
    }
}

#[inline(always)]
fn state_letter(state: ThreadState) -> u8 {
    match state {
        ThreadState::NEW | ThreadState::RUNNABLE => b'R',
        ThreadState::SUSPENDED => b'T',
        ThreadState::DYING => b'Z',
        ThreadState::DEAD => b'X',
        _ => b'S',
    }
}
