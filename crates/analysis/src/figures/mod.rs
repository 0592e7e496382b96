//! One reading of a trace, for any of the figures that views, metrics and comparisons are made of.

mod collector;
mod durations;
mod nested;

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use parking_lot::Mutex;
use tracemill_engine::sort::Sorter;
use tracemill_engine::stacks::{
    CallTree, Facts, FrameId, Gathering, Label, Naming, Symbols, run_spill,
};
use tracemill_engine::{Context, Names, Owners, Result, Sampling, Selection, Trace};
use tracemill_model::{Nanos, Thread};

use crate::activity::{Activity, Grid};
use crate::counters::Counter;
use crate::cpu::{self, CpuUse};
use crate::rows::join_neighbours;
use crate::top::Grouping;
use collector::{Arguments, Measurer};
use durations::Table;
pub(crate) use durations::{Durations, Long};
pub(crate) use nested::Work;
use nested::{Nested, Sums};

/// Which figures to work out.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Wanted {
    /// The call tree, with rows of this kind, and each thread's share of it.
    pub tree: Option<Grouping>,
    /// Whether that leaves out incomplete and clipped slices, as durations always do.
    pub whole_slices_only: bool,
    /// The durations of slices and async spans.
    pub durations: bool,
    /// How many of each name's longest to keep.
    pub instances: usize,
    /// The values of counters.
    pub counters: bool,
    /// Scheduling.
    pub cpu: bool,
    /// A timeline for each process, from scheduling or else from the tree.
    pub activity: bool,
}

impl Wanted {
    /// What a [`Summary`](crate::diff::Summary) is made of.
    pub fn for_comparing(grouping: Grouping) -> Self {
        Self {
            tree: Some(grouping),
            whole_slices_only: true,
            durations: true,
            cpu: true,
            ..Self::default()
        }
    }

    /// What it wants of scheduling.
    pub fn only_cpu(self) -> Self {
        Self { cpu: self.cpu, activity: self.activity, ..Self::default() }
    }
}

/// In order of the names.
pub(crate) type ByName = Vec<(Box<str>, Durations)>;

/// Those that were not wanted are empty.
pub struct Figures {
    pub(crate) span: Range<Nanos>,
    pub(crate) sampling: Sampling,
    /// What the recording says about itself.
    pub(crate) metadata: BTreeMap<String, String>,
    pub(crate) names: Names,
    pub(crate) tree: Option<CallTree>,
    pub(crate) work: BTreeMap<Thread, Work>,
    pub(crate) slices: ByName,
    pub(crate) spans: ByName,
    pub(crate) counters: Vec<Counter>,
    pub(crate) activity: Option<Activity>,
    /// Who used the processors.
    pub cpu: CpuUse,
}

impl Figures {
    /// Takes scheduling from another reading.
    pub fn with_cpu_of(self, other: Self) -> Self {
        Self { cpu: other.cpu, activity: other.activity.or(self.activity), ..self }
    }
}

/// Reads all of `trace`.
///
/// Cutting a trace makes up switches, and passes other threads off as idle. So where scheduling is
/// wanted, `trace` must be whole, and `scheduled` says which times and threads of it count.
pub fn measure(
    context: &Context,
    trace: impl Trace,
    wanted: Wanted,
    scheduled: &Selection,
) -> Result<Figures> {
    let spill = run_spill::<Arguments>(context);
    let (gathering, switches) = (Gathering::new(&spill), Sorter::new(&spill));
    let (completes, threads) = (Table::new(wanted.instances), Mutex::default());
    let new_measurer =
        || Measurer::new(context, wanted, &gathering, &completes, &switches, &threads);
    let epilogue = trace.scan(context, new_measurer, |facts: &mut Facts| {
        gathering.learn(facts);
        Ok(())
    })?;
    let naming = wanted.tree.map_or(Naming::Plain, Grouping::naming);
    let mut gathered = gathering.finish(context, epilogue, naming)?;

    let left_out = match wanted.whole_slices_only {
        true => gathered.leave_out_incomplete(Arguments::are_marked)?,
        false => Vec::new(),
    };
    let grid = (wanted.activity && !gathered.sampling.untimed).then(|| Grid::over(&gathered.span));
    let Nested { weights, paired, sums: Sums { work, counters, busy } } =
        nested::read(context, &mut gathered, wanted, grid)?;

    let completes =
        completes.into_rows().map(|(key, of)| (gathered.frame_of(Label(key)), false, of));
    let unknown = left_out.into_iter().map(|frame| (frame, false, Durations::of_incomplete()));
    let mut by_frame = [Vec::new(), Vec::new()];
    for (frame, is_span, durations) in completes.chain(nested::rows(paired)).chain(unknown) {
        by_frame[usize::from(is_span)].push((frame, durations));
    }
    let [slices, spans] = by_frame.map(|rows| by_name(rows, &gathered.symbols, wanted.instances));

    let tree = weights.map(|weights| gathered.take_tree(context, weights));
    let of_tree = |both: [Work; 2]| both[tree.as_ref().map_or(0, |tree| tree.source as usize)];
    let work = work.into_iter().map(|(thread, both)| (thread, of_tree(both))).collect();

    let threads = cpu::placed_threads(threads.into_inner());
    let owners = Owners::new(scheduled, mem::take(&mut gathered.names), &threads);
    let window = scheduled.window(gathered.span.start, Nanos(0));
    let shown = window.start.max(gathered.span.start)..window.end.min(gathered.span.end);
    let (cpu, activity) = cpu::account(
        context,
        switches,
        window,
        wanted.activity.then(|| Grid::over(&shown)),
        &owners,
    )?;
    let names = owners.into_names();
    let activity = activity.or_else(|| {
        let CallTree { source, unit, .. } = *tree.as_ref()?;
        let cells =
            busy.iter().map(|(&(pid, step), both)| (Some(pid), step, both[source as usize]));
        Activity::new((source.name(), unit), grid?, cells, &names)
    });
    let counters = counters.into_iter().zip(&gathered.series);
    Ok(Figures {
        counters: counters.map(|(values, series)| values.finish(series, &names)).collect(),
        span: gathered.span,
        sampling: gathered.sampling,
        metadata: gathered.metadata,
        names,
        tree,
        work,
        slices,
        spans,
        activity,
        cpu,
    })
}

fn by_name(mut rows: Vec<(FrameId, Durations)>, symbols: &Symbols, instances: usize) -> ByName {
    let name = |frame| &symbols.function(symbols.function_of(frame)).name;
    // Slices' frames are numbered by name, so the second sort has next to nothing to do.
    rows.sort_by_cached_key(|&(frame, _)| frame);
    let mut rows = Vec::from_iter(rows.into_iter().map(|(frame, of)| (name(frame).clone(), of)));
    rows.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    join_neighbours(&mut rows, |first, later| first.absorb(later, instances));
    rows.iter_mut().for_each(|(_, of)| of.lengths.seal());
    rows
}
