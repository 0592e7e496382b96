//! Stacks as lists of locations. A location is a frame and the calls inlined into it.

use hashbrown::HashMap;
use tracemill_engine::stacks::{FrameId, StackId, StackTable, Symbols};

/// Each location spells out all its frames, so a longer chain would take quadratic space.
const MOST_FRAMES: u8 = 100;

/// From 1, as in the file. Zero is none.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct LocationId(pub(super) u32);

#[derive(Clone, Copy)]
struct Location {
    innermost: FrameId,
    /// The location of its other frames, if any.
    host: LocationId,
    frames: u8,
}

pub(super) struct Locations {
    list: Vec<Location>,
    /// By stack: its last location, and the stack before that.
    ends: Vec<(LocationId, StackId)>,
}

impl Locations {
    pub(super) fn new(stacks: &StackTable, symbols: &Symbols) -> Self {
        let (mut list, mut ends) = (Vec::new(), Vec::with_capacity(stacks.ids().len() + 1));
        let none = LocationId::default();
        let (mut plain, mut inlined) = (vec![none; symbols.frames.len()], HashMap::new());
        let library = |frame| symbols.function(symbols.function_of(frame)).library;
        ends.push((none, StackId::EMPTY));
        for stack in stacks.ids() {
            let (innermost, parent) = (stacks.frame(stack), stacks.parent(stack));
            let mut outer: Option<Location> = None;
            if symbols.frames[innermost.0 as usize].inline_depth > 0 && parent != StackId::EMPTY {
                outer = Some(list[ends[parent.index()].0.0 as usize - 1]);
                outer.take_if(|outer| {
                    outer.frames == MOST_FRAMES || library(outer.innermost) != library(innermost)
                });
            }
            let (id, (host, caller), frames) = match outer {
                Some(outer) => {
                    let end = ends[parent.index()];
                    (inlined.entry((end.0, innermost)).or_default(), end, outer.frames + 1)
                }
                None => (&mut plain[innermost.0 as usize], (none, parent), 1),
            };
            if *id == none {
                list.push(Location { innermost, host, frames });
                *id = LocationId(list.len() as u32);
            }
            ends.push((*id, caller));
        }
        Self { list, ends }
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = LocationId> + use<> {
        (1..=self.list.len() as u32).map(LocationId)
    }

    /// A location's frames, the innermost first.
    pub(super) fn frames(&self, id: LocationId) -> impl Iterator<Item = FrameId> {
        let get = |id: LocationId| self.list.get((id.0 as usize).wrapping_sub(1));
        std::iter::successors(get(id), move |location| get(location.host)).map(|it| it.innermost)
    }

    /// A stack's locations, the innermost first.
    #[inline(always)]
    pub(super) fn of(&self, mut stack: StackId) -> impl Iterator<Item = LocationId> {
        std::iter::from_fn(move || {
            let (location, caller) = self.ends[stack.index()];
            (std::mem::replace(&mut stack, caller) != StackId::EMPTY).then_some(location)
        })
    }
}
