//! Flow rows, which are written after the others.
//!
//! Viewers link flow events by id, category and name, and Perfetto never frees an id. A trace
//! reuses ids, keeps them apart by process, and names each end as it likes. Only time order tells
//! which events belong together, so they are sorted, and each flow gets its own id and one name.

use std::ops::ControlFlow;

use tracemill_engine::pack::scramble;
use tracemill_engine::pipeline::{self, Outbox};
use tracemill_engine::sort::{Key, Merge, Row};
use tracemill_engine::{Buffer, Context, Result, Stage};
use tracemill_model::{Nanos, Phase};

use super::flow_events::{Amendment, FlowEvent};
use crate::json::Numbers;

/// How many processes can have a flow of one id under way before the oldest is given up.
const MOST_SHARERS: usize = 1024;
const JOB_ROWS: usize = 4096;
const JOB_BYTES: usize = 256 << 10;

pub(super) fn write(
    context: &Context,
    mut sorted: Merge<'_>,
    snippets: &[Box<[u8]>],
    mut emit: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let mut linker = Linker::default();
    let next_job = || {
        let mut job = Job { rows: Vec::with_capacity(JOB_ROWS), bytes: Vec::new() };
        sorted.read(|_, row| {
            linker.link(row, snippets, &mut job);
            if job.rows.len() < JOB_ROWS && job.bytes.len() < JOB_BYTES {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        let (done, total) = sorted.progress();
        context.progress(Stage::Ordering, done, Some(total));
        Ok((!job.rows.is_empty()).then_some(job))
    };
    let render = |job: Job, out: &mut Outbox<'_, Buffer>| {
        let mut bytes = &job.bytes[..];
        for &Linked { key, values, lengths, id, time } in &job.rows {
            let (slice_row, payload, flow_label);
            (slice_row, bytes) = bytes.split_at(lengths[0] as usize);
            (payload, bytes) = bytes.split_at(lengths[1] as usize);
            (flow_label, bytes) = bytes.split_at(lengths[2] as usize);
            if !slice_row.is_empty() {
                out.piece.put(slice_row);
            }
            put_row(
                &FlowEvent::read(Row { key, values, payload }, snippets),
                id,
                time,
                flow_label,
                &mut out.piece,
            );
            out.send_if_full();
        }
        Ok(())
    };
    pipeline::run(context, next_job, || render, |text: &mut Buffer| emit(text))
}

/// Events to render.
struct Job {
    rows: Vec<Linked>,
    /// For each, the row that goes before it, its payload, and its flow's label if not its own.
    bytes: Vec<u8>,
}

/// A sorted row, with the id and time to write.
struct Linked {
    key: Key,
    values: [u64; 2],
    lengths: [u32; 3],
    id: u64,
    time: u64,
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
    /// The first `open` are under way, oldest first. The rest keep their allocations.
    flows: Vec<OpenFlow>,
    open: usize,
    /// For the next event.
    amendment: Option<Amendment>,
}

impl Linker {
    #[inline(always)]
    fn link(&mut self, row: Row<'_>, snippets: &[Box<[u8]>], job: &mut Job) {
        let (earlier, slice_row) =
            match std::mem::replace(&mut self.amendment, Amendment::read(row)) {
                _ if self.amendment.is_some() => return,
                Some(Amendment::After(slice_row)) => (false, slice_row),
                amendment => (amendment.is_some(), Vec::new()),
            };
        let event = FlowEvent::read(row, snippets);
        let index = self.find(&event);
        let flow = &mut self.flows[index];
        flow.latest = event.time - u64::from(earlier && event.time > flow.latest);
        let label = if event.phase == Phase::Begin || flow.label == event.label {
            &[][..]
        } else {
            &flow.label
        };
        let texts = [&slice_row, row.payload, label];
        let lengths = texts.map(|text| text.len() as u32);
        if lengths != [0; 3] {
            texts.iter().for_each(|text| job.bytes.extend_from_slice(text));
        }
        job.rows.push(Linked {
            key: row.key,
            values: row.values,
            lengths,
            id: flow.id,
            time: flow.latest,
        });
        if matches!(event.phase, Phase::End | Phase::EndAtNext) {
            self.close(index);
        }
    }

    /// The flow that an event belongs to: a new one, its own process's, or else the latest.
    #[inline(always)]
    fn find(&mut self, event: &FlowEvent<'_>) -> usize {
        if self.id.replace(event.id) != Some(event.id) {
            (self.open, self.flows_so_far) = (0, 0);
        }
        let own = self.flows[..self.open].iter().rposition(|flow| flow.pid == event.pid);
        if event.phase != Phase::Begin
            && let Some(index) = own.or(self.open.checked_sub(1))
        {
            return index;
        }
        if let Some(abandoned) = own.or((self.open == MOST_SHARERS).then_some(0)) {
            self.close(abandoned);
        }
        if self.open == self.flows.len() {
            self.flows.push(OpenFlow::default());
        }
        let flow = &mut self.flows[self.open];
        flow.id = match self.flows_so_far {
            0 => event.id,
            nth => scramble(scramble(event.id ^ 1 << 63).wrapping_add(nth)),
        };
        (flow.pid, flow.latest) = (event.pid, 0);
        event.label.clone_into(&mut flow.label);
        self.flows_so_far += 1;
        self.open += 1;
        self.open - 1
    }

    #[inline(always)]
    fn close(&mut self, index: usize) {
        if index + 1 < self.open {
            self.flows[index..self.open].rotate_left(1);
        }
        self.open -= 1;
    }
}

#[inline(always)]
fn put_row(event: &FlowEvent<'_>, id: u64, time: u64, flow_label: &[u8], text: &mut Buffer) {
    let mut room = text.room(384 + flow_label.len() + event.label.len() + event.args.len());
    room.put(",\n{");
    room.put(if flow_label.is_empty() { event.label } else { flow_label });
    room.put(r#"","ts":"#);
    room.put_micros(Nanos(time as i64));
    room.put(event.thread);
    room.put(r#","ph":""#);
    room.put([b"stff"[event.phase as usize]]);
    room.put_prefix(br#"","bp":"e"#, if event.phase == Phase::End { 9 } else { 0 });
    room.put(r#"","id":"0x"#);
    room.put_hex(id);
    if id != event.id {
        room.put(r#"","Id":"0x"#);
        room.put_hex(event.id);
    }
    if !flow_label.is_empty() {
        room.put(r#"","#);
        capitalise(event.label, room.spare(event.label.len()));
        room.advance(event.label.len());
    }
    room.put("\"");
    if time != event.time {
        room.put(r#","Ts":"#);
        room.put_micros(Nanos(event.time as i64));
    }
    if !event.args.is_empty() {
        room.put(event.args);
    }
    room.put("}");
}

fn capitalise(label: &[u8], spare: &mut [u8]) {
    spare.copy_from_slice(label);
    let name = memchr::memmem::find(label, br#","name":"#).expect("a label has a name");
    (spare[1], spare[name + 2]) = (b'C', b'N');
}
