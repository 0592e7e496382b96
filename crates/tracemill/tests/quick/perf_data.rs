//! Recordings of Linux perf: processes, events, switches and stacks.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use crate::support::{
    IN_KERNEL, IN_USER, Outcome, PERF_PID as PID, PerfData, Profile, Run, Sandbox, column,
    folded_lines, gzip, info, list, pair, top, words,
};

pub const FOLDED: &str = "convert in.fxt -o - --to folded --no-symbols";
const RECORDED: &[u8] = include_bytes!("../../../../testdata/recorded/forky.perf.data.zst");

pub fn run(file: &[u8], arguments: &str) -> Outcome {
    Sandbox::new(file).tracemill(arguments).run()
}

#[track_caller]
pub fn assert_stacks(outcome: &Outcome, expected: &[(&str, u64)]) {
    let stacks = BTreeMap::from_iter(folded_lines(outcome.text()));
    assert_eq!(stacks, expected.iter().copied().collect(), "{}", outcome.stderr);
}

/// A thread, a fork and an exec, with one sample in each state.
pub fn family() -> PerfData {
    let mut data = PerfData::new();
    data.map(2, 0x10000, 0x1000, "/none/app").sample(3, 1, &[0x10010, 0x10020]);
    data.fork(4, PID, PID + 1).sample(5, 2, &[0x10030]);
    data.rename(6, "io").sample(7, 4, &[0x10030]);
    data.on(PID, PID).fork(8, PID + 2, PID + 2);
    data.on(PID, PID).map(9, 0x10000, 0, "/none/plugin").sample(10, 8, &[0x10010]);
    data.on(PID + 2, PID + 2).sample(11, 16, &[0x10010]);
    data.exec(12, "tool").map(13, 0x50000, 0, "/none/tool").sample(14, 32, &[0x50010, 0x10010]);
    data
}

pub const FAMILY: [(&str, u64); 6] = [
    ("app;app+0x1020;app+0x1010", 1),
    ("app;app+0x1030", 2),
    ("io;app+0x1030", 4),
    ("app;plugin+0x10", 8),
    ("app;app+0x1010", 16),
    ("tool;0x10010;tool+0x10", 32),
];

#[test]
fn a_sample_is_read_against_its_process_as_it_was_then_in_any_order_of_records() {
    let (mut data, mut rng) = (family(), Rng::with_seed(1));
    for _ in 0..8 {
        assert_stacks(&run(&data.file(), FOLDED).exits(0).says("unmapped_address"), &FAMILY);
        rng.shuffle(&mut data.records);
    }
}

#[test]
fn a_thread_has_its_last_name() {
    let info = info(&family().file());
    let name = |tid| &list(&info["threads"]).iter().find(|it| it["tid"] == tid).unwrap()["name"];
    assert_eq!([name(PID), name(PID + 1), name(PID + 2)], ["app", "io", "tool"]);
    assert_eq!(info["format"], "perf");
}

#[test]
fn every_container_thread_count_and_budget_gives_the_same_bytes() {
    let (mut data, mut rng) = (family(), Rng::with_seed(2));
    for time in 20..20_000 {
        let chain = Vec::from_iter((0..rng.usize(1..9)).map(|_| 0x10000 + rng.u64(1..9)));
        data.on(PID, PID + rng.u32(0..2)).sample(time, 1, &chain);
        if time % 1000 == 0 {
            data.map(time, 0x10000, time, "/none/other");
        }
    }
    let arguments = "-o - --to firefox --no-symbols";
    let expected =
        run(&data.file(), &format!("convert in.fxt {arguments} --threads 1")).exits(0).stdout;
    let profile = Profile::parse(&expected);
    let samples: usize = profile.threads().iter().map(|it| profile.samples(it).len()).sum();
    assert_eq!(samples, 19_980 + FAMILY.len());
    let (older, newer) = (data.packed(60_000, false), data.packed(777, true));
    for file in [data.file(), data.pipe(), older.file(), newer.pipe(), gzip(&data.file())] {
        let sandbox = Sandbox::new(&file);
        let named = sandbox.tracemill(&format!("convert in.fxt {arguments} --threads 3")).run();
        let piped =
            sandbox.tracemill(&format!("convert - {arguments} --memory 64M")).run_piped(&file);
        assert!(named.exits(0).stdout == expected && piped.exits(0).stdout == expected);
    }
}

#[test]
fn events_are_chosen_and_never_summed() {
    let mut data = PerfData::new();
    data.events = vec![("dummy:u", 9), ("task-clock", 1), ("page-faults/period=5/", 2)];
    for (event, period) in [(2, 5), (1, 700), (2, 5), (1, 300), (2, 5)] {
        data.event = event;
        data.sample(10, period, &[1]);
    }
    for file in [data.file(), data.pipe()] {
        let totals =
            |outcome: Outcome| ["unit", "total", "samples"].map(|key| outcome.json()[key].clone());
        let first = top(&file, "--json").exits(0).says("another: \"page-faults/period=5/\"\n");
        assert_eq!(totals(first), [json!("ns"), json!(1000), json!(2)]);
        let chosen = top(&file, "--json --event page-faults").exits(0);
        assert_eq!(totals(chosen), [json!("events"), json!(15), json!(3)]);
        top(&file, "--event cycles").exits(1).says("\"task-clock\", \"page-faults/period=5/\"");
    }
}

#[test]
fn a_counter_that_is_only_read_with_its_group_is_refused() {
    let mut data = PerfData { more_fields: 1 << 4, read_format: 8, ..PerfData::new() };
    data.events = vec![("task-clock", 1), ("page-faults", 2)];
    data.sample_with(3, 700, 1, &[2, 700, 5, 1, 1]);
    assert_eq!(top(&data.file(), "--json").exits(0).json()["total"], 700);
    top(&data.file(), "--event page-faults").exits(1).says("only counted");
}

#[test]
fn kernel_frames_count_from_the_start_of_their_image_and_libraries_have_build_ids() {
    let (text, module) = (0xffff_ffff_8100_0000, 0xffff_ffff_c000_0000);
    let mut data = PerfData::new();
    data.map_kernel(text, text, "[kernel.kallsyms]_text").map_kernel(module, 0, "/none/ext4.ko");
    data.side(
        17,
        0,
        2,
        &[&words(&[module + 0x20000, pair(64, 1)])[..], b"bpf_prog\0\0\0\0\0\0\0\0"].concat(),
    );
    data.map(2, 0x10000, 0, "/none/app").build_id("/none/app", [0xab; 20]);
    data.sample(3, 1, &[IN_KERNEL, module + 0x20001, module + 2, text + 3, IN_USER, 0x10004]);
    let stack = "app;app+0x4;[kernel.kallsyms]+0x3;ext4.ko+0x2;bpf_prog";
    assert_stacks(&run(&data.file(), FOLDED).exits(0), &[(stack, 1)]);
    let by_category = top(&data.file(), "--json --by-category --no-symbols").exits(0).json();
    assert_eq!(column(list(&by_category["functions"]), "name"), ["Kernel", "User"]);
    let firefox = run(&data.file(), "convert in.fxt -o - --to firefox --no-symbols").exits(0);
    assert!(firefox.text().to_lowercase().contains(&"ab".repeat(20)));
}

#[test]
fn the_stack_is_found_after_either_form_of_counter_values() {
    // With ids and lost counts: a group of two, and then one counter.
    for (read_format, values) in [(8 | 4 | 16, &[2, 7, 1, 0, 7, 2, 0][..]), (4 | 16, &[7, 1, 0])] {
        let mut data = PerfData { more_fields: 1 << 4, read_format, ..PerfData::new() };
        data.map(2, 0x10000, 0, "/none/app");
        data.sample_with(3, 1, 0x10001, &[values, &[2, 0x10001, 0x10002]].concat());
        assert_stacks(&run(&data.file(), FOLDED).exits(0), &[("app;app+0x2;app+0x1", 1)]);
    }
}

#[test]
fn a_copied_stack_is_followed_by_frame_pointers_if_its_binary_is_missing() {
    let mut data = PerfData { more_fields: 1 << 12 | 1 << 13, ..PerfData::new() };
    data.map(2, 0x10000, 0, "/none/app");
    let stack = [0x7010, 0x10002, 0x7020, 0x10003, 0, 0];
    for (period, filled) in [(1, 48), (2, 16)] {
        let state = [0, 2, 0x7000, 0x7000, 0x10001, 48];
        data.sample_with(3, period, 0x10001, &[&state[..], &stack, &[filled]].concat());
    }
    let outcome = run(&data.file(), FOLDED).exits(0).says("\"/none/app\" (unwinding_guessed");
    let outcome = outcome.says("(unwinding_stopped, at byte");
    assert_stacks(&outcome, &[("app;app+0x3;app+0x2;app+0x1", 1), ("app;app+0x2;app+0x1", 2)]);
}

#[test]
fn switches_of_threads_and_of_processors_give_the_same_runs() {
    let (out, preempted) = (1 << 13, 1 << 14);
    let (mut of_threads, mut of_processors) = (PerfData::new(), PerfData::new());
    for (start, end, how) in [(1000, 3000, out | preempted), (7000, 8000, out)] {
        of_threads.side(14, 0, start, &[]).side(14, how, end, &[]);
        let own = words(&[pair(PID, PID)]);
        of_processors.on(0, 0).side(15, out, start, &own).on(PID, PID).side(15, 0, start, &[0; 8]);
        of_processors.side(15, how, end, &[0; 8]).on(0, 0).side(15, 0, end, &own);
    }
    for data in [of_threads, of_processors] {
        let profile = Profile::of(&data.file());
        let runs = profile.markers(profile.thread("app"));
        let runs = Vec::from_iter(runs.iter().map(|run| (run.start, run.end)));
        assert_eq!(runs, [(0, Some(2000)), (6000, Some(7000))]);
    }
}

#[test]
fn lost_records_are_counted_once_though_perf_repeats_them() {
    let mut data = family();
    data.side(2, 0, 20, &words(&[1, 30])).side(2, 0, 21, &words(&[1, 12]));
    data.side(13, 0, 0, &words(&[42]));
    run(&data.file(), FOLDED).exits(0).says("(records_lost, 42 times");
}

#[test]
fn a_real_compressed_recording_has_the_samples_that_perf_reports() {
    let info = info(RECORDED);
    assert_eq!(info["counts"]["samples"], 868);
    let names = column(list(&info["threads"]), "name");
    assert!(["io 12/34 [5]:", "second-name"].iter().all(|&name| names.contains(&name.into())));
    let folded = run(RECORDED, FOLDED).exits(0);
    assert!(folded.text().contains("\nbefore-exec;") || folded.text().starts_with("before-exec;"));
}

#[test]
fn any_clock_will_do() {
    const TAI: u8 = 11;
    let mut data = family();
    data.monotonic = Some(0);
    let mut stream = data.pipe();
    // After the stream's header and that of the first record.
    stream[16 + 8 + 92] = TAI;
    assert_stacks(&run(&stream, FOLDED).exits(0), &FAMILY);
}

#[test]
fn deferred_stacks_are_said_to_be_missing() {
    let mut data = family();
    data.side(22, 2, 15, &words(&[7, 1, 0x50010]));
    run(&data.file(), FOLDED).exits(0).says("were deferred").says("unknown_record");
}
