//! The document that Fuchsia's trace2json writes, key for key.

mod events;
mod system;

use tracemill_engine::output::Output;
use tracemill_engine::spill::Tape;
use tracemill_engine::{Context, Names, Result, Trace};

use crate::trace_event::{RowList, deferred_spill};
use events::{Events, Rows};
use system::Layout;

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    write_split(context, trace, output, None)
}

/// Writes `fuchsia-json`. With `system_output`, names and scheduling go there instead, one object
/// a line.
pub fn write_split(
    context: &Context,
    trace: impl Trace,
    output: &mut Output,
    system_output: Option<&mut Output>,
) -> Result<()> {
    let spill = deferred_spill(context);
    let (mut scheduler, mut branches) = (spill.tape(), spill.tape());
    let (mut names, mut events) = (Names::default(), RowList::default());

    output.write(r#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    trace.scan(context, Events::default, |rows: &mut Rows| {
        names.absorb(&mut rows.names);
        rows.scheduler.store(&mut scheduler)?;
        branches.push(&rows.branches)?;
        events.write(output, &rows.events)
    })?;
    output.write("]")?;

    if let Some(lines) = system_output {
        system::write(context, &names, scheduler, Layout::Lines, |rows| lines.write(rows))?;
    } else {
        output.write(r#","systemTraceEvents":{"type":"fuchsia","events":["#)?;
        let mut list = RowList::default();
        system::write(context, &names, scheduler, Layout::Array, |rows| list.write(output, rows))?;
        output.write("]}")?;
    }
    write_branches(branches, output)?;
    output.write("}")
}

fn write_branches(mut branches: Tape<'_>, output: &mut Output) -> Result<()> {
    if branches.size() == 0 {
        return Ok(());
    }
    output.write(r#","lastBranch":{"records":["#)?;
    branches.finish()?;
    let (mut list, mut frames) = (RowList::default(), branches.frames());
    while let Some(rows) = frames.read()? {
        list.write(output, &rows)?;
    }
    output.write("]}")
}
