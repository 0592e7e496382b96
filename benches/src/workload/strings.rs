//! The `strings` shape: a producer that keeps no tables, so every record spells everything out.

use std::io;

use fastrand::Rng;

use super::clock::{NS_PER_SECOND, UPTIME_NS};
use super::names::{Vocabulary, sometimes_awkward};
use super::output::Output;
use super::random::{Draw, for_program};
use super::tally::{NameId, SliceStack, Tally};
use crate::Truth;
use crate::encoder::{Encoder, Value};

const DEFAULT_THREADS: usize = 8;
const THREADS_PER_PROCESS: usize = 4;
const NAMES: usize = 3000;
const SENTENCES: usize = 4000;
const MAX_DEPTH: usize = 12;
const TYPICAL_RECORD_BYTES: usize = 130;

/// No record repeats a name, because readers differ on what that means.
const ARGUMENT_NAMES: [&str; 8] =
    ["id", "path", "status", "request_url", "byte_count", "détail", "reason", "queue \"depth\""];

pub fn generate(threads: Option<usize>, rng: Rng, output: &mut Output) -> io::Result<Truth> {
    let mut producer = Producer::new(rng);
    let count = threads.unwrap_or(DEFAULT_THREADS);
    let mut threads: Vec<_> = (0..count).map(|index| producer.spawn(index)).collect();
    while output
        .has_room(producer.encoder.len() + producer.tally.open_slices() * TYPICAL_RECORD_BYTES)
    {
        let thread = &mut threads[producer.rng.index(count)];
        match producer.rng.index(100) {
            0..5 => producer.log(thread),
            5..12 => producer.instant(thread),
            _ if producer.rng.index(MAX_DEPTH) < thread.open.len() => producer.close(thread),
            _ => producer.open(thread),
        }
        output.drain_if_large(&mut producer.encoder)?;
    }
    for thread in &mut threads {
        while !thread.open.is_empty() {
            producer.close(thread);
        }
    }
    output.drain(&mut producer.encoder)?;
    Ok(producer.tally.finish())
}

struct Thread {
    ids: (u64, u64),
    /// The label and start time of each open slice.
    open: Vec<(usize, u64)>,
    slices: SliceStack,
}

struct Label {
    category: String,
    name: String,
    id: NameId,
}

struct Producer {
    encoder: Encoder,
    tally: Tally,
    rng: Rng,
    now_ns: u64,
    labels: Vec<Label>,
    sentences: Vec<String>,
}

impl Producer {
    fn new(mut rng: Rng) -> Self {
        let (mut encoder, mut tally) = (Encoder::new(), Tally::new());
        encoder.magic().initialization(NS_PER_SECOND);
        let (words, mut program) = (Vocabulary::new(), for_program());
        let labels = words
            .functions(&mut program, NAMES)
            .into_iter()
            .map(|name| {
                let name = sometimes_awkward(&mut program, name);
                let category = format!("app.{}", words.module(&mut program));
                Label { category, id: tally.intern(&name), name }
            })
            .collect();
        let sentences = (0..SENTENCES)
            .map(|_| {
                let sentence = words.sentence(&mut rng);
                sometimes_awkward(&mut rng, sentence)
            })
            .collect();
        Self { encoder, tally, rng, now_ns: UPTIME_NS, labels, sentences }
    }

    fn spawn(&mut self, index: usize) -> Thread {
        let (process, position) = (index / THREADS_PER_PROCESS, index % THREADS_PER_PROCESS);
        let pid = 7000 + 10 * process as u64;
        let tid = pid + 1 + position as u64;
        if position == 0 {
            let name = format!("web \"engine\" {process}");
            self.encoder.process_name(pid, &name);
            self.tally.name_process(pid, &name);
        }
        let name = format!("tâche {index}");
        self.encoder.thread_name(pid, tid, &name);
        self.tally.name_thread(pid, tid, &name);
        Thread { ids: (pid, tid), open: Vec::new(), slices: SliceStack::default() }
    }

    fn advance(&mut self) -> u64 {
        self.now_ns += self.rng.u64(50..5000);
        self.tally.observe(self.now_ns);
        self.now_ns
    }

    fn open(&mut self, thread: &mut Thread) {
        let (start, label) = (self.advance(), self.rng.skewed_index(NAMES));
        thread.open.push((label, start));
        self.tally.open(&mut thread.slices, self.labels[label].id, start);
    }

    fn close(&mut self, thread: &mut Thread) {
        let end = self.advance();
        let (label, start) = thread.open.pop().expect("a slice is open");
        let Label { category, name, .. } = &self.labels[label];
        self.encoder.complete(start..end, thread.ids, category, name);
        self.add_arguments();
        self.tally.close(&mut thread.slices, end);
    }

    fn instant(&mut self, thread: &Thread) {
        let time = self.advance();
        let Label { category, name, .. } = self.rng.pick(&self.labels);
        self.encoder.instant(time, thread.ids, category, name);
        self.add_arguments();
        self.tally.truth.counts.instants += 1;
    }

    fn log(&mut self, thread: &Thread) {
        let time = self.advance();
        self.encoder.log(time, thread.ids, self.rng.pick(&self.sentences));
        self.tally.truth.counts.logs += 1;
    }

    fn add_arguments(&mut self) {
        let rng = &mut self.rng;
        let count = *rng.pick(&[0, 0, 0, 1, 1, 1, 2, 2, 3]);
        let first = rng.index(ARGUMENT_NAMES.len() - count + 1);
        for &name in &ARGUMENT_NAMES[first..first + count] {
            let value = match rng.index(20) {
                0 => Value::Null,
                1 => Value::I32(rng.i32(-1000..1000)),
                2 => Value::U32(rng.u32(..)),
                3 => Value::I64(rng.i64(..)),
                4 => Value::U64(rng.u64(..)),
                5 => Value::Double(f64::from(rng.i32(..)) / 1000.0),
                6 => Value::Pointer(rng.u64(..1 << 44) * 8),
                7 => Value::Koid(rng.u64(1024..100_000)),
                8 => Value::Bool(rng.bool()),
                9 => Value::Blob(rng.pick(&self.sentences).as_bytes()),
                _ => rng.pick(&self.sentences).into(),
            };
            self.encoder.arg(name, value);
        }
    }
}
