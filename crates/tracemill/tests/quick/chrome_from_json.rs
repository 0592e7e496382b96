//! What other JSON traces bring to the writers, and FXT never does.

use serde_json::{Value, json};

use crate::support::{Outcome, column, convert};

/// Converts rows that are on one thread unless they say otherwise.
fn converted(mut rows: Value, format: &str) -> Outcome {
    for row in rows.as_array_mut().unwrap() {
        for key in ["pid", "tid"] {
            row.as_object_mut().unwrap().entry(key).or_insert(1.into());
        }
    }
    convert(rows.to_string().as_bytes(), format)
}

#[test]
fn a_slice_that_starts_before_the_origin_keeps_its_end() {
    let rows = json!([
        {"ph": "i", "name": "first", "ts": 50},
        {"ph": "X", "name": "across", "ts": -3, "dur": 10},
        {"ph": "X", "name": "before", "ts": -9, "dur": 2},
        {"ph": "B", "name": "outer", "ts": -5, "tid": 2},
        {"ph": "X", "name": "inner", "ts": -4, "dur": 6, "tid": 2},
        {"ph": "E", "name": "outer", "ts": 8, "tid": 2},
    ]);
    let outcome = converted(rows.clone(), "chrome").exits(0).says("time_before_origin");
    let times = |row: &Value| json!([row["ts"], row["dur"], row["Ts"], row["Dur"]]);
    assert_eq!(times(&outcome.events()[1]), json!([0.0, 7.0, -3.0, 10.0]));
    assert_eq!(times(&outcome.events()[2]), json!([0.0, 0.0, -9.0, 2.0]));
    assert_eq!(convert(&outcome.stdout, "folded").text(), converted(rows, "folded").text());
}

#[test]
fn complete_events_that_start_with_a_begin_nest_in_any_order() {
    for lengths in [[7, 5, 3], [3, 5, 7], [5, 7, 3], [3, 7, 5], [7, 3, 5]] {
        let mut rows = vec![json!({"ph": "B", "name": "9", "ts": 1})];
        rows.extend(
            lengths.map(|dur| json!({"ph": "X", "name": dur.to_string(), "ts": 1, "dur": dur})),
        );
        rows.push(json!({"ph": "E", "name": "9", "ts": 10}));
        let folded = convert(&converted(rows.into(), "chrome").exits(0).stdout, "folded");
        assert_eq!(folded.text(), "9 2000\n9;7 2000\n9;7;5 2000\n9;7;5;3 3000\n", "{lengths:?}");
    }
}

#[test]
fn a_flow_stays_in_the_complete_event_that_it_starts_with() {
    let rows = json!([
        {"ph": "X", "name": "source", "ts": 10, "dur": 5, "bind_id": 1, "flow_out": true},
        {"ph": "i", "name": "inside", "ts": 10},
    ]);
    let events = converted(rows, "chrome").exits(0).events();
    assert_eq!(column(&events, "ph"), ["X", "i", "s"]);
    assert_eq!(events[2]["ts"], 10.0);
}

#[test]
fn long_text_and_nested_arguments_survive_each_mend() {
    let name = r#"é,"ph":"\"#.repeat(200_000);
    let args = json!({"nested": {"ph": "X", "name": [{"ts": 1, "Ts": 2, "pid": 3, "cat": ""}]}});
    let row = |phase, time| json!({"ph": phase, "name": name, "ts": time, "dur": 1, "id": 1, "args": args});
    let mut other_end = row("E", 5);
    other_end["name"] = "other".into();
    let rows = json!([row("B", 1), row("E", 1), row("B", 2), row("s", 3), other_end, row("f", 6)]);
    let events = converted(rows.clone(), "chrome").exits(0).events();
    assert_eq!(column(&events, "ph"), ["I", "B", "E", "s", "f"]);
    assert!(events.iter().all(|row| row["args"] == args));
    assert!(events.iter().all(|row| row["name"] == name || row["Name"] == "other"));
    for format in ["fuchsia-json", "firefox"] {
        let document = converted(rows.clone(), format).exits(0).json().to_string();
        assert!(document.contains(&json!(name).to_string()), "{format}");
    }
}

#[test]
fn the_widest_times_and_ids_give_valid_documents() {
    let (far, phases) = (i64::MAX / 1000 - 9, ["B", "X", "i", "C", "b", "s", "P", "f", "e", "E"]);
    for times in [[far, -far, 0], [-far, far, 0], [0, far, -far]] {
        let row = |phase, time| json!({"ph": phase, "name": "n", "ts": time, "dur": 5, "pid": -1, "tid": u64::MAX, "id": u64::MAX, "sf": 1, "args": {"v": 1}});
        let rows = times.iter().flat_map(|&time| phases.map(|phase| row(phase, time)));
        let input =
            json!({"traceEvents": Value::from_iter(rows), "stackFrames": {"1": {"name": "f"}}});
        let run = |format| convert(input.to_string().as_bytes(), format).exits(0);
        assert!(run("fuchsia-json").json().is_object() && run("firefox").json().is_object());
        let document = run("chrome").says("time_");
        let is_shown = |row: &Value| row["ts"].as_f64().is_some_and(|time| time >= 0.0);
        assert!(document.events().iter().all(is_shown), "{times:?}");
    }
}

#[test]
fn priorities_and_metadata_are_kept() {
    let input = json!({
        "traceEvents": [{"ph": "M", "name": "thread_priority", "pid": 1, "tid": 2, "args": {"priority": -4}}],
        "metadata": {"device": "a \"phone\"", "dataOrigin": "CPUProfile"},
    });
    let outcome = convert(input.to_string().as_bytes(), "chrome").exits(0);
    let row = &outcome.events()[0];
    assert_eq!(
        json!([row["name"], row["tid"], row["args"]]),
        json!(["thread_priority", 2, {"priority": -4}])
    );
    assert_eq!(
        outcome.json()["metadata"],
        json!({"device": "a \"phone\"", "DataOrigin": "CPUProfile"})
    );
}

#[test]
fn a_thread_zero_that_perfetto_would_join_with_another_is_reported() {
    let beside = |tid: u64| {
        let slice = |tid: u64| json!({"ph": "X", "name": "a", "ts": 1, "dur": 1, "tid": tid});
        converted(json!([slice(0), slice(tid)]), "chrome").exits(0)
    };
    beside(1).says("Perfetto shows thread 0");
    beside(2).says_nothing();
}

#[test]
fn a_local_span_id_that_two_processes_use_becomes_two() {
    let row = |phase, pid, time| json!({"ph": phase, "name": "n", "pid": pid, "ts": time, "id2": {"local": "0x1"}});
    let rows = json!([row("b", 1, 1), row("b", 2, 2), row("e", 1, 3), row("e", 2, 9)]);
    let events = converted(rows, "chrome").exits(0).events();
    let ids = column(&events, "id");
    assert!(ids[0] == ids[2] && ids[1] == ids[3] && ids[0] != ids[1], "{ids:?}");
}
