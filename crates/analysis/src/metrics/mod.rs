//! Figures under labels, as Fuchsia's publisher of performance results takes them.

mod catalogue;
mod list;

use serde::Serialize;
use tracemill_engine::{Context, Error, Result};
use tracemill_model::Losses;

use crate::Figures;
pub use list::MetricList;

/// A figure with a label.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Metric {
    /// It has only the characters that the publisher allows.
    pub label: String,
    /// As the publisher spells it.
    pub unit: String,
    /// The figure.
    pub value: f64,
}

/// All metrics of a trace.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// How many there are, listed or not.
    pub metric_count: usize,
    /// Those of the processors, counters, slices, spans and functions.
    pub metrics: Vec<Metric>,
    /// What was lost or repaired in reading.
    pub losses: Losses,
    /// Remarks on the result.
    pub advice: Vec<String>,
}

/// An entry of a `fuchsiaperf.json`.
#[derive(Serialize)]
pub struct Entry<'a> {
    label: String,
    test_suite: &'a str,
    unit: String,
    /// Of several, the publisher would drop the first and average the rest.
    values: [f64; 1],
}

/// `text`, with `_` for each character that the publisher refuses.
fn label(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && !r" _/.:=+<>\-".contains(c), "_")
}

impl Figures {
    /// Lists up to `limit` of its metrics.
    pub fn metrics(self, context: &Context, limit: usize) -> Metrics {
        let (mut metrics, mut metric_count) = (Vec::new(), 0);
        catalogue::visit(context, self, &mut |name, unit, value| {
            metric_count += 1;
            if metrics.len() < limit {
                metrics.push(Metric { label: label(name), unit: unit.into(), value });
            }
        });
        Metrics { metric_count, metrics, losses: context.losses(), advice: context.advice() }
    }

    /// The metrics of `list`, in its order. `input` is what an error calls the trace.
    pub fn entries<'a>(
        self,
        context: &Context,
        list: &'a MetricList,
        input: &str,
    ) -> Result<Vec<Entry<'a>>> {
        let mut found = hashbrown::HashMap::<_, Vec<_>>::new();
        found.extend(list.requests.iter().map(|request| (label(&request.name), Vec::new())));
        catalogue::visit(context, self, &mut |name, unit, value| {
            if let Some(found) = found.get_mut(&label(name)) {
                found.push((name.to_owned(), unit, value));
            }
        });

        let (mut entries, mut missing) = (Vec::new(), Vec::new());
        let refusal = |reason| Error::Unusable { name: input.into(), reason };
        for request in &list.requests {
            let label = label(&request.name);
            let mut matches = Vec::from_iter(&found[&label]);
            if label != request.name || matches.iter().any(|(name, ..)| *name == request.name) {
                matches.retain(|(name, ..)| *name == request.name);
            }
            match matches[..] {
                [] if request.is_optional => {}
                [] => missing.push(format!("{:?}", request.name)),
                [&(_, unit, value)] => {
                    let unit = request.unit.as_deref().unwrap_or(unit).into();
                    entries.push(Entry {
                        label,
                        test_suite: &request.suite,
                        unit,
                        values: [value],
                    });
                }
                [(first, ..), (second, ..), ..] => {
                    return Err(refusal(match first == second {
                        true => format!(
                            "several series are {first:?}; choose one with --process or --category"
                        ),
                        false => format!(
                            "both {first:?} and {second:?} have the label {label:?}; ask for one of those"
                        ),
                    }));
                }
            }
        }
        if missing.is_empty() {
            return Ok(entries);
        }
        let cause = context.losses().damage().map(|damage| format!(". It is damaged: {damage}"));
        Err(refusal(format!(
            "it has no metric {}; `tracemill top --metrics --limit 0` lists those that it has, and ` [optional]` after a label lets that be absent{}",
            missing.join(", "),
            cause.unwrap_or_default()
        )))
    }
}
