//! What the entries of a Profilo trace become.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tracemill_bench::{Format, generate};

use crate::support::{
    Profile, ProfiloLog, Run, Sandbox, assert_same, convert, folded_lines, list, nanos,
    summed_weights, text, top, top_weights,
};

const PID: i64 = 100;
const BLOCK_TYPES: [(&str, &str, &str); 3] = [
    ("MARK", "MARK_PUSH", "MARK_POP"),
    ("IO", "IO_START", "IO_END"),
    ("BINDER", "BINDER_START", "BINDER_END"),
];

/// The category, name, start, end and arguments of each block, by start.
fn blocks(trace: &[u8]) -> Value {
    let mut events = convert(trace, "chrome").exits(0).events();
    events.retain(|row| row["ph"] == "X");
    events.sort_by_key(|row| (nanos(&row["ts"]), -nanos(&row["dur"]), text(&row["name"])));
    let row = |row: &Value| {
        let [start, length] = ["ts", "dur"].map(|key| nanos(&row[key]) / 1000);
        json!([row["cat"], row["name"], start, start + length, row["args"]])
    };
    events.iter().map(row).collect()
}

fn folded(trace: &[u8]) -> BTreeMap<String, u64> {
    let outcome = convert(trace, "folded").exits(0);
    folded_lines(outcome.text()).map(|(stack, weight)| (stack.into(), weight)).collect()
}

fn info(trace: &[u8]) -> Value {
    Sandbox::new(trace).tracemill("info in.fxt --json").run().exits(0).json()
}

#[test]
fn a_stray_end_does_not_close_a_block_of_another_kind() {
    let mut log = ProfiloLog::new(PID);
    let trace = log.bare("IO_START", 20).string("NAME", "read").pop(30).forward(100);
    let incomplete = json!({"incomplete": true});
    assert_eq!(
        blocks(&trace),
        json!([["MARK", "(unnamed)", 0, 30, incomplete], ["IO", "read", 20, 100, incomplete]])
    );
    let offset = |line| str::from_utf8(&trace).unwrap().find(line).unwrap();
    convert(&trace, "firefox")
        .reports("missing_end", offset("512|IO_START"))
        .reports("missing_begin", offset("2|MARK_POP"));
    let profile = Profile::of(&trace);
    let slices = profile.markers(&profile.threads()[0]).into_iter().filter(|it| it.end.is_some());
    assert_same(
        "marks",
        slices.map(|it| it.data["incomplete"].clone()),
        [json!(true), json!(true)],
    );
}

#[test]
fn a_block_has_the_first_name_and_the_arguments_of_both_ends() {
    let mut log = ProfiloLog::new(PID);
    log.push(10, "plain").pair("__name", "preferred").pop(11);
    log.push(20, "").pop(21).string("NAME", "from the end");
    log.push(30, "a|b").pair("k", "1").pair("only", "");
    log.entry("MARK_POP", 31, [7, 0, -9]).pair("k", "2").pair("__name", "other");
    let both =
        json!({"k": "1", "only": "", "k (end)": "2", "arg1": 7, "arg3": -9, "name (end)": "other"});
    let expected = json!([
        ["MARK", "preferred", 10, 11, null],
        ["MARK", "from the end", 20, 21, null],
        ["MARK", "a|b", 30, 31, both],
    ]);
    assert_eq!(blocks(&log.forward(100)), expected);
    assert_eq!(blocks(&log.backward(usize::MAX, 100)), expected);
}

#[test]
fn equal_blocks_nest_in_logging_order() {
    let mut log = ProfiloLog::new(PID);
    log.push(1, "open").bare("IO_START", 1).string("NAME", "io").push(1, "inner");
    log.push(5, "a").push(5, "b").pop(7).push(7, "point").pop(7).pop(7);
    let expected = [("open;io;inner".into(), 7000), ("open;io;inner;a;b".into(), 2000)].into();
    for reversed in [0, 4, 9, usize::MAX] {
        assert_eq!(folded(&log.backward(reversed, 10)), expected, "{reversed}");
    }
}

#[test]
fn a_string_finds_its_entry_thousands_of_lines_away() {
    let mut log = ProfiloLog::new(PID);
    for start in (0..40).map(|index| 2 * index) {
        let push = log.bare("MARK_PUSH", start).id;
        for _ in 0..2000 {
            log.on(PID + 1).entry("COUNTER", start, [9_240_581, 0, start]);
        }
        log.on(PID).string_of(push, "KEY", "__name").string("VALUE", "far").pop(start + 1);
    }
    for trace in [log.forward(100), log.backward(usize::MAX, 100)] {
        assert_eq!(folded(&trace), [("far".into(), 40_000)].into());
    }
}

#[test]
fn a_repeated_id_names_its_latest_entry() {
    let mut log = ProfiloLog::new(PID);
    log.push(1, "first").pop(2).id = 511;
    // A crash dump is like this: it opens as a backward trace, runs forwards, and numbers afresh.
    let trace = log.push(3, "second").pop(5).backward(0, 9);
    assert_eq!(folded(&trace), [("first".into(), 1000), ("second".into(), 2000)].into());
}

#[test]
fn counters_have_a_series_for_what_they_measure() {
    let mut log = ProfiloLog::new(PID);
    for (time, tid) in [(1, 101), (2, 102)] {
        log.on(tid).entry("COUNTER", time, [9_240_581, 0, tid]);
        log.entry("COUNTER", time, [9_240_616, 0, time << 40]).entry("COUNTER", time, [5, 0, -1]);
        log.entry("CPU_COUNTER", time, [9_240_642, time - 1, 300 * time]);
    }
    let counters = Profile::of(&log.forward(9)).counters();
    let counters = counters.into_iter().map(|((_, name), points)| (name, json!(points)));
    let expected = json!({
        "THREAD_CPU_TIME [101] value": [[1000, 101.0]],
        "THREAD_CPU_TIME [102] value": [[2000, 102.0]],
        "FREE_MEM value": [[1000, 2f64.powi(40)], [2000, 2f64.powi(41)]],
        "5 [101] value": [[1000, -1.0]],
        "5 [102] value": [[2000, -1.0]],
        "CPU_CORE_FREQUENCY core 0": [[1000, 300.0]],
        "CPU_CORE_FREQUENCY [1] core 1": [[2000, 600.0]],
    });
    assert_eq!(Value::Object(counters.collect()), expected);
}

#[test]
fn other_entries_are_instants_with_all_that_they_carry() {
    let mut log = ProfiloLog::new(PID);
    log.entry("TRACE_ANNOTATION", 1, [8_126_470, 0, 0]).pair("config", "demo");
    log.entry("TRACE_ANNOTATION", 2, [77, 0, 3]);
    log.entry("HTTP2_NEW_TYPE", 3, [i32::MIN.into(), 5, i64::MIN]).string("VALUE", "loose");
    log.entry("QPL_POINT", 4, [i32::MAX.into(), 0, i64::MAX]).string("NAME", "drawn");
    let events = convert(&log.forward(9), "chrome").exits(0).says_nothing().events();
    let rows =
        events[1..5].iter().map(|row| json!([row["ph"], row["cat"], row["name"], row["args"]]));
    let unknown = json!({"text": "loose", "arg1": i32::MIN, "arg2": 5, "arg3": i64::MIN});
    let expected = json!([
        ["i", "TRACE_ANNOTATION", "CONFIG_ID", {"config": "demo", "value": 0}],
        ["i", "TRACE_ANNOTATION", "TRACE_ANNOTATION", {"arg1": 77, "value": 3}],
        ["i", "HTTP2_NEW_TYPE", "HTTP2_NEW_TYPE", unknown],
        ["i", "QPL_POINT", "drawn", {"arg1": i32::MAX, "arg3": i64::MAX}],
    ]);
    assert_eq!(Value::from_iter(rows), expected);
}

#[test]
fn threads_and_the_process_get_their_names_and_latest_priorities() {
    let mut log = ProfiloLog::new(PID);
    log.bare("PROCESS_LIST", 1).pair("processes", "app:remote(1100),app(100)");
    log.bare("TRACE_THREAD_NAME", 2).pair("101", "worker\n");
    log.on(101).entry("TRACE_THREAD_PRI", 3, [0, 0, 5]).entry("TRACE_THREAD_PRI", 4, [0, 0, -4]);
    for trace in [log.forward(9), log.backward(usize::MAX, 9)] {
        let info = info(&trace);
        let threads = list(&info["threads"]).iter();
        let threads = threads.map(|row| json!([row["tid"], row["name"], row["priority"]]));
        assert_eq!(Value::from_iter(threads), json!([[100, null, null], [101, "worker", -4]]));
        assert_eq!(info["processes"], json!([{"pid": 100, "name": "app"}]));
        assert_eq!([&info["metadata"]["ver"], &info["losses"]], [&json!("3"), &json!([])]);
    }
}

#[test]
fn stacks_keep_their_runtime_and_take_names_that_come_late() {
    let mut log = ProfiloLog::new(PID);
    log.stack("STACK_FRAME", 1, &[7, 8]).stack("STACK_FRAME", 1, &[7, 9]);
    log.stack("JAVASCRIPT_STACK_FRAME", 1, &[7]).stack("NATIVE_STACK_FRAME", 1, &[0xa010, 0xb000]);
    log.entry("JAVA_FRAME_NAME", 2, [0, 0, 7]).string("VALUE", "La/B;run");
    log.bare("MAPPING", 3).pair("s:e:o:f", "a000:b000:2000:/lib/a:b.so");
    for trace in [log.forward(9), log.backward(usize::MAX, 9)] {
        let stacks = ["La/B:run;8", "La/B:run;9", "7", "a:b.so+0x2010;0xb000"];
        assert_eq!(folded(&trace), stacks.map(|stack| (stack.into(), 1)).into());
        convert(&trace, "folded").says("(unnamed_frame, 2 times").says("(unmapped_address, at");

        let Profile(profile) = Profile::of(&trace);
        let categories = list(&profile["shared"]["frameTable"]["category"]).iter();
        let name = |index: &Value| &profile["meta"]["categories"][index.as_u64().unwrap() as usize];
        let names = Vec::from_iter(categories.map(|index| text(&name(index)["name"])));
        let count = |category| names.iter().filter(|name| *name == category).count();
        assert_eq!(["Java", "JavaScript", "Native"].map(count), [3, 1, 2]);
    }
}

#[test]
fn the_header_sets_the_unit_of_time() {
    let trace = String::from_utf8(ProfiloLog::new(PID).forward(7)).unwrap();
    for (line, end) in [("prec|9\n", 7u64), ("prec|3\n", 7_000_000), ("", 7_000_000_000)] {
        assert_eq!(info(trace.replace("prec|6\n", line).as_bytes())["end_ns"], end);
    }
    let header = info(b"dt\nver|3\npid|5\n\n");
    assert_eq!([&header["start_ns"], &header["losses"]], [&Value::Null, &json!([])]);
}

#[test]
fn a_generated_trace_gives_its_truth() {
    let mut trace = Vec::new();
    let truth = generate(Format::Profilo, 7, 3 << 20, &mut trace).unwrap();
    let weights = |flags| top_weights(&top(&trace, flags).exits(0).json());
    let slices = truth.slices.iter().map(|(name, of)| (name.clone(), of.self_ns, of.total_ns));
    assert_same("slices", weights("--json --limit 0 --stacks slices"), summed_weights(slices));
    let functions = truth.functions.iter();
    let functions = functions.map(|(name, of)| (name.clone(), of.self_weight, of.total_weight));
    assert_same("samples", weights("--json --limit 0"), summed_weights(functions));
    let (info, counts) = (info(&trace), truth.counts);
    assert_eq!(
        ["slices", "counters", "samples"].map(|kind| info["counts"][kind].as_u64().unwrap()),
        [counts.slices, counts.counters, counts.samples]
    );
    assert_eq!(info["losses"], json!([]));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    /// Most edges share their time, so only the order of logging can pair them.
    #[test]
    fn blocks_pair_by_thread_and_kind_in_either_direction_and_across_the_wrap(
        edges in prop::collection::vec((0..2usize, 0..3usize, any::<bool>(), 0..3i64), 1..60),
        ids_before_wrap in 0..90i64,
        reversed in 0..120usize,
    ) {
        const END: i64 = 100;
        let mut log = ProfiloLog::new(PID);
        log.id = i64::from(i32::MAX) - ids_before_wrap;
        let (mut time, mut expected) = (1, Vec::new());
        let mut open: [[Vec<(String, i64)>; 3]; 2] = Default::default();
        for (index, (thread, kind, begins, step)) in edges.into_iter().enumerate() {
            let (name, (category, begin, end)) = (format!("{index:02}"), BLOCK_TYPES[kind]);
            time += step / 2;
            log.on(PID + thread as i64).bare(if begins { begin } else { end }, time);
            if begins {
                open[thread][kind].push((name.clone(), time));
            } else if let Some((name, start)) = open[thread][kind].pop() {
                expected.push((start, time, name, category, false));
                continue;
            } else {
                expected.push((0, time, name.clone(), category, true));
            }
            log.string("NAME", name);
        }
        for (begins, (category, ..)) in open.into_iter().flatten().zip(BLOCK_TYPES.iter().cycle()) {
            expected.extend(begins.into_iter().map(|(name, at)| (at, END, name, *category, true)));
        }
        expected.sort_by_key(|(start, end, name, ..)| (*start, -end, name.clone()));
        let rows = expected.into_iter().map(|(start, end, name, category, incomplete)| {
            json!([category, name, start, end, incomplete.then(|| json!({"incomplete": true}))])
        });
        let backward = log.backward(reversed, END);
        prop_assert_eq!(blocks(&backward), Value::from_iter(rows));
        prop_assert_eq!(folded(&backward), folded(&log.forward(END)));
    }
}

#[test]
fn the_mappings_of_a_crash_dump_place_native_frames() {
    let mut log = ProfiloLog::new(PID);
    log.stack("NATIVE_STACK_FRAME", 1, &[0xa010, 0xb000]);
    log.bare("MAPPING", 3).pair("l:s:u:o:s", "a:b.so:a000:0123ABCD:2000:1000");
    assert_eq!(folded(&log.forward(9)), [("a:b.so+0x2010;0xb000".into(), 1)].into());
}

#[test]
fn the_annotations_of_the_java_library_have_their_names() {
    let mut log = ProfiloLog::new(PID);
    for id in [8_126_495, 8_126_514, 8_126_519] {
        log.entry("TRACE_ANNOTATION", 1, [id, 0, 11]);
    }
    let names = ["CPU_SAMPLING_INTERVAL_MS", "ACTIVE_PROVIDERS", "APP_VERSION_NAME"];
    assert_eq!(convert(&log.forward(9), "chrome").exits(0).names()[1..4], names);
}
