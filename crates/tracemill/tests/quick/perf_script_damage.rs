//! Text of `perf script` that is cut, corrupt or absurd.

use fastrand::Rng;
use tracemill_bench::Format;

use crate::support::{Run, Sandbox, convert, generated, top};

const SAMPLE: &str = "app 7 1.000000: cycles:\n\t 10 leaf+0x1 (/a/b)\n\t 20 main+0x2 (/a/b)\n\n";

#[test]
fn a_cut_inside_a_line_costs_its_sample_and_is_reported() {
    let script = SAMPLE.repeat(3);
    for len in 2 * SAMPLE.len() + 1..script.len() {
        let outcome = convert(&script.as_bytes()[..len], "folded");
        if !script[..len].ends_with(['\n', ')']) {
            let outcome = outcome.exits(3).reports("cut_off", 2 * SAMPLE.len());
            assert_eq!(outcome.text(), "app;main;leaf 2\n", "{len}");
        } else {
            assert!(outcome.exits(0).text().contains("app;main;leaf "), "{len}");
        }
    }
}

#[test]
fn the_frames_of_a_broken_header_join_no_other_sample() {
    let broken = SAMPLE.replace("1.000000:", "1.00?000;");
    let outcome = convert([SAMPLE, &broken, SAMPLE].concat().as_bytes(), "folded").exits(3);
    let frames = SAMPLE.len() + broken.find('\t').unwrap();
    let outcome = outcome.reports("line_skipped", SAMPLE.len()).reports("malformed_record", frames);
    assert_eq!(outcome.text(), "app;main;leaf 2\n");
}

#[test]
fn messages_among_the_samples_cost_nothing() {
    let interrupted =
        SAMPLE.replace("\t 20", "Failed to open /a/c, continuing without symbols\n\t 20");
    let script =
        ["No kallsyms or vmlinux was found\n", SAMPLE, &interrupted, "Warning:\n"].concat();
    let outcome = convert(script.as_bytes(), "folded").exits(0).says("line_skipped, 2 times");
    assert_eq!(outcome.says("preamble_skipped").text(), "app;main;leaf 2\n");
}

#[test]
fn an_absurd_time_and_bytes_that_are_not_text_are_reported() {
    let late = SAMPLE.replace("1.0", "99999999999999999999999.0");
    let outcome = convert([SAMPLE, &late].concat().as_bytes(), "folded").exits(3);
    assert_eq!(outcome.reports("time_out_of_range", SAMPLE.len()).text(), "app;main;leaf 1\n");
    let outcome = convert(&[b"\xff", SAMPLE.as_bytes()].concat(), "folded").exits(0);
    assert_eq!(outcome.reports("invalid_utf8", 0).text(), "\u{fffd}app;main;leaf 1\n");
}

#[test]
fn a_stack_may_be_longer_than_a_chunk() {
    let deep = SAMPLE.replace("\t 20", &("\t 15 again+0x1 (/a/b)\n".repeat(60_000) + "\t 20"));
    let outcome = convert([&deep, SAMPLE].concat().as_bytes(), "folded").exits(0).says_nothing();
    assert!(
        outcome.text() == format!("app;main;{}leaf 1\napp;main;leaf 1\n", "again;".repeat(60_000))
    );
}

#[test]
fn other_text_is_refused() {
    for other in [
        &SAMPLE.replace('\n', "\r"),
        "error 12 while: reading\nmore text\n",
        "            bash-123   [000] d..2   123.456789: sched_switch: prev_pid=123\n",
    ] {
        top(other.as_bytes(), "").exits(1).says("unknown format");
    }
    top(b"some words\n", "--from perf-script").exits(1).says("no line of it starts a sample");
}

#[test]
fn no_change_of_bytes_causes_a_crash() {
    let (script, _) = generated(Format::PerfScript, 6000);
    let (sandbox, mut rng) = (Sandbox::new(b""), Rng::with_seed(5));
    for _ in 0..150 {
        let mut changed = script[..rng.usize(1..script.len())].to_vec();
        for _ in 0..rng.usize(1..200) {
            let place = rng.usize(..changed.len());
            changed[place] = *rng.choice(b"\n\n\t  ():./[]#+0x9\xff").unwrap();
        }
        let outcome =
            sandbox.tracemill("convert - -o - --to folded --from perf-script").run_piped(&changed);
        assert!(matches!(outcome.code, Some(0 | 1 | 3)), "{}", outcome.stderr);
    }
}
