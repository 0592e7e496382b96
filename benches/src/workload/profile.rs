//! The `profile` shape: what Fuchsia's sampling profiler writes.

use std::io;

use fastrand::Rng;

use super::clock::{TickRate, Timestamp, UPTIME_NS};
use super::output::Output;
use super::program::{FUNCTIONS, Frame, MAX_CALL_SITES, Program};
use super::random::Draw;
use super::tally::Tally;
use crate::Truth;
use crate::encoder::{Encoder, ObjectType};
use crate::truth::FrameSamples;

const DEFAULT_THREADS: usize = 16;
const CPUS: u64 = 4;
const RATE: TickRate = TickRate::ARM_TIMER;
const PERIOD_NS: u64 = 1_000_000;
const MAX_FRAMES: usize = 64;
const POSSIBLE_STACKS: u64 = 80_000;

const EXECUTABLES: [&str; 3] = ["scenic", "netstack", "audio_core"];
/// Every process loads these, each at its own address.
const LIBRARIES: [&str; 3] = ["libc.so", "libasync.so", "libfdio.so"];
const MODULES: usize = 1 + LIBRARIES.len();
/// What one module record and its mappings take.
const MODULE_BYTES: usize = 240;

/// A function has one sampled address per call site, and one more for when it is the leaf.
const LOCATIONS_PER_FUNCTION: usize = MAX_CALL_SITES + 1;
const FUNCTION_BYTES: u64 = 0x140;
const TEXT_START: u64 = 0x2_3000;
const TEXT_END: u64 = TEXT_START + (FUNCTIONS / MODULES) as u64 * FUNCTION_BYTES;
/// ELF flags and module-relative start and end: read-only data, code, and writable data.
const SEGMENTS: [(u8, u64, u64); 3] =
    [(4, 0, TEXT_START - 0x6c0), (5, TEXT_START, TEXT_END), (6, 0x8_0000, 0x8_4a10)];

pub fn generate(threads: Option<usize>, rng: Rng, output: &mut Output) -> io::Result<Truth> {
    let mut profiler = Profiler::new(threads.unwrap_or(DEFAULT_THREADS), rng);
    let trailer_bytes = profiler.processes.len() * MODULES * MODULE_BYTES;
    // Short batches keep even a small trace out of time order.
    let batch = (output.target_bytes() / 4096).clamp(2, 500);
    let mut index = 0;
    while output.has_room(profiler.encoder.len() + trailer_bytes) {
        let cpu = index / batch % CPUS;
        let period = index / (batch * CPUS) * batch + index % batch;
        // Cpus fire at different phases, so no thread is sampled twice at one time.
        let phase_ns = cpu * PERIOD_NS / CPUS + profiler.rng.u64(..20_000);
        profiler.sample(RATE.timestamp(UPTIME_NS + period * PERIOD_NS + phase_ns));
        output.drain_if_large(&mut profiler.encoder)?;
        index += 1;
    }
    profiler.write_modules();
    output.drain(&mut profiler.encoder)?;
    Ok(profiler.finish())
}

/// A code address, independent of where any process loaded it.
#[derive(Clone, Copy)]
struct Location(usize);

impl Location {
    fn new(function: usize, call_site: usize) -> Self {
        Self(function * LOCATIONS_PER_FUNCTION + call_site)
    }

    fn module_and_offset(self) -> (usize, u64) {
        let (function, site) = (self.0 / LOCATIONS_PER_FUNCTION, self.0 % LOCATIONS_PER_FUNCTION);
        let within_text = (function / MODULES) as u64 * FUNCTION_BYTES + 0x1c + site as u64 * 0x34;
        (function % MODULES, TEXT_START + within_text)
    }
}

#[derive(Clone, Copy, Default)]
struct Hits {
    samples: FrameSamples,
    /// The last sample that counted here, so that recursion counts once.
    last_sample: u64,
}

struct Process {
    pid: u64,
    executable: &'static str,
    load_bases: [u64; MODULES],
    /// Indexed by location.
    hits: Vec<Hits>,
}

impl Process {
    fn module_name(&self, module: usize) -> &'static str {
        module.checked_sub(1).map_or(self.executable, |library| LIBRARIES[library])
    }
}

struct Thread {
    tid: u64,
    process: usize,
    entry: Frame,
    named: bool,
}

struct Profiler {
    encoder: Encoder,
    tally: Tally,
    rng: Rng,
    program: Program,
    processes: Vec<Process>,
    threads: Vec<Thread>,
    first_sample_ticks: Option<u64>,
    addresses: Vec<u64>,
}

impl Profiler {
    fn new(thread_count: usize, mut rng: Rng) -> Self {
        let program = Program::new();
        let processes: Vec<_> = (0..thread_count.min(EXECUTABLES.len()))
            .map(|index| Process {
                pid: 3000 + index as u64,
                executable: EXECUTABLES[index],
                load_bases: std::array::from_fn(|module| {
                    ((module as u64 + 1) << 40) + (rng.u64(..1 << 27) << 12)
                }),
                hits: vec![Hits::default(); FUNCTIONS * LOCATIONS_PER_FUNCTION],
            })
            .collect();
        let threads = (0..thread_count)
            .map(|index| Thread {
                tid: 3100 + index as u64,
                process: index % processes.len(),
                entry: program.entry(index, thread_count, POSSIBLE_STACKS),
                named: false,
            })
            .collect();
        let mut encoder = Encoder::new();
        encoder.magic().initialization(RATE.0);
        Self {
            encoder,
            tally: Tally::new(),
            rng,
            program,
            processes,
            threads,
            first_sample_ticks: None,
            addresses: Vec::new(),
        }
    }

    fn sample(&mut self, time: Timestamp) {
        let index = self.rng.skewed_index(self.threads.len());
        if !self.threads[index].named {
            self.introduce(index);
        }
        self.first_sample_ticks.get_or_insert(time.ticks);
        self.tally.observe(time.ns);
        self.tally.truth.counts.samples += 1;
        let sample = self.tally.truth.counts.samples;

        let thread = &self.threads[index];
        let process = &mut self.processes[thread.process];
        let mut visit = |location: Location| {
            let hits = &mut process.hits[location.0];
            hits.samples.total_samples += u64::from(hits.last_sample != sample);
            hits.last_sample = sample;
            let (module, offset) = location.module_and_offset();
            process.load_bases[module] + offset
        };
        self.addresses.clear();
        let mut frame = thread.entry;
        while self.addresses.len() + 1 < MAX_FRAMES
            && let Some((site, callee)) = self.program.call(&mut self.rng, frame)
        {
            self.addresses.push(visit(Location::new(frame.function, site)));
            frame = callee;
        }
        let leaf = Location::new(frame.function, MAX_CALL_SITES);
        self.addresses.push(visit(leaf));
        process.hits[leaf.0].samples.self_samples += 1;
        self.addresses.reverse();
        self.encoder.backtrace(time.ticks, (process.pid, thread.tid), &self.addresses);
    }

    fn introduce(&mut self, index: usize) {
        let thread = &mut self.threads[index];
        let Process { pid, executable, .. } = self.processes[thread.process];
        if !self.tally.truth.processes.contains_key(&pid) {
            let name = format!("{executable}.cm");
            self.encoder.process_name(pid, &name);
            self.tally.name_process(pid, &name);
        }
        let name = format!("{executable} loop {index}");
        self.encoder.kernel_object(ObjectType::THREAD, thread.tid, &name);
        self.tally.name_thread(pid, thread.tid, &name);
        thread.named = true;
    }

    fn write_modules(&mut self) {
        let Some(time) = self.first_sample_ticks else {
            return;
        };
        let sampled = |process: &&Process| self.tally.truth.processes.contains_key(&process.pid);
        let mut id = 0;
        for process in self.processes.iter().filter(sampled) {
            let owner = (process.pid, 0);
            for (module, base) in process.load_bases.into_iter().enumerate() {
                let name = process.module_name(module);
                self.encoder.module(time, owner, id, name, &build_id(name));
                for (flags, start, end) in SEGMENTS {
                    self.encoder.mapping(time, owner, id, flags, base + start..base + end, start);
                }
                id += 1;
            }
        }
    }

    fn finish(self) -> Truth {
        let mut truth = self.tally.finish();
        for process in &self.processes {
            for (location, hits) in process.hits.iter().enumerate() {
                if hits.samples.total_samples > 0 {
                    let (module, offset) = Location(location).module_and_offset();
                    let label = format!("{}+{offset:#x}", process.module_name(module));
                    let frame = truth.frames.entry(label).or_default();
                    frame.self_samples += hits.samples.self_samples;
                    frame.total_samples += hits.samples.total_samples;
                }
            }
        }
        truth
    }
}

/// Depends only on the name, so a library has the same id in every process.
fn build_id(module_name: &str) -> [u8; 20] {
    let seed = module_name.bytes().fold(0_u64, |seed, byte| seed.rotate_left(7) ^ u64::from(byte));
    let mut rng = Rng::with_seed(seed);
    std::array::from_fn(|_| rng.u8(..))
}
