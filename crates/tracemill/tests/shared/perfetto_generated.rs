//! In our `chrome` and `perfetto` output, Perfetto sees what the generator wrote.

use serde_json::{Value, json};
use tracemill_bench::{Shape, Truth};

use crate::perfetto::{ARROWS, COUNTERS, THREAD_SLICES, view_as};
use crate::support::{assert_same, generated};
use crate::workloads::generated_for_viewers;

/// In `perfetto` output, wide ids are numbered from here in ascending order.
const FIRST_STAND_IN: u64 = 2_100_000_000;

#[track_caller]
fn assert_same_set(what: &str, found: &Value, expected: impl Iterator<Item = Value>) {
    let sorted = |rows: &[Value]| {
        let mut texts: Vec<_> = rows.iter().map(Value::to_string).collect();
        texts.sort();
        texts
    };
    assert_same(what, sorted(found.as_array().unwrap()), sorted(&Vec::from_iter(expected)));
}

/// Perfetto decodes the escapes of a JSON string only if one of them is a quote.
fn as_shown(name: &str) -> String {
    if name.contains('"') {
        return name.into();
    }
    let escaped = json!(name).to_string().trim_matches('"').to_owned();
    // We write hexadecimal digits in upper case, as trace2json does.
    (0..32).fold(escaped, |text, code| {
        text.replace(&format!(r"\u{code:04x}"), &format!(r"\u{code:04X}"))
    })
}

fn assert_perfetto_sees_the_truth(shape: Shape) {
    let (trace, truth) = generated_for_viewers(shape, 4 << 20);
    assert_shown("chrome", &trace, &truth, as_shown);

    let (trace, mut truth) = generated(shape, 2 << 20);
    let wide = truth.threads.split_off(&FIRST_STAND_IN);
    truth.threads.extend((FIRST_STAND_IN..).zip(wide.into_values()));
    assert_shown("perfetto", &trace, &truth, str::to_owned);
}

fn assert_shown(format: &str, trace: &[u8], truth: &Truth, as_shown: fn(&str) -> String) {
    let [slices, totals, processes, threads, counters, arrows, switches, runs] = view_as(
        format,
        trace,
        [
            &format!(
                "select slice.name, sum(dur), sum(dur - ifnull(children, 0))
                 from {THREAD_SLICES} left join
                   (select parent_id parent, sum(dur) children from slice group by 1)
                 on parent = slice.id group by 1 having sum(dur) != 0"
            ),
            "select count(*), sum(not on_thread and dur > 0), sum(dur < 0) from
               (select dur, track_id in (select id from thread_track) on_thread from slice)",
            "select pid, name from process where name is not null",
            // Perfetto invents a main thread for each process.
            "select tid, pid, thread.name from thread left join process using (upid)
             where tid != 0 and tid is not pid",
            // Values are multiples of a quarter.
            &format!(
                "select pid, track.name, count(*), sum(value) * 4 from {COUNTERS} group by 1, 2"
            ),
            &format!("select source.name, target.name, count(*) from {ARROWS} group by 1, 2"),
            "select cpu, count(*) from sched group by 1",
            "select tid, count(*), sum(dur) from sched join thread using (utid)
             where dur >= 0 and tid != 0 group by 1",
        ],
    );

    // Perfetto makes slices of instants and logs too, which the truth does not list by name.
    let expected = truth.slices.iter().filter(|(_, totals)| totals.duration_ns > 0);
    assert_same_set(
        "durations and self times",
        &slices,
        expected.map(|(name, totals)| json!([as_shown(name), totals.duration_ns, totals.self_ns])),
    );
    let counts = truth.counts;
    let all = counts.slices + counts.instants + counts.logs + counts.async_spans;
    assert_eq!(totals, json!([[all, counts.async_spans, 0]]), "all, async, unended");
    assert_same_set("processes", &processes, truth.processes.iter().map(|process| json!(process)));
    assert_same_set(
        "threads",
        &threads,
        truth.threads.iter().map(|(tid, thread)| json!([tid, thread.pid, thread.name])),
    );
    let series = truth.counters.iter().map(|series| {
        let id = if series.id == 0 { String::new() } else { format!(" id: {:#x}", series.id) };
        let track = format!("{}{id} {}", series.name, series.argument);
        json!([series.pid, track, series.count, (series.sum * 4.0) as i64])
    });
    assert_same_set("counters", &counters, series);
    let expected = truth.flow_arrows.iter().flat_map(|(source, targets)| {
        targets.iter().map(move |(target, count)| json!([source, target, count]))
    });
    assert_same_set("arrows", &arrows, expected);
    assert_same_set(
        "switches",
        &switches,
        truth.cpu_switches.iter().enumerate().map(|cpu| json!(cpu)),
    );
    let busy = truth.threads.iter().filter(|(_, thread)| !thread.idle && thread.runs > 0);
    assert_same_set(
        "runs",
        &runs,
        busy.map(|(tid, thread)| json!([tid, thread.runs, thread.running_ns])),
    );
}

#[test]
fn a_system_trace() {
    assert_perfetto_sees_the_truth(Shape::System);
}

#[test]
fn a_call_trace() {
    assert_perfetto_sees_the_truth(Shape::Calls);
}

#[test]
fn inline_strings() {
    assert_perfetto_sees_the_truth(Shape::Strings);
}
