//! A malformed event costs at most itself, and a cut costs only what follows it.

use proptest::prelude::*;
use tracemill::{Info, Loss, Source, View};
use tracemill_bench::Format;

use crate::support::{CHUNK_BYTES, INPUT, Sandbox, convert, generated, gzip, info};

fn row(index: usize) -> String {
    format!(
        r#"{{"name":"e{index}","args":{{"list":[{{"ph":"X"}},{{"s":"}},{{"}}]}},"ph":"X","ts":{index},"dur":1}}"#
    )
}

fn rows(count: usize) -> Vec<String> {
    (0..count).map(row).collect()
}

/// Rows after the events, which must not pass for them.
const ENDING: &str = r#"],"systemTraceEvents":{"events":[{"ph":"p","pid":3,"name":"p"},{"ph":"w","ts":1,"cpu":0,"tid":4}]}}"#;
const OPENING: &str = r#"{"traceEvents":["#;

fn summary(trace: &[u8]) -> tracemill::Result<Info> {
    let sandbox = Sandbox::new(trace);
    Source::new(sandbox.path(INPUT)).info()
}

#[test]
fn a_malformed_event_costs_only_itself_wherever_it_is() {
    let faults = [
        r#"{"name":"say "hi" now","ph":"X","ts":1,"dur":1}"#,
        r#"{"name":"5" disk","ph":"X","ts":1,"dur":1}"#,
        r#"{"name":"C:\dir\","ph":"X","ts":1,"dur":1}"#,
        r#"{"name":"a "]},{" b"x","ph":"X","ts":1,"dur":1}"#,
        r#"{"name":"a","args":{"n":1,"ph"#,
        r#"{"name":"a","args":{"n":[1]],"m":2},"ph":"X","ts":1}"#,
        r#"{"name":"a","ph":"X","ts":"soon","dur":1}"#,
        r#"{"name":"a","ph":"X","dur":1}"#,
        r#"{"name":"a","args":{"dims":[1,2"#,
        r#"]"#,
        "12",
        "\0\0\0",
    ];
    let per_chunk = CHUNK_BYTES / (row(1000).len() + 1);
    let count = 3 * per_chunk;
    for (fault, separator) in faults.into_iter().flat_map(|fault| [(fault, ","), (fault, ",\n")]) {
        // In the last row, the bracket that closes the events could pair with this one.
        for place in [
            1,
            per_chunk + 20,
            per_chunk + 21,
            per_chunk + 22,
            count - usize::from(fault == "]" || fault.ends_with("[1,2")),
        ] {
            let mut rows = rows(count);
            rows.insert(place, fault.into());
            let offset = OPENING.len() + rows[..place].join(separator).len() + separator.len();
            let info =
                summary([OPENING, &rows.join(separator), ENDING].concat().as_bytes()).unwrap();
            let case = format!("{fault} at {place}: {:?}", Vec::from_iter(info.losses.iter()));
            assert_eq!((info.counts.slices, info.counts.wakeups), (count as u64, 1), "{case}");
            assert_eq!(
                info.losses.first(Loss::MalformedRecord).map(|at| at.0),
                Some(offset as u64),
                "{case}"
            );
            assert_eq!(info.losses.iter().map(|loss| loss.count).sum::<u64>(), 1, "{case}");
        }
    }
}

#[test]
fn a_malformed_last_event_or_frame_leaves_the_other_samples() {
    let trace = r#"{"traceEvents":[{"name":"5" disk","ph":"i","ts":1}],"samples":[{"sf":1,"ts":1},{"sf":3,"ts":2}],
        "stackFrames":{"1":{"name":"a"},"2":{"name":[]},"3":{"name":"c"}}}"#;
    assert_eq!(
        convert(trace.as_bytes(), "folded").exits(3).says("malformed_record, 2 times").text(),
        "a 1\nc 1\n"
    );
}

#[test]
fn a_cut_keeps_every_whole_event() {
    let (rows, mut ends) = (rows(3), vec![OPENING.len()]);
    let trace = [OPENING, &rows.join(","), "]}"].concat();
    ends.extend((1..=3).map(|count| OPENING.len() + rows[..count].join(",").len()));
    for cut in OPENING.len()..trace.len() {
        let info = summary(&trace.as_bytes()[..cut]).unwrap();
        let whole = ends.partition_point(|&end| end <= cut) - 1;
        let at = info.losses.first(Loss::CutOff).unwrap_or_else(|| panic!("{cut}")).0 as usize;
        assert_eq!(info.counts.slices, whole as u64, "{cut}");
        assert!((ends[whole]..=ends[whole] + 1).contains(&at), "{cut}: {at}");
    }
}

#[test]
fn a_cut_gzip_stream_gives_valid_output_and_the_offset() {
    let trace = [OPENING, &rows(20_000).join(",\n"), "]}"].concat();
    let packed = gzip(trace.as_bytes());
    let outcome = convert(&packed[..packed.len() / 2], "chrome")
        .exits(3)
        .says("broken_compression")
        .says("(cut_off, at byte");
    let names = outcome.names();
    assert!(names.len() > 5000);
    assert_eq!(names, Vec::from_iter((0..names.len()).map(|index| format!("e{index}"))));
}

#[test]
fn an_event_larger_than_a_chunk_is_whole() {
    let large =
        format!(r#"{{"ph":"i","ts":1,"name":"shot","args":{{"png":"{}"}}}}"#, "A".repeat(5 << 20));
    let trace = format!("[{},{large},{}]", row(0), row(1));
    assert_eq!(convert(&gzip(trace.as_bytes()), "chrome").exits(0).names(), ["e0", "shot", "e1"]);
}

#[test]
fn endless_nesting_is_given_up_quickly() {
    for opening in [r#"{"a":"#, r#"{"a":["#, "["] {
        let trace = format!("[{},{},{}]", row(0), opening.repeat(200_000), row(1));
        assert!(summary(trace.as_bytes()).unwrap().losses.has_damage());
    }
    let deep = format!(
        r#"{{"traceEvents":[{}],"other":{}1{}}}"#,
        row(0),
        "[".repeat(1 << 20),
        "]".repeat(1 << 20)
    );
    assert_eq!(info(deep.as_bytes())["counts"]["slices"], 1);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// A panic fails it too.
    #[test]
    fn any_changed_bytes_give_an_answer_or_an_error_that_names_the_file(
        source in 0..3usize,
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"\"\\[]{},:-.e09\0\xff"[..])), 1..6),
    ) {
        let mut trace = match source {
            0 => generated(Format::Cpuprofile, 12_000).0,
            1 => generated(Format::ChromeJson, 12_000).0,
            _ => std::fs::read("../../testdata/recorded/chromium.json").unwrap(),
        };
        for (place, byte) in changes {
            *place.get_mut(&mut trace) = byte;
        }
        let sandbox = Sandbox::new(&trace);
        match Source::new(sandbox.path(INPUT)).top(View::Lines, usize::MAX) {
            Ok(top) => prop_assert!(top.functions.iter().all(|function| function.total <= top.total)),
            Err(error) => prop_assert!(error.to_string().contains(INPUT)),
        }
    }
}
