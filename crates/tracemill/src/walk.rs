//! Finds the traces in a folder.

use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Deserializer;
use walkdir::{DirEntry, WalkDir};

use crate::failure::unreadable;
use crate::{Compression, Error, InputFormat, Result};

/// The files below `folder` in order of their names, but for hidden ones and those below the real
/// path `excluded`. What cannot be listed comes with its error.
pub(crate) fn files(
    folder: &Path,
    excluded: Option<&Path>,
) -> impl Iterator<Item = (PathBuf, Result<()>)> {
    let is_excluded = move |path: &Path| {
        excluded.is_some_and(|real| path.is_dir() && path.canonicalize().is_ok_and(|of| of == real))
    };
    let is_wanted = move |path: &Path, depth| {
        let name = path.file_name().unwrap_or_default();
        depth == 0 || !(name.as_encoded_bytes().starts_with(b".") || is_excluded(path))
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let is_wanted_entry = move |entry: &DirEntry| is_wanted(entry.path(), entry.depth());
    entries.filter_entry(is_wanted_entry).filter_map(move |entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| (entry.into_path(), Ok(()))),
        // It leads back up, and would bring the whole folder again.
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => {
            // The filter never sees a link that leads nowhere, such as an editor's lock.
            let path = error.path().filter(|path| is_wanted(path, error.depth()))?.to_owned();
            let error = unreadable(&path)(error.into_io_error()?);
            Some((path, Err(error)))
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
    let mut endings = InputFormat::ALL.iter().flat_map(|format| format.endings());
    match error {
        _ if endings.any(|known| ending == *known) && !is_jitdump => false,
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
