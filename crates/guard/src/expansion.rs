//! The limit on what a few compressed bytes may become.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// About the most that gzip can reach, and only on a run of the same few bytes.
const MOST_RATIO: u64 = 1000;

/// What becomes of the unpacked bytes, which decides how many may come at any ratio.
#[derive(Clone, Copy)]
pub enum Fate {
    /// They pass through.
    Streamed,
    /// They stay in memory, in some form.
    Held,
}

impl Fate {
    /// Fails if `produced` bytes are more than `stored` ones can stand for.
    pub fn check(self, stored: u64, produced: u64) -> io::Result<()> {
        let free = match self {
            Self::Streamed => 1 << 30,
            Self::Held => 16 << 20,
        };
        if produced <= stored.saturating_mul(MOST_RATIO).max(free) {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "with {produced} bytes it has expanded over {MOST_RATIO} times, as no real file does; \
             if it is one, decompress it first"
        )))
    }
}

/// One limit for all members of a file and all their layers, which clones share.
#[derive(Clone)]
pub struct Allowance {
    fate: Fate,
    stored: u64,
    produced: Arc<AtomicU64>,
}

impl Allowance {
    /// For a file of `stored` bytes.
    pub fn new(fate: Fate, stored: u64) -> Self {
        Self { fate, stored, produced: Arc::default() }
    }

    /// Counts `len` more bytes, and fails if that makes too many.
    pub fn spend(&self, len: usize) -> io::Result<()> {
        self.produced.fetch_add(len as u64, Relaxed);
        self.check()
    }

    /// Fails if there have been too many.
    pub fn check(&self) -> io::Result<()> {
        self.fate.check(self.stored, self.produced.load(Relaxed))
    }

    /// A reader that spends all that `reader` gives.
    pub fn limit<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Limited(reader, self.clone())
    }
}

struct Limited<R>(R, Allowance);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(into)?;
        self.1.spend(len).map(|()| len)
    }
}
