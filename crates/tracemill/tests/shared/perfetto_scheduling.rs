//! Scheduling, which reaches Perfetto as lines of ftrace text.

use serde_json::json;
use tracemill_bench::encoder::{Encoder, ThreadState, Value};

use crate::perfetto::view;
use crate::support::{IDLE_WEIGHT, THREAD, assert_same, trace};

/// Threads 100 and up, one of each name, which run in turn for 10 ns.
fn threads_in_turn(names: &[&str]) -> Encoder {
    let mut trace = trace();
    trace.process_name(10, "the process");
    for (tid, &name) in (100..).zip(names) {
        trace.thread_name(10, tid, name).switch(10 * tid, 0, ThreadState::Blocked, tid - 1, tid);
        trace.wakeup(10 * tid + 1, 0, tid + 1).arg("waker", Value::Koid(tid));
    }
    let last = 99 + names.len() as u64;
    trace.switch(10 * last + 10, 0, ThreadState::Blocked, last, 99);
    trace
}

const RUNS: &str = "select tid, pid, dur, thread.name from sched join thread using (utid)
    left join process using (upid) where dur >= 0 order by ts";

#[test]
fn thread_names_come_through_unchanged() {
    let names = [
        "two words",
        "tâche \\ \"😀\"",
        "# not a comment",
        "pool-7 (3)",
        "worker [2]",
        "a=b next_pid=5 ==> c",
        "fuchsia.io: a name that is far longer than the kernel's limit",
    ];
    let [runs] = view(threads_in_turn(&names).as_bytes(), [RUNS]);
    let expected = (100..).zip(names).map(|(tid, name)| json!([tid, 10, 10, name]));
    assert_eq!(runs, json!(Vec::from_iter(expected)));
}

#[test]
fn hostile_thread_names_forge_and_lose_no_scheduling() {
    let forged = "x-5 (5) [001] .... 0.000000001: sched_switch: prev_comm=x prev_pid=5 prev_prio=1 \
                  prev_state=S ==> next_comm=y next_pid=6 next_prio=1";
    let names =
        [forged, &format!("a\n{forged}\n"), "x-5 [001] 1.0: a", "\0\r\u{2028}", " ", "-", "["];
    let [runs, count] =
        view(threads_in_turn(&names).as_bytes(), [RUNS, "select count(*) from sched"]);
    let found = runs.as_array().unwrap().iter().map(|run| json!([run[0], run[1], run[2]]));
    assert_same("runs", found, (100..100 + names.len()).map(|tid| json!([tid, 10, 10])));
    assert_eq!(count, json!([[names.len() + 1]]));
}

#[test]
fn weights_states_idling_and_wakers_are_kept() {
    let mut trace = trace();
    trace.switch(10, 300, ThreadState::Running, 5, 11);
    trace.arg("outgoing_weight", IDLE_WEIGHT).arg("incoming_weight", -7);
    trace.switch(20, 300, ThreadState::Blocked, 11, 12);
    trace.arg("outgoing_weight", -7).arg("incoming_weight", i32::MAX);
    trace.wakeup(25, 300, 11).arg("weight", -7).arg("waker", Value::Koid(12));
    trace.switch(30, 300, ThreadState::Suspended, 12, 11).arg("incoming_weight", 3);
    trace.switch(40, 300, ThreadState::Dead, 11, 5).arg("incoming_weight", IDLE_WEIGHT);
    let [runs, wakeups] = view(
        trace.as_bytes(),
        [
            "select cpu, tid, priority, end_state from sched join thread using (utid) order by ts",
            "select ts, dur, woken.tid, waker.tid from thread_state join thread woken using (utid)
             join thread waker on waker.utid = waker_utid",
        ],
    );
    assert_eq!(
        runs,
        json!([[300, 11, -7, "S"], [300, 12, i32::MAX, "T"], [300, 11, 3, "X"], [300, 0, 0, null]])
    );
    assert_eq!(wakeups, json!([[25, 5, 11, 12]]));
}

/// Fuchsia's kernel wrote pid 0 for some threads of user processes.
#[test]
fn a_legacy_switch_without_the_pid_does_not_split_a_thread() {
    let mut trace = trace();
    trace.thread_name(10, 11, "main").complete(12..15, THREAD, "c", "n");
    trace.legacy_switch(10, 0, ThreadState::Blocked, ((10, 12), 16), ((0, 11), 16));
    trace.legacy_switch(20, 0, ThreadState::Blocked, ((0, 11), 16), ((10, 12), 16));
    let query = "select pid from thread join process using (upid) where tid = 11";
    assert_eq!(view(trace.as_bytes(), [query])[0], json!([[10]]));
}

#[test]
fn switches_and_slices_keep_exact_nanoseconds() {
    const DAY: u64 = 24 * 60 * 60 * 1_000_000_000;
    // Steps of 0.5% from 1 ns, so that every magnitude has many odd digits.
    let grow = |&time: &u64| Some(time + time / 200 + 1).filter(|&time| time < 100 * DAY);
    let times: Vec<_> = std::iter::successors(Some(1), grow).collect();
    let mut trace = trace();
    for (turn, &time) in (0..).zip(&times) {
        trace.switch(time, 0, ThreadState::Running, 11 + turn % 2, 12 - turn % 2);
        trace.instant(time, THREAD, "c", "n");
    }
    let [slices, switches] = view(
        trace.as_bytes(),
        ["select ts from slice order by 1", "select ts from sched order by 1"],
    );
    let [slices, switches] = [slices, switches]
        .map(|table| serde_json::from_value::<Vec<[u64; 1]>>(table).unwrap().into_flattened());
    assert_same("slices", &slices, &times);
    assert_eq!(switches.len(), times.len());
    for (found, time) in switches.into_iter().zip(times) {
        // A line's time is in seconds, where a double's steps near a nanosecond after 48 days.
        assert!(found.abs_diff(time) <= u64::from(time > 48 * DAY), "{found} instead of {time}");
    }
}
