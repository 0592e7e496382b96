//! speedscope's own format: an evented profile of each thread's slices, and a sampled one of its
//! samples.
//!
//! Nesting may start over, and a profile's weights follow all its stacks. So the profiles wait on
//! tapes, packed, and are rendered in parallel at the end.

mod document;
mod render;
mod stash;

use tracemill_engine::output::Output;
use tracemill_engine::spill::{Packing, Spill};
use tracemill_engine::stacks::{Gathered, Naming, StacksOnly, gather_stacks, run_spill};
use tracemill_engine::{Context, Result, Trace};

use stash::{Packed, Stash};

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    let spill = run_spill::<StacksOnly<true>>(context);
    finish(context, gather_stacks::<true>(context, trace, &spill, Naming::Plain)?, output)
}

/// All that does not depend on the input's format, and so is compiled once.
fn finish(context: &Context, mut gathered: Gathered<'_>, output: &mut Output) -> Result<()> {
    let spill = Spill::new(context, context.resources.spare_memory() / 4, Packing::Plain);
    let mut stash = gathered.pair::<false, _, _>(
        context,
        |segment, packed: &mut Packed| {
            packed.fill(segment, &gathered.symbols, context.stack_source)
        },
        || Stash::new(&spill),
        |stash, packed| stash.append(packed),
    )?;
    gathered.discard_rows();
    stash.finish()?;
    document::write(context, &gathered, &stash, output)
}
