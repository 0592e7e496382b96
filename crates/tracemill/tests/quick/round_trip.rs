//! Either JSON dialect reads back as what it was made from.

use serde_json::Value;
use tracemill_bench::encoder::{EventKind, ThreadState};
use tracemill_bench::{Format, Kind, Shape};

use crate::support::{DIALECTS, Profile, assert_same, convert, generated, info, same_top, trace};

#[test]
fn chrome_keeps_the_call_tree_of_every_kind_of_trace() {
    let shapes = Shape::ALL.into_iter().chain(Shape::ODD);
    let kinds = shapes.map(Kind::from).chain(Format::ALL.map(Kind::from));
    for kind in kinds {
        let (trace, _) = generated(kind, 600_000);
        assert!(same_top(&trace, &convert(&trace, "chrome").exits(0).stdout) > 0, "{kind:?}");
    }
}

#[test]
fn fuchsia_json_converts_to_itself() {
    for shape in [Shape::System, Shape::Strings] {
        let first = convert(&generated(shape, 1 << 20).0, "fuchsia-json").exits(0).stdout;
        assert_eq!(info(&first)["format"], "fuchsia-json");
        // These are left where null arguments were dropped.
        let expected = str::from_utf8(&first).unwrap().replace(r#","args":{}"#, "");
        assert!(convert(&first, "fuchsia-json").exits(0).text() == expected, "{shape:?}");
    }
}

fn running(trace: &[u8]) -> Vec<(String, u64, Option<u64>, Value)> {
    let profile = Profile::of(trace);
    let threads = profile.threads().iter().flat_map(|thread| {
        let runs = profile.markers(thread).into_iter().filter(|of| of.data["type"] == "Running");
        runs.map(|of| (format!("{} {}", thread["tid"], thread["name"]), of.start, of.end, of.data))
    });
    threads.collect()
}

#[test]
fn both_dialects_keep_scheduling_names_and_counts() {
    let (fxt, truth) = generated(Shape::System, 1 << 20);
    let (runs, original) = (running(&fxt), info(&fxt));
    assert!(runs.len() as u64 > truth.counts.switches / 4);
    for dialect in DIALECTS {
        let json = convert(&fxt, dialect).exits(0).stdout;
        assert_same(dialect, &running(&json), &runs);
        for key in ["start_ns", "end_ns", "counts", "processes"] {
            assert_eq!(info(&json)[key], original[key], "{dialect}");
        }
    }
}

#[test]
fn what_chrome_changes_for_viewers_is_undone() {
    let (time, wide) = (1_700_000_000_000_000_123, (1 << 40, 1 << 41));
    let mut fxt = trace();
    fxt.thread_name(wide.0, wide.1, "a long name = with ] in it: 1")
        .switch(time, 0, ThreadState::Blocked, 0, wide.1)
        .begin(time, wide, "c", "outer")
        .event(EventKind::FlowBegin(7), time + 1, wide, "c", "sent")
        .begin(time + 1, wide, "c", "point")
        .end(time + 1, wide, "c", "point")
        .event(EventKind::FlowEnd(7), time + 2, wide, "d", "received")
        .end(time + 5, wide, "c", "another name")
        .switch(time + 9, 0, ThreadState::Dead, wide.1, 0);
    let (fxt, json) = (fxt.as_bytes(), convert(fxt.as_bytes(), "chrome").exits(0).stdout);
    let rows = |trace: &[u8]| {
        let mut rows = convert(trace, "fuchsia-json").exits(0).events();
        rows.sort_by_key(Value::to_string);
        rows
    };
    assert_eq!(rows(&json), rows(fxt));
    assert_eq!(info(&json)["start_ns"], time);
    assert_eq!(running(&json).last(), running(fxt).last());
}
