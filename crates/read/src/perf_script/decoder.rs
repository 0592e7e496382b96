//! A worker's half: turns a chunk into samples, and notes the names of threads and events.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use tracemill_engine::input::Bytes;
use tracemill_engine::{Decoder, Result, Sampling};
use tracemill_model::{
    Loss, Losses, Nanos, Offset, Pid, Record, Sample, Sink, Stack, Thread, Unit, Weight,
};

use super::entries::{self, Entry};
use super::header::{Anchor, Header};
use super::side_events::{self, Processes, side_event};
use crate::perf_events;

pub(super) struct Chunk {
    pub(super) bytes: Bytes,
    pub(super) anchor: Anchor,
    /// None if no sample up to the chunk's end has the event to read.
    pub(super) choice: Option<Choice>,
    /// Where its first sample goes, if they have no times.
    pub(super) clock: Nanos,
    pub(super) has_side_events: bool,
    pub(super) is_last: bool,
}

/// The event that is read.
#[derive(Clone)]
pub(super) struct Choice {
    pub(super) event: Arc<[u8]>,
    pub(super) sampling: Sampling,
}

impl Choice {
    pub(super) fn new(name: &str, first: &Header<'_>, anchor: Anchor) -> Self {
        let unit = first.period.map_or(Unit::Samples, |_| perf_events::period_unit(name));
        let period = first.period.filter(|&period| unit == Unit::Nanos && period > 0);
        let interval = period.and_then(|period| period.try_into().ok()).map(Nanos);
        Self {
            event: first.event.into(),
            sampling: Sampling { unit, interval, untimed: anchor != Anchor::Time },
        }
    }

    fn weight(&self, header: &Header<'_>) -> u64 {
        header.period.filter(|_| self.sampling.unit != Unit::Samples).unwrap_or(1)
    }

    /// The time for a sample that has none. `clock` moves past it.
    pub(super) fn lay(&self, header: &Header<'_>, clock: &mut Nanos) -> Nanos {
        let length = match self.sampling.unit {
            Unit::Nanos => self.weight(header),
            _ => Sampling::NOMINAL_INTERVAL.0 as u64,
        };
        std::mem::replace(clock, Nanos(clock.0.saturating_add_unsigned(length)))
    }
}

/// What the headers of samples tell, beside the samples.
#[derive(Default)]
struct Findings {
    /// Where each event first comes.
    events: HashMap<Vec<u8>, Offset>,
    /// The last name of each thread, and where it stands.
    names: HashMap<Thread, (Offset, Vec<u8>)>,
}

impl Findings {
    fn note_event(&mut self, event: &[u8], at: Offset) {
        let first = self.events.entry_ref(event).or_insert(at);
        *first = at.min(*first);
    }

    fn note_name(&mut self, thread: Thread, name: &[u8], at: Offset) {
        let (latest, known) = self.names.entry(thread).or_default();
        if *latest <= at {
            *latest = at;
            name.clone_into(known);
        }
    }
}

#[derive(Default)]
pub(super) struct Shared {
    pub(super) processes: RwLock<Processes>,
    findings: Mutex<Findings>,
}

impl Shared {
    /// In the order in which they first come.
    pub(super) fn events(&self) -> Vec<Vec<u8>> {
        let events = &self.findings.lock().events;
        BTreeMap::from_iter(events.iter().map(|(event, &at)| (at, event.clone())))
            .into_values()
            .collect()
    }

    /// Names each thread once, since the longest of several names would win, and not the last.
    pub(super) fn give_names(&self, sink: &mut dyn Sink) {
        let names = &self.findings.lock().names;
        for (&Thread { pid, tid }, (at, name)) in BTreeMap::from_iter(names) {
            let name = String::from_utf8_lossy(name);
            sink.record(*at, Record::ThreadName(Some(pid), tid, name.as_ref().into()));
            if pid.0 == tid.0 {
                sink.record(*at, Record::ProcessName(pid, name.as_ref().into()));
            }
        }
    }
}

pub(super) struct ScriptDecoder<'a> {
    shared: &'a Shared,
    findings: Findings,
}

impl<'a> ScriptDecoder<'a> {
    pub(super) fn new(shared: &'a Shared) -> Self {
        Self { shared, findings: Findings::default() }
    }

    fn read(&mut self, chunk: &Chunk, sink: &mut dyn Sink, losses: &mut Losses) {
        let (mut text, start, mut clock) = (&chunk.bytes[..], chunk.bytes.start(), chunk.clock);
        if chunk.is_last
            && let Some(len) = entries::whole_len(text, chunk.anchor)
        {
            losses.add(Loss::CutOff, start.plus(len));
            text = &text[..len];
        }
        count_invalid_text(text, start, losses);
        let mut last_event = None;
        entries::for_each((text, start), chunk.anchor, losses, |entry, losses| {
            let Entry { at, header, .. } = &entry;
            if let Some(side_event) = side_event(header) {
                return losses.add_many(Loss::RecordsLost, side_events::lost(side_event), *at);
            }
            if last_event.replace(header.event) != Some(header.event) {
                self.findings.note_event(header.event, *at);
            }
            let Some(choice) =
                chunk.choice.as_ref().filter(|choice| *choice.event == *header.event)
            else {
                return;
            };
            let time = match header.time {
                Some(time) => time,
                None if choice.sampling.untimed => choice.lay(header, &mut clock),
                None => return losses.add(Loss::TimeOutOfRange, *at),
            };
            let tid = header.tid.unwrap_or_default();
            let learned =
                || chunk.has_side_events.then(|| self.shared.processes.read().of(tid, *at))?;
            let thread = Thread { pid: header.pid.or_else(learned).unwrap_or(Pid(tid.0)), tid };
            self.findings.note_name(thread, header.command, *at);
            let (stack, weight) = (Stack::Named(&entry), Weight::Fixed(choice.weight(header)));
            sink.record(*at, Record::Sample(Sample { time, thread, stack, weight }));
        });
    }
}

impl Decoder<Chunk> for ScriptDecoder<'_> {
    fn decode(&mut self, chunk: Chunk, sink: &mut impl Sink, losses: &mut Losses) -> Result<()> {
        self.read(&chunk, sink, losses);
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let mut all = self.shared.findings.lock();
        self.findings.events.drain().for_each(|(event, at)| all.note_event(&event, at));
        self.findings
            .names
            .drain()
            .for_each(|(thread, (at, name))| all.note_name(thread, &name, at));
        Ok(())
    }
}

/// Counts the lines that are not UTF-8.
fn count_invalid_text(text: &[u8], start: Offset, losses: &mut Losses) {
    let mut position = 0;
    while let Err(error) = simdutf8::compat::from_utf8(&text[position..]) {
        position += error.valid_up_to();
        losses.add(Loss::InvalidUtf8, start.plus(position));
        position += entries::line_len(&text[position..]);
    }
}
