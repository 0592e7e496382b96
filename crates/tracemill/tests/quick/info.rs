//! `tracemill info`, for people and as JSON.

use serde_json::{Value, json};
use tracemill_bench::Shape;

use crate::support::{Outcome, Run, Sandbox, THREAD, assert_same, end_chunk, generated, trace};

fn info(trace: &[u8], flags: &str) -> Outcome {
    Sandbox::new(trace).tracemill(&format!("info in.fxt {flags}")).run()
}

fn pick(list: &Value, keys: &[&str]) -> Vec<Value> {
    let fields = |row: &Value| keys.iter().map(|&key| row[key].clone()).collect();
    list.as_array().unwrap().iter().map(fields).collect()
}

#[test]
fn json_agrees_with_the_generator_on_every_shape() {
    for shape in Shape::ALL.into_iter().chain(Shape::ODD) {
        let (trace, truth) = generated(shape, 1 << 20);
        let info = info(&trace, "--json").exits(0).says_nothing().json();
        assert_eq!(
            json!([info["format"], info["start_ns"], info["end_ns"], info["losses"]]),
            json!(["fxt", truth.start_ns, truth.end_ns, []]),
            "{shape}"
        );
        let mut counts = json!(truth.counts);
        counts["scheduler"] = json!(truth.counts.switches + truth.counts.wakeups);
        for (kind, count) in counts.as_object().unwrap() {
            // Arrows are known only once flows are put in time order.
            assert!(kind == "flow_arrows" || info["counts"][kind] == *count, "{shape} {kind}");
        }
        let processes = truth.processes.iter().map(|process| json!(process));
        assert_same("processes", pick(&info["processes"], &["pid", "name"]), processes);
        let mut threads = pick(&info["threads"], &["tid", "pid", "name"]);
        threads.sort_by_key(|thread| thread[0].as_u64());
        let expected =
            truth.threads.iter().map(|(tid, thread)| json!([tid, thread.pid, thread.name]));
        assert_same("threads", threads, expected);
    }
}

/// Two providers, of which one overflowed and the other has a bad record at the returned offset.
fn two_providers() -> (Vec<u8>, usize) {
    let mut trace = trace();
    trace.provider_info(1, "netstack").initialization(1000).process_name(10, "app");
    trace.thread_name(10, 11, "main").complete(2000..5000, THREAD, "net", "send");
    end_chunk(trace.provider_info(2, "scenic").initialization(1_000_000));
    let offset = trace.instant(1_500_000, (20, 21), "gfx", "vsync").len();
    trace.instant(1, THREAD, 0, 9).provider_event(1, 0);
    trace.provider_section(1).instant(3000, THREAD, "net", "drop");
    (trace.to_vec(), offset)
}

#[test]
fn json_lists_providers_categories_and_losses() {
    let (trace, offset) = two_providers();
    let info = info(&trace, "--json").exits(3).json();
    assert_eq!(
        pick(&info["providers"], &["id", "name", "start_ns", "end_ns", "overflowed"]),
        [
            json!([1, "netstack", 2_000_000_000, 5_000_000_000_u64, true]),
            json!([2, "scenic", 1_500_000_000, 1_500_000_000, false]),
        ]
    );
    assert_eq!(
        pick(&info["categories"], &["name", "events"]),
        [json!(["net", 2]), json!(["gfx", 1])]
    );
    assert_eq!(
        pick(&info["threads"], &["pid", "tid", "name"]),
        [json!([10, 11, "main"]), json!([20, 21, null])]
    );
    assert_eq!(
        pick(&info["losses"], &["name", "count", "first_offset"]),
        [json!(["undefined_string", 1, offset]), json!(["buffer_overflow", 1, offset + 32])]
    );
}

#[test]
fn text_shows_the_same_facts() {
    let (trace, offset) = two_providers();
    let outcome = info(&trace, "").exits(3);
    let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let lines: Vec<_> = outcome.text().lines().map(squeeze).collect();
    for line in [
        "Format: fxt",
        "Time: 3.500 s, from 1.500000000 s to 5.000000000 s",
        "1 slices",
        "2 instants",
        "1 2 2.000000000 s 5.000000000 s overflowed netstack",
        "2 1 1.500000000 s 1.500000000 s ok scenic",
        "10 1 2 app",
        "10 11 2 main",
        "2 net",
        &format!("1 {offset} undefined_string"),
    ] {
        assert!(lines.iter().any(|found| found == line), "no {line:?} in\n{}", outcome.text());
    }
}

#[test]
fn a_trace_without_events_has_no_time_span() {
    let info = info(trace().as_bytes(), "--json").exits(0).json();
    assert_eq!(
        (info.get("start_ns"), info.get("end_ns")),
        (Some(&Value::Null), Some(&Value::Null))
    );
    assert_eq!(info["counts"]["slices"], 0);
}
