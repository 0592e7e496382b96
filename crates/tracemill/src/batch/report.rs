//! What a batch says of each input.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::LossCount;

/// How an input fared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InputStatus {
    /// All its outputs are there.
    Ok,
    /// They are there, with what could be recovered.
    Damaged,
    /// At least one could not be written.
    Failed,
    /// It lay in a folder, and is no trace.
    Skipped,
}

/// What became of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OutputStatus {
    /// This run wrote it.
    Written,
    /// It was up to date.
    Current,
    /// It could not be written. An earlier file of its name is as it was.
    Failed,
}

/// What a batch did with one input.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InputReport {
    /// Its path.
    #[serde(serialize_with = "as_text")]
    pub input: PathBuf,
    /// How it fared.
    pub status: InputStatus,
    /// The name of its format, once that is known.
    pub format: Option<String>,
    /// Its size in bytes.
    pub size: u64,
    /// The time that this run spent on it.
    pub seconds: f64,
    /// Why it failed or was skipped.
    pub error: Option<String>,
    /// One for each product, unless it was skipped or could not be found.
    pub outputs: Vec<OutputReport>,
    /// Each kind of loss that any output has, with the greatest count.
    pub losses: Vec<LossCount>,
}

/// One output of a batch.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OutputReport {
    /// Its path.
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    /// The [name](super::Product::name) of its product.
    pub format: &'static str,
    /// What became of it.
    pub status: OutputStatus,
    /// Its size in bytes, unless it failed.
    pub size: Option<u64>,
    /// Why it failed.
    pub error: Option<String>,
    /// What was lost or repaired, in whichever run wrote it.
    pub losses: Vec<LossCount>,
    /// Remarks on it.
    pub advice: Vec<String>,
}

fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
