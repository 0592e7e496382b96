//! A flame graph in SVG, drawn by inferno.

use inferno::flamegraph::{self, Options};
use tracemill_engine::output::Output;
use tracemill_engine::stacks::{CallTree, Naming, StackId, StackSource, call_tree};
use tracemill_engine::{Context, Result, Trace};
use tracemill_model::{Unit, abridged};

use crate::folded::{by_text, fold, frame_text};

/// How fine the picture is: the share of the whole under which a frame is left out, and the most
/// levels. The text for inferno grows with the square of the height, so the first that fits is used.
const DETAIL: [(u64, usize); 6] =
    [(10_000, 1000), (2500, 1000), (1000, 500), (1000, 100), (1000, 20), (1000, 5)];
/// The most text to hand to inferno, which keeps all of it in memory.
const MOST_TEXT: usize = 32 << 20;
/// Longer names are shortened. The last of [`DETAIL`] then always fits.
const LONGEST_NAME: usize = 1000;

/// inferno adds and subtracts weights as signed numbers, without checks.
const MOST_WEIGHT: u64 = i64::MAX as u64;

pub(crate) fn write(context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
    draw(context, by_text(call_tree::<true>(context, trace, Naming::WithCommand)?), output)
}

/// Folded text for what is wide and shallow enough, and whether the height cut anything off.
fn visible_lines(
    tree: &CallTree,
    totals: &[u64],
    (narrowest, levels): (u64, usize),
) -> Option<(Vec<u8>, bool)> {
    let too_deep = std::cell::Cell::new(false);
    let shows = |id: StackId, depth| {
        let wide = totals[id.index()] >= (totals[0] / narrowest).max(1);
        too_deep.set(too_deep.get() || (wide && depth >= levels));
        wide && depth < levels
    };
    // What is not shown stays in its caller's weight. Narrow roots have none, and get a line below.
    let unshown = |id: StackId, depth: usize| {
        let shown = tree.children(id).iter().filter(|&&child| shows(child, depth));
        totals[id.index()]
            .saturating_sub(shown.map(|child| totals[child.index()]).fold(0, u64::saturating_add))
    };
    let mut lines = Vec::new();
    let gather = |more: &[u8]| {
        lines.extend_from_slice(more);
        if lines.len() > MOST_TEXT { Err(()) } else { Ok(()) }
    };
    fold(tree, shows, |id, depth| unshown(id, depth + 1), gather).ok()?;
    if let narrow @ 1.. = unshown(StackId::EMPTY, 0) {
        lines.extend(format!("(too narrow to draw) {narrow}\n").bytes());
    }
    Some((lines, too_deep.get()))
}

fn nothing_to_draw(context: &Context, tree: &CallTree) -> String {
    let cause = context.advice().pop().filter(|_| tree.stacks.ids().len() == 0);
    let cause = cause.unwrap_or(match tree.source {
        StackSource::Slices => "the trace's slices all have no length".into(),
        StackSource::Samples => "the trace's samples all have no weight".into(),
    });
    let damage = context.losses().damage();
    let hint = damage.map_or("`tracemill info` shows what it has".into(), |damage| {
        format!("it is damaged: {damage}")
    });
    format!("nothing to draw: {cause}; {hint}")
}

fn draw(context: &Context, mut tree: CallTree, output: &mut Output) -> Result<()> {
    let totals = tree.totals();
    if totals[0] == 0 {
        return Err(output.refusal_of_nothing(nothing_to_draw(context, &tree)));
    }
    check_total(totals[0], output)?;

    tree.symbols.functions.iter_mut().for_each(|function| shorten(&mut function.name));
    let fitting = DETAIL
        .into_iter()
        .find_map(|detail| Some((visible_lines(&tree, &totals, detail)?, detail.1)));
    let ((lines, too_deep), levels) = fitting.expect("the least detail always fits");
    if too_deep {
        context
            .advise(format!("the picture stops at {levels} levels; --to firefox has every level"));
    }

    paint(&lines, "Call tree of all threads", tree.unit, output)
}

fn check_total(total: u64, output: &Output) -> Result<()> {
    if total > MOST_WEIGHT {
        let reason = "the weights add up to 2^63 or more, so some must be damaged; `tracemill top` shows which";
        return Err(output.refusal(reason.to_owned()));
    }
    Ok(())
}

fn shorten(name: &mut Box<str>) {
    if name.len() > LONGEST_NAME {
        *name = abridged(name, LONGEST_NAME).into();
    }
}

/// Draws a tree whose nodes come depth first, each with its depth, its name, and its self weight
/// before and after a change. Widths are those after it, and colours show the difference.
pub fn write_differential<'a>(
    nodes: impl Iterator<Item = (usize, &'a str, [u64; 2])> + Clone,
    unit: Unit,
    output: &mut Output,
) -> Result<()> {
    if nodes.clone().all(|(.., [_, after])| after == 0) {
        return Err(output.refusal_of_nothing(
            "nothing to draw: the later build has no stacks with a weight".into(),
        ));
    }
    for side in [0, 1] {
        check_total(nodes.clone().map(|node| node.2[side]).fold(0, u64::saturating_add), output)?;
    }
    let lines_within = |levels: usize| {
        let (mut nodes, mut lines, mut stack) =
            (nodes.clone().peekable(), String::new(), Vec::new());
        while let Some((depth, name, mut weights)) = nodes.next() {
            while let Some((.., deeper)) = nodes.next_if(|&(depth, ..)| depth >= levels) {
                weights = [0, 1].map(|side| weights[side].saturating_add(deeper[side]));
            }
            let mut name = frame_text(name).into();
            shorten(&mut name);
            stack.truncate(depth);
            stack.push(name);
            lines += &format!("{} {} {}\n", stack.join(";"), weights[0], weights[1]);
            if lines.len() > MOST_TEXT && levels > 1 {
                return None;
            }
        }
        Some(lines)
    };
    let lines = [1000, 200, 50, 10, 1].into_iter().find_map(lines_within).unwrap_or_default();
    paint(lines.as_bytes(), "Change in self weight: red is more, blue is less", unit, output)
}

fn paint(lines: &[u8], title: &str, unit: Unit, output: &mut Output) -> Result<()> {
    let mut options = Options::default();
    options.count_name = unit.name().into();
    // Otherwise the colours are random.
    options.deterministic = true;
    options.title = title.into();
    options.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
    // Sorted as text, `draw2` would come between `draw` and `draw;child` and split that box. This
    // mode keeps the lines' order, backwards.
    options.flame_chart = true;
    let lines = String::from_utf8_lossy(lines);
    let mut picture = Vec::new();
    flamegraph::from_lines(&mut options, lines.lines().rev(), &mut picture)
        .map_err(|cause| output.refusal(cause.to_string()))?;
    output.write(picture)
}
