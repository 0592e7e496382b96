//! V8's profiles, alone and inside Chrome traces.

use serde_json::{Value, json};

use crate::support::{Profile, column, convert, folded_lines, info, list, top};

fn node(id: u64, name: &str, more: Value) -> Value {
    let frame = match name {
        "(root)" | "(idle)" => {
            json!({"functionName": name, "scriptId": "0", "url": "", "lineNumber": -1, "columnNumber": -1})
        }
        _ => {
            json!({"functionName": name, "scriptId": "1", "url": "file:///app.js", "lineNumber": 9, "columnNumber": 0})
        }
    };
    let mut node = json!({"id": id, "callFrame": frame});
    node.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    node
}

/// `a` calls `b`, and there is `(idle)`.
fn nodes() -> Value {
    json!([
        node(1, "(root)", json!({"children": [2, 4]})),
        node(2, "a", json!({"children": [3], "hitCount": 1})),
        node(
            3,
            "b",
            json!({"hitCount": 3, "positionTicks": [{"line": 11, "ticks": 1}, {"line": 12, "ticks": 2}]})
        ),
        node(4, "(idle)", json!({})),
    ])
}

fn profile(nodes: Value, samples: &[u64], deltas: &[i64]) -> Vec<u8> {
    json!({"nodes": nodes, "startTime": 100, "endTime": 110, "samples": samples, "timeDeltas": deltas}).to_string().into()
}

/// Each stack's weight, in microseconds.
#[track_caller]
fn folded(trace: &[u8], code: i32) -> Value {
    folded_lines(convert(trace, "folded").exits(code).text())
        .map(|(stack, weight)| (stack, weight / 1000))
        .collect()
}

#[test]
fn keys_may_come_in_any_order() {
    let members = [
        format!(r#""nodes":{:#}"#, nodes()),
        r#""startTime":100"#.into(),
        r#""endTime":110"#.into(),
        r#""samples":[2,3,4]"#.into(),
        r#""timeDeltas":[1,2,3]"#.into(),
    ];
    for turn in 0..2 * members.len() {
        let mut members = members.clone();
        members.rotate_left(turn / 2);
        members[..turn % 2 * 5].reverse();
        let trace = format!("{{{}}}", members.join(",\r\n"));
        assert_eq!(folded(trace.as_bytes(), 0), json!({"a": 2, "a;b": 3, "(idle)": 4}), "{trace}");
    }
}

#[test]
fn parent_links_give_the_same_tree_in_any_order_and_with_any_ids() {
    let wide = 1 << 40;
    let nodes = json!([
        node(7, "b", json!({"parent": wide})),
        node(wide, "a", json!({"parent": 0})),
        node(0, "(root)", json!({}))
    ]);
    assert_eq!(folded(&profile(nodes, &[wide, 7], &[1, 2]), 0), json!({"a": 2, "a;b": 7}));
}

#[test]
fn negative_deltas_are_summed_with_their_sign_and_then_ordered() {
    let trace = profile(nodes(), &[2, 4, 3, 2], &[0, 5, -2, 4]);
    assert_eq!(folded(&trace, 0), json!({"a": 6, "a;b": 2, "(idle)": 2}));
    // Far back, across batches.
    let mut deltas = vec![1; 40_000];
    deltas[39_999] = -39_999;
    let mut samples = vec![2; 40_000];
    samples[39_999] = 4;
    assert_eq!(folded(&profile(nodes(), &samples, &deltas), 0), json!({"(idle)": 1, "a": 39_998}));
}

#[test]
fn top_has_places_from_one_special_frames_ticks_and_callers() {
    let trace = profile(nodes(), &[3, 3, 3, 4, 2], &[0, 2, 2, 2, 3]);
    let answer = top(&trace, "--json --callers").exits(0).json();
    let functions = list(&answer["functions"]);
    assert_eq!(
        (&answer["unit"], &answer["total"], &answer["samples"]),
        (&json!("ns"), &json!(10_000), &json!(5))
    );
    assert_eq!(column(functions, "name"), ["b", "(idle)", "a"]);
    assert_eq!(column(functions, "total"), [6000, 3000, 7000]);
    assert_eq!(column(functions, "special"), [false, true, false]);
    assert_eq!(column(functions, "line"), [json!(10), json!(null), json!(10)]);
    assert_eq!(
        (&functions[0]["column"], &functions[0]["file"]),
        (&json!(1), &json!("file:///app.js"))
    );
    assert_eq!(
        (&functions[0]["chain"][0]["name"], &functions[0]["chain"][0]["percent"]),
        (&json!("a"), &json!(100.0))
    );

    let answer = top(&trace, "--json --lines").exits(0).json();
    let lines = ["line", "self_samples", "self"].map(|key| column(list(&answer["lines"]), key));
    assert_eq!(lines, [[12, 11], [2, 1], [4000, 2000]]);
    assert!(top(&trace, "").text().contains("(idle)  [runtime]"));
}

#[test]
fn the_firefox_profile_has_times_weights_and_categories() {
    let profile = Profile::of(&profile(nodes(), &[3, 4], &[1, 2]));
    let samples = profile.samples(profile.thread("Main"));
    let samples = Vec::from_iter(samples.iter().map(|of| (of.time, &*of.stack, of.weight)));
    assert_eq!(samples, [(1000, "a;b", 2000), (3000, "(idle)", 7000)]);
    assert_eq!(
        column(list(&profile.0["meta"]["categories"]), "color")[1..3],
        ["yellow", "transparent"]
    );
    assert_eq!(profile.0["shared"]["funcTable"]["isJS"], json!([true, true, false]));
}

#[test]
fn the_old_form_counts_lines_as_its_head_shows() {
    for (head_line, shown) in [(Some(0), 5), (Some(3), 5), (None, 5), (Some(-1), 6)] {
        let child = json!({"children": [], "id": "2", "functionName": "", "url": "a.js", "lineNumber": "5"});
        let head =
            json!({"id": 2, "functionName": "(root)", "lineNumber": head_line, "children": []});
        let mut trace = json!({"head": head, "startTime": 1, "endTime": 1.000_01, "samples": [2], "timestamps": [1_000_003]});
        (trace["head"]["id"], trace["head"]["children"]) = (json!(1), json!([child]));
        let function = &top(trace.to_string().as_bytes(), "--json").exits(0).json()["functions"][0];
        assert_eq!(
            json!([function["name"], function["line"], function["self"], function["special"]]),
            json!(["(anonymous)", shown, 7000, false])
        );
    }
}

#[test]
fn no_form_recurses_over_its_depth() {
    const DEPTH: usize = 100_000;
    let nested = format!(
        r#"{{"head":{}{{"id":7,"hitCount":1}}{}}}"#,
        r#"{"functionName":"f","children":["#.repeat(DEPTH),
        "]}".repeat(DEPTH)
    );
    let chain = (0..=DEPTH as u64)
        .rev()
        .map(|id| node(id, "f", if id == 0 { json!({}) } else { json!({"parent": id - 1}) }));
    for trace in [nested.into_bytes(), profile(chain.collect(), &[DEPTH as u64], &[1])] {
        assert_eq!(top(&trace, "--json").exits(0).json()["node_count"], DEPTH + 1);
        assert_eq!(convert(&trace, "folded").exits(0).text().matches(';').count(), DEPTH);
    }
}

#[test]
fn without_times_samples_are_counted_and_laid_end_to_end() {
    for trace in [json!({"nodes": nodes()}), json!({"nodes": nodes(), "samples": [2, 3, 3, 3]})] {
        let trace = trace.to_string();
        assert_eq!(top(trace.as_bytes(), "--json").exits(0).json()["unit"], "samples");
        assert_eq!(convert(trace.as_bytes(), "folded").exits(0).text(), "a 1\na;b 3\n");
        assert_eq!(info(trace.as_bytes())["start_ns"], json!(null));
        for format in ["firefox", "chrome"] {
            convert(trace.as_bytes(), format).exits(0).says("laid end to end");
        }
    }
}

#[test]
fn a_cycle_is_cut_and_reported() {
    let cycle = json!([
        node(1, "a", json!({"children": [2]})),
        node(2, "b", json!({"children": [1]})),
        node(3, "c", json!({"parent": 3}))
    ]);
    let outcome = top(&profile(cycle, &[1, 2, 3], &[0, 1, 1]), "--json")
        .exits(3)
        .says("stack_cycle, 2 times");
    assert_eq!(column(list(&outcome.json()["functions"]), "self"), [8000, 1000, 1000]);
}

#[test]
fn absurd_hit_counts_are_refused() {
    let trace = json!({"nodes": [node(1, "a", json!({"hitCount": 4_000_000_000u32}))]});
    top(trace.to_string().as_bytes(), "").exits(1).says("hit counts");
    let data =
        json!({"data": {"cpuProfile": {"nodes": [node(1, "a", json!({"hitCount": 99_000_000}))]}}});
    let trace = json!(vec![json!({"ph": "P", "name": "CpuProfile", "ts": 1, "args": data}); 100]);
    top(trace.to_string().as_bytes(), "").exits(1).says("hit counts");
}

#[test]
fn a_second_recording_with_the_same_id_is_a_profile_of_its_own() {
    let recording = |tid, time: u64, name| {
        let event = |name, data: Value| json!({"ph": "P", "name": name, "id": 1, "pid": 1, "tid": tid, "ts": time, "args": {"data": data}});
        let chunk = json!({"cpuProfile": {"nodes": [node(1, name, json!({}))], "samples": [1]}, "timeDeltas": [1], "endTime": time + 3});
        [event("Profile", json!({"startTime": time})), event("ProfileChunk", chunk)]
    };
    let trace = json!([recording(3, 100, "b"), recording(2, 0, "a")].concat()).to_string();
    assert_eq!(folded(trace.as_bytes(), 0), json!({"a": 2, "b": 2}));
}

#[test]
fn a_bad_item_shifts_no_other() {
    let trace =
        format!(r#"{{"nodes":{},"endTime":9,"samples":[2,3,4],"timeDeltas":[1,2 x,3]}}"#, nodes());
    assert_eq!(folded(trace.as_bytes(), 3), json!({"a;b": 3, "(idle)": 5}));
    let trace = String::from_utf8(profile(nodes(), &[2, 3, 4], &[0, 1, 1]))
        .unwrap()
        .replace(r#""b""#, r#""5" b""#);
    assert_eq!(folded(trace.as_bytes(), 3), json!({"a": 1, "(idle)": 8}));
}

#[test]
fn a_cut_anywhere_is_reported_with_what_came_before() {
    let trace = format!(
        r#"{{"nodes":{},"startTime":0,"endTime":9,"samples":[2,3,4],"timeDeltas":[1,2,3]}}"#,
        nodes()
    );
    for cut in (12..trace.len()).step_by(3) {
        let answer = top(&trace.as_bytes()[..cut], "--json").exits(3).says("cut_off").json();
        assert!(cut < trace.find("timeDeltas").unwrap() || answer["samples"] == 3, "{cut}");
    }
}

#[test]
fn interleaved_chunks_go_to_their_own_profiles_in_time_order() {
    let event = |name, id, tid, time, data: Value| json!({"ph": "P", "name": name, "id": id, "pid": 1, "tid": tid, "ts": time, "args": {"data": data}});
    let chunk = |id, time, name, deltas: [i64; 1]| {
        let nodes = [node(1, "(root)", json!({})), node(time, name, json!({"parent": 1}))];
        event(
            "ProfileChunk",
            id,
            9,
            time,
            json!({"cpuProfile": {"nodes": nodes, "samples": [time]}, "timeDeltas": deltas, "lines": [4]}),
        )
    };
    let trace = json!([
        chunk("0x1", 30, "second", [5]),
        chunk("0x2", 20, "worker", [2]),
        event("Profile", "0x1", 2, 0, json!({"startTime": 0})),
        chunk("0x1", 20, "first", [1]),
        event("Profile", "0x2", 3, 0, json!({"startTime": 1})),
        event("ProfileChunk", "0x2", 9, 40, json!({"endTime": 10})),
        json!({"ph": "P", "name": "ProfileChunk", "id": "0x1", "pid": 1, "tid": 9, "ts": 50}),
    ])
    .to_string();
    let profile = Profile::of(trace.as_bytes());
    let samples = |thread| {
        Vec::from_iter(
            profile
                .samples(profile.thread(thread))
                .into_iter()
                .map(|of| (of.time, of.stack, of.weight)),
        )
    };
    assert_eq!(samples("Thread 2"), [(1000, "first".into(), 5000), (6000, "second".into(), 0)]);
    assert_eq!(samples("Thread 3"), [(3000, "worker".into(), 7000)]);
    assert_eq!(
        column(list(&top(trace.as_bytes(), "--json --lines").json()["lines"]), "self"),
        [7000, 5000, 0]
    );
}
