//! Remembers what each output was made from, so that a rerun can pass it over.
//!
//! A stamp is also its output's lock. It loses its key before the output is written and gets the new
//! one after that, so a kill at any moment leaves it either true or stale.

use std::fmt::Debug;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::{Loss, LossCount, Offset, Result, Source, walk};

/// In the output folder.
pub(super) const FOLDER: &str = ".tracemill";

/// What a stamp says. One of any other form counts as none, which costs only time.
#[derive(Serialize, Deserialize)]
pub(super) struct Facts {
    /// The input's absolute path.
    pub(super) input: String,
    /// Of the input's version and the options.
    pub(super) key: String,
    pub(super) output_size: u64,
    pub(super) format: String,
    /// Each a name, a count, the first offset and the subjects.
    pub(super) losses: Vec<(String, u64, u64, Vec<String>)>,
    pub(super) advice: Vec<String>,
}

impl Facts {
    pub(super) fn new(input: String, key: String, output_size: u64, report: crate::Report) -> Self {
        let losses = report
            .losses
            .iter()
            .map(|of| (of.loss.name().into(), of.count, of.first.0, Vec::from_iter(of.subjects)));
        Self {
            input,
            key,
            output_size,
            format: report.format.name().into(),
            losses: losses.collect(),
            advice: report.advice,
        }
    }

    /// None if it has a kind that this version does not know.
    pub(super) fn losses(&self) -> Option<Vec<LossCount>> {
        let counts = self.losses.iter().map(|&(ref name, count, first, ref subjects)| {
            let loss = *Loss::ALL.iter().find(|loss| loss.name() == name)?;
            Some(LossCount {
                loss,
                count,
                first: Offset(first),
                subjects: subjects.iter().cloned().collect(),
            })
        });
        counts.collect()
    }
}

/// The stamp of `output`, a path below `folder`.
fn path_of(folder: &Path, output: &Path) -> PathBuf {
    folder.join(FOLDER).join(format!("{:032x}", xxh3_128(output.as_os_str().as_encoded_bytes())))
}

/// Tells the files that any batch wrote.
#[derive(Default)]
pub(super) struct Outputs {
    /// The folder that was last asked about, its real path, and those at or above it that have stamps.
    latest: Option<(PathBuf, PathBuf, Vec<PathBuf>)>,
}

impl Outputs {
    /// The real path of the output folder that has a stamp for `file`.
    pub(super) fn folder_of(&mut self, file: &Path) -> Option<&Path> {
        let (parent, name) = (file.parent()?, file.file_name()?);
        self.latest.take_if(|(asked, ..)| asked != parent);
        let (_, real, stamped) = self.latest.get_or_insert_with(|| {
            let real = Path::new(".").join(parent).canonicalize().unwrap_or_default();
            let stamped = real
                .ancestors()
                .filter(|folder| folder.join(FOLDER).is_dir())
                .map(Path::to_owned)
                .collect();
            (parent.into(), real, stamped)
        });
        let real = real.join(name);
        stamped.iter().map(PathBuf::as_path).find(|folder| {
            real.strip_prefix(folder).is_ok_and(|below| path_of(folder, below).exists())
        })
    }
}

/// The stamp of one output, locked until it is dropped.
pub(super) struct Stamp(File);

impl Stamp {
    /// Waits for any other job that is at `output`, a path below `folder`.
    pub(super) fn lock(folder: &Path, output: &Path) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path_of(folder, output))?;
        // Without locks two jobs may do the same work, and each output still appears whole.
        let _ = file.lock();
        Ok(Self(file))
    }

    pub(super) fn read(&mut self) -> Option<Facts> {
        let mut text = Vec::new();
        self.0.read_to_end(&mut text).ok()?;
        serde_json::from_slice(&text).ok()
    }

    /// Whether `output` is the very file that `facts` are about.
    pub(super) fn vouches_for(&self, facts: &Facts, output: &Metadata) -> bool {
        let own = self.0.metadata().and_then(|own| own.modified());
        output.len() == facts.output_size
            && own.is_ok_and(|own| output.modified().is_ok_and(|time| time == own))
    }

    pub(super) fn write(&self, facts: &Facts) -> io::Result<()> {
        let text = serde_json::to_vec(facts)?;
        self.0.write_all_at(&text, 0)?;
        self.0.set_len(text.len() as u64)
    }

    /// Takes the output's time as its own. In its text that would make the stamps of equal runs differ.
    pub(super) fn seal(&self, output: &Metadata) {
        // Only its owner may do that, and for others it stays stale.
        let _ = output.modified().and_then(|time| self.0.set_modified(time));
    }
}

/// What changes when a file does. Its time of change cannot be set back, as its other time can.
pub(super) fn version(file: &Metadata) -> impl Debug + use<> {
    (file.ino(), file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec())
}

pub(super) fn digest(of: impl Debug) -> String {
    format!("{:032x}", xxh3_128(format!("{of:?}").as_bytes()))
}

/// A digest of all in `source` that has a part in an output, the files of its symbols included.
pub(super) fn settings(source: &Source, output_folder: &Path) -> Result<String> {
    let mut files = Xxh3::new();
    for path in &source.symbols {
        let below = walk::files(path, Some(output_folder)).map(|(file, _)| file);
        for file in below.chain(tracemill_symbols::fidl::ir_files(path)?) {
            files.update(
                format!("{file:?}{:?}", fs::metadata(&file).ok().map(|file| version(&file)))
                    .as_bytes(),
            );
        }
    }
    let Source { format, selection, stacks, grouping, native_symbols, event, .. } = source;
    Ok(digest((
        env!("CARGO_PKG_VERSION"),
        format,
        selection,
        stacks,
        grouping,
        native_symbols,
        event,
        files.digest128(),
    )))
}
