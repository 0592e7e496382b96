//! Perfetto finds the input's totals in what the `fxt` writer makes of it.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use tracemill_bench::{Format, Shape};

use crate::corpus;
use crate::perfetto::{ARROWS, THREAD_SLICES, load};
use crate::support::{assert_same, convert, generated, random_slices, text, top, top_weights};

#[track_caller]
fn view<const N: usize>(trace: &[u8], queries: [&str; N]) -> [Value; N] {
    let (tables, problems) = load(&convert(trace, "fxt").exits(0).stdout, queries);
    assert!(problems.is_empty(), "Perfetto counted {}", Value::from(problems));
    tables.map(Value::from)
}

#[test]
fn self_times_are_those_of_the_inputs_slices_and_samples() {
    let query = format!(
        "with children as (select parent_id, sum(dur) as time from slice group by 1)
         select slice.name, sum(dur - ifnull(time, 0)) as own from {THREAD_SLICES}
         left join children on children.parent_id = slice.id group by 1 having own != 0"
    );
    let clang = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/recorded/clang.json");
    for (name, trace) in [
        ("ties", random_slices(1).to_string().into_bytes()),
        ("clang", fs::read(clang).unwrap()),
        ("profilo", generated(Format::Profilo, 200_000).0),
    ] {
        let mut ours = BTreeMap::new();
        for source in ["samples", "slices"] {
            let top = top(&trace, &format!("--json --limit 0 --stacks {source}")).json();
            for (function, (own, _)) in top_weights(&top).into_iter().filter(|row| row.1.0 > 0) {
                *ours.entry(function).or_default() += own;
            }
        }
        let [rows] = view(&trace, [&query]);
        let rows = rows.as_array().unwrap().iter();
        let theirs = BTreeMap::from_iter(rows.map(|row| (text(&row[0]), row[1].as_u64().unwrap())));
        assert_same(name, &theirs, &ours);
    }
}

#[test]
fn flows_threads_and_linux_scheduling() {
    let switch = |task, time, from, to| {
        format!(
            "{task} [000] .... 0.0000{time}: sched_switch: prev_comm=a prev_pid={from} prev_prio=120 prev_state=S ==> next_comm=b next_pid={to} next_prio=120\n"
        )
    };
    let lines = [switch("<idle>-0 (0)", 10, 0, 7), switch("worker-7 (2)", 30, 7, 0)].concat();
    let slice = |name, pid, ts| json!({"ph":"X","name":name,"pid":pid,"tid":5,"ts":ts,"dur":4});
    let flow =
        |ph, id, pid, ts| json!({"ph":ph,"name":"f","cat":"c","id":id,"pid":pid,"tid":5,"ts":ts});
    let mut bound = flow("f", 2, 1, 30);
    bound["bp"] = "e".into();
    let trace = json!({
        "traceEvents": [
            flow("s", 1, 1, 10), slice("send", 1, 10), flow("f", 1, 2, 15), slice("receive", 2, 20),
            flow("s", 2, 2, 21), bound, slice("answer", 1, 30),
            {"ph":"M","name":"thread_name","pid":1,"tid":5,"args":{"name":"one"}},
            {"ph":"M","name":"thread_name","pid":2,"tid":5,"args":{"name":"two"}},
        ],
        "systemTraceEvents": format!("# tracer: nop\n{lines}"),
    });
    let [arrows, threads, runs] = view(
        trace.to_string().as_bytes(),
        [
            &format!("select source.name a, target.name b from {ARROWS} order by source.ts"),
            &format!("select slice.name a, thread.name b from {THREAD_SLICES} order by ts"),
            "select thread.name, pid, ts, dur from sched join thread using (utid) join process using (upid)",
        ],
    );
    assert_eq!(arrows, json!([["send", "receive"], ["receive", "answer"]]));
    assert_eq!(threads, json!([["send", "one"], ["receive", "two"], ["answer", "one"]]));
    assert_eq!(runs, json!([["worker", 2, 10_000, 20_000]]));
}

#[test]
fn a_copy_has_as_many_rows_as_its_original() {
    let tables = ["slice", "sched", "thread_state", "counter", "flow", "args", "thread", "process"];
    let query = tables.map(|table| format!("select count(*) from {table}")).join(" union all ");
    for fxt in [generated(Shape::System, 1 << 20).0, corpus::read("fuchsia-example-benchmark.fxt")]
    {
        let ([copied], _) = load(&convert(&fxt, "fxt").exits(0).stdout, [&query]);
        let ([own], _) = load(&fxt, [&query]);
        assert!(own[1][0].as_u64() > Some(1000));
        assert_eq!(copied, own);
    }
}
