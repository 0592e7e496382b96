//! pprof's `Profile` message, with a sample for each distinct stack.
//!
//! Stack samples are summed by thread, and labelled with it. Slices of all threads are summed together.

mod fields;
mod locations;
mod samples;
mod sums;
mod tables;

use tracemill_engine::output::Output;
use tracemill_engine::spill::{Packing, Spill};
use tracemill_engine::stacks::{
    Gathered, Naming, StackSource, StacksOnly, gather_stacks, run_spill,
};
use tracemill_engine::{Context, Result, Trace};
use tracemill_model::Unit;

use crate::overflow;
use locations::Locations;
use samples::SampleWriter;
use sums::{ThreadSamples, ThreadSums};
use tables::Tables;

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    let spill = run_spill::<StacksOnly<true>>(context);
    finish(context, gather_stacks::<true>(context, trace, &spill, Naming::Plain)?, output)
}

/// All that does not depend on the input's format, and so is compiled once.
fn finish(context: &Context, mut gathered: Gathered<'_>, output: &mut Output) -> Result<()> {
    let spill = Spill::new(context, context.resources.spare_memory() / 8, Packing::Plain);
    let (slices, mut sums) = gathered.nest::<false, ThreadSamples, _>(
        context,
        |segment, samples| samples.fill(segment),
        || ThreadSums::new(&spill, gathered.sampled()),
        |sums, samples, _| sums.add(samples),
    )?;
    gathered.discard_rows();
    sums.finish()?;
    overflow::mention(context, &mut gathered);

    let has_slices = slices.ids().len() > 0;
    let source = StackSource::choose(context, sums.any(), has_slices);
    let (stacks, unit, has_any) = match source {
        StackSource::Samples => (gathered.sampled(), gathered.sampling.unit, sums.any()),
        StackSource::Slices => (&slices, Unit::Nanos, has_slices),
    };
    if !has_any {
        StackSource::advise_of_none(context);
    }
    let locations = Locations::new(stacks, &gathered.symbols);
    let mut tables = Tables::new(output);
    tables.describe(&gathered, source, unit)?;
    tables.list(&locations, &gathered.symbols)?;
    let writer = SampleWriter { locations: &locations, has_counts: unit != Unit::Samples };
    match source {
        StackSource::Samples => {
            let labels = sums.threads.iter().map(|&thread| tables.labels(thread, &gathered.names));
            let labels = labels.collect::<Result<Vec<_>>>()?;
            writer.write_sums(context, &sums, &labels, tables.finish()?)
        }
        StackSource::Slices => writer.write_table(context, &slices, tables.finish()?),
    }
}
