//! Folded stacks: a line for each stack, its frames joined by semicolons, and then its weight.

use tracemill_engine::output::Output;
use tracemill_engine::stacks::{CallTree, StackId, Visit, call_tree};
use tracemill_engine::{Buffer, Context, Result, Trace};

use crate::json::Numbers;

const WRITE_AT: usize = 256 << 10;
const NO_BREAK_SPACE: &str = "\u{a0}";

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    let mut tree = call_tree::<true>(context, trace)?;
    tree.sort_by_name();
    fold(&tree, |_, _| true, |id, _| tree.stacks.weight(id), |lines| output.write(lines))
}

/// Gives `emit` the lines, in the tree's order. `shows` is asked of each node, with its depth
/// from zero, and `weight` of those that it accepts.
pub(crate) fn fold<E>(
    tree: &CallTree,
    shows: impl Fn(StackId, usize) -> bool,
    weight: impl Fn(StackId, usize) -> u64,
    mut emit: impl FnMut(&[u8]) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let names: Vec<_> =
        tree.symbols.functions.iter().map(|function| frame_text(&function.name)).collect();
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
        stack.extend_from_slice(names[tree.function(id).0 as usize].as_bytes());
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
fn frame_text(name: &str) -> String {
    let not_text = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut text = name.replace(';', ":").replace(not_text, " ").trim().to_owned();
    // A last word of digits would read as a second weight, and a first `#` as a comment.
    if let Some((start, last)) = text.rsplit_once(' ')
        && last.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    {
        text = [start, last].join(NO_BREAK_SPACE);
    }
    if text.starts_with("# ") {
        text.replace_range(1..2, NO_BREAK_SPACE);
    }
    if text.is_empty() { "(unnamed)".into() } else { text }
}
