//! Follows the flows of a part, to find those that the cut has left without an end.

use hashbrown::HashMap;
use tracemill_model::{Loss, Losses, Offset};

use super::entry::{Entry, Tag};

/// Flows that have begun are remembered up to this many. Those before have no end, most likely.
const MOST_OPEN: usize = 1 << 19;

struct Open {
    /// How many of this id are under way, and how many of those are not counted yet.
    count: u64,
    whole: u64,
    first: Offset,
}

#[derive(Default)]
pub(super) struct Flows {
    open: HashMap<u64, Open>,
    has_forgotten: bool,
    pub(super) losses: Losses,
}

impl Flows {
    /// What to write a flow event as, if anything. Viewers take a flow without a begin for a fault.
    pub(super) fn follow(&mut self, entry: &Entry) -> Option<Tag> {
        let (id, at) = (entry.word, entry.position.offset());
        if self.open.len() == MOST_OPEN {
            self.abandon();
            self.has_forgotten = true;
        }
        let is_open = self.open.contains_key(&id);
        if !is_open && entry.tag != Tag::FlowBegin {
            if self.has_forgotten {
                return Some(entry.tag);
            }
            self.losses.add(Loss::FlowCut, at);
            if entry.tag != Tag::FlowStep {
                return None;
            }
            self.open.insert(id, Open { count: 1, whole: 0, first: at });
            return Some(Tag::FlowBegin);
        }
        let open = self.open.entry(id).or_insert(Open { count: 0, whole: 0, first: at });
        match entry.tag {
            Tag::FlowBegin => (open.count, open.whole) = (open.count + 1, open.whole + 1),
            Tag::FlowStep => {}
            _ if open.count == 1 => drop(self.open.remove(&id)),
            _ => (open.count, open.whole) = (open.count - 1, open.whole.saturating_sub(1)),
        }
        Some(entry.tag)
    }

    /// Counts the flows that are under way.
    pub(super) fn abandon(&mut self) {
        for (_, Open { whole, first, .. }) in self.open.drain() {
            self.losses.add_many(Loss::FlowCut, whole, first);
        }
    }
}
