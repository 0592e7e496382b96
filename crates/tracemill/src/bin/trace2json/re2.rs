//! Rewrites the few parts of RE2's syntax that the `regex` crate reads differently.

use std::fmt::Write;

/// The escapes that stand for several characters, and so cannot start a range.
const SET_ESCAPES: [char; 8] = ['d', 'D', 's', 'S', 'w', 'W', 'p', 'P'];

pub fn translate(pattern: &str) -> String {
    let mut out = String::new();
    let mut rest = pattern;
    while let Some(c) = rest.chars().next() {
        let mut len = c.len_utf8();
        match c {
            // One byte in RE2. Names are matched as text, so a character is the nearest thing.
            '\\' if rest.starts_with(r"\C") => {
                out.push_str("(?s:.)");
                len = 2;
            }
            '\\' => len = escape(rest, &mut out),
            '[' => len = class(rest, &mut out),
            '{' if !is_repetition(rest) => literal(c, &mut out),
            _ => out.push(c),
        }
        rest = &rest[len..];
    }
    out
}

/// Translates the class at the start of `text`, and returns its length.
fn class(text: &str, out: &mut String) -> usize {
    let first = if text.starts_with("[^") { 2 } else { 1 };
    out.push_str(&text[..first]);
    let mut at = first;
    while let rest = &text[at..]
        && !rest.is_empty()
    {
        if at > first && rest.starts_with(']') {
            out.push(']');
            return at + 1;
        }
        if let Some(name) = rest.strip_prefix("[:").and_then(|name| name.find(":]")) {
            out.push_str(&rest[..name + 4]);
            at += name + 4;
            continue;
        }
        at += member(rest, out);
        let is_set = rest.strip_prefix('\\').is_some_and(|name| name.starts_with(SET_ESCAPES));
        let range_end = text[at..].strip_prefix('-').filter(|end| !is_set && !end.starts_with(']'));
        if let Some(end) = range_end {
            out.push('-');
            at += 1 + member(end, out);
        }
    }
    at
}

/// Translates one character or escape in a class, and returns its length.
fn member(rest: &str, out: &mut String) -> usize {
    match rest.chars().next() {
        None => 0,
        Some('\\') => escape(rest, out),
        // RE2 has no nested classes and no set operations, so nothing here is special.
        Some(c) => {
            literal(c, out);
            c.len_utf8()
        }
    }
}

/// Translates the escape at the start of `rest`, and returns its length.
fn escape(rest: &str, out: &mut String) -> usize {
    let Some(c) = rest[1..].chars().next() else {
        out.push('\\');
        return 1;
    };
    let mut len = 1 + c.len_utf8();
    match c {
        // RE2's classes and word boundaries are ASCII only.
        'd' => out.push_str("[0-9]"),
        'D' => out.push_str("[^0-9]"),
        'w' => out.push_str("[[:word:]]"),
        'W' => out.push_str("[[:^word:]]"),
        's' => out.push_str(r"[\t\n\f\r ]"),
        'S' => out.push_str(r"[^\t\n\f\r ]"),
        'b' => out.push_str(r"(?-u:\b)"),
        'B' => out.push_str(r"(?-u:\B)"),
        '<' | '>' => literal(c, out),
        'Q' => {
            let quoted = rest[2..].split(r"\E").next().unwrap_or_default();
            quoted.chars().for_each(|c| literal(c, out));
            len = rest.len().min(quoted.len() + 4);
        }
        '0'..='7' => {
            let digits = rest[1..].bytes().take(3).map_while(|byte| char::from(byte).to_digit(8));
            let (count, code) =
                digits.fold((0, 0), |(count, code), digit| (count + 1, 8 * code + digit));
            len = 1 + count;
            // One digit other than 0 is a backreference, which both refuse.
            match char::from_u32(code).filter(|_| count > 1 || c == '0') {
                Some(c) => literal(c, out),
                None => out.push_str(&rest[..len]),
            }
        }
        'p' | 'P' if rest[2..].starts_with("{^") => {
            len = rest.find('}').map_or(rest.len(), |end| end + 1);
            out.push_str(if c == 'p' { r"\P{" } else { r"\p{" });
            out.push_str(&rest[4..len]);
        }
        'x' if rest.get(2..4).is_some_and(|code| code.bytes().all(|b| b.is_ascii_hexdigit())) => {
            len = 4;
            out.push_str(&rest[..len]);
        }
        'p' | 'P' if rest[2..].starts_with(|name: char| name.is_ascii_alphabetic()) => {
            len = 3;
            out.push_str(&rest[..len]);
        }
        'p' | 'P' | 'x' if rest[2..].starts_with('{') => {
            len = rest.find('}').map_or(rest.len(), |end| end + 1);
            out.push_str(&rest[..len]);
        }
        _ => out.push_str(&rest[..len]),
    }
    len
}

fn literal(c: char, out: &mut String) {
    let _ = write!(out, r"\x{{{:x}}}", u32::from(c));
}

/// Whether `rest` starts with `{n}`, `{n,}` or `{n,m}`. To RE2 any other brace is just a brace.
fn is_repetition(rest: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    rest[1..].split_once('}').is_some_and(|(inside, _)| {
        let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
        !least.is_empty() && digits(least) && digits(most)
    })
}
