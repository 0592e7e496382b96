//! The methods of FIDL protocols, from the JSON IR files of a Fuchsia build.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Error;
use crate::opener::is_shortage;

/// What a build calls its list of IR files.
const LIST: &str = "all_fidl_json.txt";
const BYTE_ORDER_MARK: char = '\u{feff}';
/// How much of a file tells whether it is such a list.
const HEAD: u64 = 4 << 10;

/// A method of a protocol.
pub struct Method {
    /// The number that its messages carry.
    pub ordinal: u64,
    /// Whether another protocol declares it, which then has it too.
    pub is_composed: bool,
    /// As in `fuchsia.io/Node.Close`.
    pub name: String,
}

/// Whether `path` is an IR file, or a list of them under any name.
pub(crate) fn is_source(path: &Path) -> io::Result<bool> {
    let lists_ir = || {
        let mut head = Vec::new();
        match File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head)) {
            Err(error) if is_shortage(&error) => Err(error),
            _ => Ok(entries(&String::from_utf8_lossy(&head)).any(|entry| is_ir(entry.as_ref()))),
        }
    };
    Ok(path.is_file() && (path.ends_with(LIST) || is_ir(path) || lists_ir()?))
}

fn is_ir(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".fidl.json")
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    let lines = list.trim_start_matches(BYTE_ORDER_MARK).lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The IR files that such a file, a list of them or a build's folder stands for. Other paths
/// have none.
pub fn ir_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let list = if path.is_dir() { path.join(LIST) } else { path.into() };
    if !is_source(&list).map_err(|cause| Error { path: list.clone(), cause })? {
        return Ok(Vec::new());
    }
    if is_ir(&list) {
        return Ok(vec![list]);
    }
    let text = fs::read_to_string(&list).map_err(|cause| Error { path: list.clone(), cause })?;
    let files = Vec::from_iter(entries(&text).map(|entry| list.with_file_name("").join(entry)));
    // A folder may have been given for its binaries.
    if !path.is_dir() && !files.iter().any(|file| file.exists()) {
        let cause =
            "no file that it lists exists; give the list where it lies in the build's folder";
        return Err(Error { path: list, cause: io::Error::other(cause) });
    }
    Ok(files)
}

#[derive(Deserialize)]
struct Library {
    #[serde(alias = "interface_declarations")]
    protocol_declarations: Vec<Protocol>,
}

#[derive(Deserialize)]
struct Protocol {
    name: String,
    methods: Vec<Declared>,
}

#[derive(Deserialize)]
struct Declared {
    name: String,
    ordinal: u64,
    #[serde(default)]
    is_composed: bool,
}

/// The methods in an IR file, or none if it is missing, as after a partial build.
pub fn methods(path: &Path) -> Result<Option<Vec<Method>>, Error> {
    let failure = |cause| Error { path: path.into(), cause };
    let text = match fs::read_to_string(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(failure)?,
    };
    let library: Library = serde_json::from_str(text.trim_start_matches(BYTE_ORDER_MARK))
        .map_err(|cause| format!("it is not FIDL's JSON IR: {cause}; build it again"))
        .map_err(|cause| failure(io::Error::other(cause)))?;
    let methods = library.protocol_declarations.iter().flat_map(|protocol| {
        protocol.methods.iter().map(|&Declared { ref name, ordinal, is_composed }| Method {
            ordinal,
            is_composed,
            name: format!("{}.{name}", protocol.name),
        })
    });
    Ok(Some(methods.collect()))
}
