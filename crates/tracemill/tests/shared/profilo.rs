//! The Profilo corpus gives what its expected files say, in each output and in the real viewer.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::firefox_viewer::{ask, functions_command, shown_weights};
use crate::shared;
use crate::support::{
    Outcome, Profile, Run, Sandbox, V8Profile, Weights, assert_same, list, millis_as_nanos, nanos,
    text, top, top_weights,
};

/// A trace, and what is expected of its one process.
struct Case {
    name: String,
    sandbox: Sandbox,
    expected: Value,
}

/// A start, an end, a name, and whether an end is missing. Times are on the trace's own clock.
type Block = (i64, i64, String, bool);

/// What one output shows of a thread.
#[derive(Default)]
struct Shown {
    blocks: Vec<Block>,
    /// Each sample's time and stack, in time order.
    samples: Vec<(i64, String)>,
}

fn read(name: &str) -> Vec<u8> {
    fs::read(shared(&format!("corpus/profilo/{name}"))).unwrap()
}

fn expected(name: &str) -> Value {
    serde_json::from_slice(&read(&format!("{name}.expected.json"))).unwrap()
}

/// Zero for a count that is left out.
fn int(value: &Value) -> i64 {
    value.as_i64().unwrap_or_default()
}

fn block_name(name: &Value) -> String {
    name.as_str().filter(|name| !name.is_empty()).unwrap_or("(unnamed)").into()
}

fn cases() -> Vec<Case> {
    let files = fs::read_dir(shared("corpus/profilo/faults")).unwrap();
    let files = files.map(|file| format!("faults/{}", file.unwrap().file_name().display()));
    let mut names = Vec::from_iter(files.filter(|name| name.ends_with(".txt")));
    assert!(names.len() >= 17, "the corpus has shrunk to {names:?}");
    names.extend(["demo-android6.log", "writer-modern.log"].map(Into::into));
    names.iter().map(|name| Case::new(name)).collect()
}

impl Case {
    fn new(name: &str) -> Self {
        let (sandbox, expected) = (Sandbox::new(&read(name)), expected(name));
        assert_eq!(list(&expected["processes"]).len(), 1);
        Self { name: name.into(), sandbox, expected: expected["processes"][0].clone() }
    }

    fn run(&self, command: &str, flags: &str) -> Outcome {
        let code = if self.name.contains("truncated") { 3 } else { 0 };
        self.sandbox.tracemill(&format!("{command} in.fxt {flags}")).run().exits(code)
    }

    fn convert(&self, format: &str) -> Outcome {
        self.run("convert", &format!("-o - --to {format}"))
    }

    fn threads(&self) -> &[Value] {
        list(&self.expected["threads"])
    }

    fn sum(&self, keys: &[&str]) -> i64 {
        self.threads().iter().flat_map(|thread| keys.iter().map(|key| int(&thread[key]))).sum()
    }

    fn frame_name(&self, id: &str) -> String {
        self.expected["framework_names"][id].as_str().unwrap_or(id).into()
    }

    fn check_samples(&self, weights: &Weights, name: impl Fn(&str) -> String) {
        for (key, is_self) in [("top_self", true), ("top_total", false)] {
            for row in list(&self.expected[key]) {
                let (own, total) = weights[&name(&text(&row["frame"]))];
                assert_eq!(row["samples"], if is_self { own } else { total }, "{}", self.name);
            }
        }
    }

    fn check_totals<'a>(&self, blocks: impl Iterator<Item = (&'a str, i64)>) {
        let mut totals = BTreeMap::<_, [i64; 2]>::new();
        for (name, length) in blocks {
            let [count, total] = totals.entry(name).or_default();
            (*count, *total) = (*count + 1, *total + length);
        }
        for row in list(&self.expected["top_blocks_by_total"]) {
            let expected = ["count", "total_ns"].map(|key| int(&row[key]));
            assert_eq!(totals[&*block_name(&row["name"])], expected, "{}: {row}", self.name);
        }
    }

    fn check_threads(&self, mut shown: BTreeMap<i64, Shown>) {
        let blocks = shown.values().flat_map(|thread| &thread.blocks);
        self.check_totals(blocks.map(|(start, end, name, _)| (&**name, end - start)));
        for thread in self.threads() {
            let what = format!("{}, thread {}", self.name, thread["tid"]);
            let Shown { blocks, samples } = shown.remove(&int(&thread["tid"])).unwrap_or_default();
            check_blocks(&what, blocks, thread);
            let [java, others @ ..] =
                ["stacks", "js_stacks", "native_stacks"].map(|key| int(&thread[key]));
            assert_eq!(samples.len() as i64, java + others.iter().sum::<i64>(), "{what}");
            if let Some(first) = thread.get("first_stack") {
                let ids = text(&first["root_first"]);
                let stack = Vec::from_iter(ids.split(' ').map(|id| self.frame_name(id))).join(";");
                let found = samples.iter().find(|(time, _)| first["time_ns"] == *time);
                assert_eq!(found.unwrap().1, stack, "{what}");
            }
            if others == [0, 0] {
                // A framework's name has a semicolon of its own.
                let frames = samples.iter().flat_map(|(_, stack)| stack.split(';'));
                let frames = frames.filter(|part| !part.starts_with('L')).count();
                assert_eq!(thread["stack_frames"], frames, "{what}");
            }
        }
        assert!(shown.is_empty(), "{}: threads {:?}", self.name, shown.keys());
    }
}

fn check_blocks(what: &str, mut blocks: Vec<Block>, thread: &Value) {
    blocks.sort_by_key(|&(start, end, ..)| (start, -end));
    let (mut ends, mut depths) = (Vec::new(), Vec::new());
    for &(_, end, ..) in &blocks {
        ends.retain(|&outer| outer >= end);
        depths.push(ends.len());
        ends.push(end);
    }
    let found = json!([
        blocks.len(),
        blocks.iter().map(|(start, end, ..)| end - start).sum::<i64>(),
        depths.iter().filter(|&&depth| depth == 0).count(),
        depths.iter().max(),
    ]);
    let keys = ["blocks", "sum_block_ns", "top_level_blocks", "max_block_depth"];
    assert_eq!(found, json!(keys.map(|key| &thread[key])), "{what}");
    for row in thread.get("first_blocks").map_or(&[][..], list) {
        let (start, end) = (int(&row["begin_ns"]), int(&row["end_ns"]));
        let block = (start, end, block_name(&row["name"]), row.get("missing").is_some());
        let depth = blocks.iter().position(|found| *found == block).map(|index| depths[index]);
        assert_eq!(json!(depth), row["depth"], "{what}: {row}");
    }
}

#[test]
fn info_has_the_headers_bounds_threads_and_counts() {
    for case in cases() {
        let (info, expected) = (case.run("info", "--json").json(), &case.expected);
        assert_eq!(
            json!(["format", "metadata", "start_ns", "end_ns"].map(|key| &info[key])),
            json!(["profilo", expected["headers"], expected["begin_ns"], expected["end_ns"]]),
        );
        let thread = |row: &Value| ["tid", "name", "priority"].map(|key| row[key].clone());
        let threads = list(&info["threads"]).iter().map(thread);
        assert_same(&case.name, threads, case.threads().iter().map(thread));
        assert_eq!(
            ["slices", "counters", "samples"].map(|kind| int(&info["counts"][kind])),
            [
                case.sum(&["blocks"]),
                case.sum(&["counter_points", "cpu_counter_points"]),
                case.sum(&["stacks", "js_stacks", "native_stacks"]),
            ],
            "{}",
            case.name
        );
        // Every other type of line is a category of events.
        let consumed = ["STRING_", "MARK_", "IO_", "BINDER_", "TRACE_THREAD_"];
        for (kind, count) in expected["line_counts"].as_object().unwrap() {
            if !consumed.iter().any(|start| kind.starts_with(start)) && !kind.contains("FRAME") {
                let category = json!({"name": kind, "events": count});
                assert!(list(&info["categories"]).contains(&category), "{}: {kind}", case.name);
            }
        }
    }
}

#[test]
fn top_has_the_samples_and_blocks_also_by_way_of_chrome() {
    for case in cases() {
        let chrome = case.convert("chrome").stdout;
        let weights = |source| {
            let flags = format!("--json --limit 0 --stacks {source}");
            let weights = top_weights(&case.run("top", &flags).json());
            assert_same(&case.name, &top_weights(&top(&chrome, &flags).json()), &weights);
            weights
        };
        if case.sum(&["stacks"]) > 0 {
            case.check_samples(&weights("samples"), |id| case.frame_name(id));
        }
        if case.sum(&["sum_block_ns"]) > 0 {
            let weights = weights("slices");
            // Unnamed blocks nest in each other, which a total counts once.
            for row in list(&case.expected["top_blocks_by_total"]) {
                let total = weights[&block_name(&row["name"])].1;
                assert!(row["total_ns"] == total || row["name"] == "", "{}: {row}", case.name);
            }
        }
    }
}

#[test]
fn chrome_has_each_threads_blocks_samples_and_counters() {
    for case in cases() {
        let (events, mut shown) = (case.convert("chrome").events(), BTreeMap::<_, Shown>::new());
        for row in events.iter().filter(|row| row["ph"] == "X") {
            let (start, incomplete) = (nanos(&row["ts"]), row["args"]["incomplete"] == true);
            let block = (start, start + nanos(&row["dur"]), text(&row["name"]), incomplete);
            shown.entry(int(&row["tid"])).or_default().blocks.push(block);
        }
        for profile in V8Profile::all(&events) {
            let samples = profile.samples.into_iter().map(|it| (it.time as i64 * 1000, it.stack));
            shown.entry(int(&profile.head["tid"])).or_default().samples.extend(samples);
        }
        case.check_threads(shown);

        let points = Vec::from_iter(events.iter().filter(|row| row["cat"] == "COUNTER"));
        for thread in case.threads() {
            let own = || points.iter().filter(|row| row["tid"] == thread["tid"]);
            assert_eq!(thread["counter_points"], own().count(), "{}", case.name);
            let last = own().max_by_key(|row| nanos(&row["ts"]));
            let last =
                last.map(|row| json!([row["name"], nanos(&row["ts"]), row["args"]["value"]]));
            let expected = thread.get("last_counter").map(|last| {
                json!([counter_name(&last["id"].to_string()), last["time_ns"], last["value"]])
            });
            assert_eq!(last, expected, "{}", case.name);
        }
    }
}

/// From the table in the format's description.
fn counter_name(id: &str) -> String {
    let description = fs::read_to_string(shared("formats/profilo.md")).unwrap();
    let mut words = description.split([' ', '|', ',']).filter(|word| !word.is_empty());
    words.find(|word| *word == id);
    words.next().expect("the description names the counter").into()
}

/// Checks the names of series, each with its number of values.
fn check_counters(case: &Case, series: impl Iterator<Item = (String, usize)>) {
    let mut counts = BTreeMap::<String, i64>::new();
    for (name, count) in series.filter(|(name, _)| !name.contains(" core ")) {
        *counts.entry(name.split(' ').next().unwrap().into()).or_default() += count as i64;
    }
    let expected = case.expected["points_by_counter_id"].as_object().unwrap().iter();
    let expected = BTreeMap::from_iter(expected.map(|(id, count)| (counter_name(id), int(count))));
    assert_same(&case.name, counts, expected);
}

#[test]
fn firefox_has_each_threads_blocks_samples_and_counters() {
    for case in cases() {
        let profile = Profile::parse(&case.convert("firefox").stdout);
        let mut shown = BTreeMap::<_, Shown>::new();
        let time = |time: u64| int(&case.expected["begin_ns"]) + time as i64;
        for thread in profile.threads() {
            let tid = thread["tid"].to_string();
            let tid = tid.trim_matches('"').trim_end_matches("-samples").parse().unwrap();
            let Shown { blocks, samples } = shown.entry(tid).or_default();
            blocks.extend(profile.markers(thread).into_iter().filter_map(|it| {
                Some((time(it.start), time(it.end?), it.name, it.data["incomplete"] == true))
            }));
            if thread["samples"]["weightType"] == "samples" {
                let all = profile.samples(thread).into_iter();
                samples.extend(all.map(|sample| (time(sample.time), sample.stack)));
            }
        }
        case.check_threads(shown);
        let series = profile.counters().into_iter();
        check_counters(&case, series.map(|((_, name), points)| (name, points.len())));
    }
}

#[test]
fn the_viewer_reads_back_the_real_trace_and_the_one_with_an_apk() {
    let methods = &expected("writer-modern.apk")["method_index"];
    for case in ["demo-android6.log", "writer-modern.log"].map(Case::new) {
        case.sandbox.write("app.apk", read("writer-modern.apk"));
        let file = case.run("convert", "-o - --to firefox --symbols app.apk").stdout;
        let profile = Profile::parse(&file);
        let handles = Vec::from_iter((0..profile.threads().len()).map(|at| format!("t-{at}")));
        let markers = format!("thread markers --thread {} --list --limit 0", handles.join(","));
        let threads = profile.threads().iter().enumerate();
        let sampled = threads.filter(|(_, thread)| thread["samples"]["weightType"] == "samples");
        let functions = sampled.map(|(index, _)| functions_command(index));
        let commands = [markers, "counter list".into()].into_iter().chain(functions);
        let answers = ask(&file, &Vec::from_iter(commands));

        case.check_totals(list(&answers[0]["flatMarkers"]).iter().filter_map(|row| {
            Some((row["name"].as_str()?, millis_as_nanos(row.get("duration")?) as i64))
        }));
        // The first value is the leading zero.
        let series = |row: &Value| (text(&row["name"]), int(&row["rangeSampleCount"]) as usize - 1);
        check_counters(&case, list(&answers[1]["counters"]).iter().map(series));
        let name = |id: &str| methods[id].as_str().map_or_else(|| case.frame_name(id), Into::into);
        case.check_samples(&shown_weights(&answers[2..]), name);
    }
}
