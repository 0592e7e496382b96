//! Method names in a dex file, the container of Android's bytecode.

const MAGIC: &[u8] = b"dex\n";
/// Where the header has the signature, and each table's count and offset.
const SIGNATURE: usize = 12;
const STRINGS: Table = Table { header_field: 56, row_size: 4 };
const TYPES: Table = Table { header_field: 64, row_size: 4 };
const METHODS: Table = Table { header_field: 88, row_size: 8 };
/// A name that runs on beyond this has lost its terminator.
const LONGEST_NAME: usize = 4 << 10;

/// The first four bytes of a dex file's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DexId(pub u32);

impl DexId {
    /// How much of a file [`Self::of`] needs.
    pub(crate) const HEAD: usize = SIGNATURE + 4;

    /// The id of the file that starts with `head`, if it is a dex file of any version.
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        Dex(head).word(SIGNATURE).filter(|_| head.starts_with(MAGIC)).map(|id| Self(id as u32))
    }
}

/// A method, as a sampler inside the runtime identifies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MethodId {
    /// Its file.
    pub dex: DexId,
    /// Its row in that file's table of methods.
    pub index: u32,
}

struct Table {
    header_field: usize,
    row_size: usize,
}

/// The bytes of a dex file. Whatever points outside them yields no name.
#[derive(Clone, Copy)]
pub(crate) struct Dex<'a>(pub(crate) &'a [u8]);

impl Dex<'_> {
    /// `package.Class::method`.
    pub(crate) fn method_name(self, index: u32) -> Option<String> {
        let method = self.row(METHODS, index as usize)?;
        // The upper half is the prototype.
        let class = self.row(TYPES, self.word(method)? & 0xffff)?;
        let (descriptor, name) = (self.string_named_at(class)?, self.string_named_at(method + 4)?);
        Some(format!("{}::{name}", type_name(&descriptor)))
    }

    fn word(self, at: usize) -> Option<usize> {
        Some(u32::from_le_bytes(*self.0.get(at..)?.first_chunk()?) as usize)
    }

    /// Where a row starts.
    fn row(self, table: Table, index: usize) -> Option<usize> {
        let (count, start) = (self.word(table.header_field)?, self.word(table.header_field + 4)?);
        start.checked_add(index.checked_mul(table.row_size)?).filter(|_| index < count)
    }

    /// The string whose index is the word at `at`.
    fn string_named_at(self, at: usize) -> Option<String> {
        let data = self.0.get(self.word(self.row(STRINGS, self.word(at)?)?)?..)?;
        let data = &data[..data.len().min(LONGEST_NAME)];
        // A ULEB128 length comes first, but counts UTF-16 units and not bytes.
        let text = &data[data.iter().position(|&byte| byte < 0x80)? + 1..];
        Some(from_modified_utf8(&text[..text.iter().position(|&byte| byte == 0)?]))
    }
}

/// Modified UTF-8 encodes each UTF-16 unit by itself, the halves of a surrogate pair too.
fn from_modified_utf8(bytes: &[u8]) -> String {
    let sequences = bytes.chunk_by(|_, next| next & 0xc0 == 0x80);
    let units = sequences.map(|sequence| {
        let lead = sequence[0] & 0x7f >> sequence[0].leading_ones().min(7);
        sequence[1..].iter().fold(u16::from(lead), |unit, byte| unit << 6 | u16::from(byte & 0x3f))
    });
    String::from_utf16_lossy(&units.collect::<Vec<_>>())
}

/// A type as Java spells it.
fn type_name(descriptor: &str) -> String {
    let element = descriptor.trim_start_matches('[');
    let name = match element {
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "V" => "void",
        "Z" => "boolean",
        _ => element.strip_circumfix('L', ';').unwrap_or(element),
    };
    name.replace('/', ".") + &"[]".repeat(descriptor.len() - element.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn surrogate_pairs_and_the_long_zero_are_decoded() {
        let encoded = b"a\xc3\xb6\xe8\xa8\x88\xed\xa0\xbd\xed\xb8\x80\xc0\x80";
        assert_eq!(from_modified_utf8(encoded), "aö計😀\0");
    }

    #[test]
    fn descriptors_become_java_names() {
        let names = ["La/b/C$D;", "[[La/L;", "[Z", "LI;"].map(type_name);
        assert_eq!(names, ["a.b.C$D", "a.L[][]", "boolean[]", "I"]);
    }
}
