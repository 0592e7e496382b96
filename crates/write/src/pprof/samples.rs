//! The `Sample` messages, which are nearly all of a large profile. Workers encode them.

use std::borrow::Cow;
use std::ops::Range;

use tracemill_engine::output::Output;
use tracemill_engine::pipeline::{self, Outbox};
use tracemill_engine::stacks::{StackId, StackTable};
use tracemill_engine::{Buffer, Context, Result, Stage};

use super::fields::{profile, sample};
use super::locations::Locations;
use super::sums::{self, Sum, ThreadSums};
use crate::protobuf::Protobuf;

const STACKS_A_JOB: usize = 4096;

pub(super) struct SampleWriter<'a> {
    pub(super) locations: &'a Locations,
    /// Whether a count comes before each weight.
    pub(super) has_counts: bool,
}

impl SampleWriter<'_> {
    /// `labels` has the encoded labels of each thread.
    pub(super) fn write_sums(
        &self,
        context: &Context,
        sums: &ThreadSums<'_>,
        labels: &[Box<[u8]>],
        output: &mut Output,
    ) -> Result<()> {
        let (mut blocks, total) = (sums.blocks.frames(), sums.blocks.size());
        let next = || {
            context.progress(Stage::Finishing, total - blocks.left(), Some(total));
            blocks.read()
        };
        let encode = |block: Cow<'_, [u8]>, out: &mut Outbox<'_, Buffer>| {
            for (thread, stack, sum) in sums::rows(&block) {
                self.put(stack, sum, &labels[thread], out);
            }
            Ok(())
        };
        pipeline::run(context, next, || encode, |bytes: &mut Buffer| output.write(&**bytes))
    }

    /// Writes the stacks that have a weight or a count of their own.
    pub(super) fn write_table(
        &self,
        context: &Context,
        stacks: &StackTable,
        output: &mut Output,
    ) -> Result<()> {
        let end = stacks.ids().len() + 1;
        let mut firsts = (1..end).step_by(STACKS_A_JOB);
        let next = || Ok(firsts.next().map(|first| first..end.min(first + STACKS_A_JOB)));
        let encode = |ids: Range<usize>, out: &mut Outbox<'_, Buffer>| {
            for stack in ids.map(|id| StackId(id as u32)) {
                let sum = Sum { count: stacks.count(stack), weight: stacks.weight(stack) };
                if sum.count > 0 || sum.weight > 0 {
                    self.put(stack, sum, &[], out);
                }
            }
            Ok(())
        };
        pipeline::run(context, next, || encode, |bytes: &mut Buffer| output.write(&**bytes))
    }

    fn put(&self, stack: StackId, sum: Sum, labels: &[u8], out: &mut Outbox<'_, Buffer>) {
        // Values are signed.
        let values = [sum.count, sum.weight].map(|value| value.min(i64::MAX as u64));
        out.piece.message(profile::SAMPLE, |message| {
            message.packed(sample::LOCATIONS, self.locations.of(stack).map(|id| id.0.into()));
            message.packed(sample::VALUES, values.into_iter().skip((!self.has_counts).into()));
            message.put(labels);
        });
        out.send_if_full();
    }
}
