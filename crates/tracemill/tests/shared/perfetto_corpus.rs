//! On the corpus, Perfetto sees in our `chrome` and `perfetto` output what it sees in the FXT itself.
//!
//! Each difference is allowed for where it arises, with its reason. Two more do not arise in these
//! files: its FXT importer drops logs, and a parent that starts together with its child.

use serde_json::Value;

use crate::corpus;
use crate::perfetto::{ARROWS, COUNTERS, Table, load};
use crate::support::convert;

/// Its FXT importer scales ticks by a rounded factor, so times drift by up to this share.
const DRIFT: f64 = 2e-10;

/// A table to compare, in which the last `times` columns are nanoseconds.
struct Comparison {
    what: &'static str,
    times: usize,
    query: String,
}

fn comparisons() -> [Comparison; 7] {
    let compare = |what, times, query: &str| Comparison { what, times, query: query.into() };
    // Its FXT importer cuts a tid to 32 bits, where we give a stand-in. Either is above a million.
    let tid = "iif(tid > 1000000, null, tid)";
    // Its FXT importer ignores an instant's scope, and JSON puts one of process scope on no thread.
    let lasting = |column| format!("iif(dur = 0, null, {column})");
    // Its FXT importer drops a slice that ends before it starts, where we keep it with no length.
    let forward = "not (slice.name = 'DoStuff' and dur = 0)";
    [
        // An empty category is null when it comes from JSON. Only `perfetto` gives a span its process.
        compare(
            "slices",
            2,
            &format!(
                "select iif(process_track.type = 'process_merged_track_event', null, pid),
                   {}, slice.name, ifnull(category, ''), {}, ts, dur from slice
                 left join thread_track on thread_track.id = track_id left join thread using (utid)
                 left join process_track on process_track.id = track_id
                 left join process on process.upid = ifnull(thread.upid, process_track.upid)
                 where {forward} order by ts, 1, 2, 5, 3",
                lasting("tid"),
                lasting("depth"),
            ),
        ),
        // Our keys have a prefix, and a null is no argument. We mark a koid with `#`.
        compare(
            "arguments",
            0,
            &format!(
                "select slice.name, replace(replace(key, 'args.', ''), 'debug.', ''), ltrim(display_value, '#'), count(*)
                 from slice join args using (arg_set_id)
                 where {forward} and display_value != 'null' group by 1, 2, 3 order by 1, 2, 3"
            ),
        ),
        compare("processes", 0, "select pid, name from process where name != '' order by 1"),
        // An ftrace line must give a name, so idle and unnamed threads get Linux's words for those.
        // In `perfetto` the viewer names thread 0, and we name its stand-in.
        compare(
            "threads",
            0,
            &format!(
                "select pid, {tid}, thread.name from thread left join process using (upid)
                 where thread.name not in ('', '<idle>', '<...>', 'swapper', 'thread 0')
                 order by 1, 2, 3"
            ),
        ),
        // The importers name tracks differently, so a track is known by its values.
        compare(
            "counters",
            1,
            &format!(
                "select pid, sum(value) over (partition by track_id), value, ts from {COUNTERS}
                 order by 1, 2, ts"
            ),
        ),
        compare(
            "arrows",
            2,
            &format!(
                "select source.name, target.name, source.ts, target.ts from {ARROWS} order by 3, 4"
            ),
        ),
        // Its FXT importer has no rows for idling, and takes priority 0 for it in a legacy switch.
        compare(
            "runs",
            2,
            &format!(
                "select cpu, {tid}, end_state, priority, ts, dur
                 from sched join thread using (utid)
                 where tid != 0 and priority != 0 order by cpu, ts"
            ),
        ),
    ]
}

/// The first row in which the tables differ. `scale` is applied to the times of `theirs`.
fn first_difference(times: usize, scale: f64, ours: &Table, theirs: &Table) -> Option<String> {
    let same = |ours: &Value, theirs: &Value| {
        let [ours, theirs] = [ours, theirs].map(|row| row.as_array().unwrap());
        let exact = ours.len() - times;
        let close = |(ours, theirs): (&Value, &Value)| {
            let (ours, theirs) = (ours.as_f64().unwrap(), theirs.as_f64().unwrap() * scale);
            (ours - theirs).abs() <= 1.0 + ours * DRIFT
        };
        ours[..exact] == theirs[..exact] && ours.iter().zip(theirs).skip(exact).all(close)
    };
    match ours.iter().zip(theirs).find(|(ours, theirs)| !same(ours, theirs)) {
        Some((ours, theirs)) => Some(format!("{ours} instead of {theirs}")),
        None => (ours.len() != theirs.len())
            .then(|| format!("{} rows instead of {}", ours.len(), theirs.len())),
    }
}

#[test]
fn perfetto_sees_the_same_in_each_file_and_its_conversion() {
    let comparisons = comparisons();
    let queries = comparisons.each_ref().map(|comparison| comparison.query.as_str());
    let (mut differences, mut rows_compared) = (Vec::new(), comparisons.each_ref().map(|_| 0));
    for name in corpus::names() {
        let fxt = corpus::read(&format!("{name}.fxt"));
        let (theirs, _) = load(&fxt, queries);
        // This file gives its rate of 1 MHz before its provider. Perfetto forgets the rate there,
        // while trace2json and we keep it.
        let scale = if name == "ftfrs-sample" { 1000.0 } else { 1.0 };
        for format in ["chrome", "perfetto"] {
            let (ours, problems) = load(&convert(&fxt, format).stdout, queries);
            assert!(problems.is_empty(), "{name} as {format}: {problems:?}");
            for (index, Comparison { what, times, .. }) in comparisons.iter().enumerate() {
                let difference = first_difference(*times, scale, &ours[index], &theirs[index]);
                differences
                    .extend(difference.map(|row| format!("{name} as {format}, {what}: {row}")));
                rows_compared[index] += theirs[index].len();
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(!rows_compared.contains(&0), "a query found nothing: {rows_compared:?}");
}
