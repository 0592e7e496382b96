//! The `profilo` format: an Android app's blocks, counters and Java stacks.
//!
//! As in a real trace, there are about 2.3 counters and 0.4 stack frames for each block.

mod log;
mod stacks;

use std::io;

use fastrand::Rng;

use super::clock::{NS_PER_US, UPTIME_US};
use super::names::Vocabulary;
use super::output::Output;
use super::program::{Frame, Program};
use super::random::{Draw, for_program};
use super::tally::{NameId, SliceStack, Tally};
use super::walker::Walker;
use crate::Truth;
use log::{Entry, Log};
use stacks::Stacks;

const DEFAULT_THREADS: usize = 15;
const PID: u64 = 23_725;
const PROCESS_NAME: &str = "com.example.shop";
/// The header spells this in base 64.
const TRACE_ID: i64 = 1 << 60;
const BLOCK_NAMES: usize = 400;
const POSSIBLE_BLOCK_STACKS: u64 = 3000;
const POSSIBLE_SAMPLED_STACKS: u64 = 50_000;
const MAX_BLOCK_DEPTH: usize = 12;
const MAX_FRAMES: usize = 40;

/// Cpu time, faults, context switches and the wait for a cpu.
const THREAD_COUNTERS: [i64; 5] = [9_240_581, 9_240_646, 9_240_628, 9_240_629, 9_240_626];
/// Cpu time, allocations and their size.
const PROCESS_COUNTERS: [i64; 3] = [9_240_579, 9_240_593, 9_240_594];

/// About what it takes to end a block, and to name a thread.
const END_BYTES: usize = 24;
const THREAD_BYTES: usize = 125;

pub fn generate(threads: Option<usize>, rng: Rng, output: &mut Output) -> io::Result<Truth> {
    let mut app = App::new(rng);
    let count = threads.unwrap_or(DEFAULT_THREADS);
    let mut threads: Vec<_> = (0..count).map(|index| app.spawn(index, count)).collect();
    let mut current = 0;
    while output.has_room(app.unwritten_bytes() + count * THREAD_BYTES) {
        if app.rng.percent(15) {
            current = app.rng.skewed_index(count);
        }
        app.step(&mut threads[current]);
        output.drain_bytes_if_large(&mut app.log.text)?;
    }
    app.stop(&mut threads);
    output.drain_bytes(&mut app.log.text)?;
    Ok(Truth { functions: app.stacks.finish(), ..app.tally.finish() })
}

struct Thread {
    tid: u64,
    name: String,
    entry: Frame,
    /// The open blocks, each with the type of entry that will end it.
    blocks: Vec<(Frame, &'static str)>,
    /// How many blocks end before the next begins.
    unwinding: usize,
    slices: SliceStack,
    walker: Walker,
    counters: [i64; THREAD_COUNTERS.len()],
}

struct App {
    log: Log,
    tally: Tally,
    stacks: Stacks,
    rng: Rng,
    program: Program,
    block_names: Vec<(String, NameId)>,
    counters: [i64; PROCESS_COUNTERS.len()],
    now_us: u64,
}

impl App {
    fn new(rng: Rng) -> Self {
        let mut tally = Tally::new();
        let names = Vocabulary::new().functions(&mut for_program(), BLOCK_NAMES);
        let header =
            format!("dt\nver|3\nid|BAAAAAAAAAA\nprec|6\npid|{PID}\narch|aarch64\nos|Android9\n\n");
        let mut app = Self {
            log: Log::new(header),
            block_names: names
                .into_iter()
                .map(|name| (name.clone(), tally.intern(&name)))
                .collect(),
            tally,
            stacks: Stacks::new(),
            program: Program::new(),
            rng,
            counters: Default::default(),
            now_us: UPTIME_US,
        };
        let entry = app.tick(PID);
        app.log.standard("TRACE_START", Entry { arg3: TRACE_ID, ..entry });
        let list = app.log.standard("PROCESS_LIST", entry);
        app.log.pair(list, "processes", &format!("{PROCESS_NAME}({PID})"));
        app.tally.name_process(PID, PROCESS_NAME);
        app
    }

    fn spawn(&self, index: usize, count: usize) -> Thread {
        Thread {
            tid: PID + index as u64,
            name: if index == 0 { "example.shop".to_owned() } else { format!("worker-{index}") },
            entry: self.program.entry(index, count, POSSIBLE_BLOCK_STACKS),
            blocks: Vec::new(),
            unwinding: 0,
            slices: SliceStack::default(),
            walker: Walker::new(
                self.program.entry(index, count, POSSIBLE_SAMPLED_STACKS),
                MAX_FRAMES,
            ),
            counters: Default::default(),
        }
    }

    fn unwritten_bytes(&self) -> usize {
        self.log.text.len() + self.stacks.waiting_bytes() + self.tally.open_slices() * END_BYTES
    }

    /// An entry at a new time, so that no order depends on how ties are broken.
    fn tick(&mut self, tid: u64) -> Entry {
        self.now_us += self.rng.u64(1..300);
        self.tally.observe(self.now_us * NS_PER_US);
        Entry { time_us: self.now_us, tid, ..Entry::default() }
    }

    fn step(&mut self, thread: &mut Thread) {
        match self.rng.index(1000) {
            0..6 => self.sample(thread),
            6..540 => self.count(thread),
            _ => self.begin_or_end(thread),
        }
        if self.stacks.is_due(self.now_us) {
            self.stacks.flush(&mut self.log);
        }
    }

    fn sample(&mut self, thread: &mut Thread) {
        thread.walker.advance(&self.program, &mut self.rng);
        let entry = self.tick(thread.tid);
        self.stacks.sample(entry, &thread.walker);
        self.tally.truth.counts.samples += 1;
    }

    fn count(&mut self, thread: &mut Thread) {
        let of_process = self.rng.percent(20);
        let entry = self.tick(if of_process { PID } else { thread.tid });
        let (ids, values): (&[i64], &mut [i64]) = if of_process {
            (&PROCESS_COUNTERS, &mut self.counters)
        } else {
            (&THREAD_COUNTERS, &mut thread.counters)
        };
        let index = self.rng.index(ids.len());
        values[index] += self.rng.i64(0..20);
        self.log.standard("COUNTER", Entry { arg1: ids[index], arg3: values[index], ..entry });
        self.tally.truth.counts.counters += 1;
    }

    fn begin_or_end(&mut self, thread: &mut Thread) {
        let Some(&(caller, _)) = thread.blocks.last() else {
            thread.unwinding = 0;
            return self.begin(thread, thread.entry);
        };
        if thread.unwinding == 0 {
            if thread.blocks.len() < MAX_BLOCK_DEPTH
                && let Some((_, callee)) = self.program.call(&mut self.rng, caller)
            {
                return self.begin(thread, callee);
            }
            thread.unwinding = self.rng.heavy_tailed();
        }
        thread.unwinding -= 1;
        self.end(thread);
    }

    fn begin(&mut self, thread: &mut Thread, frame: Frame) {
        let index = frame.function % BLOCK_NAMES;
        let (begin, end) = match index % 25 {
            7 => ("IO_START", "IO_END"),
            8 => ("BINDER_START", "BINDER_END"),
            _ => ("MARK_PUSH", "MARK_POP"),
        };
        let entry = self.tick(thread.tid);
        let id = self.log.standard(begin, entry);
        // Other lines can come between an entry and its strings.
        if self.rng.percent(2) {
            self.count(thread);
        }
        let (name, name_id) = &self.block_names[index];
        if index.is_multiple_of(4) {
            self.log.string("STRING_NAME", id, name);
        } else {
            self.log.pair(id, "__name", name);
        }
        self.tally.open(&mut thread.slices, *name_id, entry.time_us * NS_PER_US);
        thread.blocks.push((frame, end));
    }

    fn end(&mut self, thread: &mut Thread) {
        let (_, end) = thread.blocks.pop().expect("a block is open");
        let entry = self.tick(thread.tid);
        self.log.standard(end, entry);
        self.tally.close(&mut thread.slices, entry.time_us * NS_PER_US);
    }

    fn stop(&mut self, threads: &mut [Thread]) {
        for thread in threads.iter_mut() {
            while !thread.blocks.is_empty() {
                self.end(thread);
            }
        }
        self.stacks.flush(&mut self.log);
        let entry = Entry { arg3: TRACE_ID, ..self.tick(PID) };
        self.log.standard("TRACE_PRE_END", entry);
        for thread in threads {
            let entry = self.tick(PID);
            let id = self.log.standard("TRACE_THREAD_NAME", entry);
            self.log.pair(id, &thread.tid.to_string(), &thread.name);
            let nice = *self.rng.pick(&[0, 0, -4, 10]);
            self.log.standard("TRACE_THREAD_PRI", Entry { tid: thread.tid, arg3: nice, ..entry });
            self.tally.name_thread(PID, thread.tid, &thread.name);
        }
        let entry = Entry { arg3: TRACE_ID, ..self.tick(PID) };
        self.log.standard("TRACE_END", entry);
    }
}
