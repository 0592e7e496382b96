//! Looks up the addresses in binaries, each once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;
use tracemill_model::{CodeAddress, Library, Losses, NamedFrame, Offset};

use crate::{Context, Result};

/// The addresses in each binary, and where the input first has one.
pub(super) type Wanted = BTreeMap<Arc<Library>, (BTreeSet<CodeAddress>, Offset)>;

/// For each address that has a name: the binary's own address for it, and its frames, the outermost
/// first. Those need no category or library.
pub(super) type Found = BTreeMap<Arc<Library>, HashMap<CodeAddress, (u64, Vec<NamedFrame>)>>;

pub(super) fn look_up(_: &Context, _: Wanted, _: &mut Losses) -> Result<Found> {
    Ok(Found::new())
}
