//! Parts and merges, as Perfetto sees them, and the corpus cut up.

use std::collections::BTreeMap;

use serde_json::Value;
use tracemill_bench::Shape;

use crate::corpus;
use crate::perfetto::{ARROWS, THREAD_SLICES, load};
use crate::support::{
    Run, Sandbox, assert_same, generated, list, summed_weights, text, top_weights, true_weights,
};

/// Splits `in.fxt` in about `count` parts, and returns their paths.
fn split(sandbox: &Sandbox, format: &str, count: u64) -> Vec<String> {
    let info = sandbox.tracemill("info in.fxt --json --allow-damage").run().exits(0).json();
    let [start, end] = ["start_ns", "end_ns"].map(|key| info[key].as_u64().unwrap_or(0));
    let flags = format!(
        "split in.fxt -o parts --allow-damage --to {format} --every {}ns",
        (end - start) / count + 1
    );
    sandbox.tracemill(&flags).run().exits(0);
    let index: Value = serde_json::from_str(&sandbox.text("parts/index.json")).unwrap();
    list(&index["parts"]).iter().map(|part| format!("parts/{}", text(&part["file"]))).collect()
}

#[test]
fn perfettos_self_times_over_the_parts_are_the_whole_traces() {
    let query = format!(
        "with children as (select parent_id, sum(dur) as time from slice group by 1)
         select slice.name, sum(dur - ifnull(time, 0)) from {THREAD_SLICES}
         left join children on children.parent_id = slice.id where dur > 0 group by 1"
    );
    let (trace, truth) = generated(Shape::System, 400_000);
    let expected = true_weights(&truth).into_iter().map(|(name, (own, _))| (name, own));
    let (sandbox, expected) = (Sandbox::new(&trace), BTreeMap::from_iter(expected));
    for format in ["perfetto", "chrome", "fxt"] {
        let mut found = BTreeMap::<String, u64>::new();
        for part in split(&sandbox, format, 3) {
            let ([rows], problems) = load(&sandbox.read(&part), [&query]);
            assert!(problems.is_empty(), "{part}: {}", Value::from(problems));
            rows.iter().for_each(|row| {
                *found.entry(text(&row[0])).or_default() += row[1].as_u64().unwrap()
            });
        }
        assert_same(format, found, expected.clone());
    }
}

#[test]
fn a_trace_merged_with_itself_has_twice_of_everything_in_perfetto() {
    let (trace, truth) = generated(Shape::System, 400_000);
    let sandbox = Sandbox::new(&trace);
    let query = format!(
        "select (select count(*) from {ARROWS}), (select count(distinct cpu) from sched),
         (select count(*) from slice where dur > 0 and track_id not in (select id from thread_track))"
    );
    for output in ["out.pftrace", "out.json"] {
        sandbox.tracemill(&format!("convert in.fxt in.fxt -o {output}")).run().exits(0);
        let ([rows], problems) = load(&sandbox.read(output), [&query]);
        let once =
            [truth.counts.flow_arrows, truth.cpu_switches.len() as u64, truth.counts.async_spans];
        assert_eq!(
            (&rows[0], &problems[..]),
            (&Value::from_iter(once.map(|count| 2 * count)), &[][..]),
            "{output}"
        );
    }
}

#[test]
fn the_parts_of_each_corpus_trace_add_up() {
    for name in corpus::names() {
        let sandbox = Sandbox::new(&corpus::read(&format!("{name}.fxt")));
        let top = |file: &str| {
            let flags = format!("top {file} --json --limit 0 --allow-damage --stacks slices");
            top_weights(&sandbox.tracemill(&flags).run().exits(0).json())
        };
        let parts = split(&sandbox, "fxt", 7);
        let rows =
            parts.iter().flat_map(|part| top(part)).map(|(name, (own, total))| (name, own, total));
        assert_same(&name, summed_weights(rows), top("in.fxt"));
    }
}
