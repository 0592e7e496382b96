//! How flame graph tools spell perf's frames, so that folded stacks can be compared with theirs.

use std::borrow::Cow;

use tracemill_engine::stacks::{Function, Symbols};
use tracemill_model::FunctionKind;

const UNKNOWN: &str = "[unknown]";
const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";
/// The ending by which flame graph tools know an inlined frame.
const INLINED: &str = "_[i]";

/// Whether these are the frames of a perf recording.
pub(crate) fn apply_to(symbols: &Symbols) -> bool {
    symbols.functions.iter().any(|function| function.kind == FunctionKind::Command)
}

/// The frames that stand for a function: one, or for Java a chain of inlined calls.
pub(crate) fn spell(symbols: &Symbols, function: &Function) -> Vec<String> {
    let name = &*function.name;
    match (function.kind, function.library) {
        (FunctionKind::Command, _) => vec![name.replace(' ', "_")],
        (_, Some(library)) if name == UNKNOWN => {
            vec![format!("[{}]", symbols.libraries[library as usize].file_name())]
        }
        (FunctionKind::Jit, _) if is_java(name) => {
            let endings = [""].into_iter().chain(std::iter::repeat(INLINED));
            let methods =
                name.split("->").map(|method| without_class_mark(without_arguments(method)));
            methods.zip(endings).map(|(method, ending)| [method, ending].concat()).collect()
        }
        _ => vec![without_arguments(&repaired_rust(name)).into()],
    }
}

/// Whether it starts with a class, as `Ljava/io/File;::length` and `java.io.File::length` do.
fn is_java(name: &str) -> bool {
    let in_class = |c: char| c.is_alphanumeric() || "_$/.".contains(c);
    let after_class = name.trim_start_matches(in_class);
    after_class.starts_with(';') || after_class.starts_with("::")
}

/// A class in a package loses the `L` of its descriptor.
fn without_class_mark(method: &str) -> &str {
    method.strip_prefix('L').filter(|_| method.contains('/')).unwrap_or(method)
}

/// The name up to its first parenthesis that is not inside brackets or part of a scope.
fn without_arguments(name: &str) -> &str {
    let mut depth = 0usize;
    for (index, byte) in name.bytes().enumerate() {
        // Go has `pkg.(*Type).Method`, and a script may be in `/app/(shop)/`.
        let is_scope = || {
            name[..index].ends_with(['.', '/']) || name[index..].starts_with(ANONYMOUS_NAMESPACE)
        };
        match byte {
            b'(' if depth == 0 && index > 0 && !is_scope() => return &name[..index],
            b'(' | b'<' | b'{' | b'[' => depth += 1,
            b')' | b'>' | b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    name
}

/// Finishes a Rust name that perf demangled as if it were C++, and drops its hash.
fn repaired_rust(name: &str) -> Cow<'_, str> {
    let is_hash =
        |hash: &str| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    let Some((path, _)) = name.rsplit_once("::h").filter(|(_, hash)| is_hash(hash)) else {
        return name.into();
    };
    let path = path.strip_prefix('_').filter(|rest| rest.starts_with('$')).unwrap_or(path);
    let path = path.replace("..", "::");
    let (mut repaired, mut rest) = (String::new(), path.as_str());
    while let Some((plain, escaped)) = rest.split_once('$') {
        let known =
            escaped.split_once('$').and_then(|(code, after)| Some((unescape(code)?, after)));
        let (character, after) = known.unwrap_or(('$', escaped));
        repaired.push_str(plain);
        repaired.push(character);
        rest = after;
    }
    (repaired + rest).into()
}

fn unescape(code: &str) -> Option<char> {
    Some(match code {
        "LT" => '<',
        "GT" => '>',
        "LP" => '(',
        "RP" => ')',
        "RF" => '&',
        "BP" => '*',
        "SP" => '@',
        "C" => ',',
        _ => char::from_u32(u32::from_str_radix(code.strip_prefix('u')?, 16).ok()?)?,
    })
}
