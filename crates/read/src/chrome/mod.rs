//! Chrome's trace event JSON, with the two dialects that tracemill writes.

mod decoder;
mod dialect;
mod events;
mod fields;
mod findings;
mod ftrace;
mod fuchsia_rows;
mod markers;
mod samples;
mod tokenizer;

use tracemill_engine::input::Input;
use tracemill_engine::sort::Sorter;
use tracemill_engine::{Context, Epilogue, Feed, Result};

use crate::json::{Parser, document};
use crate::v8::Profiles;
use dialect::Dialect;
use tokenizer::Tokenizer;

pub(crate) fn recognises(head: &[u8]) -> bool {
    let mut parser = Parser::new(head);
    if parser.eat(b'[') {
        // Not a line such as `[INFO] …`, or `[] …`.
        return parser.eat(b'{')
            || parser.peek().is_err()
            || parser.eat(b']') && parser.peek().is_err();
    }
    document::has_key(head, |key, value| match key {
        b"traceEvents" | b"systemTraceEvents" | b"stackFrames" | b"displayTimeUnit" => true,
        b"samples" => value == *b"[{" && memchr::memmem::find(head, br#""sf""#).is_some(),
        // Rows with no array around them.
        b"ph" => value[0] == b'"',
        _ => false,
    })
}

pub(crate) fn read(context: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
    read_dialect(Dialect::default(), context, input, feed)
}

fn read_dialect(
    dialect: Dialect,
    context: &Context,
    input: &mut Input,
    feed: &mut impl Feed,
) -> Result<Epilogue> {
    let (spill, findings) = (Profiles::spill(context), Default::default());
    let (mut profiles, markers) = (Profiles::new(&spill), Sorter::new(&spill));
    let mut tokenizer = Tokenizer::start(input, dialect, &profiles, &markers, &findings)?;
    feed.read(input, &mut tokenizer)?;
    let metadata = tokenizer.finish(context, input)?;

    let findings = findings.into_inner();
    feed.batch(Box::new(|sink, _| findings.give_names(sink)))?;
    let markers = markers.finish(context.resources.memory / 32)?;
    let mut merge = markers.merge()?;
    feed.batches(&mut || markers::next_batch(&mut merge, &findings))?;
    samples::place(&mut profiles, &findings);
    let epilogue = profiles.replay(context, input, feed)?;
    Ok(Epilogue { metadata, priorities: findings.priorities, ..epilogue })
}

/// The document of Fuchsia's trace2json.
pub(crate) mod fuchsia {
    use super::*;

    /// Nothing marks it but how it starts.
    pub(crate) fn recognises(head: &[u8]) -> bool {
        let start = Vec::from_iter(
            head.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(1000),
        );
        let Some(rows) = start.strip_prefix(br#"{"displayTimeUnit":"ns","traceEvents":["#) else {
            return false;
        };
        let mut keys = Vec::new();
        document::first_keys(rows, |key, _| keys.extend([key, b" "].concat()));
        let orders: [&[u8]; 3] =
            [b"cat name ts pid tid ph ", b"cat name ph ts pid tid s ", b"ph id cat name ts "];
        orders.iter().any(|order| keys.starts_with(order))
            || rows.starts_with(br#"],"systemTraceEvents":{"#)
    }

    pub(crate) fn read(
        context: &Context,
        input: &mut Input,
        feed: &mut impl Feed,
    ) -> Result<Epilogue> {
        read_dialect(Dialect { is_fuchsia: true, ..Dialect::default() }, context, input, feed)
    }
}
