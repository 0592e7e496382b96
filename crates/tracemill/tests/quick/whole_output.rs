//! Output is whole or absent, and harms neither an earlier file nor the input.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use tracemill_bench::Shape;

use crate::support::{DIALECTS, INPUT, Rows, Run, Sandbox, THREAD, TRACEMILL, generated, trace};

const EARLIER: &str = "an earlier result";

#[test]
fn a_kill_leaves_no_partial_file() {
    // More than a pipe and the reader's blocks hold, so output has begun once it is all sent.
    let (trace, _) = generated(Shape::System, 8 << 20);
    let sandbox = Sandbox::new(b"");
    sandbox.write("old.json", EARLIER);
    for name in ["old.json", "new.json"] {
        let mut command = sandbox.tracemill(&format!("convert - --threads 2 -o {name}"));
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(&trace).unwrap();
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None, "it was still reading");
        assert_eq!(sandbox.text("old.json"), EARLIER);
        assert!(!sandbox.path("new.json").exists());
    }
    // Where files cannot be unnamed, it is the next run that sweeps up.
    sandbox.tracemill("convert - -o next.json").run_piped(&trace[..8]).exits(0);
    assert_eq!(sandbox.files(), [INPUT, "next.json", "old.json"]);
}

#[test]
fn a_write_that_fails_midway_leaves_the_earlier_file() {
    let sandbox = Sandbox::new(&generated(Shape::Calls, 1 << 20).0);
    let limited = r#"trap '' XFSZ; ulimit -f 64; exec "$@""#;
    for dialect in DIALECTS {
        for name in ["out.json", "out.json.gz", "out.json.zst"] {
            sandbox.write(name, EARLIER);
            let mut command = sandbox.command("sh");
            command.args(["-c", limited, "sh", TRACEMILL, "convert", INPUT, "--to", dialect]);
            command.args(["-o", name]).run().exits(1).says(name).says("too large");
            assert_eq!(sandbox.text(name), EARLIER);
        }
    }
    assert_eq!(sandbox.files(), [INPUT, "out.json", "out.json.gz", "out.json.zst"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_device_is_a_failure_for_small_and_large_outputs() {
    for trace in [trace().to_vec(), generated(Shape::System, 1 << 20).0] {
        for dialect in DIALECTS {
            let arguments = format!("convert in.fxt -o /dev/full --to {dialect}");
            Sandbox::new(&trace).tracemill(&arguments).run().exits(1).says("No space left");
        }
    }
}

#[test]
fn an_unusable_temporary_folder_fails_with_a_remedy() {
    let mut trace = trace();
    trace.large_blob_event(1, THREAD, "fidl:blob", "spooled", &vec![7; 6 << 20]);
    let sandbox = Sandbox::new(b"");
    let mut command =
        sandbox.tracemill("convert - -o out.json --to fuchsia-json --temp-dir absent");
    command.run_piped(trace.as_bytes()).exits(1).says("absent").says("--temp-dir");
    assert_eq!(sandbox.files(), [INPUT]);
}

#[test]
fn the_input_is_never_the_output() {
    let trace = trace().instant(1, THREAD, "c", "n").to_vec();
    let sandbox = Sandbox::new(&trace);
    symlink(INPUT, sandbox.path("soft")).unwrap();
    std::fs::hard_link(sandbox.path(INPUT), sandbox.path("hard")).unwrap();
    for name in [INPUT, "./in.fxt", "soft", "hard"] {
        let arguments = format!("convert in.fxt --to chrome -o {name}");
        sandbox.tracemill(&arguments).run().exits(1).says("the input");
    }
    let redirected = std::fs::File::open(sandbox.path(INPUT)).unwrap();
    sandbox.tracemill("convert - --to chrome -o in.fxt").stdin(redirected).run().exits(1);
    assert_eq!(sandbox.read(INPUT), trace);
    assert_eq!(sandbox.files(), ["hard", INPUT, "soft"]);
}

#[test]
fn success_replaces_the_earlier_file_behind_a_link_and_leaves_nothing_else() {
    let sandbox = Sandbox::new(trace().instant(1, THREAD, "c", "n").as_bytes());
    sandbox.write("old.json", EARLIER.repeat(1000));
    symlink("old.json", sandbox.path("link.json")).unwrap();
    sandbox.tracemill("convert in.fxt -o link.json --to fuchsia-json").run().exits(0);
    assert_eq!(Rows::parse(&sandbox.text("old.json")).events.len(), 1);
    assert!(sandbox.path("link.json").is_symlink());
    assert_eq!(sandbox.files(), [INPUT, "link.json", "old.json"]);
}
