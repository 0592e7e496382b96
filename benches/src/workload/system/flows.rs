//! Flows between the services' slices.
//!
//! Any thread may take up any flow, so most cross providers, and their events reach the file in
//! the order that buffers fill.

use super::service::FLOW_NAMES;
use super::user::{Form, Moment};
use super::{CPUS, Machine};
use crate::encoder::EventKind;
use crate::workload::random::Draw;
use crate::workload::tally::OpenSlice;

const MAX_IN_PROGRESS: usize = 16;
const STEP_PERCENT: u32 = 30;
const RENAMED_END_PERCENT: u32 = 10;
const REUSED_ID_PERCENT: u32 = 15;

#[derive(Default)]
pub struct Flows {
    in_progress: Vec<Flow>,
    last_id: u64,
    /// The id of a flow that has ended.
    free_id: Option<u64>,
}

struct Flow {
    id: u64,
    /// An index into `FLOW_NAMES`.
    name: usize,
    /// Where its latest event was.
    slice: OpenSlice,
}

impl Flows {
    pub fn in_progress(&self) -> usize {
        self.in_progress.len()
    }
}

impl Machine {
    /// Begins, continues or ends a flow in the thread's innermost slice.
    pub(super) fn flow_event(&mut self, at: Moment) {
        let index = self.rng.index(MAX_IN_PROGRESS);
        match self.flows.in_progress.get(index) {
            None => self.begin_flow(at),
            // Perfetto turns an arrow around if its target slice started before its source.
            Some(flow) if flow.slice.start_ns >= self.enclosing_slice(at).start_ns => {
                self.open_slice(at, Form::Complete)
            }
            Some(_) => {
                let flow = self.flows.in_progress.swap_remove(index);
                if self.rng.percent(STEP_PERCENT) {
                    self.step_flow(at, flow);
                } else {
                    self.end_flow(at, &flow);
                }
            }
        }
    }

    /// Ends each flow in progress in a slice of its own.
    pub(super) fn end_flows(&mut self) {
        let thread = CPUS;
        while let Some(flow) = self.flows.in_progress.pop() {
            self.force_onto_cpu(thread);
            let at = self.next_moment(thread);
            self.open_slice(at, Form::Complete);
            let at = self.next_moment(thread);
            self.end_flow(at, &flow);
            self.end_user_work(thread);
        }
    }

    fn begin_flow(&mut self, at: Moment) {
        let reused = self.flows.free_id.take_if(|_| self.rng.percent(REUSED_ID_PERCENT));
        let id = reused.unwrap_or_else(|| {
            self.flows.last_id += 1;
            self.flows.last_id
        });
        let name = self.rng.index(FLOW_NAMES.len());
        let slice = self.write_flow(at, EventKind::FlowBegin(id), name);
        self.flows.in_progress.push(Flow { id, name, slice });
    }

    fn step_flow(&mut self, at: Moment, flow: Flow) {
        let slice = self.write_flow(at, EventKind::FlowStep(flow.id), flow.name);
        self.tally.arrow(flow.slice.name, slice.name);
        self.flows.in_progress.push(Flow { slice, ..flow });
    }

    fn end_flow(&mut self, at: Moment, flow: &Flow) {
        let renamed = self.rng.percent(RENAMED_END_PERCENT);
        let name = (flow.name + usize::from(renamed)) % FLOW_NAMES.len();
        let slice = self.write_flow(at, EventKind::FlowEnd(flow.id), name);
        self.tally.arrow(flow.slice.name, slice.name);
        self.flows.free_id = Some(flow.id);
    }

    /// Returns the slice that the event attaches to.
    fn write_flow(&mut self, at: Moment, kind: EventKind, name: usize) -> OpenSlice {
        let service = &mut self.services[at.service];
        service.event(kind, at.time.ticks, at.thread_slot, service.flows[name]);
        self.tally.truth.counts.flow_events += 1;
        self.enclosing_slice(at)
    }

    fn enclosing_slice(&self, at: Moment) -> OpenSlice {
        self.threads[at.thread].slices.innermost().expect("flow events lie inside slices")
    }
}
