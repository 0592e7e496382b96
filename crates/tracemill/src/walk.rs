//! Finds the traces in a folder.

use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Deserializer;
use walkdir::{DirEntry, WalkDir};

use crate::{Compression, Error, Result};

/// A file with one of these endings is meant as a trace, whatever is in it.
const ENDINGS: [&str; 7] = ["fxt", "cpuprofile", "pprof", "pb", "folded", "data", "dump"];

/// The files below `folder` in order of their names, but for hidden ones and what `is_excluded`.
/// What cannot be listed comes with its error.
pub(crate) fn files(
    folder: &Path,
    is_excluded: impl Fn(&Path) -> bool,
) -> impl Iterator<Item = (PathBuf, Result<()>)> {
    let is_wanted = move |entry: &DirEntry| {
        entry.depth() == 0
            || !(entry.file_name().as_encoded_bytes().starts_with(b".")
                || is_excluded(entry.path()))
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    entries.filter_entry(is_wanted).filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| (entry.into_path(), Ok(()))),
        // It leads back up, and would bring the whole folder again.
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => {
            let path = error.path()?.to_owned();
            Some((
                path.clone(),
                Err(Error::Read {
                    name: path.display().to_string(),
                    cause: error.into_io_error()?,
                }),
            ))
        }
    })
}

/// Whether `error` only says that a file which lies among traces is something else, such as a log.
pub(crate) fn is_bystander(path: &Path, error: &Error) -> bool {
    let plain =
        if Compression::for_path(path).is_some() { path.with_extension("") } else { path.into() };
    let ending = plain.extension().unwrap_or_default().to_ascii_lowercase();
    let is_jitdump =
        plain.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"jit-"));
    // Much JSON is no trace, but a piece of it is most likely a recording that broke off.
    let starts_whole = |file| {
        IgnoredAny::deserialize(&mut Deserializer::from_reader(BufReader::new(file))).is_ok()
    };
    match error {
        _ if ENDINGS.iter().any(|known| ending == *known) && !is_jitdump => false,
        Error::Unrecognised { .. } => ending != "json" || File::open(path).is_ok_and(starts_whole),
        // A link that leads nowhere.
        Error::Read { cause, .. } => {
            cause.kind() == ErrorKind::NotFound
                && ending != "json"
                && !path.exists()
                && path.extension().is_some()
        }
        _ => false,
    }
}
