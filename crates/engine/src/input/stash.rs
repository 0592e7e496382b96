//! Payloads that are too large for a row, kept in a temporary file and lent from its mapping.

use std::fs::File;
use std::io::Write;

use parking_lot::Mutex;
use tracemill_model::Payload;

use super::copies::{BLOCK, new_file, temporary};
use super::mapped::Mapping;
use crate::{Context, Result};

/// The file, once needed, and its length.
#[derive(Default)]
pub(crate) struct Stash(Mutex<Option<(File, u64)>>);

impl Stash {
    /// Adds a payload, and returns where it starts.
    pub(crate) fn add(&self, context: &Context, payload: Payload<'_>) -> Result<u64> {
        let mut slot = self.0.lock();
        let (file, len) = match &mut *slot {
            Some(open) => open,
            None => slot.insert((new_file(context)?, 0)),
        };
        let mut written = Ok(());
        payload.for_each_piece(BLOCK, |piece| {
            if written.is_ok() {
                written = file.write_all(piece);
            }
        });
        temporary(context, written)?;
        *len += payload.size() as u64;
        Ok(*len - payload.size() as u64)
    }

    pub(crate) fn finish(self, context: &Context) -> Result<Stashed> {
        let mapping = self.0.into_inner().map(|(file, _)| Mapping::new(&file));
        temporary(context, mapping.transpose()).map(Stashed)
    }
}

/// All payloads of a [`Stash`].
pub(crate) struct Stashed(Option<Mapping>);

impl Stashed {
    pub(crate) fn lend(&self, start: u64, len: u64, take: impl FnOnce(Payload<'_>)) {
        let mapping = self.0.as_ref().expect("the payload was added");
        let (bytes, release) = (&mapping[start as usize..][..len as usize], |piece: &[u8]| {
            mapping.release_around(piece)
        });
        take(Payload::new(bytes, &release));
        release(bytes);
    }
}
