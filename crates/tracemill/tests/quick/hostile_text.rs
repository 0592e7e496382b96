//! Text from a trace stays text, in JSON and on a terminal.

use serde_json::json;
use tracemill_bench::encoder::ThreadState;

use crate::support::{DIALECTS, Run, Sandbox, THREAD, assert_same, convert, trace};

pub const HOSTILE: &str =
    "\"},{\"ph\":\"X\\\0\n\r\t\x1b[2J\x07\x7f\u{9b}\u{2028}\u{202e}é😀</script>";

#[test]
fn escapes_are_spelled_as_trace2json_spells_them() {
    let trace = trace().begin(1, THREAD, "c", "\"\\\x08\t\n\x0c\r\0\x1f/\x7fé").to_vec();
    let row = &convert(&trace, "fuchsia-json").rows().events[0];
    let expected = concat!(r#""name":"\"\\\b\t\n\f\r\u0000\u001F/"#, "\x7fé\"");
    assert!(row.contains(expected), "{row}");
}

#[test]
fn a_special_character_survives_at_any_position_inline_or_indexed() {
    let (mut trace, mut expected) = (trace(), Vec::new());
    for before in 0..100 {
        for (special, after) in [('"', 0), ('\\', 1), ('\x1f', 20), ('é', 0), ('😀', 40)] {
            let name = format!("{}{special}{}", "a".repeat(before), "b".repeat(after));
            trace.instant(1, THREAD, 0, &name).string(1, &name).instant(1, THREAD, 0, 1);
            expected.extend([name.clone(), name]);
        }
    }
    // The most that one string can grow by escaping.
    expected.push("\x01".repeat(32_000));
    trace.instant(1, THREAD, 0, expected.last().unwrap());
    for dialect in DIALECTS {
        assert_same(dialect, convert(trace.as_bytes(), dialect).exits(0).names(), expected.clone());
    }
}

#[test]
fn hostile_text_comes_back_from_every_place_in_a_row() {
    let mut trace = trace();
    trace.instant(1, THREAD, HOSTILE, HOSTILE).arg(HOSTILE, HOSTILE).log(2, THREAD, HOSTILE);
    trace.process_name(10, HOSTILE).thread_name(10, 11, HOSTILE);
    trace.switch(3, 0, ThreadState::Blocked, 11, 12);
    for (dialect, names) in [
        ("fuchsia-json", ["/systemTraceEvents/events/0/name", "/systemTraceEvents/events/1/name"]),
        ("chrome", ["/traceEvents/2/args/name", "/traceEvents/3/args/name"]),
    ] {
        let document = convert(trace.as_bytes(), dialect).exits(0).json();
        assert_eq!(document["traceEvents"][0]["args"], json!({HOSTILE: HOSTILE}));
        let events = ["/traceEvents/0/cat", "/traceEvents/0/name", "/traceEvents/1/args/message"];
        for place in events.into_iter().chain(names) {
            assert_eq!(document.pointer(place), Some(&json!(HOSTILE)), "{dialect} {place}");
        }
    }
}

#[test]
fn bytes_that_are_not_utf8_are_replaced() {
    let mut trace = trace();
    trace.instant(1, THREAD, 0, b"a\x80b").string(1, b"cut \xe2\x82").instant(2, THREAD, 0, 1);
    for dialect in DIALECTS {
        let names = convert(trace.as_bytes(), dialect).exits(0).names();
        assert_eq!(names, ["a\u{fffd}b", "cut \u{fffd}"]);
    }
}

#[test]
fn nothing_printed_can_act_on_a_terminal() {
    let mut trace = trace();
    trace.provider_info(1, HOSTILE).provider_event(1, 0).instant(1, THREAD, HOSTILE, "n");
    trace.process_name(10, HOSTILE).thread_name(10, 11, HOSTILE);
    let sandbox = Sandbox::new(trace.as_bytes());
    let info = sandbox.tracemill("info in.fxt").run().exits(0);
    let refusal = sandbox.tracemill("info").arg("absent\x1b[2J</script>").run().exits(1);
    for (text, mentions) in [(info.text(), 4), (&info.stderr, 1), (&refusal.stderr, 1)] {
        assert!(
            !text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'),
            "{text:?}"
        );
        // Each mention is on one line from its escape sequence to its end.
        let whole = text.lines().filter(|line| line.contains("[2J") && line.contains("</script>"));
        assert_eq!(whole.count(), mentions, "{text}");
    }
    assert_eq!(info.stderr.lines().count(), 1);
}
