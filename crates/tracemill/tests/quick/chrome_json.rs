//! Chrome trace JSON as its many producers write it.

use serde_json::{Value, json};

use crate::support::{Marker, Profile, column, convert, folded_lines, info, list, top};

/// An event of the thread (1, 2), with `more` keys.
fn event(phase: &str, name: &str, time: u64, more: Value) -> Value {
    let mut event = json!({"ph": phase, "name": name, "cat": "c", "ts": time, "pid": 1, "tid": 2});
    event.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    event
}

fn slice(name: &str, time: u64, length: u64) -> Value {
    event("X", name, time, json!({"dur": length}))
}

fn array(events: impl IntoIterator<Item = Value>) -> Vec<u8> {
    Value::from_iter(events).to_string().into()
}

#[track_caller]
fn folded(trace: &[u8]) -> Vec<(String, u64)> {
    folded_lines(convert(trace, "folded").exits(0).text())
        .map(|(stack, weight)| (stack.into(), weight))
        .collect()
}

#[track_caller]
fn markers(trace: &[u8]) -> Vec<Marker> {
    let profile = Profile::of(trace);
    profile.threads().iter().flat_map(|thread| profile.markers(thread)).collect()
}

const ONE_SLICE: &str = r#"{"ph":"X","name":"a","ts":1,"dur":2,"pid":1,"tid":2}"#;

#[test]
fn every_form_of_the_document_gives_the_same() {
    let forms = [
        "[@]",
        "[@,]",
        "[@",
        "[@,\n",
        "[\r\n@,\r\n\r\n{}\r\n]\r\n",
        "@\n",
        "\u{feff}[@]",
        "\n\n{\"traceEvents\":[@]}",
        r#"{"metadata":{"a":[{"ph":"X"}]},"x":"]}","traceEvents" : [ @ ] , "y":1}"#,
        "[INFO] tracing\nsaved:\n{\"traceEvents\":[@]}",
    ];
    for form in forms {
        assert_eq!(
            folded(form.replace('@', ONE_SLICE).as_bytes()),
            [("a".into(), 2000)],
            "{form:?}"
        );
    }
    assert_eq!(
        folded(format!("{ONE_SLICE}\n{}", slice("a", 5, 1)).as_bytes()),
        [("a".into(), 3000)]
    );
    let late = format!(
        r#"{{"metadata":{{"maps":"{}"}},"traceEvents":[{ONE_SLICE}]}}"#,
        "x".repeat(1 << 20)
    );
    assert_eq!(folded(late.as_bytes()), [("a".into(), 2000)]);
    for empty in ["[]", "[", r#"{"traceEvents":[]}"#] {
        assert_eq!(info(empty.as_bytes())["format"], "chrome");
    }
}

#[test]
fn json_of_another_kind_is_refused() {
    convert(br#"{"name":"package"}"#, "firefox").exits(1).says("none of the keys");
    convert(br#"{"head":{"selfSize":0},"samples":[{"size":1}]}"#, "firefox")
        .exits(1)
        .says("heap profile");
    convert(br#"{"displayTimeUnit":"ms"}"#, "firefox").exits(1).says("no `traceEvents`");
    convert(b"\xff\xfe[\0]\0", "firefox").exits(1).says("UTF-16");
    convert(format!("[{ONE_SLICE}][{ONE_SLICE}]").as_bytes(), "firefox")
        .exits(0)
        .reports("trailing_data", ONE_SLICE.len() + 2);
}

#[test]
fn times_keep_every_nanosecond() {
    let trace = br#"[{"ph":"X","name":"a","ts":1700000000123456.789,"dur":"1.001e0"},{"ph":"i","ts":"1700000000123458.001"}]"#;
    let span = json!([1_700_000_000_123_456_789u64, 1_700_000_000_123_458_001u64]);
    for trace in [&trace[..], &convert(trace, "chrome").exits(0).stdout] {
        assert_eq!(json!([info(trace)["start_ns"], info(trace)["end_ns"]]), span);
        assert_eq!(folded(trace), [("a".into(), 1001)]);
    }
    assert_eq!(info(br#"[{"ph":"i","ts":-1.5}]"#)["start_ns"], -1500);
    convert(br#"[{"ph":"i","ts":1e30}]"#, "chrome").exits(3).reports("time_out_of_range", 1);
}

#[test]
fn every_phase_is_read() {
    let with_id = |phase: &str, time| event(phase, "n", time, json!({"id": "0x5", "bp": "e"}));
    let phases = "B E i I R N O D v V c b n e S T p F s t f".split(' ');
    let mut events = Vec::from_iter(phases.zip(1..).map(|(phase, time)| with_id(phase, time)));
    events.push(event("C", "heap", 30, json!({"args": {"used": 1.5, "free": "7"}})));
    events.push(event("X", "out", 40, json!({"dur": 1, "bind_id": "0x9", "flow_out": true})));
    events.push(event("X", "in", 50, json!({"dur": 1, "bind_id": "0x9", "flow_in": true})));
    let trace = array(events);
    let counts = &info(&trace)["counts"];
    let kinds = ["slices", "instants", "counters", "async_spans", "flow_events"];
    assert_eq!(kinds.map(|kind| counts[kind].as_u64().unwrap()), [3, 9, 1, 2, 5]);
    let counters = Profile::of(&trace).counters();
    assert_eq!(Vec::from_iter(counters.values().map(|points| points[0].1)), [7.0, 1.5]);
    convert(&array([event("?", "n", 1, json!({}))]), "chrome")
        .exits(0)
        .reports("unknown_record", 1);
}

#[test]
fn textual_and_scoped_ids_pair_only_with_their_like() {
    let span = |phase, time, more| event(phase, "load", time, more);
    let trace = array([
        span("b", 0, json!({"id": "page one"})),
        span("b", 1, json!({"id2": {"local": "page two"}})),
        span("b", 2, json!({"id": "page one", "scope": "other"})),
        span("e", 10, json!({"id": "page one"})),
        span("e", 20, json!({"id2": {"local": "page two"}})),
        span("e", 30, json!({"id": "page one", "scope": "other"})),
    ]);
    let spans = Vec::from_iter(markers(&trace).iter().map(|span| (span.start, span.end.unwrap())));
    assert_eq!(spans, [(0, 10_000), (1000, 20_000), (2000, 30_000)]);
}

#[test]
fn flows_of_one_id_and_two_names_stay_apart() {
    let flow = |phase, name, time| event(phase, name, time, json!({"id": 1, "bp": "e"}));
    let trace = array([flow("s", "a", 1), flow("s", "b", 2), flow("f", "a", 3), flow("f", "b", 4)]);
    let mut rows = convert(&trace, "chrome").exits(0).events();
    rows.sort_by_key(|row| row["ts"].to_string());
    let ids = column(&rows, "id");
    assert!(ids[0] == ids[2] && ids[1] == ids[3] && ids[0] != ids[1], "{ids:?}");
}

#[test]
fn an_id_says_whether_it_holds_across_processes() {
    let of = |phase, pid, time, id| event(phase, "n", time, json!({"pid": pid, "id2": id}));
    let spans =
        markers(&array([of("b", 1, 0, json!({"global": 5})), of("e", 2, 3, json!({"global": 5}))]));
    assert_eq!(Vec::from_iter(spans.iter().map(|span| (span.start, span.end))), [(0, Some(3000))]);
    let flows = convert(
        &array([of("s", 1, 0, json!({"local": 5})), of("f", 2, 3, json!({"local": 5}))]),
        "chrome",
    )
    .exits(0)
    .events();
    assert_ne!(flows[0]["id"], flows[1]["id"]);
    // Without it, the flow leads to the next slice.
    assert_eq!(column(&flows, "bp"), [Value::Null, Value::Null]);
}

#[test]
fn a_textual_counter_id_and_plain_metadata_are_kept() {
    let counter = event("C", "mem", 1, json!({"id": "gpu0", "args": {"used": 1}}));
    let trace = json!({"traceEvents": [counter], "traceName": "run", "base": 17, "metadata": {"notes": []}}).to_string();
    assert_eq!(
        convert(trace.as_bytes(), "chrome").exits(0).says("metadata_dropped").names(),
        ["mem [gpu0]"]
    );
    assert_eq!(info(trace.as_bytes())["metadata"], json!({"traceName": "run", "base": "17"}));
}

#[test]
fn markers_find_their_process_without_a_column_for_it() {
    let lines = [
        "a-7 [0] 1.0: tracing_mark_write: B|5|work",
        "a-7 [0] 1.1: tracing_mark_write: C|6|queue|3",
        "a-7 (-----) [0] 1.2: tracing_mark_write: E",
    ];
    let profile =
        Profile::of(json!({"systemTraceEvents": lines.join("\n")}).to_string().as_bytes());
    let thread = profile.thread("a");
    assert_eq!((&thread["pid"], profile.markers(thread)[0].end), (&json!("5"), Some(200_000_000)));
    assert_eq!(
        Vec::from_iter(profile.counters().into_keys()),
        [("6".into(), "queue value".into())]
    );
}

#[test]
fn markers_of_every_form_keep_their_fields() {
    let markers = [
        ("tracing_mark_write: C|5|bytes|3|Blob", json!(["C", "Blob", "bytes", {"value": 3.0}])),
        ("0: C|5|a|b|4", json!(["C", "", "a|b", {"value": 4.0}])),
        ("print: S|5|load|9|url=a|net", json!(["b", "net", "load", {"args": "url=a"}])),
        ("print: F|5|load|9||net", json!(["e", "net", "load", null])),
        ("print: G|5|wake|alarm|9", json!(["b", "", "wake", {"name": "alarm"}])),
        ("print: H|5|wake|9", json!(["e", "", "wake", null])),
        ("print: I|5|tap", json!(["i", "", "tap", null])),
        ("print: N|5|screen|on", json!(["i", "", "on", {"track": "screen"}])),
        ("print: B|side", json!(["i", "log", "log", {"message": "B|side"}])),
        ("print: tracing_mark_write: I|5|pinch", json!(["i", "", "pinch", null])),
        ("print: B||no pid", json!(["B", "", "no pid", null])),
    ];
    let lines = markers.iter().zip(1..).map(|((text, _), at)| format!("a-7 [0] {at}.0: {text}\n"));
    let trace = json!({"systemTraceEvents": String::from_iter(lines)}).to_string();
    let events = convert(trace.as_bytes(), "chrome").exits(0).events();
    let rows = events.iter().map(|row| json!([row["ph"], row["cat"], row["name"], row["args"]]));
    assert_eq!(Vec::from_iter(rows)[..markers.len()], markers.map(|(_, row)| row));
    assert!(events[2..6].iter().all(|row| row["id"] == "0x9"));
}

#[test]
fn wide_and_textual_thread_ids_are_separate_named_threads() {
    let on = |tid: Value, name: &str| {
        [
            event("X", "work", 1, json!({"dur": 1, "tid": tid})),
            event("M", "thread_name", 0, json!({"tid": tid, "args": {"name": name}})),
        ]
    };
    let named = [
        on(json!(1u64 << 40), "wide"),
        on(json!((1u64 << 41).to_string()), "quoted"),
        on(json!("stream 7 of the gpu"), "gpu"),
    ];
    let unnamed = event("X", "work", 1, json!({"dur": 1, "pid": "Spans", "tid": "Loader"}));
    let trace = array(named.concat().into_iter().chain([unnamed]));
    for trace in [&trace, &convert(&trace, "chrome").exits(0).stdout] {
        let info = info(trace);
        let mut threads = list(&info["threads"]).to_vec();
        threads.sort_by_key(|thread| thread["name"].to_string());
        assert_eq!(column(&threads, "name"), ["Loader", "gpu", "quoted", "wide"]);
        assert_eq!(column(&threads[2..], "tid"), [1u64 << 41, 1 << 40]);
        assert_eq!(column(&threads, "events"), [1; 4]);
        assert_eq!(info["processes"][1]["name"], "Spans");
    }
}

#[test]
fn an_unquoted_inf_is_kept_and_written_legally() {
    let trace = br#"[{"ph":"X","name":"a","ts":1,"dur":2,"pid":1,"tid":"gpu","args":{"rate":inf,"all":[-inf,NaN]}}]"#;
    let rows = convert(trace, "chrome").exits(0).reports("json_repaired", 1).events();
    assert_eq!(rows[0]["args"], json!({"rate": "Infinity", "all": ["-inf", "NaN"]}));
    assert_eq!(rows[1]["args"]["name"], "gpu");
}

#[test]
fn a_windows_path_keeps_its_backslashes() {
    let trace = br#"[{"ph":"X","name":"C:\Users\new\table.js","ts":1,"dur":2},{"ph":"X","name":"tab\t\u00e9\\","ts":5,"dur":1}]"#;
    let names = convert(trace, "chrome").exits(0).reports("json_repaired", 1).names();
    assert_eq!(names, [r"C:\Users\new\table.js", "tab\té\\"]);
}

#[test]
fn arguments_of_any_shape_come_through() {
    let args = json!({"deep": {"list": [1, -2.5, null, {"s": "a\"\n\\"}]}, "big": u64::MAX >> 1, "low": i64::MIN, "no": false});
    let trace = format!("{:#}", json!([event("i", "a", 1, json!({"args": args}))]));
    assert_eq!(convert(trace.as_bytes(), "chrome").exits(0).events()[0]["args"], args);
    let shown = &markers(trace.as_bytes())[0].data["deep"];
    assert_eq!(serde_json::from_str::<Value>(shown.as_str().unwrap()).unwrap(), args["deep"]);
}

#[test]
fn a_slice_that_outlasts_its_parent_keeps_its_length() {
    let trace = array([slice("a", 0, 10), slice("b", 5, 10)]);
    let lanes = Vec::from_iter(
        markers(&trace).into_iter().map(|of| (of.end.unwrap() - of.start, of.data["type"].clone())),
    );
    assert_eq!(lanes, [(10_000, json!("Slice")), (10_000, json!("Event"))]);
    top(&trace, "").exits(0).says("partial_overlap");
}

#[test]
fn of_equal_slices_the_later_is_the_parent() {
    let trace = array(["inner", "middle", "outer"].map(|name| slice(name, 3, 7)));
    assert_eq!(folded(&trace), [("outer;middle;inner".into(), 7000)]);
}

#[test]
fn stray_ends_are_counted_and_leave_other_slices_whole() {
    let edge = |phase, time| event(phase, "a", time, json!({}));
    let trace = array([edge("B", 0), edge("E", 2), edge("E", 3), edge("E", 4), slice("b", 5, 1)]);
    top(&trace, "").exits(0).says("missing_begin, 2 times");
    let whole = markers(&trace).into_iter().filter(|of| of.data["incomplete"].is_null());
    assert_eq!(
        Vec::from_iter(whole.map(|of| (of.start, of.end.unwrap()))),
        [(0, 2000), (5000, 6000)]
    );
}

#[test]
fn a_begin_and_a_nameless_end_are_one_slice_with_both_sets_of_arguments() {
    let end = json!({"ph": "E", "ts": 2, "pid": 1, "tid": 2, "args": {"rows": 4}});
    let markers = markers(&array([event("B", "query", 1, json!({"args": {"sql": "x"}})), end]));
    assert_eq!((markers.len(), &*markers[0].name), (1, "query"));
    assert_eq!(markers[0].data, json!({"type": "Slice", "sql": "x", "rows": 4}));
}

#[test]
fn samples_of_stack_frames_find_their_threads_in_any_key_order() {
    let events = json!([slice("work", 0, 9), event("P", "tick", 4, json!({"sf": "leaf"}))]);
    let frames = json!({"leaf": {"name": "parse", "parent": 7, "category": "libapp"}, "7": {"name": "main"}});
    let samples =
        json!([{"tid": 2, "ts": 3, "sf": "leaf", "weight": 5}, {"tid": 2, "ts": 1, "sf": 7}]);
    let members = [
        format!(r#""traceEvents":{events}"#),
        format!(r#""stackFrames":{frames}"#),
        format!(r#""samples":{samples}"#),
    ];
    for order in [[0, 1, 2], [2, 1, 0]] {
        let trace = format!("{{{}}}", order.map(|index| &*members[index]).join(","));
        let profile = Profile::of(trace.as_bytes());
        let samples = profile.samples(profile.thread("Thread 2 (samples)"));
        let samples = Vec::from_iter(samples.iter().map(|of| (of.time, &*of.stack, of.weight)));
        assert_eq!(samples, [(1000, "main", 1), (3000, "main;parse", 5), (4000, "main;parse", 1)]);
    }
}

#[test]
fn linux_ftrace_text_gives_scheduling_and_markers() {
    let lines = [
        "# tracer: nop",
        "  <idle>-0     (-----) [001] d..2  5.000001: sched_waking: comm=Render Thread pid=12 prio=110 target_cpu=001",
        "  <idle>-0     (-----) [001] d..2  5.000002: sched_wakeup: comm=Render Thread pid=12 prio=110 target_cpu=001",
        "  <idle>-0     (-----) [001] d..2  5.000003: sched_switch: prev_comm=swapper/1 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=Render Thread next_pid=12 next_prio=110",
        "Render Thread-12 (   10) [001] ...1  5.000004: tracing_mark_write: B|10|draw: \"a\"",
        "Render Thread-12 (   10) [001] ...1  5.000006: tracing_mark_write: E",
        "Render Thread-12 (   10) [001] d..2  5.000009: sched_switch: prev_comm=Render Thread prev_pid=12 prev_prio=110 prev_state=D ==> next_comm=swapper/1 next_pid=0 next_prio=120",
    ];
    let trace = json!({"traceEvents": [], "systemTraceEvents": lines.join("\n")}).to_string();
    assert_eq!(info(trace.as_bytes())["counts"]["wakeups"], 1);
    let profile = Profile::of(trace.as_bytes());
    let markers = profile.markers(profile.thread("Render Thread"));
    let spans = Vec::from_iter(markers.iter().map(|of| (&*of.name, of.start, of.end.unwrap())));
    assert_eq!(spans, [("Running", 0, 6000), ("draw: \"a\"", 1000, 3000)]);
    assert_eq!(markers[0].data, json!({"type": "Running", "cpu": 1, "then": "blocked"}));
}

/// The expected figures come from another parser, and from adding up its rows.
#[test]
fn recordings_of_real_producers_convert() {
    for producer in ["chromium", "node", "clang", "viztracer"] {
        let trace = std::fs::read(format!("../../testdata/recorded/{producer}.json")).unwrap();
        let document: Value = serde_json::from_slice(&trace).unwrap();
        let rows = list(&document["traceEvents"]);
        let slices = rows.iter().filter(|row| row["ph"] == "X" || row["ph"] == "B").count();
        let chunks =
            rows.iter().filter_map(|row| row["args"]["data"]["cpuProfile"]["samples"].as_array());
        let expected = json!([slices, chunks.map(Vec::len).sum::<usize>()]);
        for trace in [&trace, &convert(&trace, "chrome").exits(0).stdout] {
            let counts = &info(trace)["counts"];
            assert_eq!(json!([counts["slices"], counts["samples"]]), expected, "{producer}");
        }
        let shown = markers(&trace);
        for row in rows.iter().filter(|row| row["ph"] == "X") {
            let length = (row["dur"].as_f64().unwrap() * 1e3).round() as u64;
            assert!(
                shown.iter().any(|of| row["name"] == of.name && of.end == Some(of.start + length)),
                "{producer}: {row}"
            );
        }
    }
}
