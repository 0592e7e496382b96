//! Each rule of nesting, on a trace small enough to work out by hand.

use serde_json::{Value, json};
use tracemill_bench::encoder::Encoder;

use crate::support::{Outcome, Profile, THREAD, convert, end_chunk, top, trace};

/// The rows that the engine nests before it hands them to a worker.
const SEGMENT_ROWS: u64 = 24 << 10;

/// Appends events such as `B0:a`, `E5:a`, `X2-4:b` and `I3:c`.
fn append(trace: &mut Encoder, events: &str) {
    for event in events.split_whitespace() {
        let (times, name) = event[1..].split_once(':').unwrap_or((&event[1..], ""));
        let times = Vec::from_iter(times.split('-').map(|time| time.parse::<u64>().unwrap()));
        match &event[..1] {
            "B" => trace.begin(times[0], THREAD, 0, name),
            "E" => trace.end(times[0], THREAD, 0, name),
            "X" => trace.complete(times[0]..times[1], THREAD, 0, name),
            _ => trace.instant(times[0], THREAD, 0, name),
        };
    }
}

fn trace_of(events: &str) -> Vec<u8> {
    let mut trace = trace();
    append(&mut trace, events);
    trace.to_vec()
}

#[track_caller]
fn assert_folds(events: &str, expected: &[&str]) -> Outcome {
    let outcome = convert(&trace_of(events), "folded").exits(0);
    assert_eq!(Vec::from_iter(outcome.text().lines()), expected, "{events}");
    outcome
}

/// Each marker's name, start, end and data.
fn markers(trace: &[u8]) -> Value {
    let profile = Profile::of(trace);
    let markers = profile.markers(&profile.threads()[0]).into_iter();
    markers.map(|marker| json!([marker.name, marker.start, marker.end, marker.data])).collect()
}

#[test]
fn complete_events_nest_when_children_come_first() {
    assert_folds("X2-3:c X1-5:b X6-9:b X0-20:a", &["a 13", "a;b 6", "a;b;c 1"]).says_nothing();
}

#[test]
fn with_an_equal_start_or_end_the_longer_is_the_parent() {
    for events in ["X0-3:b X0-9:a", "X0-9:a X0-3:b", "X6-9:b X0-9:a", "X0-9:a X6-9:b"] {
        assert_folds(events, &["a 6", "a;b 3"]).says_nothing();
    }
}

#[test]
fn of_equal_complete_events_the_later_is_the_parent() {
    assert_folds("X0-5:b X0-5:c X0-5:a", &["a;c;b 5"]).says_nothing();
}

#[test]
fn a_slice_that_starts_as_another_ends_is_its_sibling() {
    for events in ["X0-5:a X5-9:b", "B0:a E5 B5:b E9", "X0-5:a B5:b E9", "X5-9:b B0:a E5"] {
        assert_folds(events, &["a 5", "b 4"]).says_nothing();
    }
}

#[test]
fn begins_and_ends_of_one_time_keep_file_order() {
    assert_folds("B0:b B0:a E5 B5:c E9 E9", &["b;a 5", "b;c 4"]).says_nothing();
}

#[test]
fn an_end_closes_the_innermost_begin_whatever_its_name() {
    assert_folds("B0:a B1:b E3:a E9:other", &["a 7", "a;b 2"]).says_nothing();
}

#[test]
fn of_a_pair_and_a_complete_event_with_one_start_the_longer_is_the_parent() {
    assert_folds("B0:pair X0-3:x E9", &["pair 6", "pair;x 3"]).says_nothing();
    assert_folds("B0:pair E3 X0-9:x", &["x 6", "x;pair 3"]).says_nothing();
    assert_folds("B0:a B0:b E2 X0-5:x E9", &["a 4", "a;x 3", "a;x;b 2"]).says_nothing();
}

#[test]
fn of_an_equal_pair_and_complete_event_the_one_that_ends_last_in_the_file_is_the_parent() {
    assert_folds("B0:pair E9 X0-9:x", &["x;pair 9"]).says_nothing();
    assert_folds("B0:pair B9:point E9 E9 X0-9:x", &["x;pair 9"]).says_nothing();
    assert_folds("B0:pair X0-9:x E9", &["pair;x 9"]).says_nothing();
}

#[test]
fn the_longer_is_the_parent_after_an_earlier_slice_ends_beneath_both() {
    assert_folds("X0-2:a B1:pair E5 X1-9:x", &["a 1", "a;x;pair 1", "x 4", "x;pair 3"]);
}

#[test]
fn the_longer_is_the_parent_wherever_a_segment_ends() {
    for rows_before in SEGMENT_ROWS - 3..=SEGMENT_ROWS {
        let events = "X0-0:filler ".repeat(rows_before as usize) + "B1:pair E4 X1-9:x";
        let folded = convert(&trace_of(&events), "folded").exits(0);
        assert_eq!(folded.text(), "x 5\nx;pair 3\n", "after {rows_before} rows");
    }
}

#[test]
fn the_longer_is_the_parent_however_much_the_shorter_holds() {
    let events = format!("B0:pair {} E4 X0-9:x", "X1-1:filler ".repeat(300_000));
    assert_eq!(convert(&trace_of(&events), "folded").exits(0).text(), "x 5\nx;pair 4\n");

    let filler = "X1-1:filler ".repeat(300_000);
    let events = format!("B0:a B0:b X0-2:c {filler} E4 X0-6:x X0-7:y E8 X0-9:z");
    assert_folds(
        &events,
        &["z 1", "z;a 1", "z;a;y 1", "z;a;y;x 2", "z;a;y;x;b 2", "z;a;y;x;b;c 2"],
    )
    .says_nothing();
}

#[test]
fn an_empty_slice_where_its_callers_end_makes_no_overlap() {
    assert_folds("B2:b B5:empty E5 E5 X0-5:a", &["a 2", "a;b 3"]).says_nothing();
}

#[test]
fn a_partial_overlap_keeps_both_lengths_and_sets_one_aside() {
    for events in ["X0-6:a X4-9:b", "B0:a E6 X4-9:b", "X0-6:a B4:b E9"] {
        assert_folds(events, &["a 4", "a;b 2", "b 3"]).says("(partial_overlap, at byte");
        let found = markers(&trace_of(events));
        let with = |a, b| json!([["a", 0, 6, {"type": a}], ["b", 4, 9, {"type": b}]]);
        assert!(found == with("Slice", "Event") || found == with("Event", "Slice"), "{found}");
    }
    assert_folds("X1-6:a X4-9:b X0-10:root", &["root 2", "root;a 3", "root;a;b 2", "root;b 3"]);
}

#[test]
fn time_that_too_many_overlaps_lose_is_reported() {
    let events = format!("X0-2:a {}", "X1-9:b ".repeat(65));
    convert(&trace_of(&events), "folded").exits(0).says("(overlap_clipped, 65 times");
    let kept = top(&trace_of(&format!("X0-2:a {}", "X1-9:b ".repeat(64))), "--json").exits(0);
    assert_eq!(kept.json()["total"], 9);
}

#[test]
fn ends_with_no_begin_enclose_what_came_before() {
    let events = "I0:first B1:a E3 E5:inner E9:outer B10:b E12";
    assert_folds(events, &["b 2", "outer 4", "outer;inner 3", "outer;inner;a 2"]).says(&format!(
        "(missing_begin, 2 times, first at byte {})",
        trace_of("I0:first B1:a E3").len()
    ));
    let (whole, incomplete) =
        (json!({"type": "Slice"}), json!({"type": "Slice", "incomplete": true}));
    let expected = json!([
        ["first", 0, null, {"type": "Event"}],
        ["inner", 0, 5, incomplete], ["outer", 0, 9, incomplete],
        ["a", 1, 3, whole], ["b", 10, 12, whole],
    ]);
    assert_eq!(markers(&trace_of(events)), expected);
}

#[test]
fn a_begin_with_no_end_lasts_to_the_last_event_of_its_own_thread() {
    let mut trace = trace();
    append(&mut trace, "B0:a X2-7:b");
    trace.instant(50, (10, 12), 0, "elsewhere");
    let folded = convert(trace.as_bytes(), "folded").exits(0).reports("missing_end", 8);
    assert_eq!(folded.text(), "a 2\na;b 5\n");
    assert_eq!(
        markers(trace.as_bytes())[0],
        json!(["a", 0, 7, {"type": "Slice", "incomplete": true}])
    );
    assert_folds("B0:a I8:last", &["a 8"]);
}

#[test]
fn a_slice_that_ends_before_it_starts_has_no_length() {
    assert_folds("X5-2:backward X0-9:a", &["a 9"]).reports("negative_duration", 8);
}

#[test]
fn a_slice_holds_the_arguments_of_both_ends() {
    let mut trace = trace();
    trace.begin(0, THREAD, 0, "outer").arg("in", 1).arg("same", "s").arg("changed", 1);
    trace.begin(1, THREAD, 0, "inner").arg("own", true).end(2, THREAD, 0, 0);
    end_chunk(&mut trace).end(5, THREAD, 0, 0).arg("out", 2.5).arg("same", "s").arg("changed", 12);
    let both = json!({"type": "Slice", "in": 1, "out": 2.5, "same": "s", "changed": 1, "changed (end)": 12});
    let expected = json!([["outer", 0, 5, both], ["inner", 1, 2, {"type": "Slice", "own": true}]]);
    assert_eq!(markers(trace.as_bytes()), expected);
}
