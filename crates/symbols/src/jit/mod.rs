//! The names that a runtime gives to the code that it makes: perf maps and jitdumps.

mod dump;
mod map;
mod search;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

pub use search::{JitFiles, JitProcess, JitSearch};

use crate::{Layer, Moment, Overlay};

/// Where a line or record is cut. A regular expression's name holds its whole source.
const LONGEST_NAME: u64 = 64 << 10;

/// What a file holds, as it is read.
struct Entries {
    layers: Vec<Layer<Arc<str>>>,
    is_timed: bool,
    faults: u64,
}

impl Entries {
    fn add(&mut self, start: u64, size: u64, since: Moment, content: Arc<str>) {
        self.layers.push(Layer { addresses: start..start.saturating_add(size), since, content });
    }
}

/// A perf map or a jitdump.
pub struct JitFile {
    /// Where it was found.
    pub path: PathBuf,
    /// Whether its entries have times on the recording's clock. If not, the last for an address holds.
    pub is_timed: bool,
    /// How many of its lines or records could not be read.
    pub faults: u64,
    names: Overlay<Arc<str>>,
}

/// What a runtime called the code at an address.
pub struct JitName<'a> {
    /// The name.
    pub name: &'a Arc<str>,
    /// Whether the address had other names too, with no telling which of them applies.
    pub is_in_doubt: bool,
}

impl JitFile {
    fn name(&self, address: u64, moment: Moment, holds: &mut Range<Moment>) -> Option<JitName<'_>> {
        let name = self.names.top(address, moment, holds)?;
        let is_in_doubt = !self.is_timed && self.names.ever(address).any(|other| other != name);
        Some(JitName { name, is_in_doubt })
    }
}
