//! Java stacks, which wait in the sampler's buffer and are logged late.

use std::collections::BTreeMap;

use super::log::{Entry, Log};
use crate::truth::FunctionTotals;
use crate::workload::names::{Method, Vocabulary};
use crate::workload::program::FUNCTIONS;
use crate::workload::random::for_program;
use crate::workload::sample_tally::SampleTally;
use crate::workload::walker::Walker;

const DEX_IDS: [i64; 3] = [0x1a3f_c2e5, 0xfeed_0a6f, 0x7b20_91d4];
const FLUSH_PERIOD_US: u64 = 1_000_000;
/// About what a frame's line takes, and what the two lines of its name do.
const FRAME_BYTES: usize = 38;
const NAME_BYTES: usize = 110;

pub struct Stacks {
    names: Vec<String>,
    named: Vec<bool>,
    tally: SampleTally,
    waiting: Vec<(Entry, Vec<usize>)>,
    waiting_bytes: usize,
}

fn frame_id(function: usize) -> i64 {
    ((function as i64 * 13) << 32) | DEX_IDS[function % DEX_IDS.len()]
}

impl Stacks {
    pub fn new() -> Self {
        let name = |Method { module, class, verb, object }| {
            format!("Landroid/{module}/{class};{}{object}", verb.to_lowercase())
        };
        Self {
            names: Vocabulary::new()
                .methods(&mut for_program(), FUNCTIONS)
                .into_iter()
                .map(name)
                .collect(),
            named: vec![false; FUNCTIONS],
            tally: SampleTally::new(FUNCTIONS),
            waiting: Vec::new(),
            waiting_bytes: 0,
        }
    }

    pub fn waiting_bytes(&self) -> usize {
        self.waiting_bytes
    }

    pub fn sample(&mut self, entry: Entry, walker: &Walker) {
        let unnamed =
            walker.functions().filter(|&function| self.tally.of(function).total_samples == 0);
        self.waiting_bytes += walker.stack().len() * FRAME_BYTES + unnamed.count() * NAME_BYTES;
        self.tally.add(walker.functions().rev(), 1, 1);
        self.waiting.push((entry, walker.functions().collect()));
    }

    pub fn is_due(&self, now_us: u64) -> bool {
        self.waiting.first().is_some_and(|(entry, _)| now_us - entry.time_us > FLUSH_PERIOD_US)
    }

    /// Names each frame after its first stack, so that a reader needs no APK.
    pub fn flush(&mut self, log: &mut Log) {
        self.waiting_bytes = 0;
        for (entry, functions) in self.waiting.drain(..) {
            log.stack(entry, functions.iter().copied().map(frame_id));
            for function in functions {
                if !std::mem::replace(&mut self.named[function], true) {
                    let frame = Entry { arg3: frame_id(function), ..entry };
                    let id = log.standard("JAVA_FRAME_NAME", frame);
                    log.string("STRING_VALUE", id, &self.names[function]);
                }
            }
        }
    }

    pub fn finish(self) -> BTreeMap<String, FunctionTotals> {
        self.tally.finish(self.names.into_iter())
    }
}
