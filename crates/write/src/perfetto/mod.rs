//! Perfetto's own format: a series of protobuf packets, which the viewer sorts by time.
//!
//! The first pass sorts what needs an order, and writes the long texts and the packets in blobs.
//! The tracks, their events and the scheduling follow, when all ids and the earliest time are known.

mod annotations;
mod callstacks;
mod carried;
mod collect;
mod events;
mod flows;
mod metadata;
mod nested;
mod packets;
mod samples;
mod scheduling;
mod schema;
mod tracks;
mod wire;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use hashbrown::HashSet;
use tracemill_engine::output::Output;
use tracemill_engine::pipeline::Outbox;
use tracemill_engine::sort::Sorter;
use tracemill_engine::spill::{Packing, Spill, Tape};
use tracemill_engine::stacks::{Gathered, Gathering, Naming, Stretch, run_spill, sort_memory};
use tracemill_engine::{Buffer, Context, Epilogue, Names, Result, Trace};
use tracemill_model::{Losses, Nanos, Pid, Tid};

use crate::trace_event::scheduler;
use annotations::{Annotator, ArgNames, NameList};
use carried::Carrier;
use collect::{Encoded, Findings, Records};
use events::{Events, Labels, Rendered};
use flows::FlowEvents;
use packets::{Origin, put_opening};
use samples::Profiles;
use scheduling::Ftrace;
use tracks::Tracks;

/// Perfetto pairs begins and ends wrongly from a depth of 512.
const DEEPEST: usize = 500;
/// The packed bytes that take a worker about as long as it would wait for its next stretch.
const SCHEDULING_A_STRETCH: u64 = 96 << 10;

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    let runs = run_spill::<Encoded>(context);
    // Packed scheduler records barely compress.
    let deferred = Spill::new(context, context.resources.spare_memory() / 8, Packing::Plain);
    let (gathering, flows) = (Gathering::new(&runs), Sorter::new(&runs));
    let (arg_names, memory) = (ArgNames::default(), sort_memory(context));
    let mut found = Found::new(deferred.tape(), output)?;
    let new_collector = || {
        let flows = FlowEvents(flows.writer(memory / 2));
        Records::new(gathering.gatherer(memory, Encoded), Annotator::new(&arg_names), flows)
    };
    let epilogue = trace.scan(context, new_collector, |findings: &mut Findings| {
        gathering.learn(&mut findings.facts);
        found.add(findings, output)
    })?;
    let gathered = order(context, gathering, flows, epilogue)?;
    found.write(context, gathered, &arg_names.into_list(), output)
}

/// Ends the first pass.
fn order<'a>(
    context: &Context,
    gathering: Gathering<'a>,
    flows: Sorter<'_>,
    epilogue: Epilogue,
) -> Result<Gathered<'a>> {
    epilogue.listing.count_ticks_as_dropped(context);
    flows::link(context, flows.finish(context.resources.memory / 32)?.merge()?, &gathering)?;
    gathering.finish(context, epilogue, Naming::Plain)
}

/// The sum of the [`Findings`].
struct Found<'a> {
    names: Names,
    declared_texts: HashSet<u64>,
    carrier: Carrier,
    scheduler: Tape<'a>,
    scheduled: BTreeSet<(Tid, Option<Pid>)>,
    unless_sampled: Losses,
    encoded: Buffer,
}

impl<'a> Found<'a> {
    fn new(scheduler: Tape<'a>, output: &mut Output) -> Result<Self> {
        let (names, declared_texts, carrier, scheduled, unless_sampled) = Default::default();
        let mut encoded = Buffer::default();
        put_opening(&mut encoded);
        output.write(&*encoded)?;
        Ok(Self { names, declared_texts, carrier, scheduler, scheduled, unless_sampled, encoded })
    }

    fn add(&mut self, findings: &mut Findings, output: &mut Output) -> Result<()> {
        self.names.absorb(&mut findings.names);
        self.scheduled.extend(&findings.scheduled);
        findings.unless_sampled.iter().for_each(|losses| self.unless_sampled.merge(losses));
        findings.scheduler.store(&mut self.scheduler)?;
        self.encoded.truncate(0);
        findings.texts.declare(&mut self.declared_texts, &mut self.encoded);
        output.write(&*self.encoded)?;
        self.carrier.write(&mut findings.fragments, output)
    }

    /// All that follows the first pass.
    fn write(
        self,
        context: &Context,
        gathered: Gathered<'_>,
        arg_names: &NameList,
        output: &mut Output,
    ) -> Result<()> {
        let Self { mut names, carrier, mut scheduler, scheduled, unless_sampled, .. } = self;
        let (taken, carried_stats, losses) = carrier.finish();
        context.report(&losses);
        let origin = Origin::before(gathered.span.start);
        if gathered.span.end.0.checked_sub(origin.0.0).is_none() {
            let Range { start: Nanos(start), end: Nanos(end) } = gathered.span;
            return Err(output.refusal(format!("the trace runs from {start} to {end} ns, and Perfetto's times span only 292 years; one of those is probably damaged, so leave it out with --start or --end")));
        }
        let tracks = Tracks::new(&gathered, &mut names, &scheduled, &taken);
        tracks.write(&names, &gathered.series, output)?;
        if let Nanos(earlier @ ..0) = origin.0 {
            let seconds = earlier.unsigned_abs() / 1_000_000_000;
            context.advise(format!("Perfetto drops negative times, so all are {seconds} s later"));
        }

        let (mut labels, mut profiles) = (Labels::default(), Profiles::new(&gathered));
        let mut encoded = Buffer::default();
        metadata::put(&mut encoded, &gathered, &tracks, origin);
        if context.has_overflowed_input() {
            metadata::put_overflow(&mut encoded, &carried_stats);
        }
        arg_names.declare(&mut encoded);
        output.write(&*encoded)?;
        let unplaced = names.threads().filter(|(pid, ..)| pid.is_none());
        let unplaced = &unplaced.map(|(_, tid, name)| (tid, name)).collect();
        let ftrace = Ftrace { origin, tracks: &tracks, unplaced };
        scheduler.finish()?;
        let mut frames = scheduler.frames();
        let some_scheduling = || {
            let (mut taken, until) =
                (Vec::new(), frames.left().saturating_sub(SCHEDULING_A_STRETCH));
            while frames.left() > until {
                taken.extend(frames.read()?);
            }
            Ok(taken)
        };
        let new_renderer = || {
            let mut events = Events::new(origin, &gathered.symbols, &tracks, arg_names);
            move |stretch: &Stretch,
                  scheduling: Vec<Cow<'_, [u8]>>,
                  out: &mut Outbox<'_, Rendered>| {
                events.render(stretch, out);
                for frame in scheduling {
                    scheduler::render_frame(&frame, &mut { ftrace }, out, |piece| {
                        &mut piece.packets
                    });
                }
            }
        };
        gathered.outline(
            context,
            DEEPEST,
            some_scheduling,
            new_renderer,
            |piece: &mut Rendered| {
                labels.declare(&piece.labels, &gathered.symbols, output)?;
                profiles.declare(&piece.sampled, output)?;
                output.write(&*piece.packets)
            },
        )?;
        if profiles.is_empty() {
            context.report(&unless_sampled);
        }
        gathered.sampling.advise_if_untimed(context);
        profiles.finish(context, origin.timestamp(gathered.span.end), output)?;
        drop(gathered);

        scheduler::render_rest(context, frames, || ftrace, |packets| output.write(packets))
    }
}
