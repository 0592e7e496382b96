//! The `PERF_RECORD_` lines of `--show-task-events`, `--show-lost-events` and the like.

use hashbrown::HashMap;
use memchr::memmem;
use tracemill_model::{Offset, Pid, Tid};

use super::entries::line_len;
use super::header::{Header, decimal, id};

const PREFIX: &[u8] = b"PERF_RECORD_";

/// What follows the prefix, if this is the header of a side event and not of a sample.
pub(super) fn side_event<'a>(header: &Header<'a>) -> Option<&'a [u8]> {
    header.rest.trim_ascii_start().strip_prefix(PREFIX).filter(|_| header.event.is_empty())
}

/// How many records the kernel dropped, according to a side event.
pub(super) fn lost(side_event: &[u8]) -> u64 {
    let count = || decimal(side_event.rsplit(|&byte| byte == b' ').next()?);
    if side_event.starts_with(b"LOST") { count().unwrap_or(1).min(u32::MAX.into()) } else { 0 }
}

pub(super) fn has_any(text: &[u8]) -> bool {
    memmem::find(text, PREFIX).is_some()
}

/// The process of each thread, for headers that give only the thread.
#[derive(Default)]
pub(super) struct Processes(HashMap<Tid, Vec<(Offset, Pid)>>);

impl Processes {
    /// Takes the next part of the file.
    pub(super) fn learn(&mut self, text: &[u8], start: Offset) {
        for position in memmem::find_iter(text, PREFIX) {
            let rest = &text[position + PREFIX.len()..];
            // No such line is longer, and a damaged one must not be searched again and again.
            let rest = &rest[..rest.len().min(128)];
            if let Some((pid, tid)) = ids(rest[..line_len(rest)].trim_ascii_end()) {
                let history = self.0.entry(tid).or_default();
                if history.last().is_none_or(|&(_, known)| known != pid) {
                    history.push((start.plus(position), pid));
                }
            }
        }
    }

    /// Only the lines before `at` count, since how many more are known depends on timing.
    pub(super) fn of(&self, tid: Tid, at: Offset) -> Option<Pid> {
        let history = self.0.get(&tid)?;
        Some(history[..history.partition_point(|&(since, _)| since < at)].last()?.1)
    }
}

/// Reads `FORK(PID:TID):(PPID:PTID)` or `COMM: NAME:PID/TID`.
fn ids(side_event: &[u8]) -> Option<(Pid, Tid)> {
    let pair = match side_event.split_at_checked(4)? {
        (b"FORK", [b'(', rest @ ..]) => rest.split(|&byte| byte == b')').next()?,
        (b"COMM", rest) => rest.rsplit(|&byte| byte == b':').next()?,
        _ => return None,
    };
    let mut ids = pair.split(|byte| b":/".contains(byte)).map(id);
    Some((Pid(ids.next()??), Tid(ids.next()??)))
}
