//! The Firefox Profiler reads back the right call trees, markers and counters from both containers.

use std::collections::BTreeMap;

use tracemill_bench::{Shape, generate};

use crate::corpus;
use crate::firefox_viewer::{ask, functions_command, shown_weights};
use crate::support::{
    CONTAINERS, Profile, Weights, assert_same, convert, counter_key, list, millis_as_nanos, number,
    text, top, top_weights, true_weights,
};

/// A marker's start, length, name and category.
type MarkerRow = (u64, Option<u64>, String, String);

/// What the viewer shows of all threads together.
struct Shown {
    weights: Weights,
    markers: Vec<MarkerRow>,
    /// The number of values and the last one, by pid and name.
    counters: BTreeMap<(String, String), (usize, f64)>,
}

fn show(file: &[u8], profile: &Profile) -> Shown {
    let handles = Vec::from_iter((0..profile.threads().len()).map(|index| format!("t-{index}")));
    let threads = profile.threads().iter().enumerate();
    let weighted = threads.filter(|(_, thread)| thread["samples"]["length"] != 0);
    let markers = format!("thread markers --thread {} --list --limit 0", handles.join(","));
    let functions = weighted.map(|(index, _)| functions_command(index));
    let answers =
        ask(file, &Vec::from_iter([markers, "counter list".into()].into_iter().chain(functions)));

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
        weights: shown_weights(&answers[2..]),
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
    CONTAINERS.map(check_container)
}

/// The weights expected here are themselves compared with Perfetto's.
#[test]
fn the_corpus_reads_back() {
    let mut counters = 0;
    for name in corpus::names() {
        let mut trace = corpus::read(&format!("{name}.fxt"));
        // Each thread takes a question of its own, and this file has 200 that are alike.
        if name == "fxt-cpp-table-wrap" {
            trace =
                convert(&trace, "fxt --thread 1000 --thread 1128 --thread 1199").exits(0).stdout;
        }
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
