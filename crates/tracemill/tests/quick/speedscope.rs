//! The `speedscope` output, replayed by the format's rules.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use tracemill_bench::Shape;

use crate::hostile_text::HOSTILE;
use crate::support::{
    Run, Sandbox, THREAD, Weights, assert_same, convert, generated, list, stack_weights, text, top,
    top_weights, trace, true_weights,
};

/// The weights of all profiles. Events must nest strictly, in time order, within their profile.
fn replayed(trace: &[u8]) -> Weights {
    let (file, mut sums) = (convert(trace, "speedscope").exits(0).json(), BTreeMap::new());
    let number = |value: &Value| value.as_u64().unwrap();
    for profile in list(&file["profiles"]) {
        let (mut open, mut now) = (Vec::new(), 0);
        if profile["type"] == "sampled" {
            let [stacks, weights] = ["samples", "weights"].map(|key| list(&profile[key]));
            assert_eq!(stacks.len(), weights.len());
            for (stack, weight) in stacks.iter().zip(weights) {
                *sums.entry(list(stack).iter().map(number).collect()).or_default() +=
                    number(weight);
                now += number(weight);
            }
        }
        for event in profile["events"].as_array().into_iter().flatten() {
            let (frame, at) = (number(&event["frame"]), number(&event["at"]));
            *sums.entry(open.clone()).or_default() += at.checked_sub(now).expect("time goes on");
            now = at;
            match event["type"].as_str() {
                Some("O") => open.push(frame),
                _ => assert_eq!(open.pop(), Some(frame)),
            }
        }
        assert_eq!((open.len(), now), (0, number(&profile["endValue"])));
    }
    let name = |&frame: &u64| text(&file["shared"]["frames"][frame as usize]["name"]);
    let stacks = Vec::from_iter(sums.iter().filter(|(stack, _)| !stack.is_empty()).map(
        |(stack, &weight): (&Vec<u64>, &u64)| {
            (Vec::from_iter(stack.iter().map(name)).join(";"), weight)
        },
    ));
    stack_weights(stacks.iter().map(|(stack, weight)| (&**stack, *weight)))
}

#[test]
fn generated_traces_have_their_true_weights() {
    for workload in [Shape::Calls.with_threads(1), Shape::Profile.into()] {
        let (trace, truth) = generated(workload, 600_000);
        assert_same("functions", replayed(&trace), true_weights(&truth));
    }
}

#[test]
fn slices_that_overlap_or_lack_an_end_nest_strictly_and_weigh_as_in_top() {
    for (seed, events) in [(1, 30), (2, 300), (3, 30_000)] {
        let (mut trace, mut rng, mut depth) = (trace(), Rng::with_seed(seed), 0);
        for time in (0..events).map(|index| index / 2) {
            let name = *rng.choice(&["a", "b", "c"]).unwrap();
            match rng.u8(..3) {
                0 => _ = trace.complete(time..time + rng.u64(..6), THREAD, 0, name),
                1 if depth < 4 => {
                    trace.begin(time, THREAD, 0, name);
                    depth += 1;
                }
                _ if depth > -3 => {
                    trace.end(time, THREAD, 0, name);
                    depth -= 1;
                }
                _ => {}
            }
        }
        let expected = top_weights(&top(trace.as_bytes(), "--json").exits(0).json());
        assert_same("functions", replayed(trace.as_bytes()), expected);
    }
}

#[test]
fn a_thread_has_a_profile_of_each_source_unless_one_is_chosen() {
    let mut trace = trace();
    trace.process_name(10, "app").thread_name(10, 11, HOSTILE).complete(5..9, THREAD, 0, HOSTILE);
    trace.backtrace(8, THREAD, &[2]).backtrace(6, THREAD, &[1]).backtrace(7, THREAD, &[1]);
    let sandbox = Sandbox::new(trace.as_bytes());
    let written = |flags: &str| -> Value {
        sandbox.tracemill(&format!("convert in.fxt -o out.speedscope.json {flags}")).run().exits(0);
        serde_json::from_slice(&sandbox.read("out.speedscope.json")).unwrap()
    };
    let (file, title) = (written(""), format!("app (10) / {HOSTILE} (11)"));
    assert_eq!(
        file["shared"]["frames"],
        json!([{"name": "0x1"}, {"name": "0x2"}, {"name": HOSTILE}])
    );
    let expected = json!([
        {
            "type": "sampled", "name": format!("{title}, samples"), "unit": "none",
            "startValue": 0, "endValue": 3, "samples": [[0], [1]], "weights": [2, 1],
        },
        {
            "type": "evented", "name": format!("{title}, slices"), "unit": "nanoseconds",
            "startValue": 0, "endValue": 4,
            "events": [{"type": "O", "frame": 2, "at": 0}, {"type": "C", "frame": 2, "at": 4}],
        },
    ]);
    assert_eq!(file["profiles"], expected);
    for (source, kind) in [("samples", "sampled"), ("slices", "evented")] {
        let file = written(&format!("--stacks {source}"));
        let kinds = list(&file["profiles"]).iter().map(|it| json!([it["type"], it["name"]]));
        assert_eq!(Value::from_iter(kinds), json!([[kind, title]]));
    }
}

#[test]
fn a_trace_without_stacks_has_an_empty_profile_and_a_message() {
    let file =
        convert(trace().as_bytes(), "speedscope").exits(0).says("no stack samples or slices");
    assert_eq!(file.json()["profiles"][0]["samples"], json!([]));
}
