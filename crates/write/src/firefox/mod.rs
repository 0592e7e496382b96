//! The Firefox Profiler's processed format, version 70, as JSON or in the binary JSLB container.
//!
//! Its tables are stored by column, and a trace arrives by row. So the cells of each column wait on
//! a tape of their own, packed, and are rendered in parallel when the document reaches them.

mod args;
mod columns;
mod document;
mod jslb;
mod meta;
mod plan;
mod render;
mod shared;
mod tasks;
mod threads;
mod times;

use tracemill_engine::output::Output;
use tracemill_engine::spill::{Packing, Spill};
use tracemill_engine::stacks::{Gathered, Naming, StackId, gather, run_spill};
use tracemill_engine::{Context, Result, Trace};

use crate::overflow;
use args::{ArgKeys, ArgWriter};
use columns::{Columns, Packed};
use document::Profile;
use render::{Container, Rendered};

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    write_in(Container::Json, context, trace, output)
}

pub(crate) fn write_jslb(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    write_in(Container::Jslb, context, trace, output)
}

fn write_in(
    container: Container,
    context: &Context,
    trace: impl Trace,
    output: &mut Output,
) -> Result<()> {
    let (spill, keys) = (run_spill::<ArgWriter<'_>>(context), ArgKeys::default());
    let gathered = gather(context, trace, &spill, Naming::Labelled, || ArgWriter::new(&keys))?;
    finish(container, context, gathered, &keys, output)
}

/// All that does not depend on the input's format, and so is compiled once.
fn finish(
    container: Container,
    context: &Context,
    mut gathered: Gathered<'_>,
    keys: &ArgKeys,
    output: &mut Output,
) -> Result<()> {
    // Packed cells barely compress.
    let spill = Spill::new(context, context.resources.spare_memory() / 16, Packing::Plain);
    gathered.sampling.advise_if_untimed(context);
    overflow::mention(context, &mut gathered);
    let origin = gathered.span.start;
    let given = gathered.given_slices.take();
    let last_sampled = given.as_ref().map(|_| StackId(gathered.sampled().ids().len() as u32));
    let pack = |segment: &_, packed: &mut Packed| packed.fill(segment, last_sampled, origin, keys);
    let new_columns = || Columns::new(&spill);
    let (slices, mut columns) = match given {
        None => {
            gathered.nest::<true, _, _>(context, pack, new_columns, |columns, packed, ids| {
                packed.renumber(ids);
                columns.append(packed)
            })?
        }
        Some(slices) => {
            (slices, gathered.pair::<true, _, _>(context, pack, new_columns, Columns::append)?)
        }
    };
    gathered.discard_rows();
    columns.finish()?;

    let profile = Profile::new(&gathered, &slices, &columns, keys.sorted(context));
    match container {
        Container::Json => render::run(context, &profile, container, |text: &mut Rendered| {
            output.write(&*text.bytes)
        }),
        Container::Jslb => jslb::write(context, &profile, output),
    }
}
