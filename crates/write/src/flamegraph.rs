//! A flame graph in SVG, drawn by inferno.

use inferno::flamegraph::{self, Options};
use tracemill_engine::output::Output;
use tracemill_engine::stacks::{CallTree, StackId, call_tree};
use tracemill_engine::{Context, Result, Trace};
use tracemill_model::Unit;

use crate::folded::fold;

/// Frames narrower than this part of the whole are not drawn, so they are not handed over either.
const NARROWEST: u64 = 10_000;
/// A taller picture is of no use, and the text for it grows with the square of its height.
const MOST_LEVELS: usize = 1000;

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    draw(context, call_tree::<true>(context, trace)?, output)
}

fn draw(context: &Context, mut tree: CallTree, output: &mut Output) -> Result<()> {
    let totals = tree.totals();
    if totals[0] == 0 {
        return Err(output.refusal(
            "the trace has no samples or slices to draw; `tracemill info` shows what it has",
        ));
    }
    let too_deep = std::cell::Cell::new(false);
    let wide = |id: StackId| totals[id.index()] >= (totals[0] / NARROWEST).max(1);
    let shows = |id, depth| {
        too_deep.set(too_deep.get() || (wide(id) && depth >= MOST_LEVELS));
        wide(id) && depth < MOST_LEVELS
    };
    // What is not shown stays in its caller's weight. Narrow roots have none, and get a line below.
    let unshown = |tree: &CallTree, id: StackId, depth: usize| {
        let shown = tree
            .children(id)
            .iter()
            .filter(|&&child| shows(child, depth))
            .map(|child| totals[child.index()]);
        totals[id.index()].saturating_sub(shown.fold(0, u64::saturating_add))
    };
    let mut lines = Vec::new();
    fold(
        &mut tree,
        shows,
        |tree, id, depth| unshown(tree, id, depth + 1),
        |more| {
            lines.extend_from_slice(more);
            Ok(())
        },
    )?;
    if let narrow @ 1.. = unshown(&tree, StackId::EMPTY, 0) {
        lines.extend(format!("(too narrow to draw) {narrow}\n").bytes());
    }
    if too_deep.get() {
        context.advise(format!(
            "the picture stops at {MOST_LEVELS} levels; --to firefox has every level"
        ));
    }

    let mut options = Options::default();
    options.count_name = if tree.unit == Unit::Nanos { "ns" } else { "samples" }.into();
    // Otherwise the colours are random.
    options.deterministic = true;
    options.title = "Call tree of all threads".into();
    options.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
    // Sorted as text, `draw2` would come between `draw` and `draw;child` and split that box. This
    // mode keeps the lines' order, backwards.
    options.flame_chart = true;
    let lines = String::from_utf8_lossy(&lines);
    let mut picture = Vec::new();
    flamegraph::from_lines(&mut options, lines.lines().rev(), &mut picture)
        .map_err(|cause| output.refusal(cause.to_string()))?;
    output.write(picture)
}
