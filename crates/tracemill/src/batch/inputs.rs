//! Finds a batch's inputs, and where each lies in the tree that is mirrored.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use super::Batch;
use super::stamp::Outputs;
use crate::failure::{refusal, unreadable, unusable};
use crate::{Error, Result, walk};

pub(super) struct Input {
    /// As the user spelled it.
    pub(super) path: PathBuf,
    /// Its path below the root.
    pub(super) mirrored: PathBuf,
    /// Whether it only lay in a folder, and so may be no trace.
    is_found_in_folder: bool,
    pub(super) found: Result<Metadata>,
}

impl Input {
    fn new(path: PathBuf, mirrored: PathBuf, is_found_in_folder: bool, listed: Result<()>) -> Self {
        let found = listed.and_then(|()| match fs::metadata(&path).map_err(unreadable(&path))? {
            file if file.is_file() => Ok(file),
            _ => Err(unusable(&path, "it is no plain file; save it as one")),
        });
        Self { path, mirrored, is_found_in_folder, found }
    }

    pub(super) fn is_bystander(&self, error: &Error) -> bool {
        self.is_found_in_folder && walk::is_bystander(&self.path, error)
    }

    pub(super) fn size(&self) -> u64 {
        self.found.as_ref().map_or(0, Metadata::len)
    }
}

/// Links keep their names, unless `..` follows them.
pub(super) fn absolute(path: &Path) -> io::Result<PathBuf> {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        whole.push(part);
        if part == Component::ParentDir {
            whole = whole.canonicalize()?;
        }
    }
    Ok(whole)
}

/// See [`Batch::root`]. Each path is absolute, and comes with whether it is a folder.
pub(super) fn root_of(given: &[(PathBuf, bool)]) -> io::Result<PathBuf> {
    // A stray line in a list must not move all outputs.
    let real = || {
        given.iter().filter(|(path, _)| {
            path.parent().is_none_or(Path::exists) && !path.as_os_str().is_empty()
        })
    };
    let is_above_all =
        |root: &Path| real().all(|(path, is_folder)| is_below(path, *is_folder, root));
    Ok(match (given, std::env::current_dir()?) {
        ([(folder, true)], _) => folder.clone(),
        (_, here) if is_above_all(&here) => here,
        _ => real()
            .take(1)
            .flat_map(|(path, _)| path.ancestors())
            .find(|folder| is_above_all(folder))
            .unwrap_or(Path::new("/"))
            .into(),
    })
}

fn is_below(path: &Path, is_folder: bool, root: &Path) -> bool {
    path.starts_with(root) && (is_folder || path != root)
}

/// The inputs of all shards, by mirrored path. What is not below the root keeps its absolute one.
pub(super) fn list(
    batch: &Batch,
    given: &[(PathBuf, bool)],
    root: &Path,
    folder: &Path,
) -> Result<BTreeMap<PathBuf, Input>> {
    let (mut all, mut outputs) = (BTreeMap::new(), Outputs::default());
    let mut add = |input: Input| _ = all.entry(input.mirrored.clone()).or_insert(input);
    for (spelled, (path, is_folder)) in batch.inputs.iter().zip(given) {
        let Some(mirrored) =
            path.strip_prefix(root).ok().filter(|_| is_below(path, *is_folder, root))
        else {
            let outside = || {
                unusable(
                    spelled,
                    format!(
                        "it is not below {}; give --root a folder above all inputs",
                        root.display()
                    ),
                )
            };
            add(Input::new(
                spelled.clone(),
                path.clone(),
                false,
                fs::metadata(spelled).map_err(unreadable(spelled)).and(Err(outside())),
            ));
            continue;
        };
        if !is_folder {
            if outputs.folder_of(path).is_none_or(|owner| owner != folder) {
                add(Input::new(spelled.clone(), mirrored.into(), false, Ok(())));
            }
            continue;
        }
        let searched = path.canonicalize().unwrap_or_default();
        if searched == folder {
            return Err(unusable(
                spelled,
                "it is also the output folder; choose another, so that inputs and outputs stay apart",
            ));
        }
        for (file, listed) in walk::files(spelled, Some(folder)) {
            // Another batch's outputs are inputs only if the search starts among them.
            if outputs
                .folder_of(&file)
                .is_none_or(|owner| owner != folder && searched.starts_with(owner))
            {
                let below = file.strip_prefix(spelled).expect("it was found there");
                let mirrored = mirrored.join(below).components().collect();
                add(Input::new(file, mirrored, true, listed));
            }
        }
    }
    Ok(all)
}

/// Whether the file is what an earlier batch wrote as its report.
fn is_report(path: &Path) -> bool {
    let (start, mut head) = (b"{\"input\":", Vec::new());
    let read =
        File::open(path).and_then(|file| file.take(start.len() as u64).read_to_end(&mut head));
    read.is_ok() && (head.is_empty() || head == start)
}

/// Takes an earlier report out of the inputs, and refuses to let the next replace a true one or an output.
pub(super) fn set_report_apart(report: &Path, inputs: &mut BTreeMap<PathBuf, Input>) -> Result<()> {
    let Some(own) =
        fs::metadata(report).ok().filter(|file| file.is_file() && report != Path::new("-"))
    else {
        return Ok(());
    };
    let is_it = |input: &Input| {
        input.found.as_ref().is_ok_and(|file| (file.dev(), file.ino()) == (own.dev(), own.ino()))
    };
    if is_report(report) {
        inputs.retain(|_, input| !is_it(input));
    } else if inputs.values().any(is_it) || Outputs::default().folder_of(report).is_some() {
        return Err(refusal(report, "it is an input or an output; choose another name"));
    }
    Ok(())
}
