//! Tells folded stacks from other text. They have no header, so the lines vote.

use super::line::{self, Line};
use crate::recognise::{HEAD, MOST_BANNER_LINES, is_text};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A stack of several frames.
    Calls,
    /// One of a single frame, as any line that ends in a number is.
    Flat,
    /// The same, but more likely a setting such as `size = 5`.
    Setting,
    Other,
}

/// Where the stacks start, if that is what `head` has.
pub(crate) fn start(head: &[u8]) -> Option<usize> {
    let mut kinds = Vec::new();
    for (start, text) in line::lines(head) {
        let kind = match Line::parse(text) {
            Line::Nothing | Line::Stack([], _) => continue,
            Line::Stack(stack, _) if is_text(stack) && stack.contains(&b';') => Kind::Calls,
            Line::Stack(stack @ [.., b'=' | b':'], _) if is_text(stack) => Kind::Setting,
            Line::Stack(stack, _) if is_text(stack) && stack.iter().any(is_letter) => Kind::Flat,
            // The last line may be cut short, by the head or by damage.
            _ if start + text.len() == head.len() && !kinds.is_empty() => continue,
            _ if text.len() > HEAD / 2 && is_deep_stack(text) => Kind::Calls,
            _ if !is_text(text) && kinds.iter().all(|&(_, kind)| kind != Kind::Calls) => {
                return None;
            }
            _ => Kind::Other,
        };
        kinds.push((start, kind));
    }
    let first_calls = kinds.iter().position(|it| it.1 == Kind::Calls);
    let banner = match first_calls {
        Some(first) => {
            kinds[..first].iter().rposition(|it| it.1 == Kind::Other).map_or(0, |it| it + 1)
        }
        None => kinds.iter().position(|it| it.1 != Kind::Other)?,
    };
    let count = |kind| kinds[banner..].iter().filter(|it| it.1 == kind).count();
    let others = count(Kind::Other);
    let stacks = kinds.len() - banner - others;
    let is_likely = match first_calls {
        Some(_) => stacks >= others && stacks * 4 >= banner,
        None => stacks > (others + banner) * 9 && count(Kind::Flat) >= count(Kind::Setting),
    };
    (is_likely && banner <= MOST_BANNER_LINES)
        .then(|| if banner == 0 { 0 } else { kinds[banner].0 })
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphabetic() || !byte.is_ascii()
}

/// Whether this may be the start of a line whose weight is beyond the head.
fn is_deep_stack(text: &[u8]) -> bool {
    is_text(text) && !text.contains(&b'"') && text.iter().filter(|&&byte| byte == b';').count() > 30
}

/// Whether every line has two weights, as in the files of `difffolded.pl`.
pub(super) fn is_differential(head: &[u8]) -> bool {
    let whole_lines = memchr::memrchr2(b'\n', b'\r', head).map_or(head, |end| &head[..end]);
    let mut stacks = line::lines(whole_lines)
        .filter_map(|(_, text)| match Line::parse(text) {
            Line::Stack(stack, _) => Some(stack),
            _ => None,
        })
        .peekable();
    let has_number = |stack| line::split_number(stack).is_some_and(|(rest, _)| !rest.is_empty());
    stacks.peek().is_some() && stacks.all(has_number)
}
