//! On the corpus's balanced traces, `top` has the self times that Perfetto finds in the FXT itself.

use std::collections::BTreeMap;

use crate::corpus;
use crate::perfetto::{THREAD_SLICES, load};
use crate::support::{list, number, text, top, top_weights};

#[test]
fn self_times_are_perfettos() {
    // Each row has a name, its self time, and how many slices' lengths went into that.
    let query = format!(
        "with children as (select parent_id, sum(dur) as time, count(*) as n from slice group by 1)
         select slice.name, sum(dur - ifnull(time, 0)), sum(1 + ifnull(n, 0)) from {THREAD_SLICES}
         left join children on children.parent_id = slice.id where dur > 0 group by 1"
    );
    let (mut compared, mut differences) = (0, Vec::new());
    for name in corpus::names() {
        let fxt = corpus::read(&format!("{name}.fxt"));
        let ours = top(&fxt, "--json --limit 0").json();
        let repairs = ["missing_begin", "missing_end", "partial_overlap"];
        if list(&ours["losses"]).iter().any(|loss| repairs.contains(&&*text(&loss["name"]))) {
            continue;
        }
        let ours = top_weights(&ours);
        let ([theirs], _) = load(&fxt, [&query]);
        let theirs = BTreeMap::from_iter(theirs.iter().map(|row| (text(&row[0]), row)));
        assert!(ours.keys().eq(theirs.keys()), "{name}: the functions differ");
        // This file gives its rate of 1 MHz before its provider, where Perfetto forgets it.
        let scale = if name == "ftfrs-sample" { 1000.0 } else { 1.0 };
        // Perfetto scales ticks by a rounded factor. Where a tick is no whole number of
        // nanoseconds, each length can so be off by one.
        let slack = if name.starts_with("fuchsia-") { 1.0 } else { 0.0 };
        for ((function, (own, _)), row) in ours.iter().zip(theirs.values()) {
            if (*own as f64 - number(&row[1]) * scale).abs() > slack * number(&row[2]) {
                differences.push(format!("{name}, {function}: {own} instead of {}", row[1]));
            }
        }
        compared += 1;
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(compared >= 8, "only {compared} traces are balanced");
}
