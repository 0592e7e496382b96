//! Scheduling as lines of Linux ftrace text, the only form of it that both viewers take in JSON.

use hashbrown::HashMap;
use tracemill_engine::output::Output;
use tracemill_engine::spill::Tape;
use tracemill_engine::{Buffer, Context, Names, Result, Room, ThreadCache};
use tracemill_model::{Cpu, Nanos, Pid, Scheduled, Switch, Text, Thread, ThreadState, Tid, Wakeup};

use super::ids::WideIds;
use crate::json::{Clock, Numbers, Snippet, Strings};
use crate::trace_event::row_room;
use crate::trace_event::scheduler::{self, Renderer};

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
        tasks: Tasks { directory: &directory, ids, cache: ThreadCache::default() },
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

/// What the lines say about one thread.
#[derive(Clone, Copy)]
struct Task {
    /// `comm-tid (pid) [`
    start: Snippet<48>,
    comm: Snippet<16>,
    tid: Snippet<16>,
    /// The latest, which seldom changes.
    priority: (i32, Snippet<16>),
}

impl Task {
    fn new(thread: Thread, directory: &Directory<'_>, ids: &WideIds) -> Self {
        if thread == IDLE {
            return Self {
                start: Snippet::new(b"<idle>-0 (-----) ["),
                comm: Snippet::new(b"swapper"),
                tid: Snippet::new(b"0"),
                priority: (0, Snippet::new(b"0")),
            };
        }
        let (named_pid, name) = directory.get(&thread.tid).copied().unwrap_or((None, UNNAMED));
        // Legacy switches give pid 0 for some threads of user processes.
        let given_pid = Some(thread.pid).filter(|&pid| pid != NO_PID);
        let pid = given_pid.filter(|&pid| pid != Pid(0)).or(named_pid).or(given_pid);
        let comm = comm(name);
        let start = task_name(&comm) + &task_ids(ids, pid, thread.tid);
        let tid = ids.narrow(thread.tid.0, || {}).to_string();
        Self {
            start: Snippet::new(start.as_bytes()),
            comm: Snippet::new(comm.as_bytes()),
            tid: Snippet::new(tid.as_bytes()),
            priority: (0, Snippet::new(b"0")),
        }
    }

    /// Writes its comm, its id and `priority`, each after one of `keys`.
    #[inline(always)]
    fn put_fields(&mut self, room: &mut Room<'_>, keys: [&str; 3], priority: i32) {
        if priority != self.priority.0 {
            self.set_priority(priority);
        }
        room.put(keys[0]);
        self.comm.put(room);
        room.put(keys[1]);
        self.tid.put(room);
        room.put(keys[2]);
        self.priority.1.put(room);
    }

    #[inline(never)]
    fn set_priority(&mut self, priority: i32) {
        self.priority = (priority, Snippet::of_number(priority.max(0) as u32));
    }
}

struct Tasks<'a> {
    directory: &'a Directory<'a>,
    ids: &'a WideIds,
    cache: ThreadCache<Task>,
}

impl Tasks<'_> {
    #[inline(always)]
    fn get(&mut self, thread: Scheduled) -> &mut Task {
        // Whether a thread is idle is hard to predict, so the idle task is an entry like any other.
        let key = Thread { pid: thread.pid.unwrap_or(NO_PID), tid: thread.tid };
        let key = std::hint::select_unpredictable(thread.idle, IDLE, key);
        let (directory, ids) = (self.directory, self.ids);
        self.cache.get(key, move |key| Task::new(key, directory, ids))
    }
}

struct Lines<'a> {
    tasks: Tasks<'a>,
    clock: Clock,
}

#[inline(always)]
fn priority(thread: Scheduled) -> i32 {
    let given = thread.priority.unwrap_or(0).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    if thread.idle { 0 } else { given }
}

impl Renderer for Lines<'_> {
    #[inline(always)]
    fn switch(&mut self, switch: Switch, text: &mut Buffer) {
        let (outgoing, priorities) = (
            self.tasks.get(switch.outgoing),
            [priority(switch.outgoing), priority(switch.incoming)],
        );
        let mut room = text.room(512);
        outgoing.start.put(&mut room);
        put_cpu_and_time(&mut room, &mut self.clock, switch.cpu, switch.time);
        room.put("sched_switch: ");
        if priorities[0] | priorities[1] < 0 {
            // chrome://tracing drops a line whose usual fields have a negative priority, and
            // Perfetto takes a key's first value.
            room.put("prev_prio=");
            room.put_int(priorities[0].into());
            room.put(" next_prio=");
            room.put_int(priorities[1].into());
            room.put(" ");
        }
        outgoing.put_fields(&mut room, ["prev_comm=", " prev_pid=", " prev_prio="], priorities[0]);
        room.put(" prev_state=");
        room.put([state_letter(switch.state)]);
        let incoming = self.tasks.get(switch.incoming);
        incoming.put_fields(
            &mut room,
            [" ==> next_comm=", " next_pid=", " next_prio="],
            priorities[1],
        );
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
        let mut room = text.room(2 * LINE);
        let start = room.end();
        self.tasks.get(waker).start.put(&mut room);
        put_cpu_and_time(&mut room, &mut self.clock, wakeup.cpu, wakeup.time);
        let ending = room.end() + "sched_wak".len();
        let woken = self.tasks.get(wakeup.woken);
        woken.put_fields(
            &mut room,
            ["sched_waking: comm=", " pid=", " prio="],
            priority(wakeup.woken),
        );
        room.put(" target_cpu=");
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
