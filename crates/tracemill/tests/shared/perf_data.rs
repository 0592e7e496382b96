//! The real recordings of Linux perf, against what perf and samply made of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use crate::firefox_viewer::{ask, functions_command};
use crate::shared;
use crate::support::{Outcome, Profile, Run, Sandbox, folded_lines, list, number, text};

struct Recording {
    name: String,
    /// With its files, unpacked.
    sandbox: Sandbox,
    expected: Value,
}

impl Recording {
    fn open(name: &str) -> Self {
        let sandbox = Sandbox::new(b"");
        let files = fs::read_dir(shared(&format!("corpus/perf/{name}"))).unwrap();
        for path in
            files.map(|it| it.unwrap().path()).chain([shared("corpus/perf/workloads/forky.zst")])
        {
            let content = zstd::decode_all(fs::File::open(&path).unwrap()).unwrap();
            sandbox.write(path.file_stem().unwrap().to_str().unwrap(), content);
        }
        let expected = fs::read(shared(&format!("corpus/perf/{name}.expected.json"))).unwrap();
        Self { name: name.into(), sandbox, expected: serde_json::from_slice(&expected).unwrap() }
    }

    fn all() -> impl Iterator<Item = Self> {
        let files = fs::read_dir(shared("corpus/perf")).unwrap();
        let files = files.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let names = Vec::from_iter(
            files.filter_map(|it| it.strip_suffix(".expected.json").map(String::from)),
        );
        assert!(names.len() >= 14, "the corpus has shrunk to {names:?}");
        names.into_iter().map(|name| Self::open(&name))
    }

    fn run(&self, command: &str, flags: &str) -> Outcome {
        let arguments =
            format!("{command} {}.perf.data --symbols forky --no-symbols {flags}", self.name);
        self.sandbox.tracemill(&arguments).run().exits(0)
    }

    /// One of the counts of `top`, by name.
    fn counts(&self, flags: &str, key: &str) -> BTreeMap<String, u64> {
        let top = self.run("top", &format!("--json --limit 0 {flags}")).json();
        let mut counts = BTreeMap::new();
        for row in list(&top["functions"]).iter().filter(|row| row[key] != 0) {
            *counts.entry(text(&row["name"])).or_default() += row[key].as_u64().unwrap();
        }
        counts
    }

    fn events(&self) -> impl Iterator<Item = (String, &Value)> {
        let events = self.expected["events"].as_object().unwrap();
        events.iter().map(|(event, expected)| (format!("--event {event}"), expected))
    }
}

fn counts_of(value: &Value) -> BTreeMap<String, u64> {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
fn every_thread_has_the_samples_and_names_that_perf_shows() {
    for recording in Recording::all() {
        for (event, expected) in recording.events() {
            let info = recording.run("info", &format!("--json {event}")).json();
            assert_eq!(info["counts"]["samples"], expected["samples"], "{}", recording.name);

            let firefox = recording.run("convert", &format!("-o - --to firefox {event}"));
            let profile = Profile::parse(&firefox.stdout);
            let id = |value: &Value| value.to_string().replace('"', "");
            let ids = |thread: &Value| (id(&thread["pid"]), id(&thread["tid"]));
            let shown = profile.threads().iter().map(|it| (ids(it), profile.samples(it).len()));
            let threads = list(&expected["threads"]);
            assert_eq!(
                BTreeMap::from_iter(shown.filter(|(_, samples)| *samples > 0)),
                threads.iter().map(|it| (ids(it), number(&it["samples"]) as usize)).collect(),
                "{}",
                recording.name
            );

            let folded = recording.run("convert", &format!("-o - --to folded {event}"));
            let root =
                |stack: &str| stack.split(';').next().unwrap().replace(char::is_whitespace, "_");
            let names = threads.iter().flat_map(|thread| list(&thread["names"]));
            assert_eq!(
                BTreeSet::from_iter(folded_lines(folded.text()).map(|line| root(line.0))),
                names.map(|name| root(&text(name))).collect(),
                "{}",
                recording.name
            );
        }
    }
}

#[test]
fn the_hottest_jit_functions_have_the_samples_that_perf_reports() {
    let prefixes = ["JS:", "JSC-", "LazyCompile:", "Function:", "RegExp", "py::"];
    let mut compared = 0;
    for recording in Recording::all() {
        for (event, expected) in recording.events() {
            let counts = recording.counts(&event, "self_samples");
            for row in list(&expected["top_self"]) {
                let name = text(&row["symbol"]);
                if prefixes.iter().any(|prefix| name.starts_with(prefix)) {
                    assert_eq!(counts.get(&name).copied(), row["samples"].as_u64(), "{name}");
                    compared += 1;
                }
            }
        }
    }
    assert!(compared >= 20, "only {compared} functions were compared");
}

#[test]
fn categories_have_the_samples_that_samply_gives_them() {
    // samply reads neither of these.
    let readable = |it: &Recording| !["cpp-fork-zstd", "cpp-pipe"].contains(&it.name.as_str());
    for recording in Recording::all().filter(readable) {
        let (name, samply) = (&recording.name, &recording.expected["samply_0_13_1"]);
        let newer = &recording.expected["jit_from_perf_script"]["rules_newer"];
        for (key, ours) in
            [("leaf_category", "self_samples"), ("category_anywhere_in_stack", "total_samples")]
        {
            let (ours, released) =
                (recording.counts("--by-category", ours), counts_of(&samply[key]));
            for category in ["User", "Kernel"] {
                assert_eq!(ours.get(category), released.get(category), "{name}: {key} {category}");
            }
            // In node 16 samply classifies nothing. Elsewhere its plain JIT is `RegExp` and `Eval:~`.
            if newer.is_null() || name == "node16-map" {
                continue;
            }
            let has_dump = name.starts_with("node") && !name.ends_with("-map");
            let expected = if has_dump { released } else { counts_of(&newer[key]) };
            for (category, count) in &expected {
                let found = ours.get(category).copied().unwrap_or(0);
                match category.as_str() {
                    "(not JIT)" | "JIT" => {}
                    "Interpreter" => {
                        let most = count + expected.get("JIT").unwrap_or(&0);
                        assert!((*count..=most).contains(&found), "{name}: {key} {found}");
                    }
                    _ => assert_eq!(found, *count, "{name}: {key} {category}"),
                }
            }
        }
    }
}

#[test]
fn a_map_alone_leaves_reused_addresses_in_doubt() {
    let recording = Recording::open("node20-reuse");
    assert!(!recording.run("top", "").stderr.contains("jit_in_doubt"));
    fs::remove_file(recording.sandbox.path("jit-14536.dump")).unwrap();
    let top = recording.run("top", "--json").json();
    let doubt = list(&top["losses"]).iter().find(|loss| loss["name"] == "jit_in_doubt").unwrap();
    // With the map alone, perf names 884 samples wrongly.
    assert!((884.0..=number(&top["samples"])).contains(&number(&doubt["count"])), "{doubt}");
}

/// The other binaries are not in the corpus, so stacks are compared until they leave the program.
#[test]
fn copied_stacks_unwind_as_they_do_in_perf() {
    let recording = Recording::open("cpp-dwarf");
    let hex = |digits: &str| u64::from_str_radix(digits, 16).unwrap();
    let (mut expected, mut found) = (BTreeMap::new(), BTreeMap::new());
    for sample in recording.sandbox.text("cpp-dwarf.script.txt").split_terminator("\n\n") {
        let (header, frames) = sample.split_once('\n').unwrap();
        let period: u64 = header.split_whitespace().nth_back(1).unwrap().parse().unwrap();
        let frames =
            frames.lines().map(|line| (hex(line.split_whitespace().next().unwrap()), line));
        let own =
            frames.take_while(|&(address, line)| address < 0x10000 && !line.contains("(/usr"));
        let mut addresses = Vec::from_iter(own.map(|frame| frame.0));
        // perf repeats an address for each inlined call, and prints return addresses less one.
        addresses.dedup();
        addresses.iter_mut().skip(1).for_each(|address| *address += 1);
        *expected.entry(addresses).or_insert(0) += period;
    }
    let folded = recording.run("convert", "-o - --to folded");
    for (stack, weight) in folded_lines(folded.text()) {
        let own = stack.rsplit(';').map_while(|frame| frame.strip_prefix("forky+0x"));
        let mut addresses = Vec::from_iter(own.map(hex));
        addresses.dedup();
        *found.entry(addresses).or_insert(0) += weight;
    }
    assert!(expected.keys().any(|stack| stack.len() > 2) && !folded.stderr.contains("/forky"));
    assert_eq!(found, expected);
}

#[test]
fn the_firefox_profiler_shows_tiers_and_one_label_for_each_javascript_function() {
    let recording = Recording::open("node26-map");
    let file = recording.run("convert", "-o - --to firefox").stdout;
    let profile = Profile::parse(&file);
    let main = profile.threads().iter().position(|it| it["name"] == "node-MainThread").unwrap();
    let commands = [functions_command(main), format!("thread samples --thread t-{main}")];
    let [functions, samples] = &ask(&file, &commands)[..] else { panic!("an answer is missing") };

    let newer = &recording.expected["jit_from_perf_script"]["rules_newer"];
    for label in counts_of(&newer["top_innermost_js_label"]).keys() {
        let names = list(&functions["functions"]).iter().map(|row| text(&row["name"]));
        let alike = |name: &String| name.ends_with(label) && !name.starts_with("JS:");
        assert_eq!(Vec::from_iter(names.filter(alike)), [label.as_str()]);
    }
    let shown = samples.to_string();
    for tier in
        ["Turbofan (context specialized)", "Turbofan (OSR)", "Turbofan (wasm)", "Liftoff (wasm)"]
    {
        assert!(shown.contains(&format!("\"{tier}\"")), "no {tier} in {shown}");
    }
}
