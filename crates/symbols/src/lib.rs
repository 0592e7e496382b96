//! Names for the code in a trace, from the files of the traced program.

mod app;
mod classify;
mod dex;
pub mod fidl;
mod jit;
mod native;
mod opener;
mod overlay;

use std::io;
use std::path::PathBuf;

pub use app::AppCode;
pub use classify::{JitCode, Role, classify};
pub use dex::{DexId, MethodId};
pub use jit::{JitFile, JitFiles, JitName, JitProcess, JitSearch};
pub use native::{Binaries, Binary, Lookup, NamedAddress};
pub use opener::Opener;
pub use overlay::{Layer, Moment, Overlay};

/// Why a file of symbols cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot take symbols from {}: {cause}", path.display())]
pub struct Error {
    /// The file or folder.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: io::Error,
}
