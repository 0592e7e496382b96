//! `fidl:blob` rows and the `lastBranch` section.

use serde_json::json;
use tracemill_bench::encoder::BlobKind;

use crate::support::{Run, Sandbox, THREAD, convert, end_chunk, trace};

fn base64(bytes: &[u8]) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let group = |three: &[u8]| {
        let bits = (0..3).fold(0, |bits, at| bits << 8 | usize::from(*three.get(at).unwrap_or(&0)));
        [0, 1, 2, 3].map(|at| match at <= three.len() {
            true => char::from(DIGITS[bits >> (18 - 6 * at) & 63]),
            false => '=',
        })
    };
    bytes.chunks(3).flat_map(group).collect()
}

/// A last-branch payload that claims `count` branches.
fn last_branches(cpu: u64, count: u64, branches: &[[u64; 3]]) -> Vec<u8> {
    let (time, address_space) = (500, 0x1000);
    let words = [&[[cpu | count << 16, time, address_space]], branches].concat();
    words.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn only_fidl_blobs_with_a_time_become_rows() {
    let mut trace = trace();
    trace.large_blob_event(1001, THREAD, "fidl:blob", "call", b"hello").arg("lost", 1);
    trace.large_blob_event(1001, THREAD, "other", "call", b"hello");
    trace.large_blob_attachment("fidl:blob", "call", b"hello").blob(BlobKind::RAW, "raw", b"hello");
    assert_eq!(
        convert(trace.as_bytes(), "fuchsia-json")
            .exits(0)
            .says("blob_dropped, 3 times")
            .rows()
            .events,
        [
            r#"{"ph":"O","id":"","cat":"fidl:blob","name":"call","ts":1.001,"pid":10,"tid":11,"blob":"aGVsbG8="}"#
        ]
    );
}

#[test]
fn large_blobs_are_whole_from_a_file_and_from_a_pipe() {
    // Past an ordinary record, past a chunk, and past what a pipe's reader keeps in memory.
    for size in [40_000, 400_001, (5 << 20) + 1] {
        let payload: Vec<_> = (0..size).map(|index| (index % 251) as u8).collect();
        let mut trace = trace();
        trace.string(1, "fidl:blob").instant(1, THREAD, "c", "before");
        trace.large_blob_event(2, THREAD, 1, "blob", &payload).instant(3, THREAD, 1, "after");
        let sandbox = Sandbox::new(trace.as_bytes());
        let from_file = sandbox.tracemill("convert in.fxt -o - --to fuchsia-json").run();
        let from_pipe =
            sandbox.tracemill("convert - -o - --to fuchsia-json").run_piped(trace.as_bytes());
        for outcome in [from_file, from_pipe] {
            let outcome = outcome.exits(0).says_nothing();
            assert_eq!(outcome.names(), ["before", "blob", "after"]);
            assert!(outcome.events()[1]["blob"] == base64(&payload), "a blob of {size} bytes");
        }
    }
}

#[test]
fn last_branches_close_the_document() {
    let mut trace = trace();
    trace.blob(BlobKind::LAST_BRANCH, "cpu3", &last_branches(3, 2, &[[1, 2, 3], [u64::MAX, 5, 6]]));
    end_chunk(&mut trace).blob(BlobKind::LAST_BRANCH, "cpu0", &last_branches(0, 0, &[]));
    assert_eq!(
        convert(trace.as_bytes(), "fuchsia-json").exits(0).text(),
        concat!(
            r#"{"displayTimeUnit":"ns","traceEvents":[],"#,
            r#""systemTraceEvents":{"type":"fuchsia","events":[]},"lastBranch":{"records":["#,
            r#"{"cpu":3,"branches":[{"from":1,"to":2,"info":3},"#,
            r#"{"from":18446744073709551615,"to":5,"info":6}]},{"cpu":0,"branches":[]}]}}"#,
        )
    );
}

#[test]
fn a_last_branch_count_beyond_its_blob_is_damage() {
    let mut trace = trace();
    trace.blob(BlobKind::LAST_BRANCH, "cpu0", &last_branches(0, 2, &[[1, 2, 3]]));
    trace.blob(BlobKind::LAST_BRANCH, "cpu1", &last_branches(1, 0, &[]));
    let outcome = convert(trace.as_bytes(), "fuchsia-json").exits(3).reports("malformed_record", 8);
    assert_eq!(outcome.json()["lastBranch"], json!({"records": [{"cpu": 1, "branches": []}]}));
}
