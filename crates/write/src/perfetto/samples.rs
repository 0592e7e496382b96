//! Stack samples and their weights.
//!
//! Perfetto's flame graph of samples counts each once. The only stacks that it weighs are those of
//! a heap profile, so where weights differ, each process gets one of those too.

use hashbrown::HashMap;
use tracemill_engine::output::Output;
use tracemill_engine::stacks::{Gathered, StackId, Weighted};
use tracemill_engine::{Buffer, Context, Result};

use super::callstacks::{Callstacks, callstack_iid};
use super::packets::{Origin, Sequence};
use super::schema::{
    clock, defaults, dump, heap_sample, packet, profile, sample, sample_defaults, snapshot,
    timebase,
};
use crate::protobuf::Protobuf;

const STACKS_A_PACKET: usize = 4096;
/// The tables go out in packets of about this size.
const TABLE_BYTES: usize = 256 << 10;

/// A piece's samples, as a process in the output, a stack and a weight.
#[derive(Default)]
pub(super) struct Sampled(Vec<(u32, StackId, u64)>);

impl Sampled {
    pub(super) fn add(
        &mut self,
        samples: &[Weighted],
        [pid, tid]: [u64; 2],
        origin: Origin,
        out: &mut Buffer,
    ) {
        for &Weighted { time, stack, weight } in samples {
            self.0.push((pid as u32, stack, weight));
            Sequence::SAMPLES.packet(out, |out| {
                out.uint(packet::TIMESTAMP, origin.timestamp(time));
                out.message(packet::PERF_SAMPLE, |out| {
                    out.uint(sample::PID, pid);
                    out.uint(sample::TID, tid);
                    out.uint(sample::CALLSTACK_IID, callstack_iid(stack));
                    out.uint(sample::TIMEBASE_COUNT, weight);
                });
            });
        }
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}

/// The emitter's half.
pub(super) struct Profiles<'a> {
    gathered: &'a Gathered<'a>,
    callstacks: Callstacks,
    /// By process and stack.
    totals: HashMap<(u32, StackId), u64>,
    first_weight: Option<u64>,
    weights_differ: bool,
    encoded: Buffer,
}

impl<'a> Profiles<'a> {
    pub(super) fn new(gathered: &'a Gathered<'a>) -> Self {
        let (callstacks, totals, first_weight, weights_differ, encoded) = Default::default();
        Self { gathered, callstacks, totals, first_weight, weights_differ, encoded }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.first_weight.is_none()
    }

    fn weight_name(&self) -> String {
        format!("sample weight ({})", self.gathered.sampling.unit.name())
    }

    /// Writes what must precede the packets of these samples.
    pub(super) fn declare(&mut self, sampled: &Sampled, output: &mut Output) -> Result<()> {
        let Some(&(.., weight)) = sampled.0.first() else { return Ok(()) };
        if self.is_empty() {
            self.start(output)?;
        }
        let first_weight = *self.first_weight.get_or_insert(weight);
        let mut samples = sampled.0.iter();
        while samples.len() > 0 {
            self.encoded.truncate(0);
            Sequence::SAMPLES.intern(&mut self.encoded, |out| {
                while out.end() < TABLE_BYTES
                    && let Some(&(pid, stack, weight)) = samples.next()
                {
                    self.callstacks.declare(stack, self.gathered, out);
                    self.weights_differ |= weight != first_weight;
                    let total = self.totals.entry((pid, stack)).or_default();
                    *total = total.saturating_add(weight);
                }
            });
            output.write(&*self.encoded)?;
        }
        Ok(())
    }

    fn start(&mut self, output: &mut Output) -> Result<()> {
        let (mut out, name) = (Buffer::default(), self.weight_name());
        Sequence::SAMPLES.start(&mut out, |out| {
            out.message(packet::DEFAULTS, |out| {
                out.message(defaults::PERF_SAMPLE, |out| {
                    out.message(sample_defaults::TIMEBASE, |out| out.bytes(timebase::NAME, name))
                })
            })
        });
        Sequence::SAMPLES.intern(&mut out, |out| self.callstacks.declare_empty(out));
        output.write(&*out)
    }

    /// Writes the weighted flame graphs, if counting samples would give other shares.
    pub(super) fn finish(self, context: &Context, end: u64, output: &mut Output) -> Result<()> {
        if !self.weights_differ {
            return Ok(());
        }
        let name = self.weight_name();
        context.advise(format!("the samples differ in weight, and Perfetto's flame graph of samples counts each once; each process's heap profile {name:?} has the true totals"));
        let (mut totals, mut out) = (Vec::from_iter(self.totals), Buffer::default());
        totals.sort_unstable();
        put_coarse_clock(&mut out);
        let processes = totals.chunk_by(|one, next| one.0.0 == next.0.0);
        let mut parts = processes.flat_map(|stacks| stacks.chunks(STACKS_A_PACKET)).peekable();
        let mut index = 0;
        while let Some(stacks) = parts.next() {
            Sequence::SAMPLES.packet(&mut out, |out| {
                out.uint(packet::TIMESTAMP, end);
                out.message(packet::PROFILE_PACKET, |out| {
                    out.uint(profile::INDEX, index);
                    out.uint(profile::CONTINUED, parts.peek().is_some().into());
                    out.message(profile::PROCESS_DUMPS, |out| put_dump(out, stacks, &name, end));
                });
            });
            output.write(&*out)?;
            out.truncate(0);
            index += 1;
        }
        Ok(())
    }
}

/// A heap profile's time is on a clock of its own.
fn put_coarse_clock(out: &mut Buffer) {
    const MONOTONIC_COARSE: u64 = 4;
    const BOOTTIME: u64 = 6;
    Sequence::SAMPLES.packet(out, |out| {
        out.message(packet::CLOCK_SNAPSHOT, |out| {
            for id in [MONOTONIC_COARSE, BOOTTIME] {
                out.message(snapshot::CLOCKS, |out| {
                    out.uint(clock::ID, id);
                    out.uint(clock::TIMESTAMP, 0);
                });
            }
        })
    });
}

/// The weight is both the size, which the viewer shows first, and the count, which has no unit.
fn put_dump(out: &mut Buffer, stacks: &[((u32, StackId), u64)], name: &str, time: u64) {
    out.uint(dump::PID, stacks[0].0.0.into());
    out.bytes(dump::HEAP_NAME, name);
    out.uint(dump::TIMESTAMP, time);
    for &((_, stack), weight) in stacks {
        out.message(dump::SAMPLES, |out| {
            out.uint(heap_sample::CALLSTACK_IID, callstack_iid(stack));
            for field in [heap_sample::SIZE, heap_sample::COUNT] {
                out.uint(field, weight.min(i64::MAX as u64));
            }
        });
    }
}
