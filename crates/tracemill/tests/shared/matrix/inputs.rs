//! Small inputs of each format, with totals that tracemill had no part in.

use std::fs;

use serde_json::Value;
use tracemill::InputFormat;
use tracemill_bench::{Format, Shape, Workload};

use super::Totals;
use crate::shared;
use crate::support::{generated, list, number, summed_weights, text};

#[derive(Default)]
pub struct Input {
    pub bytes: Vec<u8>,
    /// In nanoseconds.
    pub slices: Totals,
    /// By weight.
    pub samples: Totals,
    /// The same, by number.
    pub counts: Totals,
    /// Whether the samples are FXT's own records.
    pub has_backtraces: bool,
}

pub fn of(format: InputFormat) -> Vec<Input> {
    match format.name() {
        "fxt" => {
            vec![generate(Shape::Calls.with_threads(2)), generate(Shape::Profile.with_threads(2))]
        }
        "chrome" => vec![generate(Format::ChromeJson.with_threads(2))],
        "fuchsia-json" => vec![from_trace2json()],
        "cpuprofile" => vec![generate(Format::Cpuprofile)],
        "stackprof" => vec![generate(Format::Stackprof)],
        "profilo" => vec![generate(Format::Profilo.with_threads(2))],
        "perf" => vec![from_perf()],
        "perf-script" => vec![generate(Format::PerfScript.with_threads(2))],
        "pprof" => vec![generate(Format::Pprof)],
        "folded" => vec![generate(Format::Folded)],
        other => panic!("the matrix has no input in the format {other}"),
    }
}

fn generate(workload: impl Into<Workload<'static>>) -> Input {
    let (bytes, truth) = generated(workload, 40_000);
    let slices = truth.slices.iter().map(|(name, of)| (name.clone(), of.self_ns, of.total_ns));
    let frames =
        truth.frames.iter().map(|(name, of)| (name.clone(), of.self_samples, of.total_samples));
    let functions = truth.functions.iter();
    let weights =
        functions.clone().map(|(name, of)| (name.clone(), of.self_weight, of.total_weight));
    let counts = functions.map(|(name, of)| (name.clone(), of.self_samples, of.total_samples));
    Input {
        bytes,
        slices: Totals::of(summed_weights(slices)),
        samples: Totals::of(summed_weights(weights.chain(frames.clone()))),
        counts: Totals::of(summed_weights(counts.chain(frames))),
        has_backtraces: !truth.frames.is_empty(),
    }
}

fn unpacked(name: &str) -> Vec<u8> {
    zstd::decode_all(fs::File::open(shared(&format!("corpus/{name}.zst"))).unwrap()).unwrap()
}

/// Its slices are complete events, none inside another.
fn from_trace2json() -> Input {
    let bytes = unpacked("fxt/fuchsia-example-benchmark.expected.json");
    let document: Value = serde_json::from_slice(&bytes).unwrap();
    let slices = list(&document["traceEvents"]).iter().filter(|row| row["ph"] == "X").map(|row| {
        let nanos = (number(&row["dur"]) * 1000.0).round() as u64;
        (text(&row["name"]), nanos, nanos)
    });
    Input { slices: Totals::of(summed_weights(slices)), bytes, ..Input::default() }
}

/// The periods are those that `perf script` prints. Names would need the recorded binaries.
fn from_perf() -> Input {
    let script = String::from_utf8(unpacked("perf/cpp-fork/cpp-fork.script.txt")).unwrap();
    let headers = script.lines().filter_map(|line| line.trim_end().strip_suffix(" cpu-clock:"));
    let periods =
        Vec::from_iter(headers.map(|it| it.rsplit(' ').next().unwrap().parse::<u64>().unwrap()));
    let [samples, counts] = [periods.iter().sum(), periods.len() as u64]
        .map(|whole| Totals { whole, ..Totals::default() });
    Input {
        bytes: unpacked("perf/cpp-fork/cpp-fork.perf.data"),
        samples,
        counts,
        ..Input::default()
    }
}
