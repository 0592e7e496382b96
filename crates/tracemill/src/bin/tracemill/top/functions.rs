//! Hot functions, their callers, the call tree and hot lines, for a terminal.

use std::io::{self, Write};

use tracemill::text::{self, count, counted, duration, percent, shortened};
use tracemill::{Caller, Location, StackSource, Top, Unit};

use crate::table::{self, print_rest};

/// Deeper rows are indented no further, and state their depth.
const MOST_INDENT: usize = 30;
/// The levels of a chain or a tree of callers that are shown. `--json` has more.
const CALLER_LEVELS: usize = 8;
/// The smallest share of a function's self weight for which a caller is shown.
const CALLER_PERCENT: f64 = 10.0;

pub fn print(out: &mut dyn Write, top: &Top) -> io::Result<()> {
    let weight =
        |weight: u64| if top.unit == Unit::Nanos { duration(weight) } else { count(weight) };
    let share = |weight: u64| text::share(weight, top.total);
    let functions = counted(top.function_count as u64, "function");
    let stacks =
        counted(top.samples, if top.source == StackSource::Slices { "slice" } else { "sample" });
    let whole = match top.unit {
        Unit::Nanos => Some(duration(top.total)),
        Unit::Events => Some(counted(top.total, "event")),
        Unit::Bytes => Some(counted(top.total, "byte")),
        Unit::Allocations => Some(counted(top.total, "allocation")),
        _ => None,
    };
    match whole {
        Some(whole) => writeln!(out, "{whole} in {stacks} of {functions}\n")?,
        None => writeln!(out, "{} of {functions}\n", counted(top.total, "sample"))?,
    }
    if let Some(nodes) = &top.tree {
        let rows = nodes.iter().map(|node| {
            [
                weight(node.total),
                share(node.total),
                weight(node.self_weight),
                indent(node.depth) + &describe(&node.location),
            ]
        });
        table::print(out, ["total", "%", "self", "function"], rows)?;
        return print_rest(out, top.node_count - nodes.len());
    }
    if let Some(lines) = &top.lines {
        let rows = lines.iter().map(|line| {
            let place =
                format!("{}:{}  {}", line.file.as_deref().unwrap_or("?"), line.line, line.name);
            [weight(line.self_weight), share(line.self_weight), place]
        });
        return table::print(out, ["self", "%", "line"], rows);
    }
    if top.functions.iter().any(|function| function.callers.is_some()) {
        for function in &top.functions {
            writeln!(
                out,
                "{} self ({})  {}",
                weight(function.self_weight),
                share(function.self_weight),
                shortened(&describe(&function.location))
            )?;
            print_callers(
                out,
                function.chain.as_deref().unwrap_or_default(),
                function.callers.as_deref().unwrap_or_default(),
                function.self_weight,
                weight,
            )?;
        }
    } else {
        let rows = top.functions.iter().map(|function| {
            let (own, total) = (function.self_weight, function.total);
            [
                weight(own),
                share(own),
                weight(total),
                share(total),
                count(function.self_samples),
                describe(&function.location),
            ]
        });
        table::print(out, ["self", "%", "total", "%", "count", "function"], rows)?;
    }
    print_rest(out, top.function_count - top.functions.len())
}

fn print_callers(
    out: &mut dyn Write,
    chain: &[Caller],
    tree: &[Caller],
    own: u64,
    weight: impl Fn(u64) -> String,
) -> io::Result<()> {
    if chain.is_empty() {
        return writeln!(out, "  no callers\n");
    }
    // The heaviest chain comes first in the tree, and is shown however light it becomes.
    let off_chain = tree
        .iter()
        .enumerate()
        .filter(|&(index, caller)| caller.depth != index + 1)
        .map(|(_, caller)| caller);
    let others = off_chain.filter(|caller| percent(caller.self_weight, own) >= CALLER_PERCENT);
    let rows = chain.iter().map(|caller| ("*", caller)).chain(others.map(|caller| ("", caller)));
    let rows = rows.filter(|(_, caller)| caller.depth <= CALLER_LEVELS).map(|(mark, caller)| {
        [
            mark.into(),
            weight(caller.self_weight),
            format!("{:.0}%", caller.percent),
            indent(caller.depth - 1) + &describe(&caller.location),
        ]
    });
    table::print(out, ["", "self", "of above", "called by (* is the heaviest chain)"], rows)?;
    if chain.len() > CALLER_LEVELS {
        writeln!(out, "  and further callers; --json lists them")?;
    }
    writeln!(out)
}

fn indent(depth: usize) -> String {
    let spaces = "  ".repeat(depth.min(MOST_INDENT));
    if depth > MOST_INDENT { format!("{spaces}[{depth}] ") } else { spaces }
}

fn describe(location: &Location) -> String {
    let name = if location.name.is_empty() { "(unnamed)" } else { &location.name };
    let numbers: String =
        location.line.iter().chain(&location.column).map(|number| format!(":{number}")).collect();
    match &location.file {
        _ if location.special => format!("{name}  [runtime]"),
        Some(file) => format!("{name}  {file}{numbers}"),
        None if numbers.is_empty() => name.into(),
        None => format!("{name}  ?{numbers}"),
    }
}
