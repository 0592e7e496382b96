//! How `tracemill` chooses formats, what it refuses, and with which exit code.

use std::process::Stdio;

use tracemill_bench::Shape;
use tracemill_bench::encoder::Encoder;

use crate::support::{INPUT, Run, Sandbox, THREAD, generated, gzip, trace};

#[test]
fn a_json_name_chooses_chrome_unless_told_otherwise() {
    let sandbox = Sandbox::new(trace().process_name(10, "app").as_bytes());
    sandbox.tracemill("convert in.fxt -o a.json").run().exits(0).says_nothing();
    sandbox.tracemill("convert in.fxt -o b.json --to fuchsia-json").run().exits(0);
    assert!(sandbox.text("a.json").contains(r#""name":"process_name""#));
    assert!(sandbox.text("b.json").contains(r#""type":"fuchsia""#));
}

#[test]
fn a_trace_without_its_magic_needs_from_and_the_refusal_says_so() {
    let sandbox = Sandbox::new(Encoder::new().instant(1, THREAD, "c", "n").as_bytes());
    sandbox.tracemill("convert in.fxt -o out.json").run().exits(1).says("--from fxt");
    assert_eq!(sandbox.files(), [INPUT]);
    let read = sandbox.tracemill("convert in.fxt --from fxt -o - --to chrome").run().exits(0);
    assert_eq!(read.names(), ["n"]);
}

#[test]
fn unusable_content_is_refused_with_its_cause() {
    let big_endian = 0x0016_5478_4604_0010_u64.to_be_bytes();
    let cases: [(&[u8], _); 6] = [
        (b"", "empty"),
        (&gzip(b""), "empty"),
        (b"These are minutes, not a trace.", "unknown format"),
        (&gzip(b"These are minutes, not a trace."), "unknown format"),
        (b"\x1f\x8b\x08", "compressed stream"),
        (&big_endian, "big-endian"),
    ];
    for (content, cause) in cases {
        let sandbox = Sandbox::new(content);
        sandbox.tracemill("convert in.fxt -o out.json").run().exits(1).says(INPUT).says(cause);
        sandbox.tracemill("convert - -o out.json").run_piped(content).exits(1).says(cause);
        sandbox.tracemill("info in.fxt").run().exits(1).says(cause);
        assert_eq!(sandbox.files(), [INPUT]);
    }
}

#[test]
fn unusable_paths_are_refused_with_their_cause() {
    let sandbox = Sandbox::new(trace().as_bytes());
    std::fs::create_dir(sandbox.path("folder")).unwrap();
    for (arguments, path, cause) in [
        ("convert folder -o out.json", "folder", "directory"),
        ("convert absent.fxt -o out.json", "absent.fxt", "No such file"),
        ("convert in.fxt -o absent/out.json", "absent/out.json", "No such file"),
        ("convert in.fxt -o folder --to chrome", "folder", "directory"),
    ] {
        sandbox.tracemill(arguments).run().exits(1).says(path).says(cause);
    }
    assert_eq!(sandbox.files(), ["folder", INPUT]);
}

#[test]
fn wrong_usage_exits_with_2() {
    let sandbox = Sandbox::new(trace().as_bytes());
    for (arguments, hint) in [
        ("", "Usage"),
        ("convert in.fxt", "--output"),
        ("convert in.fxt -o out.txt", "--to"),
        ("convert in.fxt -o -", "--to"),
        ("convert in.fxt -o out.json --to nonsense", "fuchsia-json"),
        ("convert in.fxt -o out.json --threads 0", "--threads"),
        ("convert in.fxt -o out.json --memory lots", "--memory"),
    ] {
        sandbox.tracemill(arguments).run().exits(2).says(hint);
    }
    assert_eq!(sandbox.files(), [INPUT]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let sandbox = Sandbox::new(&generated(Shape::Calls, 1 << 20).0);
    let mut command = sandbox.tracemill("convert in.fxt -o - --to chrome");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn the_log_has_the_serial_times_of_each_pass() {
    let sandbox = Sandbox::new(&generated(Shape::Calls, 300_000).0);
    let logged = sandbox.tracemill("top in.fxt").env("TRACEMILL_LOG", "debug").run().exits(0);
    let passes = logged.stderr.lines().filter(|line| {
        [" all=", " source=", " in_turn=", " emitter="].iter().all(|field| line.contains(field))
    });
    assert_eq!(passes.count(), 2);
    sandbox.tracemill("top in.fxt").run().exits(0).says_nothing();
}
