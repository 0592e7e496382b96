//! Dumps of Ruby's stackprof, in Marshal or JSON.
//!
//! A dump has all its stacks, then all their lines, then all their times. So each of those arrays is
//! set aside as a column, and the samples are put together from them at the end.

mod column;
mod dump;
mod frames;
mod json;
mod marshal;
mod metadata;
mod runs;
mod samples;
mod stacks;
mod timing;
mod values;

use tracemill_engine::input::Input;
use tracemill_engine::spill::{Packing, Spill};
use tracemill_engine::{Context, Epilogue, Feed, Result};
use tracemill_model::Losses;

use crate::Round;
use dump::Dump;
use json::Json;
use marshal::Marshal;

pub(crate) fn recognises(head: &[u8]) -> bool {
    marshal::recognises(head) || json::recognises(head)
}

pub(crate) fn read(context: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
    read_into(context, input, &mut |next| feed.batches(next))
}

fn read_into(context: &Context, input: &mut Input, round: &mut Round<'_>) -> Result<Epilogue> {
    let spill = Spill::new(context, context.resources.memory / 16, Packing::Plain);
    let mut losses = Losses::default();
    let dump = if marshal::recognises(input.peek(2)?) {
        Dump::read(&mut Marshal::new(context, input, &mut losses), &spill)
    } else {
        Dump::read(&mut Json { context, input, losses: &mut losses }, &spill)
    }?;
    if let Some(reason) = dump.refusal(&losses) {
        return Err(input.unusable(reason));
    }
    let epilogue = samples::give(context, dump, round, &mut losses)?;
    context.report(&losses);
    Ok(epilogue)
}
