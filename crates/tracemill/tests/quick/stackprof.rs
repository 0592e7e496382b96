//! Sound stackprof dumps. Each is read as Marshal and as JSON.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use tracemill_bench::{Format, generate};

use crate::stackprof_dumps::{Dump, full, run};
use crate::support::{
    INPUT, Profile, Run, Sandbox, assert_same, folded_lines, gzip, list, summed_weights, text,
    top_weights,
};

pub const FOLDED: &str = "convert -o - --to folded";
pub const FIREFOX: &str = "convert -o - --to firefox";

/// The time and weight of each sample.
pub fn timeline(firefox: &[u8]) -> Vec<(u64, u64)> {
    let profile = Profile::parse(firefox);
    let samples = profile.samples(profile.thread("Main"));
    samples.iter().map(|sample| (sample.time / 1000, sample.weight)).collect()
}

fn fields(rows: &Value, names: &[&str]) -> Value {
    list(rows)
        .iter()
        .map(|row| Value::from_iter(names.iter().map(|name| row[name].clone())))
        .collect()
}

#[test]
fn a_shared_callee_recursion_and_several_roots_keep_their_stacks() {
    let dump = Dump::new(
        "custom",
        (),
        &[("abd", 3), ("acd", 1), ("abbb", 2), ("ab", 1), ("ed", 5), ("", 4)],
    );
    let folded = dump.run(FOLDED).exits(0).says_nothing();
    assert_eq!(folded.text(), "(no stack) 4\na;b 1\na;b;b;b 2\na;b;d 3\na;c;d 1\ne;d 5\n");
}

#[test]
fn each_mode_has_its_weights_whatever_the_gaps_between_samples() {
    for (mode, interval, unit, [b, c]) in [
        ("wall", json!(500), "ns", [1_100_000, 9_000_000_000]),
        ("cpu", json!(500), "ns", [1_000_000, 500_000]),
        ("object", json!(20), "allocations", [40, 20]),
        ("custom", json!(null), "samples", [2u64, 1]),
    ] {
        let dump = Dump::new(mode, interval, &[("ab", 2), ("ac", 1)])
            .with("raw_timestamp_deltas", [500, 600, 9_000_000]);
        let top = dump.run("top --json").exits(0).says_nothing().json();
        assert_eq!((&top["unit"], &top["samples"]), (&json!(unit), &json!(3)));
        let expected = [("a", (0, b + c)), ("b", (b, b)), ("c", (c, c))];
        assert_eq!(
            top_weights(&top),
            expected.map(|(name, weights)| (name.into(), weights)).into()
        );
    }
}

#[test]
fn times_are_the_timestamps_or_the_summed_deltas_or_laid_end_to_end() {
    let stamped = full().run(FIREFOX).exits(0).says_nothing();
    let by_time = [(0, 100), (510, 200), (900, 1600), (1030, 400), (1030, 800)];
    assert_eq!(timeline(&stamped.stdout), by_time.map(|(time, micros)| (time, 1000 * micros)));
    assert_eq!(stamped.json()["meta"]["interval"], 0.5);

    let summed = full().without("raw_sample_timestamps");
    let times = Vec::from_iter(
        timeline(&summed.run(FIREFOX).says_nothing().stdout).iter().map(|sample| sample.0),
    );
    assert_eq!(times, [0, 200, 600, 1400, 3000]);

    let untimed = summed.without("raw_timestamp_deltas");
    let laid = untimed.run(FIREFOX).exits(0).says("laid end to end");
    assert_eq!(timeline(&laid.stdout), [0, 500, 1000, 1500, 2000].map(|time| (time, 500_000)));
    assert_eq!(untimed.run("info --json").json()["start_ns"], json!(null));
}

#[test]
fn a_negative_delta_moves_time_back_and_weighs_nothing() {
    let dump = Dump::new("wall", 500, &[("a", 3)]).with("raw_timestamp_deltas", [500, 700, -300]);
    let outcome = dump.run(FIREFOX).exits(0).says("negative_delta");
    assert_eq!(timeline(&outcome.stdout), [(0, 500_000), (400, 0), (700, 700_000)]);
}

#[test]
fn lines_come_from_raw_lines_or_else_from_the_frames() {
    let lines = |dump: Dump| {
        fields(
            &dump.run("top --json --lines").exits(0).json()["lines"],
            &["name", "line", "self", "self_samples"],
        )
    };
    let dump = full().with_field('c', "lines", json!({"31": [3, 3], "32": [1, 1], "33": [5, 0]}));
    assert_eq!(lines(dump.clone()), json!([["c", 31, 1_100_000, 3], ["c", 32, 400_000, 1]]));
    assert_eq!(
        lines(dump.without("raw_lines")),
        json!([["c", 31, 1_125_000, 3], ["c", 32, 375_000, 1]])
    );
}

#[test]
fn a_function_is_a_frame_id_and_the_collector_is_known_by_name() {
    let dump = Dump::new("custom", (), &[("ab", 4), ("ac", 3), ("gm", 2), ("n", 1)])
        .with_field('c', "name", "b")
        .with_field('c', "line", 20)
        .with_field('g', "name", "(garbage collection)")
        .with_field('m', "name", "(marking)")
        .with_field('m', "file", "")
        .with_field('m', "line", ())
        .with_field('n', "name", ());
    let top = dump.run("top --json --limit 4").exits(0).says_nothing().json();
    assert_eq!(
        fields(&top["functions"], &["name", "file", "line", "special", "self"]),
        json!([
            ["b", "app.rb", 20, false, 4],
            ["b", "app.rb", 20, false, 3],
            ["(marking)", null, null, true, 2],
            ["", "app.rb", 140, false, 1]
        ])
    );
    let profile = Profile::parse(&dump.run(FIREFOX).stdout).0;
    let categories = list(&profile["shared"]["frameTable"]["category"]).iter();
    let names = categories.map(|index| {
        text(&profile["meta"]["categories"][index.as_u64().unwrap() as usize]["name"])
    });
    assert_eq!(Vec::from_iter(names), ["Ruby", "Ruby", "Ruby", "GC", "GC", "Ruby"]);
}

#[test]
fn without_raw_top_is_exact_and_all_outputs_say_how_to_record_stacks() {
    let with_raw = Dump::new("cpu", 250, &[("abab", 3), ("ac", 2), ("abc", 1), ("", 2)]);
    let dump = with_raw.clone().without("raw");
    let [exact, top] = [&with_raw, &dump].map(|dump| dump.run("top --json").exits(0).json());
    for field in ["unit", "total", "samples", "functions"] {
        assert_eq!(top[field], exact[field]);
    }
    for view in ["--callers", "--tree"] {
        let shown = dump.run(&format!("top {view}")).exits(0).says("no callers and no tree");
        assert_eq!(shown.text(), dump.run("top").text());
    }
    for format in ["firefox", "folded", "flamegraph", "chrome"] {
        dump.run(&format!("convert -o - --to {format}")).exits(0).says("`raw: true`");
    }
    assert_eq!(dump.run(FOLDED).text(), "(no stack) 500000\nb 750000\nc 750000\n");
    assert_eq!(dump.run("info --json").json()["counts"]["samples"], 8);
}

#[test]
fn without_raw_counts_of_any_size_cost_nothing() {
    let top =
        Dump::new("object", 3, &[("ab", 1 << 50)]).without("raw").run("top --json").exits(0).json();
    assert_eq!((&top["samples"], &top["total"]), (&json!(1u64 << 50), &json!(3u64 << 50)));
}

#[test]
fn a_dump_with_no_samples_has_lost_nothing() {
    let dump = Dump::new("wall", 1000, &[]).without("raw");
    assert_eq!(dump.run("info --json").exits(0).json()["losses"], json!([]));
    Profile::parse(&dump.run(FIREFOX).exits(0).stdout);
}

#[test]
fn plain_metadata_is_kept_within_limits() {
    let metadata = json!({"mode": "mine", "load": 0.5, "hosts": ["a"], "long": "x".repeat(2 << 20), "ok": true});
    let dump = full().with("metadata", metadata).with("missed_samples", 7);
    let info = dump.run("info --json").exits(0).json();
    assert_eq!(
        info["metadata"],
        json!({"mode": "wall", "interval": "500", "missed_samples": "7", "metadata.mode": "mine", "metadata.load": "0.5", "metadata.ok": "true"})
    );
    assert_eq!(fields(&info["losses"], &["name", "count"]), json!([["metadata_dropped", 2]]));
    assert_eq!(fields(&info["threads"], &["name"]), json!([["Main"]]));
    assert_eq!(fields(&info["processes"], &["name"]), json!([["Ruby"]]));

    let many = Value::from_iter((0..1000).map(|key| (format!("{key:03}k"), key)));
    let info = full().with("metadata", many).run("info --json").json();
    let kept =
        info["metadata"].as_object().unwrap().keys().filter(|key| key.ends_with('k')).count();
    assert_eq!((kept, &info["losses"][0]["count"]), (256, &json!(744)));
}

#[test]
fn links_are_right_after_values_of_every_class() {
    let file = include_bytes!("../../../../testdata/stackprof-classes.dump");
    let top = run(file, "top --json").exits(0).json();
    let mut names = Vec::from_iter((0..19).map(|index| format!("after{index}")));
    names.sort();
    let expected = Value::from_iter(names.iter().map(|name| json!([name, "app.rb", 1])));
    assert_eq!(fields(&top["functions"], &["name", "file", "self"]), expected);
    let big = (-(1i128 << 70)).to_string();
    assert_eq!(
        run(file, "info --json").json()["metadata"],
        json!({"mode": "custom", "metadata.version": "1.2", "metadata.big": big, "metadata.again": big,
            "metadata.größe": "été", "metadata.7": "true", "metadata.low": "-257"})
    );
}

#[test]
fn key_order_and_layout_change_nothing() {
    let clean = run(&full().json(), FIREFOX).exits(0).stdout;
    let mut dump = full().with("unknown", json!({"raw": [1, "]"], "frames": 2}));
    let mut rng = Rng::with_seed(1);
    for _ in 0..12 {
        rng.shuffle(&mut dump.0);
        assert!(dump.run(FIREFOX).exits(0).says_nothing().stdout == clean);
    }
    let pretty =
        format!("\u{feff}{:#}\n\n", serde_json::from_slice::<Value>(&dump.json()).unwrap());
    for file in [pretty.replace('\n', "\r\n").into(), [dump.marshal(), b"\n".into()].concat()] {
        assert!(run(&file, FIREFOX).exits(0).says_nothing().stdout == clean);
    }
}

/// Long enough for many parts of the input, blocks of each column and batches of samples.
#[test]
fn random_walks_give_their_stacks_from_any_source_on_any_threads() {
    let (mut rng, mut stack, mut stacks) = (Rng::with_seed(2), String::new(), Vec::new());
    for _ in 0..20_000 {
        stack.truncate(stack.len().saturating_sub(rng.usize(..6)).min(30));
        stack.extend((0..rng.usize(1..5)).map(|_| rng.char('a'..='d')));
        stacks.push((stack.clone(), rng.i64(..).rem_euclid(4)));
    }
    let (mut lines, mut deltas, mut expected) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (stack, count) in &stacks {
        let line = |_| if rng.u8(..) < 20 { rng.i64(0..70_000) } else { 7 };
        lines.extend(
            [stack.len() as i64].into_iter().chain(stack.chars().map(line)).chain([*count]),
        );
        for _ in 0..*count {
            let (delta, frames) = (
                1 + (rng.u64(..1 << 33) >> rng.u32(..33)),
                Vec::from_iter(stack.chars().map(String::from)),
            );
            *expected.entry(frames.join(";")).or_insert(0) += 1000 * delta;
            deltas.push(delta);
        }
    }
    let runs = Vec::from_iter(stacks.iter().map(|(stack, count)| (&**stack, *count)));
    let dump =
        Dump::new("wall", 100, &runs).with("raw_lines", lines).with("raw_timestamp_deltas", deltas);
    let folded = dump.run(FOLDED).exits(0).says_nothing();
    assert!(
        BTreeMap::from_iter(
            folded_lines(folded.text()).map(|(stack, weight)| (stack.into(), weight))
        ) == expected
    );

    let usual = run(&dump.marshal(), FIREFOX).exits(0).stdout;
    for file in dump.files() {
        let sandbox = Sandbox::new(&gzip(&file));
        let piped = sandbox.tracemill(&format!("{FIREFOX} - --threads 5")).run_piped(&file);
        let packed =
            sandbox.tracemill(&format!("{FIREFOX} {INPUT} --threads 1 --memory 64M")).run();
        assert!(piped.exits(0).stdout == usual && packed.exits(0).stdout == usual);
    }
}

#[test]
fn generated_dumps_give_their_truth() {
    for format in [Format::Stackprof, Format::StackprofJson] {
        let mut file = Vec::new();
        let truth = generate(format, 7, 3 << 20, &mut file).unwrap();
        let top = run(&file, "top --json --limit 0").exits(0).says_nothing().json();
        assert_eq!(top["samples"], truth.counts.samples);
        let functions = truth.functions.into_iter();
        let weights = functions.map(|(name, of)| (name, of.self_weight, of.total_weight));
        assert_same(&format.to_string(), top_weights(&top), summed_weights(weights));
    }
}
