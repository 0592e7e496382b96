//! Chrome trace JSON in the forms that Perfetto and chrome://tracing load without loss.
//!
//! Where a viewer needs a value changed, the original stays in the row under the same key with a
//! capital letter. docs/formats.md lists each case.

mod edits;
mod events;
mod flow_events;
mod flow_ties;
mod flows;
mod ftrace;
mod ids;
mod mender;
mod metadata;
mod open_slices;
mod origin;
mod pairing;
mod profiles;
mod rewrite;
mod slice_ends;
mod snippets;

use std::mem;

use hashbrown::HashSet;
use tracemill_engine::output::Output;
use tracemill_engine::sort::Sorter;
use tracemill_engine::{Context, Names, Result, Trace};
use tracemill_model::{Nanos, Thread};

use crate::trace_event::{RowList, deferred_spill};
use events::{Events, Rows};
use flow_events::FlowEvents;
use ids::WideIds;
use origin::Origin;
use pairing::Pairing;
use profiles::{Profiles, Sampler};
use snippets::Snippets;

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    let spill = deferred_spill(context);
    let sort_memory = (context.resources.memory / 32).min(6 << 20);
    let (flows, mut scheduler) = (Sorter::new(&spill), spill.tape());
    let (origin, ids, snippets) = (Origin::default(), WideIds::default(), Snippets::default());
    let (mut names, mut pairing) = (Names::default(), Pairing::default());
    let mut amendments = flows.writer(sort_memory / 2);
    let profiles = Profiles::new(&spill);
    let mut last_scheduled = Nanos(0);
    let mut document = Document { output, origin: &origin, rows: None };

    let new_collector = || {
        let flows = FlowEvents::new(flows.writer(sort_memory), &snippets);
        Events::new(&origin, &ids, flows, Sampler::new(&profiles, sort_memory))
    };
    let mut epilogue = trace.scan(context, new_collector, |rows: &mut Rows| {
        names.absorb(&mut rows.names);
        profiles.learn(&mut rows.facts);
        rows.scheduler.store(&mut scheduler)?;
        last_scheduled = last_scheduled.max(rows.last_scheduled);
        if rows.text.is_empty() && rows.ends.is_empty() {
            pairing.switch_to(rows.ends.provider);
            return Ok(());
        }
        let (list, output) = document.rows()?;
        list.write_slices(output, &mut pairing.mend(&mut rows.text, &rows.ends))?;
        pairing.verdicts.store(&mut amendments)
    })?;
    amendments.flush()?;
    drop(amendments);

    let (list, output) = document.rows()?;
    let mut threads = Vec::from_iter(pairing.threads());
    list.write(output, &pairing.finish())?;
    context.report(&pairing.verdicts.losses);
    drop(pairing);
    flows::write(
        context,
        flows.finish(2 * sort_memory)?.merge()?,
        &snippets.into_list(),
        |rows| list.write(output, rows),
    )?;
    let priorities = mem::take(&mut epilogue.priorities);
    let about = mem::take(&mut epilogue.metadata);
    let mut emit = |rows: &[u8]| list.write(output, rows);
    threads.extend(profiles.write(context, epilogue, &origin, &ids, &mut emit)?);
    advise_on_thread_zero(context, &threads);
    names.place_threads(threads);
    metadata::write_rows(&names, &priorities, context.has_overflowed_input(), &ids, emit)?;
    output.write("\n]")?;
    // A name without a process has no row, but may be in a scheduler line.
    for (_, tid, _) in names.threads() {
        ids.narrow(tid.0, || {});
    }
    ids.write(output)?;
    metadata::write_object(&about, output)?;
    if scheduler.size() > 0 {
        ftrace::write(context, scheduler, &names, &ids, last_scheduled, output)?;
    }
    output.write("}\n")
}

/// Perfetto gives thread 0 the id of its process. Only at the end is it known whether that is taken.
fn advise_on_thread_zero(context: &Context, threads: &[Thread]) {
    let zeros = threads.iter().filter(|thread| thread.tid.0 == 0 && thread.pid.0 != 0);
    let taken = HashSet::<_>::from_iter(zeros.map(|zero| Thread::new(zero.pid.0, zero.pid.0)));
    if threads.iter().any(|thread| taken.contains(thread)) {
        context.advise("Perfetto shows thread 0 and the thread with its process's id as one; --to perfetto keeps them apart");
    }
}

/// The output, whose opening waits for the first row because it states the time origin.
struct Document<'a> {
    output: &'a mut Output,
    origin: &'a Origin,
    rows: Option<RowList>,
}

impl Document<'_> {
    fn rows(&mut self) -> Result<(&mut RowList, &mut Output)> {
        if self.rows.is_none() {
            // A reader knows the dialect by these first bytes.
            self.output.write(r#"{"displayTimeUnit":"ns","otherData":{"writer":"tracemill""#)?;
            if let Some(Nanos(origin)) = self.origin.shift() {
                self.output.write(format!(r#","origin_ns":"{origin}""#))?;
            }
            self.output.write(r#"},"traceEvents":["#)?;
        }
        Ok((self.rows.get_or_insert_default(), self.output))
    }
}
