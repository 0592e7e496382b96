//! Real stackprof dumps, against what Ruby itself makes of them.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::firefox_viewer::{ask, functions_command, shown_weights};
use crate::shared;
use crate::support::{
    INPUT, Outcome, Profile, Run, Sandbox, Weights, assert_same, convert, folded_lines, list,
    stack_weights, text, top, top_weights,
};

struct Case {
    name: String,
    file: Vec<u8>,
    expected: Value,
}

impl Case {
    fn named(name: &str) -> Self {
        let read = |name: &str| fs::read(shared(&format!("corpus/stackprof/{name}"))).unwrap();
        let expected = serde_json::from_slice(&read(&format!("{name}.expected.json"))).unwrap();
        Self { name: name.into(), file: read(name), expected }
    }

    fn all() -> Vec<Self> {
        let in_folder = |folder: &'static str| {
            let files = fs::read_dir(shared(&format!("corpus/stackprof/{folder}"))).unwrap();
            files.map(move |entry| format!("{folder}{}", entry.unwrap().file_name().display()))
        };
        let files = in_folder("").chain(in_folder("faults/"));
        let cases = Vec::from_iter(
            files.filter_map(|file| file.strip_suffix(".expected.json").map(Self::named)),
        );
        assert!(cases.len() >= 31, "the corpus has shrunk to {} files", cases.len());
        cases
    }

    fn count(&self, key: &str) -> u64 {
        self.expected[key].as_u64().unwrap_or_else(|| panic!("{}: no {key}", self.name))
    }

    fn has_stacks(&self) -> bool {
        self.expected["has_raw"] == true
    }

    fn unit(&self) -> &str {
        match self.expected["mode"].as_str() {
            Some("wall" | "cpu") => "ns",
            Some("object") => "allocations",
            _ => "samples",
        }
    }

    /// The weight of samples with this count and this sum of deltas.
    fn weight(&self, samples: &Value, deltas: &Value) -> u64 {
        let nominal = samples.as_u64().unwrap() * self.expected["interval"].as_u64().unwrap_or(1);
        let measured = deltas.as_u64().filter(|_| self.expected["mode"] == "wall");
        measured.unwrap_or(nominal) * if self.unit() == "ns" { 1000 } else { 1 }
    }

    fn total(&self) -> u64 {
        self.weight(&self.expected["samples"], &self.expected["sum_timestamp_deltas_us"])
    }

    fn convert(&self, format: &str) -> Outcome {
        let outcome = convert(&self.file, format).exits(0);
        let lacks_stacks = !self.has_stacks() && self.count("samples") > 0;
        assert_eq!(outcome.stderr.contains("`raw: true`"), lacks_stacks, "{}", self.name);
        outcome
    }

    /// What the Firefox Profiler shows.
    fn shown(&self) -> Weights {
        let mut answers = ask(&self.convert("firefox").stdout, &[functions_command(0)]);
        // Its command line takes what comes before a `!` for a library, and Ruby has `save!`.
        for row in answers[0]["functions"].as_array_mut().unwrap() {
            row["name"] = row["nameWithLibrary"].take();
        }
        shown_weights(&answers)
    }

    fn top(&self) -> Value {
        top(&self.file, "--json --limit 0").exits(0).json()
    }
}

#[test]
fn top_has_the_expected_functions() {
    for case in Case::all() {
        let (name, top) = (&case.name, case.top());
        assert_eq!(
            [&top["total"], &top["samples"]],
            [case.total(), case.count("samples")],
            "{name}"
        );
        assert!(top["unit"] == case.unit() || case.count("samples") == 0, "{name}");
        let functions = Vec::from_iter(
            list(&top["functions"]).iter().filter(|row| row["name"] != "(no stack)"),
        );
        assert_eq!(functions.len() as u64, case.count("frames"), "{name}");
        for (ranking, count, field) in
            [("top_self", "self", "self_samples"), ("top_total", "total", "total_samples")]
        {
            let rows = list(&case.expected[ranking]);
            let mut unmatched = functions.clone();
            for row in rows {
                let expected = json!({
                    "name": row["name"].as_str().unwrap_or(""),
                    "file": row["file"].as_str().filter(|file| !file.is_empty()),
                    "line": row["line"], "self_samples": row["self"], "total_samples": row["total"],
                    "self": case.weight(&row["self"], &row["self_delta_us"]),
                    "total": case.weight(&row["total"], &row["total_delta_us"]),
                });
                let fields = expected.as_object().unwrap();
                let found = unmatched
                    .iter()
                    .position(|row| fields.iter().all(|(key, value)| row[key] == *value));
                unmatched.remove(found.unwrap_or_else(|| panic!("{name}: no {expected}")));
            }
            let least = rows.last().and_then(|row| row[count].as_u64());
            assert!(unmatched.iter().all(|row| row[field].as_u64() <= least), "{name}: {ranking}");
        }
    }
}

#[test]
fn info_has_the_expected_counts_and_times() {
    for case in Case::all() {
        let info = Sandbox::new(&case.file)
            .tracemill(&format!("info {INPUT} --json"))
            .run()
            .exits(0)
            .json();
        let (name, expected) = (&case.name, &case.expected);
        assert_eq!(
            (text(&info["format"]), &info["counts"]["samples"]),
            ("stackprof".into(), &expected["samples"]),
            "{name}"
        );
        for key in ["mode", "interval", "gc_samples", "missed_samples"] {
            let shown = info["metadata"][key].as_str().unwrap_or("null");
            assert_eq!(shown, expected[key].to_string().trim_matches('"'), "{name}");
        }
        if expected["has_timestamps"] == true {
            let ends =
                ["first_timestamp_us", "last_timestamp_us"].map(|key| 1000 * case.count(key));
            assert_eq!([&info["start_ns"], &info["end_ns"]], ends, "{name}");
        }
    }
}

#[test]
fn folded_text_and_firefox_profiles_have_the_expected_stacks() {
    for case in Case::all() {
        let (name, folded) = (&case.name, case.convert("folded"));
        let folded = BTreeMap::from_iter(folded_lines(folded.text()));
        assert_eq!(folded.values().sum::<u64>(), case.total(), "{name}");

        let profile = Profile::parse(&case.convert("firefox").stdout);
        let samples = profile.samples(&profile.threads()[0]);
        let (mut weights, mut counts) = (BTreeMap::new(), BTreeMap::new());
        for sample in &samples {
            let frames = sample
                .stack
                .split(';')
                .map(|name| if name.is_empty() { "(unnamed)" } else { name });
            *weights.entry(Vec::from_iter(frames).join(";")).or_insert(0) += sample.weight;
            *counts.entry(&sample.stack).or_insert(0) += 1;
        }
        weights.retain(|_, weight| *weight > 0);
        assert_same(name, weights.iter().map(|(stack, &weight)| (&**stack, weight)), folded);
        if let Some(expected) = case.expected.get("folded") {
            assert_eq!(json!(counts), *expected, "{name}");
        }
        if case.has_stacks() {
            let depth = samples.iter().map(|sample| sample.stack.split(';').count()).max().unwrap();
            let in_gc =
                samples.iter().filter(|sample| sample.stack.starts_with("(garbage collection)"));
            let equal_times =
                samples.windows(2).filter(|pair| pair[0].time == pair[1].time).count();
            let expected =
                ["raw_samples", "max_depth", "raw_gc_samples"].map(|key| case.count(key) as usize);
            assert_eq!([samples.len(), depth, in_gc.count()], expected, "{name}");
            if case.expected["backward_timestamps"] == 0 {
                assert_eq!(equal_times as u64, case.count("equal_timestamps"), "{name}");
            }
            let has_lines =
                list(&profile.0["shared"]["frameTable"]["line"]).iter().any(Value::is_u64);
            assert!(
                has_lines || case.expected["has_raw_lines"] == false || name.contains("only-gc"),
                "{name}"
            );
            // Unlike folded text, this tells apart functions of one name.
            let tree = top(&case.file, "--json --tree --limit 0").json();
            let weighty = list(&tree["tree"]).iter().filter(|node| node["self"] != 0).count();
            let weightless = samples.iter().filter(|sample| sample.weight == 0).count();
            let distinct = case.count("distinct_stacks") as usize;
            assert!((weighty..=weighty + weightless).contains(&distinct), "{name}");
        }
    }
}

#[test]
fn marshal_and_json_of_one_recording_give_the_same_bytes() {
    let cases = Case::all();
    let pairs = cases.iter().filter_map(|case| {
        let twin = format!("{}.dump", case.name.strip_suffix(".json")?);
        Some((case, cases.iter().find(|other| other.name == twin)?))
    });
    let same = Vec::from_iter(pairs.map(|(json, marshal)| {
        json.convert("firefox").stdout == marshal.convert("firefox").stdout
    }));
    assert_eq!(same, [true; 6]);
}

#[test]
fn the_firefox_profiler_reads_back_each_mode() {
    for name in [
        "wall-raw-0.2.27.dump",
        "cpu-raw-0.2.21.json",
        "object-raw-0.2.27.dump",
        "custom-raw-0.2.27.dump",
        "speedscope-ruby-stackprof.json",
    ] {
        let case = Case::named(name);
        assert_same(name, case.shown(), top_weights(&case.top()));
    }
    let case = Case::named("cpu-aggregate-0.2.27.dump");
    assert_same(
        &case.name,
        case.shown(),
        stack_weights(folded_lines(case.convert("folded").text())),
    );
}
