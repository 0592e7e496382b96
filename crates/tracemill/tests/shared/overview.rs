//! The real viewers load overviews, and show what those promise.

use std::collections::BTreeSet;

use serde_json::Value;
use tracemill_bench::Shape;

use crate::firefox_viewer::{ask, functions_command, shown_weights};
use crate::perfetto::{ARROWS, THREAD_SLICES, load};
use crate::support::{INPUT, Profile, Run, Sandbox, convert, generated, true_weights};

fn overview(trace: &[u8], format: &str, size: &str) -> Vec<u8> {
    let arguments = format!("convert {INPUT} -o - --to {format} --max-size {size}");
    Sandbox::new(trace).tracemill(&arguments).run().exits(0).says("slice_omitted").stdout
}

#[test]
fn perfetto_shows_slices_and_arrows_as_in_the_whole_trace() {
    let (trace, _) = generated(Shape::System.with_threads(24), 1 << 20);
    let queries = [
        format!(
            "select thread.name as thread, slice.name, ts, dur, depth from {THREAD_SLICES} where dur > 0"
        ),
        format!(
            "select source.name, source.ts, target.name as next, target.ts as next_ts from {ARROWS}"
        ),
        "select distinct cpu from sched".into(),
    ];
    let show = |file: &[u8]| {
        let (tables, problems) = load(file, queries.each_ref().map(String::as_str));
        assert!(problems.is_empty(), "Perfetto counted {}", Value::from(problems));
        tables.map(|rows| BTreeSet::from_iter(rows.iter().map(Value::to_string)))
    };
    let whole = show(&convert(&trace, "chrome").exits(0).stdout);
    for format in ["perfetto", "chrome", "fxt"] {
        for (kept, whole) in show(&overview(&trace, format, "200K")).iter().zip(&whole) {
            assert!(!kept.is_empty(), "{format}");
            assert_eq!(kept.difference(whole).next(), None, "{format}");
        }
    }
}

#[test]
fn the_firefox_profiler_shows_the_whole_traces_totals() {
    let (trace, truth) = generated(Shape::System.with_threads(12), 1 << 20);
    let file = overview(&trace, "firefox", "500K");
    let profile = Profile::parse(&file);
    let threads = profile.threads().iter().enumerate();
    let weighted = threads.filter(|(_, thread)| thread["samples"]["length"] != 0);
    let commands = Vec::from_iter(weighted.map(|(index, _)| functions_command(index)));
    assert_eq!(shown_weights(&ask(&file, &commands)), true_weights(&truth));
}
