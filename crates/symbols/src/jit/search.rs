//! Finds a process's map and dump, and turns down those of another process that had its pid.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use flate2::read::MultiGzDecoder;
use tracemill_guard::expansion::{Allowance, Fate};
use tracemill_model::Pid;

use super::{Entries, JitFile, JitName, dump, map};
use crate::{Moment, Opener, Overlay};

/// Runtimes write here, whatever `TMPDIR` says.
const RUNTIME_FOLDER: &str = "/tmp";
/// The coarsest times that a file system keeps.
const FILE_TIME_STEP: Duration = Duration::from_secs(2);
/// What may follow the name of a copy.
const ENDINGS: [&str; 3] = ["", ".zst", ".gz"];

type Format = fn(BufReader<Box<dyn Read>>, &mut Entries) -> io::Result<()>;

/// What a recording says about a process that made code.
pub struct JitProcess<'a> {
    /// Its id.
    pub pid: Pid,
    /// The jitdump that it mapped, which is how a runtime announces one.
    pub dump: Option<&'a Path>,
    /// When it started, if the recording has both that and the date.
    pub started: Option<SystemTime>,
    /// Whether it ever had executable memory at an address, with no binary behind it.
    pub made_code_at: &'a dyn Fn(u64) -> bool,
}

/// The files that name one process's code.
#[derive(Default)]
pub struct JitFiles {
    /// Its jitdump.
    pub dump: Option<JitFile>,
    /// Its perf map.
    pub map: Option<JitFile>,
    /// Files that have the right name but were not used, and why.
    pub refused: Vec<(PathBuf, &'static str)>,
}

impl JitFiles {
    /// Those that were found, the more trusted first.
    pub fn iter(&self) -> impl Iterator<Item = &JitFile> {
        self.dump.iter().chain(&self.map)
    }

    /// The name at `moment`. `holds` is narrowed to the time for which that is the answer.
    pub fn name(
        &self,
        address: u64,
        moment: Moment,
        holds: &mut Range<Moment>,
    ) -> Option<JitName<'_>> {
        self.iter().find_map(|file| file.name(address, moment, holds))
    }
}

/// Where to look for maps and dumps.
pub struct JitSearch<'a> {
    /// The files and folders that the user gave.
    pub given: &'a [PathBuf],
    /// The recording's own folder.
    pub beside: Option<PathBuf>,
    /// Whether the recording's clock is the monotonic one, which jitdumps use.
    pub is_monotonic: bool,
    /// Opens the files.
    pub opener: &'a Opener,
}

impl JitSearch<'_> {
    /// Reads the first dump and the first map that fit `process`.
    pub fn find(&self, process: &JitProcess<'_>) -> JitFiles {
        let usual = |name| Path::new(RUNTIME_FOLDER).join(name);
        let map = usual(format!("perf-{}.map", process.pid));
        let dump =
            process.dump.map_or_else(|| usual(format!("jit-{}.dump", process.pid)), Into::into);
        let mut refused = Vec::new();
        let mut first = |original: &Path, format: Format, is_timed| {
            self.candidates(original).find_map(|path| {
                let file = self.opener.regular(&path)?;
                let outcome = match path == original && predates(&file, process) {
                    true => Err("is older than the process"),
                    false => read(&path, file, format, is_timed, process),
                };
                outcome.map_err(|why| refused.push((path, why))).ok()
            })
        };
        let dump = first(&dump, dump::read, self.is_monotonic);
        JitFiles { dump, map: first(&map, map::read, false), refused }
    }

    /// Where a file may be that the runtime wrote at `original`.
    fn candidates(&self, original: &Path) -> impl Iterator<Item = PathBuf> {
        let name = original.file_name().unwrap_or_default();
        let names = ENDINGS.map(|ending| {
            let mut name = name.to_owned();
            name.push(ending);
            name
        });
        let mut paths = Vec::new();
        for place in self.given.iter().chain(&self.beside) {
            match names.iter().any(|name| place.file_name() == Some(name)) && !place.is_dir() {
                true => paths.push(place.clone()),
                false => paths.extend(names.iter().map(|name| place.join(name))),
            }
        }
        paths.into_iter().chain([original.into()])
    }
}

fn unpacked(path: &Path, file: File, allowance: &Allowance) -> io::Result<Box<dyn Read>> {
    Ok(match path.extension().and_then(|it| it.to_str()) {
        Some("zst") => Box::new(allowance.limit(zstd::Decoder::new(file)?)),
        Some("gz") => Box::new(allowance.limit(MultiGzDecoder::new(file))),
        _ => Box::new(file),
    })
}

fn predates(file: &File, process: &JitProcess<'_>) -> bool {
    let written = file.metadata().and_then(|about| about.modified()).ok();
    let gap = process.started.zip(written).and_then(|(start, it)| start.duration_since(it).ok());
    gap.is_some_and(|gap| gap > FILE_TIME_STEP)
}

fn read(
    path: &Path,
    file: File,
    format: Format,
    is_timed: bool,
    process: &JitProcess<'_>,
) -> Result<JitFile, &'static str> {
    let mut entries = Entries { layers: Vec::new(), is_timed, faults: 0 };
    let allowance = Allowance::new(Fate::Held, file.metadata().map_or(0, |about| about.len()));
    // A runtime that was killed leaves half a record. All before that is good.
    let broke_off = unpacked(path, file, &allowance)
        .and_then(|it| format(BufReader::with_capacity(64 << 10, it), &mut entries))
        .is_err();
    allowance.check().map_err(|_| "expands further than any real file; decompress it first")?;
    let Entries { mut layers, is_timed, faults } = entries;
    if layers.is_empty() {
        return Err("has no readable entry");
    }
    layers.retain(|layer| !layer.addresses.is_empty());
    // Address spaces are laid out at random, so another process's code lay elsewhere.
    let edges = |it: &Range<u64>| [it.start, it.end - 1];
    if !layers.iter().flat_map(|layer| edges(&layer.addresses)).any(process.made_code_at) {
        return Err("describes another process's memory");
    }
    let faults = faults + u64::from(broke_off);
    Ok(JitFile { path: path.into(), is_timed, faults, names: Overlay::new(layers) })
}
