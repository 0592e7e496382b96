//! Self weight for each source line.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use tracemill_engine::stacks::{CallTree, Frame, FunctionId};

use super::Location;

/// A line of a function.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct HotLine {
    /// The function's name.
    pub name: String,
    /// Its source file.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: u32,
    /// The weight of the stacks that end on it.
    #[serde(rename = "self")]
    pub self_weight: u64,
    /// The samples that end on it.
    pub self_samples: u64,
}

pub(super) fn rank(tree: &CallTree, limit: usize) -> Vec<HotLine> {
    let mut by_line = BTreeMap::<_, (u64, u64)>::new();
    for (frame, &(weight, count)) in tree.symbols.frames.iter().zip(&tree.frame_weights) {
        if let Some(line) = frame.line.filter(|_| count > 0) {
            let sums = by_line.entry((frame.function, frame.file, line)).or_default();
            *sums = (sums.0.saturating_add(weight), sums.1 + count);
        }
    }
    by_line.extend(from_ticks(tree));
    let mut ranked: Vec<_> = by_line.into_iter().collect();
    ranked.sort_by_key(|&(_, sums)| Reverse(sums));
    let hottest = ranked.into_iter().take(limit).map(
        |((function, own_file, line), (self_weight, self_samples))| {
            let Location { name, file, .. } = Location::of(tree, function);
            let file = own_file.map(|file| tree.symbols.files[file as usize].to_string()).or(file);
            HotLine { name, file, line, self_weight, self_samples }
        },
    );
    hottest.collect()
}

/// Ticks have no weight of their own, so each gets an equal share of its function's self weight.
fn from_ticks(tree: &CallTree) -> BTreeMap<(FunctionId, Option<u32>, u32), (u64, u64)> {
    let frames = &tree.symbols.frames;
    let mut functions = vec![(0u64, 0u128); tree.symbols.functions.len()];
    for (frame, &(weight, _)) in frames.iter().zip(&tree.frame_weights) {
        let sum = &mut functions[frame.function.0 as usize].0;
        *sum = sum.saturating_add(weight);
    }
    let mut lines = BTreeMap::<_, (u64, u64)>::new();
    for &(frame, ticks) in tree.ticks.iter().filter(|&&(_, ticks)| ticks > 0) {
        let Frame { function, line: Some(line), .. } = frames[frame.0 as usize] else { continue };
        functions[function.0 as usize].1 += u128::from(ticks);
        let sum = &mut lines.entry((function, None, line)).or_default().1;
        *sum = sum.saturating_add(ticks);
    }
    for (&(function, ..), (share, ticks)) in &mut lines {
        let (weight, all_ticks) = functions[function.0 as usize];
        *share = (u128::from(weight) * u128::from(*ticks) / all_ticks) as u64;
    }
    lines
}
