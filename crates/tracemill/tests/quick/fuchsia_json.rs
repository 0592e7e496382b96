//! trace2json's document, key for key.

use tracemill_bench::Shape;
use tracemill_bench::encoder::{Encoder, EventKind, ObjectType, Scope, ThreadState, Value};

use crate::support::{IDLE_WEIGHT, Rows, THREAD, convert, end_chunk, generated, trace};

fn rows(trace: &Encoder) -> Rows {
    convert(trace.as_bytes(), "fuchsia-json").exits(0).rows()
}

/// The row of an event "n" of category "c" at 1,001 ns.
fn event_row(rest: &str) -> String {
    format!(r#"{{"cat":"c","name":"n","ts":1.001,"pid":10,"tid":11,{rest}}}"#)
}

#[test]
fn a_trace_without_events_gives_the_bare_document() {
    assert_eq!(
        convert(trace().as_bytes(), "fuchsia-json").exits(0).says_nothing().text(),
        r#"{"displayTimeUnit":"ns","traceEvents":[],"systemTraceEvents":{"type":"fuchsia","events":[]}}"#
    );
}

#[test]
fn every_phase_has_its_keys() {
    let phases = [
        (EventKind::Instant, r#""ph":"i","s":"t""#),
        (EventKind::ScopedInstant(Scope::Thread), r#""ph":"i","s":"t""#),
        (EventKind::ScopedInstant(Scope::Process), r#""ph":"i","s":"p""#),
        (EventKind::ScopedInstant(Scope::Global), r#""ph":"i","s":"g""#),
        (EventKind::Counter(0), r#""ph":"C""#),
        (EventKind::Counter(255), r#""ph":"C","id":"0xff""#),
        (EventKind::Begin, r#""ph":"B""#),
        (EventKind::End, r#""ph":"E""#),
        (EventKind::Complete(3004), r#""ph":"X","dur":2.003"#),
        (EventKind::Complete(998), r#""ph":"X","dur":-0.003"#),
        (EventKind::AsyncBegin(0), r#""ph":"b","id":0"#),
        (EventKind::AsyncInstant(7), r#""ph":"n","id":7"#),
        (EventKind::AsyncEnd(u64::MAX), r#""ph":"e","id":18446744073709551615"#),
        (EventKind::FlowBegin(0), r#""ph":"s","id":"0""#),
        (EventKind::FlowStep(17), r#""ph":"t","id":"17""#),
        (EventKind::FlowEnd(u64::MAX), r#""ph":"f","bp":"e","id":"18446744073709551615""#),
    ];
    let (mut trace, mut expected) = (trace(), Vec::new());
    trace.string(1, "c").string(2, "n").thread(1, 10, 11);
    for (kind, keys) in phases {
        trace.event(kind, 1001, THREAD, "c", "n").event(kind, 1001, 1, 1, 2).arg("a", 1);
        expected.extend([event_row(keys), event_row(&format!(r#"{keys},"args":{{"a":1}}"#))]);
    }
    assert_eq!(rows(&trace).events, expected);
}

#[test]
fn every_argument_type_has_its_spelling() {
    let values = [
        (Value::Null, ""),
        (Value::I32(i32::MIN), r#""a":-2147483648"#),
        (Value::U32(u32::MAX), r#""a":4294967295"#),
        (Value::I64(i64::MIN), r#""a":-9223372036854775808"#),
        (Value::U64(u64::MAX), r#""a":18446744073709551615"#),
        (Value::Double(5.0), r#""a":5.0"#),
        (Value::Double(-0.0), r#""a":-0.0"#),
        (Value::Double(333.3424), r#""a":333.3424"#),
        ("inline".into(), r#""a":"inline""#),
        ("".into(), r#""a":"""#),
        (Value::String(1.into()), r#""a":"indexed""#),
        (Value::Pointer(0), r#""a":"0x0""#),
        (Value::Pointer(0xffff_0000_0000_001f), r#""a":"0xffff00000000001f""#),
        (Value::Koid(31), r##""a":"#31""##),
        (Value::Bool(true), r#""a":true"#),
        (Value::Bool(false), r#""a":false"#),
        (Value::Blob(b"hello"), r#""a":"aGVsbG8=""#),
        (Value::Blob(b""), r#""a":"""#),
    ];
    let mut trace = trace();
    trace.string(1, "indexed");
    for (value, _) in values {
        trace.begin(1001, THREAD, "c", "n").arg("a", value);
    }
    let expected = values.map(|(_, text)| event_row(&format!(r#""ph":"B","args":{{{text}}}"#)));
    assert_eq!(rows(&trace).events, expected);
}

#[test]
fn doubles_keep_their_value() {
    for value in [1e21, 1e23, 1.5e-7, 0.1 + 0.2, f64::MAX, f64::MIN_POSITIVE, 5e-324] {
        let trace = trace().begin(1, THREAD, "c", "n").arg("a", value).to_vec();
        assert_eq!(convert(&trace, "fuchsia-json").events()[0]["args"]["a"], value);
    }
}

#[test]
fn fifteen_arguments_keep_their_order_and_repeated_names() {
    let mut trace = trace();
    trace.begin(1001, THREAD, "c", "n");
    for value in 0..15 {
        trace.arg("a", value);
    }
    let args: Vec<_> = (0..15).map(|value| format!(r#""a":{value}"#)).collect();
    let expected = event_row(&format!(r#""ph":"B","args":{{{}}}"#, args.join(",")));
    assert_eq!(rows(&trace).events, [expected]);
}

#[test]
fn words_after_a_records_content_are_stepped_over() {
    let begin_of_five_words = 4 | 5 << 4 | 2 << 16 | 1 << 24 | 1 << 32 | 2 << 48;
    let mut trace = trace();
    trace.string(1, "c").string(2, "n").thread(1, 10, 11);
    trace.words(&[begin_of_five_words, 1001, 7, 8, 9]).end(1001, 1, 1, 2);
    assert_eq!(rows(&trace).events, [r#""ph":"B""#, r#""ph":"E""#].map(event_row));
}

#[test]
fn a_log_is_a_global_instant_with_a_category() {
    assert_eq!(
        rows(trace().log(1001, THREAD, "disk full")).events,
        [
            r#"{"cat":"log","name":"log","ph":"i","ts":1.001,"pid":10,"tid":11,"s":"g","args":{"message":"disk full"}}"#
        ]
    );
}

#[test]
fn the_longest_name_wins_and_then_the_earliest() {
    let mut trace = trace();
    trace.process_name(0, "kernel").process_name(10, "app").thread_name(10, 11, "first");
    // Four bytes beat three, though they are two characters.
    end_chunk(&mut trace).process_name(10, "éé").process_name(10, "ab");
    trace.thread_name(10, 11, "later").thread_name(20, 11, "other");
    trace.kernel_object(ObjectType::THREAD, 12, "without a process");
    let mut system = rows(&trace).system;
    system.sort();
    assert_eq!(
        system,
        [
            r#"{"ph":"p","pid":0,"name":"kernel","sort_index":-1}"#,
            r#"{"ph":"p","pid":10,"name":"éé"}"#,
            r#"{"ph":"t","pid":10,"tid":11,"name":"first"}"#,
            r#"{"ph":"t","pid":20,"tid":11,"name":"other"}"#,
        ]
    );
}

#[test]
fn scheduler_rows_follow_the_names_in_file_order() {
    let mut trace = trace();
    trace.thread(1, 10, 11);
    trace.legacy_switch(9001, 255, ThreadState::Blocked, (1, 20), ((0, 1 << 40), 0));
    trace.switch(2001, 65535, ThreadState::Dead, 11, u64::MAX);
    trace.arg("incoming_weight", IDLE_WEIGHT).arg("outgoing_weight", 3_u64);
    trace.switch(3001, 0, ThreadState::New, 12, 11).arg("incoming_weight", "not an integer");
    trace.wakeup(4001, 2, 12).arg("weight", -5).arg("weight", 6).arg("waker", Value::Koid(11));
    trace.wakeup(5001, 3, 13).thread_name(10, 11, "main").process_name(10, "app");
    assert_eq!(
        rows(&trace).system,
        [
            r#"{"ph":"p","pid":10,"name":"app"}"#,
            r#"{"ph":"t","pid":10,"tid":11,"name":"main"}"#,
            r#"{"ph":"k","ts":9.001,"cpu":255,"out":{"pid":10,"tid":11,"state":3,"prio":20},"in":{"pid":0,"tid":1099511627776,"prio":0}}"#,
            r#"{"ph":"k","ts":2.001,"cpu":65535,"out":{"tid":11,"state":5,"prio":3},"in":{"tid":18446744073709551615,"prio":-2147483648}}"#,
            r#"{"ph":"k","ts":3.001,"cpu":0,"out":{"tid":12,"state":0},"in":{"tid":11}}"#,
            r#"{"ph":"w","ts":4.001,"cpu":2,"tid":12,"prio":-5}"#,
            r#"{"ph":"w","ts":5.001,"cpu":3,"tid":13}"#,
        ]
    );
}

#[test]
fn a_generated_system_trace_has_all_its_rows() {
    let (trace, truth) = generated(Shape::System, 2 << 20);
    let Rows { events, system } = convert(&trace, "fuchsia-json").exits(0).rows();
    let count = |rows: &[String], phases: &str| {
        let keys: Vec<_> = phases.chars().map(|phase| format!(r#""ph":"{phase}""#)).collect();
        rows.iter().filter(|row| keys.iter().any(|key| row.contains(key))).count() as u64
    };
    let counts = truth.counts;
    assert_eq!(count(&events, "BX"), counts.slices);
    assert_eq!(count(&events, "i"), counts.instants + counts.logs);
    assert_eq!(count(&events, "C"), counts.counters);
    assert_eq!(count(&events, "b"), counts.async_spans);
    assert_eq!(count(&events, "stf"), counts.flow_events);
    assert_eq!(count(&system, "k"), counts.switches);
    assert_eq!(count(&system, "w"), counts.wakeups);
    assert_eq!(count(&system, "pt"), (truth.processes.len() + truth.threads.len()) as u64);
}
