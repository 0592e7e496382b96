//! Android's trace markers in ftrace text. An end need not say which process it is in, so they
//! wait until every thread's process is known.

use std::ops::ControlFlow;

use tracemill_engine::sort::{Lane, Merge, Row, RunWriter};
use tracemill_engine::{Batch, Result};
use tracemill_model::{
    Arg, Event, EventKind, Log, Nanos, Offset, Phase, Pid, Record, Sink, Thread, Tid, Value,
};

use super::findings::Findings;
use crate::textual_id;

const BATCH_BYTES: usize = 128 << 10;

/// `B|PID|NAME`, `E`, `C|PID|NAME|VALUE`, `S|PID|NAME|ID` or `F|PID|NAME|ID`. Other text is a log.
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
    findings
        .threads
        .extend(pid.or(marker.pid.filter(|_| marker.phase == "B")).map(|pid| (tid, pid)));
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

fn give(body: &str, at: Offset, time: Nanos, thread: Thread, sink: &mut dyn Sink) {
    let Marker { phase, pid, rest } = Marker::parse(body);
    let (name, last) = rest.rsplit_once('|').unwrap_or((rest, ""));
    let value =
        [Arg { name: "value".into(), value: Value::Float(last.parse().unwrap_or(f64::NAN)) }];
    // Counters and spans belong to the process that they name.
    let (named, id) =
        (Thread { pid: pid.unwrap_or(thread.pid), ..thread }, textual_id::number(last.as_bytes()));
    let (kind, thread, name, args) = match phase {
        "B" => (EventKind::Begin, thread, rest, &[][..]),
        "E" => (EventKind::End, thread, "", &[][..]),
        "C" => (EventKind::Counter(0), named, name, &value[..]),
        "S" => (EventKind::Async(Phase::Begin, id), named, name, &[][..]),
        "F" => (EventKind::Async(Phase::End, id), named, name, &[][..]),
        _ => return sink.record(at, Record::Log(Log { time, thread, message: body.into() })),
    };
    sink.record(
        at,
        Record::Event(Event { kind, time, thread, category: "".into(), name: name.into(), args }),
    );
}
