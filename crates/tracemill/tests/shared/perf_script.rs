//! The text of real perf recordings, against perf's own counts and published folded stacks.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::shared;
use crate::support::{Outcome, Run, Sandbox, folded_lines, list, text};

type Counts = BTreeMap<String, u64>;

fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_str().unwrap().ends_with(ending)).collect()
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn run(arguments: &str, input: &Path) -> Outcome {
    Sandbox::new(b"").tracemill(arguments).arg(input).run().exits(0)
}

fn summed<'a>(rows: impl IntoIterator<Item = (&'a str, u64)>) -> Counts {
    let mut counts = Counts::new();
    rows.into_iter().for_each(|(name, count)| *counts.entry(name.into()).or_default() += count);
    counts
}

fn samples_by_name(input: &Path, flags: &str, column: &str) -> Counts {
    let top = run(&format!("top --json --limit 0 {flags}"), input).json();
    summed(
        list(&top["functions"])
            .iter()
            .map(|row| (row["name"].as_str().unwrap(), row[column].as_u64().unwrap())),
    )
}

/// Each text of each recording, with what is expected of the recording.
fn texts() -> Vec<(PathBuf, Value)> {
    let mut texts = Vec::new();
    for path in files(&shared("corpus/perf"), ".expected.json") {
        let expected: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let folder = path.with_file_name(text(&expected["name"]));
        texts.extend(
            files(&folder, ".script.txt.zst").into_iter().map(|text| (text, expected.clone())),
        );
    }
    assert!(texts.len() >= 19, "the corpus has shrunk");
    texts
}

#[test]
fn threads_have_their_samples_and_last_names() {
    for (path, expected) in texts() {
        let events = expected["events"].as_object().unwrap();
        for (event, expected) in events {
            let flags = if events.len() > 1 { format!("--event {event}") } else { String::new() };
            let info = run(&format!("info --json {flags}"), &path).json();
            assert_eq!(info["counts"]["samples"], expected["samples"], "{path:?}");
            assert_eq!(list(&info["losses"]).len(), 0, "{path:?}");
            assert_eq!(list(&info["threads"]).len(), list(&expected["threads"]).len(), "{path:?}");
            let has_pids = name(&path).contains(".pid-") || name(&path).contains(".side-events");
            for thread in list(&expected["threads"]) {
                let found =
                    list(&info["threads"]).iter().find(|it| it["tid"] == thread["tid"]).unwrap();
                assert_eq!(found["events"], thread["samples"], "{path:?}");
                assert_eq!(Some(&found["name"]), list(&thread["names"]).last(), "{path:?}");
                assert_eq!(found["pid"], thread[if has_pids { "pid" } else { "tid" }], "{path:?}");
            }
        }
    }
}

#[test]
fn functions_have_the_self_counts_of_perf_report() {
    // That text names code by the map, and so wrongly.
    for (path, expected) in texts().iter().filter(|(path, _)| !name(path).contains("map-only")) {
        // `perf report` was told to leave inlined frames out.
        let script =
            String::from_utf8(zstd::decode_all(&fs::read(path).unwrap()[..]).unwrap()).unwrap();
        let sandbox = Sandbox::new(without_inlined(&script).as_bytes());
        let events = expected["events"].as_object().unwrap();
        for (event, expected) in events {
            let flags = if events.len() > 1 { format!("--event {event}") } else { String::new() };
            let counts = samples_by_name(&sandbox.path("in.fxt"), &flags, "self_samples");
            for row in list(&expected["top_self"]) {
                let symbol = text(&row["symbol"]);
                assert_eq!(
                    counts.get(&symbol).copied(),
                    row["samples"].as_u64(),
                    "{path:?} {symbol}"
                );
            }
        }
    }
}

fn without_inlined(script: &str) -> String {
    script.split_inclusive('\n').filter(|line| !line.ends_with("(inlined)\n")).collect()
}

#[test]
fn published_folded_stacks_come_out_the_same() {
    let folders =
        ["flamegraph", "inferno"].map(|folder| shared(&format!("corpus/perf-script/{folder}")));
    let mut compared = 0;
    for published in folders.iter().flat_map(|folder| files(folder, ".txt")) {
        let Some((stem, option)) = name(&published).split_once("-collapsed") else { continue };
        // The Perl script does not repair Rust's names. inferno's result for that input is here too.
        if option == "-tid.txt" || (stem.contains("rust") && published.starts_with(&folders[0])) {
            continue;
        }
        let mut inputs = folders.iter().map(|folder| folder.join(format!("{stem}.txt")));
        let input = inputs.find(|input| input.exists()).unwrap();
        let fold =
            |flags| run(&format!("convert -o - --to folded {flags}"), &input).text().to_owned();
        let mut ours = fold("");
        match stem {
            "perf-js-stacks-01" => ours = ours.replace(['"', '\''], ""),
            // inferno adds `cycles` to `cycles:u`.
            "single-line-stacks" => ours += &fold("--event cycles"),
            _ => {}
        }
        let published =
            fs::read_to_string(&published).unwrap().replace("_[k]", "").replace("_[j]", "");
        let (ours, mut published) = (summed(folded_lines(&ours)), summed(folded_lines(&published)));
        if ["perf-dd", "perf-iperf", "perf-numa"].iter().any(|start| stem.starts_with(start)) {
            // The Perl script loses a last sample that no blank line follows.
            let script = fs::read_to_string(&input).unwrap();
            let last = Sandbox::new(script.rsplit("\n\n").next().unwrap().as_bytes());
            for (stack, weight) in
                folded_lines(run("convert -o - --to folded", &last.path("in.fxt")).text())
            {
                *published.entry(stack.into()).or_default() += weight;
            }
        }
        assert_eq!(ours, published, "{stem}");
        compared += 1;
    }
    assert_eq!(compared, 16);
}

#[test]
fn jit_frames_have_their_categories() {
    let mut compared = 0;
    for (path, expected) in texts().iter().filter(|(path, _)| !name(path).contains("map-only")) {
        let Some(leaves) =
            expected["jit_from_perf_script"]["rules_newer"]["leaf_category"].as_object()
        else {
            continue;
        };
        let ours = samples_by_name(path, "--by-category", "self_samples");
        let count = |category: &str| ours.get(category).copied().unwrap_or(0);
        let expected = |category: &str| leaves.get(category).map_or(0, |it| it.as_u64().unwrap());
        assert_eq!(count("User") + count("Kernel"), expected("(not JIT)"), "{path:?}");
        // Our rules also know forms that samply leaves as plain JIT, so a tier may gain those.
        let tiers =
            leaves.keys().filter(|category| !["(not JIT)", "JIT"].contains(&category.as_str()));
        for tier in tiers {
            assert!(
                (expected(tier)..=expected(tier) + expected("JIT")).contains(&count(tier)),
                "{path:?} {tier}"
            );
            compared += 1;
        }
    }
    assert!(compared > 15);
}
