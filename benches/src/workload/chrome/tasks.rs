//! Plans a thread's next task whole, because a complete event is written before its children.

use std::collections::VecDeque;

use fastrand::Rng;

use super::event::{CATEGORIES, Event, Phase};
use crate::workload::clock::{NS_PER_US, UPTIME_US};
use crate::workload::program::{Frame, Program};
use crate::workload::random::Draw;
use crate::workload::tally::{NameId, SliceStack, Tally};

const MAX_DEPTH: usize = 24;
const MAX_TASK_SLICES: usize = 200;
const MAX_INBOX: usize = 8;
const POSSIBLE_STACKS: u64 = 80_000;
/// One function in this many is written as a begin and an end.
const PAIRED_EVERY: usize = 10;

/// An event's category and name.
type Label<'a> = (&'a str, &'a str);
const FLOW: Label = ("toplevel.flow", "PostTask");
const ASYNC: Label = ("cc,benchmark", "PipelineReporter");
const COUNTER: Label = ("v8", "HeapUsed");
const INSTANT: Label = ("devtools.timeline", "ScheduleStyleUpdate");

/// What an earlier task left for a later one to end.
#[derive(Clone, Copy)]
enum Message {
    Flow { id: u64, source: NameId },
    Async { id: u64 },
}

struct Thread<'a> {
    entry: Frame,
    now_us: u64,
    /// In order of time.
    planned: VecDeque<Event<'a>>,
    /// Each with the time at which it was sent.
    inbox: VecDeque<(u64, Message)>,
    slices: SliceStack,
}

pub struct Planner<'a> {
    pub tally: Tally,
    rng: Rng,
    program: Program,
    names: Vec<(&'a str, NameId)>,
    threads: Vec<Thread<'a>>,
    last_id: u64,
    /// The events that are planned, and those that will end the messages.
    owed_events: usize,
}

impl<'a> Planner<'a> {
    pub fn new(names: &'a [String], threads: usize, rng: Rng) -> Self {
        let (mut tally, program) = (Tally::new(), Program::new());
        let thread = |index| Thread {
            entry: program.entry(index, threads, POSSIBLE_STACKS),
            now_us: UPTIME_US,
            planned: VecDeque::new(),
            inbox: VecDeque::new(),
            slices: SliceStack::default(),
        };
        Self {
            names: names.iter().map(|name| (name.as_str(), tally.intern(name))).collect(),
            threads: (0..threads).map(thread).collect(),
            tally,
            rng,
            program,
            last_id: 0,
            owed_events: 0,
        }
    }

    pub fn owed_events(&self) -> usize {
        self.owed_events
    }

    /// A thread's next event. New tasks have at most `room` slices, and with no room a thread only
    /// ends what others began.
    pub fn next_event(&mut self, thread: usize, room: usize) -> Option<Event<'a>> {
        let Thread { planned, inbox, .. } = &self.threads[thread];
        if planned.is_empty() && (room > 0 || !inbox.is_empty()) {
            // Later threads idle for longer, so that the first few do most of the work.
            self.threads[thread].now_us += self.rng.u64(..400 * (thread as u64 + 1));
            let slices = (8 * self.rng.heavy_tailed()).min(MAX_TASK_SLICES);
            self.slice(thread, self.threads[thread].entry, 0, &mut slices.min(room));
        }
        let event = self.threads[thread].planned.pop_front()?;
        self.owed_events -= 1;
        Some(event)
    }

    fn slice(&mut self, thread: usize, frame: Frame, depth: usize, slices_left: &mut usize) {
        let (name, id) = self.names[frame.function];
        let label = (CATEGORIES[frame.function % CATEGORIES.len()], name);
        let position = self.threads[thread].planned.len();
        let start_us = self.plan(thread, Phase::Begin, label);
        self.tally.open(&mut self.threads[thread].slices, id, start_us * NS_PER_US);
        if depth == 0 {
            self.receive(thread, id);
        }
        if *slices_left > 0 {
            *slices_left -= 1;
            self.decorate(thread, id);
        }
        while *slices_left > 0
            && depth + 1 < MAX_DEPTH
            && self.rng.percent(if depth == 0 { 90 } else { 60 })
            && let Some((_, callee)) = self.program.call(&mut self.rng, frame)
        {
            self.slice(thread, callee, depth + 1, slices_left);
        }
        let end_us = if frame.function % PAIRED_EVERY == PAIRED_EVERY - 1 {
            self.plan(thread, Phase::End, label)
        } else {
            let end_us = self.tick(thread);
            let duration_us = end_us - start_us;
            self.threads[thread].planned[position].phase = Phase::Complete { duration_us };
            end_us
        };
        self.tally.close(&mut self.threads[thread].slices, end_us * NS_PER_US);
    }

    /// Sometimes puts an event of another kind in the slice that has just begun.
    fn decorate(&mut self, thread: usize, slice: NameId) {
        let id = self.last_id + 1;
        let (target, phase, label, message) = match self.rng.index(100) {
            0..15 => {
                self.plan(thread, Phase::Instant, INSTANT);
                self.tally.truth.counts.instants += 1;
                return;
            }
            15..18 => {
                let value = self.rng.u64(1 << 20..1 << 26);
                self.plan(thread, Phase::Counter { value }, COUNTER);
                self.tally.truth.counts.counters += 1;
                return;
            }
            18..25 => (thread, Phase::AsyncBegin { id }, ASYNC, Message::Async { id }),
            25..40 => {
                let target = self.rng.skewed_index(self.threads.len());
                (target, Phase::FlowBegin { id }, FLOW, Message::Flow { id, source: slice })
            }
            _ => return,
        };
        if self.threads[target].inbox.len() < MAX_INBOX {
            let sent_us = self.plan(thread, phase, label);
            self.threads[target].inbox.push_back((sent_us, message));
            self.last_id = id;
            self.owed_events += 1;
        }
    }

    fn receive(&mut self, thread: usize, slice: NameId) {
        // Threads are planned ahead by different amounts, so a message may lie in this one's future.
        while let Thread { inbox, now_us, .. } = &mut self.threads[thread]
            && let Some((_, message)) = inbox.pop_front_if(|(sent_us, _)| sent_us < now_us)
        {
            self.owed_events -= 1;
            match message {
                Message::Flow { id, source } => {
                    self.plan(thread, Phase::FlowEnd { id }, FLOW);
                    self.tally.truth.counts.flow_events += 2;
                    self.tally.arrow(source, slice);
                }
                Message::Async { id } => {
                    self.plan(thread, Phase::AsyncEnd { id }, ASYNC);
                    self.tally.truth.counts.async_spans += 1;
                }
            }
        }
    }

    /// Returns the event's time.
    fn plan(&mut self, thread: usize, phase: Phase, (category, name): Label<'a>) -> u64 {
        let time_us = self.tick(thread);
        self.threads[thread].planned.push_back(Event { phase, time_us, category, name });
        self.owed_events += 1;
        time_us
    }

    /// Time always moves, so that no nesting depends on how ties are broken.
    fn tick(&mut self, thread: usize) -> u64 {
        self.threads[thread].now_us += self.rng.u64(1..20);
        self.threads[thread].now_us
    }
}
