//! Symbols of the kernel and its modules, from `kallsyms`.

use std::io::Read;
use std::path::Path;

use tracemill_model::Library;

use super::build_id;
use super::search::Binaries;
use super::symbol_table::{Binding, Symbol, SymbolTable};
use crate::Opener;

/// The symbol that recorded addresses in the kernel count from.
pub(super) const ORIGIN: &str = "_text";
/// Several times the size of a large kernel's list.
const LARGEST_LIST: u64 = 128 << 20;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum KernelPart {
    Image,
    /// By the name that the kernel knows it by.
    Module(String),
}

impl KernelPart {
    pub(super) fn of(library: &Library) -> Option<Self> {
        let name = library.file_name();
        if name == "[kernel.kallsyms]" {
            return Some(Self::Image);
        }
        let bracketed = name.strip_circumfix('[', ']');
        let bracketed = bracketed.filter(|name| !OTHER_BRACKETED.contains(name));
        let unpacked = [".gz", ".xz", ".zst"].iter().find_map(|end| name.strip_suffix(end));
        let module = bracketed.or_else(|| unpacked.unwrap_or(name).strip_suffix(".ko"))?;
        let is_name = module.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
        is_name.then(|| Self::Module(module.replace('-', "_")))
    }

    /// What its file is usually called.
    pub(super) fn file_name(&self, library: &Library) -> String {
        match self {
            Self::Image => "vmlinux".into(),
            Self::Module(name) if library.name.starts_with('[') => format!("{name}.ko"),
            Self::Module(_) => library.name.to_string(),
        }
    }
}

/// Mappings of a process that are written like modules.
const OTHER_BRACKETED: [&str; 8] =
    ["vdso", "vdso32", "vdsox32", "vsyscall", "vectors", "heap", "stack", "unknown"];

/// A list of symbols that is known to be of the recorded build.
pub(super) struct Kallsyms {
    text: String,
    /// The last column of the part's lines.
    owner: Option<String>,
    /// Where the part lies now, which need not be where it was recorded.
    start: u64,
    len: u64,
}

impl Kallsyms {
    pub(super) fn find(binaries: &Binaries, part: &KernelPart, id: &[u8]) -> Option<Self> {
        let (system, opener) = (&binaries.system, binaries.opener());
        let read_text = |path: &Path| String::from_utf8(read(opener, path)?).ok();
        let is_running = |notes: &str| {
            let notes = read(opener, &system.join(notes)).unwrap_or_default();
            noted_id(&notes).is_some_and(|running| build_id::matches(id, running))
        };
        match part {
            KernelPart::Image => {
                let cached = binaries.tree_entries(id).map(|entry| entry.join("kallsyms"));
                let running = is_running("sys/kernel/notes").then(|| system.join("proc/kallsyms"));
                cached.chain(running).find_map(|path| Self::of_image(read_text(&path)?))
            }
            KernelPart::Module(name) => {
                is_running(&format!("sys/module/{name}/notes/.note.gnu.build-id")).then_some(())?;
                let (start, len) = module_place(&read_text(&system.join("proc/modules"))?, name)?;
                let text = read_text(&system.join("proc/kallsyms"))?;
                Some(Self { text, owner: Some(format!("[{name}]")), start, len })
            }
        }
    }

    fn of_image(text: String) -> Option<Self> {
        let lines = text.lines().filter_map(Line::parse).filter(|line| line.owner.is_none());
        let origin = lines.clone().find(|line| line.name == ORIGIN)?;
        // Without the right to see them, all addresses read as zero.
        let start = Some(origin.address).filter(|&address| address > 0)?;
        let len = lines.map(|line| line.address).max()? - start;
        Some(Self { text, owner: None, start, len })
    }

    /// Its addresses count from the part's start.
    pub(super) fn symbols(&self) -> SymbolTable<'_> {
        let lines = self.text.lines().filter_map(Line::parse);
        let symbols = lines.filter(|line| line.owner == self.owner.as_deref()).filter_map(|line| {
            let start = line.address.checked_sub(self.start)?;
            // Data and marks cover nothing, but end the code before them.
            let is_mark = matches!(line.name, "_etext" | "_einittext");
            let (binding, end) = match line.kind {
                "T" if !is_mark => (Binding::Global, self.len),
                "t" => (Binding::Local, self.len),
                "W" | "w" => (Binding::Weak, self.len),
                _ => (Binding::Weak, start),
            };
            Some(Symbol { name: line.name.as_bytes(), binding, start, end, is_sized: false })
        });
        // Of the names for one piece of code, perf takes the last in the list.
        let mut symbols = Vec::from_iter(symbols.rev());
        symbols.dedup_by_key(|symbol| (symbol.start, symbol.end));
        SymbolTable::new(symbols)
    }
}

struct Line<'a> {
    address: u64,
    kind: &'a str,
    name: &'a str,
    owner: Option<&'a str>,
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.split_ascii_whitespace();
        let address = u64::from_str_radix(fields.next()?, 16).ok()?;
        Some(Self { address, kind: fields.next()?, name: fields.next()?, owner: fields.next() })
    }
}

/// Lines are `name size users dependencies state address`.
fn module_place(modules: &str, name: &str) -> Option<(u64, u64)> {
    let mut lines = modules.lines().map(|line| Vec::from_iter(line.split(' ')));
    let fields = lines.find(|fields| fields[0] == name)?;
    let start = u64::from_str_radix(fields.get(5)?.strip_prefix("0x")?, 16).ok()?;
    (start > 0).then_some((start, fields[1].parse().ok()?))
}

fn noted_id(mut notes: &[u8]) -> Option<&[u8]> {
    const BUILD_ID: usize = 3;
    loop {
        let (header, rest) = notes.split_first_chunk::<12>()?;
        let word = |index: usize| u32::from_ne_bytes(header.as_chunks().0[index]) as usize;
        let (name, rest) = rest.split_at_checked(word(0).checked_next_multiple_of(4)?)?;
        if name == b"GNU\0" && word(2) == BUILD_ID {
            return rest.get(..word(1));
        }
        notes = rest.get(word(1).checked_next_multiple_of(4)?..)?;
    }
}

fn read(opener: &Opener, path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    opener.regular(path)?.take(LARGEST_LIST).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

#[cfg(test)]
mod tests;
