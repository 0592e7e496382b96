//! Categories and labels of JIT code, and how `top` groups it.

use serde_json::json;

use crate::support::{Profile, THREAD, column, convert, list, top, top_weights, trace};

/// One sample for each stack, given root first. `native` is no JIT frame.
fn recording(stacks: &[&[&str]]) -> Vec<u8> {
    let sample = |(index, stack): (usize, &&[&str])| {
        let frames = stack.iter().rev().map(|&name| {
            format!(
                "\t7f00 {name} ({})\n",
                if name == "native" { "/usr/bin/js" } else { "/tmp/perf-7.map" }
            )
        });
        format!("js 7 {}.000000: 1 cycles:\n{}\n", index + 1, String::from_iter(frames))
    };
    String::from_iter(stacks.iter().enumerate().map(sample)).into()
}

#[track_caller]
fn assert_labelled(stack: &[&str], expected: &str) {
    let profile = Profile::of(&recording(&[stack]));
    assert_eq!(profile.samples(&profile.threads()[0])[0].stack, expected);
}

#[test]
fn a_function_gets_a_label_unless_it_is_self_hosted() {
    assert_labelled(
        &["native", "JS:*'f a.js:1:1", "Builtin:Add"],
        "native;f a.js:1:1;JS:*'f a.js:1:1;Builtin:Add",
    );
    assert_labelled(&["JS:hash-3-liftoff"], "hash (WASM:3);JS:hash-3-liftoff");
    assert_labelled(&["Ion: map (self-hosted:1:1)"], "Ion: map (self-hosted:1:1)");
}

#[test]
fn the_baseline_interpreter_takes_the_name_before_it_once() {
    assert_labelled(
        &["Ion: f", "native", "BlinterpOp: Add", "BaselineInterpreter"],
        "f;Ion: f;native;f;BlinterpOp: Add;BaselineInterpreter",
    );
    assert_labelled(
        &["BaselineInterpreter: g", "BaselineInterpreter"],
        "g;BaselineInterpreter: g;BaselineInterpreter",
    );
    assert_labelled(
        &["Ion: f", "Ion: map (self-hosted:1:1)", "BaselineInterpreter"],
        "f;Ion: f;Ion: map (self-hosted:1:1);BaselineInterpreter",
    );
}

const TIERS: &[&[&str]] =
    &[&["native", "JS:~f"], &["native", "JS:~f", "JS:o*f"], &["native", "JS:*f", "RegExp:a+"]];

#[test]
fn all_tiers_share_one_label_and_only_used_categories_exist() {
    let profile = Profile::of(&recording(TIERS));
    let functions = &profile.0["shared"]["funcTable"];
    let labels = list(&functions["name"])
        .iter()
        .zip(list(&functions["isJS"]))
        .filter(|(_, is_js)| **is_js == true);
    assert_eq!(Vec::from_iter(labels.map(|(name, _)| profile.string(name))), ["f"]);
    let categories = list(&profile.0["meta"]["categories"]);
    let mut categories = Vec::from_iter(
        column(categories, "name")
            .into_iter()
            .zip(column(categories, "color"))
            .map(|pair| json!(pair)),
    );
    categories.sort_by_key(ToString::to_string);
    let expected = json!([
        ["Interpreter", "magenta"],
        ["Other", "grey"],
        ["RegExp", "red"],
        ["Scheduler", "darkgrey"],
        ["Turbofan (OSR)", "green"],
        ["Turbofan", "green"],
        ["User", "yellow"]
    ]);
    assert_eq!(json!(categories), expected);
    assert!(convert(&recording(TIERS), "folded").text().contains("js;native;JS:~f;JS:o*f 1\n"));
}

#[test]
fn top_joins_tiers_or_groups_by_category() {
    let weights = |trace: &[u8], flag| {
        json!(top_weights(&top(trace, &format!("--json {flag}")).exits(0).json()))
    };
    assert_eq!(
        weights(&recording(TIERS), "--join-tiers"),
        json!({"native": [0, 3], "f": [2, 3], "RegExp:a+": [1, 1]})
    );
    assert_eq!(
        weights(&recording(TIERS), "--by-category"),
        json!({"User": [0, 3], "Interpreter": [1, 2], "Turbofan (OSR)": [1, 1], "Turbofan": [0, 1], "RegExp": [1, 1]})
    );
    let slices = trace()
        .complete(2..5, THREAD, "io", "a")
        .complete(6..7, THREAD, "io", "b")
        .complete(0..9, THREAD, 0, "a")
        .to_vec();
    assert_eq!(weights(&slices, "--by-category"), json!({"io": [4, 4], "Other": [5, 9]}));
}
