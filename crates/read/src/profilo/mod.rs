//! Profilo's traces of Android apps: lines of text, each a difference from the line before.
//!
//! One serial pass decodes the lines, gives each entry its strings, and hands on samples, counters
//! and instants. Begins and ends of blocks wait in a sorter, and are paired in a second round.

mod archive;
mod blocks;
mod counters;
mod decoder;
mod details;
mod entry;
mod frames;
mod header;
mod interpreter;
mod links;
mod records;
mod syntax;

use tracemill_engine::input::Input;
use tracemill_engine::sort::Sorter;
use tracemill_engine::spill::{Packing, Spill};
use tracemill_engine::{Context, Epilogue, Feed, Result};
use tracemill_model::{Losses, Offset};
use tracemill_symbols::AppCode;

use blocks::{Edges, Pairing};
use decoder::Decoder;
use frames::Frames;
use header::Header;
use interpreter::Interpreter;
use records::Round;

pub(crate) fn recognises(head: &[u8]) -> bool {
    header::starts(head) || archive::starts(head)
}

pub(crate) fn read(context: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
    read_in_rounds(context, input, &mut |next| feed.batches(next))
}

fn read_in_rounds(context: &Context, input: &mut Input, round: &mut Round<'_>) -> Result<Epilogue> {
    let app = AppCode::open(&context.symbols)?;
    let (frames, epilogue, losses) = Default::default();
    let mut recording = Recording { context, round, frames, epilogue, losses };
    if archive::starts(input.peek(archive::MAGIC.len())?) {
        archive::for_each_trace(context, input, |member, base| recording.text(member, base))?;
    } else {
        recording.text(input, Offset(0))?;
    }
    let Recording { frames, mut epilogue, mut losses, .. } = recording;
    epilogue.listing = frames.named(context, &app, &mut losses)?;
    context.report(&losses);
    Ok(epilogue)
}

/// What the traces of all processes add up to.
struct Recording<'a, 'r> {
    context: &'a Context,
    round: &'a mut Round<'r>,
    frames: Frames,
    epilogue: Epilogue,
    losses: Losses,
}

impl Recording<'_, '_> {
    /// Reads one trace, or several that were joined end to end. Offsets count on from `base`.
    fn text(&mut self, input: &mut Input, base: Offset) -> Result<()> {
        loop {
            let header = Header::read(input, base, &mut self.losses)?;
            header.describe(&mut self.epilogue.metadata);
            self.process(input, base, &header)?;
            if input.peek(1)?.is_empty() {
                return Ok(());
            }
        }
    }

    fn process(&mut self, input: &mut Input, base: Offset, header: &Header) -> Result<()> {
        let Self { context, round, frames, epilogue, losses } = self;
        let sort_memory = (context.resources.memory / 32).min(8 << 20);
        let spill = Spill::new(context, context.resources.memory / 16, Packing::Zstd);
        let sorter = Sorter::new(&spill);
        let edges = Edges::new(sorter.writer(sort_memory));
        let mut interpreter = Interpreter::new(header.pid, frames, edges);
        let mut decoder = Decoder::new(header, base);
        round(&mut || {
            input.report_progress(context);
            let more = decoder.chunk(input, &mut interpreter, losses)?;
            Ok(more.then(|| interpreter.records.take_batch()))
        })?;
        epilogue.priorities.extend(interpreter.finish()?);

        let Some(bounds) = decoder.bounds() else { return Ok(()) };
        let all = epilogue.bounds.entry(header.pid).or_insert(bounds.clone());
        *all = all.start.min(bounds.start)..all.end.max(bounds.end);
        let runs = sorter.finish(sort_memory)?;
        let mut pairing = Pairing::new(runs.merge()?, bounds);
        round(&mut || pairing.next_batch(context, losses))
    }
}
