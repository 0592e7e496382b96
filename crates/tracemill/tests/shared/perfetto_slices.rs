//! Begins and ends that Perfetto's JSON importer would pair or nest wrongly if left as they are.

use serde_json::{Value, json};
use tracemill_bench::encoder::{Encoder, EventKind};

use crate::perfetto::{ARROWS, THREAD_SLICES, view};
use crate::support::{THREAD, end_chunk, trace};

type Step = fn(&mut Encoder) -> &mut Encoder;

/// Runs `query` on the records in one chunk, then with the first in its own, then with each.
#[track_caller]
fn assert_whole_and_split(records: &[Step], query: &str, expected: Value) {
    for splits in [0, 1, records.len()] {
        let mut trace = trace();
        for (index, append) in records.iter().enumerate() {
            append(&mut trace);
            if index < splits {
                end_chunk(&mut trace);
            }
        }
        println!("with {splits} records in chunks of their own");
        assert_eq!(view(trace.as_bytes(), [query])[0], expected);
    }
}

#[track_caller]
fn assert_slices(records: &[Step], expected: Value) {
    let query =
        format!("select slice.name, ts, dur, depth from {THREAD_SLICES} order by ts, depth, 1");
    assert_whole_and_split(records, &query, expected);
}

#[test]
fn an_end_closes_its_begin_whatever_its_name_or_category() {
    assert_slices(
        &[
            |trace| trace.begin(10, THREAD, "c", "outer"),
            |trace| trace.begin(20, THREAD, "c", "middle"),
            |trace| trace.begin(30, THREAD, "c", "inner"),
            |trace| trace.end(40, THREAD, "c", "outer"),
            |trace| trace.end(50, THREAD, "other", "middle"),
            |trace| trace.end(60, THREAD, "", ""),
        ],
        json!([["outer", 10, 50, 0], ["middle", 20, 30, 1], ["inner", 30, 10, 2]]),
    );
}

#[test]
fn pairs_of_no_length_close() {
    assert_slices(
        &[
            |trace| trace.begin(10, THREAD, "c", "outer"),
            |trace| trace.begin(10, THREAD, "c", "point"),
            |trace| trace.end(10, THREAD, "c", "renamed"),
            |trace| trace.end(20, THREAD, "c", "outer"),
            |trace| trace.begin(20, THREAD, "c", "next").end(30, THREAD, "c", "next"),
        ],
        json!([["outer", 10, 10, 0], ["point", 10, 0, 1], ["next", 20, 10, 0]]),
    );
}

#[test]
fn a_pair_of_no_length_keeps_its_flow_and_the_arguments_of_both_ends() {
    assert_whole_and_split(
        &[
            |trace| trace.begin(10, THREAD, "c", "send").arg("first", 1),
            |trace| trace.event(EventKind::FlowBegin(1), 10, THREAD, "c", "flow"),
            |trace| trace.end(10, THREAD, "c", "send").arg("last", 2),
            |trace| trace.begin(20, (20, 21), "c", "receive"),
            |trace| trace.event(EventKind::FlowEnd(1), 20, (20, 21), "c", "flow"),
            |trace| trace.end(20, (20, 21), "c", "receive").arg("only", 3),
        ],
        &format!(
            "select source.name, source.dur, target.name, target.dur,
               extract_arg(source.arg_set_id, 'args.first'),
               extract_arg(source.arg_set_id, 'args.last'),
               extract_arg(target.arg_set_id, 'args.only') from {ARROWS}"
        ),
        json!([["send", 0, "receive", 0, 1, 2, 3]]),
    );
}

#[test]
fn a_complete_event_that_starts_with_an_open_begin_is_its_child() {
    assert_slices(
        &[
            |trace| trace.begin(10, THREAD, "c", "parent"),
            |trace| trace.complete(10..20, THREAD, "c", "child"),
            |trace| trace.end(30, THREAD, "c", "parent"),
        ],
        json!([["parent", 10, 20, 0], ["child", 10, 10, 1]]),
    );
}

#[test]
fn nested_complete_events_that_start_with_an_open_begin_keep_their_order() {
    assert_slices(
        &[
            |trace| trace.begin(10, THREAD, "c", "parent"),
            |trace| trace.complete(10..15, THREAD, "c", "grandchild"),
            |trace| trace.complete(10..20, THREAD, "c", "child"),
            |trace| trace.end(30, THREAD, "c", "parent"),
        ],
        json!([["parent", 10, 20, 0], ["child", 10, 10, 1], ["grandchild", 10, 5, 2]]),
    );
}

#[test]
fn a_complete_event_encloses_the_pairs_that_share_its_edges_under_an_open_begin() {
    assert_slices(
        &[
            |trace| trace.begin(10, THREAD, "c", "parent"),
            |trace| trace.begin(10, THREAD, "c", "first"),
            |trace| trace.end(12, THREAD, "c", "renamed"),
            |trace| trace.begin(15, THREAD, "c", "last").end(20, THREAD, "c", "renamed"),
            |trace| trace.complete(10..20, THREAD, "c", "child"),
            |trace| trace.end(20, THREAD, "c", "parent"),
        ],
        json!([
            ["parent", 10, 10, 0],
            ["child", 10, 10, 1],
            ["first", 10, 2, 2],
            ["last", 15, 5, 2]
        ]),
    );
}

/// Without a complete event in the document, Perfetto does not take ends first.
#[test]
fn a_slice_may_begin_as_a_first_child_ends() {
    assert_slices(
        &[
            |trace| trace.begin(10, THREAD, "c", "parent"),
            |trace| trace.begin(10, THREAD, "c", "first").end(15, THREAD, "c", "first"),
            |trace| trace.begin(15, THREAD, "c", "next").end(20, THREAD, "c", "next"),
            |trace| trace.end(30, THREAD, "c", "parent"),
        ],
        json!([["parent", 10, 20, 0], ["first", 10, 5, 1], ["next", 15, 5, 1]]),
    );
}

#[test]
fn complete_events_that_start_with_their_children_are_parents() {
    assert_slices(
        &[
            |trace| trace.begin(10, THREAD, "c", "pair").end(15, THREAD, "c", "pair"),
            |trace| trace.complete(10..20, THREAD, "c", "parent"),
            |trace| trace.complete(10..30, THREAD, "c", "root"),
        ],
        json!([["root", 10, 20, 0], ["parent", 10, 10, 1], ["pair", 10, 5, 2]]),
    );
}

#[test]
fn a_complete_event_that_ends_with_its_parent_leaves_it_closed() {
    assert_slices(
        &[
            |trace| trace.begin(10, THREAD, "c", "parent"),
            |trace| trace.complete(20..30, THREAD, "c", "child"),
            |trace| trace.end(30, THREAD, "c", "parent"),
            |trace| trace.complete(30..40, THREAD, "c", "next"),
        ],
        json!([["parent", 10, 20, 0], ["child", 20, 10, 1], ["next", 30, 10, 0]]),
    );
}

#[test]
fn two_providers_slices_on_one_thread_nest_by_time() {
    assert_slices(
        &[
            |trace| trace.provider_info(1, "kernel").begin(50, THREAD, "c", "syscall"),
            |trace| trace.provider_info(2, "app").begin(10, THREAD, "c", "early"),
            |trace| trace.end(20, THREAD, "c", "early").begin(40, THREAD, "c", "caller"),
            |trace| trace.provider_section(1).end(60, THREAD, "c", "syscall"),
            |trace| trace.provider_section(2).end(70, THREAD, "c", "caller"),
        ],
        json!([["early", 10, 10, 0], ["caller", 40, 30, 0], ["syscall", 50, 10, 1]]),
    );
}

#[test]
fn an_async_span_closes_on_another_thread_and_with_no_length() {
    let mut trace = trace();
    for (id, start, end) in [(u64::MAX, 10, 40), (u64::MAX - 1, 20, 60), (1, 70, 70)] {
        trace.event(EventKind::AsyncBegin(id), start, THREAD, "c", "span");
        trace.event(EventKind::AsyncEnd(id), end, (10, 12), "c", "span");
    }
    let [spans] = view(trace.as_bytes(), ["select ts, dur from slice order by ts"]);
    assert_eq!(spans, json!([[10, 30], [20, 40], [70, 0]]));
}
