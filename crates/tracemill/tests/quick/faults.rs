//! What the system can do to a run: signals, limits, and disks that are full or closed to it.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use tracemill_bench::Shape;

use crate::support::{INPUT, Run, Sandbox, TRACEMILL, generated};

const EARLIER: &str = "an earlier result";
const SIGNALS: [i32; 2] = [libc::SIGINT, libc::SIGTERM];
/// Each command that writes files. All write to `out`.
const WRITERS: [&str; 6] = [
    "convert in.fxt -o out/old.json",
    "convert in.fxt -o out/old.json --to firefox --start 1us",
    "convert in.fxt in.fxt -o out/old.json --max-size 200K",
    "report in.fxt -o out/old.json",
    "split in.fxt -o out --max-size 200K",
    "batch in.fxt -o out --to chrome",
];

/// `tracemill`, in a shell that has first run `setup`.
fn after(sandbox: &Sandbox, setup: &str, arguments: &str) -> Command {
    let mut command = sandbox.command("sh");
    command.args(["-c", &format!(r#"{setup}; exec "$0" {arguments}"#), TRACEMILL]);
    command
}

/// The signals end it, even if the tests run as a background job, which ignores SIGINT.
fn interruptible(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.command("env");
    command.args(["--default-signal", TRACEMILL]).args(arguments.split(' '));
    command
}

/// Without a batch's stamps, which are also its locks and so stay after a failure.
fn outputs(sandbox: &Sandbox) -> BTreeMap<String, Vec<u8>> {
    let mut files = sandbox.tree("out");
    files.retain(|name, _| !name.starts_with(".tracemill/"));
    files
}

fn send(signal: i32, child: &Child) {
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).run().exits(0);
}

#[test]
fn a_signal_during_the_read_ends_the_run_and_leaves_nothing() {
    let (trace, _) = generated(Shape::System, 8 << 20);
    for signal in SIGNALS {
        for arguments in ["convert - -o old.json", "split - -o parts --max-size 1M"] {
            let sandbox = Sandbox::new(b"");
            sandbox.write("old.json", EARLIER);
            let mut child =
                interruptible(&sandbox, arguments).stdin(Stdio::piped()).spawn().unwrap();
            let mut pipe = child.stdin.take().unwrap();
            pipe.write_all(&trace).unwrap();
            send(signal, &child);
            assert_eq!(child.wait().unwrap().signal(), Some(signal));
            assert_eq!(sandbox.files(), [INPUT, "old.json"]);
            assert_eq!(sandbox.text("old.json"), EARLIER);
        }
    }
}

#[test]
fn a_signal_takes_away_the_parts_of_an_unfinished_split_unless_it_is_ignored() {
    let sandbox = Sandbox::new(&generated(Shape::Calls, 4 << 20).0);
    let split = "split in.fxt -o parts --to chrome --max-size 100K -q";
    let signalled = |mut command: Command, signal| {
        let mut child = command.spawn().unwrap();
        let has_part = || {
            let mut entries = walkdir::WalkDir::new(sandbox.path("parts")).into_iter().flatten();
            entries.any(|entry| entry.file_type().is_file())
        };
        while !has_part() {
            assert_eq!(child.try_wait().unwrap(), None);
        }
        send(signal, &child);
        child.wait().unwrap()
    };
    for signal in SIGNALS {
        assert_eq!(signalled(interruptible(&sandbox, split), signal).signal(), Some(signal));
        assert_eq!(sandbox.files(), [INPUT]);
    }
    assert!(signalled(after(&sandbox, "trap '' HUP", split), libc::SIGHUP).success());
    assert!(sandbox.path("parts/index.json").exists());
}

#[test]
fn a_full_output_disk_fails_each_command_and_harms_nothing() {
    let sandbox = Sandbox::new(&generated(Shape::System, 300_000).0);
    sandbox.write("out/old.json", EARLIER);
    let before = outputs(&sandbox);
    for arguments in WRITERS {
        after(&sandbox, "trap '' XFSZ; ulimit -f 8", arguments).run().exits(1).says("too large");
        assert!(outputs(&sandbox) == before, "{arguments}");
        assert_eq!(sandbox.files(), [INPUT, "out"]);
    }
}

#[test]
fn a_full_temporary_disk_is_named_with_a_remedy() {
    let (trace, _) = generated(Shape::Calls, 24 << 20);
    let sandbox = Sandbox::new(b"");
    for flags in ["--to firefox", "--to chrome --min-duration 1ns", "--to chrome --max-size 1M"] {
        let arguments = format!("convert - -o /dev/null --memory 64M {flags}");
        let outcome = after(&sandbox, "trap '' XFSZ; ulimit -f 8", &arguments).run_piped(&trace);
        outcome.exits(1).says("cannot keep temporary data in").says("--temp-dir");
        assert_eq!(sandbox.files(), [INPUT]);
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let sandbox = Sandbox::new(&generated(Shape::System, 300_000).0);
    sandbox.write("out/old.json", EARLIER);
    // Root may write anywhere, so it runs a copy that another user can reach.
    let is_root = fs::metadata(sandbox.path(INPUT)).unwrap().uid() == 0;
    sandbox.command("cp").args([TRACEMILL, "."]).run().exits(0);
    let allow =
        |name, mode| fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
    for (name, mode) in [("", 0o777), ("tracemill", 0o755), (INPUT, 0o644), ("out", 0o555)] {
        allow(name, mode);
    }
    let before = sandbox.tree("out");
    for arguments in WRITERS {
        let mut command = sandbox.command(sandbox.path("tracemill"));
        if is_root {
            command.uid(65534);
        }
        command
            .args(arguments.split(' '))
            .run()
            .exits(1)
            .says("cannot write out")
            .says("Permission denied");
        assert_eq!(sandbox.tree("out"), before);
    }
    allow("out", 0o755);
}

#[test]
fn too_few_open_files_give_the_right_result_or_a_message() {
    let (trace, _) = generated(Shape::System, 300_000);
    for arguments in WRITERS {
        let run = |limit| {
            let sandbox = Sandbox::new(&trace);
            sandbox.write("out/old.json", EARLIER);
            let outcome = after(&sandbox, &format!("ulimit -n {limit}"), arguments).run();
            (outcome, outputs(&sandbox))
        };
        let (_, expected) = run(64);
        let enough = (4..24).find(|&limit| match run(limit) {
            (outcome, files) if outcome.code == Some(0) => {
                assert!(files == expected, "{arguments} under {limit}");
                true
            }
            (outcome, files) => {
                outcome.exits(1).says("Too many open files");
                assert_eq!(files["old.json"], EARLIER.as_bytes());
                assert!(
                    files
                        .iter()
                        .all(|(name, bytes)| name == "old.json" || expected[name] == *bytes)
                );
                false
            }
        });
        assert!(enough > Some(4), "{arguments}: {enough:?}");
    }
}

#[test]
fn a_compressed_input_that_expands_without_end_is_refused() {
    let sandbox = Sandbox::new(b"");
    let mut endless = zstd::encode_all(&generated(Shape::Calls, 9000).0[..], 1).unwrap();
    // A terabyte of the padding that FXT allows.
    endless.extend(zstd::encode_all(&vec![0; 64 << 20][..], 1).unwrap().repeat(1 << 14));
    let outcome = sandbox.tracemill("convert - -o out.json").run_piped(&endless);
    outcome.exits(1).says("expanded over 1000 times").says("decompress it first");
    assert_eq!(sandbox.files(), [INPUT]);
}
