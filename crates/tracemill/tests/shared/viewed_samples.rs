//! Stack samples of `chrome` output, as Perfetto, DevTools and chrome://tracing show them.

use serde_json::{Value, json};
use tracemill_bench::Shape;

use crate::support::{
    THREAD, Weights, assert_same, convert, generated, list, stack_weights, text, trace,
    true_weights,
};
use crate::{catapult, devtools, perfetto};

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
