//! Stack samples in `chrome` output.

use serde_json::{Value, json};
use tracemill_bench::Shape;

use crate::support::{
    Run, Sandbox, THREAD, V8Profile, assert_same, convert, end_chunk, generated, stack_weights,
    top, trace, true_weights,
};

fn timed_stacks(profile: &V8Profile) -> Vec<(u64, &str)> {
    profile.samples.iter().map(|sample| (sample.time, &*sample.stack)).collect()
}

#[test]
fn each_thread_has_a_profile_in_time_order() {
    let (mut trace, other) = (trace(), (10, 12));
    trace.backtrace(9000, THREAD, &[0x1010, 0x1000]).backtrace(1000, THREAD, &[0x1000]);
    trace.backtrace(2000, other, &[0x1020]).backtrace(5000, THREAD, &[]);
    end_chunk(&mut trace).module(0, THREAD, 1, "app", b"id");
    trace.mapping(0, THREAD, 1, 5, 0x1000..0x2000, 0x500);
    let profiles = V8Profile::all(
        &convert(trace.as_bytes(), "chrome").exits(0).says("missing_binary").events(),
    );
    let [first, second] = &profiles[..] else { panic!("there are {}", profiles.len()) };
    assert_eq!([&first.head["tid"], &second.head["tid"]], [11, 12]);
    assert_eq!(first.head["args"]["data"], json!({"startTime": 1, "unit": "samples"}));
    assert_eq!(
        timed_stacks(first),
        [(1, "app+0x500"), (5, "(no stack)"), (9, "app+0x500;app+0x510")]
    );
    assert_eq!(timed_stacks(second), [(2, "app+0x520")]);
    // A mean gap after the last sample, or a millisecond if there is no gap.
    assert_eq!([first.end, second.end], [Some(13), Some(1002)]);
}

#[test]
fn rounding_does_not_add_up_over_many_chunks() {
    let times = (0..30_000).map(|index| 700 + index * 1999);
    let mut trace = trace();
    for time in times.clone() {
        trace.backtrace(time, THREAD, &[time % 7]);
    }
    let events = convert(trace.as_bytes(), "chrome").exits(0).says("time_rounded").events();
    let found = V8Profile::all(&events).remove(0).samples;
    assert_same(
        "samples",
        found.into_iter().map(|sample| (sample.time, sample.stack)),
        times.map(|time| (time / 1000, format!("{:#x}", time % 7))),
    );
}

#[test]
fn samples_share_the_origin_and_the_stand_ins_of_other_rows() {
    let (start, thread) = (1_700_000_000_000_000_000, (1 << 40, 1 << 41));
    let mut trace = trace();
    trace.backtrace(start, thread, &[1]).instant(start + 5000, thread, "c", "after");
    let document = convert(trace.as_bytes(), "chrome").exits(0).json();
    let origin: u64 = document["otherData"]["origin_ns"].as_str().unwrap().parse().unwrap();
    let events = document["traceEvents"].as_array().unwrap();
    let profile = V8Profile::all(events).remove(0);
    assert_eq!(origin + profile.samples[0].time * 1000, start);
    let ids = |row: &Value| ["pid", "tid", "Pid", "Tid"].map(|key| row[key].clone());
    assert_eq!(events[0]["name"], "after");
    assert_eq!(ids(&profile.head), ids(&events[0]));
    assert_eq!(profile.head["Tid"], thread.1.to_string());
}

#[test]
fn two_builds_of_a_library_stay_apart() {
    let mut trace = trace();
    for (thread, build) in [(THREAD, b"old"), ((20, 21), b"new")] {
        trace.module(0, thread, 1, "app", build).mapping(0, thread, 1, 5, 0..9, 0);
        trace.backtrace(0, thread, &[1]);
    }
    let profiles = V8Profile::all(&convert(trace.as_bytes(), "chrome").exits(0).events());
    let [old, new] =
        [0, 1].map(|index| &profiles[index].nodes.values().last().unwrap()["callFrame"]);
    assert_eq!(old["functionName"], new["functionName"]);
    assert_ne!(old["scriptId"], new["scriptId"]);
}

#[test]
fn a_generated_profile_keeps_its_weights_with_any_resources() {
    let (trace, truth) = generated(Shape::Profile, 2 << 20);
    let sandbox = Sandbox::new(&trace);
    let run = |flags| sandbox.tracemill(&format!("convert in.fxt -o - --to chrome {flags}")).run();
    let outcome = run("--threads 1").exits(0);
    assert!(outcome.stdout == run("--threads 5 --memory 200M").exits(0).stdout);
    let profiles = V8Profile::all(&outcome.events());
    let samples = profiles.iter().flat_map(|profile| &profile.samples);
    let found = stack_weights(samples.map(|sample| (&*sample.stack, sample.weight)));
    assert_same("functions", found, true_weights(&truth));
}

#[test]
fn call_frames_keep_their_places() {
    let frame = |name, line| json!({"functionName": name, "url": "a.js", "scriptId": "7", "lineNumber": line, "columnNumber": 0});
    let input = json!({
        "nodes": [
            {"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2, 3, 4]},
            {"id": 2, "callFrame": frame("", 0), "positionTicks": [{"line": 1, "ticks": 1}]},
            {"id": 3, "callFrame": {"functionName": "(idle)", "scriptId": "0", "lineNumber": -1}},
            {"id": 4, "callFrame": frame("never sampled", 9)},
        ],
        "startTime": 100, "endTime": 200, "samples": [2, 1, 3], "timeDeltas": [10, 20, 30],
    });
    let outcome = convert(input.to_string().as_bytes(), "chrome").exits(0).says("ticks_dropped");
    let profile = V8Profile::all(&outcome.events()).remove(0);
    assert_eq!(profile.head["args"]["data"]["unit"], "ns");
    let frames = profile.nodes.values().skip(1).map(|node| node["callFrame"].clone());
    let expected = [
        json!({"functionName": "", "url": "a.js", "scriptId": 7, "lineNumber": 0, "columnNumber": 0, "codeType": "JS"}),
        json!({"functionName": "(idle)", "scriptId": 0, "codeType": "other"}),
    ];
    assert_same("frames", frames, expected);
    let samples = profile.samples.iter().map(|sample| (sample.time, sample.weight));
    assert_same("samples", samples, [(110, 20_000), (130, 30_000), (160, 40_000)]);
    assert_eq!(profile.end, Some(200));
}

/// A stackprof dump of three samples of one function, 1 ms of cpu time each.
fn cpu_dump(more: Value) -> String {
    let mut dump = json!({
        "version": 1.2, "mode": "cpu", "interval": 1000, "samples": 3, "raw": [1, 5, 3],
        "frames": {"5": {"name": "work", "file": "a.rb", "line": 2, "samples": 3, "total_samples": 3}},
    });
    dump.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    dump.to_string()
}

#[test]
fn sampling_stops_where_a_long_gap_follows() {
    let dump =
        cpu_dump(json!({"raw_timestamp_deltas": [1000, 1900, 50_000], "raw_lines": [1, 4, 3]}));
    let events = convert(dump.as_bytes(), "chrome").exits(0).events();
    let samples = V8Profile::all(&events).remove(0).samples;
    let start = samples[0].time;
    let samples = samples.iter().map(|sample| (sample.time - start, sample.weight, sample.line));
    assert_same("samples", samples, [0, 1900, 51_900].map(|time| (time, 1_000_000, Some(4))));
    let stops = events.iter().filter(|row| row["name"] == "Sampling stops");
    assert_same("stops", stops.map(|row| row["ts"].as_u64().unwrap() - start), [2900, 52_900]);
}

#[test]
fn samples_without_times_lie_end_to_end() {
    let outcome = convert(cpu_dump(json!({})).as_bytes(), "chrome").exits(0).says("end to end");
    let profile = V8Profile::all(&outcome.events()).remove(0);
    assert_eq!(timed_stacks(&profile), [(0, "work"), (1000, "work"), (2000, "work")]);
    assert_eq!(profile.end, Some(3000));
}

#[test]
fn reading_the_output_gives_the_same_top() {
    let paused = cpu_dump(json!({"raw_timestamp_deltas": [1000, 9000, 9000]})).into_bytes();
    for input in [generated(Shape::Profile, 300 << 10).0, paused] {
        let document = convert(&input, "chrome").exits(0).stdout;
        let [before, after] = [&input, &document].map(|trace| {
            let marks = convert(trace, "chrome").text().matches("Sampling st").count();
            (top(trace, "--json --limit 0 --no-symbols").exits(0).json(), marks)
        });
        assert_eq!(before, after);
    }
}
