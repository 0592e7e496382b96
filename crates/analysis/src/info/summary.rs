//! Joins what the workers counted with the trace's names.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use tracemill_engine::{Context, Names, Result, Trace, stacks};
use tracemill_model::{Losses, Thread, Tid};

use super::tally::{Facts, Span, Tallier, Tally};
use super::{Counts, Info, ProcessInfo, ProviderInfo, ThreadInfo};

/// Reads all of `trace`. Its format and losses are for the caller to fill in.
pub fn summarise(context: &Context, trace: impl Trace) -> Result<Info> {
    let total = Mutex::new(Tally::default());
    let (mut names, mut provider_names) = (Names::default(), BTreeMap::new());
    let epilogue = trace.scan(
        context,
        || Tallier::new(&total),
        |facts: &mut Facts| {
            names.absorb(&mut facts.names);
            provider_names.append(&mut facts.providers);
            Ok(())
        },
    )?;
    let Tally { mut counts, spans, overflowed, threads, scheduled, categories } =
        total.into_inner();
    if let tallies @ [_, ..] = &epilogue.listing.tallies[..] {
        counts.samples = stacks::Tally::samples(tallies);
    }

    let mut whole = Span::default();
    // Times that a reader made up are not the trace's.
    if !epilogue.sampling.untimed || epilogue.span.is_some() {
        spans.values().for_each(|span| whole.add(span));
    }
    for recorded in epilogue.span.iter().chain(epilogue.bounds.values()) {
        whole.add(&Span { start: recorded.start, end: recorded.end, events: 1 });
    }
    let providers = provider_names.into_iter().map(|(id, name)| {
        let span = spans.get(&Some(id)).copied().unwrap_or_default();
        let (start_ns, end_ns) = span.ends().unzip();
        ProviderInfo {
            id,
            name,
            start_ns,
            end_ns,
            events: span.events,
            overflowed: overflowed.contains(&id),
        }
    });
    let mut categories: Vec<_> = categories.into_values().collect();
    categories.sort_by(|a, b| (b.events, &a.name).cmp(&(a.events, &b.name)));
    let threads = list_threads(&mut names, threads, scheduled, &epilogue.priorities);
    let pids =
        names.processes().map(|(pid, _)| pid).chain(threads.iter().filter_map(|thread| thread.pid));
    let pids: BTreeSet<_> = pids.collect();
    let (start_ns, end_ns) = whole.ends().unzip();
    Ok(Info {
        format: "",
        start_ns,
        end_ns,
        providers: providers.collect(),
        processes: pids
            .into_iter()
            .map(|pid| ProcessInfo { pid, name: names.process(pid).map(Into::into) })
            .collect(),
        threads,
        categories,
        counts: Counts { scheduler: counts.switches + counts.wakeups, ..counts },
        metadata: epilogue.metadata,
        losses: Losses::default(),
    })
}

fn list_threads(
    names: &mut Names,
    active: HashMap<Thread, u64>,
    scheduled: HashSet<Tid>,
    priorities: &BTreeMap<Thread, i64>,
) -> Vec<ThreadInfo> {
    names.place_threads(active.keys().copied());
    let mut all: BTreeMap<_, _> = active
        .iter()
        .map(|(thread, &events)| ((Some(thread.pid), thread.tid), (None, events)))
        .collect();
    for (pid, tid, name) in names.threads() {
        all.entry((pid, tid)).or_default().0 = (!name.is_empty()).then(|| name.into());
    }
    for thread in priorities.keys() {
        all.entry((Some(thread.pid), thread.tid)).or_default();
    }
    let known: HashSet<_> = all.keys().map(|&(_, tid)| tid).collect();
    all.extend(scheduled.difference(&known).map(|&tid| ((None, tid), (None, 0))));
    all.into_iter()
        .map(|((pid, tid), (name, events))| {
            let priority = pid.and_then(|pid| priorities.get(&Thread { pid, tid })).copied();
            ThreadInfo { pid, tid, name, priority, events }
        })
        .collect()
}
