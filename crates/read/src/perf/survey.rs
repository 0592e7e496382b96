//! The first pass: it counts each event's samples, and puts all that changes a process in time order.
//!
//! Each processor has its own buffer, so a sample can stand long before the mapping that it is in.

use std::ops::ControlFlow;

use linux_perf_data::UserRecordType;
use linux_perf_data::linux_perf_event_reader::RecordType;
use tracemill_engine::input::Input;
use tracemill_engine::sort::{Lane, Row, Runs, Sorter};
use tracemill_engine::spill::Spill;
use tracemill_engine::{Context, Result};
use tracemill_model::{Loss, Losses, Offset};
use tracemill_symbols::Moment;

use super::chunks::Chunks;
use super::cursor::Cursor;
use super::description::Description;
use super::header::Data;
use super::history::{History, Replay};
use super::records::Raw;

/// Marks a count of samples that the user's own filter dropped.
const DROPPED_BY_FILTER: u16 = 1 << 15;
/// The user's part of the stacks of earlier samples.
const CALLCHAIN_DEFERRED: RecordType = RecordType(22);

/// A count of the kernel's, and where the first part of it stands.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Tally(u64, Option<Offset>);

impl Tally {
    fn add(&mut self, count: u64, at: Offset) {
        *self = Self(self.0.saturating_add(count), self.1.or(Some(at)));
    }
}

pub(super) struct Survey<'a> {
    changes: Runs<'a>,
    /// Whether the data breaks off.
    pub(super) is_cut: bool,
    /// Whether it has the switches of single threads, as opposed to those of whole processors.
    pub(super) has_thread_switches: bool,
}

impl<'a> Survey<'a> {
    pub(super) fn new(
        context: &Context,
        input: &mut Input,
        data: Data,
        spill: &'a Spill,
        description: &mut Description,
        losses: &mut Losses,
    ) -> Result<Self> {
        let memory = (context.resources.memory / 32).min(8 << 20);
        let sorter = Sorter::new(spill);
        let mut changes = sorter.writer(memory);
        let (mut lost_records, mut lost_samples) = (Tally::default(), Tally::default());
        let (mut chunks, mut has_thread_switches) = (Chunks::new(data.end), false);
        let mut has_deferred_stacks = false;
        input.seek(context, data.start)?;
        while let Some(chunk) = chunks.next(input, losses)? {
            for (at, record) in chunk.records() {
                let (events, mut body) = (&mut description.events, Cursor(record.body));
                let outcome = match record.kind {
                    RecordType::SAMPLE => events.of(record).map(|it| events.list[it].samples += 1),
                    RecordType::MMAP
                    | RecordType::MMAP2
                    | RecordType::COMM
                    | RecordType::FORK
                    | RecordType::KSYMBOL => {
                        let time = events.side_record(record).and_then(|it| it.timestamp());
                        let (key, payload) = ([time.unwrap_or(0), 0, at.0], record.body);
                        let values = [record.kind.0.into(), record.misc.into()];
                        changes.push(Lane::default(), Row { key, values, payload })?;
                        continue;
                    }
                    RecordType::SWITCH => {
                        has_thread_switches = true;
                        continue;
                    }
                    RecordType::LOST => {
                        body.u64().and(body.u64()).map(|it| lost_records.add(it, at))
                    }
                    RecordType::LOST_SAMPLES if record.misc & DROPPED_BY_FILTER == 0 => {
                        body.u64().map(|count| lost_samples.add(count, at))
                    }
                    kind => {
                        has_deferred_stacks |= kind == CALLCHAIN_DEFERRED;
                        other_record(at, record, description, losses)
                    }
                };
                losses.add_many(Loss::MalformedRecord, outcome.is_none().into(), at);
            }
        }
        // At its end perf repeats, event by event, what the kernel has already reported.
        if let Tally(count, Some(at)) = lost_records.max(lost_samples) {
            losses.add_many(Loss::RecordsLost, count, lost_records.1.unwrap_or(at));
        }
        if has_deferred_stacks {
            context.advise("the program's own frames were deferred, and are missing; convert the text of `perf script`, or record without `defer` in --call-graph");
        }
        changes.flush()?;
        drop(changes);
        Ok(Self { changes: sorter.finish(memory)?, is_cut: chunks.is_cut, has_thread_switches })
    }

    /// Where samples have no times, positions in the file stand in for all moments.
    pub(super) fn history(
        self,
        description: &Description,
        is_timed: bool,
        losses: &mut Losses,
    ) -> Result<History> {
        let mut replay = Replay::new(description);
        self.changes.merge()?.read(
            |_, Row { key: [time, _, at], values: [kind, misc], payload }| {
                let record =
                    Raw { kind: RecordType(kind as u32), misc: misc as u16, body: payload };
                if replay.apply(Moment(if is_timed { time } else { at }), record).is_none() {
                    losses.add(Loss::MalformedRecord, Offset(at));
                }
                ControlFlow::Continue(())
            },
        )?;
        Ok(replay.finish())
    }
}

fn other_record(
    at: Offset,
    record: Raw<'_>,
    description: &mut Description,
    losses: &mut Losses,
) -> Option<()> {
    match (record.perf_kind(), record.kind) {
        (Some(UserRecordType::PERF_AUXTRACE), _) => losses.add(Loss::HardwareTraceSkipped, at),
        (Some(kind), _) if record.kind <= UserRecordType::PERF_COMPRESSED2.record_type() => {
            return description.record(kind, record);
        }
        (_, RecordType::THROTTLE) => losses.add(Loss::SamplingThrottled, at),
        (_, kind) if (RecordType::MMAP..=RecordType::AUX_OUTPUT_HW_ID).contains(&kind) => {}
        _ => losses.add(Loss::UnknownRecord, at),
    }
    Some(())
}
