//! An Android app's code: APKs, bare dex files, and folders of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use tracemill_guard::expansion::{Allowance, Fate};
use zip::ZipArchive;

use crate::Error;
use crate::dex::{Dex, DexId, MethodId};

/// Several times what the 65,536 methods of a dex file come to.
const LARGEST_DEX: u64 = 128 << 20;

/// Files that name an app's methods.
pub struct AppCode(Vec<PathBuf>);

impl AppCode {
    /// Takes these files, and the `.apk` and `.dex` files in these folders. Each is checked now, so
    /// that a wrong path is refused before a long trace is read. Symbols of other kinds are passed over.
    pub fn open(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut files = Vec::new();
        for path in paths {
            files.extend(files_at(path).map_err(|cause| Error { path: path.clone(), cause })?);
        }
        let code = Self(files);
        code.method_names(&BTreeSet::new())?;
        Ok(code)
    }

    /// The names of those of `wanted` that it has. One dex file is in memory at a time.
    pub fn method_names(
        &self,
        wanted: &BTreeSet<MethodId>,
    ) -> Result<BTreeMap<MethodId, String>, Error> {
        let mut search = Search { wanted, found: BTreeMap::new() };
        for path in &self.0 {
            search.file(path).map_err(|cause| Error { path: path.clone(), cause })?;
        }
        Ok(search.found)
    }
}

fn files_at(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        let is_other = crate::fidl::is_source(path)? || names_other_code(path)?;
        return Ok(if is_other { Vec::new() } else { vec![path.into()] });
    }
    let files = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|end| end == "apk" || end == "dex"));
    files.retain(|file| file.is_file());
    files.sort();
    Ok(files)
}

/// Whether it is an ELF file, a jitdump, or lines that start with a hexadecimal number, as those of a
/// perf map and of a list of build ids do.
fn names_other_code(path: &Path) -> io::Result<bool> {
    let mut head = Vec::new();
    File::open(path)?.take(256).read_to_end(&mut head)?;
    let text = String::from_utf8_lossy(&head);
    let word = text.trim_start_matches('\u{feff}').split_ascii_whitespace().next();
    let is_list = match word {
        Some(word) => word.trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => path.extension().is_some_and(|end| end == "map" || end == "txt"),
    };
    Ok(is_list || [b"\x7fELF", b"JiTD", b"DTiJ"].iter().any(|magic| head.starts_with(*magic)))
}

fn damaged(fault: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("it is no whole APK or dex file ({fault}); give the app's APK"))
}

struct Search<'a> {
    wanted: &'a BTreeSet<MethodId>,
    found: BTreeMap<MethodId, String>,
}

impl Search<'_> {
    fn file(&mut self, path: &Path) -> io::Result<()> {
        let mut file = BufReader::new(File::open(path)?);
        if self.dex(&mut file)? {
            return Ok(());
        }
        file.rewind()?;
        let allowance = Allowance::new(Fate::Held, file.get_ref().metadata()?.len());
        let mut apk = ZipArchive::new(file).map_err(damaged)?;
        let names = apk.file_names_raw().enumerate();
        let members = names.filter(|(_, name)| name.ends_with(b".dex")).map(|(index, _)| index);
        for index in Vec::from_iter(members) {
            let searched = self.dex(&mut allowance.limit(apk.by_index(index).map_err(damaged)?));
            allowance.check()?;
            searched.map_err(damaged)?;
        }
        Ok(())
    }

    /// Searches `file` if it is a dex file, and says whether it is.
    fn dex(&mut self, file: &mut dyn Read) -> io::Result<bool> {
        let mut bytes = Vec::new();
        file.take(DexId::HEAD as u64).read_to_end(&mut bytes)?;
        let Some(dex) = DexId::of(&bytes) else { return Ok(false) };
        let wanted =
            self.wanted.range(MethodId { dex, index: 0 }..=MethodId { dex, index: u32::MAX });
        if wanted.clone().next().is_some() {
            file.take(LARGEST_DEX).read_to_end(&mut bytes)?;
        }
        let named = |&method: &MethodId| Some((method, Dex(&bytes).method_name(method.index)?));
        self.found.extend(wanted.filter_map(named));
        Ok(true)
    }
}
