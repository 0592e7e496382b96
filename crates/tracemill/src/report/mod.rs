//! One HTML page about a trace, which needs nothing else.

mod html;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tracemill_analysis::{Digest, Wanted};
use tracemill_engine::output::Output;

use crate::compare::Side;
use crate::text::diff::{cells, conclusion, gap, name, side};
use crate::{Compression, Diff, Report, Result, Rules, Source};

const MOST_CHANGES: usize = 200;
const MOST_RUNS: usize = 20;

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
                // A reading of its own: a comparison's tree lacks the incomplete slices that the page's has.
                reading.keep_inputs()?;
                let own = context.tentatively(|| self.summary(context, reading)).0?;
                let mut rules = Rules::default();
                rules.limit = MOST_CHANGES;
                diff = Some(Side::of_one(own).compared_with(base, rules)?);
            }
            let wanted = Wanted {
                whole_slices_only: false,
                instances: 1,
                counters: true,
                activity: true,
                ..Wanted::for_comparing(self.grouping)
            };
            let digest = Digest::new(context, self.figures(context, reading, wanted)?);
            let file = self.path.file_name().filter(|&name| name != "-");
            let about = json!({
                "file": file.map(|name| name.to_string_lossy()),
                "format": reading.format().name(),
                "from": self.format.map(|format| format.name()),
                "event": self.event,
                "selection": self.selection.to_string(),
                "losses": context.losses(),
                "advice": context.advice(),
                "comparison": diff.as_ref().map(comparison),
            });
            output.write(html::page(digest, about))?;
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
    let gaps = diff
        .base
        .iter()
        .filter_map(|run| gap(&Path::new(&run.input).file_name()?.to_string_lossy(), run));
    json!({
        "conclusion": conclusion(diff),
        "base": side(&diff.base),
        "new": side(&diff.new),
        "gaps": Vec::from_iter(gaps.take(MOST_RUNS)),
        "advice": diff.advice,
        "change_count": diff.change_count,
        "changes": Vec::from_iter(changes),
    })
}
