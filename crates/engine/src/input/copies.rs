//! Copies in temporary files, by which any kind of input can be read out of order.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use tracemill_guard::expansion::{Allowance, Fate};
use tracemill_model::Offset;

use super::mapped::{Mapped, Mapping};
use super::{Input, Source, stream};
use crate::{Context, Error, Result};

pub(super) const BLOCK: usize = 256 << 10;

pub(super) fn temporary<T>(context: &Context, outcome: io::Result<T>) -> Result<T> {
    outcome.map_err(|cause| Error::Temporary { dir: context.resources.temp_dir.clone(), cause })
}

pub(super) fn new_file(context: &Context) -> Result<File> {
    temporary(context, tempfile::tempfile_in(&context.resources.temp_dir))
}

impl Input {
    /// Moves all that is left into a file, for a format that cannot be read from front to back.
    pub fn spool(&mut self, context: &Context) -> Result<File> {
        self.copy_rest(context, 0)
    }

    /// Moves to `position`, or to the end if that comes first. On the first call, what is left of
    /// a pipe or a compressed file goes into a temporary file; what was taken before is gone.
    pub fn seek(&mut self, context: &Context, position: Offset) -> Result<()> {
        if let Source::Stream(_) = self.source {
            let copy = self.copy_rest(context, self.position.0)?;
            self.cut_short = self.broken_at();
            self.source = Source::Mapped(Mapped::new(temporary(context, Mapping::new(&copy))?));
        }
        if let Source::Mapped(mapped) = &mut self.source {
            self.position = Offset(mapped.seek(position.0.try_into().unwrap_or(usize::MAX)) as u64);
        }
        Ok(())
    }

    /// A file that has all that is left, from byte `start` on.
    fn copy_rest(&mut self, context: &Context, start: u64) -> Result<File> {
        let mut file = new_file(context)?;
        temporary(context, file.seek(SeekFrom::Start(start)))?;
        while !self.peek(1)?.is_empty() {
            self.report_progress(context);
            temporary(context, file.write_all(&self.take(BLOCK)?))?;
        }
        temporary(context, file.rewind())?;
        Ok(file)
    }

    /// What may be unpacked from the bytes that have been read.
    pub fn allowance(&self) -> Allowance {
        let stored = match &self.source {
            Source::Mapped(_) => self.position.0,
            Source::Stream(stream) => stream.progress().0,
        };
        Allowance::new(Fate::Streamed, stored)
    }

    /// An input of what `member` unpacks, which may itself be compressed. If unpacking gives out,
    /// the input is [broken](Self::broken_at) there.
    pub fn unpacked(
        context: &Context,
        name: String,
        mut member: impl Read,
        allowance: &Allowance,
    ) -> Result<Self> {
        let (mut file, mut block, mut size) = (new_file(context)?, vec![0; BLOCK], Offset(0));
        let cut_short = loop {
            let (len, outcome) = stream::fill(&mut member, &mut block);
            allowance.spend(len).map_err(|cause| Error::Read { name: name.clone(), cause })?;
            temporary(context, file.write_all(&block[..len]))?;
            size = size.plus(len);
            match outcome {
                Ok(()) if len == BLOCK => {}
                Ok(()) => break None,
                Err(cause) if cause.raw_os_error().is_some() => {
                    return Err(Error::Read { name, cause });
                }
                Err(_) => break Some(size),
            }
        };
        temporary(context, file.rewind())?;
        let mut input = Self { cut_short, ..Self::of_file(context, name, file, Some(size.0))? };
        if let Source::Stream(stream) = &mut input.source {
            stream.allowance = Some(allowance.clone());
        }
        Ok(input)
    }
}
