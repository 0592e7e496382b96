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
pub struct Lane(pub u64, pub u8, pub u64);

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

/// A word and its complement, with which a key sorts backwards, pack equally well in this form.
#[inline(always)]
fn folded(word: u64) -> u64 {
    pack::from_signed(word as i64)
}

#[inline(always)]
pub(super) fn put(buffer: &mut Buffer, previous: Key, row: Row<'_>) {
    let Row { key, values: [first, second], payload } = row;
    let major = folded(key[0].wrapping_sub(previous[0]));
    let minor = folded(folded(key[2]).wrapping_sub(folded(previous[2])));
    // Most rows of a large trace need only these three.
    let has_more = key[1] | second | payload.len() as u64 != 0;
    pack::put_flagged_row(buffer, has_more, [major, minor, first]);
    if has_more {
        pack::put_row(buffer, [folded(key[1]), second, payload.len() as u64]);
        if !payload.is_empty() {
            buffer.put(payload);
        }
    }
}

#[inline(always)]
pub(super) fn take_head(bytes: &mut &[u8], previous: Key) -> Head {
    let (has_more, [major, minor, first]) = pack::take_flagged_row(bytes);
    let [middle, second, payload_len] = if has_more { pack::take_row(bytes) } else { [0; 3] };
    let unfolded = |word: u64| pack::to_signed(word) as u64;
    let minor = unfolded(folded(previous[2]).wrapping_add(unfolded(minor)));
    (
        [previous[0].wrapping_add(unfolded(major)), unfolded(middle), minor],
        [first, second],
        payload_len as usize,
    )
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
        pack::put_row(&mut self.frame, [lane.0, lane.2, (count as u64) << 8 | u64::from(lane.1)]);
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
        self.tape.finish()?;
        Ok(self.tape)
    }
}
