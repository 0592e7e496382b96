//! `top --cpu`.

use serde_json::{Value, json};
use tracemill_bench::Shape;
use tracemill_bench::encoder::{Encoder, ThreadState};

use crate::support::{
    IDLE_WEIGHT, Run, Sandbox, assert_same, convert, generated, list, table, top, trace, view,
};

const IDLE: u64 = 9;

fn switch(trace: &mut Encoder, time: u64, cpu: u16, state: ThreadState, [from, to]: [u64; 2]) {
    let weight = |tid| if tid == IDLE { IDLE_WEIGHT } else { 1 };
    trace
        .switch(time, cpu, state, from, to)
        .arg("outgoing_weight", weight(from))
        .arg("incoming_weight", weight(to));
}

/// Thread 11 is woken at 90, runs from 100 to 130 on core 0, is preempted, and runs from 150 to 200
/// on core 1. Thread 21 runs from 130 to 170 on core 0. Core 1 is first in the file.
fn machine() -> Vec<u8> {
    use ThreadState::{Blocked, Running};
    let mut trace = trace();
    switch(&mut trace, 110, 1, Blocked, [12, IDLE]);
    switch(&mut trace, 150, 1, Running, [IDLE, 11]);
    switch(&mut trace, 200, 1, Blocked, [11, IDLE]);
    trace.wakeup(90, 0, 11);
    switch(&mut trace, 100, 0, Running, [IDLE, 11]);
    switch(&mut trace, 130, 0, Running, [11, 21]);
    switch(&mut trace, 170, 0, Blocked, [21, IDLE]);
    switch(&mut trace, 180, 0, Running, [IDLE, 12]);
    // The switch from 12 to 21 is lost.
    switch(&mut trace, 195, 0, Blocked, [21, IDLE]);
    trace.process_name(10, "app").thread_name(10, 11, "main").thread_name(10, 12, "pool");
    trace.process_name(20, "other").thread_name(20, 21, "main").to_vec()
}

fn cores(cpu: &Value) -> Value {
    table(&cpu["cores"], &["cpu", "running", "idle", "unattributed", "switches"])
}

fn threads(cpu: &Value) -> Value {
    table(&cpu["threads"], &["process", "tid", "running", "runnable", "longest_wait", "switches"])
}

#[test]
fn all_time_between_switches_is_running_idle_or_unattributed() {
    let cpu = view(&machine(), "--cpu");
    assert_eq!(cores(&cpu), json!([[0, 70, 10, 15, 5], [1, 50, 40, 0, 3]]));
    assert_eq!(
        json!([cpu["total"], cpu["running"], cpu["idle"], cpu["unattributed"]]),
        json!([185, 120, 50, 15])
    );
    assert_eq!(
        threads(&cpu),
        json!([["app", 11, 80, 30, 20, 2], ["other", 21, 40, 0, 0, 1], ["app", 12, 0, 0, 0, 1]])
    );
    assert_eq!(
        cpu["threads"][0]["cores"],
        json!([{"cpu": 0, "running": 30}, {"cpu": 1, "running": 50}])
    );
    assert_eq!(
        table(&cpu["processes"], &["name", "running", "threads"]),
        json!([["app", 80, 2], ["other", 40, 1]])
    );
    let shown = top(&machine(), "--cpu --limit 1").exits(0);
    assert!(
        shown.text().starts_with("185 ns on 2 cores: 64.9% running, 27.0% idle, 8.1% unattributed")
    );
    assert!(shown.text().ends_with("main [11] in app [10]\n  and 2 more; --limit 0 lists all\n"));
}

#[test]
fn a_window_clips_times_and_makes_up_no_switch() {
    for window in ["--start @120ns --end @160ns", "--start 30ns --end 70ns"] {
        let cpu = view(&machine(), &format!("--cpu {window}"));
        assert_eq!(cores(&cpu), json!([[0, 40, 0, 0, 1], [1, 10, 30, 0, 1]]));
        assert_eq!(threads(&cpu), json!([["other", 21, 30, 0, 0, 1], ["app", 11, 20, 20, 20, 1]]));
    }
}

#[test]
fn threads_that_are_not_selected_do_not_pass_for_idle() {
    let sandbox = Sandbox::new(b"");
    let cpu = sandbox
        .tracemill("top - --cpu --json --process other")
        .run_piped(&machine())
        .exits(0)
        .json();
    assert_eq!(cores(&cpu), cores(&view(&machine(), "--cpu")));
    assert_eq!(threads(&cpu), json!([["other", 21, 40, 0, 0, 1]]));
}

#[test]
fn a_thread_that_changes_cores_in_no_time_has_not_waited() {
    let mut trace = trace();
    switch(&mut trace, 0, 0, ThreadState::Running, [IDLE, 11]);
    switch(&mut trace, 10, 1, ThreadState::Running, [IDLE, 11]);
    switch(&mut trace, 10, 0, ThreadState::Running, [11, IDLE]);
    // A wakeup of a thread that is still running starts no wait.
    trace.wakeup(15, 1, 11);
    switch(&mut trace, 20, 1, ThreadState::Blocked, [11, IDLE]);
    switch(&mut trace, 50, 1, ThreadState::Running, [IDLE, 11]);
    assert_eq!(threads(&view(trace.as_bytes(), "--cpu")), json!([[null, 11, 20, 0, 0, 3]]));
}

#[test]
fn it_agrees_with_the_generator_in_each_format_that_has_scheduling() {
    let (trace, truth) = generated(Shape::System, 2 << 20);
    let busy = truth
        .threads
        .iter()
        .filter(|(_, thread)| !thread.idle && thread.running_ns + thread.runnable_ns > 0);
    let mut expected =
        Vec::from_iter(busy.map(|(tid, of)| (*tid, of.pid, of.running_ns, of.runnable_ns)));
    expected.sort_by_key(|&(tid, _, running, _)| (u64::MAX - running, tid));
    let idle: u64 =
        truth.threads.values().filter(|thread| thread.idle).map(|thread| thread.running_ns).sum();
    let [chrome, fuchsia] =
        ["chrome", "fuchsia-json"].map(|format| convert(&trace, format).exits(0).stdout);
    for trace in [trace, chrome, fuchsia] {
        let cpu = view(&trace, "--cpu");
        let found = table(&cpu["threads"], &["tid", "pid", "running", "runnable"]);
        assert_same("threads", list(&found), list(&json!(expected)));
        assert_eq!(
            Value::from_iter(list(&cpu["cores"]).iter().map(|core| core["switches"].clone())),
            json!(truth.cpu_switches)
        );
        assert_eq!(json!([cpu["idle"], cpu["unattributed"]]), json!([idle, 0]));
    }
}

#[test]
fn a_trace_without_switches_says_how_to_record_them() {
    let cpu = top(trace().as_bytes(), "--cpu --json").exits(0).says("kernel:sched").json();
    assert_eq!(json!([cpu["total"], cpu["threads"]]), json!([0, []]));
}
