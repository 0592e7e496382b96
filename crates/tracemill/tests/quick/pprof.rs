//! Reading pprof's profiles, and reading back our own.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};
use tracemill_bench::{Format, Kind, Message, Shape};

use crate::support::{
    Outcome, Run, Sandbox, assert_same, convert, generated, gunzip, info, list, top,
};

const GO_CPU: &[u8] = include_bytes!("../../../../testdata/recorded/go-cpu.pb.gz");
const PERF: &[u8] = include_bytes!("../../../../testdata/recorded/forky.perf.data.zst");
const NODE: &[u8] = include_bytes!("../../../../testdata/recorded/node.json");

/// A profile's fields, each encoded alone so that they can be put in any order.
struct Pprof {
    fields: Vec<Message>,
    texts: Vec<String>,
}

impl Pprof {
    /// Location 1 is `main`, 2 is `work` with `tiny` inlined into it, and 3 is `malloc(int)`.
    fn new(types: &[[&str; 2]]) -> Self {
        let mut profile = Self { fields: Vec::new(), texts: vec![String::new()] };
        for kind in types {
            let [name, unit] = kind.map(|text| profile.text(text));
            profile.add(1, Message::of(&[(1, name), (2, unit)]));
        }
        for (id, name) in (1..).zip(["main", "work", "tiny", "malloc(int)"]) {
            let [name, file] = [name, "app.go"].map(|text| profile.text(text));
            profile.add(5, Message::of(&[(1, id), (2, name), (4, file), (5, 10 * id)]));
        }
        for (id, functions) in (1..).zip([&[1][..], &[3, 2], &[4]]) {
            let mut location = Message::of(&[(1, id)]);
            for &function in functions {
                location.bytes(4, Message::of(&[(1, function), (2, 10 * function + 1)]));
            }
            profile.add(4, location);
        }
        profile
    }

    fn counts() -> Self {
        Self::new(&[["samples", "count"]])
    }

    fn text(&mut self, text: &str) -> u64 {
        self.texts.push(text.into());
        self.texts.len() as u64 - 1
    }

    fn add(&mut self, field: u64, content: impl AsRef<[u8]>) -> &mut Self {
        self.fields.push(Message::default().bytes(field, content).clone());
        self
    }

    fn set_text(&mut self, field: u64, text: &str) -> &mut Self {
        let text = self.text(text);
        self.fields.push(Message::of(&[(field, text)]));
        self
    }

    fn sample(&mut self, locations: &[u64], values: &[i64]) -> &mut Self {
        let values = values.iter().map(|&value| value as u64);
        self.add(2, Message::default().packed(1, locations.iter().copied()).packed(2, values))
    }

    fn bytes(&self) -> Vec<u8> {
        let mut texts = Message::default();
        self.texts.iter().for_each(|text| _ = texts.bytes(6, text));
        [texts].iter().chain(&self.fields).flat_map(|field| field.0.clone()).collect()
    }

    fn folded(&self) -> Outcome {
        convert(&self.bytes(), "folded")
    }
}

#[test]
fn fields_come_in_any_order_packed_or_not() {
    let (mut profile, mut rng) = (Pprof::counts(), Rng::with_seed(3));
    profile.sample(&[2, 1], &[4]).add(2, Message::of(&[(1, 3), (2, 6), (1, 1)]));
    for _ in 0..12 {
        let folded = profile.folded().exits(0).says_nothing();
        assert_eq!(folded.text(), "main;malloc(int) 6\nmain;work;tiny 4\n");
        rng.shuffle(&mut profile.fields);
    }
    let lines = top(&profile.bytes(), "--json --lines").exits(0).json();
    let expected =
        json!({"name": "tiny", "file": "app.go", "line": 31, "self": 4, "self_samples": 4});
    assert_eq!(lines["lines"][1], expected);
}

#[test]
fn the_type_is_the_chosen_the_default_or_the_last_and_has_its_unit() {
    let types =
        [["alloc_objects", "count"], ["space", "kilobytes"], ["waits", "count"], ["wall", "ms"]];
    let mut profile = Pprof::new(&types);
    let shown = |profile: &Pprof, flags: &str| {
        let top = top(&profile.bytes(), &format!("--json {flags}")).exits(0).json();
        json!([top["unit"], top["total"]])
    };
    profile.sample(&[1], &[2, 3, 4, 5]);
    assert_eq!(shown(&profile, ""), json!(["ns", 5_000_000]));
    profile.set_text(14, "space");
    assert_eq!(shown(&profile, ""), json!(["bytes", 3072]));
    assert_eq!(shown(&profile, "--event alloc_objects"), json!(["allocations", 2]));
    assert_eq!(shown(&profile, "--event waits"), json!(["events", 4]));
    profile.folded().exits(0).says(r#"this shows "space", and --event chooses another"#);
    top(&profile.bytes(), "--event cpu").exits(1).says(r#"give --event one of "alloc_objects""#);
}

#[test]
fn a_count_says_how_many_samples_share_the_weight() {
    for (count, samples) in [(3, 3), (i64::MAX, 1)] {
        let mut profile = Pprof::new(&[["samples", "count"], ["cpu", "nanoseconds"]]);
        let top = top(&profile.sample(&[1], &[count, 100]).bytes(), "--json").exits(0).json();
        assert_eq!([&top["samples"], &top["total"]], [samples, 100]);
        assert_eq!(list(&top["advice"]).len(), usize::from(samples == 1));
    }
}

#[test]
fn a_location_without_lines_is_an_offset_in_its_binary() {
    let mut profile = Pprof::counts();
    let file = profile.text("/lib/libnone.so");
    profile.add(3, Message::of(&[(1, 7), (2, 0x7000), (3, 0x9000), (4, 0x100), (5, file)]));
    profile.add(4, Message::of(&[(1, 8), (2, 7), (3, 0x7020)]));
    profile.add(4, Message::of(&[(1, 9), (3, 0xabc)])).sample(&[9, 8, 1], &[1]);
    let outcome = profile.folded().exits(0).says("missing_binary").says("unmapped_address");
    assert_eq!(outcome.text(), "main;libnone.so+0x120;0xabc 1\n");
}

#[test]
fn frames_are_dropped_as_the_profile_asks() {
    let mut profile = Pprof::counts();
    profile.sample(&[2, 3, 1], &[1]).sample(&[2, 3], &[2]).set_text(7, "malloc|tiny|mai");
    assert_eq!(profile.folded().exits(0).text(), "main 1\nmalloc(int);work 2\n");
    assert_eq!(profile.set_text(8, "t.*").folded().text(), "main 1\nmalloc(int);work;tiny 2\n");
}

#[test]
fn labels_give_threads() {
    let mut profile = Pprof::counts();
    let [tid, seven, thread, name, other] =
        ["tid", "7", "thread_name", "io", "request"].map(|text| profile.text(text));
    for labels in [&[[tid, seven, 0], [thread, name, 0]][..], &[[tid, 0, 8], [other, 0, 1]]] {
        let mut sample = Message::of(&[(1, 1), (2, 1)]);
        for &[key, text, number] in labels {
            sample.bytes(3, Message::of(&[(1, key), (2, text), (3, number)]));
        }
        profile.add(2, sample);
    }
    assert_eq!(threads(&profile.bytes()), [json!([1, 7, "io", 1]), json!([1, 8, null, 1])]);
    profile.folded().exits(0).says("(label_dropped, at byte");
}

fn threads(trace: &[u8]) -> Vec<Value> {
    let info = info(trace);
    let rows = list(&info["threads"]).iter().filter(|row| row["events"] != 0);
    rows.map(|row| json!([row["pid"], row["tid"], row["name"], row["events"]])).collect()
}

#[test]
fn a_bad_sample_is_reported_and_costs_nothing_else() {
    for (locations, values, code, loss) in [
        (&[1][..], &[-2][..], 0, "negative_weight"),
        (&[99], &[1], 0, "unknown_stack"),
        (&[1], &[1, 1], 3, "malformed_record"),
    ] {
        let mut profile = Pprof::counts();
        let at = profile.sample(&[1], &[5]).bytes().len();
        let outcome = profile.sample(locations, values).folded().exits(code);
        assert_eq!(outcome.reports(loss, at).text(), "main 5\n");
    }
}

#[test]
fn a_damaged_profile_is_salvaged_or_refused() {
    let whole = Pprof::counts().sample(&[1], &[5]).bytes();
    for (tail, loss) in
        [(&b"\x12\x09\x08"[..], "cut_off"), (b"\x12\xff\xff\xff\xff\x7f", "broken_document")]
    {
        let outcome = convert(&[&whole, tail].concat(), "folded").exits(3);
        assert_eq!(outcome.reports(loss, whole.len()).text(), "main 5\n");
    }
    top(&whole.repeat(2), "").exits(1).says("go tool pprof -proto");
    // Go writes the strings last.
    top(&gunzip(GO_CPU)[..2000], "").exits(1).says("copy or record the profile again");
}

#[test]
fn other_protocol_buffers_are_not_taken_for_profiles() {
    let mut packets = Message::default();
    (1..50).for_each(|time| _ = packets.bytes(1, Message::of(&[(8, time), (10, 1)])));
    for other in [&packets.0, &b"2\0"[..], b"HPx8@hp`HPx8@hp`HPx8@hp`"] {
        top(other, "").exits(1).says("unknown format");
    }
}

#[test]
fn no_change_of_bytes_causes_a_crash() {
    let (profile, sandbox, mut rng) = (gunzip(GO_CPU), Sandbox::new(b""), Rng::with_seed(5));
    for _ in 0..80 {
        let mut changed = profile.clone();
        for _ in 0..rng.usize(1..6) {
            changed[rng.usize(..profile.len())] = rng.u8(..);
        }
        let outcome = sandbox.tracemill("top - --from pprof --no-symbols").run_piped(&changed);
        assert!(matches!(outcome.code, Some(0 | 1 | 3)), "{}", outcome.stderr);
    }
}

#[test]
fn our_own_output_reads_back_with_the_same_top() {
    let kinds: [Kind; 4] = [
        Shape::Calls.into(),
        Shape::Profile.into(),
        Format::Stackprof.into(),
        Format::Cpuprofile.into(),
    ];
    let traces = kinds.map(|kind| generated(kind, 200_000).0);
    for trace in traces.iter().map(Vec::as_slice).chain([GO_CPU, PERF, NODE]) {
        let written = convert(trace, "pprof").exits(0).stdout;
        let [original, again] =
            [trace, &written].map(|it| top(it, "--json --limit 0 --tree").exits(0).json());
        for key in ["functions", "tree"] {
            assert_same(key, list(&again[key]), list(&original[key]));
        }
        for key in ["unit", "total", "samples"] {
            assert_eq!(again[key], original[key]);
        }
    }
    assert_eq!(threads(&convert(PERF, "pprof").stdout), threads(PERF));
    let lines = |trace: &[u8]| {
        let top = top(trace, "--json --limit 0 --lines").json();
        BTreeSet::from_iter(list(&top["lines"]).iter().map(Value::to_string))
    };
    assert_eq!(lines(&convert(GO_CPU, "pprof").stdout), lines(GO_CPU));
}
