//! Context switches and wakeups.

use tracemill_engine::ThreadCache;
use tracemill_fxt::Value;
use tracemill_model::{
    Loss, Offset, Pid, Scheduled, Switch, TableText, Text, Thread, ThreadState, Wakeup,
};

use super::document::Desk;
use super::scribe::{Scribe, int, ticks};

/// The weight that marks a processor's idle thread.
const IDLE_WEIGHT: i64 = i32::MIN as i64;
/// The highest that a record has bits for.
const LAST_STATE: u8 = 15;

pub(super) struct Scheduling {
    outgoing_weight: TableText,
    incoming_weight: TableText,
    weight: TableText,
    waker: TableText,
    /// Threads whose process has been passed on, since today's records have no place for it.
    placed: ThreadCache<()>,
}

impl Scheduling {
    pub(super) fn new() -> Self {
        let [outgoing_weight, incoming_weight, weight, waker] =
            ["outgoing_weight", "incoming_weight", "weight", "waker"].map(TableText::new);
        Self { outgoing_weight, incoming_weight, weight, waker, placed: ThreadCache::default() }
    }

    #[inline(never)]
    pub(super) fn switch(
        &mut self,
        at: Offset,
        switch: Switch,
        scribe: &mut Scribe<'_>,
        desk: &mut impl Desk,
    ) {
        let Switch { time, cpu, outgoing, state, incoming } = switch;
        let Ok(cpu) = u16::try_from(cpu.0) else { return desk.count(Loss::EventDropped, at) };
        let state = if state.0 > LAST_STATE { ThreadState::BLOCKED.0 } else { state.0 };
        if let Some((outgoing, incoming)) = legacy(outgoing).zip(legacy(incoming))
            && let Ok(cpu) = u8::try_from(cpu)
        {
            let [outgoing, incoming] = [outgoing, incoming]
                .map(|(thread, priority)| (scribe.thread(thread, desk), priority));
            desk.page().records.legacy_switch(ticks(time), cpu, state, outgoing, incoming);
            return;
        }
        self.place(outgoing, desk);
        self.place(incoming, desk);
        scribe.open(at, desk);
        desk.page().records.switch(ticks(time), cpu, state, outgoing.tid.0, incoming.tid.0);
        put(&self.outgoing_weight, weight(outgoing), scribe, desk);
        put(&self.incoming_weight, weight(incoming), scribe, desk);
    }

    #[inline(never)]
    pub(super) fn wakeup(
        &mut self,
        at: Offset,
        Wakeup { time, cpu, woken, waker }: Wakeup,
        scribe: &mut Scribe<'_>,
        desk: &mut impl Desk,
    ) {
        let Ok(cpu) = u16::try_from(cpu.0) else { return desk.count(Loss::EventDropped, at) };
        self.place(woken, desk);
        scribe.open(at, desk);
        desk.page().records.wakeup(ticks(time), cpu, woken.tid.0);
        put(&self.weight, weight(woken), scribe, desk);
        put(&self.waker, waker.map(|tid| Value::Koid(tid.0)), scribe, desk);
    }

    #[inline(always)]
    fn place(&mut self, Scheduled { pid, tid, idle, .. }: Scheduled, desk: &mut impl Desk) {
        if let Some(pid) = pid.filter(|_| !idle) {
            let note = |thread| _ = desk.page().findings.scheduled.insert(thread);
            self.placed.get(Thread { pid, tid }, note);
        }
    }
}

/// The thread and its priority, if a legacy switch says all there is to say of it.
#[inline(always)]
fn legacy(Scheduled { pid, tid, priority, idle }: Scheduled) -> Option<(Thread, u8)> {
    let (pid, priority) = (pid?, u8::try_from(priority?).ok()?);
    (idle == (pid == Pid(0) && priority == 0)).then_some((Thread { pid, tid }, priority))
}

#[inline(always)]
fn weight(thread: Scheduled) -> Option<Value<'static>> {
    if thread.idle { Some(IDLE_WEIGHT) } else { thread.priority }.map(int)
}

#[inline(always)]
fn put(name: &TableText, value: Option<Value<'_>>, scribe: &mut Scribe<'_>, desk: &mut impl Desk) {
    if let Some(value) = value {
        let name = scribe.name(Text::Table(name), desk);
        desk.page().records.arg(name, value);
    }
}
