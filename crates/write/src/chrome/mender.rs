//! Mends the begins and ends that viewers would pair or nest wrongly.
//!
//! Perfetto closes a slice only with an end of the same name. And at equal times it takes ends first,
//! then complete events, then the rest in file order. So:
//!
//! - an end that is not known to be named like its begin loses its name;
//! - a begin and end at one time, which would never close, become an `I` row;
//! - a complete event that starts together with an open begin becomes a begin and end;
//! - whatever starts together with an open begin is written, outermost first, before that one's end.
//!
//! If the document has no complete event, Perfetto keeps file order among all rows of one time.
//!
//! chrome://tracing pairs a thread's rows in file order. So only one provider at a time may leave
//! begins open on a thread, and those of the others are held back until their ends.

use tracemill_model::{Fingerprint, Loss, Nanos, ProviderId};

use super::edits::Edits;
use super::flow_ties::{Moment, Verdicts};
use super::open_slices::{Open, OpenRow, Stack, enclosing, search_start, tied_parent};
use super::rewrite;
use super::slice_ends::{Edge, EdgeKind, ThreadEnds};

/// The most text to hold back.
const MOST_HELD: usize = 4 << 20;
/// The most text to hold back inside one begin.
const MOST_INSIDE: usize = 256 << 10;

/// Works through one thread's edges in one piece.
pub(super) struct Mender<'a> {
    pub(super) stack: &'a mut Stack,
    pub(super) moment: &'a mut Moment,
    /// The time of the latest event before this piece.
    pub(super) previous: Option<Nanos>,
    pub(super) provider: ProviderId,
    pub(super) text: &'a mut [u8],
    pub(super) edits: &'a mut Edits,
    pub(super) held: &'a mut usize,
    /// Whether the document is known to have a complete event.
    pub(super) has_complete: &'a mut bool,
    pub(super) verdicts: &'a mut Verdicts,
}

impl Mender<'_> {
    pub(super) fn take(&mut self, edge: &Edge) {
        let &Edge { kind, time, row, at, tied } = edge;
        let tied = tied.unwrap_or(self.previous == Some(time));
        let starts = matches!(kind, EdgeKind::Begin(_) | EdgeKind::Instant);
        if starts && tied && !*self.has_complete {
            self.release_before(edge);
        }
        let moment = &mut *self.moment;
        if !matches!(kind, EdgeKind::Complete(_)) {
            moment.advance(time, self.verdicts);
        }
        if starts {
            moment.begin(|row| self.edits.take(self.text, row.range()), self.verdicts);
        }
        match kind {
            EdgeKind::Begin(key) => {
                let (provider, row) = (self.provider, OpenRow::InPiece(row));
                self.stack.push(Open {
                    time,
                    key,
                    provider,
                    row,
                    inside: Vec::new(),
                    layers: Vec::new(),
                    released: false,
                });
            }
            EdgeKind::End(key) => self.end(key, edge, tied),
            EdgeKind::Flow(id) => moment.flow(id, at, tied, self.verdicts),
            EdgeKind::Instant => {
                if let Some(parent) = tied_parent(self.stack, self.provider, time) {
                    let rows = self.text[row.range()].to_vec();
                    self.put(Some(parent), [&[], &rows], edge);
                }
            }
            EdgeKind::Complete(end) => {
                if let Some(parent) = tied_parent(self.stack, self.provider, time) {
                    let [begin, end] = rewrite::split(&self.text[row.range()], end);
                    self.put(Some(parent), [&begin, &end], edge);
                    let too_late = self.stack[parent].released;
                    self.verdicts.losses.add_many(Loss::SliceOrder, too_late.into(), at);
                } else {
                    *self.has_complete = true;
                }
            }
        }
    }

    /// Writes the rows that wait inside the parent of `next`, since one may end as that starts.
    fn release_before(&mut self, next: &Edge) {
        let Some(parent) = enclosing(self.stack, self.provider, next.time) else { return };
        let start = self.stack[parent].time;
        if start == next.time || self.stack[parent].inside.is_empty() {
            return;
        }
        let tied = self.stack[search_start(self.stack)..parent].iter().rev();
        let outermost = parent - tied.take_while(|open| open.time == start).count();
        let place = next.row.range().start;
        for index in outermost..=parent {
            self.hold(index);
            let rows = self.stack[index].release();
            *self.held -= rows.len();
            self.edits.replace(place..place, &rows);
        }
    }

    fn end(&mut self, key: Fingerprint, edge: &Edge, tied: bool) {
        let Some(open) = self.close(edge) else {
            self.moment.end(self.verdicts);
            return self
                .edits
                .replace(edge.row.range(), &rewrite::nameless(&self.text[edge.row.range()]));
        };
        let parent = tied_parent(self.stack, self.provider, open.time).filter(|_| !open.released);
        let is_point = open.time == edge.time;
        if !is_point {
            self.moment.end(self.verdicts);
        }
        // The usual cases, in which rows stay where they are.
        if parent.is_none() && open.inside.is_empty() {
            match open.row {
                OpenRow::Written | OpenRow::InPiece(_) if !is_point && open.key == key => return,
                OpenRow::InPiece(begin)
                    if is_point && !edge.row.has_args() && !self.moment.is_carrying() =>
                {
                    self.text[begin.phase()] = b'I';
                    self.edits.remove(edge.row.range());
                    return self.moment.end_point(Some(begin));
                }
                _ => {}
            }
        }

        let moves = is_point || parent.is_some();
        *self.held -= open.inside.len();
        let begin = match open.row {
            OpenRow::Held(row) => {
                *self.held -= row.len();
                row
            }
            OpenRow::InPiece(row) if moves => self.edits.take(self.text, row.range()),
            OpenRow::InPiece(_) | OpenRow::Written => Vec::new(),
        };
        let end = &self.text[edge.row.range()];
        if is_point && !begin.is_empty() {
            return self.put_point(parent, rewrite::point(begin, end), open.inside, edge);
        }
        let end = if open.key == key { end.to_vec() } else { rewrite::nameless(end) };
        let stuck = moves && begin.is_empty();
        // While there is no complete event, it is released before any later row of its time.
        let keeps_its_place = tied && !*self.has_complete;
        let end = if parent.is_some() && !stuck && !keeps_its_place {
            rewrite::postponed(end)
        } else {
            end
        };
        self.verdicts.losses.add_many(Loss::SliceOrder, stuck.into(), edge.at);
        self.put(parent.filter(|_| !stuck), [&[], &[begin, open.inside, end].concat()], edge);
    }

    /// Removes the begin that an end belongs to, and clears the way between their rows.
    fn close(&mut self, end: &Edge) -> Option<Open> {
        let index = enclosing(self.stack, self.provider, end.time);
        let open = index.map(|index| self.stack.remove(index));
        if !matches!(open, Some(Open { row: OpenRow::Held(_), .. })) {
            let between = index.unwrap_or(search_start(self.stack))..self.stack.len();
            let stuck = between.filter(|&index| !self.hold(index)).count();
            self.verdicts.losses.add_many(Loss::SliceOrder, (stuck > 0).into(), end.at);
        }
        open
    }

    fn put_point(&mut self, parent: Option<usize>, row: Vec<u8>, inside: Vec<u8>, end: &Edge) {
        let moment = &mut *self.moment;
        if inside.is_empty() && moment.can_carry() {
            self.edits.remove(end.row.range());
            return moment.carry(row, self.verdicts);
        }
        if !inside.is_empty() {
            moment.end(self.verdicts);
        }
        moment.end_point(None);
        let rows = if inside.is_empty() { row } else { rewrite::around(row, inside) };
        self.put(parent, [&[], &rows], end);
    }

    /// Replaces an edge's row with new ones, which wait inside `parent` if there is one. Only a
    /// complete event has rows that go `before` those that wait.
    fn put(&mut self, parent: Option<usize>, [before, after]: [&[u8]; 2], edge: &Edge) {
        if let Some(parent) = parent {
            let (parent, size) = (&mut self.stack[parent], before.len() + after.len());
            if parent.inside.len() + size <= MOST_INSIDE && *self.held + size <= MOST_HELD {
                match edge.kind {
                    EdgeKind::Complete(end) => parent.wrap([before, after], end),
                    _ => parent.inside.extend_from_slice(after),
                }
                *self.held += size;
                return self.edits.remove(edge.row.range());
            }
            self.verdicts.losses.add(Loss::SliceOrder, edge.at);
        }
        self.edits.replace(edge.row.range(), &[before, after].concat());
    }

    /// Takes a begin's row out of the piece if it can, and says whether it is held.
    fn hold(&mut self, index: usize) -> bool {
        let row = &mut self.stack[index].row;
        if let OpenRow::InPiece(place) = *row
            && *self.held + place.range().len() <= MOST_HELD
        {
            *self.held += place.range().len();
            *row = OpenRow::Held(self.edits.take(self.text, place.range()));
        }
        matches!(row, OpenRow::Held(_))
    }

    /// Whether another provider has begins open in the output.
    fn is_guest(&self) -> bool {
        self.stack[search_start(self.stack)..]
            .iter()
            .any(|open| open.provider != self.provider && matches!(open.row, OpenRow::Written))
    }

    /// Holds back the begins that a later piece may have to change or move.
    pub(super) fn end_piece(&mut self, state: &ThreadEnds) {
        self.moment.end_piece();
        let mut is_guest = None;
        for index in (self.stack.len().saturating_sub(state.edges.len())..self.stack.len()).rev() {
            let Open { time, row: OpenRow::InPiece(_), .. } = self.stack[index] else { continue };
            let must_wait = *is_guest.get_or_insert_with(|| self.is_guest())
                || state.latest == Some(time)
                || tied_parent(&self.stack[..index], self.provider, time).is_some();
            if !(must_wait && self.hold(index)) {
                self.stack[index].row = OpenRow::Written;
            }
        }
    }
}
