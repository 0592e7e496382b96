//! Which inputs a batch has, and what their outputs are called.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use tracemill_engine::output::sweep;
use xxhash_rust::xxh3::xxh3_64;

use super::{Batch, Product};
use crate::{Compression, Error, MetricList, OutputFormat, Result, walk};

/// File systems allow 255 bytes, of which the rest is for a hash and the endings.
const LONGEST_NAME: usize = 210;

pub(super) struct Input {
    /// As the user spelled it.
    pub(super) path: PathBuf,
    /// Its path below the root.
    pub(super) mirrored: PathBuf,
    /// Whether it only lay in a folder, and so may be no trace.
    pub(super) is_found_in_folder: bool,
    pub(super) found: Result<Metadata>,
}

impl Input {
    pub(super) fn size(&self) -> u64 {
        self.found.as_ref().map_or(0, Metadata::len)
    }
}

pub(super) struct Plan {
    /// Those of this shard, in order.
    pub(super) inputs: Vec<Input>,
    /// These two are absolute.
    pub(super) root: PathBuf,
    pub(super) folder: PathBuf,
    /// What no output may be called: mirrored folders, and inputs that lie among the outputs.
    taken: BTreeSet<PathBuf>,
}

fn hash(path: &Path) -> u64 {
    xxh3_64(path.as_os_str().as_bytes())
}

/// Links keep their names, unless `..` follows them.
fn absolute(path: &Path) -> io::Result<PathBuf> {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        whole.push(part);
        if part == Component::ParentDir {
            whole = whole.canonicalize()?;
        }
    }
    Ok(whole)
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Read { name: path.display().to_string(), cause }
}

fn unusable(path: &Path, reason: impl Into<String>) -> Error {
    Error::Unusable { name: path.display().to_string(), reason: reason.into() }
}

/// See [`Batch::root`]. Each path is absolute, and comes with whether it is a folder.
fn root_of(given: &[(PathBuf, bool)]) -> io::Result<PathBuf> {
    let is_above_all = |root: &Path| {
        given.iter().all(|(path, is_folder)| path.starts_with(root) && (*is_folder || path != root))
    };
    Ok(match (given, std::env::current_dir()?) {
        ([(folder, true)], _) => folder.clone(),
        (_, here) if is_above_all(&here) => here,
        _ => given[0]
            .0
            .ancestors()
            .find(|folder| is_above_all(folder))
            .unwrap_or(Path::new("/"))
            .into(),
    })
}

impl Plan {
    /// Lists the inputs, makes the output folder, and clears it of what killed runs left.
    pub(super) fn new(batch: &Batch) -> Result<Self> {
        // One that cannot be resolved fails on its own, when it is opened.
        let resolve = |path: &PathBuf| {
            (
                absolute(path).or_else(|_| std::path::absolute(path)).unwrap_or_default(),
                path.is_dir(),
            )
        };
        let given = Vec::from_iter(batch.inputs.iter().map(resolve));
        let root = match &batch.root {
            Some(root) => absolute(root).map_err(unreadable(root))?,
            None => root_of(&given).map_err(unreadable(Path::new(".")))?,
        };
        if let Some((outside, _)) = given
            .iter()
            .find(|(path, is_folder)| !path.starts_with(&root) || *path == root && !is_folder)
        {
            return Err(unusable(
                outside,
                format!(
                    "it is not below {}; give --root a folder above all inputs",
                    root.display()
                ),
            ));
        }
        let unwritable = |cause| Error::Write { name: batch.folder.display().to_string(), cause };
        let folder = fs::create_dir_all(&batch.folder)
            .and_then(|()| batch.folder.canonicalize())
            .map_err(unwritable)?;
        let is_own = |path: &Path, own: &Path| path.canonicalize().is_ok_and(|path| path == own);
        let report = batch.report.as_ref().and_then(|report| report.canonicalize().ok());
        let is_report = |path: &Path| {
            report
                .as_ref()
                .is_some_and(|own| own.file_name() == path.file_name() && is_own(path, own))
        };

        let mut all = BTreeMap::new();
        for (spelled, (path, is_folder)) in batch.inputs.iter().zip(&given) {
            let mirrored = path.strip_prefix(&root).expect("it is below the root");
            if !is_folder {
                all.insert(mirrored.to_owned(), (spelled.clone(), false, Ok(())));
            } else if is_own(path, &folder) {
                return Err(unusable(
                    spelled,
                    "it is also the output folder, whose files the next run would take for inputs; choose another",
                ));
            } else {
                for (file, listed) in walk::files(spelled, |path| {
                    is_report(path) || path.is_dir() && is_own(path, &folder)
                }) {
                    let below = file.strip_prefix(spelled).expect("it was found there");
                    all.entry(mirrored.join(below).components().collect())
                        .or_insert((file, true, listed));
                }
            }
        }

        let mut taken = BTreeSet::from_iter(
            all.keys().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned),
        );
        let real_root = root.canonicalize().unwrap_or(root.clone());
        taken.extend(
            all.keys().filter_map(|path| {
                Some(real_root.join(path).strip_prefix(&folder).ok()?.to_owned())
            }),
        );
        let is_in_shard = |path: &Path| {
            batch.shard.is_none_or(|shard| {
                hash(path) % u64::from(shard.count) + 1 == u64::from(shard.number)
            })
        };
        let inputs =
            Vec::from_iter(all.into_iter().filter(|(mirrored, _)| is_in_shard(mirrored)).map(
                |(mirrored, (path, is_found_in_folder, listed))| {
                    let found = listed.and_then(|()| {
                        match fs::metadata(&path).map_err(unreadable(&path))? {
                            file if file.is_file() => Ok(file),
                            _ => Err(unusable(&path, "it is no plain file; save it as one")),
                        }
                    });
                    Input { path, mirrored, is_found_in_folder, found }
                },
            ));
        BTreeSet::from_iter(inputs.iter().flat_map(|input| input.mirrored.parent()))
            .into_iter()
            .for_each(|below| sweep(&folder.join(below)));
        Ok(Self { inputs, root, folder, taken })
    }

    /// An output's path below the output folder: the input's whole name and the product's ending. Where
    /// that could be something else's, a hash goes between them.
    pub(super) fn output(
        &self,
        input: &Input,
        product: &Product,
        compression: Option<Compression>,
    ) -> PathBuf {
        let (name, suffix) =
            (input.mirrored.file_name().unwrap_or_default().as_bytes(), product.suffix());
        let packing = match compression {
            Some(Compression::Gzip) => ".gz",
            Some(_) => ".zst",
            None => "",
        };
        let named = |start: &[u8], middle: &str| {
            let mut whole = OsString::from(OsStr::from_bytes(start));
            whole.push([middle, suffix, packing].concat());
            input.mirrored.with_file_name(whole)
        };
        let others = OutputFormat::ALL
            .iter()
            .map(|&format| Product::Trace(format))
            .chain([Product::Metrics(MetricList::default())]);
        let mut longer = others
            .filter_map(|other| other.suffix().strip_suffix(suffix))
            .filter(|start| !start.is_empty());
        let plain = named(name, "");
        if name.len() <= LONGEST_NAME
            && !self.taken.contains(&plain)
            && !longer.any(|start| name.ends_with(start.as_bytes()))
        {
            return plain;
        }
        let kept = str::from_utf8(name)
            .map_or(name.len().min(LONGEST_NAME), |name| name.floor_char_boundary(LONGEST_NAME));
        named(&name[..kept], &format!("~{:016x}", hash(&input.mirrored)))
    }
}
