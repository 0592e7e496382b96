//! A memory-mapped file whose pages are given back as they are consumed.
#![allow(unsafe_code, reason = "mapping a file, and advice about the mapping")]

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::{Advice, Mmap, MmapOptions, UncheckedAdvice};
use tracemill_guard::lost_pages::Guard;

use super::Owner;

/// Pages come and go in steps of the largest size that one fault can map.
const STEP: usize = 2 << 20;

pub(super) struct Mapping {
    /// First, so that it is dropped first.
    guard: Option<Guard>,
    map: Mmap,
}

impl Mapping {
    /// Maps a temporary file, which no other program can reach.
    pub(super) fn new(file: &File) -> io::Result<Self> {
        Self::with(&MmapOptions::new(), file)
    }

    /// Maps the first `len` bytes of a file that another program may shorten.
    pub(super) fn guarded(file: &File, len: u64) -> Option<Self> {
        let mapping = Self::with(MmapOptions::new().len(len.try_into().ok()?), file).ok()?;
        Some(Self { guard: Some(Guard::new(&mapping.map)?), ..mapping })
    }

    fn with(options: &MmapOptions, file: &File) -> io::Result<Self> {
        // SAFETY: the mapping is read-only. Another program can still change its bytes, which no
        // reader of a mapped file can prevent; `Input` finds that out afterwards.
        let map = unsafe { options.map(file)? };
        // Advice only affects speed, so its failures are ignored here and below.
        let _ = map.advise(Advice::Sequential);
        Ok(Self { guard: None, map })
    }

    /// Releases the steps that `part` finishes.
    pub(super) fn release_around(&self, part: &[u8]) {
        let start = part.as_ptr().addr() - self.map.as_ptr().addr();
        self.release(start / STEP * STEP..(start + part.len()) / STEP * STEP);
    }

    fn release(&self, range: Range<usize>) {
        if !range.is_empty() {
            // SAFETY: pages of a shared, read-only file mapping come back unchanged when touched.
            let _ = unsafe {
                self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, range.start, range.len())
            };
        }
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map
    }
}

/// A share in a mapping, whose own count tells when one range of it is done with.
pub(super) struct Loan(pub(super) Arc<Mapping>);

/// A position in a mapping.
pub(super) struct Mapped {
    mapping: Arc<Mapping>,
    position: usize,
    released: usize,
    /// The start of each range that was lent and may still be in use.
    lent: VecDeque<(usize, Arc<Loan>)>,
}

impl Mapped {
    pub(super) fn new(mapping: Mapping) -> Self {
        Self { mapping: Arc::new(mapping), position: 0, released: 0, lent: VecDeque::new() }
    }

    pub(super) fn ahead(&self) -> &[u8] {
        &self.mapping[self.position..]
    }

    pub(super) fn has_lost_pages(&self) -> bool {
        self.mapping.guard.as_ref().is_some_and(Guard::has_lost_pages)
    }

    pub(super) fn size(&self) -> usize {
        self.mapping.len()
    }

    /// Moves to `position`, or to the end if that comes first, and returns where that is.
    pub(super) fn seek(&mut self, position: usize) -> usize {
        self.mapping.release(0..self.size());
        self.lent.clear();
        self.position = position.min(self.size());
        self.released = self.position / STEP * STEP;
        self.position
    }

    pub(super) fn take(&mut self, len: usize) -> (Owner, Range<usize>) {
        while self.lent.pop_front_if(|(_, loan)| Arc::strong_count(loan) == 1).is_some() {}
        let needed_from =
            self.lent.front().map_or(self.position, |&(start, _)| start) / STEP * STEP;
        self.mapping.release(self.released..needed_from);
        self.released = needed_from;

        let start = self.position;
        self.position += len.min(self.mapping.len() - start);
        let loan = Arc::new(Loan(self.mapping.clone()));
        self.lent.push_back((start, loan.clone()));
        (Owner::Mapping(loan), start..self.position)
    }
}
