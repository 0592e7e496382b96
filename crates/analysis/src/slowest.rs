//! How long the slices of each name took, and which took longest.

use std::cmp::Reverse;
use std::fmt::Write;
use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value as Json};
use tracemill_engine::pack::PADDING;
use tracemill_engine::pack::record::take_args;
use tracemill_engine::{Context, Names};
use tracemill_model::{Losses, Nanos, Pid, Tid, Value};

use crate::figures::{ByName, Durations, Long};
use crate::{Figures, Percentiles};

/// The durations of a trace's slices. All are in nanoseconds.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Slowest {
    /// How many names of slices there are, listed or not.
    pub slice_name_count: usize,
    /// How many names of async spans.
    pub span_name_count: usize,
    /// How many slices and spans are incomplete or clipped, and so are left out.
    pub incomplete: u64,
    /// The names of slices, by falling maximum.
    pub slices: Vec<SliceTimes>,
    /// Those of async spans.
    pub spans: Vec<SliceTimes>,
    /// What was lost or repaired in reading.
    pub losses: Losses,
    /// Remarks on the result.
    pub advice: Vec<String>,
}

/// Of the slices of one name.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct SliceTimes {
    /// The name.
    pub name: String,
    /// How many are whole.
    pub count: u64,
    /// How many more are incomplete or clipped. No other figure has those.
    pub incomplete: u64,
    /// The sum of their durations.
    pub total: u64,
    /// The shortest.
    pub min: u64,
    /// The longest.
    pub max: u64,
    /// The mean.
    pub average: f64,
    /// Of the durations.
    #[serde(flatten)]
    pub percentiles: Percentiles,
    /// Whether those are exact, and not from a sketch.
    pub exact: bool,
    /// The longest first, and of equal ones the earliest.
    pub longest: Vec<Instance>,
}

/// One slice or async span.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Instance {
    /// How long it took.
    pub duration: u64,
    /// Its start, on the trace's clock.
    pub start_ns: Nanos,
    /// Its process.
    pub pid: Pid,
    /// That process's name.
    pub process: Option<String>,
    /// Its thread, unless it is an async span.
    pub tid: Option<Tid>,
    /// That thread's name.
    pub thread: Option<String>,
    /// The arguments of its begin and its end. Of two with one name, the later holds.
    pub args: Map<String, Json>,
    /// A place for the command that cuts out its [window](Self::window).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl Instance {
    fn new(Long { length: Reverse(duration), place, args }: &Long, names: &Names) -> Self {
        let (padded, mut unpacked) = ([args, &PADDING[..]].concat(), Vec::new());
        take_args(&mut &padded[..], args.len(), &mut unpacked);
        Self {
            duration: *duration,
            start_ns: place.start,
            pid: place.pid,
            process: names.process(place.pid).map(Into::into),
            tid: place.tid,
            thread: place.tid.and_then(|tid| names.thread(Some(place.pid), tid)).map(Into::into),
            args: unpacked.iter().map(|arg| (arg.name.as_str().into(), json(arg.value))).collect(),
            command: None,
        }
    }

    /// Its times, with a tenth of its length on either side.
    pub fn window(&self) -> Range<Nanos> {
        let (Nanos(start), margin) = (self.start_ns, self.duration / 10 + 1);
        let end = start.saturating_add_unsigned(self.duration).saturating_add_unsigned(margin);
        Nanos(start.saturating_sub_unsigned(margin))..Nanos(end)
    }
}

fn json(value: Value<'_>) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Bool(value) => value.into(),
        Value::Int(value) => value.into(),
        Value::Uint(value) | Value::Koid(value) => value.into(),
        Value::Float(value) if value.is_finite() => value.into(),
        Value::Float(value) => value.to_string().into(),
        Value::Text(text) => text.as_str().into(),
        Value::Pointer(address) => format!("{address:#x}").into(),
        Value::Bytes(bytes) => Json::String(bytes.iter().fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })),
        // That fails if it is nested too deeply.
        Value::Json(text) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    }
}

impl SliceTimes {
    pub(crate) fn new(name: &str, durations: &Durations, names: &Names) -> Self {
        let Durations { ref lengths, total, incomplete, ref longest, .. } = *durations;
        Self {
            name: name.into(),
            count: lengths.count(),
            incomplete,
            total,
            min: lengths.quantile(0.0) as u64,
            max: longest.first().map_or(lengths.quantile(1.0) as u64, |long| long.length.0),
            average: durations.mean(),
            percentiles: lengths.percentiles(),
            exact: lengths.is_exact(),
            longest: longest.iter().map(|long| Instance::new(long, names)).collect(),
        }
    }
}

impl Figures {
    /// Lists up to `limit` names of slices, and as many of spans.
    pub fn slowest(&self, context: &Context, limit: usize) -> Slowest {
        let rank = |table: &ByName| {
            let mut ranked = Vec::from_iter(table.iter().filter(|(_, of)| of.lengths.count() > 0));
            ranked.sort_by_cached_key(|(_, of)| Reverse(of.lengths.quantile(1.0) as u64));
            let rows =
                ranked.iter().take(limit).map(|(name, of)| SliceTimes::new(name, of, &self.names));
            (ranked.len(), rows.collect())
        };
        let ((slice_name_count, slices), (span_name_count, spans)) =
            (rank(&self.slices), rank(&self.spans));
        if slice_name_count + span_name_count == 0 {
            context.advise("the trace has no whole slice or async span");
        }
        Slowest {
            slice_name_count,
            span_name_count,
            incomplete: self.incomplete(),
            slices,
            spans,
            losses: context.losses(),
            advice: context.advice(),
        }
    }

    pub(crate) fn incomplete(&self) -> u64 {
        self.slices.iter().chain(&self.spans).map(|(_, of)| of.incomplete).sum()
    }
}
