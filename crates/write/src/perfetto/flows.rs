//! Flows, as ids on the slices that their arrows join.
//!
//! Perfetto links the slices that share an id in the order of their starts, which need not be the
//! order of the flow's events. So each arrow has an id of its own, and that needs the events of each
//! flow in time order: they are sorted by id, linked, and only then given to their threads.

use std::ops::ControlFlow;

use tracemill_engine::pack::{scramble, time_word, word_time};
use tracemill_engine::pipeline::{self, Outbox, Worker};
use tracemill_engine::sort::{Merge, Row, RunWriter};
use tracemill_engine::stacks::{Attacher, Attachment, Gathering, Label, sort_memory};
use tracemill_engine::{Buffer, Context, Result, Stage};
use tracemill_model::{Event, Losses, Nanos, Offset, Phase, Thread};

use super::schema::event;
use crate::flows::{OpenFlows, PHASES, lane};
use crate::protobuf::Protobuf;

const JOB_ROWS: usize = 4096;

/// One worker's flow events.
pub(super) struct FlowEvents<'s, 'a>(pub(super) RunWriter<'s, 'a>);

impl FlowEvents<'_, '_> {
    #[inline(never)]
    pub(super) fn push(
        &mut self,
        at: Offset,
        Event { time, thread, .. }: Event<'_>,
        (phase, id): (Phase, u64),
        label: Label,
    ) -> Result<()> {
        let values = [phase as u64 | u64::from(label.0) << 2, thread.tid.0];
        let payload = &thread.pid.0.to_le_bytes();
        self.0.push(lane(id), Row { key: [id, time_word(time), at.0], values, payload })
    }

    pub(super) fn between_chunks(&mut self) -> Result<()> {
        self.0.flush_if_nearly_full()
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.0.flush()
    }
}

/// An arrow, by the number of the event that it leaves.
#[derive(Clone, Copy)]
struct Arrow(u64);

/// An event with the arrows that reach and leave it.
struct Linked {
    thread: Thread,
    time: Nanos,
    at: Offset,
    phase: Phase,
    label: Label,
    arrows: [Option<Arrow>; 2],
}

/// Attaches the arrows of the `sorted` events to their slices.
pub(super) fn link(
    context: &Context,
    mut sorted: Merge<'_>,
    gathering: &Gathering<'_>,
) -> Result<()> {
    let (mut flows, mut count) = (OpenFlows::<Option<Arrow>>::default(), 0);
    let next_job = || {
        let mut job = Vec::with_capacity(JOB_ROWS);
        sorted.read(|_, Row { key: [id, time, at], values: [about, tid], payload }| {
            let pid = u64::from_le_bytes(payload.try_into().expect("eight bytes"));
            let (phase, label) = (PHASES[about as usize & 3], Label((about >> 2) as u32));
            count += 1;
            let leaving = matches!(phase, Phase::Begin | Phase::Step).then_some(Arrow(count));
            let (latest, new) = flows.find(id, pid, phase);
            let arrows = [std::mem::replace(latest, leaving).filter(|_| new.is_none()), leaving];
            if arrows.iter().any(Option::is_some) {
                let (thread, time, at) = (Thread::new(pid, tid), word_time(time), Offset(at));
                job.push(Linked { thread, time, at, phase, label, arrows });
            }
            if job.len() < JOB_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let (done, total) = sorted.progress();
        context.progress(Stage::Ordering, done, Some(total));
        Ok((!job.is_empty()).then_some(job))
    };
    let new_worker = || Attaching(gathering.attacher(sort_memory(context)), Buffer::default());
    pipeline::run(context, next_job, new_worker, |()| Ok(()))
}

struct Attaching<'s, 'a>(Attacher<'s, 'a>, Buffer);

impl Worker<Vec<Linked>, ()> for Attaching<'_, '_> {
    fn work(&mut self, job: Vec<Linked>, _: &mut Outbox<'_, ()>) -> Result<()> {
        let Self(attacher, bytes) = self;
        for Linked { thread, time, at, phase, label, arrows } in job {
            bytes.truncate(0);
            for Arrow(number) in arrows.into_iter().flatten() {
                // Far from the small ids that the packets in blobs may use.
                bytes.fixed64(event::FLOW_IDS, scramble(number));
            }
            let is_for_next = phase == Phase::EndAtNext;
            attacher.attach(Attachment { thread, time, at, is_for_next, label, bytes })?;
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Losses) -> Result<()> {
        self.0.finish()
    }
}
