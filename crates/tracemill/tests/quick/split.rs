//! `tracemill split`.

use serde_json::Value;
use tracemill_bench::Shape;
use tracemill_bench::encoder::BlobKind;

use crate::support::{
    Run, Sandbox, THREAD, all_kinds, assert_same, generated, list, summed_weights, text,
    top_weights, trace, true_weights,
};

fn parts(sandbox: &Sandbox) -> Vec<Value> {
    list(&serde_json::from_slice::<Value>(&sandbox.read("parts/index.json")).unwrap()["parts"])
        .to_vec()
}

fn files(sandbox: &Sandbox) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path("parts")).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Runs a command with `--json` on each part.
fn of_each(sandbox: &Sandbox, command: &str) -> Vec<Value> {
    let run = |part: &Value| {
        sandbox
            .tracemill(&format!("{command} --json parts/{}", text(&part["file"])))
            .run()
            .exits(0)
            .json()
    };
    parts(sandbox).iter().map(run).collect()
}

fn summed(tops: &[Value]) -> crate::support::Weights {
    summed_weights(tops.iter().flat_map(top_weights).map(|(name, (own, total))| (name, own, total)))
}

#[test]
fn parts_fit_their_size_and_add_up_to_the_whole() {
    for (shape, format) in [
        (Shape::System, "chrome"),
        (Shape::System, "fxt"),
        (Shape::Calls, "chrome"),
        (Shape::Profile, "fxt"),
    ] {
        let (trace, truth) = generated(shape, 1 << 20);
        let (sandbox, size) =
            (Sandbox::new(&trace), if format == "fxt" { 300 << 10 } else { 1 << 20 });
        sandbox
            .tracemill(&format!("split - -o parts --to {format} --max-size {size}"))
            .run_piped(&trace)
            .exits(0);
        let parts = parts(&sandbox);
        assert!(parts.len() > 2);
        for (index, part) in parts.iter().enumerate() {
            let len = sandbox.read(&format!("parts/{}", text(&part["file"]))).len();
            assert!(
                part["size"] == len && len <= size && (len > size / 2 || index + 1 == parts.len()),
                "{part}"
            );
        }
        assert!(parts.windows(2).all(|pair| pair[0]["end_ns"] == pair[1]["start_ns"]));
        assert_eq!(
            [&parts[0]["start_ns"], &parts[parts.len() - 1]["end_ns"]],
            [truth.start_ns, truth.end_ns]
        );
        assert_same("weights", summed(&of_each(&sandbox, "top --limit 0")), true_weights(&truth));
    }
}

#[test]
fn parts_of_every_kind_of_input_add_up() {
    for workload in all_kinds() {
        let (trace, _) = generated(workload, 200_000);
        let sandbox = Sandbox::new(&trace);
        let whole = |command: &str| {
            sandbox.tracemill(&format!("{command} --json in.fxt")).run().exits(0).json()
        };
        let [start, end] =
            ["start_ns", "end_ns"].map(|key| whole("info")[key].as_i64().unwrap_or(0));
        let length = if end > start { (end - start) / 3 + 1 } else { 1_000_000_000 };
        sandbox
            .tracemill(&format!("split in.fxt -o parts --to chrome --every {length}ns"))
            .run()
            .exits(0);
        assert_same(
            &format!("{workload:?}"),
            summed(&of_each(&sandbox, "top --limit 0")),
            top_weights(&whole("top --limit 0")),
        );
    }
}

#[test]
fn each_part_names_its_own_threads_and_empty_stretches_have_none() {
    let mut trace = trace();
    trace.complete(0..15, THREAD, "c", "early").complete(40..50, (20, 21), "c", "late");
    trace.thread_name(10, 11, "first").thread_name(20, 21, "second").process_name(10, "app");
    let sandbox = Sandbox::new(trace.as_bytes());
    sandbox.tracemill("split in.fxt -o parts --every 10ns").run().exits(0).says("lists 3 parts");
    assert_eq!(
        files(&sandbox),
        ["index.json", "part-00001.fxt", "part-00002.fxt", "part-00003.fxt"]
    );
    let ranges = Vec::from_iter(
        parts(&sandbox).iter().map(|part| format!("{}..{}", part["start_ns"], part["end_ns"])),
    );
    assert_eq!(ranges, ["0..10", "10..20", "40..50"]);
    let names = |info: &Value| {
        let named = list(&info["processes"]).iter().chain(list(&info["threads"]));
        Vec::from_iter(named.filter_map(|row| row["name"].as_str())).join(" ")
    };
    assert_eq!(
        Vec::from_iter(of_each(&sandbox, "info").iter().map(names)),
        ["app first", "app first", "second"]
    );
}

#[test]
fn a_thread_runs_in_every_part_until_it_is_switched_out() {
    let sandbox = Sandbox::new(trace().switch(0, 0, 3, 1, 11).switch(30, 0, 3, 11, 12).as_bytes());
    sandbox.tracemill("split in.fxt -o parts --every 10ns").run().exits(0);
    let switches =
        of_each(&sandbox, "info").into_iter().map(|info| info["counts"]["switches"].clone());
    assert_eq!(Vec::from_iter(switches), [2, 2, 2]);
}

#[test]
fn all_parts_show_samples_if_any_has_some() {
    let sandbox = Sandbox::new(
        trace().complete(0..20, THREAD, "c", "work").backtrace(15, THREAD, &[0x10]).as_bytes(),
    );
    sandbox.tracemill("split in.fxt -o parts --every 10ns --to folded").run().exits(0);
    assert_eq!(
        ["1", "2"].map(|part| sandbox.text(&format!("parts/part-0000{part}.folded"))),
        ["", "0x10 1\n"]
    );
    sandbox.tracemill("split in.fxt -o parts --every 10ns --to flamegraph").run().exits(0);
    assert_eq!(Vec::from_iter(parts(&sandbox).iter().map(|part| part["start_ns"].clone())), [10]);
}

#[test]
fn an_embedded_trace_is_left_out_where_its_times_or_ids_would_be_wrong() {
    let sandbox = Sandbox::new(
        trace()
            .complete(0..20, THREAD, "c", "work")
            .blob(BlobKind(3), "perfetto", b"\n\0")
            .as_bytes(),
    );
    sandbox.tracemill("split in.fxt -o parts --every 1s").run().exits(0).says("uncut_data");
    sandbox.tracemill("convert in.fxt in.fxt -o both.fxt").run().exits(0).says("uncut_data");
    let blobs = |file| {
        sandbox.tracemill(&format!("info --json {file}")).run().json()["counts"]["blobs"].clone()
    };
    assert_eq!(["parts/part-00001.fxt", "both.fxt"].map(blobs), [0, 1]);
}

#[test]
fn a_second_split_replaces_the_first_and_a_failed_one_changes_nothing() {
    let sandbox = Sandbox::new(trace().complete(0..1_000_000, THREAD, "c", "work").as_bytes());
    let split = |flags: &str| sandbox.tracemill(&format!("split {flags} -o parts")).run();
    sandbox
        .tracemill("split in.fxt --max-size 10 -o new/parts")
        .run()
        .exits(1)
        .says("does not fit in 10 bytes");
    sandbox.tracemill("split in.fxt --max-size 1M -o -").run().exits(2);
    assert_eq!(sandbox.files(), ["in.fxt"]);

    split("in.fxt --every 250us").exits(0);
    sandbox.write("parts/notes.txt", "mine");
    let before = (files(&sandbox), sandbox.read("parts/index.json"));
    split("in.fxt --every 1s --process typo")
        .exits(1)
        .says("no parts: the selection matches no event");
    split("in.fxt --every 1ns").exits(1).says("over 99999 parts");
    split("parts/part-00004.fxt --every 1s").exits(1).says("it is the input");
    assert_eq!((files(&sandbox), sandbox.read("parts/index.json")), before);

    std::fs::create_dir(sandbox.path("parts/.tracemill-killed.partial")).unwrap();
    sandbox.write("parts/.tracemill-killed.partial/part-00001.fxt", "half");
    split("in.fxt --every 500us --to chrome").exits(0);
    assert_eq!(files(&sandbox), ["index.json", "notes.txt", "part-00001.json", "part-00002.json"]);

    sandbox.write("parts/index.json", r#"{"parts":[{"file":"notes.txt"}]}"#);
    split("in.fxt --every 1s").exits(1).says("no split wrote");
    split("in.fxt").exits(2);
    split("in.fxt --every 1s --max-size 1M").exits(2);
}
