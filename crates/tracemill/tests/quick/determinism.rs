//! The same bytes for any thread count or budget, from a file, a pipe or a compressed copy.

use tracemill_bench::Shape;
use tracemill_bench::encoder::{EventKind, ThreadState};

use crate::support::{CHUNK_BYTES, DIALECTS, Run, Sandbox, generated, gunzip, gzip, trace};

#[track_caller]
fn assert_always_the_same(trace: &[u8], exit_code: i32) {
    let sandbox = Sandbox::new(trace);
    let (front, back) = trace.split_at(trace.len() / 3);
    let two_frames = [front, back].map(|part| zstd::encode_all(part, 1).unwrap()).concat();
    sandbox.write("two-members", [gzip(front), gzip(back)].concat());
    sandbox.write("two-frames", &two_frames);
    let formats =
        ["fuchsia-json", "chrome", "perfetto"].map(|to| format!("convert -o - --to {to}"));
    for command in formats.iter().map(String::as_str).chain(["info --json"]) {
        let run = |flags: &str, piped: &[u8]| {
            sandbox.tracemill(&format!("{command} {flags}")).run_piped(piped).exits(exit_code)
        };
        let first = run("in.fxt --threads 1", b"").stdout;
        for (flags, piped) in [
            ("in.fxt --threads 2 --memory 64M", &[][..]),
            ("in.fxt --threads 7 --memory 4G", &[]),
            ("two-members --threads 3", &[]),
            ("two-frames", &[]),
            ("- --threads 5", trace),
            ("-", &two_frames),
        ] {
            assert!(run(flags, piped).stdout == first, "{command} {flags} gives other bytes");
        }
    }
}

#[test]
fn a_system_trace() {
    assert_always_the_same(&generated(Shape::System, 3 << 20).0, 0);
}

#[test]
fn a_call_trace() {
    assert_always_the_same(&generated(Shape::Calls, 1 << 20).0, 0);
}

#[test]
fn inline_strings() {
    assert_always_the_same(&generated(Shape::Strings, 1 << 20).0, 0);
}

#[test]
fn a_name_for_each_slice() {
    assert_always_the_same(&generated(Shape::Names, 1 << 20).0, 0);
}

#[test]
fn a_provider_switch_every_few_records() {
    assert_always_the_same(&generated(Shape::Providers, 1 << 20).0, 0);
}

#[test]
fn a_damaged_trace() {
    let (mut trace, _) = generated(Shape::System, 2 << 20);
    trace.chunks_mut(99_991).skip(1).for_each(|part| part[..64].fill(0x0e));
    assert_always_the_same(&trace, 3);
}

/// `chrome` settles an origin and stand-in ids as it meets them, which invites races.
#[test]
fn wide_ids_and_epoch_times_in_every_chunk() {
    let mut trace = trace();
    let mut step = 0;
    while trace.len() < 10 * CHUNK_BYTES {
        let (time, wide) =
            (1_700_000_000_000_000_000 + step * 99_000_000_000, (1 << 40) + step / 9);
        trace.begin(time, (wide, wide + 1), "c", "n");
        trace.event(EventKind::FlowStep(step % 5), time, (wide, wide + 1), "c", "flow");
        trace.end(time + step % 2, (wide, wide + 1), "c", "n");
        trace.switch(time, 0, ThreadState::Blocked, wide << 1, wide << 2);
        step += 1;
    }
    assert_always_the_same(trace.as_bytes(), 0);
}

/// A small budget sends these to disk in several runs, and a large one keeps them in memory.
#[test]
fn flows_and_scheduling_that_spill() {
    let mut trace = trace();
    trace.string(1, "a flow with a long name ".repeat(9)).thread(1, 10, 11);
    for step in 0..25_000 {
        let kind = [EventKind::FlowBegin, EventKind::FlowEnd][step as usize % 2](step / 2 % 100);
        trace.event(kind, step % 1000, 1, 0, 1);
        for cpu in 0..4 {
            trace.switch(step << 30, cpu, ThreadState::Running, step << 12, step << 13);
        }
    }
    let sandbox = Sandbox::new(trace.as_bytes());
    for dialect in DIALECTS.into_iter().chain(["perfetto"]) {
        let [spilled, in_memory] = ["64M --threads 2", "4G --threads 3"].map(|budget| {
            let arguments = format!("convert in.fxt -o - --to {dialect} --memory {budget}");
            sandbox.tracemill(&arguments).run().exits(0).stdout
        });
        assert!(spilled == in_memory, "{dialect}");
    }
}

#[test]
fn compressed_output_is_the_same_and_holds_the_plain_output() {
    let (trace, _) = generated(Shape::System, 1 << 20);
    let sandbox = Sandbox::new(&trace);
    for dialect in DIALECTS {
        let convert = |flags: &str, name: &str| {
            let arguments = format!("convert {flags} --to {dialect} -o {name}");
            sandbox.tracemill(&arguments).run_piped(&trace).exits(0);
            sandbox.read(name)
        };
        let plain = convert("in.fxt", "a.json");
        let gzipped = convert("in.fxt --threads 1", "a.json.gz");
        let zstd = convert("in.fxt --threads 1", "a.json.zst");
        assert!(gunzip(&gzipped) == plain, "{dialect}");
        assert!(zstd::decode_all(&zstd[..]).unwrap() == plain, "{dialect}");
        assert!(convert("- --threads 5", "b.json.gz") == gzipped, "{dialect}");
        assert!(convert("- --threads 5 --memory 64M", "b.json.zst") == zstd, "{dialect}");
    }
}
