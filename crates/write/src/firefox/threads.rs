//! The document's threads and counters.

use std::collections::BTreeMap;

use serde_json::json;
use tracemill_engine::stacks::{Gathered, Track};
use tracemill_model::{Pid, Tid, Unit};

use super::columns::{Column, Columns, Rows, TrackRows};
use super::document::Profile;
use super::plan::{Cells, Form, Plan, Reader};
use crate::json::JS_EXACT;

/// The weight types, each with the form of its weights.
const TIME: (&str, Form) = ("tracing-ms", Form::Millis);
const COUNTS: (&str, Form) = ("samples", Form::Integer);
const BYTES: (&str, Form) = ("bytes", Form::Integer);

/// What one of the document's threads shows.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// A track's slices and marks.
    Slices,
    /// Its samples and marks, if it has no slices.
    Samples,
    /// Its samples alone, beside its slices. The two have different units.
    SamplesBesideSlices,
}

struct DocumentThread {
    /// An index into the tracks, or none for a thread that only anchors a process's counters.
    track: Option<usize>,
    pid: Option<Pid>,
    content: Content,
}

/// Which threads and counters the document has.
pub(super) struct Layout {
    threads: Vec<DocumentThread>,
    /// The thread that stands for each process.
    main_threads: BTreeMap<Option<Pid>, usize>,
    /// The index of each counter's series and of its track, in order of the former.
    counters: Vec<(usize, usize)>,
}

impl Layout {
    pub(super) fn new(gathered: &Gathered<'_>, columns: &Columns<'_>) -> Self {
        let mut layout =
            Self { threads: Vec::new(), main_threads: BTreeMap::new(), counters: Vec::new() };
        for (index, rows) in columns.tracks.iter().enumerate() {
            let pid = match rows.track {
                Track::Thread(thread) => Some(thread.pid),
                Track::Async(pid) => Some(pid),
                Track::Unplaced(_) => None,
                Track::Counter(series) => {
                    layout.counters.push((series, index));
                    continue;
                }
            };
            let contents: &[_] = match (rows.self_times.count, rows.samples.count) {
                (_, 0) => &[Content::Slices],
                (0, _) => &[Content::Samples],
                _ => &[Content::Slices, Content::SamplesBesideSlices],
            };
            contents.iter().for_each(|&content| {
                layout.add(DocumentThread { track: Some(index), pid, content })
            });
        }
        layout.counters.sort_unstable();
        for series in &gathered.series {
            if !layout.main_threads.contains_key(&Some(series.pid)) {
                layout.add(DocumentThread {
                    track: None,
                    pid: Some(series.pid),
                    content: Content::Slices,
                });
            }
        }
        // The viewer fails on a profile with no thread.
        if layout.threads.is_empty() {
            layout.add(DocumentThread { track: None, pid: None, content: Content::Slices });
        }
        layout
    }

    fn add(&mut self, thread: DocumentThread) {
        self.main_threads.entry(thread.pid).or_insert(self.threads.len());
        self.threads.push(thread);
    }

    pub(super) fn plans<'a>(
        &'a self,
        profile: &'a Profile<'a>,
    ) -> impl Iterator<Item = Plan<'a>> + Send {
        let text = |text: &str| {
            let mut plan = Plan::default();
            plan.text(text);
            [plan]
        };
        let threads = (0..self.threads.len()).map(|index| self.thread(index, profile));
        let counters = (0..self.counters.len()).map(|index| self.counter(index, profile));
        text(r#","threads":["#)
            .into_iter()
            .chain(threads)
            .chain(text(r#"],"counters":["#))
            .chain(counters)
            .chain(text("]}\n"))
    }

    fn thread<'a>(&self, index: usize, profile: &Profile<'_>) -> Plan<'a> {
        let DocumentThread { track, pid, content } = self.threads[index];
        let track = track.map(|track| &profile.columns.tracks[track]);
        let names = &profile.gathered.names;
        let process_name = match pid {
            Some(pid) => names.process(pid).map_or_else(|| format!("Process {pid}"), Into::into),
            None => "Unknown process".into(),
        };
        let pid_text = pid.map_or("unknown".into(), |pid| pid.to_string());
        let (mut name, mut tid) = match track.map(|rows| rows.track) {
            Some(Track::Thread(tracemill_model::Thread { tid, .. }) | Track::Unplaced(tid)) => (
                names.thread(pid, tid).map_or_else(|| format!("Thread {tid}"), Into::into),
                tid_value(tid),
            ),
            Some(_) => ("Async spans".into(), json!(format!("{pid_text}-async"))),
            None => (process_name.clone(), json!(format!("{pid_text}-main"))),
        };
        if content == Content::SamplesBesideSlices {
            name += " (samples)";
            tid = json!(format!("{}-samples", tid.to_string().trim_matches('"')));
        }
        let about = json!({
            "name": name, "processName": process_name, "pid": pid_text, "tid": tid,
            "isMainThread": self.main_threads[&pid] == index, "processType": "default",
            "processStartupTime": 0, "processShutdownTime": null, "registerTime": 0, "unregisterTime": null,
            "pausedRanges": [], "showMarkersInTimeline": true,
        });
        let mut plan = open_item(index, &about);
        let rows = |table: fn(&TrackRows) -> Rows| track.map(table).unwrap_or_default();
        if content == Content::Slices {
            let columns = [Column::SelfStack, Column::SelfTime, Column::SelfWeight];
            samples(
                &mut plan,
                columns,
                rows(|track| track.self_times),
                profile.first_slice_stack(),
                TIME,
            );
        } else {
            let columns = [Column::SampleStack, Column::SampleTime, Column::SampleWeight];
            let weights = match profile.gathered.sampling.unit {
                Unit::Nanos => TIME,
                Unit::Bytes => BYTES,
                _ => COUNTS,
            };
            samples(&mut plan, columns, rows(|track| track.samples), 0, weights);
        }
        markers(
            &mut plan,
            if content == Content::SamplesBesideSlices {
                Rows::default()
            } else {
                rows(|track| track.marks)
            },
        );
        plan.text("}");
        plan
    }

    fn counter<'a>(&self, index: usize, profile: &Profile<'_>) -> Plan<'a> {
        let (series, track) = self.counters[index];
        let (series, rows) =
            (&profile.gathered.series[series], profile.columns.tracks[track].points);
        let id = if series.id == 0 { String::new() } else { format!(" [{}]", series.id) };
        let name = format!("{}{id} {}", series.name, series.key);
        let about = json!({
            "name": name, "category": series.category, "description": name, "pid": series.pid.to_string(),
            "mainThreadIndex": self.main_threads[&Some(series.pid)],
            "display": {
                "graphType": "line-accumulated", "unit": "", "color": "blue", "markerSchemaLocation": null,
                "sortWeight": 0, "label": name,
                "tooltipRows": [{"type": "value", "source": "accumulated", "format": {"unit": "number"}, "label": series.key}],
            },
        });
        // The viewer takes a counter's first change as zero, so one that is zero comes first.
        let column = |column, form| {
            let zero = Cells::Computed(
                1,
                if form == Form::Time { Form::Moment } else { form },
                Box::new(|_| 0),
            );
            vec![zero, Cells::Taped(column, Reader::Counter(track), rows, form)]
        };
        let mut plan = open_item(index, &about);
        plan.table(",", "samples", rows.count + 1)
            .text(r#","time":"#)
            .array(column(Column::PointTime, Form::Time));
        plan.text(r#","count":"#).array(column(Column::PointChange, Form::Float)).text("}}");
        plan
    }
}

/// Starts an item of a list with the members of `about`, and leaves it open for more.
fn open_item<'a>(index: usize, about: &serde_json::Value) -> Plan<'a> {
    let mut plan = Plan::default();
    plan.text(if index == 0 { "" } else { "," })
        .text(about.to_string().strip_suffix('}').unwrap_or_default());
    plan
}

/// A number, as far as JavaScript keeps those exactly.
fn tid_value(tid: Tid) -> serde_json::Value {
    if tid.0 <= JS_EXACT { json!(tid) } else { json!(tid.to_string()) }
}

fn samples(
    plan: &mut Plan<'_>,
    [stack, time, weight]: [Column; 3],
    rows: Rows,
    first_stack: u64,
    weights: (&str, Form),
) {
    let cells = |column, form| Cells::Taped(column, Reader::First, rows, form);
    plan.table(",", "samples", rows.count)
        .column("stack", cells(stack, Form::Stack(first_stack)))
        .column("time", cells(time, Form::Time))
        .column("weight", cells(weight, weights.1))
        .text(format!(r#","weightType":"{}"}}"#, weights.0));
}

fn markers(plan: &mut Plan<'_>, rows: Rows) {
    let cells = |column, form| Cells::Taped(column, Reader::First, rows, form);
    plan.table(",", "markers", rows.count)
        .column("name", cells(Column::MarkLabel, Form::MarkName))
        .column(
            "category",
            Cells::Taped(Column::MarkLabel, Reader::Second, rows, Form::MarkCategory),
        )
        .column("phase", cells(Column::MarkPhase, Form::MarkPhase))
        .column("startTime", cells(Column::MarkStart, Form::Time))
        .column("endTime", cells(Column::MarkEnd, Form::Time))
        .column("data", cells(Column::MarkData, Form::MarkData))
        .text("}");
}
