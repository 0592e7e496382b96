//! The file behind an output, and how it gets its name.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const TEMPORARY_PREFIX: &str = ".tracemill-";
const TEMPORARY_SUFFIX: &str = ".partial";
/// Before the umask.
const NEW_FILE_MODE: u32 = 0o666;
/// The kernel's own limit.
const MOST_LINKS: usize = 40;

pub(super) enum Destination {
    /// A device, a pipe or a descriptor that the caller opened.
    InPlace(File),
    /// A file with no name, which no kill can leave behind.
    #[cfg(target_os = "linux")]
    Unnamed(File, PathBuf),
    /// A locked file beside the target, which a later run sweeps away if this one is killed.
    Named(NamedTempFile, PathBuf),
}

impl Destination {
    pub(super) fn open(path: &Path, inputs: &[Metadata]) -> io::Result<Self> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
            refuse_inputs(&file.metadata()?, inputs)?;
            return Ok(Self::InPlace(file));
        }
        let existing = fs::metadata(path).ok();
        if let Some(existing) = &existing {
            refuse_inputs(existing, inputs)?;
            let descriptor =
                ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|dir| path.starts_with(dir));
            if !existing.is_file() || descriptor {
                return File::options().append(true).open(path).map(Self::InPlace);
            }
        } else if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let destination = Self::beside(follow_links(path)?)?;
        if let Some(existing) = existing {
            // Some file systems have no permissions to set.
            let _ = destination.file().set_permissions(existing.permissions());
        }
        Ok(destination)
    }

    fn beside(target: PathBuf) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder_of(&target)) {
            return Ok(Self::Unnamed(file, target));
        }
        Self::named_beside(target)
    }

    fn named_beside(target: PathBuf) -> io::Result<Self> {
        let folder = folder_of(&target);
        // Says plainly that the folder is missing, without a temporary name in the message.
        fs::metadata(folder)?;
        sweep(folder);
        let file = temporary_name()
            .permissions(fs::Permissions::from_mode(NEW_FILE_MODE))
            .tempfile_in(folder)?;
        // Where locks do not work, neither does the sweep's, so the file is safe from it.
        let _ = file.as_file().lock();
        Ok(Self::Named(file, target))
    }

    pub(super) fn file(&self) -> &File {
        match self {
            Self::InPlace(file) => file,
            #[cfg(target_os = "linux")]
            Self::Unnamed(file, _) => file,
            Self::Named(file, _) => file.as_file(),
        }
    }

    /// The name that it will take, in a form that compares equal however it was spelled.
    pub(super) fn target(&self) -> Option<PathBuf> {
        let target = match self {
            Self::InPlace(_) => return None,
            #[cfg(target_os = "linux")]
            Self::Unnamed(_, target) => target,
            Self::Named(_, target) => target,
        };
        Some(folder_of(target).canonicalize().ok()?.join(target.file_name()?))
    }

    pub(super) fn publish(self) -> io::Result<()> {
        match self {
            Self::InPlace(_) => Ok(()),
            #[cfg(target_os = "linux")]
            Self::Unnamed(file, target) => match unnamed::link(&file, &target) {
                // A link cannot replace a file, but a rename can.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    let _ = file.lock();
                    let linked = temporary_name()
                        .make_in(folder_of(&target), |name| unnamed::link(&file, name))?;
                    Ok(linked.persist(target)?)
                }
                linked => linked,
            },
            Self::Named(file, target) => {
                // Network file systems report a full disk only now.
                file.as_file().sync_data()?;
                file.persist(target)?;
                Ok(())
            }
        }
    }
}

pub(super) fn refuse_inputs(existing: &Metadata, inputs: &[Metadata]) -> io::Result<()> {
    let id = |file: &Metadata| (file.dev(), file.ino());
    if existing.is_file() && inputs.iter().any(|input| id(input) == id(existing)) {
        return Err(io::Error::other("it is the input; choose another name"));
    }
    Ok(())
}

pub(super) fn is_temporary_name(name: &OsStr) -> bool {
    name.to_str()
        .is_some_and(|name| name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX))
}

pub(super) fn temporary_name() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX);
    builder
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file that a write through `path` would reach, whether or not it exists.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_path_buf();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(link) => path = folder_of(&path).join(link),
            Err(_) => return Ok(path),
        }
    }
    Err(rustix::io::Errno::LOOP.into())
}

/// Removes the temporary files of runs that were killed. An empty one may be about to be locked.
pub fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if is_temporary_name(&entry.file_name())
            && entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
            && let Ok(file) = File::options().write(true).open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, NEW_FILE_MODE, Path, PathBuf, io};

    fn proc_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// None where the file system has no such files, or /proc is not there to link through.
    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(NEW_FILE_MODE)).ok()?;
        Some(File::from(file)).filter(|file| proc_path(file).exists())
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, proc_path(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_named_output_sweeps_dead_files_and_spares_live_ones() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join(".tracemill-killed.partial"), "half").unwrap();
        let live = Destination::named_beside(dir.path().join("live")).unwrap();
        live.file().write_all(b"whole").unwrap();
        drop(Destination::named_beside(dir.path().join("failed")).unwrap());
        live.publish().unwrap();
        let names: Vec<_> =
            fs::read_dir(dir.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(names, ["live"]);
        assert_eq!(fs::read(dir.path().join("live")).unwrap(), b"whole");
    }
}
