//! The recordings of Linux perf: `perf.data`, and what `perf record -o -` writes.
//!
//! A serial pass skips over the samples and builds the history of each process. Workers then read
//! the samples against that, in any order. linux-perf-data's own iterator would copy each record,
//! hold a whole recording that has no flush rounds, and leave all decoding to one thread.

mod chunks;
mod cursor;
mod decoder;
mod description;
mod events;
mod frames;
mod header;
mod history;
mod mappings;
mod records;
mod runtimes;
mod sample;
mod survey;
mod switches;
mod unwind;

use std::path::Path;

use tracemill_engine::input::Input;
use tracemill_engine::spill::{Packing, Spill};
use tracemill_engine::{Batch, Context, Epilogue, Feed, Result};
use tracemill_model::{Loss, Losses, Offset, Record, Thread};
use tracemill_symbols::JitSearch;

use crate::perf_events;
use chunks::Chunks;
use decoder::{Recording, Tokenizer};
use description::{ARCHITECTURE, Description};
use events::Events;
use frames::Atlas;
use history::History;
use runtimes::Runtimes;
use survey::Survey;
use unwind::Tables;

/// How many names go into one batch.
const NAMES_AT_ONCE: usize = 4096;

pub(crate) fn recognises(head: &[u8]) -> bool {
    head.starts_with(header::MAGIC) || head.starts_with(header::SWAPPED_MAGIC)
}

pub(crate) fn read(context: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
    let surveyed = Surveyed::new(context, input)?;
    let recording = surveyed.recording(context, input)?;
    input.seek(context, surveyed.data.start)?;
    let chunks = Chunks::new(surveyed.data.end);
    feed.read(input, &mut Tokenizer { recording: &recording, chunks, samples: 0 })?;
    context.binaries()?.opener().check()?;
    feed.batches(&mut name_batches(&surveyed.history))?;
    Ok(surveyed.conclude(context, &recording))
}

/// What the header and the first pass tell.
struct Surveyed {
    data: header::Data,
    description: Description,
    chosen: usize,
    history: History,
    has_thread_switches: bool,
}

impl Surveyed {
    fn new(context: &Context, input: &mut Input) -> Result<Self> {
        let (mut description, mut losses) = (Description::default(), Losses::default());
        let data = header::read(context, input, &mut description, &mut losses)?;
        let spill = Spill::new(context, context.resources.memory / 16, Packing::Zstd);
        let survey = Survey::new(context, input, data, &spill, &mut description, &mut losses)?;
        if data.is_cut || survey.is_cut {
            losses.add(Loss::CutOff, input.position());
        }
        if data.is_cut && description.build_ids.is_empty() {
            context.advise("the end of the recording, where perf puts build ids, is missing; end perf with Ctrl-C and let it finish");
        }
        let chosen = choose_event(context, input, &description.events)?;
        let is_timed = !description.events.list[chosen].sampling().untimed;
        let has_thread_switches = survey.has_thread_switches;
        let history = survey.history(&description, is_timed, &mut losses)?;
        context.report(&losses);
        Ok(Self { data, description, chosen, history, has_thread_switches })
    }

    fn recording<'a>(&'a self, context: &'a Context, input: &Input) -> Result<Recording<'a>> {
        let &Self { ref description, ref history, chosen, has_thread_switches, .. } = self;
        let events = &description.events;
        let search = JitSearch {
            given: &context.symbols,
            beside: input.path().and_then(Path::parent).map(Into::into),
            is_monotonic: events.list[chosen].is_monotonic(),
            opener: context.binaries()?.opener(),
        };
        let atlas = Atlas { history, runtimes: Runtimes::new(search, description, history) };
        let architecture = description.metadata.get(ARCHITECTURE);
        let architecture = architecture.map_or(std::env::consts::ARCH, String::as_str);
        let tables = Tables::new(history, context.binaries()?, architecture);
        Ok(Recording { events, chosen, has_thread_switches, atlas, tables })
    }

    fn conclude(&self, context: &Context, recording: &Recording<'_>) -> Epilogue {
        let mut losses = Losses::default();
        recording.atlas.runtimes.report(context, &mut losses);
        for name in recording.tables.missing() {
            losses.add_about(Loss::UnwindingGuessed, Offset(0), format!("{name:?}"));
        }
        context.report(&losses);
        let event = &self.description.events.list[self.chosen];
        let mut metadata = self.description.metadata.clone();
        metadata.insert("event".into(), event.name.clone());
        Epilogue { sampling: event.sampling(), metadata, ..Epilogue::default() }
    }
}

/// The event that the user asked for, or else the first that has samples.
fn choose_event(context: &Context, input: &Input, events: &Events) -> Result<usize> {
    if events.list.is_empty() {
        return Err(input.unusable(format!(
            "no event is described before the end at byte {}; copy or record it again",
            input.position()
        )));
    }
    // perf adds an event without samples to follow processes, which is no choice to offer.
    let is_offered = |&index: &usize| {
        let event = &events.list[index];
        event.samples > 0
            || perf_events::find(context, &[&event.name]).is_some() && context.event.is_some()
    };
    let mut offered = Vec::from_iter((0..events.list.len()).filter(is_offered));
    if offered.is_empty() {
        offered.push(0);
    }
    offered.sort_by_key(|&index| events.list[index].samples == 0);
    let names = Vec::from_iter(offered.iter().map(|&index| &*events.list[index].name));
    let found = perf_events::find(context, &names);
    let is_member = |&found: &usize| found > 0 && events.list[offered[found]].is_unsampled();
    if let Some(member) = found.filter(is_member) {
        return Err(input.unusable(format!(
            "{:?} was only counted, in the samples of its group's leader; convert the text of `perf script`, or record it outside the group",
            names[member]
        )));
    }
    perf_events::announce(context, input, &names, found)?;
    Ok(offered[found.unwrap_or(0)])
}

fn name_batches<'a>(history: &'a History) -> impl FnMut() -> Result<Option<Batch<'a>>> + Send {
    let mut names = history.last_names();
    move || {
        let names = Vec::from_iter(names.by_ref().take(NAMES_AT_ONCE));
        if names.is_empty() {
            return Ok(None);
        }
        Ok(Some(Box::new(move |sink, _| {
            for (Thread { pid, tid }, name) in names {
                sink.record(Offset(0), Record::ThreadName(Some(pid), tid, name.into()));
                if pid.0 == tid.0 {
                    sink.record(Offset(0), Record::ProcessName(pid, name.into()));
                }
            }
        })))
    }
}
