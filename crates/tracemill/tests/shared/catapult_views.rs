//! What chrome://tracing shows for our `chrome` output.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;
use tracemill_bench::encoder::{EventKind, ThreadState};
use tracemill_bench::{Shape, Truth};

use crate::catapult::{self, Model};
use crate::corpus;
use crate::support::{IDLE_WEIGHT, THREAD, assert_same, convert, nanos, trace};
use crate::workloads::generated_for_viewers;

/// The line is for Perfetto. Catapult takes the same wakeup from the next line, so nothing is lost.
const HARMLESS_WARNING: &str = "parse_error: Unknown event sched_waking ";

#[track_caller]
fn load_without_warnings(document: &str) -> Model {
    let model = catapult::load(document);
    let warnings = model.warnings.iter().filter(|warning| !warning.starts_with(HARMLESS_WARNING));
    assert_same("warnings", warnings, []);
    model
}

#[track_caller]
fn view(fxt: &[u8]) -> Model {
    load_without_warnings(convert(fxt, "chrome").exits(0).text())
}

fn sums<K: Ord>(items: impl Iterator<Item = (K, u64)>) -> BTreeMap<K, u64> {
    let mut sums = BTreeMap::new();
    items.for_each(|(key, amount)| *sums.entry(key).or_default() += amount);
    sums.retain(|_, sum| *sum > 0);
    sums
}

fn spans(model: &Model) -> Vec<(u64, u64, &str)> {
    let finished = model.slices.iter().filter(|slice| slice.finished);
    let mut spans: Vec<_> =
        finished.map(|slice| (slice.start, slice.duration, &*slice.name)).collect();
    spans.sort();
    spans
}

fn assert_shows(model: &Model, truth: &Truth) {
    assert_shows_all_but_arrows(model, truth);
    let arrows = truth.flow_arrows.iter().flat_map(|(source, targets)| {
        targets.iter().map(move |(target, &count)| ((source, target), count))
    });
    let found = model.arrows.iter().map(|(source, target)| ((source, target), 1));
    assert_same("arrows", sums(found), sums(arrows));
}

fn assert_shows_all_but_arrows(model: &Model, truth: &Truth) {
    let counts = truth.counts;
    assert_eq!(
        (spans(model).len() + model.wide_instants) as u64,
        counts.slices + counts.instants + counts.logs
    );
    assert_same(
        "durations",
        sums(model.slices.iter().map(|slice| (&slice.name, slice.duration))),
        sums(truth.slices.iter().map(|(name, totals)| (name, totals.duration_ns))),
    );
    for (pid, name) in &truth.processes {
        assert_eq!(model.processes[pid].as_ref(), Some(name));
    }
    for (tid, thread) in &truth.threads {
        assert_eq!(model.threads[tid].as_ref(), Some(&thread.name));
    }
    let busy = truth.threads.iter().filter(|(_, thread)| !thread.idle);
    assert_same(
        "running times",
        sums(model.runs.iter().map(|run| (run.tid, run.duration))),
        sums(busy.map(|(&tid, thread)| (tid, thread.running_ns))),
    );
    let counter_sum: f64 = truth.counters.iter().map(|series| series.sum).sum();
    assert_eq!(model.counter_values.iter().sum::<f64>(), counter_sum);
}

fn assert_shows_the_truth(shape: Shape) {
    let (trace, truth) = generated_for_viewers(shape, 1 << 20);
    assert_shows(&view(&trace), &truth);
}

/// Catapult nests complete events of one start in file order, where the child comes first. That is
/// all that misleads its arrows: they are right once those rows alone are put parent first.
#[test]
fn a_system_trace() {
    let (trace, truth) = generated_for_viewers(Shape::System, 1 << 20);
    let model = view(&trace);
    assert_shows_all_but_arrows(&model, &truth);
    let arrows = truth.flow_arrows.values().flat_map(BTreeMap::values);
    assert_eq!(model.arrows.len() as u64, arrows.sum::<u64>());

    let mut document = convert(&trace, "chrome").exits(0).json();
    let longest_first = |row: &Value| (row["ph"] == "X").then(|| Reverse(nanos(&row["dur"])));
    document["traceEvents"].as_array_mut().unwrap().sort_by_key(longest_first);
    assert_shows(&load_without_warnings(&document.to_string()), &truth);
}

#[test]
fn a_call_trace() {
    assert_shows_the_truth(Shape::Calls);
}

#[test]
fn inline_strings() {
    assert_shows_the_truth(Shape::Strings);
}

#[test]
fn the_real_fuchsia_trace() {
    let fxt = corpus::read("fuchsia-example-benchmark.fxt");
    let model = view(&fxt);
    let packed = corpus::read("fuchsia-example-benchmark.expected.json.zst");
    let original: Value = serde_json::from_slice(&zstd::decode_all(&packed[..]).unwrap()).unwrap();
    let rows = |list: &'static str, phase: &'static str| {
        let rows = original.pointer(list).unwrap().as_array().unwrap();
        rows.iter().filter(move |row| row["ph"] == phase)
    };

    let (found, expected) = (spans(&model), Vec::from_iter(rows("/traceEvents", "X")));
    assert_eq!(found.len(), expected.len());
    for ((start, duration, name), row) in found.into_iter().zip(expected) {
        let close = |found: u64, key: &str| found.abs_diff(nanos(&row[key]) as u64) <= 1;
        assert!(row["name"] == name && close(start, "ts") && close(duration, "dur"), "{row}");
    }
    assert_eq!(model.wide_instants, rows("/traceEvents", "i").count());
    // Threads of the kernel have wide ids, and so stand-ins.
    for row in rows("/systemTraceEvents/events", "t").filter(|row| row["pid"] != 0) {
        let name = &model.threads[&row["tid"].as_u64().unwrap()];
        assert_eq!(name.as_deref(), row["name"].as_str());
    }
    // A run needs its switch in and its switch out, and idling is not drawn.
    let mut running = BTreeMap::new();
    let ends_a_run = |switch: &&Value| {
        running.insert(switch["cpu"].as_u64(), switch["in"]["prio"] != 0) == Some(true)
    };
    assert_eq!(model.runs.len(), rows("/systemTraceEvents/events", "k").filter(ends_a_run).count());
}

#[test]
fn two_providers_slices_on_one_thread() {
    let mut trace = trace();
    trace.provider_info(1, "app").begin(10, THREAD, "c", "caller");
    trace.provider_info(2, "kernel").begin(50, THREAD, "c", "syscall");
    trace.provider_section(1).end(20, THREAD, "c", "caller");
    trace.provider_section(2).end(60, THREAD, "c", "syscall");
    assert_eq!(spans(&view(trace.as_bytes())), [(10, 10, "caller"), (50, 10, "syscall")]);
}

#[test]
fn an_end_passes_over_a_later_begin() {
    let mut trace = trace();
    trace.begin(10, THREAD, "c", "call").begin(50, THREAD, "c", "call");
    trace.end(20, THREAD, "c", "call").end(60, THREAD, "c", "call");
    assert_eq!(spans(&view(trace.as_bytes())), [(10, 10, "call"), (50, 10, "call")]);
}

/// A documented limit: Perfetto binds this flow to "child".
#[test]
fn a_flow_in_a_complete_event_that_starts_with_its_parent_goes_to_the_parent() {
    let mut trace = trace();
    trace.event(EventKind::FlowBegin(1), 15, THREAD, "c", "flow");
    trace.complete(10..20, THREAD, "c", "child").complete(10..30, THREAD, "c", "parent");
    trace.event(EventKind::FlowEnd(1), 45, THREAD, "c", "flow");
    trace.complete(40..50, THREAD, "c", "target");
    assert_eq!(view(trace.as_bytes()).arrows, [("parent".into(), "target".into())]);
}

#[test]
fn rows_that_were_mended_for_perfetto() {
    let mut trace = trace();
    trace.begin(10, THREAD, "c", "parent").complete(10..20, THREAD, "c", "child");
    trace.event(EventKind::FlowBegin(1), 30, THREAD, "c", "flow").end(30, THREAD, "c", "renamed");
    trace.begin(40, THREAD, "c", "point").event(EventKind::FlowEnd(1), 40, THREAD, "c", "renamed");
    let model = view(trace.end(40, THREAD, "c", "point").as_bytes());
    assert_eq!(spans(&model), [(10, 10, "child"), (10, 20, "parent"), (40, 0, "point")]);
    assert_eq!(model.arrows, [("parent".into(), "point".into())]);
}

#[test]
fn scheduling_with_negative_weights_and_awkward_names() {
    let mut trace = trace();
    trace.thread_name(10, 11, "two words").thread_name(10, 12, "a=b [1] \"c\"");
    trace.switch(10, 0, ThreadState::Running, 5, 11);
    trace.arg("outgoing_weight", IDLE_WEIGHT).arg("incoming_weight", -7);
    trace.switch(21, 0, ThreadState::Blocked, 11, 12).arg("outgoing_weight", -7);
    trace.switch(33, 0, ThreadState::Dead, 12, 5).arg("incoming_weight", IDLE_WEIGHT);
    let model = view(trace.as_bytes());
    let runs: Vec<_> = model.runs.iter().map(|run| (run.tid, run.start, run.duration)).collect();
    assert_eq!(runs, [(11, 10, 11), (12, 21, 12)]);
    assert_eq!(model.threads[&11].as_deref(), Some("two words"));
}

#[test]
fn a_thread_that_runs_again_after_leaving_in_each_state() {
    use ThreadState::{Blocked, Dead, Dying, New, Running, Suspended};
    let mut trace = trace();
    trace.thread_name(10, 11, "main").switch(5, 0, Running, 12, 11);
    for (turn, state) in (1..).zip([New, Running, Suspended, Blocked, Dying, Dead]) {
        trace.switch(10 * turn, 0, state, 11, 12).switch(10 * turn + 5, 0, Running, 12, 11);
    }
    assert_eq!(view(trace.as_bytes()).runs.iter().filter(|run| run.tid == 11).count(), 6);
}
