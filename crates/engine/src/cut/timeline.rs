//! All that is selected of all inputs, on one clock.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashSet;
use tracemill_model::{Loss, Losses, Nanos, Offset, Unit};

use super::Part;
use super::pass::Request;
use super::placement::{self, Placed};
use super::store::Store;
use super::sweep::Sweep;
use crate::selection::Owners;
use crate::spill::{Packing, Spill};
use crate::{Context, Remarks, Result, Sampling, Selection, Trace};

/// The traces to be read.
pub trait Inputs {
    /// One of them, ready to be read.
    type Trace: Trace;

    /// What messages call each.
    fn names(&self) -> Vec<String>;

    /// Whether one can be opened more than once.
    fn can_reread(&self, index: usize) -> bool;

    /// Makes that so.
    fn make_rereadable(&mut self, index: usize) -> Result<()>;

    /// Starts to read one.
    fn open(&mut self, index: usize) -> Result<Self::Trace>;
}

/// The places for a timeline's rows.
pub struct Spills {
    /// The rest of the budget is for the writer that plays them.
    pub(super) kept: Spill,
    /// Rows that wait to be paired are gone before a writer starts.
    pub(super) unpaired: Spill,
}

impl Spills {
    /// Takes their shares of the budget.
    pub fn new(context: &Context) -> Self {
        let spill =
            |part| Spill::new(context, context.resources.spare_memory() / part, Packing::Zstd);
        Self { kept: spill(6), unpaired: spill(2) }
    }
}

/// The selected records of some traces, which can be played in parts, and more than once.
pub struct Timeline<'a> {
    pub(super) inputs: Vec<Placed<'a>>,
    pub(super) sampling: Sampling,
    /// Whether anything is left out.
    pub(super) is_cut: bool,
    /// Whether any input has times of its own.
    pub(super) is_timed: bool,
    window: Range<Nanos>,
    span: Option<Range<Nanos>>,
}

/// The earliest time of each input, and what is added to its times.
fn origins(earliest: &[Nanos], aligns_starts: bool) -> Vec<(Nanos, Nanos)> {
    // One that has no time at all has the latest for its earliest.
    let first = earliest.iter().copied().find(|&time| time != Nanos::MAX).unwrap_or_default();
    let of_all = earliest.iter().copied().min().unwrap_or_default();
    let origin = |&own: &Nanos| match aligns_starts && own != Nanos::MAX {
        true => (own, first.since(own)),
        false => (of_all, Nanos(0)),
    };
    earliest.iter().map(origin).collect()
}

impl<'a> Timeline<'a> {
    /// Reads each input up to three times, and usually once. With `aligns_starts` all start when the first does.
    pub fn read(
        context: &Context,
        spills: &'a Spills,
        selection: &Selection,
        aligns_starts: bool,
        inputs: &mut impl Inputs,
    ) -> Result<Self> {
        let names = inputs.names();
        let request = Request {
            context,
            spills,
            selection,
            owners: None,
            window: None,
            can_reread: false,
            inputs: names.len(),
        };
        let depends_on_others =
            names.len() > 1 && (selection.is_relative() || aligns_starts && selection.has_window());
        let (mut owners, mut earliest) = (Vec::new(), Vec::new());
        for index in 0..names.len() {
            if depends_on_others || selection.may_read_twice() {
                inputs.make_rereadable(index)?;
            }
            if depends_on_others || selection.has_owners() {
                let survey =
                    context.tentatively(|| Store::survey(request, inputs.open(index)?)).0?;
                earliest.push(survey.findings.extent.0);
                owners.extend(
                    selection
                        .has_owners()
                        .then(|| Owners::new(selection, survey.gathered.names, &survey.threads)),
                );
            }
        }

        let (surveyed, mut stores) = (origins(&earliest, aligns_starts), Vec::new());
        for (index, name) in names.iter().enumerate() {
            let origin = surveyed
                .get(index)
                .copied()
                .or((!selection.is_relative()).then_some(Default::default()));
            let window = origin.map(|(earliest, shift)| selection.window(earliest, shift));
            let request = Request {
                owners: owners.get(index),
                window: window.as_ref(),
                can_reread: inputs.can_reread(index),
                ..request
            };
            let (store, Remarks { losses, advice }) =
                context.tentatively(|| Store::read(request, || inputs.open(index)));
            stores.push(store?);
            let losses = of_input(losses, names.len(), name)?;
            context.adopt(Remarks { losses, advice });
        }

        let origins = origins(
            &Vec::from_iter(stores.iter().map(|store| store.findings.extent.0)),
            aligns_starts,
        );
        let window = origins.first().map_or(Nanos::MIN..Nanos::MAX, |&(earliest, shift)| {
            selection.window(earliest.plus(shift), Nanos(0))
        });
        let place = |((store, name), (earliest, shift))| {
            Placed::new(store, name, selection.window(earliest, shift), shift)
        };
        let mut inputs = Vec::from_iter(stores.into_iter().zip(names).zip(origins).map(place));
        inputs.iter_mut().zip(&owners).for_each(|(placed, owners)| select_names(placed, owners));
        if inputs.len() > 1 {
            placement::keep_apart(&mut inputs);
        }
        let timeline = Self::new(context, inputs, window, !selection.streams());
        if selection.has_window() {
            timeline.sampling.advise_if_untimed(context);
        }
        timeline.advise_if_empty(context)?;
        Ok(timeline)
    }

    fn new(
        context: &Context,
        mut inputs: Vec<Placed<'a>>,
        window: Range<Nanos>,
        is_cut: bool,
    ) -> Self {
        let sampled = || {
            inputs
                .iter()
                .filter(|placed| placed.store.findings.has_samples)
                .map(|placed| placed.store.gathered.sampling)
        };
        let mut sampling = sampled().next().unwrap_or_default();
        sampling.untimed = sampled().any(|other| other.untimed);
        sampling.interval = sampling
            .interval
            .filter(|_| sampled().all(|other| other.interval == sampling.interval));
        if sampled().any(|other| other.unit != sampling.unit) {
            context.count(Loss::MixedUnits, Offset(0));
            sampling.unit = Unit::Samples;
            inputs.iter_mut().for_each(|placed| {
                placed.counts_samples = placed.store.gathered.sampling.unit != Unit::Samples
            });
        }
        let extents = inputs
            .iter()
            .map(|placed| (placed, placed.store.findings.extent))
            .filter(|(_, extent)| extent.0 <= extent.1);
        let spans = extents.map(|(placed, extent)| placed.time(extent.0)..placed.time(extent.1));
        let span = spans.reduce(|all, span| all.start.min(span.start)..all.end.max(span.end));
        let is_timed = inputs.iter().any(|placed| placed.store.findings.is_timed);
        Self { inputs, sampling, is_cut, is_timed, window, span }
    }

    fn advise_if_empty(&self, context: &Context) -> Result<()> {
        if self.is_cut && self.start()?.is_empty_until(self.window.end) {
            let seconds = |time: Nanos| time.0 as f64 / 1e9;
            let about = self.span.as_ref().map(|Range { start, end }| {
                format!(
                    "; the trace lasts {}s from @{}s",
                    seconds(end.since(*start)),
                    seconds(*start)
                )
            });
            context.advise(format!("the selection matches no event{}, and `tracemill info` lists its processes, threads and categories", about.unwrap_or_default()));
        }
        Ok(())
    }

    /// The times that are selected. The limits of time stand for no limit.
    pub fn window(&self) -> Range<Nanos> {
        self.window.clone()
    }

    /// From the earliest time of the inputs to their latest, as far as that is within `window`.
    pub fn span_within(&self, window: Range<Nanos>) -> Option<Range<Nanos>> {
        let span = self.span.as_ref()?;
        let (start, end) = (span.start.max(window.start), span.end.min(window.end));
        (start <= end).then_some(start..end)
    }

    /// [`Self::start`], for parts whose call trees are to add up, and so must all be of samples or all of slices.
    pub fn start_of_parts(&self, context: &Context) -> Result<Cursor<'_>> {
        let has_samples = self.inputs.iter().any(|placed| placed.store.findings.keeps_samples);
        context.has_sampled_parts.store(has_samples, Relaxed);
        self.start()
    }

    /// The place at which the selection starts.
    pub fn start(&self) -> Result<Cursor<'_>> {
        let sweeps =
            self.inputs.iter().map(|placed| Sweep::new(&placed.store, placed.window.start));
        Ok(Cursor {
            timeline: self,
            sweeps: sweeps.collect::<Result<_>>()?,
            time: self.window.start,
            is_first: true,
        })
    }
}

/// What a loss is about, where it may be any of several inputs.
pub(super) fn subject(inputs: usize, name: &str, at: Offset) -> Option<String> {
    (inputs > 1).then(|| format!("{name:?} at byte {at}"))
}

/// The losses of one input, each with its [`subject`].
pub(super) fn of_input(losses: Losses, inputs: usize, name: &str) -> Result<Losses> {
    losses.relocated(|at| Ok((at, subject(inputs, name, at))))
}

fn select_names(placed: &mut Placed<'_>, owners: &Owners<'_>) {
    let Store { gathered, threads, .. } = &placed.store;
    let named = gathered.names.threads().map(|(pid, tid, _)| (pid, tid));
    let all = named.chain(
        threads
            .iter()
            .chain(gathered.priorities.keys())
            .map(|thread| (Some(thread.pid), thread.tid)),
    );
    let threads = HashSet::from_iter(all.filter(|&(pid, tid)| owners.keeps_thread(pid, tid)));
    let whole = gathered
        .names
        .processes()
        .map(|(pid, _)| pid)
        .filter(|&pid| owners.keeps_whole_process(pid));
    let of_threads =
        threads.iter().filter_map(|&(pid, tid)| pid.or_else(|| owners.process_of(tid)));
    placed.named = Some((whole.chain(of_threads).collect(), threads));
}

/// A place in a [`Timeline`], at which a part can start.
#[derive(Clone)]
pub struct Cursor<'t> {
    pub(super) timeline: &'t Timeline<'t>,
    pub(super) sweeps: Vec<Sweep<'t>>,
    pub(super) time: Nanos,
    /// Whether no part has come before it.
    pub(super) is_first: bool,
}

impl<'t> Cursor<'t> {
    /// Its time.
    pub fn time(&self) -> Nanos {
        self.time
    }

    /// All from here on, with the names of all selected threads.
    pub fn rest(self) -> Part<'t> {
        let end = self.timeline.window.end;
        Part::new(self, end, false)
    }

    /// The part from here to `end`, with the names of the threads that are in it.
    pub fn until(self, end: Nanos) -> Part<'t> {
        Part::new(self, end, true)
    }

    /// Whether no event starts or goes on between here and `end`.
    pub fn is_empty_until(&self, end: Nanos) -> bool {
        self.time >= end
            || self.timeline.inputs.iter().zip(&self.sweeps).all(|(placed, sweep)| {
                sweep.is_empty(placed.own_time(self.time)..placed.own_time(end))
            })
    }

    /// Goes on to `time`, if it [is empty](Self::is_empty_until) until then.
    pub fn skip_to(&mut self, time: Nanos) {
        self.time = time;
    }

    /// The end of a part whose events cost about `budget`, and their true cost. That is a rough
    /// measure of their size in bytes. The part has at least the events of one time.
    pub fn end_after(&self, budget: u64) -> Result<(Nanos, u64)> {
        let (inputs, mut end, mut cost) = (&self.timeline.inputs, self.timeline.window.end, 0);
        for (placed, sweep) in inputs.iter().zip(&self.sweeps) {
            let (time, spent) = sweep.spend(budget / inputs.len() as u64, placed.own_time(end))?;
            (end, cost) = (time.map_or(end, |time| placed.time(time)), cost + spent);
        }
        Ok((end, cost))
    }
}
