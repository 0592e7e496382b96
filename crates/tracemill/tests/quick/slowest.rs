//! `top --slowest`.

use serde_json::json;
use tracemill_bench::encoder::{EventKind, Value};
use tracemill_bench::{Shape, Workload};

use crate::support::{
    INPUT, Run, Sandbox, THREAD, TRACEMILL, all_kinds, assert_percentiles, convert, generated,
    gzip, list, table, text, top, trace, view,
};

/// `frame` takes 10, 20, 30 and 400, as pairs and as complete events, and has one with no end.
fn program() -> Vec<u8> {
    let mut trace = trace();
    trace.complete(0..10, THREAD, "a", "frame").complete(100..130, THREAD, "b", "frame");
    trace.begin(200, THREAD, "a", "frame").arg("number", 3).arg("state", "early");
    trace.complete(210..215, THREAD, "a", "draw");
    trace.end(600, THREAD, "a", "other name").arg("state", "late").arg("at", Value::Pointer(16));
    trace
        .begin(700, THREAD, "a", "frame")
        .end(720, THREAD, "a", "frame")
        .begin(800, THREAD, "a", "frame");
    trace.event(EventKind::AsyncBegin(1), 5, THREAD, "a", "load").event(
        EventKind::AsyncEnd(1),
        9000,
        (10, 12),
        "a",
        "load",
    );
    trace.process_name(10, "app").thread_name(10, 11, "main").to_vec()
}

#[test]
fn each_name_has_its_percentiles_and_longest_instances() {
    let slowest = view(&program(), "--slowest");
    let keys = ["name", "count", "incomplete", "total", "min", "p50", "p75", "max"];
    let expected =
        json!([["frame", 4, 1, 460, 10, 25.0, 122.5, 400], ["draw", 1, 0, 5, 5, 5.0, 5.0, 5]]);
    assert_eq!(table(&slowest["slices"], &keys), expected);
    assert_eq!(table(&slowest["spans"], &["name", "max"]), json!([["load", 8995]]));
    let longest = &slowest["slices"][0]["longest"];
    assert_eq!(
        table(longest, &["start_ns", "duration"]),
        json!([[200, 400], [100, 30], [700, 20]])
    );
    assert_eq!(longest[0]["args"], json!({"number": 3, "state": "late", "at": "0x10"}));
    assert_eq!(
        json!([longest[0]["process"], longest[0]["thread"], longest[0]["tid"]]),
        json!(["app", "main", 11])
    );
}

#[test]
fn the_command_cuts_the_whole_instance_out_with_all_around_it() {
    let sandbox = Sandbox::new(b"");
    sandbox.write("it's.fxt", program());
    let shown = sandbox.tracemill("top it's.fxt --slowest --name frame --from fxt").run().exits(0);
    let command = shown.text().lines().find(|line| line.contains("tracemill convert")).unwrap();
    let command = command.replacen("tracemill", TRACEMILL, 1).replace(".pftrace", ".json");
    sandbox.command("sh").args(["-c", &command]).run().exits(0);
    let cut = view(&sandbox.read("slice.json"), "--slowest");
    assert_eq!(
        table(&cut["slices"], &["name", "count", "max"]),
        json!([["frame", 1, 400], ["draw", 1, 5]])
    );
}

#[test]
fn clipped_and_incomplete_slices_stay_out_even_after_a_conversion() {
    let figures = |trace: &[u8], flags: &str| {
        table(
            &view(trace, &format!("--slowest {flags}"))["slices"],
            &["name", "count", "incomplete", "max"],
        )[0]
        .clone()
    };
    assert_eq!(figures(&program(), "--end @300ns"), json!(["frame", 2, 1, 30]));
    for format in ["chrome", "fxt"] {
        assert_eq!(
            figures(&convert(&program(), format).exits(0).stdout, ""),
            json!(["frame", 4, 1, 400])
        );
        let cut = convert(&program(), &format!("{format} --end @300ns")).exits(0).stdout;
        assert_eq!(figures(&cut, ""), json!(["frame", 2, 1, 30]));
    }
}

#[test]
fn it_agrees_with_the_generator() {
    let (trace, truth) = generated(Workload::from(Shape::System).with_values(), 4 << 20);
    let slowest = view(&trace, "--slowest");
    assert_eq!(list(&slowest["slices"]).len(), truth.slices.len());
    assert!(list(&slowest["slices"]).iter().any(|row| row["exact"] == false));
    for row in list(&slowest["slices"]) {
        let mut durations = truth.durations_ns[&text(&row["name"])].clone();
        durations.sort_unstable_by(|a, b| b.cmp(a));
        assert_eq!(
            json!([row["count"], row["total"]]),
            json!([durations.len(), durations.iter().sum::<u64>()])
        );
        assert_eq!(
            table(&row["longest"], &["duration"]),
            json!(Vec::from_iter(durations.iter().take(3).map(|&of| [of])))
        );
        assert_percentiles(row, durations.into_iter().map(|of| of as f64).collect());
    }
}

#[test]
fn counts_and_maxima_are_true_for_every_kind_of_input() {
    for kind in all_kinds() {
        let (trace, truth) = generated(kind, 300_000);
        let mut found =
            list(&table(&view(&trace, "--slowest")["slices"], &["name", "count", "max"])).to_vec();
        found.sort_by_key(|row| text(&row[0]));
        let expected = truth.slices.iter().map(|(name, of)| json!([name, of.count, of.longest_ns]));
        assert_eq!(found, Vec::from_iter(expected), "{kind}");
    }
}

#[test]
fn no_view_depends_on_threads_memory_or_compression() {
    let trace = generated(Shape::System, 3 << 20).0;
    let sandbox = Sandbox::new(&trace);
    for view in ["--slowest", "--cpu", "--counters", "--metrics"] {
        let figures = |flags: &str, piped: &[u8]| {
            let outcome = sandbox
                .tracemill(&format!("top {flags} {view} --json --limit 0"))
                .run_piped(piped)
                .exits(0);
            String::from_iter(outcome.text().lines().filter(|line| !line.contains("\"command\"")))
        };
        assert!(
            figures(&format!("{INPUT} --threads 1"), b"")
                == figures("- --threads 5 --memory 130M", &gzip(&trace)),
            "{view}"
        );
    }
}

#[test]
fn text_from_the_trace_does_not_reach_the_terminal_raw() {
    let (mut trace, name) = (trace(), "\x1b[2J\n");
    trace
        .process_name(10, name)
        .thread_name(10, 11, name)
        .complete(0..5, THREAD, name, name)
        .arg(name, name);
    trace.event(EventKind::Counter(0), 1, THREAD, name, name).arg(name, 1);
    trace.switch(1, 0, 3, 12, 11).switch(2, 0, 3, 11, 12);
    for view in ["--slowest", "--cpu", "--counters"] {
        let shown = top(trace.as_bytes(), view).exits(0);
        assert!(
            shown.text().contains(r"\u{1b}[2J\n") && !shown.text().contains('\x1b'),
            "{}",
            shown.text()
        );
    }
}
