//! The names of FIDL methods, and two-way calls.

use serde_json::{Value, json};
use tracemill::OutputFormat;
use tracemill_bench::encoder::EventKind::{self, FlowBegin, FlowEnd, FlowStep};
use tracemill_bench::{Format, Shape};

use crate::support::{
    INPUT, IPC_LIST, Run, Sandbox, THREAD, convert, end_chunk, generated, ipc_message, table,
    trace, write_fidl_build,
};

const SAY: u64 = (1 << 62) + 1;
const CALL: u64 = 5 << 32 | 1 << 31;

fn with_build(trace: &[u8]) -> Sandbox {
    let sandbox = Sandbox::new(trace);
    write_fidl_build(&sandbox);
    sandbox
}

fn messages() -> Vec<u8> {
    let mut trace = trace();
    for (time, ordinal) in [(10, SAY), (20, SAY + 1), (30, SAY + 2)] {
        ipc_message(&mut trace, time, THREAD, FlowBegin(time), ordinal);
    }
    trace
        .complete(40..45, THREAD, "kernel:ipc", "ChannelMessage")
        .arg("bytes", 3)
        .arg("ordinal", SAY);
    trace.complete(50..55, THREAD, "app", "unrelated").arg("ordinal", SAY).to_vec()
}

fn names(sandbox: &Sandbox, flags: &str) -> Value {
    let slowest =
        sandbox.tracemill(&format!("top {INPUT} --slowest --json {flags}")).run().exits(0).json();
    table(&slowest["slices"], &["name", "count"])
}

fn named() -> Value {
    json!([["demo/Echo.Say", 2], ["unrelated", 1], ["ChannelMessage", 1], ["demo/Echo.Stop", 1]])
}

#[test]
fn events_with_a_known_ordinal_take_their_methods_name_in_every_output() {
    let sandbox = with_build(&messages());
    for format in OutputFormat::ALL {
        let arguments = format!("convert {INPUT} -o - --to {format} --symbols {IPC_LIST}");
        let output = sandbox.tracemill(&arguments).run().exits(0).says("unknown_ordinal").stdout;
        assert!(String::from_utf8_lossy(&output).contains("demo/Echo.Say"), "{format}");
        if matches!(format, OutputFormat::Chrome | OutputFormat::FuchsiaJson | OutputFormat::Fxt) {
            assert_eq!(names(&Sandbox::new(&output), ""), named(), "{format}");
        }
    }
    let rows = sandbox
        .tracemill(&format!("convert {INPUT} -o - --to fuchsia-json --symbols out"))
        .run()
        .exits(0)
        .events();
    assert_eq!(rows[0]["args"], json!({"method": "demo/Echo.Say", "ordinal": SAY}));
}

#[test]
fn json_is_named_too_and_naming_twice_changes_nothing() {
    for format in ["chrome", "fuchsia-json"] {
        assert_eq!(
            names(&with_build(&convert(&messages(), format).exits(0).stdout), "--symbols out"),
            named()
        );
    }
    let name = |trace: &[u8]| {
        with_build(trace)
            .tracemill("convert in.fxt -o - --to fxt --symbols out")
            .run()
            .exits(0)
            .stdout
    };
    let [once, twice] = [name(&messages()), name(&name(&messages()))]
        .map(|trace| convert(&trace, "fuchsia-json").events());
    assert_eq!(once, twice);
}

#[test]
fn a_selection_sees_the_new_names() {
    assert_eq!(
        names(&with_build(&messages()), "--symbols out --name demo/.*Stop"),
        json!([["demo/Echo.Stop", 1]])
    );
}

/// The phases of the flow events in time order, once messages are put in the file backwards, each in
/// a chunk of its own, and go through a pipe.
fn phases(flows: &[EventKind], from: &str) -> String {
    let mut trace = trace();
    for (index, &flow) in flows.iter().enumerate().rev() {
        ipc_message(&mut trace, 10 * index as u64, (1, 1 + index as u64 % 2), flow, SAY);
        end_chunk(trace.log(0, THREAD, [b'.'; 30_000]));
    }
    let trace = if from == "fxt" {
        trace.to_vec()
    } else {
        convert(trace.as_bytes(), from).exits(0).stdout
    };
    let mut rows = with_build(b"")
        .tracemill("convert - -o - --to fuchsia-json --symbols out")
        .run_piped(&trace)
        .exits(0)
        .events();
    rows.retain(|row| row["name"] == "ChannelFlow");
    rows.sort_by(|a, b| a["ts"].as_f64().partial_cmp(&b["ts"].as_f64()).unwrap());
    rows.iter().map(|row| row["ph"].as_str().unwrap()).collect()
}

#[test]
fn a_request_and_its_response_become_one_flow() {
    let (begin, step, end) = (FlowBegin(CALL), FlowStep(CALL), FlowEnd(CALL));
    let (other_begin, other_end) = (FlowBegin(CALL + 1), FlowEnd(CALL + 1));
    let cases: [(&[EventKind], &str); 7] = [
        (&[begin, end, begin, end, begin, end, begin, end], "sttfsttf"),
        (&[begin, other_begin, other_end, end, other_begin, begin, end, other_end], "ssttttff"),
        // The recording starts in the middle of one call, and ends in that of another.
        (&[end, begin, end, begin, end, begin, end], "fsttfsf"),
        (&[begin, begin, end, begin, end], "ssttf"),
        (&[begin, end, begin, end, begin, step, end], "sfsfstf"),
        (&[begin, end, other_begin, other_end], "sfsf"),
        (&[FlowBegin(5), FlowEnd(5), FlowBegin(5), FlowEnd(5)], "sfsf"),
    ];
    for (flows, expected) in cases {
        assert_eq!(phases(flows, "fxt"), expected);
    }
    assert_eq!(phases(cases[0].0, "fuchsia-json"), cases[0].1);
}

#[test]
fn a_list_may_be_saved_in_any_way_and_may_be_stale() {
    let sandbox = with_build(&messages());
    sandbox
        .write("out/copy.txt", "\u{feff}# IR\r\n\r\ngen/gone.fidl.json\r\n  gen/demo.fidl.json  ");
    for symbols in ["out/copy.txt", "out/gen/demo.fidl.json"] {
        assert_eq!(names(&sandbox, &format!("--symbols {symbols}")), named());
    }
    sandbox
        .tracemill("top in.fxt --symbols out/copy.txt")
        .run()
        .exits(0)
        .says("missing_fidl")
        .says("gone.fidl.json");
}

#[test]
fn a_misplaced_list_or_a_broken_file_is_refused() {
    let sandbox = with_build(&messages());
    sandbox.write("all_fidl_json.txt", sandbox.read(IPC_LIST));
    sandbox
        .tracemill("top in.fxt --symbols all_fidl_json.txt")
        .run()
        .exits(1)
        .says("no file that it lists exists");
    sandbox.write("out/gen/types.fidl.json", "{\n\"name\": ");
    sandbox
        .tracemill("top in.fxt --symbols out")
        .run()
        .exits(1)
        .says("types.fidl.json")
        .says("line 2");
}

#[test]
fn traces_with_no_known_method_come_out_the_same() {
    for trace in [
        generated(Shape::System, 1 << 20).0,
        generated(Format::ChromeJson, 1 << 20).0,
        generated(Format::Profilo, 50_000).0,
    ] {
        let named = with_build(&trace)
            .tracemill(&format!("convert in.fxt -o - --to chrome --symbols {IPC_LIST}"))
            .run();
        assert!(named.exits(0).stdout == convert(&trace, "chrome").stdout);
    }
}
