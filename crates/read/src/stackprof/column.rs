//! A long list of integers, set aside on a tape.

use tracemill_engine::spill::{Frames, Spill, Tape};
use tracemill_engine::{Buffer, Result, pack};

const ROW: usize = 8;
/// The integers in a frame of the tape.
const BLOCK: usize = 512 * ROW;

/// Each integer is kept as its difference from the one before, which is small for ids and times.
pub(super) struct Column<'a> {
    tape: Tape<'a>,
    open: Vec<i64>,
    packed: Buffer,
    len: u64,
}

impl<'a> Column<'a> {
    pub(super) fn new(spill: &'a Spill) -> Self {
        Self { tape: spill.tape(), open: Vec::new(), packed: Buffer::default(), len: 0 }
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    #[inline]
    pub(super) fn extend(&mut self, integers: &[i64]) -> Result<()> {
        self.open.extend_from_slice(integers);
        self.len += integers.len() as u64;
        if self.open.len() >= BLOCK { self.store() } else { Ok(()) }
    }

    /// Moves the whole rows to the tape.
    fn store(&mut self) -> Result<()> {
        let (rows, mut previous) = (self.open.as_chunks::<ROW>().0, 0i64);
        self.packed.truncate(0);
        for row in rows {
            let mut steps = [0; ROW];
            for (step, &integer) in steps.iter_mut().zip(row) {
                (*step, previous) = (pack::from_signed(integer.wrapping_sub(previous)), integer);
            }
            pack::put_row(&mut self.packed, steps);
        }
        self.packed.put(pack::PADDING);
        self.open.drain(..rows.len() * ROW);
        self.tape.push(&self.packed)
    }

    /// Starts to read it. Nothing may be added after that.
    pub(super) fn replay(&mut self) -> Result<Replay<'_>> {
        self.open.resize(self.open.len().next_multiple_of(ROW), 0);
        self.store()?;
        self.tape.finish()?;
        Ok(Replay { frames: self.tape.frames(), block: Vec::new(), at: 0, left: self.len })
    }
}

/// A position in a [`Column`].
pub(super) struct Replay<'a> {
    frames: Frames<'a>,
    block: Vec<i64>,
    at: usize,
    left: u64,
}

impl Replay<'_> {
    /// The next `len` integers, or all that are left.
    #[inline]
    pub(super) fn take(&mut self, len: usize) -> Result<&[i64]> {
        let len = self.left.min(len as u64) as usize;
        if self.block.len() - self.at < len {
            self.load(len)?;
        }
        (self.at, self.left) = (self.at + len, self.left - len as u64);
        Ok(&self.block[self.at - len..self.at])
    }

    #[inline]
    pub(super) fn next(&mut self) -> Result<Option<i64>> {
        Ok(self.take(1)?.first().copied())
    }

    fn load(&mut self, len: usize) -> Result<()> {
        self.block.drain(..std::mem::take(&mut self.at));
        while self.block.len() < len
            && let Some(frame) = self.frames.read()?
        {
            let (mut rows, mut previous) = (&frame[..], 0i64);
            while pack::has_rows(rows) {
                let mut row = [0; ROW];
                for (integer, step) in row.iter_mut().zip(pack::take_row::<ROW>(&mut rows)) {
                    previous = previous.wrapping_add(pack::to_signed(step));
                    *integer = previous;
                }
                self.block.extend_from_slice(&row);
            }
        }
        Ok(())
    }
}
