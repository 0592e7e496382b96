//! Finds the traces in a folder.

use std::path::{Path, PathBuf};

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
        // All that it leads to is listed anyway.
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
    // Much JSON is no trace, but an empty file of it is most likely a recording that failed.
    let is_empty_json = ending == "json" && path.metadata().is_ok_and(|file| file.len() == 0);
    matches!(error, Error::Unrecognised { .. })
        && !ENDINGS.iter().any(|known| ending == *known)
        && !is_empty_json
}
