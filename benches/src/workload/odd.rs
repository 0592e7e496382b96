//! Small trees of slices, each shape with one property that real traces seldom have and code may
//! take for granted.

use std::io;

use fastrand::Rng;

use super::Shape;
use super::clock::{NS_PER_SECOND, UPTIME_NS};
use super::names::Vocabulary;
use super::output::Output;
use super::random::{Draw, for_program};
use super::tally::{NameId, SliceStack, Tally};
use crate::Truth;
use crate::encoder::{Encoder, Value};

const PID: u64 = 9000;
const DEFAULT_THREADS: usize = 8;
/// Each has a thread slot, and the slots are 8 bits wide.
const MOST_THREADS: usize = 255;
const MOST_PROVIDERS: u64 = 40;
const NAMES: usize = 64;
const ARGUMENTS: u16 = 15;
const MAX_DEPTH: usize = 4;
/// Where `names` starts to repeat them, so that the truth fits in memory.
const MOST_NAMES: u64 = 4_000_000;
const LARGEST_BLOB: usize = 16 << 20;
/// Longer than any tree.
const TREE_NS: u64 = 100_000;

/// The string slots. Slices' names follow those of the arguments.
const CATEGORY: u16 = 1;
const FIRST_ARGUMENT: u16 = 2;
const FIRST_NAME: u16 = FIRST_ARGUMENT + ARGUMENTS;

pub fn generate(
    shape: Shape,
    threads: Option<usize>,
    rng: Rng,
    output: &mut Output,
) -> io::Result<Truth> {
    let usual = if shape == Shape::Solo { 1 } else { DEFAULT_THREADS };
    let threads = threads.unwrap_or(usual).min(MOST_THREADS);
    // Each has tables of its own, which must leave room for events.
    let many = (output.target_bytes() / 50_000).clamp(2, MOST_PROVIDERS) as u32;
    let providers = if shape == Shape::Providers { many } else { 1 };
    let mut producer = Producer::new(shape, threads, providers, rng);
    // No tree takes fewer than 24 bytes, so reversed time stays positive.
    let last_tree = output.target_bytes() / 24;
    let mut tree = 0;
    while output.has_room(producer.encoder.len()) {
        let place = if shape == Shape::Reversed { last_tree - tree } else { tree };
        producer.tree(UPTIME_NS + place * TREE_NS);
        if shape == Shape::Blobs && tree % 1000 == 0 {
            producer.blob(output.room(producer.encoder.len()));
        }
        tree += 1;
        output.drain_if_large(&mut producer.encoder)?;
    }
    output.drain(&mut producer.encoder)?;
    Ok(producer.tally.finish())
}

struct Slice {
    start: u64,
    end: u64,
    name: Name,
}

enum Name {
    Slot(u16),
    Inline(String),
}

struct Producer {
    shape: Shape,
    threads: usize,
    providers: u32,
    encoder: Encoder,
    tally: Tally,
    rng: Rng,
    names: Vec<NameId>,
}

impl Producer {
    fn new(shape: Shape, threads: usize, providers: u32, rng: Rng) -> Self {
        let (mut encoder, mut tally) = (Encoder::new(), Tally::new());
        let names = Vocabulary::new().functions(&mut for_program(), NAMES);
        encoder.magic();
        for provider in 1..=providers {
            encoder.provider_info(provider, format!("provider {provider}"));
            encoder.initialization(NS_PER_SECOND).string(CATEGORY, "odd");
            for index in 0..ARGUMENTS {
                encoder.string(FIRST_ARGUMENT + index, format!("argument_{index}"));
            }
            for (slot, name) in (FIRST_NAME..).zip(&names) {
                encoder.string(slot, name);
            }
            for slot in 1..=threads as u8 {
                encoder.thread(slot, PID, PID + u64::from(slot));
            }
        }
        encoder.process_name(PID, "odd");
        tally.name_process(PID, "odd");
        for tid in PID + 1..=PID + threads as u64 {
            let name = format!("thread {tid}");
            encoder.thread_name(PID, tid, &name);
            tally.name_thread(PID, tid, &name);
        }
        let names = names.iter().map(|name| tally.intern(name)).collect();
        Self { shape, threads, providers, encoder, tally, rng, names }
    }

    fn tree(&mut self, mut now: u64) {
        let mut slices = Vec::new();
        let root = self.rng.skewed_index(NAMES);
        self.call(root, 1, &mut now, &mut SliceStack::default(), &mut slices);
        if self.shape == Shape::Reversed {
            slices.reverse();
        }
        let thread = self.rng.index(self.threads) as u8 + 1;
        slices.iter().for_each(|slice| self.write(thread, slice));
    }

    /// Adds a slice to `slices`, after those inside it.
    fn call(
        &mut self,
        function: usize,
        depth: usize,
        now: &mut u64,
        open: &mut SliceStack,
        slices: &mut Vec<Slice>,
    ) {
        *now += self.rng.u64(50..1000);
        let start = *now;
        let (name, id) = if self.shape == Shape::Names {
            let serial =
                (self.tally.truth.counts.slices + self.tally.open_slices() as u64) % MOST_NAMES;
            let name = format!("GET /objects/{:08x}", (serial as u32).wrapping_mul(0x9e37_79b1));
            let id = self.tally.intern(&name);
            (Name::Inline(name), id)
        } else {
            (Name::Slot(FIRST_NAME + function as u16), self.names[function])
        };
        self.tally.open(open, id, start);
        for _ in 0..if depth < MAX_DEPTH { self.rng.index(4) } else { 0 } {
            let callee = (function * 7 + self.rng.index(4)) % NAMES;
            self.call(callee, depth + 1, now, open, slices);
        }
        *now += self.rng.u64(50..1000);
        self.tally.close(open, *now);
        slices.push(Slice { start, end: *now, name });
    }

    fn write(&mut self, thread: u8, slice: &Slice) {
        let Self { encoder, rng, .. } = self;
        if self.providers > 1 && rng.percent(33) {
            encoder.provider_section(rng.u32(1..=self.providers));
        }
        match &slice.name {
            Name::Slot(slot) => encoder.complete(slice.start..slice.end, thread, CATEGORY, *slot),
            Name::Inline(name) => encoder.complete(slice.start..slice.end, thread, CATEGORY, name),
        };
        for index in 0..if self.shape == Shape::Arguments { ARGUMENTS } else { 0 } {
            let value = match index % 5 {
                0 => Value::I32(rng.i32(-1000..1000)),
                1 => Value::U64(rng.u64(..1 << 40)),
                2 => Value::Double(f64::from(rng.i32(..)) / 1000.0),
                3 => Value::Bool(rng.bool()),
                _ => Value::String((FIRST_NAME + rng.index(NAMES) as u16).into()),
            };
            encoder.arg(FIRST_ARGUMENT + index, value);
        }
    }

    fn blob(&mut self, room: usize) {
        let mut payload = vec![0; self.rng.usize(..=LARGEST_BLOB.min(room / 2))];
        self.rng.fill(&mut payload);
        self.encoder.large_blob_attachment(CATEGORY, "frame", &payload);
    }
}
