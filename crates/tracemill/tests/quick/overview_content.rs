//! What an overview keeps of each kind of record.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tracemill_bench::encoder::{EventKind, ThreadState};

use crate::overview::overview;
use crate::support::{Profile, THREAD, convert, list, nanos, number, text, top, trace};

fn rows<'a>(events: &'a [Value], phase: &'a str) -> impl Iterator<Item = &'a Value> {
    events.iter().filter(move |event| event["ph"] == phase)
}

#[test]
fn the_longest_slices_and_spans_stay_with_their_arguments() {
    let mut trace = trace();
    for index in 0..3000 {
        let (start, length) = (index * 10_000, 1 + index * 7 % 3000);
        trace.complete(start..start + length, THREAD, "c", "whole").arg("length", length);
        trace.begin(start, (10, 12), "c", "paired").arg("length", length);
        trace.end(start + length, (10, 12), "c", "paired").arg("last", true);
        trace
            .event(EventKind::AsyncBegin(index % 5), start, THREAD, "c", "span")
            .arg("length", length);
        trace.event(EventKind::AsyncEnd(index % 5), start + length, (10, 12), "c", "span");
    }
    let outcome = overview(trace.as_bytes(), "chrome", 50_000);
    let profile = Profile::of(&outcome.stdout);
    let markers = Vec::from_iter(profile.threads().iter().flat_map(|of| profile.markers(of)));
    for name in ["whole", "paired", "span"] {
        let mut lengths = BTreeSet::new();
        for marker in markers.iter().filter(|marker| marker.name == name) {
            assert_eq!(marker.data["length"], marker.end.unwrap() - marker.start);
            assert_eq!(marker.data["last"] == true, name == "paired");
            lengths.insert(marker.end.unwrap() - marker.start);
        }
        assert!(lengths.len() > 10);
        assert_eq!(lengths, (3001 - lengths.len() as u64..=3000).collect(), "{name}");
    }
    outcome.says(&format!("(slice_omitted, {} times", 9000 - markers.len()));
}

#[test]
fn equal_slices_are_thinned_evenly_and_keep_their_parents() {
    let mut trace = trace();
    for start in (0..4000).map(|index| index * 100) {
        let time = start..start + 50;
        trace.begin(start, THREAD, "c", "b");
        trace.complete(time.clone(), THREAD, "c", "d").complete(time.clone(), THREAD, "c", "c");
        trace.end(time.end, THREAD, "c", "b").complete(time, THREAD, "c", "a");
    }
    let outcome = overview(trace.as_bytes(), "chrome", 60_000);
    let tree = top(&outcome.stdout, "--tree --json").exits(0).json();
    let nodes = list(&tree["tree"]);
    assert_eq!(Vec::from_iter(nodes.iter().map(|node| text(&node["name"]))), ["a", "b", "c", "d"]);
    assert!(nodes.iter().all(|node| node["total"] == tree["total"]));
    let events = outcome.events();
    assert_eq!(rows(&events, "X").count(), 0, "viewers differ on equal complete events");
    let quarters = BTreeSet::from_iter(rows(&events, "B").map(|row| nanos(&row["ts"]) / 100_000));
    assert_eq!(quarters.len(), 4);
}

#[test]
fn huge_arguments_do_not_keep_shorter_slices_out() {
    let mut trace = trace();
    let at = trace.len();
    trace.complete(0..1_000_000, THREAD, "c", "outer").arg("text", "x".repeat(30_000).as_str());
    for start in (0..2000).map(|index| index * 100) {
        trace.complete(start..start + 50, THREAD, "c", "inner");
    }
    let outcome = overview(trace.as_bytes(), "chrome", 20_000).reports("arguments_omitted", at);
    assert_eq!(outcome.names()[0], "outer");
}

#[test]
fn counters_keep_their_peaks_and_sparse_ones_stay_whole() {
    let mut trace = trace();
    let peaks = BTreeMap::from([(1234, 1e17), (7777, 900.5), (12_001, -70.25), (19_000, 800.0)]);
    for index in 0..20_000 {
        let value = peaks.get(&index).copied().unwrap_or((index * 37 % 101) as f64 + 0.1);
        trace.event(EventKind::Counter(1), index * 1000, THREAD, "c", "dense").arg("v", value);
        if index % 2000 == 0 {
            trace.event(EventKind::Counter(1), index * 1000, THREAD, "c", "sparse").arg("v", index);
        }
    }
    let events = overview(trace.as_bytes(), "chrome", 30_000).says("counter_thinned").events();
    let series = |name: &str| {
        let own = rows(&events, "C").filter(|row| row["name"] == name);
        BTreeMap::from_iter(
            own.map(|row| (nanos(&row["ts"]) as u64 / 1000, number(&row["args"]["v"]))),
        )
    };
    let dense = series("dense");
    assert!(peaks.iter().all(|(index, value)| dense.get(index) == Some(value)));
    assert!(dense.contains_key(&0) && dense.contains_key(&19_999));
    assert_eq!(series("sparse").len(), 10);
}

#[test]
fn each_processor_shows_the_thread_that_ran_most() {
    let mut trace = trace();
    for round in 0..4000 {
        for cpu in 0..2 {
            let (start, major, minor) = (round * 1000, 100 + cpu + round / 2000 * 10, 200 + cpu);
            trace.switch(start, cpu as u16, ThreadState::Blocked, minor, major);
            trace.switch(start + 900, cpu as u16, ThreadState::Blocked, major, minor);
        }
    }
    let outcome = overview(trace.as_bytes(), "firefox", 20_000).says("scheduling_coarsened");
    let profile = Profile::parse(&outcome.stdout);
    for (tid, cpu) in [(100, 0), (101, 1), (110, 0), (111, 1)] {
        let runs = profile.markers(profile.thread(&format!("Thread {tid}")));
        assert!(runs.iter().all(|run| run.data["cpu"] == cpu));
        let time: u64 = runs.iter().map(|run| run.end.unwrap() - run.start).sum();
        assert!((1_950_000..2_010_000).contains(&time), "thread {tid} runs for {time} ns");
    }
}

#[test]
fn scheduling_that_has_room_stays_as_it_is() {
    let mut trace = trace();
    for index in 0..60 {
        let (cpu, turn) = (index % 3, index / 3);
        let state = [ThreadState::Blocked, ThreadState::Suspended][turn as usize % 2];
        trace.switch(
            index * 1000,
            cpu as u16,
            state,
            10 * cpu + turn % 4 + 1,
            10 * cpu + (turn + 1) % 4 + 1,
        );
    }
    for time in 0..5000 {
        trace.instant(time * 20, (1, 99), "c", "tick");
    }
    let runs = |file: &[u8]| {
        let profile = Profile::parse(file);
        let threads = profile.threads().iter().filter(|thread| thread["tid"] != 99);
        Vec::from_iter(threads.map(|thread| profile.markers(thread)))
    };
    let outcome = overview(trace.as_bytes(), "firefox", 60_000).says("event_omitted");
    assert_eq!(runs(&outcome.stdout), runs(&convert(trace.as_bytes(), "firefox").stdout));
}

#[test]
fn flows_of_one_id_that_have_no_room_leave_it_to_the_slices() {
    let mut trace = trace();
    for start in (0..3000).map(|index| index * 100) {
        trace.event(EventKind::FlowBegin(1), start + 1, THREAD, "c", "hop").complete(
            start..start + 2,
            THREAD,
            "c",
            "send",
        );
        trace.event(EventKind::FlowEnd(1), start + 6, THREAD, "c", "hop").complete(
            start + 5..start + 7,
            THREAD,
            "c",
            "take",
        );
        trace.complete(start + 10..start + 90, THREAD, "c", "work");
    }
    let events = overview(trace.as_bytes(), "chrome", 700_000).says("flow_omitted").events();
    assert_eq!(events.iter().filter(|row| row["name"] == "work").count(), 3000);
}

#[test]
fn a_kept_flow_is_whole_and_has_its_short_slices() {
    let mut events = Vec::new();
    for id in 0..6000 {
        let time = id * 100;
        let slice = |name, tid, ts, dur| json!({"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur, "args": {"id": id}});
        events.push(slice("long", 3, time, 90));
        if id % 4 == 0 {
            let flow = |phase, tid, ts| json!({"ph": phase, "cat": "c", "name": "hop", "id": id, "pid": 1, "tid": tid, "ts": ts});
            events.extend([slice("source", 1, time, 2), flow("s", 1, time + 1)]);
            events.extend([flow("f", 2, time + 5), slice("target", 2, time + 9, 0)]);
        }
    }
    let trace = serde_json::to_vec(&events).unwrap();
    let outcome = overview(&trace, "chrome", 80_000);
    let events = outcome.events();
    let rounds =
        |phase| BTreeSet::from_iter(rows(&events, phase).map(|row| nanos(&row["ts"]) / 100_000));
    let slices = |name: &str| {
        let own = events.iter().filter(|row| row["name"] == name);
        BTreeSet::from_iter(own.filter_map(|row| row["args"]["id"].as_i64()))
    };
    let flows = rounds("s");
    assert!(flows.len() > 10);
    assert_eq!([&rounds("f"), &slices("source"), &slices("target")], [&flows; 3]);
    outcome.says(&format!("(flow_omitted, {} times", 2 * (1500 - flows.len())));
}
