//! One HTML page about a trace, which needs nothing else.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tracemill_analysis::{Digest, Wanted};
use tracemill_engine::output::Output;

use crate::compare::Side;
use crate::text::diff::{cells, conclusion, name, side};
use crate::{Compression, Diff, Report, Result, Rules, Source};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 5] = [
    include_str!("elements.js"),
    include_str!("table.js"),
    include_str!("timeline.js"),
    include_str!("flame.js"),
    include_str!("page.js"),
];
/// Lists are halved until their JSON fits, or so often that nothing is left of them.
const MOST_DATA: usize = 3 << 20;
const MOST_HALVINGS: usize = 16;
const MOST_CHANGES: usize = 200;
const MOST_RUNS: usize = 20;
const LONGEST_TEXT: usize = 400;
/// JavaScript rounds larger integers.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// What [`Source::report`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Page {
    /// About the trace and the output.
    pub report: Report,
    /// The comparison, if there was a base.
    pub diff: Option<Diff>,
}

impl Source {
    /// Writes one HTML page about the trace to `path`. With `base`, which may be a folder of runs, it
    /// has their comparison too.
    pub fn report(&self, base: Option<&Path>, path: &Path) -> Result<Page> {
        base.map_or(Ok(()), |base| self.check_against(base))?;
        let base = base.map(|base| self.with_path(base).side()).transpose()?;
        self.read(|context, reading| {
            let mut inputs = reading.inputs();
            inputs.extend(base.iter().flat_map(Side::inputs).flat_map(fs::metadata));
            let mut output = Output::create(context, path, Compression::for_path(path), &inputs)?;
            let mut diff = None;
            if let Some(base) = &base {
                reading.keep_inputs()?;
                let own = context.tentatively(|| self.summary(context, reading)).0?;
                let mut rules = Rules::default();
                rules.limit = MOST_CHANGES;
                diff = Some(Side::of_one(own).compared_with(base, rules)?);
            }
            let wanted = Wanted { whole_slices_only: false, instances: 1, counters: true, activity: true, ..Wanted::for_comparing(self.grouping) };
            let digest = Digest::new(context, self.figures(context, reading, wanted)?);
            let about = json!({
                "file": self.path.file_name().filter(|&name| name != "-").map(|name| name.to_string_lossy()),
                "format": reading.format().name(),
                "from": self.format.map(|format| format.name()),
                "event": self.event, "selection": self.selection.to_string(),
                "losses": context.losses(),
                "advice": context.advice(),
                "comparison": diff.as_ref().map(comparison),
            });
            let (head, tail) = PAGE.split_once("<!-- content -->").expect("the page has that place");
            let (data, scripts) = (data(digest, about), SCRIPTS.join("\n"));
            output.write(format!(
                "{head}<style>\n{STYLE}</style>\n<script id=\"data\" type=\"application/json\">{data}</script>\n<script type=\"module\">\n{scripts}</script>{tail}"
            ))?;
            let report = Report::new(context, reading, output.size());
            output.close()?.publish().map(|()| Page { report, diff })
        })
    }
}

/// It leaves out the paths of the runs, since the page is made to be passed on.
fn comparison(diff: &Diff) -> Value {
    let changes = diff.changes.iter().map(|change| {
        json!({"cells": cells(change), "name": name(change), "percent": change.percent, "base": change.base, "new": change.new, "noise": change.noise})
    });
    let gaps = diff.base.iter().filter_map(|run| {
        let file = Path::new(&run.input).file_name()?.to_string_lossy();
        Some(format!("{file}: {}", run.losses.lost_events()?))
    });
    json!({
        "conclusion": conclusion(diff),
        "base": side(&diff.base),
        "new": side(&diff.new),
        "gaps": Vec::from_iter(gaps.take(MOST_RUNS)),
        "advice": diff.advice, "change_count": diff.change_count,
        "changes": Vec::from_iter(changes),
    })
}

/// JSON that cannot end its element.
fn data(mut digest: Digest, about: Value) -> String {
    let mut text = String::new();
    for _ in 0..=MOST_HALVINGS {
        let mut all = json!({"about": about, "digest": digest});
        fit_for_a_browser(&mut all);
        text = all.to_string().replace('<', r"\u003c");
        if text.len() <= MOST_DATA {
            break;
        }
        digest.halve();
    }
    text
}

/// Shortens long texts and lists of subjects, and makes text of the integers that would be rounded.
fn fit_for_a_browser(all: &mut Value) {
    let mut pending = vec![all];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) if text.len() > LONGEST_TEXT => {
                text.truncate(text.floor_char_boundary(LONGEST_TEXT));
                text.push('…');
            }
            Value::Number(number)
                if !number.is_f64()
                    && number.as_f64().is_some_and(|of| of.abs() >= LARGEST_EXACT) =>
            {
                *value = number.to_string().into();
            }
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                if let Some(Value::Array(subjects)) = fields.get_mut("subjects") {
                    subjects.truncate(MOST_RUNS);
                }
                pending.extend(fields.values_mut());
            }
            _ => {}
        }
    }
}
