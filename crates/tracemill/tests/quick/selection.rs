//! The selection options.

use serde_json::{Value, json};
use tracemill_bench::Shape;
use tracemill_bench::encoder::{Encoder, EventKind};

use crate::support::{
    IDLE_WEIGHT, Outcome, Run, Sandbox, THREAD, all_kinds, end_chunk, generated, gzip, list, top,
    top_weights, trace,
};

fn select(trace: &[u8], flags: &str) -> Outcome {
    Sandbox::new(trace)
        .tracemill(&format!("convert in.fxt -o - --to fuchsia-json {flags}"))
        .run()
        .exits(0)
}

/// Each event as its phase, name, time, any length, and the names of its arguments.
fn events(outcome: &Outcome) -> Vec<String> {
    let nanos = |micros: &Value| {
        micros.as_f64().map(|micros| format!(" {}", (micros * 1000.0).round())).unwrap_or_default()
    };
    let describe = |row: &Value| {
        let args = row["args"].as_object().into_iter().flatten().map(|(name, value)| match value {
            Value::Number(value) => format!(" {name}={value}"),
            _ => format!(" {name}"),
        });
        let [phase, name] = ["ph", "name"].map(|key| row[key].as_str().unwrap());
        format!(
            "{phase} {name}{}{}{}",
            nanos(&row["ts"]),
            nanos(&row["dur"]),
            String::from_iter(args)
        )
    };
    outcome.events().iter().map(describe).collect()
}

fn system(outcome: &Outcome, phase: &str) -> Vec<Value> {
    list(&outcome.json()["systemTraceEvents"]["events"])
        .iter()
        .filter(|row| row["ph"] == phase)
        .cloned()
        .collect()
}

#[test]
fn a_window_clips_slices_and_writes_parents_first() {
    let mut trace = trace();
    trace.begin(100, THREAD, "c", "outer").complete(110..140, THREAD, "c", "before");
    trace.complete(160..230, THREAD, "c", "early").complete(240..250, THREAD, "c", "inside");
    trace.complete(280..400, THREAD, "c", "late").complete(150..500, THREAD, "c", "middle");
    trace
        .end(600, THREAD, "c", "outer")
        .instant(199, THREAD, "c", "no")
        .instant(300, THREAD, "c", "no");
    let expected = [
        "B outer 200 clipped",
        "X middle 200 100 clipped",
        "X early 200 30 clipped",
        "X inside 240 10",
        "X late 280 20 clipped",
        "E outer 300",
    ];
    for flags in
        ["--start 100ns --end 200ns", "--start @200ns --end @0.3us", "--start @200ns --end 200ns"]
    {
        assert_eq!(events(&select(trace.as_bytes(), flags)), expected, "{flags}");
    }
}

#[test]
fn neighbours_in_the_file_that_are_no_pair_in_time_are_not_dropped() {
    let mut trace = trace();
    end_chunk(&mut trace).begin(10, THREAD, "c", "over").end(40, THREAD, "c", "over too");
    end_chunk(&mut trace).begin(5, THREAD, "c", "open").end(20, THREAD, "c", "over");
    trace.begin(30, THREAD, "c", "over too").end(70, THREAD, "c", "open");
    assert_eq!(
        events(&select(trace.as_bytes(), "--start @50ns")),
        ["B open 50 clipped", "E open 70"]
    );

    let mut trace = crate::support::trace();
    trace.begin(10, THREAD, "c", "open").end(30, THREAD, "c", "over");
    end_chunk(&mut trace).begin(20, THREAD, "c", "over").end(70, THREAD, "c", "open");
    assert_eq!(
        events(&select(trace.as_bytes(), "--start @50ns")),
        ["B open 50 clipped", "E open 70"]
    );
}

#[test]
fn a_window_starts_with_each_counter_and_running_thread() {
    let mut trace = trace();
    let count = |trace: &mut Encoder, time, values: &[(&str, u32)]| {
        trace.event(EventKind::Counter(1), time, THREAD, "c", "heap");
        values.iter().for_each(|&(name, value)| _ = trace.arg(name, value));
    };
    count(&mut trace, 30, &[("used", 3)]);
    count(end_chunk(&mut trace), 20, &[("used", 2), ("free", 8)]);
    count(&mut trace, 60, &[("used", 6)]);
    trace
        .switch(40, 0, 3, 11, 12)
        .switch(10, 0, 3, 13, 11)
        .switch(55, 0, 3, 12, 13)
        .switch(90, 0, 3, 13, 11);
    trace.switch(20, 1, 3, 14, 1).arg("incoming_weight", IDLE_WEIGHT);
    let outcome = select(trace.as_bytes(), "--start @50ns --end @70ns");
    assert_eq!(events(&outcome), ["C heap 50 used=3", "C heap 50 free=8", "C heap 60 used=6"]);
    let switches = system(&outcome, "k")
        .into_iter()
        .map(|row| json!([row["ts"], row["cpu"], row["in"]["tid"]]));
    assert_eq!(Value::from_iter(switches), json!([[0.05, 0, 12], [0.055, 0, 13], [0.07, 0, 0]]));
    let outcome = select(trace.as_bytes(), "--start @91ns").says("matches no event");
    assert_eq!((outcome.events(), system(&outcome, "k")), (vec![], vec![]));
}

#[test]
fn async_spans_are_clipped_and_judged_whole() {
    let mut trace = trace();
    trace.event(EventKind::AsyncBegin(1), 10, THREAD, "c", "load").event(
        EventKind::AsyncBegin(1),
        20,
        THREAD,
        "c",
        "parse",
    );
    trace.event(EventKind::AsyncBegin(2), 55, THREAD, "c", "short").event(
        EventKind::AsyncEnd(2),
        56,
        THREAD,
        "c",
        "short",
    );
    trace.event(EventKind::AsyncEnd(1), 80, (10, 12), "c", "parse").event(
        EventKind::AsyncEnd(1),
        90,
        (10, 12),
        "c",
        "load",
    );
    let outcome =
        select(trace.as_bytes(), "--start @50ns --end @60ns --min-duration 20ns --thread 11");
    assert_eq!(
        events(&outcome),
        ["b load 50 clipped", "b parse 50 clipped", "e parse 60", "e load 60"]
    );
}

#[test]
fn names_and_the_earliest_time_may_come_last_through_a_pipe() {
    let mut trace = trace();
    for second in 5..8 {
        for pid in [10, 20] {
            let start = second * 1_000_000_000;
            end_chunk(trace.complete(
                start..start + pid,
                (pid, pid + 1),
                "c",
                &*format!("at {second}"),
            ));
        }
    }
    trace
        .instant(1_000_000_000, THREAD, "c", "first")
        .process_name(10, "other")
        .process_name(20, "app (1).cm");
    let sandbox = Sandbox::new(trace.as_bytes());
    let run = |flags: &[&str], input: &[u8]| {
        let mut command =
            sandbox.tracemill("convert - -o - --to fuchsia-json --start 5s --end 5.5s");
        events(&command.args(flags).run_piped(input).exits(0))
    };
    for input in [trace.to_vec(), gzip(trace.as_bytes())] {
        assert_eq!(run(&[], &input), ["X at 6 6000000000 20", "X at 6 6000000000 10"]);
        for process in ["app (1).cm", "app.*", "20"] {
            assert_eq!(run(&["--process", process], &input), ["X at 6 6000000000 20"]);
        }
    }
    assert_eq!(sandbox.files(), ["in.fxt"]);
}

#[test]
fn repeats_are_alternatives_and_other_options_narrow() {
    let mut trace = trace();
    trace.complete(0..10, (1, 2), "gfx", "draw").complete(1..31, (1, 3), "net,io", "send");
    trace.begin(2, (4, 5), "gfx", "operator()").end(52, (4, 5), "", "");
    trace.switch(3, 0, 3, 2, 5).switch(4, 0, 3, 5, 3).switch(5, 0, 3, 3, 2);
    trace
        .thread_name(1, 2, "main")
        .thread_name(4, 5, "main")
        .process_name(1, "app")
        .process_name(4, "server");
    let cases: [(&str, &[&str], usize); 9] = [
        ("--name draw --name s.*", &["draw", "send"], 3),
        ("--name draw --category io", &["draw", "send"], 3),
        ("--name operator()", &["operator()", "operator()"], 3),
        ("--category gfx --min-duration 11ns", &["operator()", "operator()"], 3),
        ("--category gfx --process app", &["draw"], 3),
        ("--thread main", &["draw", "operator()", "operator()"], 3),
        ("--thread main --process 4", &["operator()", "operator()"], 2),
        ("--thread 3 --thread 2", &["draw", "send"], 3),
        ("--thread 3", &["send"], 2),
    ];
    for (flags, kept, switches) in cases {
        let outcome = select(trace.as_bytes(), flags);
        let mut names = outcome.names();
        names.sort();
        assert_eq!(
            (names, system(&outcome, "k").len()),
            (kept.iter().map(|&name| name.into()).collect(), switches),
            "{flags}"
        );
    }
    let outcome = select(trace.as_bytes(), "--process server");
    let named = [system(&outcome, "p"), system(&outcome, "t")].concat();
    assert_eq!(Vec::from_iter(named.iter().map(|row| &row["pid"])), [4, 4]);
}

#[test]
fn a_kept_flow_keeps_its_slices_and_one_that_loses_an_end_is_counted() {
    let mut trace = trace();
    trace.event(EventKind::FlowBegin(7), 15, THREAD, "ipc", "call").complete(
        10..20,
        THREAD,
        "c",
        "send",
    );
    trace.complete(5..25, THREAD, "c", "outer").begin(30, (10, 12), "c", "pump").begin(
        40,
        (10, 12),
        "c",
        "receive",
    );
    let flow_end = trace.len();
    trace.event(EventKind::FlowEnd(7), 40, (10, 12), "ipc", "call").end(
        40,
        (10, 12),
        "c",
        "receive",
    );
    trace.end(50, (10, 12), "c", "pump");
    let arrow = ["X send 10 10", "s call 15", "B receive 40", "f call 40", "E receive 40"];
    for flags in ["--category ipc", "--min-duration 1s"] {
        assert_eq!(events(&select(trace.as_bytes(), flags).says_nothing()), arrow, "{flags}");
    }
    let outcome =
        select(trace.as_bytes(), "--category ipc --start @35ns").reports("flow_cut", flow_end);
    assert_eq!(events(&outcome), ["B receive 40", "E receive 40"]);
}

#[test]
fn a_flow_that_has_lost_its_begin_starts_at_its_first_step() {
    let mut trace = trace();
    trace.event(EventKind::FlowBegin(7), 10, THREAD, "c", "a");
    let step = trace.len();
    trace.event(EventKind::FlowStep(7), 20, THREAD, "c", "b").event(
        EventKind::FlowStep(7),
        30,
        THREAD,
        "c",
        "c",
    );
    trace.event(EventKind::FlowEnd(7), 40, THREAD, "c", "d");
    let outcome = select(trace.as_bytes(), "--start @15ns --end @35ns").reports("flow_cut", step);
    assert_eq!(events(&outcome), ["s b 20", "t c 30"]);
}

#[test]
fn flows_of_json_keep_their_instants_and_next_slices() {
    let row = |phase, name, category, time| json!({"ph": phase, "name": name, "cat": category, "id": 1, "ts": time, "dur": 5, "pid": 1, "tid": 1});
    let rows = json!([
        row("i", "post", "c", 10),
        row("s", "task", "f", 10),
        row("i", "other", "c", 12),
        row("f", "task", "f", 15),
        row("X", "run", "c", 30),
        row("X", "later", "c", 40)
    ]);
    let kept = |flags| select(rows.to_string().as_bytes(), flags);
    assert_eq!(kept("--category f").names(), ["post", "task", "task", "run"]);
    kept("--end @20us").says("flow_cut");
}

#[test]
fn a_flow_at_the_start_of_a_window_keeps_the_slice_that_ends_there() {
    let mut trace = trace();
    trace
        .begin(10, THREAD, "c", "send")
        .event(EventKind::FlowBegin(7), 20, THREAD, "c", "call")
        .end(20, THREAD, "c", "send");
    trace.complete(5..20, (10, 12), "c", "over");
    assert_eq!(
        events(&select(trace.as_bytes(), "--start @20ns")),
        ["B send 20 clipped", "s call 20", "E send 20"]
    );
}

#[test]
fn a_window_clips_samples_that_last_and_a_name_keeps_stacks() {
    let node = |id, name, children: &[u32]| json!({"id": id, "callFrame": {"functionName": name}, "children": children});
    let nodes = [
        node(1, "(root)", &[2, 4]),
        node(2, "parse", &[3]),
        node(3, "lex", &[]),
        node(4, "run", &[]),
    ];
    let profile = json!({"nodes": nodes, "startTime": 0, "endTime": 30, "samples": [3, 2, 4], "timeDeltas": [0, 10, 10]});
    let weights = |flags| {
        let top = top(profile.to_string().as_bytes(), &format!("--json {flags}")).exits(0).json();
        json!(top_weights(&top))
    };
    assert_eq!(
        weights("--start 7us --end 21us"),
        json!({"lex": [3000, 3000], "parse": [10000, 13000], "run": [1000, 1000]})
    );
    assert_eq!(weights("--name parse"), json!({"lex": [10000, 10000], "parse": [10000, 20000]}));
    assert_eq!(weights("--name lex --start 9us"), json!({"lex": [1000, 1000], "parse": [0, 1000]}));
}

#[test]
fn a_selection_of_everything_changes_no_count_or_weight() {
    for workload in all_kinds() {
        let sandbox = Sandbox::new(&generated(workload, 300_000).0);
        for (command, keys) in [
            ("info", ["counts", "threads", "start_ns"]),
            ("top --limit 0", ["functions", "total", "unit"]),
        ] {
            let [all, selected] = ["", "--start 0s"].map(|flags| {
                sandbox.tracemill(&format!("{command} in.fxt --json {flags}")).run().exits(0).json()
            });
            for key in keys {
                assert!(
                    all[key] == selected[key],
                    "{key} of {workload:?}:\n{:.600}\n{:.600}",
                    all[key].to_string(),
                    selected[key].to_string()
                );
            }
        }
    }
}

#[test]
fn the_same_bytes_come_out_of_a_file_or_a_pipe_with_any_resources() {
    for shape in [Shape::System, Shape::Calls, Shape::Profile] {
        let (trace, truth) = generated(shape, 3 << 20);
        let (sandbox, third) = (Sandbox::new(&trace), (truth.end_ns - truth.start_ns) / 3);
        let run = |input: &str, start: String, resources: &str| {
            let end = truth.start_ns + 2 * third;
            let flags = format!(
                "convert {input} -o - --to chrome --start {start}ns --end @{end}ns {resources}"
            );
            let outcome = sandbox.tracemill(&flags).run_piped(&trace).exits(0);
            (outcome.stdout, outcome.stderr.replace("standard input", "in.fxt"))
        };
        let first = run("in.fxt", third.to_string(), "--threads 1");
        assert!(first.0.len() > 100_000);
        assert!(first == run("in.fxt", third.to_string(), "--threads 5"), "{shape:?}");
        assert!(
            first == run("-", format!("@{}", truth.start_ns + third), "--memory 64M"),
            "{shape:?}"
        );
    }
}

#[test]
fn damage_is_reported_once_by_every_command() {
    let mut trace = trace();
    trace.complete(2_000_000_000..3_000_000_000, THREAD, "c", "work");
    end_chunk(end_chunk(&mut trace)).instant(0, THREAD, "c", "first");
    let sandbox = Sandbox::new(&[trace.as_bytes(), &trace.as_bytes()[8..20]].concat());
    for command in ["info", "top", "convert -o out.json", "split -o parts --every 1s"] {
        for flags in ["--start 2s", "--thread 11"] {
            sandbox
                .tracemill(&format!("{command} in.fxt {flags}"))
                .run()
                .exits(3)
                .reports("cut_off", trace.len());
        }
    }
}

#[test]
fn a_faulty_argument_is_damage_also_outside_the_window() {
    let mut trace = trace();
    trace.string(1, "name").complete(1..2, THREAD, 0, 1).arg(1u16, 5u32);
    let at = trace.len();
    trace.complete(3..4, THREAD, 0, 1).arg(2u16, 5u32).complete(8..9, THREAD, 0, 1);
    top(trace.as_bytes(), "--start @7ns").exits(3).reports("undefined_string", at);
}

#[test]
fn a_selection_that_is_wrong_or_empty_is_explained() {
    let sandbox = Sandbox::new(
        trace().complete(1_000_000_000..3_000_000_000, THREAD, "c", "work").as_bytes(),
    );
    let run = |flags| sandbox.tracemill(&format!("top in.fxt {flags}")).run();
    run("--start 5").exits(2).says("a number and a unit");
    run("--start 2s --end 1s").exits(2).says("--end must be later");
    run("--name a(b").exits(2).says("bad pattern");
    for flags in ["--start 3s", "--process nobody", "--start @2s --end 0.5s"] {
        run(flags).exits(0).says("matches no event; the trace lasts 2s from @1s");
    }
}
