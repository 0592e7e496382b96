//! Profiler records as stack samples.

use serde_json::json;
use tracemill_bench::encoder::Encoder;

use crate::support::{Profile, Run, Sandbox, THREAD, column, convert, end_chunk, list, top, trace};

/// Maps `app`'s addresses from 0x500 at 0x1000..0x2000.
fn map_app(trace: &mut Encoder) -> &mut Encoder {
    trace.module(9, THREAD, 1, "app", &[0xab, 0xcd]).mapping(9, THREAD, 1, 5, 0x1000..0x2000, 0x500)
}

#[test]
fn modules_may_follow_the_samples() {
    let mut trace = trace();
    trace.backtrace(3, THREAD, &[0x1fff, 0x1000]).backtrace(1, THREAD, &[0x1000]).backtrace(
        2,
        THREAD,
        &[0x1fff, 0x1000],
    );
    map_app(end_chunk(&mut trace));
    let folded = convert(trace.as_bytes(), "folded").exits(0).says("(missing_binary");
    assert_eq!(folded.text(), "app+0x500 1\napp+0x500;app+0x14ff 2\n");

    let profile = Profile::of(trace.as_bytes());
    let samples = profile.samples(profile.thread("Thread 11"));
    let both = "app+0x500;app+0x14ff";
    assert_eq!(
        Vec::from_iter(samples.iter().map(|of| (of.time, &*of.stack, of.weight))),
        [(0, "app+0x500", 1), (1, both, 1), (2, both, 1)]
    );
    assert_eq!(column(list(&profile.0["libs"]), "codeId"), ["abcd"]);
    assert_eq!(profile.0["shared"]["frameTable"]["address"], json!([0x500, 0x14ff]));
}

#[test]
fn a_module_is_one_wherever_each_process_maps_it() {
    let (mut trace, other) = (trace(), (20, 21));
    map_app(&mut trace).module(0, other, 4, "app", &[0xab, 0xcd]).mapping(
        0,
        other,
        4,
        5,
        0x7000..0x8000,
        0x500,
    );
    trace.backtrace(1, THREAD, &[0x1010]).backtrace(1, other, &[0x7010]);
    assert_eq!(convert(trace.as_bytes(), "folded").exits(0).text(), "app+0x510 2\n");
}

#[test]
fn addresses_outside_their_process_s_mappings_stay_bare() {
    let mut trace = trace();
    map_app(&mut trace)
        .backtrace(1, THREAD, &[0x2000, 0xfff])
        .backtrace(2, (20, 21), &[0x1000])
        .backtrace(3, THREAD, &[]);
    let folded = convert(trace.as_bytes(), "folded").exits(0).says("(unmapped_address, 3 times");
    assert_eq!(folded.text(), "(no stack) 1\n0x1000 1\n0xfff;0x2000 1\n");
}

#[test]
fn an_unmapped_address_is_reported_at_its_own_sample() {
    let mut trace = trace();
    let offset = map_app(&mut trace).backtrace(1, THREAD, &[0x1000]).len();
    trace.backtrace(2, THREAD, &[0x9000]);
    convert(trace.as_bytes(), "folded").exits(0).reports("unmapped_address", offset);
}

#[test]
fn samples_and_slices_of_one_thread_are_never_added() {
    let mut trace = trace();
    map_app(&mut trace).backtrace(1, THREAD, &[0x1000]).backtrace(2, THREAD, &[0x1000]).complete(
        0..70,
        THREAD,
        0,
        "work",
    );
    let sandbox = Sandbox::new(trace.as_bytes());
    for (flags, name, weight, unit) in
        [("", "app+0x500", 2, "samples"), ("--stacks slices", "work", 70, "ns")]
    {
        let convert = |format| {
            sandbox.tracemill(&format!("convert in.fxt -o - --to {format} {flags}")).run().exits(0)
        };
        assert_eq!(convert("folded").text(), format!("{name} {weight}\n"));
        assert!(convert("flamegraph").text().contains(&format!("{name} ({weight} {unit}, 100")));
        let top = top(trace.as_bytes(), &format!("--json {flags}")).exits(0).json();
        assert_eq!((&top["unit"], &top["total"]), (&json!(unit), &json!(weight)));
    }
    top(trace.as_bytes(), "").says("--stacks slices");

    let profile = Profile::of(trace.as_bytes());
    let threads = profile.threads().iter().map(|thread| {
        let samples =
            Vec::from_iter(profile.samples(thread).into_iter().map(|of| (of.stack, of.weight)));
        json!([thread["name"], thread["samples"]["weightType"], samples])
    });
    let expected = [
        json!(["Thread 11", "tracing-ms", [["work", 70]]]),
        json!(["Thread 11 (samples)", "samples", [["app+0x500", 1], ["app+0x500", 1]]]),
    ];
    assert_eq!(Vec::from_iter(threads), expected);
}
