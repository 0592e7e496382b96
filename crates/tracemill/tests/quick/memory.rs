//! Peak resident memory stays under 64 MiB on two threads, whatever the trace.

use std::fs;
use std::io::{Read, Write};
use std::process::Stdio;

use tracemill_bench::encoder::{Encoder, EventKind, Value};
use tracemill_bench::{Format, Shape, generate};

use crate::support::{CHUNK_BYTES, DIALECTS, INPUT, Sandbox, THREAD, generated, trace};

const LIMIT_KIB: u64 = 64 << 10;

/// `ru_maxrss` would include the peak of this process, from which the child is forked.
fn high_water_kib(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// The child cannot exit while more output is left than a pipe holds, so looking between reads
/// misses only its last megabyte.
fn peak_kib(sandbox: &Sandbox, arguments: &str, piped: &[u8]) -> u64 {
    let mut command = sandbox.tracemill(arguments);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (mut peak, mut buffer) = (None, vec![0; 1 << 20]);
    std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(piped).unwrap());
        while output.read(&mut buffer).unwrap() > 0 {
            peak = peak.max(high_water_kib(child.id()));
        }
    });
    assert!(child.wait().unwrap().success(), "{arguments}");
    peak.expect("the output is long enough to measure")
}

#[track_caller]
fn assert_bounded(trace: &[u8]) {
    let sandbox = Sandbox::new(trace);
    for dialect in DIALECTS {
        for (input, piped) in [(INPUT, &[][..]), ("-", trace)] {
            let arguments = format!("convert {input} -o - --to {dialect} --threads 2 --quiet");
            let peak = peak_kib(&sandbox, &arguments, piped);
            assert!(peak < LIMIT_KIB, "{arguments} took {} MiB", peak >> 10);
        }
    }
}

/// `count` records that may use the 32 kB string in slot 1 and the thread in slot 1.
fn naming_a_long_string(count: u64, append: impl Fn(&mut Encoder, u64) -> &mut Encoder) -> Vec<u8> {
    let mut trace = trace();
    trace.string(1, [b'x'; 32_000]).thread(1, 10, 11);
    for index in 0..count {
        append(&mut trace, index);
    }
    trace.to_vec()
}

#[test]
fn short_events_that_name_a_long_string() {
    assert_bounded(&naming_a_long_string(4000, |trace, time| trace.instant(time, 1, 0, 1)));
}

#[test]
fn open_begins_at_one_time_that_name_a_long_string() {
    assert_bounded(&naming_a_long_string(3000, |trace, tid| trace.begin(1, (1, tid % 99), 0, 1)));
}

#[test]
fn ever_fewer_switches_of_provider_before_many_ties() {
    const CHUNKS: u64 = 160;
    let mut trace = trace();
    trace.provider_info(1, "a").thread(1, 10, 11).provider_info(2, "b").thread(1, 10, 12);
    for chunk in 1..=CHUNKS {
        for switch in 0..2 * (CHUNKS - chunk) {
            trace.provider_section(1 + switch as u32 % 2).instant(chunk, 1, 0, 0);
        }
        while trace.len() < chunk as usize * CHUNK_BYTES {
            trace.instant(chunk, 1, 0, 0);
        }
    }
    assert_bounded(trace.as_bytes());
}

#[test]
fn flows_that_name_a_long_string() {
    assert_bounded(&naming_a_long_string(3000, |trace, id| {
        trace.event(EventKind::FlowBegin(id), id, 1, 0, 1)
    }));
}

#[test]
fn arguments_that_name_a_long_string() {
    assert_bounded(&naming_a_long_string(100, |trace, time| {
        (0..15).fold(trace.instant(time, 1, 1, 1), |trace, _| trace.arg(1, Value::String(1.into())))
    }));
}

#[test]
fn threads_that_share_a_long_name() {
    assert_bounded(&naming_a_long_string(3000, |trace, tid| trace.thread_name(10, tid, 1)));
}

#[test]
fn a_blob_larger_than_the_limit() {
    let mut trace = trace();
    trace.large_blob_event(1, THREAD, "fidl:blob", "blob", &vec![7; 72 << 20]);
    // `chrome` leaves the blob out, and there must be output to measure by.
    for time in 0..100 {
        trace.log(time, THREAD, [b'x'; 32_000]);
    }
    assert_bounded(trace.as_bytes());
}

#[test]
fn a_system_trace_larger_than_the_limit() {
    assert_bounded(&generated(Shape::System, 80 << 20).0);
}

#[test]
fn a_profilo_trace_larger_than_the_limit() {
    let mut trace = Vec::new();
    generate(Format::Profilo, 7, 80 << 20, &mut trace).unwrap();
    let arguments = format!("convert {INPUT} -o - --to chrome --threads 2 --memory 64M --quiet");
    let peak = peak_kib(&Sandbox::new(&trace), &arguments, &[]);
    assert!(peak < LIMIT_KIB, "it took {} MiB", peak >> 10);
}
