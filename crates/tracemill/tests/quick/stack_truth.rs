//! Call trees and profiles of generated traces hold the generator's truth, whatever the resources.

use std::collections::BTreeMap;

use tracemill::{OutputFormat, Source, Target};
use tracemill_bench::{Shape, Truth};

use crate::support::{
    INPUT, Marker, Profile, Run, Sandbox, assert_same, convert, counter_key, folded_lines,
    generated, list, stack_weights, text, top, top_weights, true_weights,
};

/// Several chunks, and for most shapes more than one segment.
const SIZE: u64 = 600 << 10;

#[test]
fn top_has_the_true_weights_and_counts() {
    for shape in Shape::ALL.into_iter().chain(Shape::ODD) {
        let (trace, truth) = generated(shape, 2 << 20);
        let top = top(&trace, "--json --limit 0").exits(0).json();
        assert_same(&shape.to_string(), top_weights(&top), true_weights(&truth));
        if shape == Shape::Profile {
            assert_eq!(top["samples"], truth.counts.samples);
        } else {
            let counts = list(&top["functions"])
                .iter()
                .map(|row| (text(&row["name"]), row["self_samples"].as_u64().unwrap()));
            assert_same(
                "counts",
                BTreeMap::from_iter(counts),
                truth.slices.into_iter().map(|(name, of)| (name, of.count)),
            );
        }
    }
}

#[test]
fn folded_stacks_have_the_true_weights() {
    // The names of the other shape need changes to fit the format.
    for shape in [Shape::System, Shape::Calls, Shape::Profile, Shape::Stacks] {
        let (trace, truth) = generated(shape, SIZE / 2);
        let folded = convert(&trace, "folded").exits(0);
        let text = folded.text().replace('\u{2060}', "");
        assert_same(&shape.to_string(), stack_weights(folded_lines(&text)), true_weights(&truth));
    }
}

fn check_markers(profile: &Profile, truth: &Truth) {
    let length = |marker: &Marker| marker.end.unwrap() - marker.start;
    let (mut slices, mut others) = (BTreeMap::<_, (u64, u64)>::new(), BTreeMap::<_, u64>::new());
    for thread in profile.threads() {
        let mut running = 0;
        for marker in profile.markers(thread) {
            match marker.data["type"].as_str().unwrap() {
                "Slice" => {
                    let sums = slices.entry(marker.name.clone()).or_default();
                    *sums = (sums.0 + 1, sums.1 + length(&marker));
                }
                "Running" if marker.data["incomplete"] == true => {}
                "Running" => running += length(&marker),
                "Event" if marker.end.is_some() => *others.entry("Span".into()).or_default() += 1,
                "Event" if thread["name"] == "Async spans" => {}
                other => *others.entry(other.to_owned()).or_default() += 1,
            }
        }
        if let Some(known) = thread["tid"].as_u64().map(|tid| &truth.threads[&tid]) {
            assert_eq!((text(&thread["name"]), running), (known.name.clone(), known.running_ns));
            assert_eq!(thread["processName"], truth.processes[&known.pid]);
        }
    }
    assert_same(
        "slices",
        slices,
        truth.slices.iter().map(|(name, of)| (name.clone(), (of.count, of.duration_ns))),
    );
    let found =
        ["Event", "Span", "Flow", "Message"].map(|kind| others.get(kind).copied().unwrap_or(0));
    let counts = truth.counts;
    assert_eq!(found, [counts.instants, counts.async_spans, counts.flow_events, counts.logs]);
}

#[test]
fn profiles_have_the_true_weights_markers_and_counters() {
    for shape in Shape::ALL {
        let (trace, truth) = generated(shape, SIZE);
        let profile = Profile::of(&trace);
        let mut stacks = BTreeMap::<String, u64>::new();
        for sample in profile.threads().iter().flat_map(|thread| profile.samples(thread)) {
            *stacks.entry(sample.stack).or_default() += sample.weight;
        }
        let weights = stack_weights(stacks.iter().map(|(stack, &weight)| (&**stack, weight)));
        assert_same(&shape.to_string(), weights, true_weights(&truth));
        check_markers(&profile, &truth);

        let found = profile.counters().into_iter().map(|(key, points)| {
            (key, (points.len() as u64, points.iter().map(|point| point.1).sum::<f64>()))
        });
        let expected =
            truth.counters.iter().map(|series| (counter_key(series), (series.count, series.sum)));
        assert_same("counters", found, BTreeMap::from_iter(expected));
    }
}

#[test]
fn any_thread_count_budget_or_pipe_gives_the_same_bytes() {
    use OutputFormat::{Firefox, FirefoxJslb, Flamegraph, Folded};
    for shape in [Shape::System, Shape::Calls, Shape::Profile] {
        let (trace, _) = generated(shape, SIZE);
        let sandbox = Sandbox::new(&trace);
        for format in [Firefox, FirefoxJslb, Folded, Flamegraph] {
            let run = |flags: &str| {
                let arguments = format!("convert {flags} -o - --to {}", format.name());
                sandbox.tracemill(&arguments).run_piped(&trace).exits(0).stdout
            };
            let first = run("in.fxt --threads 1");
            assert!(run("- --threads 5") == first, "{shape} to {format:?} from a pipe");
            // Only the library takes a budget so small that this trace spills.
            let mut source = Source::new(sandbox.path(INPUT));
            source.resources.memory = 32 << 10;
            source.convert(&Target::new(sandbox.path("out"), format)).unwrap();
            assert!(sandbox.read("out") == first, "{shape} to {format:?} when it spills");
        }
    }
}
