//! Self and total weights by function, from each place that has them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tracemill_bench::Truth;

use super::{Outcome, Run, Sandbox, assert_same, list, text};

/// Self and total weight by name. Functions with no weight are left out.
pub type Weights = BTreeMap<String, (u64, u64)>;

/// Runs `tracemill top`.
pub fn top(trace: &[u8], flags: &str) -> Outcome {
    Sandbox::new(trace).tracemill(&format!("top in.fxt {flags}")).run()
}

/// What `tracemill info --json` says of a sound trace.
#[track_caller]
pub fn info(trace: &[u8]) -> Value {
    Sandbox::new(trace).tracemill("info in.fxt --json").run().exits(0).json()
}

/// Checks that two traces have the same call trees, and returns how many samples and slices.
#[track_caller]
pub fn same_top(original: &[u8], converted: &[u8]) -> u64 {
    let compare = |source| {
        let [original, converted] = [original, converted].map(|trace| {
            top(trace, &format!("--json --limit 0 --tree --allow-damage --stacks {source}"))
                .exits(0)
                .json()
        });
        for key in ["functions", "tree"] {
            assert_same(key, list(&converted[key]), list(&original[key]));
        }
        assert_eq!(
            [&converted["total"], &converted["samples"]],
            [&original["total"], &original["samples"]]
        );
        assert!(original["samples"] == 0 || converted["unit"] == original["unit"]);
        original["samples"].as_u64().unwrap()
    };
    compare("samples") + compare("slices")
}

/// The stack and weight on each line of folded text.
pub fn folded_lines(folded: &str) -> impl Iterator<Item = (&str, u64)> {
    let lines = folded.lines().map(|line| line.rsplit_once(' ').expect("a line has a weight"));
    lines.map(|(stack, weight)| (stack, weight.parse().unwrap()))
}

/// Adds up rows of a name, a self weight and a total.
pub fn summed_weights(rows: impl IntoIterator<Item = (String, u64, u64)>) -> Weights {
    let mut weights = Weights::new();
    for (name, own, total) in rows.into_iter().filter(|&(.., total)| total > 0) {
        let sums = weights.entry(name).or_default();
        *sums = (sums.0 + own, sums.1 + total);
    }
    weights
}

/// Of stacks whose frames are joined by semicolons. Recursion counts once.
pub fn stack_weights<'a>(stacks: impl IntoIterator<Item = (&'a str, u64)>) -> Weights {
    summed_weights(stacks.into_iter().flat_map(|(stack, weight)| {
        let leaf = stack.rsplit(';').next();
        let names = BTreeSet::from_iter(stack.split(';')).into_iter();
        names.map(move |name| (name.into(), if Some(name) == leaf { weight } else { 0 }, weight))
    }))
}

/// Of what `top --json` prints.
pub fn top_weights(top: &Value) -> Weights {
    summed_weights(list(&top["functions"]).iter().map(|row| {
        (text(&row["name"]), row["self"].as_u64().unwrap(), row["total"].as_u64().unwrap())
    }))
}

/// Of a generated trace's samples, or of its slices if it has none.
pub fn true_weights(truth: &Truth) -> Weights {
    let weights = if truth.frames.is_empty() {
        summed_weights(
            truth.slices.iter().map(|(name, of)| (name.clone(), of.self_ns, of.total_ns)),
        )
    } else {
        let frames = truth.frames.iter();
        summed_weights(frames.map(|(name, of)| (name.clone(), of.self_samples, of.total_samples)))
    };
    assert!(!weights.is_empty(), "the trace is too small to hold a stack");
    weights
}
