//! `fuchsiaperf.json`, and what Fuchsia's publisher demands of it.

use serde_json::{Value, json};
use tracemill_bench::Shape;
use tracemill_bench::encoder::EventKind;

use crate::support::{
    INPUT, Outcome, Run, Sandbox, THREAD, generated, list, table, text, trace, view,
};

const OUT: &str = "out.fuchsiaperf.json";

fn program() -> Vec<u8> {
    let mut trace = trace();
    trace.process_name(10, "app").thread_name(10, 11, "main");
    trace.complete(0..10, THREAD, "c", "draw(int, é*)").complete(
        20..50,
        THREAD,
        "c",
        "draw(int, é*)",
    );
    trace.complete(60..61, THREAD, "c", "f(a)").complete(70..72, THREAD, "c", "f[a]");
    for (second, load) in [(1, 10), (4, 50)] {
        trace
            .event(EventKind::Counter(0), second * 1_000_000_000, THREAD, "c", "cpu_usage")
            .arg("average_cpu_percentage", load);
    }
    trace.switch(0, 0, 3, 12, 11).switch(30, 0, 3, 11, 12).switch(120, 0, 3, 12, 11).to_vec()
}

fn write(sandbox: &Sandbox, metrics: &[&str]) -> Outcome {
    let mut command =
        sandbox.tracemill(&format!("convert {INPUT} -o {OUT} --test-suite fuchsia.demo"));
    command.args(metrics.iter().flat_map(|metric| ["--metric", metric])).run()
}

fn written(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&sandbox.read(OUT)).unwrap()
}

#[test]
fn each_metric_is_one_entry_with_one_value() {
    let sandbox = Sandbox::new(&program());
    let metrics = [
        "Slice/draw(int, é*)/P50",
        "Thread/app/main/CpuPercent",
        "CpuAverage",
        "Function/f(a)/Self",
        "Counter/app/cpu_usage/average_cpu_percentage/Change [percent]",
    ];
    write(&sandbox, &metrics).exits(0);
    let entry = |label, unit, value| json!({"label": label, "test_suite": "fuchsia.demo", "unit": unit, "values": [value]});
    let expected = [
        entry("Slice/draw_int_ ___/P50", "nanoseconds", 20.0),
        entry("Thread/app/main/CpuPercent", "percent", 25.0),
        // The first value stands for a second, and the other for the three before it.
        entry("CpuAverage", "percent", 40.0),
        entry("Function/f_a_/Self", "nanoseconds", 1.0),
        entry("Counter/app/cpu_usage/average_cpu_percentage/Change", "percent", 40.0),
    ];
    assert_eq!(written(&sandbox), json!(expected));
}

#[test]
fn the_publishers_own_list_is_taken() {
    let sandbox = Sandbox::new(&program());
    let lines = "\u{feff}# Comment\r\n[no-summarize-metrics]\r\n\r\nfuchsia.a: Slice/draw_int_ ___/Count\r\n\
        fuchsia.a: Slice/absent/Max [optional]\r\nfuchsia.a: OfAnotherTool [optional]\r\nfuchsia.b: CpuMax [optional]\r\n";
    sandbox.write("expected.txt", lines);
    let entries = |flags: &str| {
        sandbox
            .tracemill(&format!("convert {INPUT} -o {OUT} --metric-list expected.txt {flags}"))
            .run()
            .exits(0);
        table(&written(&sandbox), &["test_suite", "values"])
    };
    assert_eq!(entries(""), json!([["fuchsia.a", [2.0]], ["fuchsia.b", [50.0]]]));
    assert_eq!(entries("--test-suite fuchsia.b"), json!([["fuchsia.b", [50.0]]]));
}

#[test]
fn every_listed_metric_has_a_label_that_the_publisher_takes_and_can_be_written() {
    for trace in [generated(Shape::System, 8000).0, generated(Shape::Strings, 8000).0] {
        let metrics = view(&trace, "--metrics");
        let labels =
            Vec::from_iter(list(&metrics["metrics"]).iter().map(|metric| text(&metric["label"])));
        assert!(
            labels
                .iter()
                .flat_map(|label| label.chars())
                .all(|c| c.is_ascii_alphanumeric() || r"_/.:=+<>\ -".contains(c))
        );
        let sandbox = Sandbox::new(&trace);
        write(&sandbox, &Vec::from_iter(labels.iter().map(String::as_str))).exits(0);
        let expected = list(&metrics["metrics"])
            .iter()
            .map(|of| json!([of["label"], of["unit"], [of["value"]]]));
        assert_eq!(
            table(&written(&sandbox), &["label", "unit", "values"]),
            Value::from_iter(expected)
        );
        assert!(labels.len() > 200);
    }
}

#[test]
fn a_selection_narrows_slices_and_keeps_the_share_of_the_machine() {
    let sandbox = Sandbox::new(b"");
    let arguments = "convert - -o - --to fuchsiaperf --test-suite fuchsia.a --process app --end @65ns \
        --metric Slice/f_a_/Count --metric Process/app/CpuTime --metric Machine/CpuTime";
    let entries = sandbox.tracemill(arguments).run_piped(&program()).exits(0).json();
    assert_eq!(table(&entries, &["values"]), json!([[[1.0]], [[30.0]], [[65.0]]]));
}

#[test]
fn a_missing_or_ambiguous_metric_leaves_no_output() {
    let sandbox = Sandbox::new(&program());
    write(&sandbox, &["CpuMax", "Slice/absent/P50"])
        .exits(1)
        .says("\"Slice/absent/P50\"")
        .says("--metrics");
    write(&sandbox, &["Slice/f_a_/Max"]).exits(1).says("f(a)").says("f[a]");
    assert_eq!(sandbox.files(), [INPUT]);
}

#[test]
fn what_the_publisher_would_refuse_is_wrong_usage() {
    let sandbox = Sandbox::new(&program());
    for (flags, hint) in [
        ("--test-suite fuchsia.a", "--metric-list"),
        ("--metric CpuMax", "--test-suite"),
        ("--metric CpuMax --test-suite fuchsia.Upper", "a-z"),
        ("--metric CpuMax --test-suite other.a", "fuchsia."),
        ("--metric Fps --test-suite fuchsia.a", "no trace has such a metric"),
        ("--metric Slice/f(a)/Max --metric Slice/f[a]/Max --test-suite fuchsia.a", "same label"),
        ("--metric CpuMax --test-suite fuchsia.a --to chrome", "only for --to fuchsiaperf"),
    ] {
        sandbox.tracemill(&format!("convert {INPUT} -o {OUT} {flags}")).run().exits(2).says(hint);
    }
    write(&sandbox, &["Slice/f(a)/Max [ms]"]).exits(2).says("only a counter");
    assert_eq!(sandbox.files(), [INPUT]);
}
