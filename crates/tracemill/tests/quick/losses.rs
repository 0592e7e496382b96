//! Nothing is lost silently: each kind has one line, with a count and its first offset.

use tracemill_bench::encoder::{BlobKind, Encoder, EventKind, ObjectType, Value};

use crate::support::{DIALECTS, Run, Sandbox, THREAD, convert, end_chunk, trace};

type Append = fn(&mut Encoder) -> &mut Encoder;

#[track_caller]
fn assert_reported_but_not_damage(dialect: &str, cases: &[(&str, Append)]) {
    for (loss, append) in cases {
        let mut trace = trace();
        let offset = trace.instant(1, THREAD, "c", "before").len();
        append(&mut trace).instant(9, THREAD, "c", "after");
        let outcome = convert(trace.as_bytes(), dialect).exits(0).reports(loss, offset);
        assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
        assert_eq!(outcome.names().last().unwrap(), "after", "{loss}");
    }
}

#[test]
fn what_neither_dialect_keeps_is_reported() {
    for dialect in DIALECTS {
        assert_reported_but_not_damage(
            dialect,
            &[
                ("unknown_record", |trace| trace.words(&[11 | 2 << 4, 7])),
                ("unknown_record", |trace| trace.words(&[4 | 2 << 4 | 15 << 16, 7])),
                ("unknown_record", |trace| trace.words(&[1 << 4 | 9 << 16])),
                ("unknown_record", |trace| trace.words(&[8 | 2 << 4 | 7 << 60, 7])),
                ("unknown_record", |trace| trace.words(&[15 | 2 << 4 | 1 << 36, 7])),
                ("zero_tick_rate", |trace| trace.initialization(0)),
                ("reserved_slot", |trace| trace.string(0, "text")),
                ("reserved_slot", |trace| trace.thread(0, 1, 2)),
                ("invalid_utf8", |trace| trace.instant(2, THREAD, "c", b"\xff")),
                ("module_dropped", |trace| trace.module(2, THREAD, 0, "lib.so", b"id")),
                ("module_dropped", |trace| trace.mapping(2, THREAD, 0, 5, 0..9, 0)),
                ("blob_dropped", |trace| trace.blob(BlobKind::PERFETTO, "name", b"data")),
                ("object_dropped", |trace| trace.userspace_object(0x1000, THREAD, "name")),
                ("object_dropped", |trace| trace.kernel_object(ObjectType(4), 7, "channel")),
            ],
        );
    }
}

#[test]
fn what_fuchsia_json_cannot_hold_is_reported() {
    assert_reported_but_not_damage(
        "fuchsia-json",
        &[
            ("sample_dropped", |trace| trace.backtrace(2, THREAD, &[0x1000])),
            ("argument_dropped", |trace| trace.instant(2, THREAD, "c", "n").arg("null", ())),
            ("waker_dropped", |trace| trace.wakeup(2, 0, 12).arg("waker", Value::Koid(11))),
            ("thread_name_dropped", |trace| trace.kernel_object(ObjectType::THREAD, 11, "main")),
        ],
    );
}

#[test]
fn what_chrome_cannot_hold_is_reported() {
    assert_reported_but_not_damage(
        "chrome",
        &[
            ("negative_duration", |trace| trace.event(EventKind::Complete(2), 5, THREAD, "c", "n")),
            ("time_imprecise", |trace| trace.instant(1 << 60, THREAD, "c", "n")),
            ("branches_dropped", |trace| trace.blob(BlobKind::LAST_BRANCH, "cpu0", &[0; 24])),
            ("counter_not_numeric", |trace| {
                trace.event(EventKind::Counter(0), 2, THREAD, "c", "n").arg("a", f64::NAN)
            }),
        ],
    );
}

#[test]
fn an_unknown_argument_costs_only_itself() {
    let begin_with_two_arguments = 4 | 7 << 4 | 2 << 16 | 2 << 20;
    let (unknown_argument, i32_named_by_slot_1) = (15 | 2 << 4, 1 | 1 << 4 | 1 << 16 | 42 << 32);
    let mut trace = trace();
    let offset = trace.string(1, "kept").len();
    trace.words(&[begin_with_two_arguments, 1, 10, 11, unknown_argument, 7, i32_named_by_slot_1]);
    let outcome = convert(trace.as_bytes(), "fuchsia-json").exits(0);
    let events = outcome.reports("unknown_argument", offset).events();
    assert_eq!(events[0]["args"], serde_json::json!({"kept": 42}));
}

#[test]
fn an_overflow_warning_names_its_provider() {
    let mut trace = trace();
    let offset = trace.provider_info(4, "netstack").provider_info(5, "scenic").len();
    trace.provider_event(4, 0);
    for dialect in DIALECTS {
        let outcome =
            convert(trace.as_bytes(), dialect).exits(0).reports("buffer_overflow", offset);
        let outcome = outcome.says("warning").says("netstack").says("larger buffer");
        assert!(!outcome.stderr.contains("scenic"), "{}", outcome.stderr);
    }
}

#[test]
fn an_overflow_is_marked_once_in_each_output_that_has_a_place_for_it() {
    let whole = trace().complete(0..1, (1, 2), "c", "n").to_vec();
    let overflowed = trace().complete(0..1, (1, 2), "c", "n").provider_event(1, 0).to_vec();
    let as_chrome = convert(&overflowed, "chrome").exits(0).stdout;
    for (input, marks) in [(whole, 0), (overflowed, 1), (as_chrome, 1)] {
        let copy = convert(&input, "fxt").exits(0).stdout;
        let said = convert(&copy, "chrome").exits(0).stderr;
        assert!(said.matches("buffer_overflow").count() == marks && !said.contains("2 times"));
        for format in ["firefox", "pprof"] {
            let output = convert(&input, format).exits(0).stdout;
            let found = String::from_utf8_lossy(&output).matches("buffer_overflow").count();
            assert_eq!(found, marks, "{format}");
        }
    }
}

#[test]
fn repeats_in_many_chunks_share_one_line() {
    let mut trace = trace();
    for _ in 0..6 {
        // Every worker reads this definition, but its fault counts once.
        end_chunk(trace.instant(1, THREAD, 0, 9).string(1, b"\xff"));
    }
    let command = "convert in.fxt -o out.json --threads 4";
    let outcome = Sandbox::new(trace.as_bytes()).tracemill(command).run().exits(3);
    let outcome = outcome.says("(undefined_string, 6 times, first at byte 8)");
    let outcome = outcome.says("(invalid_utf8, 6 times, first at byte 40)");
    assert_eq!(outcome.stderr.lines().count(), 2, "{}", outcome.stderr);
}

#[test]
fn damage_can_be_allowed_but_not_hidden() {
    let sandbox = Sandbox::new(trace().instant(1, THREAD, 0, 9).string(0, "note").as_bytes());
    let allowed = sandbox.tracemill("convert in.fxt -o out.json --allow-damage").run();
    allowed.exits(0).says("undefined_string").says("reserved_slot");
    let quiet = sandbox.tracemill("convert in.fxt -o out.json --quiet").run();
    assert_eq!(quiet.exits(3).says("undefined_string").stderr.lines().count(), 1);
}
