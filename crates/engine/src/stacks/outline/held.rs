//! Strokes that wait for the start of a slice around them, which has their time.

use std::cmp::Reverse;

use tracemill_model::Nanos;

use super::kept::{Kept, Ticket};
use super::{Stretch, Stroke};

/// How many may wait.
const MOST_HELD: usize = 32 << 10;

/// A place among the edges of one time. By default it is the first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn(u64);

struct Waiting {
    /// Of two with one turn, the one that was held later is the parent.
    place: (Nanos, Turn, Reverse<Turn>),
    stroke: Stroke,
    args: [Ticket; 2],
}

#[derive(Default)]
pub(super) struct Held {
    /// By place.
    list: Vec<Waiting>,
    latest: Turn,
}

impl Held {
    #[inline(always)]
    pub(super) fn next_turn(&mut self) -> Turn {
        self.latest.0 += 1;
        self.latest
    }

    /// Without a turn, it follows all that came so far.
    pub(super) fn add(&mut self, stroke: Stroke, turn: Option<Turn>, args: [Ticket; 2]) {
        let now = self.next_turn();
        let place = (stroke.start, turn.unwrap_or(now), Reverse(now));
        let later = self.list.iter().rev().take_while(|other| other.place > place).count();
        self.list.insert(self.list.len() - later, Waiting { place, stroke, args });
    }

    pub(super) fn is_full(&self) -> bool {
        self.list.len() > MOST_HELD
    }

    #[inline(always)]
    pub(super) fn has_any_since(&self, time: Nanos) -> bool {
        self.list.last().is_some_and(|last| last.place.0 >= time)
    }

    /// Draws those of `time`.
    pub(super) fn release(&mut self, time: Nanos, kept: &mut Kept, out: &mut Stretch) {
        let from = self.list.partition_point(|waiting| waiting.place.0 < time);
        let to = self.list.partition_point(|waiting| waiting.place.0 <= time);
        self.list.drain(from..to).for_each(|waiting| kept.draw(waiting.stroke, waiting.args, out));
    }

    /// Draws those of no length, ahead of the slices around them. Returns the time of the last.
    pub(super) fn release_moments(&mut self, kept: &mut Kept, out: &mut Stretch) -> Option<Nanos> {
        let mut last = None;
        for moment in self.list.extract_if(.., |waiting| waiting.stroke.start == waiting.stroke.end)
        {
            kept.draw(moment.stroke, moment.args, out);
            last = Some(moment.stroke.start);
        }
        last
    }
}
