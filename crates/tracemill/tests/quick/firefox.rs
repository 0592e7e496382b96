//! What a Firefox profile shows beside call trees.

use serde_json::{Value, json};
use tracemill_bench::encoder::{EventKind, ThreadState};

use crate::support::{IDLE_WEIGHT, Profile, THREAD, column, convert, list, trace};

/// Each marker's name, category, start, end and data.
fn markers(profile: &Profile, thread: &str) -> Value {
    let markers = profile.markers(profile.thread(thread)).into_iter();
    markers.map(|of| json!([of.name, of.category, of.start, of.end, of.data])).collect()
}

#[test]
fn an_empty_trace_is_a_profile_with_one_empty_thread() {
    let profile = Profile::of(trace().as_bytes());
    let [thread] = profile.threads() else { panic!("there is not one thread") };
    assert_eq!((profile.samples(thread), profile.markers(thread)), (vec![], vec![]));
    assert_eq!(profile.0["meta"]["sourceCodeIsNotOnSearchfox"], true);
}

#[test]
fn names_may_follow_events_and_wide_ids_stay_apart() {
    let (mut trace, wide) = (trace(), (1 << 60) + 1);
    for tid in [11, (1 << 32) + 11, wide] {
        trace.complete(0..1, (10, tid), 0, "a");
    }
    trace.process_name(10, "app").thread_name(10, 11, "main").thread_name(10, wide, "wide");
    let profile = Profile::of(trace.as_bytes());
    assert_eq!(column(profile.threads(), "name"), ["main", "Thread 4294967307", "wide"]);
    assert_eq!(column(profile.threads(), "processName"), ["app"; 3]);
    assert_eq!(
        column(profile.threads(), "tid"),
        [json!(11), json!(4_294_967_307u64), json!(wide.to_string())]
    );
}

#[test]
fn instants_and_logs_keep_their_nanoseconds_on_an_epoch_clock() {
    let (mut trace, epoch) = (trace(), 1_700_000_000_000_000_001);
    trace.instant(epoch, THREAD, "gfx", "vsync").arg("n", 3).log(epoch + 7, THREAD, "hello");
    let expected = json!([
        ["vsync", "gfx", 0, null, {"type": "Event", "n": 3}],
        ["log", "log", 7, null, {"type": "Message", "message": "hello"}],
    ]);
    assert_eq!(markers(&Profile::of(trace.as_bytes()), "Thread 11"), expected);
}

#[test]
fn arguments_survive_javascript_and_do_not_pass_for_the_viewers_own() {
    let mut trace = trace();
    trace.instant(0, THREAD, "c", "n").arg("type", "Network").arg("cause", 1).arg("_type", 2);
    trace.arg("big", u64::MAX).arg("low", i64::MIN).arg("none", ()).arg("exact", 1u64 << 53);
    trace.arg("threadId", 3).arg("hasOwnProperty", 4);
    let expected = json!({
        "type": "Event", "_type": "Network", "_cause": 1, "__type": 2, "none": null,
        "big": u64::MAX.to_string(), "low": i64::MIN.to_string(), "exact": 1u64 << 53,
        "_threadId": 3, "_hasOwnProperty": 4,
    });
    assert_eq!(markers(&Profile::of(trace.as_bytes()), "Thread 11")[0][4], expected);
}

#[test]
fn an_argument_that_the_viewer_will_not_show_is_reported() {
    let mut trace = trace();
    for key in 0..1001 {
        trace.instant(0, THREAD, 0, "n").arg(&format!("key {key}"), 1);
    }
    let outcome = convert(trace.as_bytes(), "firefox").exits(0);
    let schemas = outcome.json()["meta"]["markerSchema"].to_string();
    assert!(schemas.contains("key 998") && !schemas.contains("key 999"));
    outcome.says("over 1000 argument names");
}

#[test]
fn categories_have_colours_and_too_many_still_fit_a_byte() {
    let mut trace = trace();
    for index in 0..300 {
        trace.complete(index..index + 1, THREAD, &format!("c{index:03}"), "a");
    }
    let profile = Profile::of(trace.as_bytes());
    let categories = list(&profile.0["meta"]["categories"]);
    assert!(categories.len() <= 256);
    assert_ne!(categories[1]["color"], categories[2]["color"]);
    let markers = profile.markers(profile.thread("Thread 11"));
    assert_eq!([&markers[0].category, &markers[299].category], ["c000", "Other"]);
}

#[test]
fn async_spans_pair_by_id_across_threads_and_take_no_self_time() {
    let mut trace = trace();
    trace.event(EventKind::AsyncBegin(1), 0, THREAD, "net", "get").arg("url", "/a");
    trace.event(EventKind::AsyncBegin(2), 2, THREAD, "net", "get");
    trace.event(EventKind::AsyncInstant(1), 3, THREAD, "net", "headers");
    trace.event(EventKind::AsyncEnd(1), 5, (10, 12), "net", "get").arg("status", 200);
    trace.event(EventKind::AsyncEnd(3), 6, THREAD, "net", "put").complete(8..9, THREAD, 0, "a");
    let (profile, incomplete) =
        (Profile::of(trace.as_bytes()), json!({"type": "Event", "incomplete": true}));
    let expected = json!([
        ["get", "net", 0, 5, {"type": "Event", "url": "/a", "status": 200}],
        ["put", "net", 0, 6, incomplete],
        ["get", "net", 2, 9, incomplete],
        ["headers", "net", 3, null, {"type": "Event"}],
    ]);
    assert_eq!(markers(&profile, "Async spans"), expected);
    convert(trace.as_bytes(), "firefox").says("(unpaired_span, 2 times");
    assert_eq!(convert(trace.as_bytes(), "folded").says("event_dropped").text(), "a 1\n");
}

#[test]
fn flow_events_name_their_id_on_every_thread() {
    let mut trace = trace();
    trace.event(EventKind::FlowBegin(0xab), 0, THREAD, 0, "f").event(
        EventKind::FlowBegin(u64::MAX),
        1,
        THREAD,
        0,
        "f",
    );
    trace.event(EventKind::FlowStep(0xab), 2, (10, 12), 0, "f").event(
        EventKind::FlowEnd(0xab),
        3,
        (20, 21),
        0,
        "f",
    );
    let profile = Profile::of(trace.as_bytes());
    let markers = profile.threads().iter().flat_map(|thread| profile.markers(thread));
    let ids = markers.map(|marker| {
        ["flow", "flowEnd"].map(|key| marker.data.get(key).map(|id| profile.string(id)))
    });
    let expected = [
        [Some("ab"), None],
        [Some("ffffffffffffffff"), None],
        [Some("ab"), None],
        [None, Some("ab")],
    ];
    assert_eq!(Vec::from_iter(ids), expected);
}

#[test]
fn each_argument_of_a_counter_is_a_series_in_time_order() {
    let mut trace = trace();
    trace.event(EventKind::Counter(0), 8, THREAD, 0, "heap").arg("used", 120);
    trace.event(EventKind::Counter(0), 0, THREAD, 0, "heap").arg("used", 100).arg("free", -2.5);
    trace.event(EventKind::Counter(0), 4, (10, 12), 0, "heap").arg("used", 150).arg("state", "ok");
    trace.event(EventKind::Counter(7), 5, (20, 21), 0, "heap").arg("used", 1).arg("bad", f64::NAN);
    let expected = [
        ("10", "heap free", vec![(0, -2.5)]),
        ("10", "heap used", vec![(0, 100.0), (4, 150.0), (8, 120.0)]),
        ("20", "heap [7] used", vec![(5, 1.0)]),
    ];
    let expected = expected.map(|(pid, name, points)| ((pid.into(), name.into()), points));
    assert_eq!(Profile::of(trace.as_bytes()).counters(), expected.into());
    convert(trace.as_bytes(), "firefox").says("(counter_not_numeric, 2 times");
}

#[test]
fn running_time_is_on_its_thread_and_idling_is_nowhere() {
    let mut trace = trace();
    trace.switch(0, 1, ThreadState::Running, 99, 11).arg("outgoing_weight", IDLE_WEIGHT);
    // The thread enters another processor in a record that precedes its leaving the first.
    trace.switch(4, 2, ThreadState::Running, 98, 11).arg("outgoing_weight", IDLE_WEIGHT);
    trace.switch(4, 1, ThreadState::Running, 11, 12);
    trace.switch(7, 2, ThreadState::Blocked, 11, 98).arg("incoming_weight", IDLE_WEIGHT);
    trace.thread_name(10, 11, "main").instant(9, THREAD, "c", "last");
    let profile = Profile::of(trace.as_bytes());
    assert_eq!(column(profile.threads(), "pid"), ["10", "unknown"]);
    let expected = json!([
        ["Running", "Scheduler", 0, 4, {"type": "Running", "cpu": 1, "then": "preempted"}],
        ["Running", "Scheduler", 4, 7, {"type": "Running", "cpu": 2, "then": "blocked"}],
        ["last", "c", 9, null, {"type": "Event"}],
    ]);
    assert_eq!(markers(&profile, "main"), expected);
    let unfinished =
        json!([["Running", "Scheduler", 4, 9, {"type": "Running", "cpu": 1, "incomplete": true}]]);
    assert_eq!(markers(&profile, "Thread 12"), unfinished);
}
