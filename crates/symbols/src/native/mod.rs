//! Names for machine code, from ELF files and the running kernel.

mod binary;
mod build_id;
mod index;
mod mapped;
mod search;

pub use binary::Binary;
pub(crate) use mapped::open_regular;
pub use search::Binaries;
