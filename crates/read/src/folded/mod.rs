//! Folded stacks: a line for each stack, its frames joined by semicolons, and then its weight.

mod decoder;
mod detect;
mod line;

use std::borrow::Cow;

use hashbrown::HashMap;
use memchr::{memchr2, memrchr2};
use tracemill_engine::input::{Bytes, Input};
use tracemill_engine::pipeline::{self, Outbox};
use tracemill_engine::stacks::Function;
use tracemill_engine::{Context, Epilogue, Feed, Result};
use tracemill_model::{Category, FunctionKind, Loss, NamedFrame, Offset, Unit};

use crate::Round;
use crate::summed::{Layout, Ledger};
use decoder::Folded;
pub(crate) use detect::start;

const CHUNK: usize = 512 << 10;
/// A longer line is skipped.
const LONGEST_LINE: usize = 16 << 20;
/// A larger total is more likely to be a time or a size than a number of samples.
const MOST_SAMPLES: u64 = 1_000_000;
/// The ending by which flame graph tools know the kernel's frames.
const KERNEL: &str = "_[k]";

pub(crate) fn recognises(head: &[u8]) -> bool {
    start(head) == Some(0)
}

pub(crate) fn read(context: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
    read_into(context, input, &mut |next| feed.batches(next))
}

fn read_into(context: &Context, input: &mut Input, round: &mut Round<'_>) -> Result<Epilogue> {
    let is_differential = detect::is_differential(input.peek(CHUNK)?);
    if is_differential {
        context.advise(
            "each line has two weights, as in a differential flame graph; this shows the second",
        );
    }
    let spill = Ledger::spill(context);
    let (mut ledger, mut frames) = (Ledger::new(&spill), HashMap::<Vec<u8>, _>::new());
    let (mut decimals, mut has_stacks) = ((0, Offset(0)), false);
    let decode = |chunk: Bytes, out: &mut Outbox<'_, Folded>| {
        decoder::decode(&chunk, is_differential, out);
        Ok(())
    };
    let take = |piece: &mut Folded| {
        let listed = Vec::from_iter(piece.names().map(|(name, at)| {
            let add = || ledger.listing.add_frame(frame(context, name, at));
            *frames.entry_ref(name).or_insert_with(add)
        }));
        has_stacks |= piece.has_stacks;
        if piece.decimals.0 > decimals.0 {
            decimals = piece.decimals;
        }
        ledger.add(&mut piece.sums, |frame| listed[frame.0 as usize])
    };
    pipeline::run(context, || next_chunk(context, input), || decode, take)?;
    drop(frames);
    if !has_stacks {
        return Err(
            input.unusable("no line of it is a stack and a weight, such as `main;parse 12`")
        );
    }
    let factor = factor(context, &ledger, decimals);
    let is_count = decimals.0 == 0;
    let layout = Layout {
        unit: if factor == 1 { Unit::Samples } else { Unit::Events },
        interval: None,
        factor,
        spells_out: is_count && ledger.samples <= MOST_SAMPLES,
    };
    ledger.give(layout, round)
}

/// The whole lines in the next [`CHUNK`] bytes, or one longer line.
fn next_chunk(context: &Context, input: &mut Input) -> Result<Option<Bytes>> {
    input.report_progress(context);
    let mut wanted = CHUNK;
    loop {
        let text = input.peek(wanted)?;
        let len = match memrchr2(b'\n', b'\r', text) {
            _ if text.is_empty() => return Ok(None),
            _ if text.len() < wanted => text.len(),
            Some(end) if wanted == CHUNK => end + 1,
            Some(end) => memchr2(b'\n', b'\r', text).unwrap_or(end) + 1,
            None if wanted < LONGEST_LINE => {
                wanted *= 2;
                continue;
            }
            None => {
                context.count(Loss::MalformedRecord, input.position());
                skip_line(input)?;
                wanted = CHUNK;
                continue;
            }
        };
        return input.take(len).map(Some);
    }
}

fn skip_line(input: &mut Input) -> Result<()> {
    loop {
        let text = input.peek(CHUNK)?;
        let len = memchr2(b'\n', b'\r', text).unwrap_or(text.len());
        if input.take(len)?.len() < CHUNK {
            return Ok(());
        }
    }
}

/// The power of ten that makes all weights whole, as far as their total has room.
fn factor(context: &Context, ledger: &Ledger<'_>, (decimals, at): (u32, Offset)) -> u64 {
    // Each fraction is less than one count.
    let most = ledger.weight.saturating_add(ledger.samples);
    let fits = |factor: &u64| most.checked_mul(*factor).is_some_and(|total| total < 1 << 63);
    let factor = (0..=decimals).rev().map(|power| 10u64.pow(power)).find(fits).unwrap_or(1);
    if factor < 10u64.pow(decimals) {
        context.count(Loss::WeightRounded, at);
    }
    if factor > 1 {
        context.advise(format!("the weights have decimals, so all were multiplied by {factor}"));
    }
    factor
}

fn frame(context: &Context, name: &[u8], at: Offset) -> NamedFrame {
    if name.is_empty() {
        let (name, kind) = (Function::NO_STACK.into(), FunctionKind::Special);
        return NamedFrame { name, kind, ..NamedFrame::default() };
    }
    let name = String::from_utf8_lossy(name);
    if let Cow::Owned(_) = name {
        context.count(Loss::InvalidUtf8, at);
    }
    let category = if name.ends_with(KERNEL) { Category::KERNEL } else { Category::NONE };
    NamedFrame { name: unguarded(&name).into(), category, ..NamedFrame::default() }
}

/// Our writer has a word joiner where a name would seem to hold a weight or start a comment. Stored
/// files may have a no-break space in place of the space there.
fn unguarded(name: &str) -> Cow<'_, str> {
    let is_number = |word: &str| word.chars().all(|c| c.is_numeric() || c == '.');
    let mut name = Cow::from(name);
    for (guard, meant) in [('\u{2060}', ""), ('\u{a0}', " ")] {
        let before = name.len();
        if let Some((start, last)) = name.rsplit_once(guard).filter(|(_, last)| is_number(last)) {
            name = [start, meant, last].concat().into();
        }
        if let Some(rest) = name.strip_prefix('#').and_then(|rest| rest.strip_prefix(guard)) {
            name = ["#", meant, rest].concat().into();
        }
        // A file with joiners has its no-break spaces from the trace.
        if name.len() < before {
            break;
        }
    }
    name
}
