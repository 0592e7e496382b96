//! A run of entries that are ready to be given to a sink, and the worker's part in that.

use tracemill_model::{
    Arg, Event, EventKind, Nanos, Offset, Phase, Record, Sample, Scheduled, Scope, Sink, Stack,
    StackId, Switch, Text, ThreadState, Value, Wakeup, Weight,
};

use super::entry::{self, Entry, Flags, Tag, ThreadNumber};
use super::payloads::{self, Setting};
use super::placement::{Placed, Threads};
use crate::Buffer;
use crate::pack::record::take_args;
use crate::pack::scheduler::{self, Scheduling};
use crate::pack::{self, PADDING};

/// Its output should fit in a core's cache.
const FULL: u64 = 128 << 10;

#[derive(Default)]
pub(super) struct Script {
    rows: Buffer,
    latest: Nanos,
    /// Unlike the size of `rows`, it does not depend on how threads and labels were numbered.
    cost: u64,
    /// Where each record stood in its input.
    pub(super) offsets: Vec<Offset>,
}

impl Script {
    /// Adds an entry that stands for one record.
    #[inline]
    pub(super) fn put(&mut self, entry: Entry, payload: &[u8]) {
        let step = pack::from_signed(entry.time.0.wrapping_sub(self.latest.0));
        pack::put_row(
            &mut self.rows,
            [entry.about(), entry.thread.0.into(), step, entry.word, payload.len() as u64],
        );
        if !payload.is_empty() {
            self.rows.put(payload);
        }
        self.latest = entry.time;
        self.cost += entry::cost(payload);
        self.offsets.push(entry.position.offset());
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.cost >= FULL
    }

    /// Gives the records to `sink`, at successive positions from `at`, and lists their threads.
    pub(super) fn perform(
        mut self,
        placed: &Placed<'_>,
        mut at: Offset,
        sink: &mut dyn Sink,
        mut mentioned: Option<&mut Threads>,
    ) {
        self.rows.put(PADDING);
        let (mut rows, mut time, mut args) = (&self.rows[..], Nanos(0), Vec::new());
        let wants_args = sink.wants_args();
        while pack::has_rows(rows) {
            let [about, thread, step, word, len] = pack::take_row(&mut rows);
            time = Nanos(time.0.wrapping_add(pack::to_signed(step)));
            let entry = Entry {
                time: placed.time(time),
                thread: ThreadNumber(thread as u32),
                word,
                ..Entry::from_about(about)
            };
            let (mut padded, len) = (&rows[..len as usize + PADDING.len()], len as usize);
            rows = &rows[len..];
            if matches!(
                entry.tag,
                Tag::Switch | Tag::SwitchToIdle | Tag::Running | Tag::Stopping | Tag::Wakeup
            ) {
                sink.record(at, schedule(&entry, padded, placed, mentioned.as_deref_mut()));
                at = at.plus(1);
                continue;
            }
            let thread = placed.threads.get(thread as usize).copied().unwrap_or_default();
            let weight = if placed.counts_samples { 1 } else { word };
            if let Some(mentioned) = &mut mentioned
                && !matches!(
                    entry.tag,
                    Tag::Branches | Tag::Module | Tag::Mapping | Tag::Object | Tag::Overflow
                )
                && let Some(own) = placed.store.threads.get(entry.thread.0 as usize)
            {
                mentioned.insert((Some(own.pid), own.tid));
            }
            if let Some(kind) = event_kind(&entry, placed) {
                args.clear();
                if wants_args {
                    take_args(&mut padded, len, &mut args);
                    mark(entry.flags, &mut args);
                }
                let (category, name) = placed.label(entry.number);
                sink.record(
                    at,
                    Record::Event(Event {
                        kind,
                        time: entry.time,
                        thread,
                        category,
                        name,
                        args: &args,
                    }),
                );
            } else if entry.tag == Tag::Sample {
                let stack = Stack::Listed(StackId(entry.number));
                sink.record(
                    at,
                    Record::Sample(Sample {
                        time: entry.time,
                        thread,
                        stack,
                        weight: Weight::Fixed(weight),
                    }),
                );
            } else {
                let (pid, cpu) = (&|pid| placed.pid(pid), &|cpu| placed.cpu(cpu));
                let setting = Setting { thread, weight, pid, cpu, stashed: &placed.store.stashed };
                payloads::lend(&entry, padded, setting, &mut |record| sink.record(at, record));
            }
            at = at.plus(1);
        }
    }
}

#[inline(always)]
fn event_kind(&Entry { tag, word, .. }: &Entry, placed: &Placed<'_>) -> Option<EventKind> {
    Some(match tag {
        Tag::Complete => EventKind::Complete(placed.time(Nanos(word as i64))),
        Tag::Begin => EventKind::Begin,
        Tag::End => EventKind::End,
        Tag::Instant => {
            EventKind::Instant([Scope::Thread, Scope::Process, Scope::Global][word as usize])
        }
        Tag::Counter => EventKind::Counter(word),
        Tag::SpanBegin => EventKind::Async(Phase::Begin, placed.id(word)),
        Tag::SpanStep => EventKind::Async(Phase::Step, placed.id(word)),
        Tag::SpanEnd => EventKind::Async(Phase::End, placed.id(word)),
        Tag::FlowBegin => EventKind::Flow(Phase::Begin, placed.id(word)),
        Tag::FlowStep => EventKind::Flow(Phase::Step, placed.id(word)),
        Tag::FlowEnd => EventKind::Flow(Phase::End, placed.id(word)),
        Tag::FlowEndAtNext => EventKind::Flow(Phase::EndAtNext, placed.id(word)),
        _ => return None,
    })
}

/// Adds the arguments that say that a slice may have been longer.
#[inline(always)]
fn mark(flags: Flags, args: &mut Vec<Arg<'_>>) {
    for (flag, name) in [(Flags::INCOMPLETE, "incomplete"), (Flags::CLIPPED, "clipped")] {
        if flags.has_any(flag)
            && !args.iter().any(|arg| arg.name.is(name) && matches!(arg.value, Value::Bool(true)))
        {
            args.push(Arg { name: Text::from(name), value: Value::Bool(true) });
        }
    }
}

fn schedule(
    entry: &Entry,
    mut row: &[u8],
    placed: &Placed<'_>,
    mut mentioned: Option<&mut Threads>,
) -> Record<'static> {
    let mut place = |thread: Scheduled| {
        if thread.idle {
            return thread;
        }
        mentioned.iter_mut().for_each(|all| _ = all.insert((thread.pid, thread.tid)));
        Scheduled {
            pid: thread.pid.map(|pid| placed.pid(pid)),
            tid: placed.tid(thread.tid),
            ..thread
        }
    };
    match scheduler::take(&mut row, &mut { entry.time }) {
        Scheduling::Switch(mut switch) => {
            let (running, idle, state) =
                (switch.incoming, Scheduled::idle_beside(switch.incoming), ThreadState::RUNNABLE);
            match entry.tag {
                Tag::Running => switch = Switch { outgoing: idle, state, ..switch },
                Tag::Stopping => {
                    switch = Switch { outgoing: running, state, incoming: idle, ..switch }
                }
                _ => {}
            }
            let (outgoing, incoming) = (place(switch.outgoing), place(switch.incoming));
            Record::Switch(Switch { cpu: placed.cpu(switch.cpu), outgoing, incoming, ..switch })
        }
        Scheduling::Wakeup(wakeup) => Record::Wakeup(Wakeup {
            cpu: placed.cpu(wakeup.cpu),
            woken: place(wakeup.woken),
            waker: wakeup.waker.map(|tid| place(Scheduled { tid, ..Scheduled::default() }).tid),
            ..wakeup
        }),
    }
}
