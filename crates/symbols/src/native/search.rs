//! Finds the files of a module. The cheap places come first, and a folder is listed only if they fail.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tracemill_model::Library;

use super::binary::Binary;
use super::index::{ID_LIST, Index};
use super::{build_id, vdso};
use crate::{Error, Opener};

/// Where to look for binaries. Threads can share it.
pub struct Binaries {
    places: Vec<Place>,
    /// The folder that has this machine's `usr`, `proc` and `sys`.
    pub(super) system: PathBuf,
    opener: Opener,
}

/// A path that the user gave.
struct Place {
    path: PathBuf,
    is_folder: bool,
    /// The file itself, or the list at the top of the folder.
    listed: OnceLock<Index>,
    walked: OnceLock<Index>,
}

impl Place {
    fn listed(&self, opener: &Opener) -> &Index {
        self.listed.get_or_init(|| match self.is_folder {
            true => Index::of_file(opener, &self.path.join(ID_LIST)),
            false => Index::of_file(opener, &self.path),
        })
    }

    fn walked(&self, opener: &Opener) -> &Index {
        match self.is_folder {
            true => self.walked.get_or_init(|| Index::of_folder(opener, &self.path)),
            false => self.listed(opener),
        }
    }
}

impl Binaries {
    /// Takes files and folders to search. They must exist, but are not read until they are needed.
    pub fn new(paths: &[PathBuf]) -> Result<Self, Error> {
        let place = |path: &PathBuf| {
            let about = fs::metadata(path).map_err(|cause| Error { path: path.clone(), cause })?;
            let (listed, walked) = Default::default();
            Ok(Place { path: path.clone(), is_folder: about.is_dir(), listed, walked })
        };
        let places = paths.iter().map(place).collect::<Result<_, _>>()?;
        Ok(Self { places, system: "/".into(), opener: Opener::default() })
    }

    /// What it opens files with. No answer of a search counts until that has been checked.
    pub fn opener(&self) -> &Opener {
        &self.opener
    }

    /// The file with the code and unwinding tables of `library`: never a separate debug file, nor one
    /// with another build id. Each call searches anew.
    pub fn code(&self, library: &Library) -> Option<Binary> {
        match library.build_id.is_empty() {
            true => self.namesakes(library).find(|binary| binary.has_code),
            false => self.builds(library, &library.build_id).find(|binary| binary.has_code),
        }
    }

    /// The files that have build id `id`.
    pub(super) fn builds(&self, library: &Library, id: &[u8]) -> impl Iterator<Item = Binary> {
        let in_trees = self.tree_entries(id).flat_map(|entry| {
            // In perf's cache, an entry is a folder.
            let inside = ["debug", "elf", "vdso"].map(|name| entry.join(name));
            [entry.with_extension("debug"), entry].into_iter().chain(inside)
        });
        let paths = (self.places.iter().flat_map(|place| place.listed(&self.opener).with_id(id)))
            .chain(in_trees)
            .chain(recorded_path(library))
            .chain(self.places.iter().flat_map(|place| place.walked(&self.opener).with_id(id)));
        let running = (*library.name == *vdso::NAME).then(|| vdso::own(self)).flatten();
        let binaries = paths.filter_map(|path| Binary::open(&self.opener, &path)).chain(running);
        binaries.filter(|binary| build_id::matches(id, &binary.build_id))
    }

    /// The files that have the name of `library`, whatever their build id.
    pub(super) fn namesakes(&self, library: &Library) -> impl Iterator<Item = Binary> {
        let given = self.places.iter().flat_map(|place| {
            let mut paths = place.walked(&self.opener).with_name(library.file_name());
            // A copy of the traced machine's files may have several of one name.
            let whole = library.name.trim_start_matches('/');
            paths.sort_by_key(|path| !path.ends_with(whole));
            paths
        });
        given.chain(recorded_path(library)).filter_map(|path| Binary::open(&self.opener, &path))
    }

    /// Where each `.build-id` tree would have `id`.
    pub(super) fn tree_entries(&self, id: &[u8]) -> impl Iterator<Item = PathBuf> {
        let entry = id.split_at_checked(1).map_or_else(PathBuf::new, |(first, rest)| {
            Path::new(&build_id::to_hex(first)).join(build_id::to_hex(rest))
        });
        let folders = self.places.iter().filter(|place| place.is_folder);
        let trees = folders.flat_map(|place| [place.path.join(".build-id"), place.path.clone()]);
        trees.chain([self.system.join("usr/lib/debug/.build-id")]).map(move |it| it.join(&entry))
    }
}

/// A bare name says nothing about where the file was.
fn recorded_path(library: &Library) -> Option<PathBuf> {
    library.name.starts_with('/').then(|| PathBuf::from(&*library.name))
}
