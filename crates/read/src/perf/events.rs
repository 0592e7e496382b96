//! The events that were recorded. Each has its own layout of records.

use std::ops::Range;

use byteorder::LittleEndian;
use hashbrown::HashMap;
use linux_perf_data::Endianness;
use linux_perf_data::linux_perf_event_reader::{
    ClockId, HardwareEventId, PerfClock, PerfEventAttr, PerfEventType, RawEventRecord,
    RecordParseInfo, SampleFormat, SamplingPolicy, SoftwareCounterType, get_record_id,
};
use tracemill_engine::Sampling;
use tracemill_model::{Nanos, Unit};

use super::cursor::Cursor;
use super::records::Raw;

/// Where an event's attributes have its `read_format` and its `branch_sample_type`.
const FORMATS_AT: [usize; 2] = [32, 72];
/// Where they have their `clockid`.
const CLOCK_AT: Range<usize> = 92..96;

pub(super) struct Event {
    pub(super) name: String,
    pub(super) layout: RecordParseInfo,
    /// These two keep the newer bits, which `layout` drops.
    pub(super) read_format: u64,
    pub(super) branch_format: u64,
    pub(super) samples: u64,
    attr: PerfEventAttr,
}

impl Event {
    pub(super) fn has(&self, field: SampleFormat) -> bool {
        self.layout.sample_format.contains(field)
    }

    pub(super) fn is_monotonic(&self) -> bool {
        self.has(SampleFormat::TIME)
            && matches!(self.attr.clock, PerfClock::ClockId(ClockId::Monotonic))
    }

    /// Whether it is only counted, as the later members of `{a,b}:S` are.
    pub(super) fn is_unsampled(&self) -> bool {
        self.samples == 0
            && matches!(
                self.attr.sampling_policy,
                SamplingPolicy::NoSampling | SamplingPolicy::Frequency(0)
            )
    }

    /// By its type, since the user can give an event any name.
    fn is_clock(&self) -> bool {
        use SoftwareCounterType::{CpuClock, TaskClock};
        matches!(self.attr.type_, PerfEventType::Software(CpuClock | TaskClock))
    }

    fn interval(&self) -> Option<u64> {
        match self.attr.sampling_policy {
            SamplingPolicy::Frequency(hertz) => 1_000_000_000u64.checked_div(hertz),
            SamplingPolicy::Period(period) if self.is_clock() => Some(period.get()),
            _ => None,
        }
    }

    /// The period of a sample that does not give its own.
    pub(super) fn period(&self) -> Option<u64> {
        match self.attr.sampling_policy {
            SamplingPolicy::Period(period) => Some(period.get()),
            _ => self.interval().filter(|_| self.is_clock()),
        }
    }

    pub(super) fn sampling(&self) -> Sampling {
        let unit = match self.has(SampleFormat::PERIOD) || self.period().is_some() {
            true if self.is_clock() => Unit::Nanos,
            true => Unit::Events,
            false => Unit::Samples,
        };
        let interval = self.interval().and_then(|it| it.try_into().ok()).filter(|&it| it > 0);
        Sampling { unit, interval: interval.map(Nanos), untimed: !self.has(SampleFormat::TIME) }
    }
}

#[derive(Default)]
pub(super) struct Events {
    pub(super) list: Vec<Event>,
    by_id: HashMap<u64, usize>,
}

impl Events {
    pub(super) fn add(&mut self, attr_bytes: &[u8], ids: &[u8]) -> Option<()> {
        let attr = parse_attr(attr_bytes)?;
        let [read_format, branch_format] = FORMATS_AT
            .map(|at| attr_bytes.get(at..).and_then(|rest| Cursor(rest).u64()).unwrap_or(0));
        let index = self.list.len();
        self.by_id.extend(ids.as_chunks().0.iter().map(|&id| (u64::from_le_bytes(id), index)));
        let name = usual_name(&attr).map_or_else(|| format!("event-{index}"), Into::into);
        let layout = RecordParseInfo::new(&attr, Endianness::LittleEndian);
        self.list.push(Event { name, layout, read_format, branch_format, samples: 0, attr });
        Some(())
    }

    pub(super) fn rename(&mut self, event: usize, name: String) -> Option<()> {
        self.list.get_mut(event).map(|event| event.name = name)
    }

    pub(super) fn with_id(&self, id: u64) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    /// The event that a record of the kernel's belongs to. All events have their id in one place.
    #[inline]
    pub(super) fn of(&self, record: Raw<'_>) -> Option<usize> {
        let first = self.list.first()?;
        if self.list.len() == 1 {
            return Some(0);
        }
        let place = &first.layout.id_parse_info;
        self.with_id(get_record_id::<LittleEndian>(record.kind, record.body.into(), place)?)
    }

    /// A record other than a sample, with its layout. Those that perf makes up have no id.
    pub(super) fn side_record<'a>(&self, record: Raw<'a>) -> Option<RawEventRecord<'a>> {
        let layout = self.list.get(self.of(record).unwrap_or(0))?.layout;
        Some(RawEventRecord::new(record.kind, record.misc, record.body.into(), layout))
    }
}

/// linux-perf-event-reader refuses a clock that it does not know, such as that of `-k tai`. All that
/// matters here is that it is not the monotonic one.
fn parse_attr(bytes: &[u8]) -> Option<PerfEventAttr> {
    let parse = |bytes: &[u8]| Some(PerfEventAttr::parse::<_, LittleEndian>(bytes).ok()?.0);
    parse(bytes).or_else(|| {
        let mut on_real_time = bytes.to_vec();
        on_real_time.get_mut(CLOCK_AT)?.fill(0);
        parse(&on_real_time)
    })
}

/// For a recording whose list of names was cut off.
fn usual_name(attr: &PerfEventAttr) -> Option<&'static str> {
    Some(match attr.type_ {
        PerfEventType::Hardware(HardwareEventId::CpuCycles, _) => "cycles",
        PerfEventType::Hardware(HardwareEventId::Instructions, _) => "instructions",
        PerfEventType::Software(SoftwareCounterType::CpuClock) => "cpu-clock",
        PerfEventType::Software(SoftwareCounterType::TaskClock) => "task-clock",
        PerfEventType::Software(SoftwareCounterType::PageFaults) => "page-faults",
        _ => return None,
    })
}
