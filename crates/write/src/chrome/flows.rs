//! Flow rows, which are written after the others.
//!
//! Viewers link flow events by id, category and name, and Perfetto never frees an id. A trace
//! reuses ids, keeps them apart by process, and names each end as it likes. Only time order tells
//! which events belong together, so they are sorted, and each flow gets its own id and one name.

use std::ops::{ControlFlow, Range};

use tracemill_engine::sort::{Merge, Row, RunWriter};
use tracemill_engine::{Buffer, Context, Result, Stage};
use tracemill_model::{Event, Nanos, Offset, Phase, Thread};

use crate::json::Numbers;
use crate::trace_event::{BigInts, ThreadText, put_args, put_label, row_room};

/// Many short lanes sort faster than one long one.
const LANE_BITS: u32 = 8;
/// How many processes can have a flow of one id under way before the oldest is given up.
const MOST_SHARERS: usize = 1024;
const MOVE_EARLIER: u64 = 4;
const WRITE_AT: usize = 256 << 10;

struct PendingFlow {
    at: Offset,
    time: Nanos,
    thread: Thread,
    phase: Phase,
    id: u64,
    may_move: bool,
    moves: bool,
    /// Its category and name, then its thread and arguments.
    text: Range<usize>,
    label_len: usize,
}

/// The flow events of one piece.
#[derive(Default)]
pub(super) struct PendingFlows {
    pub(super) text: Buffer,
    events: Vec<PendingFlow>,
}

impl PendingFlows {
    pub(super) fn len(&self) -> usize {
        self.events.len()
    }

    pub(super) fn clear(&mut self) {
        self.text.truncate(0);
        self.events.clear();
    }

    #[inline(never)]
    pub(super) fn push(
        &mut self,
        at: Offset,
        event: Event<'_>,
        (phase, id): (Phase, u64),
        thread_text: &ThreadText,
        may_move: bool,
    ) {
        let start = self.text.end();
        let mut room = row_room(&mut self.text, event.category, event.name);
        put_label(&mut room, event.category, event.name);
        let label_len = room.end() - start;
        thread_text.put(&mut room);
        drop(room);
        if !event.args.is_empty() {
            put_args(&mut self.text, r#","args":{"#, event.args, BigInts::Quoted, |_| true);
        }
        let (Event { time, thread, .. }, text) = (event, start..self.text.end());
        self.events.push(PendingFlow {
            at,
            time,
            thread,
            phase,
            id,
            may_move,
            moves: false,
            text,
            label_len,
        });
    }

    /// A viewer would take these flow events after the event that followed them at the same time,
    /// and bind them to the wrong slice. One nanosecond earlier they are safe.
    #[cold]
    pub(super) fn move_earlier(&mut self, first: usize, thread: Thread, time: Nanos) {
        for flow in &mut self.events[first..] {
            flow.moves |= flow.may_move && flow.thread == thread && flow.time == time;
        }
    }

    pub(super) fn store(&self, sorter: &mut RunWriter<'_, '_>) -> Result<()> {
        self.events.iter().try_for_each(|flow| {
            let about = flow.phase as u64
                | (u64::from(flow.moves) * MOVE_EARLIER)
                | (flow.label_len as u64) << 3;
            let row = Row {
                key: [flow.id, flow.time.0 as u64, flow.at.0],
                values: [about, flow.thread.pid.0],
                payload: &self.text[flow.text.clone()],
            };
            sorter.push([scramble(flow.id) >> (64 - LANE_BITS), 0], row)
        })
    }
}

fn scramble(id: u64) -> u64 {
    let mixed = (id ^ id >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// A flow that has begun and not ended.
#[derive(Default)]
struct OpenFlow {
    pid: u64,
    id: u64,
    latest: u64,
    label: Vec<u8>,
}

/// Tells apart the flows that share one id.
#[derive(Default)]
struct Linker {
    id: Option<u64>,
    flows_so_far: u64,
    /// Oldest first.
    open: Vec<OpenFlow>,
    spare: Vec<OpenFlow>,
}

impl Linker {
    /// The index in `open` of the flow that an event belongs to: its own process's, or else the latest.
    fn link(&mut self, id: u64, pid: u64, begins: bool, label: &[u8]) -> usize {
        if self.id.replace(id) != Some(id) {
            self.spare.append(&mut self.open);
            self.flows_so_far = 0;
        }
        let own = self.open.iter().rposition(|flow| flow.pid == pid);
        if !begins && let Some(index) = own.or(self.open.len().checked_sub(1)) {
            return index;
        }
        if let Some(abandoned) = own.or((self.open.len() == MOST_SHARERS).then_some(0)) {
            self.close(abandoned);
        }
        let mut flow = self.spare.pop().unwrap_or_default();
        flow.id = if self.flows_so_far == 0 {
            id
        } else {
            scramble(scramble(id ^ 1 << 63).wrapping_add(self.flows_so_far))
        };
        (flow.pid, flow.latest) = (pid, 0);
        label.clone_into(&mut flow.label);
        self.flows_so_far += 1;
        self.open.push(flow);
        self.open.len() - 1
    }

    fn close(&mut self, index: usize) {
        self.spare.push(self.open.remove(index));
    }

    #[inline(always)]
    fn put_row(
        &mut self,
        Row { key: [id, time, _], values: [about, pid], payload }: Row<'_>,
        text: &mut Buffer,
    ) {
        let phase = (about & 3) as usize;
        let (label, rest) = payload.split_at((about >> 3) as usize);
        let index = self.link(id, pid, phase == Phase::Begin as usize, label);
        let flow = &mut self.open[index];
        let moves = about & MOVE_EARLIER != 0 && time > flow.latest;
        flow.latest = time - u64::from(moves);

        let mut room = text.room(256 + flow.label.len() + payload.len());
        room.put(",\n{");
        room.put(&flow.label);
        room.put(r#"","ts":"#);
        room.put_micros(Nanos(flow.latest as i64));
        room.put(r#","ph":""#);
        room.put([b"stf"[phase]]);
        room.put_prefix(br#"","bp":"e"#, if phase == Phase::End as usize { 9 } else { 0 });
        room.put(r#"","id":"0x"#);
        room.put_hex(flow.id);
        if flow.id != id {
            room.put(r#"","Id":"0x"#);
            room.put_hex(id);
        }
        if flow.label != label {
            room.put(r#"","#);
            room.put_with(|spare| put_capitalised(label, spare));
        }
        room.put("\"");
        if moves {
            room.put(r#","Ts":"#);
            room.put_micros(Nanos(time as i64));
        }
        room.put(rest);
        room.put("}");
        if phase == Phase::End as usize {
            self.close(index);
        }
    }
}

fn put_capitalised(label: &[u8], spare: &mut [u8]) -> usize {
    spare[..label.len()].copy_from_slice(label);
    let name = memchr::memmem::find(label, br#","name":"#).expect("a label has a name");
    (spare[1], spare[name + 2]) = (b'C', b'N');
    label.len()
}

pub(super) fn write(
    context: &Context,
    mut flows: Merge<'_>,
    mut emit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let (mut linker, mut text) = (Linker::default(), Buffer::default());
    loop {
        text.truncate(0);
        let more = flows.read(|_, row| {
            linker.put_row(row, &mut text);
            if text.end() < WRITE_AT { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        emit(&text)?;
        if !more {
            return Ok(());
        }
        let (done, total) = flows.progress();
        context.progress(Stage::Ordering, done, Some(total));
    }
}
