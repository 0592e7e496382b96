//! Cuts a recording's data into runs of whole records, and unpacks those of `perf record -z`.

use std::ops::Deref;

use tracemill_engine::Result;
use tracemill_engine::input::{Bytes, Input};
use tracemill_guard::expansion::Fate;
use tracemill_model::{Loss, Losses, Offset};
use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

use super::records::{self, Fault, LONGEST, Raw};

const CHUNK: usize = 256 << 10;

pub(super) struct Chunk {
    /// Counted as if unpacked records followed the compressed one that ends them.
    start: Offset,
    bytes: Storage,
}

enum Storage {
    Lent(Bytes),
    Unpacked(Vec<u8>),
}

impl Chunk {
    pub(super) fn records(&self) -> impl Iterator<Item = (Offset, Raw<'_>)> {
        let bytes = match &self.bytes {
            Storage::Lent(bytes) => bytes.deref(),
            Storage::Unpacked(bytes) => bytes,
        };
        records::each(bytes, self.start)
    }
}

/// One zstd stream runs through all compressed records, and a record in it may span two of them.
#[derive(Default)]
struct Unpacker {
    decoder: Option<Decoder<'static>>,
    packed: Vec<u8>,
    /// Whether the decoder may have more to give.
    is_busy: bool,
    is_broken: bool,
    unpacked: Vec<u8>,
    /// All that the decoder has given, be it records or not.
    produced: u64,
}

impl Unpacker {
    /// Unpacks a bounded amount, however well the data was packed.
    fn step(&mut self) -> std::io::Result<()> {
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            None => self.decoder.insert(Decoder::new()?),
        };
        let kept = self.unpacked.len();
        if kept >= CHUNK {
            return Ok(());
        }
        self.unpacked.reserve_exact(CHUNK);
        let mut from = InBuffer::around(&self.packed);
        decoder.run(&mut from, &mut OutBuffer::around_pos(&mut self.unpacked, kept))?;
        self.produced += (self.unpacked.len() - kept) as u64;
        self.packed.drain(..from.pos());
        self.is_busy = !self.packed.is_empty() || self.unpacked.len() == self.unpacked.capacity();
        Ok(())
    }
}

pub(super) struct Chunks {
    /// Where the data ends, if the header says.
    end: Option<Offset>,
    unpacker: Unpacker,
    /// How many unpacked bytes have gone by.
    added: usize,
    is_lost: bool,
    pub(super) is_cut: bool,
}

impl Chunks {
    pub(super) fn new(end: Option<Offset>) -> Self {
        Self { end, unpacker: Unpacker::default(), added: 0, is_lost: false, is_cut: false }
    }

    pub(super) fn next(&mut self, input: &mut Input, losses: &mut Losses) -> Result<Option<Chunk>> {
        loop {
            let at = input.position().plus(self.added);
            if self.unpacker.is_busy {
                let expansion = Fate::Streamed.check(input.position().0, self.unpacker.produced);
                expansion.map_err(|cause| input.unusable(cause.to_string()))?;
                match self.unpack(at, losses) {
                    Some(chunk) => return Ok(Some(chunk)),
                    None => continue,
                }
            }
            let left = self.end.map_or(u64::MAX, |end| end.0.saturating_sub(input.position().0));
            let window = input.peek(left.min((CHUNK + LONGEST) as u64) as usize)?;
            if window.is_empty() {
                self.is_cut |= self.end.is_some() && left > 0 || !self.unpacker.unpacked.is_empty();
                return Ok(None);
            }
            if self.is_lost {
                let (skipped, found) = records::skip_damage(window);
                self.is_lost = !found;
                input.take(skipped)?;
                continue;
            }
            match Raw::first_of(window) {
                // Within the length that the header gives, a record that overruns it is at fault.
                Err(Fault::Incomplete) if window.len() as u64 != left => {
                    self.is_cut = true;
                    return Ok(None);
                }
                Err(_) => {
                    losses.add(Loss::LostFraming, at);
                    self.is_lost = true;
                }
                Ok(record) if let Some(packed) = record.packed() => {
                    self.unpacker.packed = packed.to_vec();
                    self.unpacker.is_busy = !self.unpacker.is_broken;
                    let size = record.size();
                    input.take(size)?;
                }
                Ok(record) if let Some(appendix) = record.appendix() => {
                    let size = record.size();
                    let chunk = Chunk { start: at, bytes: Storage::Lent(input.take(size)?) };
                    let wanted = appendix.try_into().unwrap_or(usize::MAX);
                    self.is_cut |= input.take(wanted)?.len() < wanted || appendix > left;
                    return Ok(Some(chunk));
                }
                Ok(_) => {
                    let len = plain_run(window);
                    return Ok(Some(Chunk { start: at, bytes: Storage::Lent(input.take(len)?) }));
                }
            }
        }
    }

    fn unpack(&mut self, at: Offset, losses: &mut Losses) -> Option<Chunk> {
        let unpacker = &mut self.unpacker;
        if unpacker.step().is_err() {
            losses.add(Loss::BrokenCompression, at);
            *unpacker = Unpacker { is_broken: true, ..Unpacker::default() };
            return None;
        }
        let whole = records::each(&unpacker.unpacked, at).map(|(_, record)| record.size()).sum();
        let mut rest = unpacker.unpacked.split_off(whole);
        if let Err(Fault::Unsound) = Raw::first_of(&rest) {
            losses.add(Loss::LostFraming, at.plus(whole));
            rest.drain(..records::skip_damage(&rest).0);
            unpacker.is_busy |= !rest.is_empty();
        }
        self.added += whole;
        let bytes = Storage::Unpacked(std::mem::replace(&mut unpacker.unpacked, rest));
        (whole > 0).then_some(Chunk { start: at, bytes })
    }
}

/// The length of a chunk's worth of records that need no special care.
fn plain_run(window: &[u8]) -> usize {
    let is_plain = |(at, record): &(Offset, Raw<'_>)| {
        at.0 < CHUNK as u64 && record.packed().is_none() && record.appendix().is_none()
    };
    records::each(window, Offset(0)).take_while(is_plain).map(|(_, record)| record.size()).sum()
}
