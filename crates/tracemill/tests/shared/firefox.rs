//! The Firefox Profiler reads back the right call trees, markers and counters from both containers.

use std::collections::BTreeMap;

use serde_json::Value;
use tracemill_bench::{Shape, generate};

use crate::support::{
    CONTAINERS, Profile, Run, Sandbox, Weights, assert_same, convert, counter_key, list,
    millis_as_nanos, number, summed_weights, text, top, top_weights, true_weights,
};
use crate::{corpus, shared};

/// A marker's start, length, name and category.
type MarkerRow = (u64, Option<u64>, String, String);

/// What the viewer shows of all threads together.
struct Shown {
    weights: Weights,
    markers: Vec<MarkerRow>,
    /// The number of values and the last one, by pid and name.
    counters: BTreeMap<(String, String), (usize, f64)>,
}

fn ask(file: &[u8], commands: &[String]) -> Vec<Value> {
    let sandbox = Sandbox::new(b"");
    sandbox.write("profile", file);
    let mut oracle = sandbox.command("timeout");
    oracle.arg("300").arg(shared("oracles/firefox-query")).arg("profile").args(commands);
    oracle.run().exits(0).text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn show(file: &[u8], profile: &Profile) -> Shown {
    let handles = Vec::from_iter((0..profile.threads().len()).map(|index| format!("t-{index}")));
    let threads = handles.iter().zip(profile.threads());
    let weighted = Vec::from_iter(threads.filter(|(_, thread)| thread["samples"]["length"] != 0));
    let markers = format!("thread markers --thread {} --list --limit 0", handles.join(","));
    // One thread at a time, since the viewer drops the weights when it merges threads.
    let functions = weighted
        .iter()
        .map(|(handle, _)| format!("thread functions --thread {handle} --include-idle --limit 0"));
    let answers =
        ask(file, &Vec::from_iter([markers, "counter list".into()].into_iter().chain(functions)));

    let weights = answers[2..].iter().flat_map(|answer| {
        let weight = |value| match answer["weightType"].as_str() {
            Some("tracing-ms") => millis_as_nanos(value),
            _ => number(value) as u64,
        };
        list(&answer["functions"]).iter().map(move |row| {
            (text(&row["name"]), weight(&row["selfSamples"]), weight(&row["totalSamples"]))
        })
    });
    let markers = list(&answers[0]["flatMarkers"]).iter().map(|row| {
        (
            millis_as_nanos(&row["start"]),
            row.get("duration").map(millis_as_nanos),
            text(&row["name"]),
            text(&row["category"]),
        )
    });
    let counters = list(&answers[1]["counters"]).iter().map(|row| {
        // The first is the leading zero.
        let values = number(&row["rangeSampleCount"]) as usize - 1;
        (
            (text(&row["pid"]), text(&row["name"])),
            (values, number(list(&row["graph"]).last().unwrap())),
        )
    });
    Shown {
        weights: summed_weights(weights),
        markers: sorted(markers),
        counters: counters.collect(),
    }
}

fn sorted(markers: impl Iterator<Item = MarkerRow>) -> Vec<MarkerRow> {
    let mut markers = Vec::from_iter(markers);
    markers.sort_unstable();
    markers
}

/// Checks that the viewer shows `weights`, and the markers and counters that the file holds.
fn check(what: &str, trace: &[u8], weights: &Weights) -> [Shown; 2] {
    let check_container = |container| {
        let (what, file) = (format!("{what} as {container}"), convert(trace, container).stdout);
        let profile = Profile::parse(&file);
        let shown = show(&file, &profile);
        assert_same(&what, &shown.weights, weights);
        let markers = profile.threads().iter().flat_map(|thread| profile.markers(thread));
        let markers =
            markers.map(|of| (of.start, of.end.map(|end| end - of.start), of.name, of.category));
        assert_same(&what, &shown.markers, &sorted(markers));
        let counters = profile
            .counters()
            .into_iter()
            .map(|(key, points)| (key, (points.len(), points.last().unwrap().1)));
        assert_same(&what, shown.counters.clone(), counters);
        shown
    };
    // Side by side, since each command to the viewer starts a process.
    std::thread::scope(|scope| {
        let checks = CONTAINERS.map(|container| scope.spawn(move || check_container(container)));
        checks.map(|check| check.join().unwrap())
    })
}

/// The weights expected here are themselves compared with Perfetto's.
#[test]
fn the_corpus_reads_back() {
    let mut counters = 0;
    for name in corpus::names() {
        let trace = corpus::read(&format!("{name}.fxt"));
        let weights = top_weights(&top(&trace, "--json --limit 0").json());
        assert!(!weights.is_empty(), "{name}");
        counters += check(&name, &trace, &weights)[0].counters.len();
    }
    assert!(counters > 0, "the corpus has no counter left to compare");
}

#[test]
fn generated_traces_read_back_as_their_truth() {
    for shape in Shape::ALL {
        let mut trace = Vec::new();
        let truth = generate(shape.with_threads(2), 7, 200_000, &mut trace).unwrap();
        for shown in check(&shape.to_string(), &trace, &true_weights(&truth)) {
            for (name, slices) in &truth.slices {
                let lengths = Vec::from_iter(
                    shown.markers.iter().filter(|row| row.2 == *name).filter_map(|row| row.1),
                );
                assert_eq!(
                    (lengths.len() as u64, lengths.iter().sum()),
                    (slices.count, slices.duration_ns),
                    "{shape}: {name}"
                );
            }
            let counts = truth.counters.iter().map(|series| (counter_key(series), series.count));
            assert_same(
                "counters",
                shown.counters.into_iter().map(|(key, (count, _))| (key, count as u64)),
                BTreeMap::from_iter(counts),
            );
        }
    }
}
