//! Ids, times and numbers that are too large or too odd for Perfetto's JSON importer.

use serde_json::json;
use tracemill_bench::encoder::{EventKind, ThreadState, Value};

use crate::perfetto::{COUNTERS, THREAD_SLICES, view};
use crate::support::{THREAD, convert, trace};

#[test]
fn wide_ids_stay_apart_and_keep_their_names_and_scheduling() {
    // Equal in their low 32 bits, past a signed 32-bit number, and where stand-ins are taken from.
    let ids = [11, (1 << 32) + 11, (1 << 40) + 11, u64::MAX - 1, 1 << 31, 4_200_000_000];
    let (mut trace, mut expected, mut running) = (trace(), Vec::new(), 99);
    for (index, pid) in ids.into_iter().enumerate() {
        let (name, time, tid) = (format!("n{index}"), 100 * index as u64 + 100, pid + 1);
        trace.process_name(pid, &name).thread_name(pid, tid, &name);
        trace.switch(time, 0, ThreadState::Blocked, running, tid);
        trace.complete(time..time + 5, (pid, tid), "c", &name);
        expected.push([name.clone(), name.clone(), name]);
        running = tid;
    }
    let query = format!(
        "select slice.name, thread.name, process.name from {THREAD_SLICES}
         join process using (upid) join sched using (utid, ts) order by ts"
    );
    assert_eq!(view(trace.as_bytes(), [&query])[0], json!(expected));
}

#[test]
fn epoch_times_keep_their_nanoseconds_above_a_stated_origin() {
    let start = 1_700_000_000_123_456_789;
    let mut trace = trace();
    trace.complete(start..start + 3, THREAD, "c", "n").instant(start - 1001, THREAD, "c", "n");
    trace.switch(start + 1, 0, ThreadState::Blocked, 12, 11);
    let document = convert(trace.as_bytes(), "chrome").json();
    let origin: u64 = document["otherData"]["origin_ns"].as_str().unwrap().parse().unwrap();
    let [slices, switches] =
        view(trace.as_bytes(), ["select ts, dur from slice order by ts", "select ts from sched"]);
    assert_eq!(slices, json!([[start - 1001 - origin, 0], [start - origin, 3]]));
    assert_eq!(switches, json!([[start + 1 - origin]]));
}

#[test]
fn counter_values_that_are_not_numbers_cost_only_themselves() {
    let values: [Value; 5] =
        [1.5.into(), f64::NAN.into(), f64::INFINITY.into(), "text".into(), 2.into()];
    let mut trace = trace();
    for (time, value) in (1..).zip(values) {
        trace
            .event(EventKind::Counter(0), time, THREAD, "c", "n")
            .arg("odd", value)
            .arg("plain", -7);
    }
    let [odd, plain] = view(
        trace.as_bytes(),
        [
            &format!("select ts, value from {COUNTERS} where track.name = 'n odd' order by ts"),
            &format!("select count(*), sum(value) from {COUNTERS} where track.name = 'n plain'"),
        ],
    );
    assert_eq!(odd, json!([[1, 1.5], [5, 2]]));
    assert_eq!(plain, json!([[5, -35]]));
}

#[test]
fn a_counter_value_beyond_63_bits_stays_positive() {
    let mut trace = trace();
    trace.event(EventKind::Counter(0), 1, THREAD, "c", "n").arg("a", u64::MAX);
    assert_eq!(
        view(trace.as_bytes(), ["select value from counter"])[0],
        json!([[u64::MAX as f64]])
    );
}

/// Perfetto takes any `\"` for an escaped quote, even the end of `"C:\\"`.
#[test]
fn text_that_ends_in_a_backslash_does_not_cost_the_trace() {
    let text = r"C:\";
    let mut trace = trace();
    trace.process_name(10, text).thread_name(10, 11, text).log(1, THREAD, text);
    trace.instant(2, THREAD, text, text).arg(text, text).instant(3, THREAD, "c", "next");
    let [names] = view(trace.as_bytes(), ["select substr(name, 1, 3) from slice order by ts"]);
    assert_eq!(names, json!([["log"], [text], ["nex"]]));
}

#[test]
fn arguments_keep_all_their_digits() {
    let mut trace = trace();
    trace.instant(1, THREAD, "c", "n").arg("a", i64::MIN + 1).arg("b", u64::MAX).arg("c", f64::NAN);
    trace.arg("d", Value::Pointer(u64::MAX)).arg("e", (1_u64 << 53) + 1);
    trace.log(2, THREAD, "a log");
    let query = "select display_value from args where key glob 'args.*' order by key";
    assert_eq!(
        view(trace.as_bytes(), [query])[0],
        json!([
            ["-9223372036854775807"],
            ["18446744073709551615"],
            ["NaN"],
            ["0xffffffffffffffff"],
            ["9007199254740993"],
            ["a log"]
        ])
    );
}
