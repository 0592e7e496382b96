//! Drains encoders into the destination, and measures progress toward the size asked for.

use std::io::{self, Write};

use crate::Truth;
use crate::encoder::Encoder;

const WRITE_BYTES: usize = 256 << 10;

pub struct Output<'a> {
    writer: &'a mut dyn Write,
    target_bytes: u64,
    bytes: u64,
    records: u64,
}

impl<'a> Output<'a> {
    pub fn new(writer: &'a mut dyn Write, target_bytes: u64) -> Self {
        Self { writer, target_bytes, bytes: 0, records: 0 }
    }

    pub fn target_bytes(&self) -> u64 {
        self.target_bytes
    }

    /// Whether the trace is still short, given the bytes that are buffered or needed to close it.
    pub fn has_room(&self, unwritten_bytes: usize) -> bool {
        self.room(unwritten_bytes) > 0
    }

    /// By how many bytes the trace is still short.
    pub fn room(&self, unwritten_bytes: usize) -> usize {
        let room = self.target_bytes.saturating_sub(self.bytes + unwritten_bytes as u64);
        room.try_into().unwrap_or(usize::MAX)
    }

    pub fn drain(&mut self, encoder: &mut Encoder) -> io::Result<()> {
        self.writer.write_all(encoder.as_bytes())?;
        self.bytes += encoder.len() as u64;
        self.records += encoder.records();
        encoder.clear();
        Ok(())
    }

    pub fn drain_if_large(&mut self, encoder: &mut Encoder) -> io::Result<()> {
        if encoder.len() >= WRITE_BYTES { self.drain(encoder) } else { Ok(()) }
    }

    /// Like [`Self::drain`], for formats that have no encoder.
    pub fn drain_bytes(&mut self, buffer: &mut Vec<u8>) -> io::Result<()> {
        self.writer.write_all(buffer)?;
        self.bytes += buffer.len() as u64;
        buffer.clear();
        Ok(())
    }

    pub fn drain_bytes_if_large(&mut self, buffer: &mut Vec<u8>) -> io::Result<()> {
        if buffer.len() >= WRITE_BYTES { self.drain_bytes(buffer) } else { Ok(()) }
    }

    pub fn finish(self, truth: Truth) -> io::Result<Truth> {
        self.writer.flush()?;
        Ok(Truth { bytes: self.bytes, records: self.records, ..truth })
    }
}
