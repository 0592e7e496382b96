//! Tells an input's format by its content, and where the trace starts.

use tracemill_engine::input::Input;
use tracemill_engine::{Error, Result};

use crate::cpuprofile::is_heap_profile;
use crate::{InputFormat, folded};

/// How much of the input a format may look at to recognise itself.
pub(crate) const HEAD: usize = 64 << 10;
/// How many lines a program may have printed before its trace.
pub(crate) const MOST_BANNER_LINES: usize = 200;
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The format, and whether lines of text came before the trace. `input` moves to its start.
pub(crate) fn recognise(
    input: &mut Input,
    chosen: Option<InputFormat>,
) -> Result<(InputFormat, bool)> {
    let head = input.peek(HEAD)?;
    let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head);
    let formats = if chosen.is_some() { chosen.as_slice() } else { InputFormat::ALL };
    let lines = text.split_inclusive(|&byte| byte == b'\n').take(MOST_BANNER_LINES);
    // The lines after that would be the inside of a document of another kind.
    let banner = lines.take_while(|line| is_text(line) && !starts_json(line));
    let ends = banner.scan(0, |end, line| {
        *end += line.len();
        Some(*end)
    });
    // A banner's line can pass for a folded stack, so that format is the last resort.
    let distinct = || formats.iter().filter(|&&format| format != InputFormat::Folded);
    let found = [0].into_iter().chain(ends).find_map(|start| {
        Some((*distinct().find(|format| format.recognises(&text[start..]))?, start))
    });
    let found = found.or_else(|| {
        Some((
            *formats.iter().find(|&&format| format == InputFormat::Folded)?,
            folded::start(text)?,
        ))
    });
    // DevTools puts megabytes of metadata before the events.
    let may_be_chrome =
        head.len() == HEAD && text.trim_ascii_start().starts_with(b"{") && !is_heap_profile(text);
    let unrecognised =
        chosen.filter(|_| !head.is_empty()).or(may_be_chrome.then_some(InputFormat::Chrome));
    match (found, unrecognised) {
        (Some((format, start)), _) => {
            let has_banner = !text[..start].trim_ascii().is_empty();
            let skipped = head.len() - text.len() + start;
            input.take(skipped)?;
            Ok((format, has_banner))
        }
        (None, Some(format)) => {
            let skipped = head.len() - text.len();
            input.take(skipped)?;
            Ok((format, false))
        }
        (None, None) => {
            let reason = why_not(head);
            Err(refusal(input, reason))
        }
    }
}

pub(crate) fn is_text(line: &[u8]) -> bool {
    !line.iter().any(|byte| matches!(byte, ..b'\t' | 0x0e..0x1b))
}

fn starts_json(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [b'{' | b'['] | [b'{', b'"', ..])
}

fn why_not(head: &[u8]) -> String {
    let known = Vec::from_iter(InputFormat::ALL.iter().map(|format| format.name())).join(", ");
    match head.trim_ascii_start() {
        [] => "it is empty; check that the recording was saved".into(),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16 text; save it as UTF-8".into(),
        [b'{', ..] if is_heap_profile(head) => "it is a heap profile of V8, which cannot be read; record a CPU profile".into(),
        [b'{', ..] => "unknown format: this JSON has none of the keys of a Chrome trace, a V8 profile or a stackprof dump".into(),
        _ => format!(
            "unknown format: what is at byte 0 starts none of {known}. If this is a Fuchsia trace \
             without its magic record, read it with tracemill's --from fxt"
        ),
    }
}

fn refusal(input: &Input, reason: String) -> Error {
    match input.broken_at() {
        Some(_) => input.unusable("the compressed stream is cut off or corrupt before any trace shows in it; copy the file again"),
        None => Error::Unrecognised { name: input.name().into(), reason },
    }
}
