//! Rewrites the few parts of RE2's syntax that the `regex` crate reads differently.

use std::fmt::Write;

pub fn translate(pattern: &str) -> String {
    let mut out = String::new();
    let mut rest = pattern;
    // The number of members so far, while inside a class.
    let mut class: Option<usize> = None;
    while let Some(c) = rest.chars().next() {
        let mut len = c.len_utf8();
        let members = class;
        class = class.map(|members| members + 1);
        match (c, members) {
            ('\\', _) => len = escape(rest, &mut out),
            ('[', None) => {
                len += usize::from(rest.starts_with("[^"));
                out.push_str(&rest[..len]);
                class = Some(0);
            }
            ('[', Some(_)) if rest.starts_with("[:") && rest.contains(":]") => {
                len = rest.find(":]").map_or(len, |end| end + 2);
                out.push_str(&rest[..len]);
            }
            (']', Some(1..)) => {
                out.push(c);
                class = None;
            }
            // RE2 has no nested classes and no set operations.
            ('[' | ']' | '&' | '~', Some(_)) => literal(c, &mut out),
            ('-', Some(_)) if out.ends_with('-') => literal(c, &mut out),
            ('{', None) if !is_repetition(rest) => literal(c, &mut out),
            _ => out.push(c),
        }
        rest = &rest[len..];
    }
    out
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
