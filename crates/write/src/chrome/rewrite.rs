//! Makes new rows out of the text of finished ones.

use std::ops::Range;

use tracemill_engine::Buffer;
use tracemill_model::Nanos;

use crate::json::Numbers;

const PHASE: &str = r#","ph":""#;

/// One row for a slice with no length, with the arguments of both its ends. `end` may be empty.
pub(super) fn point(mut begin: Vec<u8>, end: &[u8]) -> Vec<u8> {
    let phase = find_key(&begin, PHASE).end;
    begin[phase] = b'I';
    if end.is_empty() {
        return begin;
    }
    // After the phase and its quote come the arguments, if any, and then `}`.
    let end_tail = &end[find_key(end, PHASE).end + 2..];
    if begin.len() == phase + 3 {
        begin.splice(phase + 2.., end_tail.iter().copied());
    } else if let Some(end_args) = end_tail.strip_prefix(br#","args":{"#) {
        begin.splice(begin.len() - 2.., b",".iter().chain(end_args).copied());
    }
    begin
}

/// An end that closes a slice of any name.
pub(super) fn nameless(end: &[u8]) -> Vec<u8> {
    let mut row = end.to_vec();
    // DevTools refuses a file in which a row has no `name`.
    row.splice(find_key(end, r#","name":"#), *br#","name":"","Name":"#);
    // chrome://tracing passes over the rows of a large file that have no `cat`.
    row.splice(find_key(end, r#""cat":"#), *br#""cat":"","Cat":"#);
    row
}

/// An end that is written after rows which it came before.
pub(super) fn postponed(mut end: Vec<u8>) -> Vec<u8> {
    let phase = find_key(&end, PHASE).start;
    end.splice(phase..phase, *br#","First":true"#);
    end
}

/// The rows of a slice with no length and of those inside it, which say where it ends.
pub(super) fn around(mut point: Vec<u8>, mut inside: Vec<u8>) -> Vec<u8> {
    const CLOSES: &[u8] = br#","Closes":"#;
    inside.pop();
    let digits = inside.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (before, count) = inside.split_at(inside.len() - digits);
    let (kept, count) = match before.strip_suffix(CLOSES) {
        Some(row) => {
            (row, count.iter().fold(0u64, |sum, digit| 10 * sum + u64::from(digit - b'0')))
        }
        None => (&inside[..], 0),
    };
    point.pop();
    [&point, &br#","Open":true}"#[..], kept, CLOSES, format!("{}}}", count + 1).as_bytes()].concat()
}

/// A begin and an end in place of a complete event.
pub(super) fn split(complete: &[u8], end_time: Nanos) -> [Vec<u8>; 2] {
    let [time, thread, phase] =
        [r#","ts":"#, r#","pid":"#, PHASE].map(|key| find_key(complete, key));
    // An original time is the begin's alone.
    let original = memchr::memmem::find(&complete[..phase.start], br#","Ts":"#);
    let thread = &complete[thread.start..original.unwrap_or(phase.start)];
    let mut begin = complete.to_vec();
    begin[phase.end] = b'B';
    let mut micros = Buffer::default();
    micros.room(32).put_micros(end_time);
    [begin, postponed([&complete[..time.end], &micros, thread, br#","ph":"E"}"#].concat())]
}

/// Quotes inside text are escaped, so the first match is the key itself.
fn find_key(row: &[u8], key: &str) -> Range<usize> {
    let start = memchr::memmem::find(row, key.as_bytes()).expect("every row has the key");
    start..start + key.len()
}
