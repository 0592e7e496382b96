//! Stack samples of `chrome` output, as Perfetto, DevTools and chrome://tracing show them.

use std::fs;

use serde_json::{Value, json};
use tracemill_bench::Shape;

use crate::support::{
    THREAD, Weights, assert_same, convert, generated, list, stack_weights, summed_weights, text,
    top, trace, true_weights,
};
use crate::{catapult, devtools, perfetto, shared};

/// Each sample's tid, thread name, time and stack, from below the root.
const SAMPLES: &str = "with recursive path(utid, ts, caller, names) as (
        select utid, ts, callsite_id, '' from cpu_profile_stack_sample
        union all select utid, ts, parent_id, ';' || coalesce(frame.name, '') || names
        from path cross join stack_profile_callsite site on site.id = caller
        cross join stack_profile_frame frame on frame.id = frame_id)
    select tid, name, ts, substr(names, length(';(root);') + 1)
    from path cross join thread using (utid) where caller is null order by tid, ts";

#[test]
fn every_viewer_has_each_sample_on_its_thread() {
    let (mut trace, other) = (trace(), (20, 21));
    trace.thread_name(10, 11, "main").thread_name(20, 21, "worker");
    trace.module(0, THREAD, 1, "app", b"id").mapping(0, THREAD, 1, 5, 0..9, 0);
    trace.backtrace(4000, THREAD, &[3, 1]).backtrace(0, THREAD, &[2, 1]).backtrace(
        8900,
        THREAD,
        &[1],
    );
    trace.backtrace(7000, other, &[0xf]);
    let document = convert(trace.as_bytes(), "chrome").exits(0);
    let [outer, first, second] = ["app+0x1", "app+0x1;app+0x2", "app+0x1;app+0x3"];

    let [samples] = perfetto::view(trace.as_bytes(), [SAMPLES]);
    let expected = json!([
        [11, "main", 0, first],
        [11, "main", 4000, second],
        [11, "main", 8000, outer],
        [21, "worker", 7000, "0xf"],
    ]);
    assert_eq!(samples, expected);

    let calls = devtools::calls(&document.stdout).into_iter();
    let calls =
        calls.map(|call| json!([call.tid, call.thread, call.stack, call.start, call.duration]));
    let expected = json!([
        [11, "main", outer, 0, 13_000],
        [11, "main", first, 0, 4000],
        [11, "main", second, 4000, 4000],
        [21, "worker", "0xf", 7000, 1_000_000],
    ]);
    assert_eq!(Value::from_iter(calls), expected);

    let model = catapult::load(document.text());
    assert_eq!(model.warnings, [""; 0]);
    assert_eq!(json!(model.samples), json!([[11, first], [11, second], [21, "0xf"], [11, outer]]));
}

#[test]
fn samples_lie_inside_the_slices_of_their_thread() {
    let mut trace = trace();
    trace.backtrace(2000, THREAD, &[1]).backtrace(4000, THREAD, &[2]);
    trace.complete(1000..9000, THREAD, "c", "work");
    let calls = devtools::calls(&convert(trace.as_bytes(), "chrome").exits(0).stdout);
    let calls = calls.iter().map(|call| (&*call.stack, call.start, call.duration));
    assert_same("calls", calls, [("0x1", 2000, 2000), ("0x2", 4000, 2000)]);
    let [slices] =
        perfetto::view(trace.as_bytes(), ["select name, ts, dur from slice where dur > 0"]);
    assert_eq!(slices, json!([["work", 1000, 8000]]));
}

#[test]
fn a_generated_profile_has_its_true_weights() {
    let (trace, truth) = generated(Shape::Profile, 200 << 10);
    let [samples] = perfetto::view(&trace, [SAMPLES]);
    let stacks = Vec::from_iter(list(&samples).iter().map(|row| text(&row[3])));
    let found = stack_weights(stacks.iter().map(|stack| (&**stack, 1)));
    assert_same("functions", found, true_weights(&truth));

    // DevTools gives each sample the time until the next, so only its functions can be compared.
    let calls = devtools::calls(&convert(&trace, "chrome").exits(0).stdout);
    let drawn = stack_weights(calls.iter().map(|call| (&*call.stack, call.own)));
    let leaves = |weights: Weights| weights.into_iter().map(|(name, (own, _))| (name, own > 0));
    assert_same("functions", leaves(drawn), leaves(true_weights(&truth)));
}

/// Converts a file of the corpus, and returns the document and what `top` says of the file.
fn converted(name: &str) -> (Vec<u8>, Value) {
    let input = fs::read(shared(&format!("corpus/{name}"))).unwrap();
    (convert(&input, "chrome").exits(0).stdout, top(&input, "--json --limit 0").exits(0).json())
}

#[test]
fn perfetto_has_the_samples_of_real_profiles() {
    for name in [
        "cpuprofile/node20-recursion.cpuprofile",
        "stackprof/wall-raw-metadata-0.2.27.dump",
        "profilo/writer-modern.log",
    ] {
        let (document, top) = converted(name);
        let ([samples], problems) = perfetto::load(&document, [SAMPLES]);
        assert_eq!(Value::from(problems), json!([]), "{name}");
        let leaves = samples.iter().map(|row| text(&row[3]).rsplit(';').next().unwrap().to_owned());
        let found = summed_weights(leaves.map(|leaf| (leaf, 1, 1)));
        let expected = summed_weights(list(&top["functions"]).iter().map(|row| {
            let count = row["self_samples"].as_u64().unwrap();
            (text(&row["name"]).replace("(anonymous)", ""), count, count)
        }));
        assert_same(name, found, expected);
    }
}

#[test]
fn devtools_has_the_times_of_real_profiles() {
    // The cpu profile's samples are about 5 ms apart, and weigh 1 ms each.
    for name in [
        "cpuprofile/node20-trace-events.json",
        "stackprof/wall-raw-0.2.27.dump",
        "stackprof/cpu-raw-0.2.27.dump",
    ] {
        let (document, top) = converted(name);
        let drawn: u64 = devtools::calls(&document).iter().map(|call| call.own).sum();
        let functions = list(&top["functions"]).iter();
        let code = functions.filter(|row| row["name"] != "(idle)" && row["name"] != "(program)");
        let weight: u64 = code.map(|row| row["self"].as_u64().unwrap()).sum();
        assert!(drawn.abs_diff(weight) < weight / 50, "{name}: {drawn} ns drawn of {weight}");
    }
}

#[test]
fn what_comes_with_samples_troubles_no_viewer() {
    let row = |phase, name, time| json!({"ph": phase, "name": name, "pid": 1, "tid": 2, "ts": time, "sf": 1});
    let input = json!({
        "traceEvents": [
            row("B", "begun", 1), row("E", "", 9), row("P", "sample", 3),
            {"ph": "M", "name": "thread_priority", "pid": 1, "tid": 2, "args": {"priority": -4}},
        ],
        "stackFrames": {"1": {"name": "leaf"}},
        "metadata": {"clock-domain": "other", "dataOrigin": "CPUProfile", "note": "}\\"},
    });
    let document = convert(input.to_string().as_bytes(), "chrome").exits(0);
    assert!(document.text().contains("thread_priority") && document.json()["metadata"].is_object());
    let ([samples], problems) = perfetto::load(&document.stdout, [SAMPLES]);
    assert_eq!(json!([samples, problems]), json!([[[2, null, 3000, "leaf"]], []]));
    assert_eq!(catapult::load(document.text()).warnings, [""; 0]);
    // DevTools remarks on the end's name, but must not refuse the file for it.
    assert_eq!(devtools::load(&document.stdout).calls[0].stack, "leaf");
}
