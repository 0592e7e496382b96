//! Properties of the generated traces that are not FXT.

use serde_json::Value;
use tracemill_bench::{Format, Truth, Workload, generate};

fn trace(workload: impl Into<Workload<'static>>, seed: u64, size_bytes: u64) -> (Vec<u8>, Truth) {
    let mut bytes = Vec::new();
    let truth = generate(workload, seed, size_bytes, &mut bytes).unwrap();
    (bytes, truth)
}

fn json(workload: impl Into<Workload<'static>>, size_bytes: u64) -> (Value, Truth) {
    let (bytes, truth) = trace(workload, 1, size_bytes);
    (serde_json::from_slice(&bytes).unwrap(), truth)
}

fn items<'a>(document: &'a Value, key: &str) -> &'a [Value] {
    document[key].as_array().unwrap()
}

#[test]
fn the_seed_decides_the_bytes() {
    for format in Format::ALL {
        let first = trace(format, 1, 100_000);
        assert!(first == trace(format, 1, 100_000), "{format}");
        assert!(first.0 != trace(format, 2, 100_000).0, "{format}");
    }
}

#[test]
fn sizes_are_close() {
    for format in Format::ALL {
        for size in [0, 10_000, 100_000, 2_000_000] {
            let (bytes, truth) = trace(format, size, size);
            assert_eq!(truth.bytes, bytes.len() as u64);
            assert!(truth.bytes.abs_diff(size) < 8000 + size / 20, "{format}: {}", truth.bytes);
        }
    }
}

#[test]
fn a_cpuprofile_parses_and_steps_back_in_time() {
    let (profile, truth) = json(Format::Cpuprofile, 1_000_000);
    assert_eq!(items(&profile, "samples").len() as u64, truth.counts.samples);
    assert!(items(&profile, "timeDeltas").iter().any(|delta| delta.as_i64().unwrap() < 0));
}

#[test]
fn a_stackprof_dump_parses_and_weighs_its_deltas() {
    let (dump, truth) = json(Format::StackprofJson, 1_000_000);
    let deltas = items(&dump, "raw_timestamp_deltas").iter();
    assert_eq!(
        deltas.map(|delta| delta.as_u64().unwrap() * 1000).sum::<u64>(),
        truth.functions.values().map(|function| function.self_weight).sum::<u64>()
    );
    assert_eq!(dump["gc_samples"], truth.functions["(garbage collection)"].total_samples);
}

#[test]
fn a_chrome_trace_parses_and_ends_what_it_begins() {
    for threads in [1, 12, 300] {
        let (document, Truth { counts, .. }) =
            json(Format::ChromeJson.with_threads(threads), 1_000_000);
        let events = items(&document, "traceEvents");
        let count = |phase| events.iter().filter(|event| event["ph"] == phase).count() as u64;
        assert_eq!([count("X") + count("B"), count("X") + count("E")], [counts.slices; 2]);
        assert_eq!([count("b"), count("e")], [counts.async_spans; 2]);
        assert_eq!([count("s"), count("f")], [counts.flow_arrows; 2]);
        assert_eq!([count("I"), count("C")], [counts.instants, counts.counters]);
    }
}
