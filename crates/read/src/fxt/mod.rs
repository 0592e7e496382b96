//! The Fuchsia trace format: records of 64-bit words that refer to per-provider tables.

mod body;
mod content;
mod decoder;
mod definitions;
mod extent;
mod framing;
mod header;
mod records;
mod tables;
mod ticks;
mod usual;

use tracemill_engine::input::Input;
use tracemill_engine::{Context, Epilogue, Feed, Result};

const MAGIC: u64 = 0x0016_5478_4604_0010;

pub(crate) fn recognises(head: &[u8]) -> bool {
    head.starts_with(&MAGIC.to_le_bytes()) || head.starts_with(&MAGIC.to_be_bytes())
}

pub(crate) fn read(_: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
    if input.peek(8)? == MAGIC.to_be_bytes() {
        return Err(input.unusable(
            "the magic record at byte 0 is big-endian; have the producer write little-endian words, as Fuchsia does",
        ));
    }
    feed.read(input, &mut framing::Tokenizer::default())?;
    Ok(Epilogue::default())
}
