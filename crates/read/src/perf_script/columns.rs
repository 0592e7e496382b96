//! The frame of a sample without a call graph, among the other fields on its header's line.

use memchr::{memchr_iter, memmem};

use super::frame::{FrameLine, is_hex};
use super::header::first_word;

/// perf pads an address to this width.
pub(super) const ADDRESS_WIDTH: usize = 16;
/// How `insnlen`, `insn` and the registers start.
const LATER_FIELDS: [&[u8]; 3] = [b" ilen: ", b" insn: ", b" ABI:"];

/// The frame's text, if `fields` has one.
pub(super) fn frame(fields: &[u8]) -> Option<&[u8]> {
    let (first, after) = first_word(fields);
    let starts_with_address = after.len() + ADDRESS_WIDTH <= fields.len() && is_hex(first);
    let has_object = |text: &[u8]| FrameLine::parse(text).is_some_and(|it| it.object.is_some());
    // `addr`, `data_src` and a tracepoint's fields come first, and may look like a frame.
    let candidates = address_columns(fields).rev().chain([fields]);
    candidates.map(without_later_fields).find(|text| starts_with_address || has_object(text))
}

/// The line from each padded address that has more text after it.
fn address_columns(fields: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let fields = fields.trim_ascii_end();
    memchr_iter(b' ', fields).filter_map(move |end| {
        let start = end.checked_sub(ADDRESS_WIDTH + 1).filter(|&start| fields[start] == b' ')?;
        is_hex(fields[start..end].trim_ascii_start()).then(|| &fields[start..])
    })
}

fn without_later_fields(text: &[u8]) -> &[u8] {
    let end = LATER_FIELDS.iter().filter_map(|start| memmem::find(text, start)).min();
    let text = &text[..end.unwrap_or(text.len())];
    // Fields without a label, such as `phys_addr`, follow the object.
    let to_object = memchr::memrchr(b')', text).map(|close| &text[..=close]);
    let is_path = |object: &[u8]| matches!(object.first(), Some(b'/' | b'['));
    let ends_in_path =
        |text: &&[u8]| FrameLine::parse(text).and_then(|it| it.object).is_some_and(is_path);
    to_object.filter(ends_in_path).unwrap_or(text)
}
