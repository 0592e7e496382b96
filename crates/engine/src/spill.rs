//! Data set aside for later: in memory while the budget lasts, then in an unnamed temporary file.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::MmapMut;
use parking_lot::Mutex;

use crate::{Cancellation, Context, Error, Result, huge_pages};

/// Frames gather until they are this large, so that the index of a tape stays tiny.
const PART: usize = 512 << 10;
/// Before each frame: its stored length and its true length, which differ if it is compressed.
const HEADER: usize = 8;
/// One of the fast levels: packed rows have few repeats, and speed matters more than disk.
const ZSTD_LEVEL: i32 = -4;

/// Whether data is compressed on its way to disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    /// As it is, where there is no time for more.
    Plain,
    /// With zstd.
    Zstd,
}

/// A memory allowance and a temporary file, shared by any number of tapes and threads.
pub struct Spill {
    allowance: usize,
    in_memory: AtomicUsize,
    packing: Packing,
    dir: PathBuf,
    /// Whatever takes long outside a pipeline reads tapes.
    cancellation: Cancellation,
    /// The file, once needed, and its length.
    file: Mutex<Option<(Arc<File>, u64)>>,
}

impl Spill {
    /// Keeps up to `allowance` bytes in memory.
    pub fn new(context: &Context, allowance: usize, packing: Packing) -> Self {
        let dir = context.resources.temp_dir.clone();
        Self {
            allowance,
            in_memory: AtomicUsize::new(0),
            packing,
            dir,
            cancellation: context.cancellation.clone(),
            file: Mutex::new(None),
        }
    }

    /// Starts an empty tape.
    pub fn tape(&self) -> Tape<'_> {
        Tape { spill: self, parts: Vec::new(), open: Vec::new(), size: 0 }
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::Temporary { dir: self.dir.clone(), cause }
    }

    fn claim(&self, size: usize) -> Option<Claim<'_>> {
        let grow = |used: usize| Some(used + size).filter(|&used| used <= self.allowance);
        self.in_memory.try_update(Relaxed, Relaxed, grow).ok().map(|_| Claim { size, spill: self })
    }

    fn store(&self, frames: &[u8]) -> io::Result<Part<'_>> {
        if let Some(claim) = self.claim(frames.len()) {
            return Ok(Part::Memory(Held::Exact(frames.into()), claim));
        }
        let compressed;
        let frames = match self.packing {
            Packing::Plain => frames,
            Packing::Zstd => {
                compressed = compress_frames(frames)?;
                &compressed
            }
        };
        let (file, start) = {
            let mut slot = self.file.lock();
            let (file, len) = match &mut *slot {
                Some(open) => open,
                None => slot.insert((Arc::new(tempfile::tempfile_in(&self.dir)?), 0)),
            };
            *len += frames.len() as u64;
            (file.clone(), *len - frames.len() as u64)
        };
        file.write_all_at(frames, start)?;
        Ok(Part::Disk(file, start..start + frames.len() as u64))
    }
}

fn put_frame(frames: &mut Vec<u8>, stored: &[u8], true_len: usize) {
    frames.extend((stored.len() as u32).to_le_bytes());
    frames.extend((true_len as u32).to_le_bytes());
    frames.extend_from_slice(stored);
}

fn lengths(header: &[u8]) -> [usize; 2] {
    let fields = header.as_chunks().0;
    [fields[0], fields[1]].map(|field| u32::from_le_bytes(field) as usize)
}

fn compress_frames(mut frames: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
    let mut compressed = Vec::with_capacity(frames.len());
    while !frames.is_empty() {
        let frame;
        (frame, frames) = frames[HEADER..].split_at(lengths(frames)[0]);
        let smaller = compressor.compress(frame)?;
        put_frame(
            &mut compressed,
            if smaller.len() < frame.len() { &smaller } else { frame },
            frame.len(),
        );
    }
    Ok(compressed)
}

fn decompress_frame(stored: &[u8], true_len: usize) -> io::Result<Vec<u8>> {
    thread_local! {
        // A context is too large to keep one for each tape, and too slow to make for each frame.
        static CONTEXT: std::cell::RefCell<zstd::bulk::Decompressor<'static>> = Default::default();
    }
    CONTEXT.with_borrow_mut(|context| context.decompress(stored, true_len))
}

/// Part of the allowance, until it is dropped.
struct Claim<'a> {
    size: usize,
    spill: &'a Spill,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.spill.in_memory.fetch_sub(self.size, Relaxed);
    }
}

/// The latest few kilobytes read from the file, so that small frames do not each cost a system call.
#[derive(Clone, Default)]
struct Window {
    start: u64,
    bytes: Vec<u8>,
}

impl Window {
    const SIZE: usize = 2 << 10;

    /// Reads `len` bytes at `start`, and nothing from `end` on, which may not be written yet.
    fn read(&mut self, file: &File, start: u64, len: usize, end: u64) -> io::Result<Vec<u8>> {
        if len > Self::SIZE {
            let mut bytes = vec![0; len];
            return file.read_exact_at(&mut bytes, start).map(|()| bytes);
        }
        if start < self.start || start + len as u64 > self.start + self.bytes.len() as u64 {
            self.start = start;
            self.bytes.resize((end - start).min(Self::SIZE as u64) as usize, 0);
            file.read_exact_at(&mut self.bytes, start)?;
        }
        Ok(self.bytes[(start - self.start) as usize..][..len].to_vec())
    }
}

/// Frames in memory.
enum Held {
    Exact(Box<[u8]>),
    /// With the bytes in use. Faulting in small pages would cost several times the copy.
    HugePage(MmapMut, usize),
}

impl Held {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Exact(bytes) => bytes,
            Self::HugePage(page, len) => &page[..*len],
        }
    }
}

/// Some whole frames.
enum Part<'a> {
    Memory(Held, #[expect(dead_code, reason = "it acts when dropped")] Claim<'a>),
    Disk(Arc<File>, std::ops::Range<u64>),
}

impl Part<'_> {
    /// Reads the frame at `at`, and moves past it. Returns None at the end.
    fn read(&self, at: &mut usize, window: &mut Window) -> io::Result<Option<Cow<'_, [u8]>>> {
        match self {
            Self::Memory(held, _)
                if let bytes = held.bytes()
                    && *at < bytes.len() =>
            {
                let start = *at + HEADER;
                *at = start + lengths(&bytes[*at..])[0];
                Ok(Some(bytes[start..*at].into()))
            }
            Self::Disk(file, range) if range.start + (*at as u64) < range.end => {
                let start = range.start + *at as u64;
                let [stored_len, true_len] = lengths(&window.read(file, start, HEADER, range.end)?);
                let mut frame = window.read(file, start + HEADER as u64, stored_len, range.end)?;
                *at += HEADER + stored_len;
                if stored_len != true_len {
                    frame = decompress_frame(&frame, true_len)?;
                }
                Ok(Some(frame.into()))
            }
            _ => Ok(None),
        }
    }
}

/// A series of frames: byte strings that come back whole, in order.
pub struct Tape<'a> {
    spill: &'a Spill,
    parts: Vec<Part<'a>>,
    open: Vec<u8>,
    size: u64,
}

impl Tape<'_> {
    /// Appends a frame, unless it is empty.
    pub fn push(&mut self, frame: &[u8]) -> Result<()> {
        if frame.is_empty() {
            return Ok(());
        }
        if let Some(room) = self.room_in_huge_page(HEADER + frame.len()) {
            let (header, rest) = room.split_at_mut(HEADER);
            header.copy_from_slice([(frame.len() as u32).to_le_bytes(); 2].as_flattened());
            rest.copy_from_slice(frame);
        } else {
            if self.size >= PART as u64 / 32 {
                // At once, since growing by steps would copy it over and over.
                self.open.reserve((PART + PART / 8).saturating_sub(self.open.len()));
            }
            put_frame(&mut self.open, frame, frame.len());
        }
        self.size += frame.len() as u64;
        if self.open.len() >= PART { self.store() } else { Ok(()) }
    }

    /// A tape that has proved long goes on in huge pages, as far as the allowance has room.
    fn room_in_huge_page(&mut self, len: usize) -> Option<&mut [u8]> {
        if !self.open.is_empty()
            || self.size < huge_pages::SIZE as u64 / 2
            || len > huge_pages::SIZE / 8
        {
            return None;
        }
        if !matches!(self.parts.last(), Some(Part::Memory(Held::HugePage(_, used), _)) if used + len <= huge_pages::SIZE)
        {
            let claim = self.spill.claim(huge_pages::SIZE)?;
            self.parts.push(Part::Memory(Held::HugePage(huge_pages::one().ok()?, 0), claim));
        }
        let Some(Part::Memory(Held::HugePage(page, used), _)) = self.parts.last_mut() else {
            return None;
        };
        *used += len;
        Some(&mut page[*used - len..*used])
    }

    /// Hands the latest frames to the spill. It must come between writing and reading.
    pub fn finish(&mut self) -> Result<()> {
        // There may be many tapes, whose last pages would add up.
        if let Some(Part::Memory(Held::HugePage(page, used), _)) = self.parts.last()
            && *used < huge_pages::SIZE / 2
        {
            self.open.splice(..0, page[..*used].iter().copied());
            self.parts.pop();
        }
        self.store()?;
        self.open = Vec::new();
        Ok(())
    }

    /// Starts to read from the first frame.
    pub fn frames(&self) -> Frames<'_> {
        assert!(self.open.is_empty(), "a tape is finished before it is read");
        Frames {
            spill: self.spill,
            parts: &self.parts,
            at: 0,
            left: self.size,
            window: Window::default(),
        }
    }

    /// The bytes in all frames.
    pub fn size(&self) -> u64 {
        self.size
    }

    fn store(&mut self) -> Result<()> {
        if !self.open.is_empty() {
            let part = self.spill.store(&self.open).map_err(|cause| self.spill.error(cause))?;
            self.parts.push(part);
            self.open.clear();
        }
        Ok(())
    }
}

/// A position on a [`Tape`].
#[derive(Clone)]
pub struct Frames<'a> {
    spill: &'a Spill,
    parts: &'a [Part<'a>],
    at: usize,
    left: u64,
    window: Window,
}

impl<'a> Frames<'a> {
    /// The next frame.
    pub fn read(&mut self) -> Result<Option<Cow<'a, [u8]>>> {
        self.spill.cancellation.check()?;
        while let Some(part) = self.parts.first() {
            if let Some(frame) = part
                .read(&mut self.at, &mut self.window)
                .map_err(|cause| self.spill.error(cause))?
            {
                self.left -= frame.len() as u64;
                return Ok(Some(frame));
            }
            (self.parts, self.at) = (&self.parts[1..], 0);
        }
        Ok(None)
    }

    /// The bytes in the frames that are still to come.
    pub fn left(&self) -> u64 {
        self.left
    }
}
