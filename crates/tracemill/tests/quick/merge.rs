//! Several inputs in one timeline.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tracemill_bench::Shape;
use tracemill_bench::encoder::EventKind;

use crate::support::{
    Run, Sandbox, THREAD, assert_same, generated, list, top_weights, trace, true_weights,
};

fn distinct(rows: &[Value], phase: &str, key: &str) -> usize {
    BTreeSet::from_iter(
        rows.iter().filter(|row| row["ph"] == phase).map(|row| row[key].to_string()),
    )
    .len()
}

#[test]
fn a_trace_merged_with_itself_shares_no_id() {
    let mut trace = trace();
    trace.event(EventKind::FlowBegin(7), 15, THREAD, "c", "call").complete(
        10..20,
        THREAD,
        "c",
        "send",
    );
    trace.event(EventKind::FlowEnd(7), 35, THREAD, "c", "call").complete(
        30..40,
        THREAD,
        "c",
        "receive",
    );
    trace.event(EventKind::AsyncBegin(7), 10, THREAD, "c", "load").event(
        EventKind::AsyncEnd(7),
        40,
        THREAD,
        "c",
        "load",
    );
    trace.switch(10, 0, 3, 99, 11).thread_name(10, 11, "main");
    let sandbox = Sandbox::new(trace.as_bytes());
    sandbox.tracemill("convert in.fxt in.fxt -o twice.fxt").run().exits(0).says_nothing();
    let merged =
        sandbox.tracemill("convert twice.fxt in.fxt -o - --to fuchsia-json").run().exits(0);
    let (events, system) =
        (merged.events(), list(&merged.json()["systemTraceEvents"]["events"]).to_vec());
    for (phase, key) in
        [("X", "pid"), ("X", "tid"), ("s", "id"), ("f", "id"), ("b", "id"), ("e", "id")]
    {
        assert_eq!(distinct(&events, phase, key), 3, "{key} of {phase}");
    }
    for (phase, key) in [("k", "cpu"), ("k", "in"), ("k", "out"), ("t", "tid")] {
        assert_eq!(distinct(&system, phase, key), 3, "{key} of {phase}");
    }
    let ends = |phase| {
        BTreeSet::from_iter(
            events
                .iter()
                .filter(|row| row["ph"] == phase)
                .map(|row| json!([row["id"], row["pid"]]).to_string()),
        )
    };
    assert_eq!((ends("s"), ends("b")), (ends("f"), ends("e")));
}

#[test]
fn mixed_formats_keep_their_totals() {
    let (trace, truth) = generated(Shape::System, 300_000);
    let sandbox = Sandbox::new(&trace);
    sandbox.tracemill("convert in.fxt -o in.json.gz").run().exits(0);
    sandbox.tracemill("convert - in.json.gz -o both.json").run_piped(&trace).exits(0);
    let found =
        top_weights(&sandbox.tracemill("top both.json --json --limit 0").run().exits(0).json());
    assert_same(
        "weights",
        found,
        true_weights(&truth).into_iter().map(|(name, (own, total))| (name, (2 * own, 2 * total))),
    );
}

#[test]
fn starts_can_be_aligned_and_a_window_is_of_the_merged_timeline() {
    let sandbox = Sandbox::new(trace().complete(5000..9000, THREAD, "c", "fxt").as_bytes());
    sandbox.write("b.json", r#"[{"ph":"X","name":"json","pid":1,"tid":2,"ts":2,"dur":5}]"#);
    let slices = |flags| {
        let merged = sandbox
            .tracemill(&format!("convert in.fxt b.json -o - --to fuchsia-json {flags}"))
            .run()
            .exits(0);
        let slice = |row: &Value| {
            format!(
                "{} {} {}+{}",
                row["name"],
                row["pid"],
                row["ts"].as_f64().unwrap(),
                row["dur"].as_f64().unwrap()
            )
        };
        Vec::from_iter(merged.events().iter().map(slice))
    };
    assert_eq!(slices(""), [r#""fxt" 10 5+4"#, r#""json" 1 2+5"#]);
    assert_eq!(slices("--align-starts"), [r#""fxt" 10 5+4"#, r#""json" 1 5+5"#]);
    assert_eq!(slices("--start 4us"), [r#""fxt" 10 6+3"#, r#""json" 1 6+1"#]);
    assert_eq!(slices("--align-starts --start 3us"), [r#""fxt" 10 8+1"#, r#""json" 1 8+2"#]);
    assert_eq!(slices("--align-starts --start @9us"), [r#""json" 1 9+1"#]);
}

#[test]
fn samples_of_different_units_are_counted_and_never_added() {
    let sandbox = Sandbox::new(trace().backtrace(5, THREAD, &[0x10]).as_bytes());
    let nodes = json!([{"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2]}, {"id": 2, "callFrame": {"functionName": "run"}}]);
    let profile = json!({"nodes": nodes, "startTime": 0, "endTime": 20, "samples": [2, 2], "timeDeltas": [0, 10]});
    sandbox.write("a.cpuprofile", profile.to_string());
    let fold =
        |inputs| sandbox.tracemill(&format!("convert {inputs} -o - --to folded")).run().exits(0);
    assert_eq!(fold("a.cpuprofile a.cpuprofile").says_nothing().text(), "run 40000\n");
    assert_eq!(fold("a.cpuprofile in.fxt").says("mixed_units").text(), "0x10 1\nrun 2\n");
}

#[test]
fn damage_names_its_input_and_no_input_is_overwritten() {
    let whole = trace().complete(1..2, THREAD, "c", "kept").to_vec();
    let sandbox = Sandbox::new(&whole);
    sandbox.write("cut.fxt", [&whole[..], &whole[8..20]].concat());
    let merge = |arguments| sandbox.tracemill(&format!("convert {arguments}")).run();
    merge("in.fxt cut.fxt -o out.json")
        .exits(3)
        .says(&format!(r#""cut.fxt" at byte {}"#, whole.len()));
    merge("in.fxt cut.fxt -o cut.fxt").exits(1).says("it is the input");
    merge("in.fxt missing.fxt -o out.json").exits(1).says("missing.fxt");
    merge("- - -o out.json").exits(1).says("only one of the inputs");
}
