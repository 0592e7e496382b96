//! Android's trace markers in ftrace text. An end need not say which process it is in, so they
//! wait until every thread's process is known.

use std::ops::ControlFlow;

use tracemill_engine::sort::{Lane, Merge, Row, RunWriter};
use tracemill_engine::{Batch, Result};
use tracemill_model::{
    Arg, Event, EventKind, Log, Nanos, Offset, Phase, Pid, Record, Scope, Sink, Thread, Tid, Value,
};

use super::findings::Findings;
use crate::textual_id;

const BATCH_BYTES: usize = 128 << 10;

/// `PHASE|PID|REST`, or just `E`. Other text is a log.
///
/// - `B`, `I`: `NAME`
/// - `N`: `TRACK|NAME`
/// - `C`: `NAME|VALUE`, and from Chrome a category
/// - `S`, `F`: `NAME|ID`, and perhaps arguments and a category
/// - `G`, `H`: `TRACK|NAME|ID`, of which an end may lack the name
struct Marker<'a> {
    phase: &'a str,
    pid: Option<Pid>,
    rest: &'a str,
}

impl<'a> Marker<'a> {
    fn parse(body: &'a str) -> Self {
        let mut parts = body.splitn(3, '|');
        let (phase, pid) =
            (parts.next().unwrap_or_default(), parts.next().and_then(|pid| pid.parse().ok()));
        Self { phase, pid: pid.map(Pid), rest: parts.next().unwrap_or_default() }
    }
}

/// Keeps a marker for later. `pid` is the one in its line's own column.
pub(super) fn set_aside(
    body: &str,
    (at, time, pid, tid): (Offset, Nanos, Option<Pid>, Tid),
    findings: &mut Findings,
    sorter: &mut RunWriter<'_, '_>,
) -> Result<()> {
    let marker = Marker::parse(body);
    findings.threads.extend(
        pid.or(marker.pid.filter(|_| matches!(marker.phase, "B" | "I"))).map(|pid| (tid, pid)),
    );
    sorter.push(
        Lane::default(),
        Row { key: [at.0, 0, 0], values: [time.0 as u64, tid.0], payload: body.as_bytes() },
    )
}

/// The next of the markers, in file order.
pub(super) fn next_batch<'f>(
    merge: &mut Merge<'_>,
    findings: &'f Findings,
) -> Result<Option<Batch<'f>>> {
    let (mut markers, mut size) = (Vec::new(), 0);
    merge.read(|_, Row { key: [at, ..], values: [time, tid], payload }| {
        markers.push((
            Offset(at),
            Nanos(time as i64),
            Tid(tid),
            String::from_utf8_lossy(payload).into_owned(),
        ));
        size += 64 + payload.len();
        if size < BATCH_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok((size > 0).then(|| -> Batch<'f> {
        Box::new(move |sink, _| {
            for (at, time, tid, body) in markers {
                give(
                    &body,
                    at,
                    time,
                    Thread { pid: findings.process_of(tid).unwrap_or_default(), tid },
                    sink,
                );
            }
        })
    }))
}

/// A name, the number after it, and any further fields. A name may hold bars too.
fn around_number(text: &str) -> Option<[&str; 3]> {
    let splits = || {
        text.match_indices('|').map(|(bar, _)| {
            let after = &text[bar + 1..];
            let (number, more) = after.split_once('|').unwrap_or((after, ""));
            [&text[..bar], number, more]
        })
    };
    splits().find(|[_, number, _]| number.parse::<f64>().is_ok()).or_else(|| splits().next())
}

fn give(body: &str, at: Offset, time: Nanos, thread: Thread, sink: &mut dyn Sink) {
    let Marker { phase, pid, rest } = Marker::parse(body);
    // Counters and spans belong to the process that they name.
    let named = Thread { pid: pid.unwrap_or(thread.pid), ..thread };
    let mut event = |kind, thread, [category, name]: [&str; 2], arg: Option<Arg<'_>>| {
        let (category, name, args) = (category.into(), name.into(), arg.as_slice());
        sink.record(at, Record::Event(Event { kind, time, thread, category, name, args }));
    };
    let span = |id: &str| {
        let phase = if matches!(phase, "S" | "G") { Phase::Begin } else { Phase::End };
        EventKind::Async(phase, textual_id::number(id.as_bytes()))
    };
    match (phase, pid, around_number(rest), rest.split_once('|')) {
        // Its end closes a slice whatever the pid is.
        ("B", ..) if let Some(name) = body.splitn(3, '|').nth(2) => {
            event(EventKind::Begin, thread, ["", name], None)
        }
        ("E", ..) => event(EventKind::End, thread, ["", ""], None),
        ("I", Some(_), ..) => event(EventKind::Instant(Scope::Thread), thread, ["", rest], None),
        ("N", Some(_), _, Some((track, name))) => {
            event(EventKind::Instant(Scope::Process), named, ["", name], text_arg("track", track))
        }
        ("C", Some(_), Some([name, value, category]), _) if let Ok(value) = value.parse() => {
            let value = Arg { name: "value".into(), value: Value::Float(value) };
            event(EventKind::Counter(0), named, [category, name], Some(value))
        }
        ("S" | "F", Some(_), Some([name, id, more]), _) => {
            let (args, category) = more.split_once('|').unwrap_or((more, ""));
            event(span(id), named, [category, name], text_arg("args", args))
        }
        // Spans are paired by name, and only the track's is at both ends.
        ("G" | "H", Some(_), _, Some((track, rest))) => {
            let (name, id) = rest.rsplit_once('|').unwrap_or(("", rest));
            event(span(id), named, ["", track], text_arg("name", name))
        }
        _ => sink.record(at, Record::Log(Log { time, thread, message: body.into() })),
    }
}

fn text_arg<'a>(name: &'a str, text: &'a str) -> Option<Arg<'a>> {
    (!text.is_empty()).then(|| Arg { name: name.into(), value: Value::Text(text.into()) })
}
