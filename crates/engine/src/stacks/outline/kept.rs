//! Described arguments that wait for their slice to be drawn.

use super::{Stretch, Stroke};
use crate::stacks::nesting::MOST_HELD_ARGS;

/// A larger allocation is not worth keeping for the next slice.
const MOST_REUSED: usize = 1 << 10;

/// Some bytes in [`Kept`].
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Ticket(u32);

impl Ticket {
    pub(super) const NONE: Self = Self(0);
}

pub(super) struct Kept {
    /// The first stays empty.
    lists: Vec<Vec<u8>>,
    free: Vec<Ticket>,
    size: usize,
}

impl Default for Kept {
    fn default() -> Self {
        Self { lists: vec![Vec::new()], free: Vec::new(), size: 0 }
    }
}

impl Kept {
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.size >= MOST_HELD_ARGS
    }

    /// Adds `bytes` to those of `ticket`, and returns the ticket for both.
    #[inline(always)]
    pub(super) fn add(&mut self, mut ticket: Ticket, bytes: &[u8]) -> Ticket {
        if bytes.is_empty() {
            return ticket;
        }
        if ticket == Ticket::NONE {
            ticket = self.free.pop().unwrap_or_else(|| {
                self.lists.push(Vec::new());
                Ticket(self.lists.len() as u32 - 1)
            });
        }
        self.lists[ticket.0 as usize].extend_from_slice(bytes);
        self.size += bytes.len();
        ticket
    }

    /// Moves the bytes of `more` to the end of those of `ticket`, and returns the ticket for both.
    pub(super) fn join(&mut self, ticket: Ticket, more: Ticket) -> Ticket {
        if ticket == Ticket::NONE {
            return more;
        }
        if more != Ticket::NONE {
            let lists = self.lists.get_disjoint_mut([ticket.0 as usize, more.0 as usize]);
            let [list, rest] = lists.expect("each ticket has one holder");
            list.append(rest);
            self.take(more, |_| {});
        }
        ticket
    }

    /// Draws a stroke with the arguments of its begin and its end, and forgets those.
    pub(super) fn draw(&mut self, stroke: Stroke, tickets: [Ticket; 2], out: &mut Stretch) {
        out.draw(stroke, tickets.map(|ticket| &self.lists[ticket.0 as usize][..]));
        tickets.into_iter().for_each(|ticket| self.take(ticket, |_| {}));
    }

    /// Lends the bytes, and then forgets them.
    #[inline(always)]
    pub(super) fn take(&mut self, ticket: Ticket, take: impl FnOnce(&[u8])) {
        if ticket == Ticket::NONE {
            return take(&[]);
        }
        let list = &mut self.lists[ticket.0 as usize];
        take(list);
        self.size -= list.len();
        list.clear();
        list.shrink_to(MOST_REUSED);
        self.free.push(ticket);
    }
}
