//! Linux ftrace text in `systemTraceEvents`: scheduling, and Android's trace markers.
//!
//! A line is `TASK-TID (PID) [CPU] FLAGS SECONDS: EVENT: BODY`, perhaps without the pid or flags.

use std::borrow::Cow;

use memchr::memmem;
use tracemill_engine::input::Bytes;
use tracemill_engine::sort::{RunWriter, Sorter};
use tracemill_engine::{Result, ThreadCache};
use tracemill_model::{
    Cpu, Fingerprint, Loss, Losses, Nanos, Pid, Record, Scheduled, Sink, Switch, Thread,
    ThreadState, Tid, Wakeup,
};

use super::dialect::Dialect;
use super::findings::{Findings, Owner};
use super::markers;
use crate::json::{Parser, SECONDS, unescape};

/// Linux can write two lines for one wakeup, of which only one may count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WakeupLine {
    Waking,
    Wakeup,
}

impl WakeupLine {
    pub(super) fn best_in(text: &[u8]) -> Option<Self> {
        let has = |event: &[u8]| memmem::find(text, event).is_some();
        if has(b": sched_waking: ") {
            Some(Self::Waking)
        } else {
            has(b": sched_wakeup: ").then_some(Self::Wakeup)
        }
    }
}

struct Line<'a> {
    task: &'a str,
    pid: Option<u64>,
    tid: u64,
    cpu: Cpu,
    time: Option<Nanos>,
    event: &'a str,
    body: &'a str,
}

/// Splits at the last `mark`. These texts are too short for a call to `memrchr` to pay.
#[inline(always)]
fn split_last(text: &str, mark: u8) -> Option<(&str, &str)> {
    text.bytes().rposition(|byte| byte == mark).map(|at| (&text[..at], &text[at + 1..]))
}

impl<'a> Line<'a> {
    /// A task's name may hold anything, so each colon is tried as the one after the time.
    fn parse(line: &'a str) -> Option<Self> {
        const MOST_TRIES: usize = 16;
        memchr::memchr_iter(b':', line.as_bytes()).take(MOST_TRIES).find_map(|colon| {
            let (before, seconds) = split_last(&line[..colon], b' ')?;
            let mut digits = Parser::new(&line.as_bytes()[colon - seconds.len()..]);
            let time = digits.time(SECONDS).ok().filter(|_| digits.at == seconds.len())?;
            let (before, cpu) = split_last(split_last(before, b']')?.0, b'[')?;
            let (before, pid) = match before.trim_ascii_end().strip_suffix(')') {
                Some(before) => split_last(before, b'(')
                    .map(|(before, pid)| (before, pid.trim_ascii().parse().ok()))?,
                None => (before, None),
            };
            let (task, tid) = split_last(before.trim_ascii(), b'-')?;
            let rest = line[colon + 1..].trim_ascii_start();
            let event = &rest[..memchr::memchr(b':', rest.as_bytes())?];
            let body = rest[event.len() + 1..].trim_ascii();
            Some(Self {
                task,
                pid,
                tid: tid.parse().ok()?,
                cpu: Cpu(cpu.parse().ok()?),
                time,
                event,
                body,
            })
        })
    }

    /// The first value of each of these keys.
    #[inline(always)]
    fn values<const N: usize>(&self, keys: [&str; N]) -> [Option<&'a str>; N] {
        let (mut values, bytes) = ([None; N], self.body.as_bytes());
        for equals in memchr::memchr_iter(b'=', bytes) {
            if let Some(index) =
                keys.iter().position(|key| bytes[..equals].ends_with(key.as_bytes()))
            {
                let rest = &self.body[equals + 1..];
                let len = rest.bytes().position(|byte| byte == b' ').unwrap_or(rest.len());
                values[index].get_or_insert(&rest[..len]);
            }
        }
        values
    }
}

/// One worker's reader.
pub(super) struct Ftrace<'s, 'a> {
    pub(super) markers: RunWriter<'s, 'a>,
    /// The name that each thread had last.
    names: ThreadCache<Fingerprint>,
}

impl<'s, 'a> Ftrace<'s, 'a> {
    pub(super) fn new(markers: &'s Sorter<'a>) -> Self {
        Self { markers: markers.writer(2 << 20), names: ThreadCache::default() }
    }

    /// Reads whole lines from the inside of the JSON string.
    pub(super) fn read(
        &mut self,
        run: &Bytes,
        (dialect, wakeups): (&Dialect, Option<WakeupLine>),
        findings: &mut Findings,
        sink: &mut dyn Sink,
        losses: &mut Losses,
    ) -> Result<()> {
        let text = simdutf8::basic::from_utf8(run)
            .map_or_else(|_| String::from_utf8_lossy(run), Cow::from);
        losses.add_many(Loss::InvalidUtf8, matches!(text, Cow::Owned(_)).into(), run.start());
        let mut start = 0;
        while start < text.len() {
            let (line, next) = next_line(&text, start);
            let at = run.start().plus(start);
            start = next;
            let Some(line) = Line::parse(&line) else {
                let is_comment = line.starts_with('#') || line.trim_ascii().is_empty();
                losses.add_many(Loss::UnknownRecord, (!is_comment).into(), at);
                continue;
            };
            let (pid, tid) =
                (line.pid.map(|pid| Pid(dialect.true_id(pid))), Tid(dialect.true_id(line.tid)));
            let name = Fingerprint::of(line.task);
            let known = self
                .names
                .get(Thread { pid: pid.unwrap_or_default(), tid }, |_| Fingerprint::default());
            if std::mem::replace(known, name) != name && tid != Tid(0) && line.task != "<...>" {
                findings.offer_name(Owner::Thread(tid, pid), line.task);
            }
            let record = match (dialect.time(line.time), line.event, wakeups) {
                (Err(loss), ..) => Err(loss),
                (Ok(time), "sched_switch", _) => {
                    switch(&line, time, dialect).ok_or(Loss::MalformedRecord)
                }
                (Ok(time), "sched_waking", Some(WakeupLine::Waking))
                | (Ok(time), "sched_wakeup", Some(WakeupLine::Wakeup)) => {
                    wakeup(&line, time, dialect).ok_or(Loss::MalformedRecord)
                }
                (_, "sched_waking" | "sched_wakeup", _) => continue,
                // The other names are those of old kernels, and of trace-cmd, which repeats the usual one.
                (Ok(time), "tracing_mark_write" | "0" | "print", _) => {
                    let body = line.body.strip_prefix("tracing_mark_write: ").unwrap_or(line.body);
                    if !body.starts_with("trace_event_clock_sync") {
                        markers::set_aside(
                            body,
                            (at, time, pid, tid),
                            findings,
                            &mut self.markers,
                        )?;
                    }
                    continue;
                }
                _ => Err(Loss::UnknownRecord),
            };
            match record {
                Ok(record) => sink.record(at, record),
                Err(loss) => losses.add(loss, at),
            }
        }
        Ok(())
    }
}

/// The line at `start`, without its escapes, and the start of the next.
#[inline(always)]
fn next_line(text: &str, start: usize) -> (Cow<'_, str>, usize) {
    let (bytes, mut from) = (text.as_bytes(), start);
    let end = loop {
        match bytes.get(from..).and_then(|rest| memchr::memchr(b'\\', rest)) {
            Some(len) if bytes.get(from + len + 1) != Some(&b'n') => from += len + 2,
            found => break found.map_or(text.len(), |len| from + len),
        }
    };
    let line = &text[start..end];
    let unescaped = if from == start { None } else { unescape(line) };
    (unescaped.map_or(line.into(), Cow::from), end + 2)
}

fn scheduled(tid: Option<&str>, priority: Option<&str>, dialect: &Dialect) -> Option<Scheduled> {
    let (tid, priority) = (
        Tid(dialect.true_id(tid?.parse().ok()?)),
        priority.and_then(|priority| priority.parse().ok()),
    );
    Some(Scheduled { pid: None, tid, priority, idle: tid == Tid(0) })
}

fn switch(line: &Line<'_>, time: Nanos, dialect: &Dialect) -> Option<Record<'static>> {
    let [previous, its_priority, state, next, next_priority] =
        line.values(["prev_pid", "prev_prio", "prev_state", "next_pid", "next_prio"]);
    let mut outgoing = scheduled(previous, its_priority, dialect)?;
    outgoing.pid = line
        .pid
        .filter(|_| outgoing.tid.0 == dialect.true_id(line.tid))
        .map(|pid| Pid(dialect.true_id(pid)));
    let state = match state?.bytes().next()? {
        b'R' => ThreadState::RUNNABLE,
        b'T' | b't' => ThreadState::SUSPENDED,
        b'Z' => ThreadState::DYING,
        b'X' | b'x' => ThreadState::DEAD,
        _ => ThreadState::BLOCKED,
    };
    Some(Record::Switch(Switch {
        time,
        cpu: line.cpu,
        outgoing,
        state,
        incoming: scheduled(next, next_priority, dialect)?,
    }))
}

fn wakeup(line: &Line<'_>, time: Nanos, dialect: &Dialect) -> Option<Record<'static>> {
    let [tid, priority, cpu] = line.values([" pid", " prio", " target_cpu"]);
    let cpu = cpu.and_then(|cpu| cpu.parse().ok()).map_or(line.cpu, Cpu);
    let waker = (line.tid != 0).then(|| Tid(dialect.true_id(line.tid)));
    Some(Record::Wakeup(Wakeup { time, cpu, woken: scheduled(tid, priority, dialect)?, waker }))
}
