//! CPU time, durations and FIDL calls, against what Perfetto makes of the same trace.

use serde_json::{Value, json};
use tracemill_bench::encoder::EventKind::{FlowBegin, FlowEnd};

use crate::corpus;
use crate::perfetto::{self, ARROWS, THREAD_SLICES};
use crate::support::{Run, Sandbox, ipc_message, list, table, trace, view, write_fidl_build};

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

/// Perfetto turns ticks into nanoseconds through a double, so each of its times may be 1 ns off.
#[track_caller]
fn assert_near(ours: &Value, theirs: &Value, intervals: &Value) {
    assert!((number(ours) - number(theirs)).abs() <= number(intervals), "{ours} against {theirs}");
}

#[test]
fn the_real_fuchsia_trace_has_perfettos_running_times_and_durations() {
    let trace = corpus::read("fuchsia-example-benchmark.fxt");
    // A run that the trace ends in has the length -1 there, and no length here. Idle has no rows.
    let ([threads, cores, waits, slices], _) = perfetto::load(
        &trace,
        [
            "select tid, sum(max(dur, 0)), count(*) from sched join thread using (utid) group by 1 order by 2 desc",
            "select sum(max(dur, 0)), count(*) from sched group by cpu order by cpu",
            "select sum(dur), count(*) from thread_state where state = 'R' and dur >= 0",
            &format!(
                "select slice.name, count(*), sum(dur), max(dur) from {THREAD_SLICES} group by 1"
            ),
        ],
    );
    let cpu = view(&trace, "--cpu");
    let ours = table(&cpu["threads"], &["tid", "running", "switches"]);
    assert_eq!((list(&ours).len(), list(&cpu["cores"]).len()), (threads.len(), cores.len()));
    for (ours, theirs) in list(&ours).iter().zip(&threads) {
        // Perfetto keeps only 32 bits of a kernel thread's id.
        assert_eq!((number(&ours[0]) & 0xffff_ffff, &ours[2]), (number(&theirs[0]), &theirs[2]));
        assert_near(&ours[1], &theirs[1], &theirs[2]);
    }
    for (ours, theirs) in list(&cpu["cores"]).iter().zip(&cores) {
        assert_near(&ours["running"], &theirs[0], &theirs[1]);
    }
    let runnable: i64 =
        list(&cpu["threads"]).iter().map(|thread| number(&thread["runnable"])).sum();
    assert_near(&runnable.into(), &waits[0][0], &waits[0][1]);

    let ours = &table(&view(&trace, "--slowest")["slices"], &["name", "count", "total", "max"])[0];
    assert_eq!([&ours[0], &ours[1]], [&slices[0][0], &slices[0][1]]);
    assert_near(&ours[2], &slices[0][2], &ours[1]);
    assert_near(&ours[3], &slices[0][3], &json!(1));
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
        // The kernel's buffer overflowed, which only this format can tell Perfetto.
        let lost =
            (format == "perfetto").then(|| json!(["traced_buf_trace_writer_packet_loss", 0, 1]));
        assert_eq!((arrows, problems), (expected.to_vec(), Vec::from_iter(lost)), "{format}");
    }
}
