//! What can end a run.

use std::io;
use std::path::PathBuf;

/// A result with the engine's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// A fault that ends a run with no output. Lesser ones are counted as losses.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system could not open or read the input.
    #[error("cannot read {name}: {cause}")]
    Read {
        /// The input's name.
        name: String,
        /// The system's reason.
        cause: io::Error,
    },
    /// The input is not something that can be converted.
    #[error("{name}: {reason}")]
    Unusable {
        /// The input's name.
        name: String,
        /// Why not, and what to do.
        reason: String,
    },
    /// The input's content is in no known format.
    #[error("{name}: {reason}")]
    Unrecognised {
        /// The input's name.
        name: String,
        /// What it seems to be, and what to do.
        reason: String,
    },
    /// The output could not be written.
    #[error("cannot write {name}: {cause}")]
    Write {
        /// The output's name.
        name: String,
        /// The system's reason.
        cause: io::Error,
    },
    /// A temporary file could not be written or read back.
    #[error(
        "cannot keep temporary data in {}: {cause}; make room there, or choose another folder with --temp-dir or TMPDIR",
        dir.display()
    )]
    Temporary {
        /// The folder.
        dir: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// The trace has nothing that the output format can show.
    #[error("cannot write {name}: {reason}")]
    Empty {
        /// The output's name.
        name: String,
        /// What is missing, and what to do.
        reason: String,
    },
    /// The output would pass the size that it was given.
    #[error("cannot write {name}: {reason}")]
    TooLarge {
        /// The output's name.
        name: String,
        /// What does not fit, and what to do.
        reason: String,
    },
    /// The run was stopped through its [`Cancellation`](crate::Cancellation).
    #[error("cancelled")]
    Cancelled,
    /// A name pattern does not compile.
    #[error("bad pattern {pattern:?}: {reason}")]
    Pattern {
        /// The pattern.
        pattern: String,
        /// What is wrong with it.
        reason: String,
    },
}

impl From<tracemill_symbols::Error> for Error {
    fn from(error: tracemill_symbols::Error) -> Self {
        Self::Read { name: format!("symbols from {}", error.path.display()), cause: error.cause }
    }
}

impl Error {
    /// Whether the reader of the output went away, as `head` does.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }
}
