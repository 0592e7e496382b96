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
use crate::flows::OpenFlows;
use crate::json::Numbers;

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
    id: u64,
    latest: u64,
    label: Vec<u8>,
}

/// Gives each event the id and label of its flow.
#[derive(Default)]
struct Linker {
    flows: OpenFlows<OpenFlow>,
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
        let (flow, new) = self.flows.find(event.id, event.pid, event.phase);
        if let Some(earlier_flows) = new {
            flow.id = match earlier_flows {
                0 => event.id,
                nth => scramble(scramble(event.id ^ 1 << 63).wrapping_add(nth)),
            };
            flow.latest = 0;
            event.label.clone_into(&mut flow.label);
        }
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
