//! Cuts a trace into parts, each a trace of its own.

mod index;
mod splitter;

use std::num::NonZero;
use std::path::PathBuf;

use serde::Serialize;
use tracemill_engine::output::Folder;

use crate::failure::refusal;
use crate::{InputFormat, Losses, Nanos, OutputFormat, Result, Source};
use index::INDEX;

const PART_PREFIX: &str = "part-";

/// Where to cut.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Cuts {
    /// So that no part has more bytes than this.
    MaxSize(u64),
    /// After each so many nanoseconds.
    Every(NonZero<u64>),
}

/// A folder of parts, and how to write them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitTarget {
    /// The folder. It is made if it is missing, and the parts of an earlier split are replaced.
    pub folder: PathBuf,
    /// Where to cut.
    pub cuts: Cuts,
    /// The parts' format. By default the input's if that can be written, and otherwise `chrome`.
    pub format: Option<OutputFormat>,
}

impl SplitTarget {
    /// Parts in the default format.
    pub fn new(folder: impl Into<PathBuf>, cuts: Cuts) -> Self {
        Self { folder: folder.into(), cuts, format: None }
    }
}

/// One file of a split.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Part {
    /// Its name in the folder.
    pub file: String,
    /// Its first moment, on the trace's clock.
    pub start_ns: Nanos,
    /// The first moment that it does not have, or the trace's last.
    pub end_ns: Nanos,
    /// Its size in bytes.
    pub size: u64,
}

/// What a split did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitReport {
    /// The input's format.
    pub format: InputFormat,
    /// In time order, as in the folder's `index.json`.
    pub parts: Vec<Part>,
    /// What was lost or repaired.
    pub losses: Losses,
    /// Remarks on the result.
    pub advice: Vec<String>,
}

impl Source {
    /// Cuts the trace into parts. They appear together with their index, or not at all.
    pub fn split(&self, target: &SplitTarget) -> Result<SplitReport> {
        self.read(|context, reading| {
            let earlier = index::earlier_parts(&target.folder)?;
            // Only a trial, so that a kill during the long read leaves nothing.
            drop(Folder::create(&target.folder)?);
            reading.follow_flows(target.format.is_none_or(|format| format.appetite().events));
            reading.timeline()?;
            let (input_format, inputs) = (reading.format(), reading.inputs());
            let own = OutputFormat::ALL
                .iter()
                .copied()
                .find(|format| format.name() == input_format.name());
            let format = target.format.or(own).unwrap_or(OutputFormat::Chrome);
            let folder = Folder::create(&target.folder)?;
            let parts = splitter::write(context, target, &folder, format, reading.timeline()?)?;
            if parts.is_empty() {
                let advice =
                    context.advice().pop().unwrap_or_else(|| "the trace has no events".into());
                return Err(refusal(&target.folder, format!("there would be no parts: {advice}")));
            }
            index::write(context, &folder, format, &parts)?;
            let names = Vec::from_iter(parts.iter().map(|part| &*part.file));
            let stale = Vec::from_iter(
                earlier
                    .iter()
                    .map(String::as_str)
                    .filter(|name| names.binary_search(name).is_err()),
            );
            folder.publish(&[&names[..], &[INDEX]].concat(), &stale, &inputs)?;
            Ok(SplitReport {
                format: input_format,
                parts,
                losses: context.losses(),
                advice: context.advice(),
            })
        })
    }
}
