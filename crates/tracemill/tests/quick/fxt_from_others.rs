//! What FXT has no form for, and how the writer keeps it all the same.

use serde_json::{Value, json};
use tracemill_bench::Format;

use crate::support::{
    Outcome, assert_same, column, convert, generated, info, random_slices, same_top,
    summed_weights, text, top, top_weights,
};

fn to_fxt(rows: &Value) -> Outcome {
    convert(rows.to_string().as_bytes(), "fxt").exits(0)
}

fn events(fxt: &Outcome) -> Vec<Value> {
    convert(&fxt.stdout, "fuchsia-json").exits(0).events()
}

#[test]
fn slices_and_samples_of_every_format_keep_their_weights() {
    for format in Format::ALL {
        let (trace, _) = generated(format, 300_000);
        let weights = |trace: &[u8], source| {
            top_weights(&top(trace, &format!("--json --limit 0 --stacks {source}")).exits(0).json())
        };
        let mut copied = weights(&convert(&trace, "fxt").exits(0).stdout, "slices");
        copied.remove("(no stack)");
        let own = weights(&trace, "samples").into_iter().chain(weights(&trace, "slices"));
        let own = summed_weights(own.map(|(name, (own, total))| (name, own, total)));
        assert!(!own.is_empty());
        assert_same(&format!("{format:?}"), &copied, &own);
    }
}

#[test]
fn slices_with_many_ties_keep_their_call_tree() {
    for seed in 0..4 {
        let json = random_slices(seed).to_string();
        let fxt = convert(json.as_bytes(), "fxt").exits(0).stdout;
        assert!(same_top(json.as_bytes(), &fxt) > 100, "seed {seed}");
    }
}

#[test]
fn a_complete_event_comes_before_a_begin_that_is_its_child() {
    let row = |phase, name, time| json!({"ph": phase, "name": name, "ts": time, "dur": 10, "pid": 1, "tid": 1});
    let fxt = to_fxt(&json!([row("B", "child", 0), row("E", "child", 4), row("X", "parent", 0)]))
        .says_nothing();
    assert_eq!(column(&events(&fxt), "name")[..2], ["parent", "child"]);
}

#[test]
fn arguments_past_the_fifteenth_are_folded_and_flags_stay() {
    let numbered = String::from_iter((0..20).map(|index| format!(r#""a{index:02}":{index},"#)));
    let rows = format!(
        r#"[{{"ph":"X","name":"s","pid":1,"tid":1,"ts":1,"dur":1,"args":{{"first":{{"k":[1]}},{numbered}"clipped":true,"incomplete":true}}}},
            {{"ph":"C","name":"c","pid":1,"tid":1,"ts":2,"args":{{{numbered}"z":20}}}}]"#
    );
    let events = events(&convert(rows.as_bytes(), "fxt").exits(0).reports("arguments_folded", 1));
    let args = &events[0]["args"];
    assert_eq!([&args["clipped"], &args["incomplete"]], [true, true]);
    assert_eq!((&args["first"], &args["a10"]), (&json!(r#"{"k":[1]}"#), &json!(10)));
    let more: Value = serde_json::from_str(&text(&args["more_args"])).unwrap();
    assert_eq!(more, Value::from_iter((11..20).map(|index| (format!("a{index}"), index))));
    let series = events[1..].iter().flat_map(|event| event["args"].as_object().unwrap().values());
    assert!(series.map(|value| value.as_u64().unwrap()).eq(0..=20));
}

#[test]
fn long_strings_are_cut_only_at_the_formats_limit() {
    let [a, b] = ["a", "b"].map(|letter| letter.repeat(30_000));
    let name = "€".repeat(270_000);
    let row = |ts, x, y| json!({"ph":"X","name":name,"pid":1,"tid":1,"ts":ts,"dur":1,"args":{"x":x,"y":y}});
    let events =
        events(&to_fxt(&json!([row(5, &a, &b), row(1, &b, &a)])).says("(text_shortened, 2 times"));
    assert!(events[0]["name"] == "€".repeat(10_666));
    assert!(column(&events, "args") == [json!({"x":b,"y":a}), json!({"x":a,"y":b})]);
}

#[test]
fn negative_times_move_the_whole_trace() {
    let fxt = to_fxt(&json!([
        {"ph":"X","name":"child","pid":1,"tid":1,"ts":2,"dur":1},
        {"ph":"C","name":"level","pid":1,"tid":1,"ts":-1,"args":{"v":1}},
        {"ph":"X","name":"parent","pid":1,"tid":1,"ts":-5,"dur":10},
    ]));
    let events = events(&fxt.says("5000 ns were added"));
    assert_eq!(column(&events, "ts"), [0.0, 4.0, 7.0]);
    assert_eq!([&events[0]["dur"], &events[2]["dur"]], [10.0, 1.0]);
}

#[test]
fn an_early_end_comes_before_all_else_of_its_time() {
    let rows = r#"{"displayTimeUnit":"ns","otherData":{"writer":"tracemill"},"traceEvents":[
        {"ph":"B","name":"a","pid":1,"tid":1,"ts":1},
        {"ph":"B","name":"b","pid":1,"tid":1,"ts":2},
        {"ph":"E","name":"b","pid":1,"tid":1,"ts":5},
        {"ph":"E","name":"a","pid":1,"tid":1,"ts":2,"First":true}]}"#;
    let fxt = convert(rows.as_bytes(), "fxt").exits(0);
    assert_eq!(column(&events(&fxt), "name"), ["a", "a", "b", "b"]);
    assert_eq!(same_top(rows.as_bytes(), &fxt.stdout), 2);
}

#[test]
fn samples_beside_slices_get_a_thread_of_their_own() {
    let fxt = to_fxt(&json!({
        "traceEvents": [
            {"ph":"M","name":"thread_name","pid":1,"tid":2,"args":{"name":"main"}},
            {"ph":"B","name":"unfinished","pid":1,"tid":2,"ts":10},
            {"ph":"P","name":"s","pid":1,"tid":2,"ts":12,"sf":"1"},
            {"ph":"P","name":"s","pid":1,"tid":2,"ts":20,"sf":"1"},
        ],
        "stackFrames": {"1": {"name": "work"}},
    }))
    .says("a nanosecond stands for one of the samples");
    let threads = info(&fxt.stdout)["threads"].take();
    assert_eq!(column(threads.as_array().unwrap(), "name"), ["main", "main (samples)"]);
    assert_eq!(convert(&fxt.stdout, "folded").text(), "unfinished 10000\nwork 2\n");
}
