//! Every V8 profile of the corpus has its expected values.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::firefox_viewer::{ask, functions_command, shown_weights};
use crate::shared;
use crate::support::{
    Profile, assert_same, convert, folded_lines, info, list, number, same_top, text, top,
};

/// Each file's name and content, and what is expected of its profiles.
fn corpus() -> Vec<(String, Vec<u8>, Vec<Value>)> {
    let folders = ["corpus/cpuprofile", "corpus/cpuprofile/faults"]
        .map(|folder| fs::read_dir(shared(folder)).unwrap());
    let files = folders.into_iter().flatten().filter_map(|entry| {
        let path = entry.unwrap().path();
        let input = path.to_str()?.strip_suffix(".expected.json")?;
        let expected: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        Some((
            input.rsplit('/').next()?.into(),
            fs::read(input).unwrap(),
            list(&expected["profiles"]).into(),
        ))
    });
    let files = Vec::from_iter(files);
    assert!(files.len() >= 27, "the corpus has shrunk");
    files
}

/// The trace without its other profiles, since `top` joins them all.
fn only(trace: &[u8], profile: &Value) -> Vec<u8> {
    if profile["pid"].is_null() {
        return trace.into();
    }
    let document: Value = serde_json::from_slice(trace).unwrap();
    let rows = list(document.get("traceEvents").unwrap_or(&document)).iter().filter(
        |row| match row["name"].as_str() {
            Some("Profile" | "ProfileChunk") => {
                (&row["pid"], &row["id"]) == (&profile["pid"], &profile["id"])
            }
            Some("CpuProfile") => (&row["pid"], &row["tid"]) == (&profile["pid"], &profile["tid"]),
            _ => true,
        },
    );
    Value::from_iter(rows.cloned()).to_string().into()
}

fn shown_name(name: &Value) -> String {
    if name == "" { "(anonymous)".into() } else { text(name) }
}

#[track_caller]
fn check_functions(file: &str, answer: &Value, expected: &Value) {
    // This one has V8's old form as V8 wrote it, with lines from 1. The expected file copies them.
    let step = i64::from(file != "cpuprofilify-dtrace-head.cpuprofile");
    let place = |value: &Value| {
        let from_one = value.as_i64().unwrap_or_else(|| text(value).parse().unwrap()) + step;
        json!((from_one > 0).then_some(from_one))
    };
    for row in list(&expected["top_self"]).iter().chain(list(&expected["top_total"])) {
        let url = if row["url"] == "" { &Value::Null } else { &row["url"] };
        let mut wanted = json!({
            "name": shown_name(&row["name"]), "file": url, "line": place(&row["lineNumber"]), "column": place(&row["columnNumber"]),
            "self_samples": row["self_samples"], "total_samples": row["total_samples"],
        });
        if let Some((own, total)) = row["self_us"].as_u64().zip(row["total_us"].as_u64()) {
            (wanted["self"], wanted["total"]) = (json!(1000 * own), json!(1000 * total));
        }
        let matches = |function: &Value| {
            wanted.as_object().unwrap().iter().all(|(key, value)| function[key] == *value)
        };
        assert!(list(&answer["functions"]).iter().any(matches), "{file}: no {wanted}");
    }
}

#[test]
fn every_profile_has_its_expected_values() {
    for (file, whole, profiles) in corpus() {
        for expected in &profiles {
            let trace = only(&whole, expected);
            let answer = top(&trace, "--json --limit 0 --stacks samples --tree").exits(0).json();
            check_functions(&file, &answer, expected);
            assert_eq!(answer["samples"], expected["samples"], "{file}");
            let depth = list(&answer["tree"])
                .iter()
                .map(|node| number(&node["depth"]) + 1.0)
                .fold(0.0, f64::max);
            assert_eq!(depth, number(&expected["max_depth"]), "{file}");
            if let Some(total) = expected["total_us"].as_u64() {
                assert_eq!(
                    (&answer["unit"], &answer["total"]),
                    (&json!("ns"), &json!(1000 * total)),
                    "{file}"
                );
            }
            let unknown =
                list(&answer["losses"]).iter().find(|loss| loss["name"] == "unknown_stack");
            let count = |key: &str| expected[key].as_u64().unwrap_or(0);
            assert_eq!(
                unknown.map_or(0.0, |loss| number(&loss["count"])) as u64,
                count("unknown_node_samples") + count("nodes_with_unknown_parent"),
                "{file}"
            );
            if count("sum_position_ticks") > 0 {
                let lines = top(&trace, "--json --limit 0 --lines").json();
                let ticks: f64 =
                    list(&lines["lines"]).iter().map(|line| number(&line["self_samples"])).sum();
                assert_eq!(ticks as u64, count("sum_position_ticks"), "{file}");
            }
            if let Some(stacks) = expected["folded_us"].as_object() {
                let stacks =
                    stacks.iter().map(|(stack, micros)| (&**stack, 1000 * number(micros) as u64));
                let stacks = BTreeMap::from_iter(stacks.filter(|&(_, weight)| weight > 0));
                assert_same(&file, folded_lines(convert(&trace, "folded").exits(0).text()), stacks);
            }
        }
    }
}

#[test]
fn each_profile_is_on_its_thread_at_its_times() {
    for (file, trace, profiles) in corpus() {
        let (profile, start) = (Profile::of(&trace), info(&trace)["start_ns"].as_u64().unwrap());
        for expected in profiles.iter().filter(|expected| expected["first_sample_us"].is_u64()) {
            let tid = if expected["tid"].is_null() { json!(1) } else { expected["tid"].clone() };
            let name = expected["thread_name"].as_str().unwrap_or("Main");
            let mut threads = profile.threads().iter().filter(|thread| {
                (expected["pid"].is_null()
                    || thread["pid"].as_str() == Some(&expected["pid"].to_string()))
                    && (thread["tid"] == tid || thread["tid"] == format!("{tid}-samples"))
            });
            let thread = threads.next_back().unwrap_or_else(|| panic!("{file}: no thread {tid}"));
            assert!(text(&thread["name"]).starts_with(name), "{file}");
            let times = list(&thread["samples"]["time"]);
            let micros = |time: &Value| (start + (number(time) * 1e6).round() as u64) / 1000;
            let found = json!([times.len(), micros(&times[0]), micros(&times[times.len() - 1])]);
            assert_eq!(
                found,
                json!([
                    expected["samples"],
                    expected["first_sample_us"],
                    expected["last_sample_us"]
                ]),
                "{file}"
            );
        }
    }
}

#[test]
fn a_mismatch_of_samples_and_times_is_reported() {
    let trace =
        fs::read(shared("corpus/cpuprofile/faults/more-samples-than-deltas.cpuprofile")).unwrap();
    top(&trace, "").exits(0).says("sample_times");
}

#[test]
fn chrome_output_keeps_every_call_tree() {
    let samples = corpus()
        .into_iter()
        .map(|(_, trace, _)| same_top(&trace, &convert(&trace, "chrome").exits(0).stdout));
    assert!(samples.sum::<u64>() > 0);
}

#[test]
fn the_firefox_profiler_shows_the_expected_times() {
    let chosen = [
        "speedscope-chrome65-sucrase.cpuprofile",
        "node20-recursion.cpuprofile",
        "chromium-worker-trace.json",
    ];
    let files = Vec::from_iter(corpus().into_iter().filter(|(file, ..)| chosen.contains(&&**file)));
    assert_eq!(files.len(), chosen.len());
    for (file, trace, profiles) in files {
        let (converted, expected) = (convert(&trace, "firefox").exits(0).stdout, &profiles[0]);
        let threads = Profile::parse(&converted).threads().to_vec();
        let thread = threads
            .iter()
            .position(|thread| thread["samples"]["length"] == expected["samples"])
            .unwrap();
        let answer = ask(&converted, &[functions_command(thread)]).remove(0);
        let rows = Vec::from_iter(list(&answer["functions"]).iter().map(|row| {
            shown_weights(&[json!({"weightType": answer["weightType"], "functions": [row]})])
        }));
        for row in list(&expected["top_self"]).iter().chain(list(&expected["top_total"])) {
            let weights =
                (1000 * number(&row["self_us"]) as u64, 1000 * number(&row["total_us"]) as u64);
            assert!(
                rows.iter().any(|shown| shown.get(&shown_name(&row["name"])) == Some(&weights)),
                "{file}: no {row}"
            );
        }
    }
}
