//! The stack outputs at their limits: depth, threads, ids, sizes, and files that fail.

use serde::Deserialize;
use serde_json::json;
use tracemill::{OutputFormat, Source, Target, View};
use tracemill_bench::encoder::{StringRef, ThreadState};

use crate::support::{
    INPUT, Profile, Run, Sandbox, THREAD, TRACEMILL, assert_same, convert, list, top, top_weights,
    trace,
};

const DEPTH: u64 = 100_000;

/// Two functions that call each other. Each call has 2 ns to itself.
fn deep_trace() -> Vec<u8> {
    let mut trace = trace();
    for level in (0..DEPTH).step_by(2) {
        trace.begin(level, THREAD, 0, "even").end(2 * DEPTH - level, THREAD, 0, 0);
        trace.complete(level + 1..2 * DEPTH - level - 1, THREAD, 0, "odd");
    }
    trace.to_vec()
}

#[test]
fn a_very_deep_stack_goes_to_firefox() {
    let profile =
        Profile::parse(&convert(&deep_trace(), "firefox-jslb").exits(0).says_nothing().stdout);
    let thread = profile.thread("Thread 11");
    let deepest = &thread["samples"]["stack"][DEPTH as usize - 1];
    assert_same("frames", profile.stack(deepest), ["even", "odd"].repeat(DEPTH as usize / 2));
    assert_eq!(thread["markers"]["length"], DEPTH);
}

#[test]
fn a_very_deep_stack_goes_to_every_view_of_top() {
    let trace = deep_trace();
    let callers = top(&trace, "--callers --json").exits(0).json();
    let expected = [("even".into(), (DEPTH, 2 * DEPTH)), ("odd".into(), (DEPTH, 2 * DEPTH - 2))];
    assert_eq!(top_weights(&callers), expected.into());
    assert_eq!(callers["functions"][0]["chain"][0]["self"], DEPTH - 2);
    let tree = top(&trace, "--tree --limit 0 --json").exits(0).json();
    let leaf = list(&tree["tree"]).last().unwrap();
    assert_eq!(json!([leaf["name"], leaf["depth"], leaf["total"]]), json!(["odd", DEPTH - 1, 2]));
    let terminal = top(&trace, "--tree --limit 0").exits(0);
    assert!(terminal.text().ends_with("[99999] odd\n"));
    assert!(terminal.text().lines().all(|line| line.len() < 120));
}

#[test]
fn a_flame_graph_says_that_it_stops_short_of_a_very_deep_stack() {
    let picture = convert(&deep_trace(), "flamegraph").exits(0).says("stops at 1000 levels");
    assert!(picture.text().contains("even (200,000 ns, 100.00%)"));
}

#[test]
fn fifty_thousand_threads_stay_apart() {
    // Only the fields to compare, since all of this document as a `Value` takes half a gigabyte.
    #[derive(Deserialize)]
    struct Document {
        threads: Vec<Thread>,
    }
    #[derive(Deserialize)]
    struct Thread {
        tid: u64,
        samples: Samples,
    }
    #[derive(Deserialize)]
    struct Samples {
        weight: Vec<f64>,
    }

    let (mut trace, tids) = (trace(), 1..=50_000);
    for tid in tids.clone() {
        trace.begin(0, (tid % 100, tid), 0, "work");
    }
    for tid in tids.clone() {
        trace.end(tid, (tid % 100, tid), 0, 0);
    }
    let folded = convert(trace.as_bytes(), "folded").exits(0).says_nothing();
    assert_eq!(folded.text(), format!("work {}\n", tids.clone().sum::<u64>()));
    let document: Document =
        serde_json::from_slice(&convert(trace.as_bytes(), "firefox").exits(0).stdout).unwrap();
    let found =
        document.threads.iter().map(|thread| (thread.tid, thread.samples.weight.iter().sum()));
    assert_same("threads", found, tids.map(|tid| (tid, tid as f64 / 1e6)));
}

#[test]
fn a_missing_or_full_temporary_folder_fails_with_a_remedy_and_leaves_nothing() {
    // Each small event takes a long argument along, so the least budget is soon spent.
    let mut trace = trace();
    trace.string(1, "long ".repeat(6000));
    for time in 0..2000 {
        trace.complete(time..time + 1, THREAD, 0, "a").arg("text", StringRef::from(1));
    }
    let sandbox = Sandbox::new(trace.as_bytes());
    sandbox.write("earlier", "an earlier result");
    let limited = r#"trap '' XFSZ; ulimit -f 8; exec "$@""#;
    for target in ["firefox -o earlier", "firefox-jslb -o new", "firefox -o /dev/null"] {
        let arguments = format!("convert in.fxt --memory 64M --to {target}");
        let mut missing = sandbox.tracemill(&format!("{arguments} --temp-dir absent"));
        missing.run().exits(1).says("absent").says("--temp-dir");
        let mut full = sandbox.command("sh");
        full.args(["-c", limited, "sh", TRACEMILL]).args(arguments.split(' '));
        full.run().exits(1).says("too large").says("--temp-dir");
        assert_eq!(sandbox.files(), ["earlier", INPUT]);
        assert_eq!(sandbox.text("earlier"), "an earlier result");
    }
}

#[test]
fn call_trees_fail_too_when_their_rows_cannot_spill() {
    let sandbox = Sandbox::new(&deep_trace());
    let mut source = Source::new(sandbox.path(INPUT));
    (source.resources.memory, source.resources.temp_dir) = (4 << 10, sandbox.path("absent"));
    let folded = source.convert(&Target::new(sandbox.path("out"), OutputFormat::Folded));
    for error in [folded.unwrap_err(), source.top(View::Functions, 1).unwrap_err()] {
        assert!(error.to_string().contains("absent"), "{error}");
    }
    assert_eq!(sandbox.files(), [INPUT]);
}

#[test]
fn threads_with_the_highest_ids_stay_apart() {
    let mut trace = trace();
    for (thread, name) in [((u64::MAX, 5), "a"), ((u64::MAX - 1, 5), "b"), ((1, u64::MAX), "c")] {
        trace.begin(0, thread, 0, name).instant(50, thread, 0, "later");
    }
    assert_eq!(convert(trace.as_bytes(), "folded").exits(0).text(), "a 50\nb 50\nc 50\n");
}

#[test]
fn arguments_of_open_slices_stop_piling_up_and_are_all_kept() {
    let mut trace = trace();
    trace.string(1, [b'x'; 32_000]);
    for time in 0..200 {
        trace.begin(time, THREAD, 0, "f").arg("text", StringRef::Index(1));
    }
    let outcome =
        convert(trace.as_bytes(), "firefox").exits(0).says("(arguments_detached, 68 times");
    let profile = Profile::parse(&outcome.stdout);
    let markers = profile.markers(&profile.threads()[0]);
    assert_eq!(markers.iter().filter(|marker| marker.data["text"].is_string()).count(), 200);
}

#[test]
fn a_flame_graph_of_long_names_gives_up_height_rather_than_memory() {
    let mut trace = trace();
    trace.string(1, [b'x'; 32_000]);
    for level in 0..1000 {
        trace.complete(level..2000 - level, THREAD, 0, 1);
    }
    convert(trace.as_bytes(), "flamegraph").exits(0).says("the picture stops at 100 levels");
}

#[test]
fn a_flame_graph_of_nothing_names_the_cause() {
    let mut trace = trace();
    trace.complete(5..5, THREAD, 0, "f");
    convert(trace.as_bytes(), "flamegraph").exits(1).says("slices all have no length");
    let cut = &trace.as_bytes()[..trace.as_bytes().len() - 8];
    convert(cut, "flamegraph")
        .exits(1)
        .says("no stack samples or slices")
        .says("(cut_off, at byte");
}

#[test]
fn a_run_whose_start_is_not_in_the_trace_is_counted() {
    let mut trace = trace();
    let at = trace.as_bytes().len();
    trace.switch(60, 0, ThreadState::Blocked, 5, 6);
    convert(trace.as_bytes(), "firefox").exits(0).reports("unpaired_switch", at);
}

#[test]
fn a_reader_that_leaves_early_does_not_hide_damage() {
    let mut trace = trace();
    trace.complete(0..5, THREAD, 0, "f").complete(6..9, THREAD, 0, "g");
    let sandbox = Sandbox::new(&trace.as_bytes()[..trace.as_bytes().len() - 8]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ended = sandbox.tracemill(&format!("top {INPUT}")).stdout(writer).output().unwrap();
    assert_eq!(ended.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("cut_off"));
}
