//! A frame's line, `ADDRESS [SYMBOL[+0xOFFSET]] [(OBJECT[+0xOFFSET])]`, and the source line that
//! may follow it.

use std::sync::Arc;

use memchr::memmem;
use tracemill_model::{Category, FunctionKind, Library, NamedFrame};

use super::header::{decimal, first_word, is_decimal};

const UNKNOWN: &[u8] = b"[unknown]";
/// It stands where the object would, or after the source line if there is one.
pub(super) const INLINED: &[u8] = b" (inlined)";

#[derive(Clone, Copy)]
pub(super) struct FrameLine<'a> {
    pub(super) address: u64,
    symbol: &'a [u8],
    pub(super) object: Option<&'a [u8]>,
}

impl<'a> FrameLine<'a> {
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let (address, rest) = first_word(line.trim_ascii_end());
        if !is_hex(address) {
            return None;
        }
        let address = u64::from_str_radix(str::from_utf8(address).ok()?, 16).ok()?;
        let (symbol, object) = match object_start(rest) {
            Some(start) => (&rest[..start], Some(&rest[start + 2..rest.len() - 1])),
            None => (rest, None),
        };
        Some(Self {
            address,
            symbol: without_offset(symbol).unwrap_or(symbol).trim_ascii_start(),
            // `-F +dsoff` gives the object an offset too.
            object: object.map(|object| without_offset(object).unwrap_or(object)),
        })
    }

    /// Takes whatever a line that is indented as a frame holds.
    pub(super) fn parse_any(line: &'a [u8]) -> Self {
        Self::parse(line).unwrap_or(Self { address: 0, symbol: line.trim_ascii(), object: None })
    }

    pub(super) fn named(self, source: &[u8], is_inlined: bool) -> NamedFrame {
        let object = self.object.filter(|&object| !matches!(object, UNKNOWN | b"inlined" | b""));
        let path = String::from_utf8_lossy(object.unwrap_or_default());
        let jit_library = jit_library(&path);
        let is_kernel = self.address >> 56 == 0xff || is_kernel_object(&path);
        let (file, running_line) = place(source).unzip();
        NamedFrame {
            name: text(if self.symbol.is_empty() { UNKNOWN } else { self.symbol }),
            kind: if jit_library.is_some() { FunctionKind::Jit } else { FunctionKind::Plain },
            category: if is_kernel { Category::KERNEL } else { Category::USER },
            library: object.map(|_| {
                let name = jit_library.unwrap_or_else(|| path.as_ref().into());
                Arc::new(Library { name, build_id: Box::default() })
            }),
            running_file: file.map(text),
            running_line: running_line.flatten(),
            is_inlined,
            ..NamedFrame::default()
        }
    }
}

pub(super) fn text(bytes: &[u8]) -> Arc<str> {
    String::from_utf8_lossy(bytes).into()
}

pub(super) fn is_hex(word: &[u8]) -> bool {
    (1..=16).contains(&word.len()) && word.iter().all(u8::is_ascii_hexdigit)
}

fn without_offset(symbol: &[u8]) -> Option<&[u8]> {
    let digits = symbol.iter().rev().take(17).take_while(|byte| byte.is_ascii_hexdigit()).count();
    symbol[..symbol.len() - digits].strip_suffix(b"+0x").filter(|_| digits > 0)
}

/// Where the ` (` before the object is. Both the symbol and the object may hold more of those.
fn object_start(rest: &[u8]) -> Option<usize> {
    let inside = rest.strip_suffix(b")")?;
    let opens =
        || memchr::memrchr_iter(b'(', inside).filter(|&open| inside[..open].ends_with(b" "));
    let ends_symbol = |symbol: &[u8]| without_offset(symbol).is_some() || symbol.ends_with(UNKNOWN);
    if let Some(open) = opens().find(|&open| ends_symbol(&inside[..open - 1])) {
        return Some(open - 1);
    }
    // With no object column, the symbol may end in `(app.js:3)` or `(int, char)`.
    if place(inside).is_some() {
        return None;
    }
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let path = opens().find(|&open| matches!(inside.get(open + 1), Some(b'/' | b'[')));
    let word = opens().next().filter(|&open| inside[open + 1..].iter().all(is_word));
    Some(word.or(path)? - 1)
}

/// Whether this is what `-F +srcline` prints: `file:line`, or `object[address]` if it knows none.
pub(super) fn is_source(line: &[u8]) -> bool {
    let [b' ', b' ', place @ ..] = line.trim_ascii_end() else { return false };
    let place = place.strip_suffix(INLINED).unwrap_or(place);
    !place.starts_with(b" ") && (FrameLine::parse(place).is_none() || self::place(place).is_some())
}

/// The file and line of a source line.
fn place(source: &[u8]) -> Option<(&[u8], Option<u32>)> {
    let source = source.strip_suffix(INLINED).unwrap_or(source).trim_ascii_start();
    let source = memmem::find(source, b" (discriminator").map_or(source, |end| &source[..end]);
    let (file, line) = source.split_at(memchr::memrchr(b':', source)?);
    let number = decimal(&line[1..]).and_then(|line| line.try_into().ok()).filter(|&line| line > 0);
    (is_decimal(&line[1..]) && !matches!(file, b"" | b"??")).then_some((file, number))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The library's name, if it holds a runtime's code. `perf inject` makes a file each time a function
/// is compiled, and here those of a process are one library.
fn jit_library(path: &str) -> Option<Box<str>> {
    let name = file_name(path);
    if name.starts_with("perf-") && name.ends_with(".map") || name.starts_with("[JIT] tid") {
        return Some(path.into());
    }
    let ids = name.strip_circumfix("jitted-", ".so")?;
    let pid = ids.split('-').next()?;
    Some(format!("{}jitted-{pid}.so", &path[..path.len() - name.len()]).into())
}

fn is_kernel_object(path: &str) -> bool {
    let name = file_name(path);
    ["[kernel", "[guest.kernel", "vmlinux", "bpf_prog_"].iter().any(|start| name.starts_with(start))
        || name.split('.').skip(1).any(|extension| extension == "ko")
}
