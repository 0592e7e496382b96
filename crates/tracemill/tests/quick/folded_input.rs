//! Reading folded stacks.

use fastrand::Rng;
use tracemill_bench::{Format, Shape};

use crate::support::{
    Profile, Run, Sandbox, THREAD, assert_same, convert, generated, info, top, top_weights, trace,
};

const CLEAN: &str = "main 3\nmain;parse (app.py:12) 5\nmain;parse (app.py:12);[unknown] 1\n";

fn refolded(text: impl AsRef<[u8]>) -> String {
    convert(text.as_ref(), "folded").exits(0).text().into()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for text in [
        CLEAN.into(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', " \n\n"),
        CLEAN.replace(" 5", ";\t5.00"),
        CLEAN.trim_end().into(),
        format!("\u{feff}# 3 stacks in 9\n#\n{CLEAN}#end\n"),
        format!("Sampling process 100\nPress Control-C to exit.\n{CLEAN}"),
        CLEAN.lines().rev().flat_map(|line| [line, "\n"]).collect(),
        CLEAN.replace("main 3", "main 1\nmain;idle 0\nmain 2"),
    ] {
        assert_eq!(refolded(&text), CLEAN, "{text:?}");
    }
    assert_eq!(info(CLEAN.as_bytes())["counts"]["samples"], 9);
}

#[test]
fn a_frame_may_extend_the_name_of_the_one_on_the_line_before() {
    let text = "a;b 1\na;b;c 2\na;bc 3\nab 4\n";
    assert_eq!(refolded(text), text);
    assert_eq!(refolded("a;b 1\n 2\n"), "(no stack) 2\na;b 1\n");
}

#[test]
fn our_own_output_reads_back_with_the_same_weights() {
    let mut awkward = trace();
    for (start, name) in (0..).step_by(10).zip(["frame 12", "# note 3", "[x] {y}"]) {
        awkward.complete(start..start + 7, THREAD, 0, name);
    }
    let generated = [Shape::Calls, Shape::Profile].map(|shape| generated(shape, 200_000).0);
    for trace in generated.into_iter().chain([awkward.to_vec()]) {
        let folded = convert(&trace, "folded").exits(0).stdout;
        let weights = |trace: &[u8]| top_weights(&top(trace, "--json --limit 0").exits(0).json());
        assert_same("functions", weights(&folded), weights(&trace));
    }
}

#[test]
fn decimals_scale_every_weight() {
    let outcome = convert(b"a;b 1.5\na;c 2\na;d 2.5e-1\n", "folded").exits(0);
    assert_eq!(outcome.says("multiplied by 100").text(), "a;b 150\na;c 200\na;d 25\n");
    let outcome = convert(b"a;b 0.55\na;c 200000000000000000\n", "folded").exits(0);
    assert_eq!(outcome.reports("weight_rounded", 0).text(), "a;b 6\na;c 2000000000000000000\n");
}

#[test]
fn names_that_were_stored_with_a_no_break_space_are_the_same_names() {
    let stored = "#\u{a0}a;worker\u{a0}2 7\n#\u{2060} a;worker \u{2060}2 1\n";
    assert_eq!(refolded(stored), "#\u{2060} a;worker \u{2060}2 8\n");
}

#[test]
fn a_differential_file_shows_its_second_weights() {
    let outcome = convert(b"a;b 10 20\na;c 5 0\na;d 0 1\n", "folded").exits(0);
    assert_eq!(outcome.says("two weights").text(), "a;b 20\na;d 1\n");
    // One name that ends in a number does not make it one.
    assert_eq!(refolded("a 1\na;worker 2 7\n"), "a 1\na;worker \u{2060}2 7\n");
}

#[test]
fn a_large_weight_is_one_sample_that_lasts_in_proportion() {
    let profile = Profile::of(b"a;b 3000000000000\na;c 1000000000000\n");
    let samples = profile.samples(&profile.threads()[0]);
    let samples = Vec::from_iter(samples.iter().map(|sample| (sample.time, sample.weight)));
    assert_eq!(samples, [(0, 3_000_000_000_000), (1_500_000, 1_000_000_000_000)]);
}

#[test]
fn bad_lines_are_reported_and_cost_nothing_else() {
    for (line, code, loss) in [
        ("Warning: lost samples\n", 0, "line_skipped"),
        ("main;x -4\n", 0, "negative_weight"),
        ("main;x 99999999999999999999999\n", 3, "malformed_record"),
        ("main;cut", 3, "cut_off"),
    ] {
        let outcome = convert([CLEAN, line].concat().as_bytes(), "folded").exits(code);
        assert_eq!(outcome.reports(loss, CLEAN.len()).text(), CLEAN);
    }
}

#[test]
fn a_stack_may_be_longer_than_a_chunk() {
    let text = format!("{}leaf 2\nmain 1\n", "again;".repeat(200_000));
    assert!(refolded(&text) == text);
}

#[test]
fn other_text_is_refused_or_read_as_what_it_is() {
    for other in [
        "1 2 3\n4 5 6\n",
        "# Settings\nsize = 5\n",
        "A note.\nCopyright 2024\n",
        "int a;\nint b;\na = 1; // 2\n}\n}\n",
    ] {
        top(other.as_bytes(), "").exits(1).says("unknown format");
    }
    top(b"some words\n", "--from folded").exits(1).says("no line of it is a stack");
    let after_banner = [b"Started; pid 1234\n", &*generated(Format::Cpuprofile, 90_000).0].concat();
    assert_eq!(info(&after_banner)["format"], "cpuprofile");
}

#[test]
fn no_change_of_bytes_causes_a_crash() {
    let (text, _) = generated(Format::Folded, 3000);
    let (sandbox, mut rng) = (Sandbox::new(b""), Rng::with_seed(5));
    for _ in 0..40 {
        let mut changed = text[..rng.usize(1..text.len())].to_vec();
        for _ in 0..rng.usize(1..600) {
            let place = rng.usize(..changed.len());
            changed[place] = *rng.choice(b"\n\n\r  ;;.-e+#0999\xff").unwrap();
        }
        let outcome = sandbox.tracemill("top - --from folded").run_piped(&changed);
        assert!(matches!(outcome.code, Some(0 | 1 | 3)), "{}", outcome.stderr);
    }
}
