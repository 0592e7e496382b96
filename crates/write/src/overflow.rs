//! The mark of a buffer that overflowed, for outputs whose only place for it is among the metadata.

use tracemill_engine::Context;
use tracemill_engine::stacks::Gathered;
use tracemill_model::Loss;

/// Without it the output would pass for a whole recording.
pub(crate) fn mention(context: &Context, gathered: &mut Gathered<'_>) {
    if context.has_overflowed_input() {
        let meaning = "events are missing from this recording";
        gathered.metadata.insert(Loss::BufferOverflow.name().into(), meaning.into());
    }
}
