//! The `cpuprofile` format: what `node --cpu-prof` writes.
//!
//! Hit counts come before the samples, and the samples before their times. So the samples are
//! drawn three times from one seed, and never stored.

mod tree;

use std::io::{self, Write};

use fastrand::Rng;

use super::clock::{NS_PER_US, UPTIME_US};
use super::decimal;
use super::output::Output;
use super::random::Draw;
use super::sample_tally::SampleTally;
use crate::Truth;
use tree::{TICKS_BYTES, Tree};

/// A profile of a large program is nearly all node table.
const TABLE_PERCENT: u64 = 90;
const FIRST_SAMPLE_US: u64 = UPTIME_US + 1850;

pub fn generate(mut rng: Rng, output: &mut Output) -> io::Result<Truth> {
    let mut tree = Tree::grow(&mut rng, output.target_bytes() / 100 * TABLE_PERCENT);
    let visits = std::mem::take(&mut tree.visits);
    let sampler = Sampler { rng, visits: &visits, position: 0, now_us: FIRST_SAMPLE_US };

    let (mut counting, mut count, mut bytes) = (sampler.clone(), 0, tree.bytes);
    while count == 0 || bytes < output.target_bytes() {
        for sample in counting.pair() {
            let node = &mut tree.nodes[sample.node];
            bytes += if node.hits == 0 { TICKS_BYTES } else { 0 };
            bytes += decimal::len(tree::id(sample.node)) + ",123,".len() as u64;
            node.hits += 1;
            node.self_ns += sample.duration_us * NS_PER_US;
            count += 1;
        }
    }
    let end_us = counting.now_us;

    let mut text = br#"{"nodes":["#.to_vec();
    tree.write(&mut text, output)?;
    write!(text, r#"],"startTime":{UPTIME_US},"endTime":{end_us},"samples":["#)?;
    let ids = sampler.clone().samples(count).map(|sample| tree::id(sample.node));
    write_list(ids, &mut text, output)?;
    text.extend_from_slice(br#"],"timeDeltas":["#);
    let deltas = sampler.samples(count).scan(UPTIME_US, |previous_us, sample| {
        Some(sample.time_us as i64 - std::mem::replace(previous_us, sample.time_us) as i64)
    });
    write_list(deltas, &mut text, output)?;
    text.extend_from_slice(b"]}");
    output.drain_bytes(&mut text)?;

    let mut tally = SampleTally::new(tree.names().len());
    for (index, node) in tree.nodes.iter().enumerate().filter(|(_, node)| node.hits > 0) {
        tally.add(tree.stack(index), node.hits, node.self_ns);
    }
    let mut truth = Truth {
        start_ns: UPTIME_US * NS_PER_US,
        end_ns: end_us * NS_PER_US,
        functions: tally.finish(tree.names()),
        ..Truth::default()
    };
    truth.counts.samples = count as u64;
    Ok(truth)
}

fn write_list(
    values: impl Iterator<Item = i64>,
    text: &mut Vec<u8>,
    output: &mut Output,
) -> io::Result<()> {
    for (index, value) in values.enumerate() {
        if index > 0 {
            text.push(b',');
        }
        decimal::push(text, value);
        output.drain_bytes_if_large(text)?;
    }
    Ok(())
}

struct Sample {
    node: usize,
    time_us: u64,
    /// Until the next sample in time, or the profile's end.
    duration_us: u64,
}

/// Goes round the walk that made the tree, lingering at some of its stops.
#[derive(Clone)]
struct Sampler<'a> {
    rng: Rng,
    visits: &'a [u32],
    position: usize,
    now_us: u64,
}

impl Sampler<'_> {
    fn samples(mut self, count: usize) -> impl Iterator<Item = Sample> {
        std::iter::repeat_with(move || self.pair()).flatten().take(count)
    }

    /// Two samples in file order. A few pairs are swapped, which makes a delta negative.
    fn pair(&mut self) -> [Sample; 2] {
        let [earlier, later] = [self.sample(), self.sample()];
        if self.rng.index(200) == 0 { [later, earlier] } else { [earlier, later] }
    }

    fn sample(&mut self) -> Sample {
        let node = self.visits[self.position] as usize;
        if self.rng.percent(75) {
            self.position = (self.position + 1) % self.visits.len();
        }
        let sample = Sample { node, time_us: self.now_us, duration_us: self.rng.u64(110..220) };
        self.now_us += sample.duration_us;
        sample
    }
}
