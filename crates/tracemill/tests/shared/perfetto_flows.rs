//! Flows that Perfetto's JSON importer would drop, join or bind wrongly if left as they are.

use serde_json::{Value, json};
use tracemill_bench::encoder::Encoder;
use tracemill_bench::encoder::EventKind::{self, FlowBegin, FlowEnd, FlowStep};

use crate::perfetto::{ARROWS, view};
use crate::support::{THREAD, convert, end_chunk, trace};

const OTHER_PROCESS: (u64, u64) = (20, 21);

fn arrows(trace: &Encoder) -> Value {
    let query = format!("select source.name, target.name from {ARROWS} order by 1, 2");
    let [arrows] = view(trace.as_bytes(), [&query]);
    arrows
}

/// Each slice is a name, a start time and a thread, with a flow event of its own name inside it.
fn slices_with_flows(slices: &[(&str, u64, (u64, u64), EventKind)]) -> Encoder {
    let mut trace = trace();
    for &(name, start, thread, flow) in slices {
        trace.event(flow, start + 2, thread, name, name).complete(
            start..start + 5,
            thread,
            "c",
            name,
        );
    }
    trace
}

#[test]
fn events_of_one_flow_may_differ_in_name_and_category() {
    let trace = slices_with_flows(&[
        ("a", 10, THREAD, FlowBegin(u64::MAX)),
        ("b", 20, OTHER_PROCESS, FlowStep(u64::MAX)),
        ("c", 30, THREAD, FlowEnd(u64::MAX)),
    ]);
    assert_eq!(arrows(&trace), json!([["a", "b"], ["b", "c"]]));
}

#[test]
fn a_reused_id_is_a_new_flow_whatever_the_file_order() {
    let trace = slices_with_flows(&[
        ("d", 40, THREAD, FlowEnd(1)),
        ("a", 10, THREAD, FlowBegin(1)),
        ("c", 30, THREAD, FlowBegin(1)),
        ("b", 20, THREAD, FlowEnd(1)),
    ]);
    assert_eq!(arrows(&trace), json!([["a", "b"], ["c", "d"]]));
}

#[test]
fn one_id_in_two_processes_is_two_flows() {
    let trace = slices_with_flows(&[
        ("a", 10, THREAD, FlowBegin(1)),
        ("x", 20, OTHER_PROCESS, FlowBegin(1)),
        ("b", 30, (10, 12), FlowEnd(1)),
        ("y", 40, (20, 22), FlowEnd(1)),
    ]);
    assert_eq!(arrows(&trace), json!([["a", "b"], ["x", "y"]]));
}

/// The flow starts in "source" at time 20, and `next` follows it at that same time.
#[track_caller]
fn assert_bound_to_the_open_slice(split: bool, next: impl Fn(&mut Encoder) -> &mut Encoder) {
    let mut trace = slices_with_flows(&[("target", 50, OTHER_PROCESS, FlowEnd(1))]);
    trace.begin(5, THREAD, "c", "outer").begin(10, THREAD, "c", "source");
    trace.event(FlowBegin(1), 20, THREAD, "c", "flow");
    if split {
        end_chunk(&mut trace);
    }
    next(&mut trace).end(45, THREAD, "c", "outer");
    assert_eq!(arrows(&trace), json!([["source", "target"]]));
}

fn end_at_once(trace: &mut Encoder) -> &mut Encoder {
    trace.end(20, THREAD, "c", "source")
}

fn begin_at_once(trace: &mut Encoder) -> &mut Encoder {
    trace
        .begin(20, THREAD, "c", "child")
        .end(30, THREAD, "c", "child")
        .end(40, THREAD, "c", "source")
}

#[test]
fn a_flow_at_the_time_of_the_next_end() {
    assert_bound_to_the_open_slice(false, end_at_once);
}

#[test]
fn a_flow_at_the_time_of_the_next_begin() {
    assert_bound_to_the_open_slice(false, begin_at_once);
}

#[test]
fn a_flow_at_the_time_of_an_end_in_the_next_chunk() {
    assert_bound_to_the_open_slice(true, end_at_once);
}

#[test]
fn a_flow_at_the_time_of_a_begin_in_the_next_chunk() {
    assert_bound_to_the_open_slice(true, begin_at_once);
}

/// A coarse clock gives one time to several messages of a thread.
#[test]
fn flows_in_successive_pairs_of_no_length_keep_their_own_slices() {
    let mut trace = slices_with_flows(&[
        ("x", 50, OTHER_PROCESS, FlowEnd(1)),
        ("y", 60, OTHER_PROCESS, FlowEnd(2)),
    ]);
    for (name, id) in [("a", 1), ("b", 2)] {
        trace.begin(10, THREAD, "c", name).event(FlowBegin(id), 10, THREAD, "c", "flow");
        trace.end(10, THREAD, "c", name);
    }
    assert_eq!(arrows(&trace), json!([["a", "x"], ["b", "y"]]));
}

#[test]
fn a_chunk_may_end_between_a_begin_and_its_flow() {
    let mut trace = slices_with_flows(&[("target", 50, OTHER_PROCESS, FlowEnd(1))]);
    end_chunk(trace.begin(10, THREAD, "c", "source"));
    trace.event(FlowBegin(1), 10, THREAD, "c", "flow").end(10, THREAD, "c", "source");
    assert_eq!(arrows(&trace), json!([["source", "target"]]));
}

#[test]
fn a_flow_between_two_begins_of_its_time_is_counted() {
    let mut trace = trace();
    trace.begin(10, THREAD, "c", "source").event(FlowBegin(1), 10, THREAD, "c", "flow");
    trace.begin(10, THREAD, "c", "child");
    assert!(convert(trace.as_bytes(), "chrome").exits(0).stderr.contains("flow_tie"));
}
