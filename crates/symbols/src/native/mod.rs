//! Names for machine code, from ELF files and the running kernel.

mod binary;
mod build_id;
mod index;
mod mapped;
mod search;

pub use binary::Binary;
pub use search::Binaries;
