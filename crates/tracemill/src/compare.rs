//! Compares two builds, each given as a trace or a folder of runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tracemill_analysis::Wanted;
use tracemill_analysis::diff::{Summary, compare};
use tracemill_engine::Context;
use tracemill_engine::output::Output;

use crate::failure::{unreadable, unusable};
use crate::reading::Reading;
use crate::{Compression, Diff, Error, Result, Rules, Source, walk};

/// Where Fuchsia's tools keep a folder for each boot.
const BY_BOOT: &str = "by_boot";

/// The runs of one build, by boot.
pub(crate) struct Side {
    pub(crate) boots: Vec<Vec<Summary>>,
    /// The files that are no traces.
    skipped: Vec<PathBuf>,
}

impl Side {
    pub(crate) fn of_one(run: Summary) -> Self {
        Self { boots: vec![vec![run]], skipped: Vec::new() }
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &str> {
        self.boots.iter().flatten().map(|summary| &*summary.run.input)
    }

    pub(crate) fn compared_with(&self, base: &Self, rules: Rules) -> Result<Diff> {
        let mut diff = compare(&base.boots, &self.boots, rules)?;
        for side in [base, self] {
            diff.advice.extend(side.skipped.first().and_then(|first| first.file_name()).map(
                |first| match side.skipped.len() {
                    1 => format!("{} is no trace, and was skipped", first.display()),
                    count => format!(
                        "{count} files are no traces, and were skipped; the first is {}",
                        first.display()
                    ),
                },
            ));
        }
        Ok(diff)
    }
}

impl Source {
    /// Finds what is slower or faster here than in `base`, which is read with the same settings.
    /// Either may be a folder of repeated runs.
    pub fn diff(&self, base: &Path, rules: Rules) -> Result<Diff> {
        self.check_against(base)?;
        let base = self.with_path(base).side()?;
        self.side()?.compared_with(&base, rules)
    }

    /// Refuses now what would otherwise fail only once `base` has been read.
    pub(crate) fn check_against(&self, base: &Path) -> Result<()> {
        if self.path != Path::new("-") {
            return fs::metadata(&self.path).map(drop).map_err(unreadable(&self.path));
        }
        if base != self.path {
            return Ok(());
        }
        let reason = "it can be only one of the sides; save the other as a file".into();
        Err(Error::Unusable { name: "standard input".into(), reason })
    }

    pub(crate) fn summary(&self, context: &Context, reading: &mut Reading<'_>) -> Result<Summary> {
        // Scheduling has no names to select by, and would outweigh what was asked for.
        let wanted =
            Wanted { cpu: !self.selection.has_labels(), ..Wanted::for_comparing(self.grouping) };
        let figures = self.figures(context, reading, wanted)?;
        let mut summary = Summary::new(context, figures, reading.name());
        summary.event = summary.event.map(|event| tracemill_read::bare_event_name(&event).into());
        Ok(summary)
    }

    pub(crate) fn side(&self) -> Result<Side> {
        let summarise =
            |source: &Self| source.read(|context, reading| source.summary(context, reading));
        if !self.path.is_dir() {
            return summarise(self).map(Side::of_one);
        }
        let (mut boots, mut skipped) = (BTreeMap::<PathBuf, Vec<_>>::new(), Vec::new());
        for (path, listed) in walk::files(&self.path, None) {
            // Runs of one boot are not independent, so together they count as one.
            let boot = path
                .ancestors()
                .find(|folder| folder.parent().is_some_and(|above| above.ends_with(BY_BOOT)));
            let boot = boot
                .filter(|&boot| boot != self.path && boot.starts_with(&self.path))
                .unwrap_or(&path);
            match listed.and_then(|()| summarise(&self.with_path(&path))) {
                Ok(run) => boots.entry(boot.into()).or_default().push(run),
                Err(error) if walk::is_bystander(&path, &error) => skipped.push(path),
                Err(error) => return Err(error),
            }
        }
        if boots.is_empty() {
            let reason = "there is no trace in this folder; put each run in a file of its own";
            return Err(unusable(&self.path, reason));
        }
        Ok(Side { boots: boots.into_values().collect(), skipped })
    }

    /// Writes `diff`, which [`Self::diff`] gave, to `path`. It refuses to replace any of its runs.
    pub fn write_diff(&self, diff: &Diff, path: &Path, format: DiffFormat) -> Result<()> {
        let runs = Vec::from_iter(
            diff.base.iter().chain(&diff.new).flat_map(|run| fs::metadata(&run.input)),
        );
        let context = Context::new(self.resources.clone(), None);
        let mut output = Output::create(&context, path, Compression::for_path(path), &runs)?;
        match format {
            DiffFormat::Json => output
                .write(serde_json::to_string_pretty(diff).expect("its keys are text") + "\n")?,
            DiffFormat::Markdown => output.write(crate::text::markdown::of_diff(diff))?,
            DiffFormat::Flamegraph => {
                let nodes = diff.flame.iter().map(|node| (node.depth, &*node.name, node.weights));
                tracemill_write::write_differential_flamegraph(nodes, diff.unit, &mut output)?
            }
        }
        output.close()?.publish()
    }
}

/// A form in which a [`Diff`] can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffFormat {
    /// All its fields.
    Json,
    /// A table, as for a comment on a review.
    Markdown,
    /// A differential flame graph in SVG.
    Flamegraph,
}

impl DiffFormat {
    /// The form that a file's name asks for: `.json`, `.md` or `.svg`.
    pub fn for_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Self::Json),
            "md" => Some(Self::Markdown),
            "svg" => Some(Self::Flamegraph),
            _ => None,
        }
    }
}
