//! Divides text into samples and side events.

use memchr::memchr;
use tracemill_model::{Loss, Losses, Offset};
use wide::u8x16;

use super::frame::{FrameLine, is_source};
use super::header::{Anchor, Header, LONGEST_COMMAND};

/// The sorts of line. Given the anchor, none depends on the lines before it.
pub(super) enum Line<'a> {
    Header(Header<'a>),
    Frame,
    Source,
    /// A blank line, a comment, or a side event that has no header.
    Filler,
    Unknown,
}

impl<'a> Line<'a> {
    pub(super) fn of(line: &'a [u8], anchor: Anchor) -> Self {
        // Spaces in place of the tab would make `400570 main 2` a header.
        let is_deep = anchor == Anchor::LineEnd && line.starts_with(b" ");
        if line.trim_ascii().is_empty() || line.starts_with(b"PERF_RECORD_") || is_comment(line) {
            Self::Filler
        } else if !is_deep && let Some(header) = Header::parse(line, anchor) {
            Self::Header(header)
        } else {
            Self::in_stack(line)
        }
    }

    /// Of a line that is known not to be a header.
    #[inline]
    pub(super) fn in_stack(line: &[u8]) -> Self {
        if line.trim_ascii_end().is_empty() {
            Self::Filler
        } else if line.starts_with(b"\t") {
            Self::Frame
        } else if is_source(line) {
            Self::Source
        } else if FrameLine::parse(line)
            .is_some_and(|it| line[0] == b' ' || it.object.is_some() || it.address > 0xffff_ffff)
        {
            Self::Frame
        } else {
            Self::Unknown
        }
    }
}

/// A command may start with `#` too, and with a space after it only its id and time tell.
pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_end(), [b'#'] | [b'#', b' ', ..])
        && Header::parse(line, Anchor::Time)
            .is_none_or(|it| it.tid.is_none() || it.command.len() > LONGEST_COMMAND)
}

/// A header and the lines that belong to it.
pub(super) struct Entry<'a> {
    pub(super) at: Offset,
    pub(super) header: Header<'a>,
    pub(super) body: &'a [u8],
}

/// Gives `take` each entry of `text`, which starts at `start`.
pub(super) fn for_each<'a>(
    (text, start): (&'a [u8], Offset),
    anchor: Anchor,
    losses: &mut Losses,
    mut take: impl FnMut(Entry<'a>, &mut Losses),
) {
    // The entry that is being read, and where its body starts.
    let mut open: Option<(Entry<'a>, usize)> = None;
    let (mut position, mut after_gap, mut is_skipping) = (0, false, false);
    while position < text.len() {
        let (rest, at) = (&text[position..], start.plus(position));
        let (len, line) = match rest {
            [b'\n', ..] => (1, Line::Filler),
            [b'\t', ..] => (tabbed_len(rest), Line::Frame),
            _ => {
                let len = line_len(rest);
                (len, Line::of(&rest[..len], anchor))
            }
        };
        position += len;
        let is_gap = matches!(line, Line::Filler);
        match (line, &mut open) {
            (Line::Header(header), _) => {
                let next = (Entry { at, header, body: &[] }, position);
                open.replace(next).into_iter().for_each(|(entry, _)| take(entry, losses));
            }
            (Line::Frame | Line::Source, Some((entry, body))) => {
                entry.body = &text[*body..position]
            }
            (Line::Frame | Line::Source, None) => {
                losses.add_many(Loss::MalformedRecord, (!is_skipping).into(), at);
                is_skipping = true;
            }
            (Line::Unknown, _) => {
                losses.add(Loss::LineSkipped, at);
                // It may be a broken header, whose frames must not join the sample before.
                if after_gap {
                    open.take().into_iter().for_each(|(entry, _)| take(entry, losses));
                    is_skipping = false;
                }
            }
            (Line::Filler, _) => {}
        }
        after_gap = is_gap;
    }
    open.into_iter().for_each(|(entry, _)| take(entry, losses));
}

/// The length of the first line, with its end.
#[inline]
pub(super) fn line_len(text: &[u8]) -> usize {
    memchr(b'\n', text).map_or(text.len(), |end| end + 1)
}

/// The length of the first line, and of those after it that start with a tab. Nearly all of a file
/// passes through here.
fn tabbed_len(text: &[u8]) -> usize {
    let (newlines, tabs) = (u8x16::splat(b'\n'), u8x16::splat(b'\t'));
    let mut position = 0;
    while let Some(block) = text[position..].first_chunk::<65>() {
        let lane = |at: usize| u8x16::from(*block[at..].first_chunk().expect("it is in the block"));
        let ends = |at: usize| lane(at).simd_eq(newlines) & !lane(at + 1).simd_eq(tabs);
        let [a, b, c, d] = [ends(0), ends(16), ends(32), ends(48)];
        if (a | b | c | d).to_bitmask() != 0 {
            let bits = |ends: u8x16| u64::from(ends.to_bitmask());
            let mask = bits(a) | bits(b) << 16 | bits(c) << 32 | bits(d) << 48;
            return position + mask.trailing_zeros() as usize + 1;
        }
        position += 64;
    }
    let end = text[position..].windows(2).position(|pair| pair[0] == b'\n' && pair[1] != b'\t');
    end.map_or(text.len(), |end| position + end + 1)
}

/// How much of a file's last chunk is whole, if its last line was cut off.
pub(super) fn whole_len(text: &[u8], anchor: Anchor) -> Option<usize> {
    let mut lines = text.split_inclusive(|&byte| byte == b'\n').rev();
    let last = lines.next().filter(|line| !line.ends_with(b"\n"))?;
    let closes = |line: &[u8]| line.trim_ascii_end().ends_with(b")");
    // An editor may have dropped the line's end. It is whole if it ends as the frame before does.
    let before = lines.clone().find(|line| match Line::of(line, anchor) {
        Line::Header(header) => header.frame().is_some(),
        line => matches!(line, Line::Frame),
    });
    let is_cut = !closes(last) && before.is_some_and(closes);
    let mut len = text.len() - last.len();
    match Line::of(last, anchor) {
        Line::Frame if is_cut => {}
        Line::Filler if last.starts_with(b"\t") => {}
        Line::Header(_) | Line::Unknown if is_cut => return Some(len),
        _ => return None,
    }
    // The callers are missing, so the sample goes too.
    for line in lines {
        len -= line.len();
        if let Line::Header(_) = Line::of(line, anchor) {
            break;
        }
    }
    Some(len)
}
