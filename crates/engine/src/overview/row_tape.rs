//! Packed rows on a tape.

use std::borrow::Cow;

use crate::spill::{Frames, Spill, Tape};
use crate::{Buffer, Result, pack};

const FRAME: usize = 64 << 10;

pub(super) struct RowTape<'a> {
    tape: Tape<'a>,
    /// The rows of the next frame.
    pub(super) rows: Buffer,
}

impl<'a> RowTape<'a> {
    pub(super) fn new(spill: &'a Spill) -> Self {
        Self { tape: spill.tape(), rows: Buffer::default() }
    }

    #[inline]
    pub(super) fn put<const N: usize>(&mut self, values: [u64; N]) -> Result<()> {
        pack::put_row(&mut self.rows, values);
        self.end_row()
    }

    /// Lets the frame end here.
    #[inline]
    pub(super) fn end_row(&mut self) -> Result<()> {
        if self.rows.end() >= FRAME { self.end_frame() } else { Ok(()) }
    }

    fn end_frame(&mut self) -> Result<()> {
        if !self.rows.is_empty() {
            self.rows.put(pack::PADDING);
            self.tape.push(&self.rows)?;
            self.rows.truncate(0);
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.end_frame()?;
        self.tape.finish()
    }

    pub(super) fn frames(&self) -> Frames<'_> {
        self.tape.frames()
    }

    pub(super) fn reader(&self) -> RowReader<'_> {
        RowReader { frames: self.frames(), frame: Cow::default(), at: 0 }
    }
}

pub(super) struct RowReader<'a> {
    frames: Frames<'a>,
    frame: Cow<'a, [u8]>,
    at: usize,
}

impl RowReader<'_> {
    /// The next row, which must be there.
    #[inline]
    pub(super) fn take<const N: usize>(&mut self) -> Result<[u64; N]> {
        if !pack::has_rows(&self.frame[self.at..]) {
            let frame = self.frames.read()?.expect("the tape has each row that was counted");
            (self.frame, self.at) = (frame, 0);
        }
        let mut rest = &self.frame[self.at..];
        let values = pack::take_row(&mut rest);
        self.at = self.frame.len() - rest.len();
        Ok(values)
    }
}
