//! The opening of the document: `meta` and `libs`.

use serde_json::{Value, json};
use tracemill_engine::stacks::{FunctionKind, Gathered, Library};

use super::args;
use super::document::Profile;
use super::plan::Plan;

/// The viewer keeps a category in a byte. Further ones show as "Other".
pub(super) const MOST_CATEGORIES: usize = 250;
const COLOURS: [&str; 9] =
    ["blue", "green", "orange", "purple", "yellow", "magenta", "lightblue", "brown", "red"];
/// The interval of a profile with no samples. The viewer adds it to the last stack's time.
const SLICE_INTERVAL_MS: f64 = 0.001;

pub(super) fn plan<'a>(profile: &Profile<'_>) -> Plan<'a> {
    let span = &profile.gathered.span;
    // The end must be after the last event, even where doubles are too coarse for the usual margin.
    let length = span.end.0.abs_diff(span.start.0) as f64 / 1e6;
    let meta = json!({
        "version": 36,
        "preprocessedProfileVersion": 70,
        "product": "tracemill",
        "interval": interval(profile),
        "startTime": span.start.0 as f64 / 1e6,
        "profilingStartTime": 0,
        // A range excludes its end, so it reaches a little past the last event.
        "profilingEndTime": (length + SLICE_INTERVAL_MS).max(length * (1.0 + 4.0 * f64::EPSILON)),
        "processType": 0,
        "stackwalk": 0,
        // Otherwise the viewer would send the libraries' ids to a symbol server.
        "symbolicated": true,
        // Otherwise it would offer to look functions up in Firefox's source.
        "sourceCodeIsNotOnSearchfox": true,
        "usesOnlyOneStackType": !profile.symbols.functions.iter().any(|function| function.kind == FunctionKind::JavaScript),
        "extra": extra(profile.gathered),
        "categories": categories(profile),
        "markerSchema": schemas(&profile.arg_keys),
    });
    let libraries: Value = profile.symbols.libraries.iter().map(|binary| library(binary)).collect();
    let mut plan = Plan::default();
    plan.text(format!(r#"{{"meta":{meta},"libs":{libraries}"#));
    plan
}

/// The sections of the viewer's panel about the profile.
fn extra(gathered: &Gathered<'_>) -> Value {
    let entry =
        |label: String, value: String| json!({"label": label, "format": "string", "value": value});
    let metadata = gathered.metadata.iter().map(|(key, value)| entry(key.clone(), value.clone()));
    let priorities = gathered
        .priorities
        .iter()
        .map(|(thread, priority)| entry(format!("Thread {}", thread.tid), priority.to_string()));
    let sections = [("Recording", Vec::from_iter(metadata)), ("Priorities", priorities.collect())];
    let filled = sections.into_iter().filter(|(_, entries)| !entries.is_empty());
    filled.map(|(label, entries)| json!({"label": label, "entries": entries})).collect()
}

/// What the profiler aimed for, or else the mean on the thread that has the most samples.
fn interval(profile: &Profile<'_>) -> f64 {
    if let Some(interval) = profile.gathered.sampling.interval {
        return interval.0 as f64 / 1e6;
    }
    let busiest = profile.columns.tracks.iter().max_by_key(|track| track.samples.count);
    let mean = busiest.and_then(|track| {
        let sampled = track.sampled.as_ref().filter(|sampled| sampled.start < sampled.end)?;
        Some(
            sampled.end.0.abs_diff(sampled.start.0) as f64 / 1e6 / (track.samples.count - 1) as f64,
        )
    });
    mean.unwrap_or(SLICE_INTERVAL_MS)
}

fn categories(profile: &Profile<'_>) -> Value {
    let own = profile.symbols.categories[1..]
        .iter()
        .take(MOST_CATEGORIES - 1)
        .zip(COLOURS.into_iter().cycle())
        .map(|(group, next)| {
            (&*group.name, if group.colour.is_empty() { next } else { group.colour })
        });
    let all = [("Other", "grey")].into_iter().chain(own).chain([("Scheduler", "darkgrey")]);
    all.map(|(name, colour)| json!({"name": name, "color": colour, "subcategories": ["Other"]}))
        .collect()
}

fn schemas(arg_keys: &[String]) -> Value {
    let field = |key: &str, label: &str, format: &str| json!({"key": key, "label": label, "format": format});
    let incomplete = field("incomplete", "Incomplete", "string");
    let args = arg_keys.iter().map(|escaped| {
        let key: String =
            serde_json::from_str(&format!("\"{escaped}\"")).expect("the key was escaped here");
        field(&key, args::label(&key), "string")
    });
    let with_args = |own: &[Value]| own.iter().cloned().chain(args.clone()).collect::<Value>();
    let display = ["marker-chart", "marker-table"];
    let flows =
        [field("flow", "Flow", "flow-id"), field("flowEnd", "Ends flow", "terminating-flow-id")];
    let (with_incomplete, cpu, then) = (
        with_args(std::slice::from_ref(&incomplete)),
        field("cpu", "CPU", "integer"),
        field("then", "Then", "string"),
    );
    json!([
        {"name": "Slice", "display": display, "isStackBased": true, "chartLabel": "{marker.name}", "fields": with_incomplete},
        {"name": "Event", "display": display, "fields": with_incomplete},
        {"name": "Message", "display": display, "tableLabel": "{marker.data.message}", "fields": [field("message", "Message", "string")]},
        {"name": "Flow", "display": display, "fields": with_args(&flows)},
        {"name": "Running", "display": ["marker-chart", "marker-table", "timeline-overview"],
            "chartLabel": "CPU {marker.data.cpu}", "fields": [cpu, then, incomplete]},
    ])
}

fn library(library: &Library) -> Value {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    // A Breakpad id reads the first 16 bytes as a little-endian GUID, and adds an age of zero.
    let mut guid = [0; 16];
    guid.iter_mut().zip(&library.build_id).for_each(|(to, from)| *to = *from);
    [0..4, 4..6, 6..8].into_iter().for_each(|field| guid[field].reverse());
    let name = library.file_name();
    json!({
        "arch": "", "name": name, "path": library.name, "debugName": name, "debugPath": library.name,
        "breakpadId": hex(&guid).to_uppercase() + "0", "codeId": hex(&library.build_id),
    })
}
