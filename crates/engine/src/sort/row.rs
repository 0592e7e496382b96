//! Rows, and their form in a run.
//!
//! A run is a series of sections, each a header and that many rows of one lane, and then a header
//! with no rows.

use crate::Buffer;
use crate::Result;
use crate::pack;
use crate::spill::Tape;

/// A group of rows. Lanes come back in ascending order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lane(pub u64, pub u64);

/// A row's place in its lane. It packs best with a time first and a file position last.
pub type Key = [u64; 3];

/// The most that a packed row or header takes, without its payload and with room for a last load.
pub(super) const LONGEST_ROW: usize = 64;

/// What is sorted.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// Its place. No two rows of a lane may have the same.
    pub key: Key,
    /// Anything. Small values take less room.
    pub values: [u64; 2],
    /// Anything else.
    pub payload: &'a [u8],
}

/// A row as it is first unpacked: its key, its values and the length of the payload that follows.
pub(super) type Head = (Key, [u64; 2], usize);

#[inline(always)]
pub(super) fn put(buffer: &mut Buffer, previous: Key, row: Row<'_>) {
    let step =
        |index: usize| pack::from_signed(row.key[index].wrapping_sub(previous[index]) as i64);
    let [first, second] = row.values;
    pack::put_row(buffer, [step(0), row.key[1], step(2), first, second, row.payload.len() as u64]);
    if !row.payload.is_empty() {
        buffer.put(row.payload);
    }
}

#[inline(always)]
pub(super) fn take_head(bytes: &mut &[u8], previous: Key) -> Head {
    let [major, middle, minor, first, second, payload_len] = pack::take_row(bytes);
    let step = |index: usize, by: u64| previous[index].wrapping_add(pack::to_signed(by) as u64);
    ([step(0, major), middle, step(2, minor)], [first, second], payload_len as usize)
}

/// Lays sections onto a tape, in frames that may end anywhere.
pub(super) struct Run<'a> {
    tape: Tape<'a>,
    frame: Buffer,
}

impl<'a> Run<'a> {
    pub(super) fn new(tape: Tape<'a>) -> Self {
        Self { tape, frame: Buffer::default() }
    }

    /// Appends `count` rows that were packed starting from a zero key.
    pub(super) fn put_section(&mut self, lane: Lane, count: usize, mut rows: &[u8]) -> Result<()> {
        pack::put_row(&mut self.frame, [lane.0, lane.1, count as u64]);
        while self.frame.end() + rows.len() >= super::FRAME {
            let fitting;
            (fitting, rows) = rows.split_at(super::FRAME.saturating_sub(self.frame.end()));
            self.frame.put(fitting);
            self.tape.push(&self.frame)?;
            self.frame.truncate(0);
        }
        self.frame.put(rows);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Tape<'a>> {
        self.put_section(Lane::default(), 0, &[0; LONGEST_ROW])?;
        self.tape.push(&self.frame)?;
        self.tape.park()?;
        Ok(self.tape)
    }
}
