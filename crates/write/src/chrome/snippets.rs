//! Texts that many flow rows share, kept once so that sorting moves a number in their place.

use hashbrown::HashMap;
use parking_lot::Mutex;

/// Past this many bytes, texts travel with their rows instead.
const MOST_BYTES: usize = 1 << 20;
/// What an entry costs beside its text.
const ENTRY_COST: usize = 64;

/// The number of a shared text. Numbers vary from run to run, and never reach the output.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct SnippetId(pub u16);

impl SnippetId {
    /// Stands for a text that found no room.
    pub(super) const NONE: Self = Self(0);
}

#[derive(Default)]
pub(super) struct Snippets(Mutex<Table>);

#[derive(Default)]
struct Table {
    ids: HashMap<Box<[u8]>, SnippetId>,
    bytes: usize,
}

impl Snippets {
    pub(super) fn add(&self, text: &[u8]) -> SnippetId {
        let Table { ids, bytes } = &mut *self.0.lock();
        let next = SnippetId(ids.len() as u16 + 1);
        match ids.get(text) {
            Some(&id) => id,
            None if *bytes + text.len() > MOST_BYTES => SnippetId::NONE,
            None => {
                *bytes += text.len() + ENTRY_COST;
                *ids.entry(text.into()).or_insert(next)
            }
        }
    }

    /// The texts, by number.
    pub(super) fn into_list(self) -> Vec<Box<[u8]>> {
        let ids = self.0.into_inner().ids;
        let mut list = vec![Box::default(); ids.len() + 1];
        ids.into_iter().for_each(|(text, id)| list[usize::from(id.0)] = text);
        list
    }
}
