//! Compresses blocks of the output in parallel.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::mem;
use std::path::Path;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender, bounded};
use flate2::{Compress, Crc, FlushCompress};

/// Blocks are cut at fixed offsets, so the bytes do not depend on the number of threads.
const BLOCK: usize = 1 << 20;
/// Blocks under way beyond one for each thread.
const SPARE_BLOCKS: usize = 2;
/// The fastest level with Huffman tables fitted to the data, without which traces double in size.
const GZIP_LEVEL: u32 = 2;
const ZSTD_LEVEL: i32 = 1;
/// Deflate, no flags, no time, an unknown system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

/// A way to compress an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// One gzip member.
    Gzip,
    /// A series of zstd frames.
    Zstd,
}

impl Compression {
    /// The compression that a file name asks for.
    pub fn for_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" => Some(Self::Gzip),
            "zst" => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// Goes to a compressing thread and back, and is then used again.
#[derive(Default)]
struct Block {
    plain: Vec<u8>,
    last: bool,
    compressed: Vec<u8>,
    crc: Crc,
}

impl Block {
    fn compress(mut self, kind: Compression) -> io::Result<Self> {
        self.compressed.clear();
        // Either format can grow data by a little.
        self.compressed.reserve(self.plain.len() + self.plain.len() / 4 + 1024);
        match kind {
            Compression::Gzip => {
                // A sync flush ends on a byte boundary, so the blocks join into one deflate stream.
                let flush = if self.last { FlushCompress::Finish } else { FlushCompress::Sync };
                let mut deflate = Compress::new(flate2::Compression::new(GZIP_LEVEL), false);
                deflate.compress_vec(&self.plain, &mut self.compressed, flush)?;
                self.crc.reset();
                self.crc.update(&self.plain);
            }
            Compression::Zstd => {
                let mut zstd = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
                zstd.include_checksum(true)?;
                zstd.compress_to_buffer(&self.plain, &mut self.compressed)?;
            }
        }
        Ok(self)
    }
}

type Job = (Block, Sender<io::Result<Block>>);

/// Threads that compress blocks.
struct Pool {
    jobs: Option<Sender<Job>>,
    threads: Vec<JoinHandle<()>>,
}

impl Pool {
    fn start(kind: Compression, threads: usize) -> io::Result<Self> {
        let (jobs, inbox) = bounded::<Job>(SPARE_BLOCKS);
        let spawn = |_| {
            let inbox = inbox.clone();
            thread::Builder::new().spawn(move || {
                for (block, reply) in inbox {
                    // Nobody listens if the run has failed.
                    let _ = reply.send(block.compress(kind));
                }
            })
        };
        Ok(Self { threads: (0..threads).map(spawn).collect::<io::Result<_>>()?, jobs: Some(jobs) })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.jobs = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

pub(super) struct Compressor {
    kind: Compression,
    threads: usize,
    /// Started by the first full block, and never for one thread.
    pool: Option<Pool>,
    filling: Block,
    under_way: VecDeque<Receiver<io::Result<Block>>>,
    started: bool,
    crc: Crc,
}

impl Compressor {
    pub(super) fn new(kind: Compression, threads: usize) -> Self {
        let (filling, under_way) = Default::default();
        Self { kind, threads, pool: None, filling, under_way, started: false, crc: Crc::new() }
    }

    pub(super) fn write(&mut self, mut bytes: &[u8], file: &mut impl Write) -> io::Result<()> {
        while !bytes.is_empty() {
            if self.filling.plain.len() == BLOCK {
                self.submit(file)?;
            }
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(BLOCK - self.filling.plain.len()));
            self.filling.plain.extend_from_slice(part);
        }
        Ok(())
    }

    pub(super) fn finish(mut self, file: &mut impl Write) -> io::Result<()> {
        self.filling.last = true;
        let last = mem::take(&mut self.filling).compress(self.kind)?;
        while self.write_oldest(file)?.is_some() {}
        self.write_block(last, file)?;
        if self.kind == Compression::Gzip {
            file.write_all(
                [self.crc.sum(), self.crc.amount()].map(u32::to_le_bytes).as_flattened(),
            )?;
        }
        Ok(())
    }

    fn submit(&mut self, file: &mut impl Write) -> io::Result<()> {
        let block = mem::take(&mut self.filling);
        if self.threads == 1 {
            self.filling = self.write_block(block.compress(self.kind)?, file)?;
            return Ok(());
        }
        let pool = match &mut self.pool {
            Some(pool) => pool,
            none => none.insert(Pool::start(self.kind, self.threads)?),
        };
        let (reply, result) = bounded(1);
        // If the threads are gone, `result` reports it.
        let _ = pool.jobs.as_ref().map(|jobs| jobs.send((block, reply)));
        self.under_way.push_back(result);
        if self.under_way.len() >= self.threads + SPARE_BLOCKS {
            self.filling = self.write_oldest(file)?.unwrap_or_default();
        }
        Ok(())
    }

    fn write_oldest(&mut self, file: &mut impl Write) -> io::Result<Option<Block>> {
        let Some(result) = self.under_way.pop_front() else { return Ok(None) };
        self.write_block(result.recv().map_err(io::Error::other)??, file).map(Some)
    }

    /// Returns the block, empty.
    fn write_block(&mut self, mut block: Block, file: &mut impl Write) -> io::Result<Block> {
        if !mem::replace(&mut self.started, true) && self.kind == Compression::Gzip {
            file.write_all(&GZIP_HEADER)?;
        }
        file.write_all(&block.compressed)?;
        self.crc.combine(&block.crc);
        block.plain.clear();
        Ok(block)
    }
}
