//! Input that cannot be mapped: pipes and compressed files.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tracemill_guard::expansion::{Allowance, Fate};
use tracemill_model::Offset;

use super::Owner;
use super::mapped::{Loan, Mapping};
use super::read_ahead::ReadAhead;
use crate::Error;

/// The usual size of a block, out of which several chunks are lent.
const BLOCK: usize = 1 << 20;
/// Anything larger that must be lent in one piece goes through a temporary file.
const LARGEST_IN_MEMORY: usize = 4 << 20;
/// The largest window that `zstd --long` can ask for.
const ZSTD_WINDOW_LOG: u32 = 31;

fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(&[0x1f, 0x8b])
}

fn is_zstd(head: &[u8]) -> bool {
    // The second form is a skippable frame, with which `pzstd` starts.
    matches!(head, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

pub(super) fn is_compressed(head: &[u8]) -> bool {
    is_gzip(head) || is_zstd(head)
}

/// Reads until `block` is full, the input ends or it fails, and returns how much came in any case.
pub(super) fn fill(reader: &mut impl Read, block: &mut [u8]) -> (usize, io::Result<()>) {
    let mut filled = 0;
    while filled < block.len() {
        match reader.read(&mut block[filled..]) {
            Ok(0) => break,
            Ok(len) => filled += len,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (filled, Err(error)),
        }
    }
    (filled, Ok(()))
}

pub(super) enum Fault {
    Read(io::Error),
    Temporary(PathBuf, io::Error),
}

impl Fault {
    pub(super) fn named(self, name: &str) -> Error {
        match self {
            Self::Read(cause) => Error::Read { name: name.into(), cause },
            Self::Temporary(dir, cause) => Error::Temporary { dir, cause },
        }
    }
}

/// Counts the stored bytes, beneath any decompressor.
struct Counted {
    file: File,
    read: Arc<AtomicU64>,
    /// Then its own position is left alone, since it may be read again.
    is_whole_file: bool,
}

impl Read for Counted {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = match self.is_whole_file {
            true => self.file.read_at(into, self.read.load(Relaxed))?,
            false => self.file.read(into)?,
        };
        self.read.fetch_add(len as u64, Relaxed);
        Ok(len)
    }
}

pub(super) struct Stream {
    /// Gone once it has ended.
    reader: Option<Box<dyn Read + Send>>,
    block: Arc<Vec<u8>>,
    /// The part of `block` that is read and not yet taken.
    unread: Range<usize>,
    /// Earlier blocks, to be used again when their chunks are done.
    retired: Vec<Arc<Vec<u8>>>,
    produced: u64,
    broken: bool,
    stored_read: Arc<AtomicU64>,
    stored_size: Option<u64>,
    /// That of the archive, if it is a member of one.
    pub(super) allowance: Option<Allowance>,
    temp_dir: PathBuf,
}

impl Stream {
    pub(super) fn new(file: File, stored_size: Option<u64>, temp_dir: &Path) -> io::Result<Self> {
        crate::output::widen_pipe(&file);
        let stored_read = Arc::new(AtomicU64::new(0));
        // A file is read as far as it went when it was opened, unless it claims to be empty.
        let mut file =
            Counted { file, read: stored_read.clone(), is_whole_file: stored_size.is_some() }
                .take(stored_size.filter(|&size| size > 0).unwrap_or(u64::MAX));
        let mut head = Vec::new();
        file.by_ref().take(4).read_to_end(&mut head)?;
        let stored = io::Cursor::new(head.clone()).chain(file);
        let reader: Box<dyn Read + Send> = if is_gzip(&head) {
            let stored = BufReader::with_capacity(128 << 10, stored);
            Box::new(ReadAhead::start(flate2::bufread::MultiGzDecoder::new(stored))?)
        } else if is_zstd(&head) {
            let mut decoder = zstd::Decoder::new(stored)?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            Box::new(ReadAhead::start(decoder)?)
        } else {
            Box::new(stored)
        };
        Ok(Self {
            reader: Some(reader),
            block: Arc::default(),
            unread: 0..0,
            retired: Vec::new(),
            produced: 0,
            broken: false,
            stored_read,
            stored_size,
            allowance: None,
            temp_dir: temp_dir.into(),
        })
    }

    pub(super) fn progress(&self) -> (u64, Option<u64>) {
        (self.stored_read.load(Relaxed), self.stored_size)
    }

    pub(super) fn broken_at(&self) -> Option<Offset> {
        self.broken.then_some(Offset(self.produced))
    }

    /// At least `len` bytes, unless the input ends first.
    pub(super) fn ahead(&mut self, len: usize) -> Result<&[u8], Fault> {
        if self.unread.len() < len && self.reader.is_some() {
            self.refill(BLOCK.max(len + len / 2)).map_err(Fault::Read)?;
        }
        Ok(&self.block[self.unread.clone()])
    }

    pub(super) fn take(&mut self, len: usize) -> Result<(Owner, Range<usize>), Fault> {
        if len > LARGEST_IN_MEMORY.max(self.unread.len()) {
            return self.take_through_file(len);
        }
        let len = self.ahead(len)?.len().min(len);
        self.unread.start += len;
        Ok((Owner::Block(self.block.clone()), self.unread.start - len..self.unread.start))
    }

    fn take_through_file(&mut self, len: usize) -> Result<(Owner, Range<usize>), Fault> {
        let dir = self.temp_dir.clone();
        let temporary = |cause| Fault::Temporary(dir.clone(), cause);
        let mut file = tempfile::tempfile_in(&dir).map_err(temporary)?;
        let mut copied = 0;
        loop {
            let ahead = self.ahead(1)?;
            let part = &ahead[..ahead.len().min(len - copied)];
            if part.is_empty() {
                break;
            }
            file.write_all(part).map_err(temporary)?;
            let part = part.len();
            self.unread.start += part;
            copied += part;
        }
        let mapping = Mapping::new(&file).map_err(temporary)?;
        Ok((Owner::Mapping(Arc::new(Loan(Arc::new(mapping)))), 0..copied))
    }

    /// Moves to a block of `size` bytes that starts with what is unread.
    fn refill(&mut self, size: usize) -> io::Result<()> {
        let free = self.retired.iter().position(|block| Arc::strong_count(block) == 1);
        let mut block = free
            .and_then(|index| Arc::into_inner(self.retired.swap_remove(index)))
            .unwrap_or_default();
        if block.len() != size {
            block = vec![0; size];
        }
        let mut filled = self.unread.len();
        block[..filled].copy_from_slice(&self.block[self.unread.clone()]);
        if let Some(reader) = &mut self.reader {
            let (len, outcome) = fill(reader, &mut block[filled..]);
            filled += len;
            self.produced += len as u64;
            self.allowance.as_ref().map_or(Ok(()), |allowance| allowance.spend(len))?;
            match outcome {
                Ok(()) if filled == size => {}
                Ok(()) => self.reader = None,
                Err(error) if error.raw_os_error().is_some() => return Err(error),
                // Not the system's error, so the decompressor's: what came before it is good.
                Err(_) => (self.reader, self.broken) = (None, true),
            }
        }
        self.retired.push(std::mem::replace(&mut self.block, Arc::new(block)));
        self.unread = 0..filled;
        Fate::Streamed.check(self.stored_read.load(Relaxed), self.produced)
    }
}
