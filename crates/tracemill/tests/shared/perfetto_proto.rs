//! What Perfetto shows of `perfetto` output. Each load is slow, so a trace holds many cases.

use std::fs;

use serde_json::{Value, json};
use tracemill_bench::encoder::EventKind::{
    AsyncBegin, AsyncEnd, AsyncInstant, Counter, FlowBegin, FlowEnd, FlowStep,
};
use tracemill_bench::encoder::{ThreadState, Value as Arg};

use crate::perfetto::{ARROWS, COUNTERS, THREAD_SLICES, view_as};
use crate::shared;
use crate::support::{
    IDLE_WEIGHT, THREAD, assert_same, list, stack_weights, text, top, top_weights, trace,
};

#[track_caller]
fn view<const N: usize>(trace: impl AsRef<[u8]>, queries: [&str; N]) -> [Value; N] {
    view_as("perfetto", trace.as_ref(), queries)
}

#[test]
fn slices_keep_their_lengths_and_parents() {
    let (mut trace, on) = (trace(), |tid| (10, tid));
    trace.complete(10..15, on(1), "c", "child").instant(10, on(1), "c", "instant");
    trace.instant(10, on(1), "c", "again").complete(10..20, on(1), "c", "parent");
    trace.complete(20..30, on(1), "c", "next");

    trace.begin(10, on(2), "c", "pair").end(15, on(2), "c", "renamed");
    trace.complete(10..20, on(2), "c", "complete").end(40, on(2), "c", "no begin");
    trace.begin(40, on(2), "c", "point").begin(40, on(2), "c", "inner point");
    trace.end(40, on(2), "c", "").end(40, on(2), "c", "").begin(45, on(2), "c", "no end");
    trace.instant(50, on(2), "c", "last");

    trace.complete(10..20, on(3), "c", "first").complete(15..30, on(3), "c", "overlap");
    (0..600).for_each(|depth| _ = trace.complete(depth..2000 - depth, on(4), "c", "deep"));

    trace.event(AsyncBegin(1), 10, THREAD, "c", "load").event(
        AsyncBegin(1),
        10,
        THREAD,
        "c",
        "parse",
    );
    trace.event(AsyncInstant(1), 12, THREAD, "c", "step").event(
        AsyncEnd(1),
        15,
        on(1),
        "c",
        "parse",
    );
    trace.event(AsyncBegin(1), 16, THREAD, "c", "late").event(AsyncEnd(1), 20, THREAD, "c", "load");
    trace.event(AsyncEnd(1), 25, THREAD, "c", "late");
    trace.event(AsyncBegin(2), 11, THREAD, "c", "load").event(AsyncEnd(2), 30, THREAD, "c", "load");

    let [slices, deep, spans] = view(
        trace.as_bytes(),
        [
            &format!(
                "select slice.name, ts, dur, depth, extract_arg(arg_set_id, 'debug.incomplete')
                 from {THREAD_SLICES} where tid < 4 order by tid, ts, depth, 1"
            ),
            "select count(*), sum(dur = 2000 - 2 * ts) from slice where name = 'deep'",
            "select slice.name, track.name t, ts, dur, depth from slice
             join process_track track on track.id = track_id order by ts, depth",
        ],
    );
    let expected = json!([
        ["parent", 10, 10, 0, null],
        ["child", 10, 5, 1, null],
        ["again", 10, 0, 2, null],
        ["instant", 10, 0, 2, null],
        ["next", 20, 10, 0, null],
        ["no begin", 10, 30, 0, 1],
        ["complete", 10, 10, 1, null],
        ["pair", 10, 5, 2, null],
        ["point", 40, 0, 0, null],
        ["inner point", 40, 0, 1, null],
        ["no end", 45, 5, 0, 1],
        ["last", 50, 0, 1, null],
        ["first", 10, 10, 0, null],
        ["overlap", 15, 15, 0, null],
    ]);
    assert_same("slices", list(&slices), list(&expected));
    assert_eq!(deep, json!([[600, 600]]));
    let expected = json!([
        ["load", "load", 10, 10, 0],
        ["parse", "load", 10, 5, 1],
        ["load", "load", 11, 19, 0],
        ["step", "load", 12, 0, 2],
        ["late", "late", 16, 9, 0],
    ]);
    assert_eq!(spans, expected);
}

#[test]
fn arrows_join_the_slices_of_successive_flow_events() {
    let mut trace = trace();
    let mut inside = |name, times: std::ops::Range<u64>, thread, time, flow| {
        trace.event(flow, time, thread, "c", "flow").complete(times, thread, "c", name);
    };
    // The last slice starts before the second, and one id serves twice and in two processes.
    inside("a1", 10..15, (10, 1), 12, FlowBegin(1));
    inside("a2", 30..35, (20, 2), 30, FlowStep(1));
    inside("a3", 20..45, (10, 3), 45, FlowEnd(1));
    inside("b2", 80..85, (10, 1), 82, FlowEnd(1));
    inside("b1", 60..65, (10, 1), 62, FlowBegin(1));
    inside("c1", 70..75, (20, 2), 72, FlowBegin(1));
    inside("c2", 90..95, (20, 2), 92, FlowEnd(1));
    // Both events have one time, and the target's thread is written first.
    inside("d1", 100..105, (10, 3), 105, FlowBegin(2));
    inside("d2", 105..110, (10, 1), 105, FlowEnd(2));
    // Slices of no length at one time.
    inside("e1", 120..120, (10, 1), 120, FlowBegin(3));
    inside("f1", 120..120, (10, 1), 120, FlowBegin(4));
    inside("e2", 130..135, (10, 3), 135, FlowEnd(3));
    inside("f2", 135..140, (10, 3), 135, FlowEnd(4));
    inside("no start", 150..155, (10, 3), 152, FlowEnd(5));
    // Between two begins of its time and after an instant, to an event outside all slices.
    trace.begin(160, THREAD, "c", "g1").instant(160, THREAD, "c", "instant");
    trace.event(FlowBegin(6), 160, THREAD, "c", "flow").begin(160, THREAD, "c", "child");
    trace.end(162, THREAD, "c", "").end(165, THREAD, "c", "").event(
        FlowEnd(6),
        170,
        THREAD,
        "c",
        "g2",
    );

    let query = format!("select source.name || ' ' || target.name from {ARROWS} order by 1");
    // Perfetto points each arrow at the slice that starts later.
    let expected = ["a1 a2", "a3 a2", "b1 b2", "c1 c2", "d1 d2", "e1 e2", "f1 f2", "g1 g2"];
    assert_eq!(view(trace.as_bytes(), [&query])[0], json!(expected.map(|arrow| [arrow])));
}

#[test]
fn ids_values_and_scheduling_are_exact() {
    let (mut trace, wide, start) = (trace(), ((1 << 32) + 10, 1 << 31), 1_700_000_000_123_456_789);
    let name = "a name with spaces, far longer than the kernel's";
    trace
        .process_name(wide.0, "wide")
        .thread_name(wide.0, wide.1, name)
        .thread_name(10, 11, "main");
    trace.switch(start, 300, ThreadState::Running, 5, wide.1);
    trace.arg("outgoing_weight", IDLE_WEIGHT).arg("incoming_weight", -7);
    trace.switch(start + 10, 300, ThreadState::Blocked, wide.1, 11);
    trace.wakeup(start + 15, 300, wide.1).arg("waker", Arg::Koid(11));
    trace.switch(start + 20, 300, ThreadState::Suspended, 11, wide.1).arg("incoming_weight", 3);
    trace.switch(start + 30, 300, ThreadState::Dead, wide.1, 5).arg("incoming_weight", IDLE_WEIGHT);

    trace.begin(start + 1, wide, "c", "n").arg("a", i64::MIN).arg("b", u64::MAX).arg("c", 1.5);
    trace.arg("d", Arg::Pointer(u64::MAX)).arg("e", "C:\\ \"a text long enough to intern\"");
    trace.arg("f", true).arg("g", 1).arg("h", Arg::Null).arg("", 0);
    trace.end(start + 2, wide, "c", "n").arg("f", true).arg("g", 2).log(
        start + 3,
        (10, 0),
        "a log",
    );
    for (time, value) in
        (start..).zip([Arg::from(-1.5), f64::NAN.into(), u64::MAX.into(), 7.into()])
    {
        trace.event(Counter(0x2a), time, THREAD, "c", "memory").arg("free", value);
    }

    let [runs, wakeups, slices, args, values, ids] = view(
        trace.as_bytes(),
        [
            "select cpu, iif(tid = 0, 'idle', name), priority, end_state
             from sched join thread using (utid) order by ts",
            "select dur, waker.name from thread_state join thread waker on waker.utid = waker_utid",
            &format!(
                "select ts, thread.name t, process.name p from {THREAD_SLICES}
                 join process using (upid) order by ts"
            ),
            "select substr(key, 7), display_value from args where key glob 'debug.*' order by 1",
            &format!("select pid, track.name, value from {COUNTERS} order by ts"),
            "select name, str_value from metadata where name glob 'cr-true*' order by 1",
        ],
    );
    let expected = json!([
        [300, name, -7, "S"],
        [300, "main", 0, "T"],
        [300, name, 3, "X"],
        [300, "idle", 0, null]
    ]);
    assert_eq!([runs, wakeups], [expected, json!([[5, "main"]])]);
    assert_eq!(slices, json!([[start + 1, name, "wide"], [start + 3, "thread 0", null]]));
    let expected = json!([
        ["", "0"],
        ["a", "-9223372036854775808"],
        ["b", "18446744073709551615"],
        ["c", "1.5"],
        ["d", "0xffffffffffffffff"],
        ["e", "C:\\ \"a text long enough to intern\""],
        ["f", "true"],
        ["g", "1"],
        ["g (end)", "2"],
        ["h", "null"],
        ["message", "a log"],
    ]);
    assert_same("arguments", list(&args), list(&expected));
    let series = [-1.5, u64::MAX as f64, 7.0].map(|value| (10, "memory id: 0x2a free", value));
    assert_same(
        "values",
        serde_json::from_value::<Vec<(u64, String, f64)>>(values).unwrap(),
        series.map(|(pid, name, value)| (pid, name.to_owned(), value)),
    );
    let true_ids = [0, wide.1, wide.0].into_iter().zip(2_100_000_000..);
    let expected =
        true_ids.map(|(id, stand_in)| json!([format!("cr-true id of {stand_in}"), id.to_string()]));
    assert_eq!(ids, Value::from_iter(expected));
}

#[test]
fn what_only_chrome_json_has() {
    let row = |phase, name, time: i64, more: Value| {
        let mut row =
            json!({"ph": phase, "name": name, "cat": "c", "pid": 1, "tid": 2, "ts": time});
        row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        row
    };
    let rows = json!([
        row("X", "send", 5, json!({"dur": 9, "bind_id": 7, "flow_out": true})),
        row(
            "X",
            "child",
            5,
            json!({"dur": 1, "args": {"nested": {"list": [1, "C:\\\"two\"\\", null, u64::MAX, [], {"x": 0.5}], "none": null}}})
        ),
        row("X", "negative", -3, json!({"dur": 1})),
        row("X", "receive", 20, json!({"dur": 9, "bind_id": 7, "flow_in": true})),
        row("s", "flow", 21, json!({"id": 8})),
        row("f", "flow", 22, json!({"id": 8})),
        row("X", "next", 40, json!({"dur": 1})),
        row("i", "process", 50, json!({"s": "p"})),
        row("i", "global", 60, json!({"s": "g"})),
    ]);
    let [slices, arrows, args] = view(
        rows.to_string(),
        [
            "select name, ts / 1000 - 1000000, track_id in (select id from thread_track) t,
               track_id in (select id from process_track) p from slice where depth = 0 order by ts",
            &format!("select source.name a, target.name b from {ARROWS} order by source.ts"),
            "select key, display_value from args where key glob '*list*' order by 1",
        ],
    );
    let expected = json!([
        ["negative", -3, 1, 0],
        ["send", 5, 1, 0],
        ["receive", 20, 1, 0],
        ["next", 40, 1, 0],
        ["process", 50, 0, 1],
        ["global", 60, 0, 0],
    ]);
    assert_eq!([slices, arrows], [expected, json!([["send", "receive"], ["receive", "next"]])]);
    let values = [
        ("0]", "1"),
        ("1]", r#"C:\"two"\"#),
        ("2]", "null"),
        ("3]", "18446744073709551615"),
        ("4]", "[]"),
        ("5].x", "0.5"),
    ];
    assert_eq!(
        args,
        json!(values.map(|(key, value)| [format!("debug.nested.list[{key}"), value.into()]))
    );
}

#[test]
fn samples_have_their_stacks_and_the_heap_profile_their_weights() {
    let stacks = |rows: &str| {
        format!(
            "with recursive path(weight, caller, names) as (
               select weight, callsite_id, '' from ({rows})
               union all select weight, parent_id, ';' || frame.name || names from path
               cross join stack_profile_callsite site on site.id = caller
               cross join stack_profile_frame frame on frame.id = frame_id)
             select substr(names, 2), weight from path where caller is null"
        )
    };
    // Every weight of the first is in the counter of its samples too.
    let sampled = "select callsite_id, value weight from perf_sample join counter using (ts)";
    let weighed = "select callsite_id, size weight from heap_profile_allocation";
    for (name, rows) in [
        ("stackprof/cpu-raw-0.2.27.dump", sampled),
        ("stackprof/wall-raw-0.2.27.dump", weighed),
        ("cpuprofile/node20-recursion.cpuprofile", weighed),
    ] {
        let input = fs::read(shared(&format!("corpus/{name}"))).unwrap();
        let top = top(&input, "--json --limit 0").exits(0).json();
        let [rows, count] =
            view(input, [&stacks(rows), "select count(callsite_id) from perf_sample"]);
        let rows = list(&rows).iter().map(|row| (text(&row[0]), row[1].as_f64().unwrap() as u64));
        let rows = Vec::from_iter(rows);
        let mut found = stack_weights(rows.iter().map(|(stack, weight)| (&**stack, *weight)));
        found.remove("(no stack)");
        let own = |weights: crate::support::Weights| {
            weights.into_iter().map(|(name, (own, _))| (name, own)).filter(|row| row.1 > 0)
        };
        assert_same(name, own(found), own(top_weights(&top)));
        assert_eq!(count, json!([[top["samples"]]]), "{name}");
    }
}
