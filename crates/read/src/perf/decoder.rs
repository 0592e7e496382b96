//! The second pass, in which workers turn records into samples and switches.

use linux_perf_data::linux_perf_event_reader::constants::{
    PERF_CONTEXT_KERNEL, PERF_CONTEXT_MAX, PERF_CONTEXT_USER,
};
use linux_perf_data::linux_perf_event_reader::{CpuMode, RecordType};
use tracemill_engine::input::Input;
use tracemill_engine::{Decoder, Reader, Result, Sampling};
use tracemill_model::{Loss, Losses, Nanos, Offset, Record, Sample, Sink, Stack, Weight};
use tracemill_symbols::Moment;

use super::chunks::{Chunk, Chunks};
use super::events::{Event, Events};
use super::frames::{Atlas, FLAWS, SampleStack, Site};
use super::history::SpaceId;
use super::records::Raw;
use super::sample::{self, Fields};
use super::switches;
use super::unwind::{Tables, Unwinder};

/// The mark of a user stack that a later record holds. The word after it is no address.
const CONTEXT_DEFERRED: u64 = -640i64 as u64;
/// Three days of time or more. A larger period is damage, and would overflow sums.
const LONGEST_PERIOD: u64 = 1 << 48;

/// What the first pass found.
pub(super) struct Recording<'a> {
    pub(super) events: &'a Events,
    pub(super) chosen: usize,
    pub(super) has_thread_switches: bool,
    pub(super) atlas: Atlas<'a>,
    pub(super) tables: Tables<'a>,
}

impl Recording<'_> {
    fn event(&self) -> &Event {
        &self.events.list[self.chosen]
    }

    fn is_wanted_sample(&self, record: Raw<'_>) -> bool {
        record.kind == RecordType::SAMPLE && self.events.of(record) == Some(self.chosen)
    }
}

pub(super) struct Tokenizer<'a> {
    pub(super) recording: &'a Recording<'a>,
    pub(super) chunks: Chunks,
    /// How many samples have gone by. Only those without times need it.
    pub(super) samples: i64,
}

impl<'a> Reader for Tokenizer<'a> {
    type Chunk = (Chunk, i64);
    type Decoder = Worker<'a>;

    fn decoder(&self) -> Worker<'a> {
        let recording = self.recording;
        let (stack, unwinder) =
            (SampleStack::new(&recording.atlas), Unwinder::new(&recording.tables));
        Worker { recording, stack, unwinder, samples: 0, unnamed: SpaceId::KERNEL }
    }

    fn next_chunk(&mut self, input: &mut Input, _: &mut Losses) -> Result<Option<Self::Chunk>> {
        // The first pass has counted the same losses.
        let Some(chunk) = self.chunks.next(input, &mut Losses::default())? else { return Ok(None) };
        let (recording, before) = (self.recording, self.samples);
        if recording.event().sampling().untimed {
            let samples = chunk.records().filter(|&(_, it)| recording.is_wanted_sample(it));
            self.samples += samples.count() as i64;
        }
        Ok(Some((chunk, before)))
    }
}

pub(super) struct Worker<'a> {
    recording: &'a Recording<'a>,
    stack: SampleStack<'a>,
    unwinder: Unwinder<'a>,
    samples: i64,
    /// The space whose lack of a map was last put down to a command.
    unnamed: SpaceId,
}

impl Decoder<(Chunk, i64)> for Worker<'_> {
    fn decode(
        &mut self,
        (chunk, samples): (Chunk, i64),
        sink: &mut impl Sink,
        losses: &mut Losses,
    ) -> Result<()> {
        self.samples = samples;
        self.records(&chunk, sink, losses);
        Ok(())
    }
}

impl Worker<'_> {
    fn records(&mut self, chunk: &Chunk, sink: &mut dyn Sink, losses: &mut Losses) {
        let recording = self.recording;
        for (at, record) in chunk.records() {
            let outcome = match record.kind {
                _ if recording.is_wanted_sample(record) => self.sample(at, record, sink, losses),
                RecordType::SWITCH | RecordType::SWITCH_CPU_WIDE => self.switch(at, record, sink),
                RecordType::EXIT if recording.has_thread_switches => self.switch(at, record, sink),
                _ => Ok(()),
            };
            outcome.unwrap_or_else(|loss| losses.add(loss, at));
        }
    }

    fn switch(&self, at: Offset, record: Raw<'_>, sink: &mut dyn Sink) -> Outcome {
        let record = self.recording.events.side_record(record).ok_or(Loss::MalformedRecord)?;
        if let Some(switch) = switches::parse(&record)? {
            sink.record(at, Record::Switch(switch));
        }
        Ok(())
    }

    fn sample(
        &mut self,
        at: Offset,
        record: Raw<'_>,
        sink: &mut dyn Sink,
        losses: &mut Losses,
    ) -> Outcome {
        let (event, history) = (self.recording.event(), self.recording.atlas.history);
        let number = self.samples;
        self.samples += 1;
        let fields = sample::parse(record.body, event).ok_or(Loss::MalformedRecord)?;
        let time = match fields.time {
            Some(time) => time.try_into().ok(),
            None => number
                .checked_mul(event.sampling().interval.unwrap_or(Sampling::NOMINAL_INTERVAL).0),
        };
        let time = Nanos(time.ok_or(Loss::TimeOutOfRange)?);
        let period = fields.period.or_else(|| event.period()).unwrap_or(1);
        if period > LONGEST_PERIOD {
            return Err(Loss::MalformedRecord);
        }

        let (thread, moment) = (fields.thread, Moment(fields.time.unwrap_or(at.0)));
        let space = history.space_of(thread.pid, moment);
        let sites = &mut self.stack.sites;
        list_sites(&fields, CpuMode::from_misc(record.misc), space, sites);
        if let Some(user) =
            fields.user.filter(|_| sites.iter().all(|it| !it.is_return || it.space != space))
            && !self.unwinder.unwind(&user, space, moment, sites)
        {
            losses.add(Loss::UnwindingStopped, at);
        }
        let flaws = self.stack.resolve(thread, moment);
        if flaws != 0 {
            self.count(flaws, space, at, losses);
        }
        let (stack, weight) = (Stack::Named(&self.stack), Weight::Fixed(period));
        sink.record(at, Record::Sample(Sample { time, thread, stack, weight }));
        Ok(())
    }

    fn count(&mut self, flaws: u8, space: SpaceId, at: Offset, losses: &mut Losses) {
        for (_, loss) in (0..).zip(FLAWS).filter(|(bit, _)| flaws >> bit & 1 == 1) {
            if loss == Loss::JitUnnamed && std::mem::replace(&mut self.unnamed, space) != space {
                let program = self.recording.atlas.history.program(space);
                losses.add_about(loss, at, format!("{program:?}"));
            } else {
                losses.add(loss, at);
            }
        }
    }
}

type Outcome = std::result::Result<(), Loss>;

/// The addresses that the kernel found, the innermost first.
fn list_sites(fields: &Fields<'_>, mode: CpuMode, own: SpaceId, sites: &mut Vec<Site>) {
    let sampled = match mode {
        CpuMode::Kernel => SpaceId::KERNEL,
        CpuMode::User | CpuMode::Unknown => own,
        _ => SpaceId::UNKNOWN,
    };
    sites.clear();
    let (mut space, mut is_return) = (sampled, false);
    for address in fields.chain.iter().copied().map(u64::from_le_bytes) {
        match address {
            // Some ways of ending a chain of frame pointers leave a zero.
            0 if is_return => {}
            ..PERF_CONTEXT_MAX => {
                sites.push(Site { address, space, is_return });
                is_return = true;
            }
            CONTEXT_DEFERRED => break,
            PERF_CONTEXT_KERNEL => (space, is_return) = (SpaceId::KERNEL, false),
            PERF_CONTEXT_USER => (space, is_return) = (own, false),
            _ => (space, is_return) = (SpaceId::UNKNOWN, false),
        }
    }
    if sites.is_empty() {
        sites.extend(fields.ip.map(|address| Site { address, space: sampled, is_return: false }));
    }
}
