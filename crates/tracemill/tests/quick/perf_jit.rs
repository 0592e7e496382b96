//! Names for JIT code, from perf maps and jitdumps.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use crate::native_search::assert_right_or_short_of_files;
use crate::perf_data::{FOLDED, assert_stacks};
use crate::support::{Outcome, PERF_PID as PID, PerfData, Run, Sandbox, folded_lines, pair, words};

const MAP: &str = "perf-5000000.map";
const DUMP: &str = "jit-5000000.dump";
/// The date of the clock's zero, in seconds.
const ZERO: u64 = 1_700_000_000;

/// A process with a binary at 0x10000 and made code at 0x80000.
fn runtime() -> PerfData {
    let mut data = PerfData::new();
    data.monotonic = Some(ZERO);
    data.map(2, 0x10000, 0, "/none/app").map(3, 0x80000, 0x80000, "//anon");
    data
}

fn load(time: u64, start: u64, index: u64, name: &str) -> Vec<u8> {
    let size = 56 + name.len() as u32 + 1 + 16;
    [&words(&[pair(0, size), time, 0, start, start, 16, index]), name.as_bytes(), &[0; 17]].concat()
}

/// `first`, and `second` in its place from time 20, which moves to 0x80100 at time 30.
fn dump() -> Vec<u8> {
    let header = words(&[pair(0x4a69_5444, 1), pair(40, 62), pair(0, PID), 0, 0]);
    let lines = words(&[pair(2, 32), 20, 0x80000, u64::MAX]);
    let moved = words(&[pair(1, 64), 30, 0, 0x80100, 0x80000, 0x80100, 16, 2]);
    [header, load(10, 0x80000, 1, "first"), lines, load(20, 0x80000, 2, "second"), moved].concat()
}

fn reusing() -> PerfData {
    let mut data = runtime();
    data.sample(15, 1, &[0x80001]).sample(25, 2, &[0x80001]).sample(35, 4, &[0x80101]);
    data
}

fn beside(data: &PerfData, files: &[(&str, &[u8])]) -> Outcome {
    let sandbox = Sandbox::new(&data.file());
    files.iter().for_each(|(name, content)| sandbox.write(name, content));
    sandbox.tracemill(FOLDED).run().exits(0)
}

#[test]
fn a_map_names_made_code_but_no_binary_however_it_was_saved() {
    let mut data = runtime();
    // The return address is the first byte after its function.
    data.sample(10, 1, &[0x80010, 0x80010, 0x10001]);
    let plain = "10000 10 Builtin:Entry\n80000 10 JS:~main a.js:1\n80010 10 JS:*get größe\n";
    let saved = format!("\u{feff}0x{}", plain.trim_end().replace('\n', "\r\n\r\n0x"));
    for map in [plain, &saved, &plain.replace('\n', "\r")] {
        let outcome = beside(&data, &[(MAP, map.as_bytes())]).says_nothing();
        assert_stacks(&outcome, &[("app;app+0x1;JS:~main a.js:1;JS:*get größe", 1)]);
    }
    let faulty = [plain.as_bytes(), b"what\n80020 10 \xff\n80030 10\n"].concat();
    beside(&data, &[(MAP, &faulty)]).says("(jit_entry_skipped, 2 times");
}

#[test]
fn samples_where_entries_of_a_map_overlap_are_in_doubt() {
    let map = b"80000 10 first\n80000 8 second\n80100 10 same\n80100 10 same\n";
    let outcome = beside(&reusing(), &[(MAP, map)]).says("(jit_in_doubt, 2 times");
    assert_stacks(&outcome, &[("app;second", 3), ("app;same", 4)]);
}

#[test]
fn a_dump_applies_by_time_and_wins_over_a_map() {
    let map = b"80000 10 wrong\n80000 10 wrong too\n";
    let outcome = beside(&reusing(), &[(MAP, map), (DUMP, &dump())]).says_nothing();
    assert_stacks(&outcome, &[("app;first", 1), ("app;second", 6)]);
}

#[test]
fn a_dump_may_have_a_longer_header() {
    let mut longer = dump();
    longer[8] += 16;
    longer.splice(40..40, [0xff; 16]);
    let outcome = beside(&reusing(), &[(DUMP, &longer)]).says_nothing();
    assert_stacks(&outcome, &[("app;first", 1), ("app;second", 6)]);
}

#[test]
fn a_file_that_expands_without_end_is_turned_down() {
    let parts = [&b"80000 200 only"[..], &[b' '; 1 << 20]];
    let [first, blank] = parts.map(|part| zstd::encode_all(part, 1).unwrap());
    let endless = [first, blank.repeat(1 << 14)].concat();
    let outcome = beside(&reusing(), &[(&format!("{MAP}.zst"), &endless)]);
    outcome.says("expands further than any real file").says("(jit_unnamed, 3 times");
}

#[test]
fn a_map_that_cannot_be_opened_for_lack_of_descriptors_fails_the_run() {
    let sandbox = Sandbox::new(&reusing().file());
    sandbox.write(MAP, "80000 200 only\n");
    assert_right_or_short_of_files(&sandbox, "app;only 7\n");
}

#[test]
fn a_dump_on_another_clock_counts_as_a_map() {
    let mut data = reusing();
    data.monotonic = None;
    let outcome = beside(&data, &[(DUMP, &dump())]).says("is not on the recording's clock");
    assert_stacks(&outcome.says("(jit_in_doubt, 2 times"), &[("app;second", 7)]);
}

#[test]
fn a_child_has_the_code_that_its_parent_had_made_and_an_exec_ends_that() {
    let mut data = runtime();
    data.fork(15, PID + 1, PID + 1).sample(25, 1, &[0x80001]);
    data.exec(26, "tool").map(27, 0x80000, 0, "//anon").sample(28, 2, &[0x80001]);
    let outcome = beside(&data, &[(DUMP, &dump())]).says("\"tool\" (jit_unnamed, at byte");
    assert_stacks(&outcome, &[("app;first", 1), ("tool;0x80001", 2)]);
}

#[test]
fn files_are_found_under_symbols_and_where_the_runtime_left_them_unless_they_are_older() {
    let sandbox = Sandbox::new(&reusing().file());
    let (path, named) = (format!("far/{DUMP}"), [("app;first", 1), ("app;second", 6)]);
    fs::create_dir(sandbox.path("far")).unwrap();
    sandbox.write(&path, dump());
    let run = |flags: &str| sandbox.tracemill(&format!("{FOLDED} {flags}")).run().exits(0);
    run("").says("(jit_unnamed, 3 times");
    assert_stacks(&run("--symbols far"), &named);
    assert_stacks(&run(&format!("--symbols {path}")), &named);

    let mut announced = reusing();
    sandbox.write(
        "in.fxt",
        announced.map(4, 0x30000, 0, sandbox.path(&path).to_str().unwrap()).file(),
    );
    assert_stacks(&run(""), &named);
    let before = SystemTime::UNIX_EPOCH + Duration::from_secs(ZERO - 60);
    File::open(sandbox.path(&path)).unwrap().set_modified(before).unwrap();
    run("").says("is older than the process").says("(jit_unnamed, 3 times");
}

#[test]
fn a_file_may_be_compressed_but_must_keep_its_name() {
    let map = b"80000 200 only\n";
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(map).unwrap();
    let outcome = beside(&reusing(), &[(&format!("{MAP}.gz"), &gzip.finish().unwrap())]);
    assert_stacks(&outcome.says_nothing(), &[("app;only", 7)]);

    let (sandbox, packed) = (Sandbox::new(&reusing().file()), format!("far/{DUMP}.zst"));
    fs::create_dir(sandbox.path("far")).unwrap();
    sandbox.write(&packed, zstd::encode_all(&dump()[..], 1).unwrap());
    sandbox.write("renamed.map", map);
    let run = |path: &str| sandbox.tracemill(&format!("{FOLDED} --symbols {path}")).run().exits(0);
    assert_stacks(&run(&packed).says_nothing(), &[("app;first", 1), ("app;second", 6)]);
    run("renamed.map").says(&format!("needs {MAP:?}")).says("must keep that name");
}

#[test]
fn the_map_of_another_process_with_the_same_pid_is_turned_down() {
    let outcome = beside(&reusing(), &[(MAP, b"10000 10 Builtin:Entry\n700000 10 other\n")]);
    let outcome = outcome.says("another process's memory").says("jit_unnamed");
    assert_stacks(&outcome, &[("app;0x80001", 3), ("app;0x80101", 4)]);
}

#[test]
fn no_damage_to_a_dump_loses_a_sample() {
    let (sound, mut rng) = (dump(), Rng::with_seed(4));
    let cut = beside(&reusing(), &[(DUMP, &sound[..sound.len() - 1])]).says("jit_entry_skipped");
    assert_stacks(&cut, &[("app;first", 1), ("app;second", 2), ("app;0x80101", 4)]);
    for _ in 0..60 {
        let mut dump = sound.clone();
        dump[rng.usize(..sound.len())] ^= rng.u8(1..);
        dump.truncate(rng.usize(..2 * sound.len()));
        let outcome = beside(&reusing(), &[(DUMP, &dump)]);
        assert_eq!(folded_lines(outcome.text()).map(|line| line.1).sum::<u64>(), 7);
    }
}
