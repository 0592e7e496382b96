//! The `perf-script` format: what `perf script` prints of `perf record -g`.

use std::io::{self, Write};

use fastrand::Rng;

use super::clock::{NS_PER_US, UPTIME_US};
use super::names::{Method, Vocabulary};
use super::output::Output;
use super::program::{FUNCTIONS, Program};
use super::random::{Draw, for_program};
use super::sample_tally::SampleTally;
use super::walker::Walker;
use crate::Truth;
use crate::truth::Thread;

const THREADS: usize = 8;
const STACKS: u64 = 1_000_000;
/// Where the kernel stops a walk of frame pointers.
const MAX_DEPTH: usize = 127;
const FIRST_TID: usize = 4100;
const PERIOD_US: u64 = 250;
const FUNCTION_BYTES: usize = 0x400;
const CALL_BYTES: usize = 0x3b;
/// How many instructions of a function are ever the sampled one.
const HOT_INSTRUCTIONS: usize = 16;
const OBJECTS: [&str; 3] =
    ["/usr/bin/server", "/usr/lib/x86_64-linux-gnu/libengine.so.3", "/opt/app/libc.so.6"];

pub fn generate(threads: Option<usize>, mut rng: Rng, output: &mut Output) -> io::Result<Truth> {
    let threads = threads.unwrap_or(THREADS);
    let name =
        |Method { module, class, verb, object }| format!("{module}::{class}::{verb}{object}");
    let names = Vec::from_iter(
        Vocabulary::new().methods(&mut for_program(), FUNCTIONS).into_iter().map(name),
    );
    let program = Program::new();
    let walker = |thread| Walker::new(program.entry(thread, threads, STACKS), MAX_DEPTH);
    let mut walkers = Vec::from_iter((0..threads).map(walker));

    let (mut text, mut tally) = (Vec::new(), SampleTally::new(FUNCTIONS));
    let mut truth = Truth { start_ns: UPTIME_US * NS_PER_US, ..Truth::default() };
    while truth.counts.samples == 0 || output.has_room(text.len()) {
        let thread = rng.index(threads);
        let (walker, tid) = (&mut walkers[thread], (FIRST_TID + thread) as u64);
        walker.advance(&program, &mut rng);
        let now_us = UPTIME_US + truth.counts.samples * PERIOD_US;
        let period_ns = PERIOD_US * NS_PER_US + rng.u64(..100);
        let named = || Thread { pid: tid, name: format!("worker {thread}"), ..Thread::default() };
        let command = &truth.threads.entry(tid).or_insert_with(named).name;
        let (seconds, micros) = (now_us / 1_000_000, now_us % 1_000_000);
        writeln!(text, "{command} {tid:5} {seconds:5}.{micros:06}: {period_ns:10} cpu-clock: ")?;

        let mut offset = 4 * rng.skewed_index(HOT_INSTRUCTIONS);
        for call in walker.stack().iter().rev() {
            let function = call.frame.function;
            let (address, object) =
                (function * FUNCTION_BYTES + offset, OBJECTS[function % OBJECTS.len()]);
            writeln!(text, "\t{address:16x} {}+{offset:#x} ({object})", names[function])?;
            offset = (call.site + 1) * CALL_BYTES;
        }
        text.push(b'\n');
        tally.add(walker.functions().rev(), 1, period_ns);
        truth.counts.samples += 1;
        truth.end_ns = now_us * NS_PER_US;
        output.drain_bytes_if_large(&mut text)?;
    }
    output.drain_bytes(&mut text)?;
    Ok(Truth { functions: tally.finish(names.into_iter()), ..truth })
}
