//! Errors about a path.

use std::io;
use std::path::Path;

use crate::Error;

pub(crate) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Read { name: path.display().to_string(), cause }
}

pub(crate) fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Write { name: path.display().to_string(), cause }
}

/// For an input that is turned down.
pub(crate) fn unusable(path: &Path, reason: impl Into<String>) -> Error {
    Error::Unusable { name: path.display().to_string(), reason: reason.into() }
}

/// For an output that is.
pub(crate) fn refusal(path: &Path, reason: impl Into<String>) -> Error {
    unwritable(path)(io::Error::other(reason.into()))
}
