//! CPU time, durations and FIDL calls, against what Perfetto makes of the same trace.

use serde_json::{Value, json};
use tracemill_bench::encoder::EventKind::{FlowBegin, FlowEnd};

use crate::corpus;
use crate::perfetto::{self, ARROWS, THREAD_SLICES};
use crate::support::{Run, Sandbox, ipc_message, list, table, trace, view, write_fidl_build};

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

#[test]
fn the_real_fuchsia_trace_has_perfettos_running_times_and_durations() {
    let trace = corpus::read("fuchsia-example-benchmark.fxt");
    let ([threads, cores, slices], _) = perfetto::load(
        &trace,
        [
            "select tid, sum(dur), count(*) from sched join thread using (utid) where dur >= 0 and utid != 0 group by 1",
            "select cpu, sum(dur), count(*) from sched where dur >= 0 group by 1",
            &format!(
                "select slice.name, count(*), max(dur) from {THREAD_SLICES} where dur > 0 group by 1"
            ),
        ],
    );
    let cpu = view(&trace, "--cpu");
    panic!(
        "{}\n{}\n{}\n{}\n{}\n{}",
        json!(threads),
        table(&cpu["threads"], &["tid", "running", "switches"]),
        json!(cores),
        cpu["cores"],
        json!(slices),
        table(&view(&trace, "--slowest")["slices"], &["name", "count", "max"])
    );
}

#[test]
fn a_two_way_call_is_one_chain_of_arrows_between_named_slices() {
    let (mut trace, id, say) = (trace(), 7 << 32 | 1 << 31, (1 << 62) + 1);
    trace.provider_info(1, "kernel").provider_event(1, 0).thread_name(1, 11, "client");
    for (time, thread, flow) in [
        (10, (1, 11), FlowBegin(id)),
        (40, (1, 11), FlowEnd(id)),
        (20, (2, 21), FlowEnd(id)),
        (30, (2, 21), FlowBegin(id)),
    ] {
        ipc_message(&mut trace, time, thread, flow, say);
    }
    let sandbox = Sandbox::new(trace.as_bytes());
    write_fidl_build(&sandbox);
    for format in ["perfetto", "chrome", "fxt"] {
        let named = sandbox
            .tracemill(&format!("convert in.fxt -o - --to {format} --symbols out"))
            .run()
            .exits(0);
        let query = format!(
            "select source.ts, target.ts, target.name, target.dur from {ARROWS} order by 1"
        );
        let ([arrows], problems) = perfetto::load(&named.stdout, [&query]);
        let expected = [10, 20, 30].map(|time| json!([time, time + 10, "demo/Echo.Say", 0]));
        assert_eq!((arrows, problems), (expected.to_vec(), Vec::new()), "{format}");
    }
}
