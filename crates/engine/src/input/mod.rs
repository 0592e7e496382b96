//! The bytes of a trace, from a file or a pipe, compressed or not.

mod copies;
mod mapped;
mod origin;
mod read_ahead;
mod stash;
mod stream;

use std::fs::{File, Metadata};
use std::io;
use std::ops::{Deref, Range};

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracemill_model::{Loss, Offset};

use crate::{Context, Error, Result, Stage};
use mapped::{Loan, Mapped, Mapping};
pub use origin::Origin;
pub(crate) use stash::{Stash, Stashed};
use stream::Stream;

/// A forward-only window on the decompressed input. Every kind of input shows the same bytes.
pub struct Input {
    name: String,
    path: Option<PathBuf>,
    /// The file and what it was like when it was opened, if another program can change it.
    watched: Option<(File, Metadata)>,

    position: Offset,
    source: Source,
    /// Where it ends, if it is a copy that could not be finished.
    cut_short: Option<Offset>,
}

enum Source {
    Mapped(Mapped),
    Stream(Stream),
}

impl Input {
    /// Reads the first `size` bytes of `file`, or else all from its position on.
    fn of_file(context: &Context, name: String, file: File, size: Option<u64>) -> Result<Self> {
        // Some file systems cannot be mapped, and files in /proc claim to be empty.
        let mapping = size.filter(|&size| size > 0).and_then(|size| Mapping::guarded(&file, size));
        let source = match mapping {
            Some(mapping) if !stream::is_compressed(&mapping) => {
                Source::Mapped(Mapped::new(mapping))
            }
            _ => Source::Stream(
                Stream::new(file, size, &context.resources.temp_dir)
                    .map_err(|cause| Error::Read { name: name.clone(), cause })?,
            ),
        };
        Ok(Self { name, path: None, watched: None, position: Offset(0), source, cut_short: None })
    }

    /// What to call the input in a message.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it was opened, unless it is standard input or a member of an archive.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The position of the next byte.
    pub fn position(&self) -> Offset {
        self.position
    }

    /// The next `len` bytes, or all that are left if there are fewer.
    pub fn peek(&mut self, len: usize) -> Result<&[u8]> {
        self.check_pages()?;
        let ahead = match &mut self.source {
            Source::Mapped(mapped) => mapped.ahead(),
            Source::Stream(stream) => stream.ahead(len).map_err(|fault| fault.named(&self.name))?,
        };
        Ok(&ahead[..len.min(ahead.len())])
    }

    /// Consumes the next `len` bytes, or all that are left if there are fewer. There may be more
    /// of them than fit in memory.
    pub fn take(&mut self, len: usize) -> Result<Bytes> {
        self.check_pages()?;
        let (owner, range) = match &mut self.source {
            Source::Mapped(mapped) => mapped.take(len),
            Source::Stream(stream) => stream.take(len).map_err(|fault| fault.named(&self.name))?,
        };
        let start = self.position;
        self.position = start.plus(range.len());
        Ok(Bytes { owner, range, start })
    }

    /// An error that says why this input cannot be used.
    pub fn unusable(&self, reason: impl Into<String>) -> Error {
        Error::Unusable { name: self.name.clone(), reason: reason.into() }
    }

    /// Where decompression gave out, if it did. The input ends there.
    pub fn broken_at(&self) -> Option<Offset> {
        match &self.source {
            Source::Mapped(_) => self.cut_short,
            Source::Stream(stream) => stream.broken_at().or(self.cut_short),
        }
    }

    /// Fails if the file has lost bytes since it was opened. That explains any other failure, and
    /// makes a success worthless.
    pub fn check_whole(&self) -> Result<()> {
        self.check_pages()?;
        match self.then_and_now() {
            Some((then, now)) if now.len() < then.len() => Err(self.shortened()),
            _ => Ok(()),
        }
    }

    /// Counts what was wrong with the stored bytes, once they have been read.
    pub fn finish(&self, context: &Context) {
        if let Some(at) = self.broken_at() {
            context.count(Loss::BrokenCompression, at);
        }
        let state = |file: &Metadata| (file.len(), file.modified().ok());
        if self.then_and_now().is_some_and(|(then, now)| state(then) != state(&now)) {
            context.count(Loss::InputChanged, self.position);
        }
    }

    fn then_and_now(&self) -> Option<(&Metadata, Metadata)> {
        let (file, then) = self.watched.as_ref()?;
        Some((then, file.metadata().ok()?))
    }

    fn check_pages(&self) -> Result<()> {
        match &self.source {
            Source::Mapped(mapped) if mapped.has_lost_pages() => Err(self.shortened()),
            _ => Ok(()),
        }
    }

    fn shortened(&self) -> Error {
        let cause = "it was shortened during the run, or its disk failed; run again when nothing writes to it";
        Error::Read { name: self.name.clone(), cause: io::Error::other(cause) }
    }

    /// Tells the run's observer how many of the stored bytes have been read.
    pub fn report_progress(&self, context: &Context) {
        let (done, total) = match &self.source {
            Source::Mapped(mapped) => (self.position.0, Some(mapped.size() as u64)),
            Source::Stream(stream) => stream.progress(),
        };
        context.progress(Stage::Reading, done, total);
    }
}

enum Owner {
    Mapping(Arc<Loan>),
    Block(Arc<Vec<u8>>),
}

/// Part of the input, lent without a copy.
pub struct Bytes {
    owner: Owner,
    range: Range<usize>,
    start: Offset,
}

impl Bytes {
    /// The position of the first byte.
    pub fn start(&self) -> Offset {
        self.start
    }

    /// Says that `part` of these bytes has been read and need not stay in memory.
    pub fn release(&self, part: &[u8]) {
        if let Owner::Mapping(loan) = &self.owner {
            loan.0.release_around(part);
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.owner {
            Owner::Mapping(loan) => &loan.0[self.range.clone()],
            Owner::Block(block) => &block[self.range.clone()],
        }
    }
}
