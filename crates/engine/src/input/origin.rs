//! Where an input comes from. A file can be read any number of times, and a pipe once it is spooled.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use super::Input;
use super::copies::{BLOCK, new_file, temporary};
use crate::{Context, Error, Result, Stage};

/// An open file or pipe.
pub struct Origin {
    name: String,
    path: Option<PathBuf>,
    file: File,
    metadata: Metadata,
    /// How much of `file` is read each time, though it may grow. None if it can be read only once.
    size: Option<u64>,
    /// Whether `file` is a whole file that other programs can reach, and not a pipe or our copy of one.
    can_change: bool,
}

impl Origin {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let path = (path != Path::new("-")).then(|| path.to_owned());
        let (name, file) = match &path {
            Some(path) => (path.display().to_string(), File::open(path)),
            None => {
                ("standard input".into(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
            }
        };
        let unreadable = |cause| Error::Read { name: name.clone(), cause };
        let file = file.map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        if metadata.is_dir() {
            let reason = "this is a directory; name a trace file in it".into();
            return Err(Error::Unusable { name, reason });
        }
        let is_whole_file = metadata.is_file() && (&file).stream_position().is_ok_and(|at| at == 0);
        let size = is_whole_file.then_some(metadata.len());
        Ok(Self { name, path, file, metadata, size, can_change: is_whole_file })
    }

    /// What to call it in a message.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The system's description of the file, by which an output can tell that it is the same one.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Whether [`Self::input`] may be called more than once.
    pub fn is_replayable(&self) -> bool {
        self.size.is_some()
    }

    /// Moves a pipe's bytes, as they are, into a temporary file.
    pub fn make_replayable(&mut self, context: &Context) -> Result<()> {
        if self.is_replayable() {
            return Ok(());
        }
        crate::output::widen_pipe(&self.file);
        let (mut copy, mut block, mut done) = (new_file(context)?, Vec::with_capacity(BLOCK), 0);
        while let len @ 1.. = (&self.file)
            .take(BLOCK as u64)
            .read_to_end(&mut block)
            .map_err(|cause| self.unreadable(cause))?
        {
            temporary(context, copy.write_all(&block))?;
            context.cancellation.check()?;
            block.clear();
            done += len as u64;
            context.progress(Stage::Reading, done, None);
        }
        temporary(context, copy.rewind())?;
        (self.file, self.size) = (copy, Some(done));
        Ok(())
    }

    /// Starts to read it.
    pub fn input(&self, context: &Context) -> Result<Input> {
        let file = || self.file.try_clone().map_err(|cause| self.unreadable(cause));
        let input = Input::of_file(context, self.name.clone(), file()?, self.size)?;
        let watched =
            self.can_change.then(file).transpose()?.map(|file| (file, self.metadata.clone()));
        Ok(Input { path: self.path.clone(), watched, ..input })
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        Error::Read { name: self.name.clone(), cause }
    }
}
