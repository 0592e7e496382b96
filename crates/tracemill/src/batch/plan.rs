//! Which inputs a shard has, and what their outputs are called.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tracemill_engine::output::sweep;
use xxhash_rust::xxh3::xxh3_64;

use super::inputs::{Input, absolute, list, root_of, set_report_apart};
use super::{Batch, Product};
use crate::failure::{unreadable, unwritable};
use crate::{Compression, Result};

/// File systems allow 255 bytes, of which the rest is for a hash and the endings.
const LONGEST_NAME: usize = 210;

pub(super) struct Plan {
    /// Those of this shard, in order.
    pub(super) inputs: Vec<Input>,
    /// These two are absolute.
    pub(super) root: PathBuf,
    pub(super) folder: PathBuf,
    /// What no output may be called: mirrored folders, and the inputs and report that lie among the outputs.
    taken: BTreeSet<PathBuf>,
}

fn hash(path: &Path) -> u64 {
    xxh3_64(path.as_os_str().as_bytes())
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
        let folder = fs::create_dir_all(&batch.folder)
            .and_then(|()| batch.folder.canonicalize())
            .map_err(unwritable(&batch.folder))?;
        let mut all = list(batch, &given, &root, &folder)?;
        if let Some(report) = &batch.report {
            set_report_apart(report, &mut all)?;
        }

        let found =
            || all.values().filter(|input| input.found.is_ok()).map(|input| &input.mirrored);
        let mut taken = BTreeSet::from_iter(
            found().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned),
        );
        let real_root = root.canonicalize().unwrap_or(root.clone());
        let report = batch.report.iter().filter_map(|path| {
            Some(absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?))
        });
        let others = found().map(|path| real_root.join(path)).chain(report);
        taken.extend(others.filter_map(|path| Some(path.strip_prefix(&folder).ok()?.to_owned())));

        let is_in_shard = |input: &Input| {
            batch.shard.is_none_or(|shard| {
                hash(&input.mirrored) % u64::from(shard.count) + 1 == u64::from(shard.number)
            })
        };
        let inputs = Vec::from_iter(all.into_values().filter(is_in_shard));
        let folders = inputs
            .iter()
            .filter(|input| input.found.is_ok())
            .flat_map(|input| input.mirrored.parent());
        BTreeSet::from_iter(folders).into_iter().for_each(|below| sweep(&folder.join(below)));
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
        let mut longer = Product::all()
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
