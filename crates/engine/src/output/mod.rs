//! Where converted bytes go: compressed if asked, and under their final name only when whole.

mod compress;
mod destination;
mod folder;

use std::fs::{File, Metadata};
use std::io::{self, IoSlice, Write};
use std::path::Path;

pub use compress::Compression;
pub use destination::sweep;
pub use folder::Folder;

use crate::{Cancellation, Context, Error, Result};
use compress::Compressor;
use destination::Destination;

/// Writes smaller than this are gathered first.
const GATHER: usize = 32 << 10;

/// An output under way. Dropping it leaves nothing behind; [`Output::close`] and then
/// [`Closed::publish`] put it in place.
pub struct Output {
    name: String,
    destination: Destination,
    compressor: Option<Compressor>,
    gathered: Vec<u8>,
    size: u64,
    limit: u64,
    cancellation: Cancellation,
}

impl Output {
    /// Starts an output at `path`, or on standard output for `-`. It refuses to replace any of `inputs`.
    pub fn create(
        context: &Context,
        path: &Path,
        compression: Option<Compression>,
        inputs: &[Metadata],
    ) -> Result<Self> {
        let name = Self::name_of(path);
        let destination = match Destination::open(path, inputs) {
            Ok(destination) => destination,
            Err(cause) => return Err(Error::Write { name, cause }),
        };
        widen_pipe(destination.file());
        let compressor = compression.map(|kind| Compressor::new(kind, context.resources.workers()));
        Ok(Self {
            name,
            destination,
            compressor,
            gathered: Vec::new(),
            size: 0,
            limit: u64::MAX,
            cancellation: context.cancellation.clone(),
        })
    }

    /// What messages call the output at `path`.
    pub fn name_of(path: &Path) -> String {
        if path == Path::new("-") { "standard output".into() } else { path.display().to_string() }
    }

    /// An output that only counts, and fails past `limit` bytes.
    pub fn measuring(context: &Context, limit: u64) -> Result<Self> {
        Ok(Self::create(context, Path::new("/dev/null"), None, &[])?.limit_to(limit))
    }

    /// Makes it fail with [`Error::TooLarge`] past `limit` bytes, before compression.
    pub fn limit_to(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// Fails if publishing this output would replace `other`.
    pub fn refuse_same_file(&self, other: &Self) -> Result<()> {
        match self.destination.target() {
            Some(target) if other.destination.target() == Some(target.clone()) => {
                Err(self.refusal("it is also the other output; choose another name"))
            }
            _ => Ok(()),
        }
    }

    /// Appends `bytes`.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.write_slices(&mut [IoSlice::new(bytes.as_ref())])
    }

    /// Appends each of `slices`.
    pub fn write_slices(&mut self, slices: &mut [IoSlice<'_>]) -> Result<()> {
        self.cancellation.check()?;
        let len: usize = slices.iter().map(|slice| slice.len()).sum();
        self.size += len as u64;
        if self.size > self.limit {
            let reason = format!("it does not fit in {} bytes; allow more", self.limit);
            return Err(Error::TooLarge { name: self.name.clone(), reason });
        }
        self.append(slices, len).map_err(|cause| Error::Write { name: self.name.clone(), cause })
    }

    /// An error that says why this output cannot be written.
    pub fn refusal(&self, reason: impl Into<String>) -> Error {
        Error::Write { name: self.name.clone(), cause: io::Error::other(reason.into()) }
    }

    /// The same, where the trace has nothing that it could show.
    pub fn refusal_of_nothing(&self, reason: String) -> Error {
        Error::Empty { name: self.name.clone(), reason }
    }

    /// The bytes written so far, before compression.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Writes all that is pending. Of several outputs, close all before publishing any.
    pub fn close(self) -> Result<Closed> {
        self.cancellation.check()?;
        let Self { name, destination, compressor, gathered, .. } = self;
        let written = match compressor {
            Some(compressor) => compressor.finish(&mut destination.file()),
            None => destination.file().write_all(&gathered),
        };
        match written {
            Ok(()) => Ok(Closed { name, destination }),
            Err(cause) => Err(Error::Write { name, cause }),
        }
    }

    fn append(&mut self, mut slices: &mut [IoSlice<'_>], len: usize) -> io::Result<()> {
        let mut file = self.destination.file();
        if let Some(compressor) = &mut self.compressor {
            return slices.iter().try_for_each(|slice| compressor.write(slice, &mut file));
        }
        if self.gathered.len() + len > GATHER {
            file.write_all(&self.gathered)?;
            self.gathered.clear();
        }
        if len <= GATHER {
            slices.iter().for_each(|slice| self.gathered.extend_from_slice(slice));
            return Ok(());
        }
        IoSlice::advance_slices(&mut slices, 0);
        while !slices.is_empty() {
            match file.write_vectored(slices) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut slices, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// A whole output that is not yet under its name.
#[must_use]
pub struct Closed {
    name: String,
    destination: Destination,
}

impl Closed {
    /// Gives the output its name, replacing any earlier file in one step.
    pub fn publish(self) -> Result<()> {
        self.destination.publish().map_err(|cause| Error::Write { name: self.name, cause })
    }
}

/// A larger pipe means far fewer switches between its two ends. Other files refuse, harmlessly.
pub(crate) fn widen_pipe(file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}
