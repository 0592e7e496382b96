//! The text of `perf script`: for each sample a header line, and then a line for each frame.
//!
//! Workers parse every header, but only hash the frames. Those are parsed when a stack is new.

mod columns;
mod decoder;
mod entries;
mod frame;
mod header;
mod side_events;
mod stack;
mod tokenizer;

use tracemill_engine::input::Input;
use tracemill_engine::{Context, Epilogue, Feed, Result};

use decoder::Shared;
use frame::FrameLine;
use header::{Anchor, Header};
use tokenizer::Tokenizer;

/// What `perf script --header` starts with. The rest of it may be longer than the head.
const PREAMBLE: [&[u8]; 2] = [b"# ========", b"# captured on"];

pub(crate) fn recognises(head: &[u8]) -> bool {
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    if PREAMBLE.iter().zip(lines.clone()).filter(|(start, line)| line.starts_with(start)).count()
        == 2
    {
        return true;
    }
    let Some((header, anchor)) =
        lines.find(|line| !entries::is_comment(line)).and_then(Header::of_any_form)
    else {
        return false;
    };
    // With CR alone for line ends, the whole file would pass for one header.
    if header.rest.contains(&b'\r') {
        return false;
    }
    // Lines of other programs can pass for the barer headers, so those need a frame too.
    let next = lines.find(|line| !line.is_empty()).unwrap_or_default();
    let is_frame = |frame: FrameLine<'_>| frame.object.is_some() || next.starts_with(b"\t");
    (anchor == Anchor::Time && header.tid.is_some())
        || header.frame().is_some()
        || FrameLine::parse(next).is_some_and(is_frame)
}

pub(crate) fn read(context: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
    let shared = Shared::default();
    let mut tokenizer = Tokenizer::new(context, &shared);
    feed.read(input, &mut tokenizer)?;
    let epilogue = tokenizer.finish(input)?;
    feed.batch(Box::new(|sink, _| shared.give_names(sink)))?;
    Ok(epilogue)
}
