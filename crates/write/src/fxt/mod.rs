//! The Fuchsia trace format.
//!
//! Workers encode records in file order. Perfetto takes events of one time in that order too, so
//! those of an input that was not written with this in mind are sorted first. Samples that FXT has
//! no record for follow as slices, and names come last.

mod blobs;
mod collector;
mod deferred;
mod document;
mod ordering;
mod sample_slices;
mod scheduling;
mod scribe;
mod slots;

use std::collections::BTreeSet;

use tracemill_engine::output::Output;
use tracemill_engine::sort::Sorter;
use tracemill_engine::stacks::{Gathering, Naming, StacksOnly, run_spill};
use tracemill_engine::{Context, Epilogue, Names, Result, Trace};
use tracemill_model::{Loss, Nanos, Offset, Thread};

use collector::{BUFFER_FILLED, Findings, Records};
use deferred::Deferrer;
use document::{Desk, Document, Page};
use ordering::Shift;
use scribe::Scribe;
use slots::Slots;

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    let spill = run_spill::<StacksOnly<true>>(context);
    let sort_memory = (context.resources.memory / 16 / context.resources.workers()).min(12 << 20);
    let (sorter, gathering, slots) =
        (Sorter::new(&spill), Gathering::new(&spill), Slots::default());
    let (mut document, mut names) = (Document::new(output), Names::default());
    let mut found = Findings::default();

    let new_collector = || {
        Records::new(
            Scribe::new(&slots),
            context.has_unordered_input().then(|| Deferrer::new(sorter.writer(sort_memory))),
            gathering.gatherer(sort_memory, StacksOnly(Naming::Plain)),
        )
    };
    let epilogue = trace.scan(context, new_collector, |page: &mut Page| {
        names.absorb(&mut page.names);
        gathering.learn(&mut page.facts);
        found.absorb(&mut page.findings);
        document.write_page(page)
    })?;
    count_leftovers(context, &epilogue);
    // Only an FXT says whose buffer it was.
    if context.has_overflowed_input() && !found.has_overflow {
        document.page().records.provider_event(0, BUFFER_FILLED);
    }

    let shift = Shift(found.earliest.0.unsigned_abs());
    if found.earliest < Nanos(0) {
        context.advise(format!("FXT has no negative times, so {} ns were added to all", shift.0));
    }
    let runs = sorter.finish(context.resources.memory / 8)?;
    let sliced = ordering::write(context, runs.merge()?, shift, &mut document)?;
    drop(runs);
    let mut threads = BTreeSet::from_iter(sliced.keys().copied());
    if found.has_samples {
        let gathered = gathering.finish(context, epilogue, Naming::Plain)?;
        let scribe = Scribe::new(&slots);
        let sampled =
            sample_slices::write(context, &gathered, (shift, &sliced), scribe, &mut document)?;
        names.place_threads(sampled.iter().map(|thread| thread.sampled));
        for thread in sampled {
            thread.name(&mut names);
            threads.insert(thread.written);
        }
    }

    threads.extend(&found.scheduled);
    names.place_threads(threads.iter().copied());
    // Only a name record tells Perfetto the process of a thread that the scheduler mentions.
    for thread in threads.iter().filter(|_| !found.scheduled.is_empty()) {
        names.name_thread(Some(thread.pid), thread.tid, "");
    }
    advise_on_wide_ids(context, &threads);
    context.report(&document.finish(&names)?);
    Ok(())
}

/// Counts what a reader knows of the whole trace, for which FXT has no record.
fn count_leftovers(context: &Context, epilogue: &Epilogue) {
    epilogue.listing.count_ticks_as_dropped(context);
    if !epilogue.metadata.is_empty() || !epilogue.priorities.is_empty() {
        context.count(Loss::SectionDropped, Offset(0));
    }
}

fn advise_on_wide_ids(context: &Context, threads: &BTreeSet<Thread>) {
    let narrow = threads.iter().map(|thread| (thread.pid.0 as u32, thread.tid.0 as u32));
    if BTreeSet::from_iter(narrow).len() < threads.len() {
        context.advise("some threads' ids differ only above 32 bits, so Perfetto shows them as one; --to perfetto keeps them apart");
    }
}
