//! Gives the IPC events of Fuchsia's kernel their FIDL methods, and joins two-way calls.

mod calls;
mod methods;
mod renamer;

use std::sync::Arc;

pub use calls::Calls;
pub use methods::Methods;
pub(crate) use renamer::Renamer;

use crate::Result;
use calls::Steps;

const CATEGORY: &str = "kernel:ipc";

/// What to change in one input.
#[derive(Clone)]
pub struct Ipc<'a> {
    /// The names.
    pub methods: Arc<Methods>,
    /// Its two-way calls, unless the consumer has no use for flows.
    pub calls: Option<Arc<Calls<'a>>>,
}

impl Ipc<'_> {
    pub(crate) fn steps(&self) -> Result<Steps<'_>> {
        Steps::new(self.calls.as_deref())
    }
}
