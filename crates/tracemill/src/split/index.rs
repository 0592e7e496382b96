//! The file that lists a split's parts.

use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use tracemill_engine::Context;
use tracemill_engine::output::{Folder, Output};

use super::{PART_PREFIX, Part};
use crate::failure::refusal;
use crate::{OutputFormat, Result};

pub(super) const INDEX: &str = "index.json";

#[derive(Deserialize)]
struct Index {
    parts: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    file: String,
}

/// The files that an earlier split left in `folder`.
pub(super) fn earlier_parts(folder: &Path) -> Result<Vec<String>> {
    let Ok(text) = std::fs::read(folder.join(INDEX)) else { return Ok(Vec::new()) };
    let is_ours = |part: &Listed| part.file.starts_with(PART_PREFIX) && !part.file.contains('/');
    match serde_json::from_slice(&text) {
        Ok(Index { parts }) if parts.iter().all(is_ours) => {
            Ok(parts.into_iter().map(|part| part.file).collect())
        }
        _ => {
            let reason = format!("it has an {INDEX} that no split wrote; choose another folder");
            Err(refusal(folder, reason))
        }
    }
}

/// Stages it beside the parts.
pub(super) fn write(
    context: &Context,
    folder: &Folder,
    format: OutputFormat,
    parts: &[Part],
) -> Result<()> {
    let mut index = Output::create(context, &folder.staged(INDEX), None, &[])?;
    index.write(format!("{:#}\n", json!({"format": format.name(), "parts": parts})))?;
    index.close()?.publish()
}
