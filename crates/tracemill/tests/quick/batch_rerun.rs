//! A batch that runs again: after changes, after a kill, and beside another.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::{Instant, SystemTime};

use tracemill_bench::{Shape, generate};

use crate::support::{Run, Sandbox, THREAD, list, text, trace, write_fidl_build};

const BATCH: &str = "batch in --to chrome,perfetto --report - -o";

fn small(length: u64) -> Vec<u8> {
    trace().complete(0..length, THREAD, "c", "n").to_vec()
}

/// The names of the outputs that a run writes.
fn written(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let report = sandbox.tracemill(&format!("{BATCH} {flags}")).run().exits(0).json_lines();
    let outputs = list(&report).iter().flat_map(|line| list(&line["outputs"]));
    outputs
        .filter(|output| output["status"] == "written")
        .map(|output| text(&output["path"]))
        .collect()
}

#[test]
fn only_what_is_missing_or_stale_is_written_again() {
    let sandbox = Sandbox::new(b"");
    ["in/a", "in/b"].iter().for_each(|name| sandbox.write(name, small(10)));
    assert_eq!(written(&sandbox, "to").len(), 4);
    assert_eq!(written(&sandbox, "to --threads 1 --memory 64M --quiet"), [""; 0]);
    assert_eq!(written(&sandbox, "to --to folded"), ["to/a.folded", "to/b.folded"]);

    fs::remove_file(sandbox.path("to/a.json")).unwrap();
    File::options()
        .write(true)
        .open(sandbox.path("to/b.pftrace"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    assert_eq!(written(&sandbox, "to"), ["to/a.json", "to/b.pftrace"]);

    // Builds that are meant to be reproducible give every file one time.
    let modified = fs::metadata(sandbox.path("in/b")).unwrap().modified().unwrap();
    sandbox.write("in/b", small(20));
    File::options().write(true).open(sandbox.path("in/b")).unwrap().set_modified(modified).unwrap();
    assert_eq!(written(&sandbox, "to"), ["to/b.json", "to/b.pftrace"]);

    write_fidl_build(&sandbox);
    for flags in [
        "--name n",
        "--name m",
        "--start 1ns",
        "--max-size 1M",
        "--stacks slices",
        "--from fxt",
        "--symbols out",
    ] {
        assert_eq!(
            [0, 1].map(|_| written(&sandbox, &format!("to {flags}")).len()),
            [4, 0],
            "{flags}"
        );
    }
    sandbox.write("out/gen/types.fidl.json", r#"{"protocol_declarations": []}"#);
    assert_eq!(written(&sandbox, "to --symbols out").len(), 4);
    assert_eq!(written(&sandbox, "to --symbols out --force").len(), 4);
}

fn many_traces() -> Sandbox {
    let sandbox = Sandbox::new(b"");
    for seed in 0..40 {
        let mut trace = Vec::new();
        generate(Shape::Strings, seed, 20_000, &mut trace).unwrap();
        sandbox.write(&format!("in/{}/{seed}.fxt", seed % 3), trace);
    }
    sandbox
}

#[test]
fn killed_at_any_moment_and_rerun_it_ends_as_an_unbroken_run_does() {
    let (sandbox, start) = (many_traces(), Instant::now());
    written(&sandbox, "unbroken");
    let (length, unbroken, mut rng) =
        (start.elapsed(), sandbox.tree("unbroken"), fastrand::Rng::with_seed(1));
    let mut was_midway = false;
    for round in 0..40 {
        // Every other round replaces outputs that other options made.
        let (folder, flags) =
            (format!("{}", round / 2), if round % 2 == 0 { "" } else { "--name none" });
        let mut batch = sandbox.tracemill(&format!("{BATCH} {folder} {flags}"));
        let mut batch = batch.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(length.mul_f64(rng.f64() / f64::from(1 + round / 4)));
        batch.kill().and_then(|()| batch.wait()).unwrap();
        was_midway |= (1..80).contains(&written(&sandbox, &folder).len());
        assert!(sandbox.tree(&folder) == unbroken, "round {round}");
        if was_midway && round >= 5 {
            return;
        }
    }
    panic!("no kill came in the middle of a run");
}

#[test]
fn what_a_kill_left_beside_an_output_is_swept_away() {
    let sandbox = Sandbox::new(b"");
    sandbox.write("in/below/a", small(10));
    sandbox.write("to/below/.tracemill-abc.partial", "half");
    written(&sandbox, "to");
    assert_eq!(Vec::from_iter(sandbox.tree("to/below").into_keys()), ["a.json", "a.pftrace"]);
}

#[test]
fn two_jobs_that_share_a_folder_write_each_output_once() {
    let sandbox = many_traces();
    let [mut one, other] = std::thread::scope(|scope| {
        [0, 1].map(|_| scope.spawn(|| written(&sandbox, "shared"))).map(|job| job.join().unwrap())
    });
    one.extend(other);
    assert_eq!(one.len(), written(&sandbox, "alone").len());
    assert!(sandbox.tree("shared") == sandbox.tree("alone"));
}

#[test]
fn a_job_does_not_take_the_output_of_another_jobs_input() {
    let sandbox = Sandbox::new(b"");
    sandbox.write("in/a", small(10));
    sandbox.write("other/a", small(20));
    written(&sandbox, "to");
    let first = sandbox.read("to/a.json");
    sandbox.tracemill("batch in -o to --to chrome --from perf").run().exits(1);
    sandbox
        .tracemill("batch other -o to --to chrome")
        .run()
        .exits(1)
        .says("it is the output of")
        .says("--root");
    assert!(sandbox.read("to/a.json") == first);
    fs::remove_dir_all(sandbox.path("in")).unwrap();
    sandbox.tracemill("batch other -o to --to chrome").run().exits(0).says("1 output written");
}
