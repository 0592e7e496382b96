//! Every input format against every output format: the result's viewer shows the input's totals.

mod inputs;
mod viewers;

use std::panic::catch_unwind;

use tracemill::{InputFormat, OutputFormat};

use crate::support::{Weights, assert_same, info, summed_weights};

/// What some stacks add up to.
#[derive(Clone, Default)]
struct Totals {
    whole: u64,
    /// Those whose weights are known.
    functions: Weights,
}

impl Totals {
    /// Of all functions. Formats differ in what they make of a semicolon and of no name.
    fn of(weights: Weights) -> Self {
        let functions = summed_weights(weights.into_iter().map(|(name, (own, total))| {
            let is_anonymous = name.starts_with("(anonymous)");
            (if is_anonymous { String::new() } else { name.replace(';', ":") }, own, total)
        }));
        Self { whole: functions.values().map(|weights| weights.0).sum(), functions }
    }

    fn and(&self, other: &Self) -> Self {
        let both = self.functions.iter().chain(&other.functions);
        let functions =
            summed_weights(both.map(|(name, &(own, total))| (name.clone(), own, total)));
        Self { whole: self.whole + other.whole, functions }
    }

    fn is_in_proportion_to(&self, other: &Self) -> bool {
        let factor = self.whole.checked_div(other.whole).unwrap_or(0);
        let mut pairs = self.functions.values().zip(other.functions.values());
        self.whole == other.whole * factor && pairs.all(|(own, other)| own.0 == other.0 * factor)
    }

    #[track_caller]
    fn assert_shown(&self, what: &str, shown: Weights) {
        let mut shown = Self::of(shown);
        assert_eq!(shown.whole, self.whole, "{what}");
        shown.functions.retain(|name, _| self.functions.contains_key(name));
        assert_same(what, &shown.functions, &self.functions);
    }
}

#[test]
fn every_viewer_shows_the_totals_of_every_input() {
    let mut failed = Vec::new();
    for &format in InputFormat::ALL {
        for input in inputs::of(format) {
            assert_eq!(info(&input.bytes)["format"], format.name());
            assert!(input.slices.whole + input.samples.whole > 0, "{format} has no stacks");
            for &output in OutputFormat::ALL {
                if catch_unwind(|| viewers::check(&input, output)).is_err() {
                    eprintln!("That was {format} to {output}.");
                    failed.push(format!("{format} to {output}"));
                }
            }
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}
