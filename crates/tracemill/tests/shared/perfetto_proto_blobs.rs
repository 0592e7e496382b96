//! The packets in an FXT's blobs, beside its own events in `perfetto` output.

use serde_json::json;
use tracemill_bench::encoder::{BlobKind, ThreadState};

use crate::perfetto::view_as;
use crate::support::pftrace::{message, number};
use crate::support::{THREAD, trace};

/// A recording with one slice, which uses the first of every kind of id, as ours does.
fn recording(name: &str, (pid, tid): (u64, u64), uuid: u64, start: u64) -> Vec<u8> {
    let packet = |fields: &[Vec<u8>]| message(1, [&[number(10, 1)], fields].concat());
    let process = message(3, [number(1, pid)]);
    let thread = message(4, [number(1, pid), number(2, tid)]);
    let names = message(2, [number(1, 1), message(2, [name])]);
    let tracing_started = message(69, [number(2, 1)]);
    [
        packet(&[number(13, 1), message(12, [names])]),
        packet(&[number(8, 90), tracing_started]),
        packet(&[message(60, [number(1, uuid), process])]),
        packet(&[message(60, [number(1, uuid + 1), number(5, uuid), thread])]),
        packet(&[
            number(8, start),
            message(11, [number(9, 1), number(10, 1), number(11, uuid + 1)]),
        ]),
        packet(&[number(8, start + 5), message(11, [number(9, 2), number(11, uuid + 1)])]),
    ]
    .concat()
}

#[test]
fn two_recordings_share_the_timeline_and_the_threads_of_their_host() {
    let mut trace = trace();
    trace.process_name(10, "host").thread_name(10, 11, "main").thread_name(10, 12, "other");
    trace.complete(100..200, THREAD, "c", "own").complete(100..200, (10, 12), "c", "beside");
    trace.switch(10, 0, ThreadState::Blocked, 12, 11).switch(20, 0, ThreadState::Blocked, 11, 12);
    let streams = [recording("inside", THREAD, 1, 110), recording("guest", (30, 31), 3, 120)];
    let mut parts = streams.each_ref().map(|stream| stream.chunks(7));
    while parts.iter().any(|rest| rest.len() > 0) {
        for (name, rest) in ["a", "b"].into_iter().zip(&mut parts) {
            trace.blob(BlobKind::PERFETTO, name, rest.next().unwrap_or_default());
        }
    }
    let [slices, threads, runs] = view_as(
        "perfetto",
        trace.as_bytes(),
        [
            "select slice.name, dur, depth, tid, thread.name t, process.name p from slice
             join thread_track on thread_track.id = track_id join thread using (utid)
             join process using (upid) order by ts, tid",
            "select count(*) from thread where tid = 11",
            "select ts, dur from sched where dur > 0",
        ],
    );
    let expected = json!([
        ["own", 100, 0, 11, "main", "host"],
        ["beside", 100, 0, 12, "other", "host"],
        ["inside", 5, 1, 11, "main", "host"],
        ["guest", 5, 0, 31, null, null],
    ]);
    assert_eq!([slices, threads, runs], [expected, json!([[1]]), json!([[10, 10]])]);
}
