//! Folded stacks: a line for each stack, its frames joined by semicolons, and then its weight.

use tracemill_engine::output::Output;
use tracemill_engine::stacks::{CallTree, Function, Naming, StackId, Visit, call_tree};
use tracemill_engine::{Buffer, Context, Result, Trace};

use crate::json::Numbers;
use crate::perf_names;

const WRITE_AT: usize = 256 << 10;
/// Invisible, and unlike a no-break space no white space to flamegraph.pl.
const WORD_JOINER: char = '\u{2060}';

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    let tree = by_text(call_tree::<true>(context, trace, Naming::WithCommand)?);
    fold(&tree, |_, _| true, |id, _| tree.stacks.weight(id), |lines| output.write(lines))
}

/// The tree with its functions named as lines have them, and in order of those names.
pub(crate) fn by_text(tree: CallTree) -> CallTree {
    let is_perf = perf_names::apply_to(&tree.symbols);
    let mut tree = tree.joined_by_name(|symbols, function| match (function.file, function.line) {
        _ if is_perf => {
            let frames = perf_names::spell(symbols, function);
            Vec::from_iter(frames.iter().map(|frame| frame_text(frame))).join(";")
        }
        // Only their places tell them apart.
        (Some(file), Some(line)) if &*function.name == Function::ANONYMOUS => {
            let file = symbols.files[file as usize].rsplit('/').next().unwrap_or_default();
            frame_text(&format!("{} {file}:{line}", function.name))
        }
        _ => frame_text(&function.name),
    });
    tree.sort_by_name();
    tree
}

/// Gives `emit` the lines of a tree from [`by_text`]. `shows` is asked of each node, with its depth
/// from zero, and `weight` of those that it accepts.
pub(crate) fn fold<E>(
    tree: &CallTree,
    shows: impl Fn(StackId, usize) -> bool,
    weight: impl Fn(StackId, usize) -> u64,
    mut emit: impl FnMut(&[u8]) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let (mut stack, mut lengths, mut lines) = (Vec::new(), Vec::new(), Buffer::default());
    tree.walk(|visit| {
        let Visit::Enter(id) = visit else {
            stack.truncate(lengths.pop().unwrap_or(0));
            return Ok(true);
        };
        if !shows(id, lengths.len()) {
            return Ok(false);
        }
        let weight = weight(id, lengths.len());
        lengths.push(stack.len());
        stack.extend_from_slice(tree.symbols.function(tree.function(id)).name.as_bytes());
        if weight > 0 {
            let mut room = lines.room(stack.len() + 32);
            room.put(&stack);
            room.put(" ");
            room.put_uint(weight);
            room.put("\n");
        }
        stack.push(b';');
        if lines.end() >= WRITE_AT {
            emit(&lines)?;
            lines.truncate(0);
        }
        Ok(true)
    })?;
    emit(&lines)
}

/// A name that readers of the format cannot take for anything else. The format has no escapes.
pub(crate) fn frame_text(name: &str) -> String {
    let not_text = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut text = name.replace(';', ":").replace(not_text, " ").trim().to_owned();
    // A last word of digits would read as a second weight, and a first `#` as a comment.
    let start = text.trim_end_matches(|c: char| c.is_numeric() || c == '.');
    if start.ends_with(char::is_whitespace) {
        text.insert(start.len(), WORD_JOINER);
    }
    if text == "#" || text.starts_with("# ") {
        text.insert(1, WORD_JOINER);
    }
    if text.is_empty() { "(unnamed)".into() } else { text }
}
