//! Names for machine code, from ELF files and the running kernel.

mod binary;
mod build_id;
mod declarations;
mod demangle;
mod dwarf;
mod functions;
mod index;
mod kernel;
mod layout;
mod lookup;
mod mapped;
mod plt;
mod scopes;
mod search;
mod sections;
mod source_paths;
mod symbol_table;
mod vdso;

pub use binary::Binary;
pub use lookup::{Lookup, NamedAddress};
pub use search::Binaries;
