//! The views of `tracemill top`.

use serde_json::{Value, json};

use crate::support::{THREAD, convert, list, table, top, trace};

/// Self times: main 5, main;parse 10, main;parse;parse 5, main;parse;parse;alloc 15,
/// main;draw 20, and main;draw;alloc 45.
fn program() -> Vec<u8> {
    let mut trace = trace();
    let calls = [
        (0..100, "main"),
        (0..30, "parse"),
        (5..25, "parse"),
        (5..20, "alloc"),
        (30..95, "draw"),
        (40..85, "alloc"),
    ];
    for (times, name) in calls {
        // A function is one whatever its category.
        trace.complete(times.clone(), THREAD, &times.start.to_string(), name);
    }
    trace.to_vec()
}

fn json_of(flags: &str) -> Value {
    top(&program(), &format!("--json {flags}")).exits(0).json()
}

/// The terminal's lines, with single spaces between words.
fn lines_of(flags: &str) -> Vec<String> {
    let outcome = top(&program(), flags).exits(0);
    outcome.text().lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
fn functions_fall_by_self_weight_and_recursion_counts_once() {
    let top = json_of("");
    assert_eq!(json!([top["unit"], top["total"], top["samples"]]), json!(["ns", 100, 6]));
    let expected = json!([
        ["alloc", 60, 60, 2, 2],
        ["draw", 20, 65, 1, 2],
        ["parse", 15, 30, 2, 3],
        ["main", 5, 100, 1, 6]
    ]);
    assert_eq!(
        table(&top["functions"], &["name", "self", "total", "self_samples", "total_samples"]),
        expected
    );
    for key in ["file", "line", "column"] {
        assert_eq!(top["functions"][0].get(key), Some(&Value::Null));
    }
    assert!(lines_of("").contains(&"20 ns 20.0% 65 ns 65.0% 1 draw".into()), "{:?}", lines_of(""));
}

#[test]
fn a_limit_shortens_the_list_and_not_the_total() {
    let top = json_of("--limit 2");
    assert_eq!(table(&top["functions"], &["name"]), json!([["alloc"], ["draw"]]));
    assert_eq!(top["total"], 100);
    assert_eq!(list(&json_of("--limit 0")["functions"]).len(), 4);
    assert_eq!(lines_of("--limit 1").last().unwrap(), "and 3 more; --limit 0 lists all");
}

#[test]
fn callers_have_their_share_of_the_level_before() {
    let (top, keys) = (json_of("--callers"), ["name", "depth", "self", "percent"]);
    let alloc = &top["functions"][0];
    assert_eq!(
        table(&alloc["chain"], &keys),
        json!([["draw", 1, 45, 75.0], ["main", 2, 45, 100.0]])
    );
    let callers = json!([
        ["draw", 1, 45, 75.0],
        ["main", 2, 45, 100.0],
        ["parse", 1, 15, 25.0],
        ["parse", 2, 15, 100.0],
        ["main", 3, 15, 100.0],
    ]);
    assert_eq!(table(&alloc["callers"], &keys), callers);
    assert_eq!(top["functions"][3]["chain"], json!([]));
    assert_eq!(
        lines_of("--callers")[4..7],
        ["* 45 ns 75% draw", "* 45 ns 100% main", "15 ns 25% parse"]
    );
}

#[test]
fn the_tree_has_the_heaviest_nodes_depth_first() {
    let tree = |flags| table(&json_of(flags)["tree"], &["name", "depth", "self", "total"]);
    let expected = json!([
        ["main", 0, 5, 100],
        ["draw", 1, 20, 65],
        ["alloc", 2, 45, 45],
        ["parse", 1, 10, 30],
        ["parse", 2, 5, 20],
        ["alloc", 3, 15, 15],
    ]);
    assert_eq!(tree("--tree"), expected);
    assert_eq!(list(&tree("--tree --limit 4")), &list(&expected)[..4]);
    assert_eq!(lines_of("--tree")[4], "65 ns 65.0% 20 ns draw");
}

#[test]
fn lines_are_said_to_be_missing_where_the_input_has_none() {
    let outcome = top(&program(), "--lines --json").exits(0).says("source lines");
    assert_eq!(outcome.json()["lines"], json!([]));
}

#[test]
fn views_exclude_each_other() {
    top(&program(), "--tree --callers").exits(2);
}

#[test]
fn an_empty_trace_has_no_call_tree() {
    let empty = trace().to_vec();
    for view in ["", "--callers", "--tree", "--lines"] {
        top(&empty, view).exits(0).says("no call tree");
        let top = top(&empty, &format!("--json {view}")).exits(0).json();
        assert_eq!((&top["total"], &top["functions"]), (&json!(0), &json!([])));
    }
    assert_eq!(convert(&empty, "folded").exits(0).says("no call tree").text(), "");
    assert_eq!(
        convert(&empty, "flamegraph").exits(1).says("no stack samples or slices").text(),
        ""
    );
}
