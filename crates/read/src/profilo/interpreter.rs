//! What each entry means.

use std::collections::BTreeMap;

use tracemill_engine::Result;
use tracemill_engine::stacks::Path;
use tracemill_model::{Loss, Losses, Nanos, Offset, Pid, Thread, Tid};

use super::blocks::Edges;
use super::counters;
use super::details::{Detail, Details};
use super::entry::{Entry, EntryId, EntryKind, Runtime};
use super::frames::Frames;
use super::links::Linked;
use super::records::{Records, What};

/// A stack whose last frame may not have come.
struct OpenStack {
    root: Entry,
    next_id: EntryId,
    path: Path,
    /// A native address and its line, held until it is known whether a call returns there.
    innermost: Option<(i64, Offset)>,
}

/// Takes the entries of one process.
pub(super) struct Interpreter<'s, 'a> {
    pub(super) records: Records,
    pid: Pid,
    frames: &'s mut Frames,
    edges: Edges<'s, 'a>,
    stack: Option<OpenStack>,
    /// Each thread's latest, with its time.
    priorities: BTreeMap<Thread, (Nanos, i64)>,
    details: Vec<u8>,
}

impl<'s, 'a> Interpreter<'s, 'a> {
    pub(super) fn new(pid: Pid, frames: &'s mut Frames, edges: Edges<'s, 'a>) -> Self {
        let (records, stack, priorities, details) = Default::default();
        Self { records, pid, frames, edges, stack, priorities, details }
    }

    /// Returns the priorities of threads.
    pub(super) fn finish(self) -> Result<impl Iterator<Item = (Thread, i64)> + use<>> {
        self.edges.finish()?;
        Ok(self.priorities.into_iter().map(|(thread, (_, priority))| (thread, priority)))
    }

    /// A stack's lines have one type, thread and time. Their ids count up, which tells two stacks
    /// of one microsecond apart.
    #[inline]
    pub(super) fn frame(&mut self, runtime: Runtime, line: Entry) {
        let goes_on = self.stack.as_ref().is_some_and(|OpenStack { root, next_id, .. }| {
            (root.kind, root.tid, root.time, *next_id) == (line.kind, line.tid, line.time, line.id)
        });
        if !goes_on {
            self.end_stack();
        }
        let stack = self.stack.get_or_insert(OpenStack {
            root: line,
            next_id: line.id,
            path: Path::EMPTY,
            innermost: None,
        });
        stack.next_id = EntryId(line.id.0.wrapping_add(1));
        if runtime != Runtime::Native {
            stack.path = self.frames.call(stack.path, self.pid, runtime, line.arg3, line.at);
        } else if let Some((address, at)) = stack.innermost.replace((line.arg3, line.at)) {
            stack.path = self.frames.return_to(stack.path, self.pid, address, at);
        }
    }

    #[inline]
    pub(super) fn end_stack(&mut self) {
        if let Some(OpenStack { root, mut path, innermost, .. }) = self.stack.take() {
            if let Some((address, at)) = innermost {
                path = self.frames.call(path, self.pid, Runtime::Native, address, at);
            }
            self.records.add(root.at, root.time, self.thread(root.tid), What::Sample(path.id));
        }
    }

    fn thread(&self, tid: Tid) -> Thread {
        Thread { pid: self.pid, tid }
    }

    #[inline]
    pub(super) fn entry(&mut self, linked: Linked<'_>, losses: &mut Losses) -> Result<()> {
        let Linked { entry, strings, .. } = linked;
        let thread = self.thread(entry.tid);
        match entry.kind {
            EntryKind::Begin(_) | EntryKind::End(_) => {
                if (entry.arg1, entry.arg2, entry.arg3) == (0, 0, 0) {
                    return self.edges.add(thread, entry, strings);
                }
                self.describe(linked);
                return self.edges.add(thread, entry, Details(&self.details));
            }
            EntryKind::Counter | EntryKind::CoreCounter => {
                let core = (entry.kind == EntryKind::CoreCounter).then_some(entry.arg2 as u32);
                let what = What::Counter { id: entry.arg1, core, value: entry.arg3 };
                self.records.add(entry.at, entry.time, thread, what);
                if !strings.0.is_empty() {
                    self.instant(Linked { type_name: b"COUNTER", ..linked });
                }
            }
            EntryKind::ThreadPriority => {
                let stated = (entry.time, entry.arg3);
                let latest = self.priorities.entry(thread).or_insert(stated);
                *latest = std::cmp::max_by_key(*latest, stated, |&(time, _)| time);
            }
            EntryKind::ThreadName => {
                let named = self.name_thread(entry, strings);
                losses.add_many(Loss::UnlinkedEntry, named.is_none().into(), entry.at);
            }
            EntryKind::FrameName(runtime) => match strings.pairs().next() {
                Some((_, name)) => self.frames.name(self.pid, runtime, entry.arg3, name),
                None => losses.add(Loss::UnlinkedEntry, entry.at),
            },
            EntryKind::Mapping => {
                strings.pairs().for_each(|(key, text)| self.frames.map(self.pid, key, text));
                self.instant(linked);
            }
            EntryKind::ProcessList => {
                self.name_process(entry, strings);
                self.instant(linked);
            }
            _ => self.instant(linked),
        }
        Ok(())
    }

    /// Leaves in `details` an entry's strings, and those of its arguments that say something.
    #[inline]
    fn describe(&mut self, Linked { entry, strings, .. }: Linked<'_>) {
        let out = &mut self.details;
        out.clear();
        out.extend_from_slice(strings.0);
        let mut numbers = [entry.arg1.into(), entry.arg2.into(), entry.arg3];
        if entry.kind == EntryKind::Annotation {
            Detail::Number(b"value", std::mem::take(&mut numbers[2])).put(out);
            if let Some((name, _)) = counters::describe(entry.arg1) {
                Detail::Name(name.as_bytes()).put(out);
                numbers[0] = 0;
            }
        }
        for (key, number) in [b"arg1", b"arg2", b"arg3"].into_iter().zip(numbers) {
            if number != 0 {
                Detail::Number(key, number).put(out);
            }
        }
    }

    fn instant(&mut self, linked: Linked<'_>) {
        self.describe(linked);
        let Entry { at, time, tid, .. } = *linked.entry;
        let type_name = self.records.keep(|out| out.extend_from_slice(linked.type_name));
        let details = self.records.keep(|out| out.extend_from_slice(&self.details));
        self.records.add(at, time, self.thread(tid), What::Instant { type_name, details });
    }

    /// The entry's own thread is only the one that logged the name.
    fn name_thread(&mut self, entry: &Entry, strings: Details<'_>) -> Option<()> {
        let (tid, name) = strings.pairs().next().filter(|(_, name)| !name.is_empty())?;
        let thread = self.thread(Tid(tid.trim().parse().ok()?));
        let name = self.records.keep(|out| out.extend_from_slice(name.as_bytes()));
        self.records.add(entry.at, entry.time, thread, What::ThreadName(name));
        Some(())
    }

    /// The list is `name(pid),name(pid)`.
    fn name_process(&mut self, entry: &Entry, strings: Details<'_>) {
        let own = format!("({})", self.pid);
        let mut listed = strings.pairs().flat_map(|(_, list)| list.split(','));
        if let Some(name) = listed.find_map(|process| process.trim().strip_suffix(&own)) {
            let name = self.records.keep(|out| out.extend_from_slice(name.as_bytes()));
            self.records.add(entry.at, entry.time, self.thread(entry.tid), What::ProcessName(name));
        }
    }
}
