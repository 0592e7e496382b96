//! The `trace2json` binary: the original's flags and exit codes, without its faults.

use tracemill_bench::encoder::{EventKind, Value};

use crate::support::{
    INPUT, Run, Sandbox, THREAD, column, convert, gunzip, gzip, trace, trace2json,
};

const FILES: &str = "--input-file=in.fxt --output-file=out.json";
const SYSTEM_ROWS: [&str; 2] =
    [r#"{"ph":"p","pid":10,"name":"app"}"#, r#"{"ph":"w","ts":2.001,"cpu":0,"tid":11}"#];

/// One event, and the two [`SYSTEM_ROWS`].
fn sample() -> Vec<u8> {
    trace().process_name(10, "app").wakeup(2001, 0, 11).begin(1001, THREAD, "c", "n").to_vec()
}

#[test]
fn it_writes_fuchsia_json_whatever_the_outputs_name() {
    let sandbox = Sandbox::new(&sample());
    for name in ["out.json", "out.json.gz", "out"] {
        let flags = format!("--input-file=in.fxt --output-file={name}");
        assert_eq!(sandbox.trace2json(&flags).run().exits(0).says_nothing().text(), "");
        assert_eq!(sandbox.text(name), convert(&sample(), "fuchsia-json").text());
    }
}

#[test]
fn system_events_can_go_to_their_own_file() {
    let sandbox = Sandbox::new(&sample());
    sandbox.trace2json(FILES).arg("--system-event-output-file=system.jsonlines").run().exits(0);
    assert_eq!(
        sandbox.text("out.json"),
        r#"{"displayTimeUnit":"ns","traceEvents":[{"cat":"c","name":"n","ts":1.001,"pid":10,"tid":11,"ph":"B"}]}"#
    );
    assert_eq!(sandbox.text("system.jsonlines"), SYSTEM_ROWS.join("\n") + "\n");
}

#[test]
fn compression_flags_take_no_value_or_a_boolean() {
    let plain = trace2json(&sample(), &[]).stdout;
    for flag in ["--compressed-input", "--compressed-input=true"] {
        assert_eq!(trace2json(&gzip(&sample()), &[flag]).exits(0).stdout, plain);
    }
    for flag in ["--compressed-output", "--compressed-output=true"] {
        assert_eq!(gunzip(&trace2json(&sample(), &[flag]).exits(0).stdout), plain);
    }
    for flag in ["--compressed-input=false", "--compressed-output=false"] {
        assert_eq!(trace2json(&sample(), &[flag]).exits(0).stdout, plain);
    }
}

#[test]
fn help_goes_to_standard_error_and_exits_with_0() {
    let help = Sandbox::new(b"").trace2json("--help").run().exits(0).says("--input-file");
    assert_eq!(help.text(), "");
}

#[test]
fn every_failure_exits_with_1_and_leaves_no_output() {
    let sandbox = Sandbox::new(&sample());
    sandbox.write("no-magic.fxt", &sample()[8..]);
    for (flags, cause) in [
        ("--input-file=in.fxt", "--output-file"),
        ("--output-file=out.json", "--input-file"),
        ("--input-file=absent.fxt --output-file=out.json", "absent.fxt"),
        ("--input-file=no-magic.fxt --output-file=out.json", "magic"),
        ("--input-file=in.fxt --output-file=absent/out.json", "absent/out.json"),
        (&format!("{FILES} --nonsense"), "--nonsense"),
        (&format!("{FILES} positional"), "positional"),
        (&format!("{FILES} --compressed-output=perhaps"), "perhaps"),
        (&format!("{FILES} --pattern=(open"), "(open"),
        (&format!("{FILES} --pattern=a)(b"), "a)(b"),
        (&format!("{FILES} --system-event-output-file=absent/system"), "absent/system"),
        (&format!("{FILES} --system-event-output-file=./out.json"), "other output"),
        (&format!("{FILES} --system-event-output-file=in.fxt"), "the input"),
    ] {
        sandbox.trace2json(flags).run().exits(1).says(cause);
        assert_eq!(sandbox.files(), [INPUT, "no-magic.fxt"], "{flags}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_write_of_either_output_exits_with_1() {
    let sandbox = Sandbox::new(&sample());
    for flags in [
        "--input-file=in.fxt --output-file=/dev/full --system-event-output-file=system",
        "--input-file=in.fxt --output-file=out.json --system-event-output-file=/dev/full",
    ] {
        sandbox.trace2json(flags).run().exits(1).says("No space left");
        assert_eq!(sandbox.files(), [INPUT]);
    }
}

#[test]
fn a_skipped_record_exits_with_0() {
    let trace = trace().begin(1, THREAD, 0, 9).begin(2, THREAD, 0, "kept").to_vec();
    assert_eq!(trace2json(&trace, &[]).exits(0).reports("undefined_string", 8).names(), ["kept"]);
}

#[test]
fn a_cut_exits_with_1_and_keeps_the_scheduler_rows() {
    // The last record is 48 bytes, so the second cut is right after its header.
    for missing in [3, 40] {
        let trace = sample();
        let outcome = trace2json(&trace[..trace.len() - missing], &[]).exits(1).says("cut_off");
        assert_eq!(outcome.rows().system, SYSTEM_ROWS);
    }
}

#[test]
fn a_pipe_keeps_the_scheduler_rows() {
    let flags = "--input-file=/dev/stdin --output-file=-";
    let outcome = Sandbox::new(b"").trace2json(flags).run_piped(&sample());
    assert_eq!(outcome.exits(0).rows().system, SYSTEM_ROWS);
}

#[test]
fn slots_and_tick_rates_are_never_stale() {
    let mut trace = trace();
    trace.provider_info(1, "a").initialization(1000).string(1, "old").thread(1, 10, 11);
    trace.provider_info(2, "b").initialization(1_000_000).provider_section(1);
    trace.begin(1, 1, 0, 1).string(1, "new").thread(1, 10, 12).begin(2, 1, 0, 1);
    let outcome = trace2json(trace.as_bytes(), &[]).exits(0);
    assert_eq!(outcome.names(), ["old", "new"]);
    assert_eq!(column(&outcome.events(), "tid"), [11, 12]);
    assert_eq!(column(&outcome.events(), "ts"), [1000.0, 2000.0]);
}

#[test]
fn values_that_the_original_garbles_are_right() {
    let mut trace = trace();
    trace.event(EventKind::Counter(0), 1, THREAD, "c", "n").arg("nan", f64::NAN);
    trace.arg("high", f64::INFINITY).arg("low", f64::NEG_INFINITY).arg("blob", Value::Blob(b"a"));
    let events = trace2json(trace.log(2, THREAD, "text").as_bytes(), &[]).exits(0).events();
    assert_eq!(
        events[0]["args"],
        serde_json::json!({"nan": "NaN", "high": "Infinity", "low": "-Infinity", "blob": "YQ=="})
    );
    assert_eq!(events[1]["cat"], "log");
}
