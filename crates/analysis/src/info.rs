//! What is in a trace.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use parking_lot::Mutex;
use serde::Serialize;
use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::{Collector, Context, Names, Result, Trace};
use tracemill_model::{
    Event, EventKind, Fingerprint, Losses, Nanos, Offset, Phase, Pid, ProviderId, Record,
    Scheduled, Thread, Tid,
};

/// A summary of a trace.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// The input format's name.
    pub format: &'static str,
    /// The earliest time, if anything has one.
    pub start_ns: Option<Nanos>,
    /// The latest time.
    pub end_ns: Option<Nanos>,
    /// By id.
    pub providers: Vec<ProviderInfo>,
    /// By id.
    pub processes: Vec<ProcessInfo>,
    /// By process and id.
    pub threads: Vec<ThreadInfo>,
    /// Those with the most events first.
    pub categories: Vec<CategoryInfo>,
    /// Records by kind.
    pub counts: Counts,
    /// What the recording says about itself.
    pub metadata: BTreeMap<String, String>,
    /// What was lost or repaired in reading.
    pub losses: Losses,
}

/// One of the programs that wrote into the trace.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ProviderInfo {
    /// Its id.
    pub id: ProviderId,
    /// Its name, perhaps empty.
    pub name: String,
    /// Its earliest time.
    pub start_ns: Option<Nanos>,
    /// Its latest time.
    pub end_ns: Option<Nanos>,
    /// How many of its records have a time.
    pub events: u64,
    /// Whether its buffer filled up, so that events are missing.
    pub overflowed: bool,
}

/// A process.
#[derive(Debug, Serialize)]
pub struct ProcessInfo {
    /// Its id.
    pub pid: Pid,
    /// Its name.
    pub name: Option<String>,
}

/// A thread.
#[derive(Debug, Serialize)]
pub struct ThreadInfo {
    /// Its process, unless the trace never says.
    pub pid: Option<Pid>,
    /// Its id.
    pub tid: Tid,
    /// Its name.
    pub name: Option<String>,
    /// Its priority, where the trace states one for the whole thread.
    pub priority: Option<i64>,
    /// Its events, logs and samples.
    pub events: u64,
}

/// A category.
#[derive(Debug, Serialize)]
pub struct CategoryInfo {
    /// Its name.
    pub name: String,
    /// Its events.
    pub events: u64,
}

macro_rules! counts {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// How many records of each kind a trace has.
        #[derive(Clone, Copy, Debug, Default, Serialize)]
        #[non_exhaustive]
        pub struct Counts {
            $($(#[$doc])* pub $field: u64,)*
        }

        impl Counts {
            /// Each count with its name.
            pub fn named(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$((stringify!($field), self.$field)),*].into_iter()
            }

            fn add(&mut self, other: &Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

counts! {
    /// Begins and complete events.
    slices,
    /// Instants.
    instants,
    /// Counter events, each of which may set several series.
    counters,
    /// Begins of async spans.
    async_spans,
    /// Begins, steps and ends of flows.
    flow_events,
    /// Log messages.
    logs,
    /// Stack samples.
    samples,
    /// Context switches and wakeups together.
    scheduler,
    /// Context switches.
    switches,
    /// Wakeups.
    wakeups,
    /// Binaries.
    modules,
    /// Blobs and last-branch records.
    blobs,
    /// Labels of pointers and kernel objects.
    objects,
}

/// Reads all of `trace`. Its format and losses are for the caller to fill in.
pub fn summarise(context: &Context, trace: impl Trace) -> Result<Info> {
    let total = Mutex::new(Tally::default());
    let (mut names, mut provider_names) = (Names::default(), BTreeMap::new());
    let new_collector = || Counter {
        total: &total,
        tally: Tally::default(),
        provider: None,
        span: Span::default(),
    };
    let epilogue = trace.scan(context, new_collector, |facts: &mut Facts| {
        names.absorb(&mut facts.names);
        provider_names.append(&mut facts.providers);
        Ok(())
    })?;
    let Tally { mut counts, spans, overflowed, threads, scheduled, categories } =
        total.into_inner();
    if let tallies @ [_, ..] = &epilogue.listing.tallies[..] {
        counts.samples = tracemill_engine::stacks::Tally::samples(tallies);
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
    let pids: std::collections::BTreeSet<_> = pids.collect();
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
    scheduled: hashbrown::HashSet<Tid>,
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
    let known: hashbrown::HashSet<_> = all.keys().map(|&(_, tid)| tid).collect();
    all.extend(scheduled.difference(&known).map(|&tid| ((None, tid), (None, 0))));
    all.into_iter()
        .map(|((pid, tid), (name, events))| {
            let priority = pid.and_then(|pid| priorities.get(&Thread { pid, tid })).copied();
            ThreadInfo { pid, tid, name, priority, events }
        })
        .collect()
}

#[derive(Clone, Copy)]
struct Span {
    start: Nanos,
    end: Nanos,
    events: u64,
}

impl Default for Span {
    fn default() -> Self {
        Self { start: Nanos::MAX, end: Nanos::MIN, events: 0 }
    }
}

impl Span {
    #[inline(always)]
    fn add(&mut self, other: &Self) {
        *self = Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
            events: self.events + other.events,
        };
    }

    fn ends(self) -> Option<(Nanos, Nanos)> {
        (self.events > 0).then_some((self.start, self.end))
    }
}

/// What adds up in any order.
#[derive(Default)]
struct Tally {
    counts: Counts,
    spans: HashMap<Option<ProviderId>, Span>,
    overflowed: hashbrown::HashSet<ProviderId>,
    threads: HashMap<Thread, u64>,
    /// Threads that the scheduler names without their process.
    scheduled: hashbrown::HashSet<Tid>,
    categories: HashMap<Fingerprint, CategoryInfo>,
}

/// What depends on file order.
#[derive(Default)]
struct Facts {
    names: Names,
    providers: BTreeMap<ProviderId, String>,
}

impl Piece for Facts {
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}

struct Counter<'a> {
    total: &'a Mutex<Tally>,
    tally: Tally,
    provider: Option<ProviderId>,
    /// Of the current provider, since it was last announced.
    span: Span,
}

impl Counter<'_> {
    #[inline(always)]
    fn at(&mut self, time: Nanos) {
        self.span.add(&Span { start: time, end: time, events: 1 });
    }

    #[inline(always)]
    fn on(&mut self, time: Nanos, thread: Thread) {
        self.at(time);
        *self.tally.threads.entry(thread).or_default() += 1;
    }

    #[inline(always)]
    fn scheduled(&mut self, thread: Scheduled) {
        match thread.pid {
            _ if thread.idle => {}
            Some(pid) => {
                self.tally.threads.entry(Thread { pid, tid: thread.tid }).or_default();
            }
            None => drop(self.tally.scheduled.insert(thread.tid)),
        }
    }

    #[inline(always)]
    fn event(&mut self, event: Event<'_>) {
        self.on(event.time, event.thread);
        let category = self.tally.categories.entry(event.category.fingerprint());
        category
            .or_insert_with(|| CategoryInfo { name: event.category.as_str().into(), events: 0 })
            .events += 1;
        let counts = &mut self.tally.counts;
        match event.kind {
            EventKind::Begin | EventKind::End => {
                counts.slices += u64::from(event.kind == EventKind::Begin)
            }
            EventKind::Complete(end) => {
                counts.slices += 1;
                self.span.end = self.span.end.max(end);
            }
            EventKind::Instant(_) => counts.instants += 1,
            EventKind::Counter(_) => counts.counters += 1,
            EventKind::Async(phase, _) => counts.async_spans += u64::from(phase == Phase::Begin),
            EventKind::Flow(..) => counts.flow_events += 1,
        }
    }

    fn switch_provider(&mut self, next: Option<ProviderId>) {
        self.tally.spans.entry(self.provider).or_default().add(&std::mem::take(&mut self.span));
        self.provider = next;
    }
}

impl Collector for Counter<'_> {
    type Piece = Facts;
    const WANTS_ARGS: bool = false;

    #[inline(always)]
    fn record(&mut self, _: Offset, record: Record<'_>, out: &mut Outbox<'_, Facts>) {
        let counts = &mut self.tally.counts;
        match record {
            Record::Event(event) => self.event(event),
            Record::Log(log) => {
                counts.logs += 1;
                self.on(log.time, log.thread);
            }
            Record::Sample(sample) => {
                counts.samples += 1;
                self.on(sample.time, sample.thread);
            }
            Record::Switch(switch) => {
                counts.switches += 1;
                self.at(switch.time);
                self.scheduled(switch.outgoing);
                self.scheduled(switch.incoming);
            }
            Record::Wakeup(wakeup) => {
                counts.wakeups += 1;
                self.at(wakeup.time);
                self.scheduled(wakeup.woken);
            }
            Record::Blob(blob) => {
                counts.blobs += 1;
                if let Some((time, thread)) = blob.origin {
                    self.on(time, thread);
                }
            }
            Record::Branches(branches) => {
                counts.blobs += 1;
                self.at(branches.time);
            }
            Record::Module(_) => counts.modules += 1,
            Record::Mapping(_) | Record::SamplingEnd(..) => {}
            Record::Object(_) => counts.objects += 1,
            Record::ProcessName(pid, name) => out.piece.names.name_process(pid, name.as_str()),
            Record::ThreadName(pid, tid, name) => {
                out.piece.names.name_thread(pid, tid, name.as_str())
            }
            Record::Provider(provider) | Record::Overflow(provider) => {
                provider.name.clone_into(out.piece.providers.entry(provider.id).or_default());
                match record {
                    Record::Provider(_) => self.switch_provider(Some(provider.id)),
                    _ => drop(self.tally.overflowed.insert(provider.id)),
                }
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.switch_provider(None);
        let Tally { counts, spans, overflowed, threads, scheduled, categories } =
            std::mem::take(&mut self.tally);
        let mut total = self.total.lock();
        total.counts.add(&counts);
        total.overflowed.extend(overflowed);
        total.scheduled.extend(scheduled);
        for (provider, span) in spans {
            total.spans.entry(provider).or_default().add(&span);
        }
        for (thread, events) in threads {
            *total.threads.entry(thread).or_default() += events;
        }
        for (key, CategoryInfo { name, events }) in categories {
            total.categories.entry(key).or_insert(CategoryInfo { name, events: 0 }).events +=
                events;
        }
        Ok(())
    }
}
