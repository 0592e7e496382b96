//! A trace cut at any byte gives valid JSON with every whole record before the cut.

use tracemill_bench::encoder::{Encoder, EventKind, ThreadState};

use crate::support::{CHUNK_BYTES, DIALECTS, Run, Sandbox, THREAD, convert, gzip, trace};

type Append = fn(&mut Encoder) -> &mut Encoder;

/// Records, each with a text that the output holds if and only if the record was read.
const RECORDS: [(&str, Append); 10] = [
    ("", |trace| trace.provider_info(1, "provider")),
    ("", |trace| trace.string(1, "indexed")),
    ("", |trace| trace.thread(1, 10, 11)),
    ("indexed", |trace| trace.begin(1, 1, 0, 1)),
    ("7777", |trace| trace.switch(2, 0, ThreadState::Blocked, 11, 7777)),
    ("worker", |trace| trace.thread_name(10, 12, "worker")),
    ("arrow", |trace| trace.event(EventKind::FlowBegin(1), 3, 1, 0, "arrow")),
    ("call", |trace| trace.large_blob_event(4, 1, "fidl:blob", "call", b"data")),
    ("hello", |trace| trace.log(5, 1, "hello")),
    ("value", |trace| trace.complete(6..7, THREAD, 0, "whole").arg("key", "value")),
];

fn assert_every_cut_keeps_whole_records(dialect: &str) {
    let mut trace = trace();
    let ends = RECORDS.map(|(_, append)| append(&mut trace).len());
    for cut in 8..=trace.len() {
        let outcome = convert(&trace.as_bytes()[..cut], dialect);
        let outcome = match ends.into_iter().rfind(|&end| end <= cut).unwrap_or(8) {
            whole if whole == cut => outcome.exits(0),
            whole => outcome.exits(3).reports("cut_off", whole),
        };
        let text = outcome.json().to_string();
        for ((mark, _), end) in RECORDS.iter().zip(ends).filter(|((mark, _), _)| !mark.is_empty()) {
            assert_eq!(text.contains(mark), end <= cut, "{mark:?} after a cut at {cut}: {text}");
        }
    }
}

#[test]
fn every_cut_in_fuchsia_json() {
    assert_every_cut_keeps_whole_records("fuchsia-json");
}

#[test]
fn every_cut_in_chrome() {
    assert_every_cut_keeps_whole_records("chrome");
}

const INSTANT_BYTES: usize = 32;

fn instants(count: usize) -> Vec<u8> {
    let mut trace = trace();
    for time in 0..count {
        trace.instant(time as u64, THREAD, 0, 0);
    }
    trace.to_vec()
}

#[test]
fn cuts_around_a_chunks_end_are_the_same_from_a_pipe() {
    let trace = instants(CHUNK_BYTES / INSTANT_BYTES + 9);
    for cut in [CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 9, CHUNK_BYTES + 16] {
        let whole = (cut - 8) / INSTANT_BYTES;
        for dialect in DIALECTS {
            let arguments = format!("convert - -o - --to {dialect}");
            let piped = Sandbox::new(b"").tracemill(&arguments).run_piped(&trace[..cut]);
            for outcome in [piped, convert(&trace[..cut], dialect)] {
                let outcome = outcome.exits(3).reports("cut_off", 8 + whole * INSTANT_BYTES);
                assert_eq!(outcome.events().len(), whole);
            }
        }
    }
}

#[test]
fn a_cut_inside_a_huge_blob_keeps_what_came_before() {
    let mut trace = trace();
    let offset = trace.instant(1, THREAD, 0, "before").len();
    trace.large_blob_event(2, THREAD, "fidl:blob", "blob", &vec![7; 6 << 20]);
    let cut = &trace.as_bytes()[..5 << 20];
    let piped = Sandbox::new(b"").tracemill("convert - -o - --to fuchsia-json").run_piped(cut);
    for outcome in [piped, convert(cut, "fuchsia-json")] {
        assert_eq!(outcome.exits(3).reports("cut_off", offset).names(), ["before"]);
    }
}

#[test]
fn a_cut_compressed_file_keeps_what_can_be_decompressed() {
    let trace = instants(40_000);
    for packed in [gzip(&trace), zstd::encode_all(&trace[..], 1).unwrap()] {
        let outcome = convert(&packed[..packed.len() * 3 / 4], "fuchsia-json").exits(3);
        let kept = outcome.says("broken_compression").events().len();
        assert!((20_000..40_000).contains(&kept), "{kept} events");
    }
}

#[test]
fn a_wrong_gzip_checksum_is_damage_and_loses_nothing() {
    let mut packed = gzip(&instants(100));
    *packed.iter_mut().nth_back(7).unwrap() ^= 1;
    assert_eq!(convert(&packed, "chrome").exits(3).says("broken_compression").events().len(), 100);
}
