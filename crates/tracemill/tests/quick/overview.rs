//! `convert --max-size`: the size, the totals, and what is said.

use std::collections::BTreeMap;

use tracemill::OutputFormat;
use tracemill_bench::{Format, Shape};

use crate::support::{
    INPUT, Outcome, Profile, Run, Sandbox, TRACEMILL, Weights, convert, folded_lines, generated,
    gunzip, gzip, info, stack_weights, top, top_weights, true_weights,
};

/// An overview that uses most of `size`.
#[track_caller]
pub fn overview(trace: &[u8], format: &str, size: usize) -> Outcome {
    let arguments = format!("convert {INPUT} -o - --to {format} --max-size {size}");
    let outcome = Sandbox::new(trace).tracemill(&arguments).run().exits(0);
    let written = outcome.stdout.len();
    assert!(written <= size && written > size * 85 / 100, "{format}: {written} of {size} bytes");
    outcome.says("this is an overview")
}

fn profile_weights(file: &[u8]) -> Weights {
    let profile = Profile::parse(file);
    let samples = Vec::from_iter(profile.threads().iter().flat_map(|of| profile.samples(of)));
    stack_weights(samples.iter().map(|sample| (&*sample.stack, sample.weight)))
}

/// Folding moves self weight to callers, and changes no other total.
#[track_caller]
fn assert_folded_from(folded: &Weights, whole: &Weights) {
    let sum = |weights: &Weights| weights.values().map(|weight| weight.0).sum::<u64>();
    assert_eq!(sum(folded), sum(whole));
    assert_ne!(folded, whole);
    for (name, (_, total)) in folded.iter().filter(|(name, _)| *name != "(other)") {
        assert!(*total <= whole[name].1, "{name} has gained weight");
    }
}

#[test]
fn every_format_is_whole_if_that_fits_and_else_nearly_fills_its_size() {
    let (trace, _) = generated(Shape::System.with_threads(12), 200 << 10);
    let sandbox = Sandbox::new(&trace);
    for format in OutputFormat::ALL {
        let run = |flags: &str| {
            sandbox.tracemill(&format!("convert {INPUT} -o - --to {format} {flags}")).run().exits(0)
        };
        let whole = run("");
        let fitted = run(&format!("--max-size {}", whole.stdout.len()));
        assert!(fitted.stdout == whole.stdout, "{format} has other bytes");
        assert_eq!(fitted.stderr, whole.stderr);
        overview(&trace, format.name(), whole.stdout.len() / 2);
    }
}

#[test]
fn the_same_bytes_come_for_any_threads_budget_or_source() {
    let (trace, _) = generated(Shape::System.with_threads(12), 1 << 20);
    let sandbox = Sandbox::new(&trace);
    for format in ["chrome", "firefox"] {
        let run = |flags: &str, piped: &[u8]| {
            let arguments = format!("convert --to {format} --max-size 150K {flags}");
            sandbox.tracemill(&arguments).run_piped(piped).exits(0).stdout
        };
        let first = run("in.fxt -o - --threads 1", b"");
        run("- -o out.gz --threads 5 --memory 200M", &gzip(&trace));
        assert!(gunzip(&sandbox.read("out.gz")) == first, "{format} has other bytes");
    }
}

#[test]
fn firefox_keeps_the_totals_of_slices_and_every_name() {
    let (trace, truth) = generated(Shape::System.with_threads(12), 1 << 20);
    let outcome = overview(&trace, "firefox", 500_000).says("slice_omitted");
    assert!(!outcome.stderr.contains("stack_folded"));
    assert_eq!(profile_weights(&outcome.stdout), true_weights(&truth));

    let names = |trace: &[u8]| {
        let threads = info(trace)["threads"].as_array().unwrap().clone();
        let mut names =
            Vec::from_iter(threads.iter().filter_map(|of| of["name"].as_str().map(String::from)));
        names.sort();
        names
    };
    assert_eq!(names(&overview(&trace, "fxt", 20_000).stdout), names(&trace));
}

#[test]
fn samples_are_merged_and_keep_their_stacks_weights() {
    let stacks = ["main;parse;lex", "main;parse", "main;draw", "idle"];
    let text = (0..20_000).map(|index| {
        let frames =
            stacks[index * index % 7 % 4].rsplit(';').map(|name| format!("\t1 {name} (app)\n"));
        let (thread, period) = (7 + index % 2, 1 + index % 1000);
        format!("app {thread} 1.{index:06}: {period} cycles:\n{}\n", frames.collect::<String>())
    });
    let trace = text.collect::<String>().into_bytes();
    let weights = |trace: &[u8]| top_weights(&top(trace, "--json --limit 0").exits(0).json());
    let firefox = overview(&trace, "firefox", 20_000).says("samples_merged");
    assert_eq!(profile_weights(&firefox.stdout), weights(&trace));
    assert_eq!(weights(&overview(&trace, "chrome", 20_000).stdout), weights(&trace));
}

#[test]
fn a_tree_that_is_too_large_folds_its_lightest_leaves() {
    for (trace, _) in [generated(Shape::Stacks, 200 << 10), generated(Format::PerfScript, 1 << 20)]
    {
        let sandbox = Sandbox::new(&trace);
        let convert =
            |format| sandbox.tracemill(&format!("convert {INPUT} -o - --to {format}")).run();
        let folded = overview(&trace, "firefox", 25_000).says("stack_folded");
        assert_folded_from(
            &profile_weights(&folded.stdout),
            &profile_weights(&convert("firefox").stdout),
        );

        let whole = convert("folded");
        let folded = overview(&trace, "folded", whole.stdout.len() / 8);
        let totals = |text: &'_ str| {
            let mut totals = std::collections::BTreeMap::<String, u64>::new();
            for (stack, weight) in folded_lines(text) {
                for end in stack.match_indices(';').map(|(at, _)| at).chain([stack.len()]) {
                    *totals.entry(stack[..end].into()).or_default() += weight;
                }
            }
            totals
        };
        let (mut kept, mut all) = (totals(folded.text()), totals(whole.text()));
        kept.remove("(other)");
        for (stack, total) in &kept {
            assert_eq!(all.remove(stack), Some(*total), "{stack}");
        }
        assert!(all.values().max().unwrap() <= kept.values().min().unwrap());
    }
}

#[test]
fn each_node_that_stays_has_its_total_whatever_lines_it_ran() {
    let (trace, _) = generated(Format::Stackprof, 100_000);
    let totals = |file: &[u8]| {
        let (profile, mut totals) = (Profile::parse(file), BTreeMap::<String, u64>::new());
        for sample in profile.threads().iter().flat_map(|of| profile.samples(of)) {
            for (end, _) in format!("{};", sample.stack).match_indices(';') {
                *totals.entry(sample.stack[..end].into()).or_default() += sample.weight;
            }
        }
        totals
    };
    let whole = convert(&trace, "firefox").stdout;
    let (all, mut kept) = (
        totals(&whole),
        totals(&overview(&trace, "firefox", whole.len() / 3).says("stack_folded").stdout),
    );
    kept.remove("(other)");
    assert!(kept.len() > 20);
    assert_eq!(kept.iter().find(|&(stack, total)| all[stack] != *total), None);
}

#[test]
fn too_small_a_size_names_one_that_would_do_and_leaves_nothing() {
    let sandbox = Sandbox::new(&generated(Shape::System.with_threads(12), 100 << 10).0);
    let run = |output, size: &str| {
        sandbox
            .tracemill(&format!("convert {INPUT} --to firefox -o {output} --max-size {size}"))
            .run()
    };
    assert_eq!(run("-", "0").exits(1).stdout, b"");
    let refused = run("out", "1000").exits(1).says("cannot write out: 1000 bytes are too few");
    assert_eq!(sandbox.files(), [INPUT]);
    let least = refused.stderr.split_once("takes ").unwrap().1.split_once(';').unwrap().0;
    run("out", least).exits(0);
    assert!(sandbox.read("out").len() <= least.parse().unwrap());
}

#[test]
fn damage_is_reported_once() {
    let (trace, _) = generated(Shape::Calls, 100 << 10);
    let arguments = format!("convert {INPUT} -o - --to chrome --max-size 10K");
    Sandbox::new(&trace[..trace.len() - 3])
        .tracemill(&arguments)
        .run()
        .exits(3)
        .says("(cut_off, at");
}

#[test]
fn a_shell_runs_the_command_for_a_window_and_that_fits() {
    let (trace, _) = generated(Shape::System.with_threads(12), 500 << 10);
    let sandbox = Sandbox::new(b"");
    for name in ["-it's a $trace", "two\nlines\x1b"] {
        sandbox.write(name, &trace);
        let mut convert = sandbox.tracemill("convert --max-size=100K --no-symbols --from fxt -o");
        let said = convert.args(["a b.json", "--", name]).run().exits(0).stderr;
        let command = said.split_once("run: tracemill ").unwrap().1;
        assert!(command.contains("--no-symbols") && command.lines().count() == 1, "{command}");
        let script = format!("\"$0\" {command}");
        sandbox.command("bash").args(["-c", &script, TRACEMILL]).run().exits(0);
        let window = sandbox.read("window-a b.json").len();
        assert!((10_000..100 << 10).contains(&window), "{window} bytes");
    }
}
