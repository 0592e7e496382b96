//! The binaries at a path that the user gave, by build id and by name.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::binary::Binary;
use super::build_id;
use crate::Opener;

/// Fuchsia's list of binaries: on each line a build id, a space and a path.
pub(super) const ID_LIST: &str = "ids.txt";
const LONGEST_LINE: u64 = 8 << 10;

#[derive(Default)]
pub(super) struct Index {
    by_id: BTreeMap<build_id::Key, Vec<PathBuf>>,
    by_name: BTreeMap<OsString, Vec<PathBuf>>,
}

impl Index {
    /// Takes a binary, or a list of them under any name.
    pub(super) fn of_file(opener: &Opener, path: &Path) -> Self {
        let mut index = Self::default();
        if !index.add_binary(opener, path) {
            index.add_list(opener, path);
        }
        index
    }

    /// Takes all below `root` that can be read, in an order that depends only on the names.
    pub(super) fn of_folder(opener: &Opener, root: &Path) -> Self {
        let (mut index, mut visited) = (Self::default(), BTreeSet::new());
        let mut waiting = vec![root.to_owned()];
        while let Some(path) = waiting.pop() {
            let Ok(about) = fs::metadata(&path) else { continue };
            if about.is_file() {
                if path.ends_with(ID_LIST) {
                    index.add_list(opener, &path);
                } else {
                    index.add_binary(opener, &path);
                }
            } else if visited.insert((about.dev(), about.ino()))
                && let Some(entries) = opener.attempt(&path, fs::read_dir(&path))
            {
                let first = waiting.len();
                waiting.extend(entries.map_while(Result::ok).map(|entry| entry.path()));
                waiting[first..].sort_by(|a, b| b.cmp(a));
            }
        }
        index
    }

    pub(super) fn with_id(&self, id: &[u8]) -> Vec<PathBuf> {
        self.by_id.get(&build_id::key(id)).cloned().unwrap_or_default()
    }

    pub(super) fn with_name(&self, name: &str) -> Vec<PathBuf> {
        self.by_name.get(std::ffi::OsStr::new(name)).cloned().unwrap_or_default()
    }

    fn add_binary(&mut self, opener: &Opener, path: &Path) -> bool {
        Binary::open(opener, path).map(|binary| self.add(&binary.build_id, path.into())).is_some()
    }

    /// Stops at the first line of another form, so that a large file of another kind costs nothing.
    fn add_list(&mut self, opener: &Opener, list: &Path) {
        let Some(mut file) = opener.regular(list).map(BufReader::new) else { return };
        let (folder, mut line) = (list.parent().unwrap_or(list), String::new());
        while (&mut file).take(LONGEST_LINE).read_line(&mut line).is_ok_and(|len| len > 0) {
            let entry = line.trim_start_matches('\u{feff}').trim();
            if !entry.is_empty() && !entry.starts_with('#') {
                let Some((id, path)) = entry.split_once([' ', '\t']) else { return };
                let Some(id) = build_id::from_hex(id) else { return };
                self.add(&id, folder.join(path.trim_start()));
            }
            line.clear();
        }
    }

    fn add(&mut self, id: &[u8], path: PathBuf) {
        if let Some(name) = path.file_name() {
            self.by_name.entry(name.into()).or_default().push(path.clone());
        }
        if !id.is_empty() {
            self.by_id.entry(build_id::key(id)).or_default().push(path);
        }
    }
}
