//! The `calls` and `stacks` shapes: every call and return of a program, as begins and ends.

use std::io;

use fastrand::Rng;

use super::clock::{NS_PER_SECOND, UPTIME_NS};
use super::names::Vocabulary;
use super::output::Output;
use super::program::{FUNCTIONS, Frame, Program};
use super::random::{Draw, for_program};
use super::tally::{NameId, SliceStack, Tally};
use crate::Truth;
use crate::encoder::{Encoder, EventKind, ThreadRef};

const DEFAULT_THREADS: usize = 4;
const MAX_DEPTH: usize = 200;
const PID: u64 = 4100;
const PROCESS_NAME: &str = "render_server";
const CATEGORY_SLOT: u16 = 1;
const FIRST_NAME_SLOT: u16 = 2;
const EVENT_BYTES: usize = 16;

/// How widely the walk ranges over the program.
pub struct Walk {
    /// The size of the call tree, of which a walk sees only the warmer part.
    possible_stacks: u64,
    /// How many frames return, at least, before the next descent.
    least_unwind: usize,
    /// Set so that one or two records in a hundred redefine a slot.
    name_slots: usize,
}

/// About 100,000 distinct stacks in 500 MB.
pub const REPETITIVE: Walk = Walk { possible_stacks: 200_000, least_unwind: 1, name_slots: 3000 };

/// About 10 million distinct stacks in 500 MB.
pub const DIVERSE: Walk = Walk { possible_stacks: 1 << 44, least_unwind: 6, name_slots: 3650 };

pub fn generate(
    walk: &Walk,
    threads: Option<usize>,
    mut rng: Rng,
    output: &mut Output,
) -> io::Result<Truth> {
    let program = Program::new();
    let mut recorder = Recorder::new(walk.name_slots, &mut rng);
    let count = threads.unwrap_or(DEFAULT_THREADS);
    let mut threads: Vec<_> = (0..count)
        .map(|index| recorder.spawn(index, program.entry(index, count, walk.possible_stacks)))
        .collect();

    let mut current = 0;
    while output.has_room(recorder.encoder.len() + recorder.tally.open_slices() * EVENT_BYTES) {
        if rng.percent(10) {
            current = rng.index(count);
        }
        let thread = &mut threads[current];
        // Heavy-tailed, so the walk mostly loops near the leaves but does return to the top.
        let unwind = walk.least_unwind * rng.heavy_tailed();
        for _ in 0..unwind.min(thread.frames.len()) {
            recorder.leave(thread);
        }
        if thread.frames.is_empty() {
            recorder.enter(thread, thread.entry);
        }
        while thread.frames.len() < MAX_DEPTH
            && let Some(&caller) = thread.frames.last()
            && let Some((_, callee)) = program.call(&mut rng, caller)
        {
            recorder.enter(thread, callee);
        }
        output.drain_if_large(&mut recorder.encoder)?;
    }
    for thread in &mut threads {
        while !thread.frames.is_empty() {
            recorder.leave(thread);
        }
    }
    output.drain(&mut recorder.encoder)?;
    Ok(recorder.tally.finish())
}

struct Thread {
    reference: ThreadRef,
    entry: Frame,
    frames: Vec<Frame>,
    slices: SliceStack,
}

struct Function {
    name: String,
    id: NameId,
    slot: Option<u16>,
}

/// Writes calls and returns, reusing string slots in rotation as a tracing library would.
struct Recorder {
    encoder: Encoder,
    tally: Tally,
    rng: Rng,
    now_ns: u64,
    functions: Vec<Function>,
    slot_owners: Vec<Option<usize>>,
    next_slot: usize,
}

impl Recorder {
    fn new(name_slots: usize, rng: &mut Rng) -> Self {
        let (mut encoder, mut tally) = (Encoder::new(), Tally::new());
        encoder.magic().provider_info(1, "call tracer").initialization(NS_PER_SECOND);
        encoder.string(CATEGORY_SLOT, "function").process_name(PID, PROCESS_NAME);
        tally.name_process(PID, PROCESS_NAME);
        let functions = Vocabulary::new()
            .functions(&mut for_program(), FUNCTIONS)
            .into_iter()
            .map(|name| Function { id: tally.intern(&name), name, slot: None })
            .collect();
        Self {
            encoder,
            tally,
            rng: rng.fork(),
            now_ns: UPTIME_NS,
            functions,
            slot_owners: vec![None; name_slots],
            next_slot: 0,
        }
    }

    fn spawn(&mut self, index: usize, entry: Frame) -> Thread {
        let tid = PID + 1 + index as u64;
        let name = format!("worker-{index}");
        self.encoder.thread_name(PID, tid, &name);
        self.tally.name_thread(PID, tid, &name);
        let reference = match u8::try_from(index + 1) {
            Ok(slot) => {
                self.encoder.thread(slot, PID, tid);
                slot.into()
            }
            Err(_) => (PID, tid).into(),
        };
        Thread { reference, entry, frames: Vec::new(), slices: SliceStack::default() }
    }

    fn enter(&mut self, thread: &mut Thread, frame: Frame) {
        self.event(EventKind::Begin, thread.reference, frame.function);
        self.tally.open(&mut thread.slices, self.functions[frame.function].id, self.now_ns);
        thread.frames.push(frame);
    }

    fn leave(&mut self, thread: &mut Thread) {
        let frame = thread.frames.pop().expect("a call is in progress");
        self.event(EventKind::End, thread.reference, frame.function);
        self.tally.close(&mut thread.slices, self.now_ns);
    }

    fn event(&mut self, kind: EventKind, thread: ThreadRef, function: usize) {
        self.now_ns += self.rng.u64(5..400);
        let slot = self.functions[function].slot.unwrap_or_else(|| self.define(function));
        self.encoder.event(kind, self.now_ns, thread, CATEGORY_SLOT, slot);
    }

    fn define(&mut self, function: usize) -> u16 {
        if let Some(evicted) = self.slot_owners[self.next_slot].replace(function) {
            self.functions[evicted].slot = None;
        }
        let slot = FIRST_NAME_SLOT + self.next_slot as u16;
        self.next_slot = (self.next_slot + 1) % self.slot_owners.len();
        self.functions[function].slot = Some(slot);
        self.encoder.string(slot, &self.functions[function].name);
        slot
    }
}
