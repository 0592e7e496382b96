//! Each file of the corpus gives the document that the original trace2json wrote for it.

use serde_json::json;

use crate::corpus;
use crate::support::{Rows, Run, Sandbox, assert_same, convert, nanos, trace2json};

/// The original gets this one wrong.
const TABLE_WRAP: &str = "fxt-cpp-table-wrap";

fn expected(name: &str) -> String {
    String::from_utf8(zstd::decode_all(&corpus::read(&format!("{name}.zst"))[..]).unwrap()).unwrap()
}

/// A row's text without the digits of `ts` and `dur`, and those in nanoseconds.
fn take_times(row: &str) -> (String, Vec<f64>) {
    let (mut text, mut times) = (row.to_owned(), Vec::new());
    for key in [r#","ts":"#, r#","dur":"#] {
        if let Some(start) = text.find(key).map(|at| at + key.len()) {
            let end = start + text[start..].find([',', '}']).unwrap();
            times.push(text.drain(start..end).as_str().parse::<f64>().unwrap() * 1000.0);
        }
    }
    (text, times)
}

/// The original scales ticks as doubles, where we round down to nanoseconds. All else is equal.
#[track_caller]
fn assert_same_rows(name: &str, found: &[String], expected: &[String]) {
    assert_eq!(found.len(), expected.len(), "{name}");
    for (found, expected) in found.iter().zip(expected) {
        let ((text, times), (expected_text, expected_times)) =
            (take_times(found), take_times(expected));
        let close = times.iter().zip(expected_times).all(|(a, b)| (a - b).abs() <= 1.0);
        assert!(text == expected_text && close, "{name}:\n{found}\n{expected}");
    }
}

#[track_caller]
fn assert_same_document(name: &str, found: &str, expected: &str) {
    let [(found_frame, found), (expected_frame, expected)] = [found, expected].map(|document| {
        let mut rows = Rows::parse(document);
        let frame = [&rows.events, &rows.system]
            .iter()
            .fold(document.to_owned(), |rest, list| rest.replacen(&list.join(","), "", 1));
        // The original's names come in hash order.
        for phase in [r#"{"ph":"p""#, r#"{"ph":"t""#] {
            let runs =
                rows.system.chunk_by_mut(|a, b| a.starts_with(phase) && b.starts_with(phase));
            runs.for_each(<[_]>::sort);
        }
        (frame, rows)
    });
    assert_same_rows(name, &found.events, &expected.events);
    assert_same_rows(name, &found.system, &expected.system);
    assert_eq!(found_frame, expected_frame, "{name}");
}

#[test]
fn both_binaries_give_the_expected_documents() {
    for name in corpus::names().iter().filter(|&name| name != TABLE_WRAP) {
        let trace = corpus::read(&format!("{name}.fxt"));
        let outcome = trace2json(&trace, &[]).exits(0);
        assert_same_document(name, outcome.text(), &expected(&format!("{name}.expected.json")));
        // This producer wrote a malformed blob.
        let exit_code = if name == "go-fxt-write-test" { 3 } else { 0 };
        assert!(
            convert(&trace, "fuchsia-json").exits(exit_code).stdout == outcome.stdout,
            "{name}"
        );
    }
}

#[test]
fn recycled_slots_give_the_values_that_were_written() {
    let events = trace2json(&corpus::read(&format!("{TABLE_WRAP}.fxt")), &[]).exits(0).events();
    let found = events.iter().map(|row| {
        json!([row["cat"], row["name"], row["pid"], row["tid"], nanos(&row["ts"]), row["dur"]])
    });
    let written = (0..1000).map(|i| {
        // The writer's own slip: at byte 36,056 it gives the category's slot to this event's name,
        // and the event then uses that slot for both.
        let category = if i == 511 { "event-511" } else { "cat" };
        json!([category, format!("event-{i}"), 1, 1000 + i % 200, 1000 * i, 0.5])
    });
    assert_same(TABLE_WRAP, found, written);
}

#[test]
fn a_pattern_gives_the_expected_document() {
    let outcome = trace2json(&corpus::read("fuchsia-simple.fxt"), &["--pattern=.*_ref"]).exits(0);
    let expected = expected("fuchsia-simple.pattern-ref.expected.json");
    assert_same_document("pattern", outcome.text(), &expected);
}

#[test]
fn split_output_gives_the_expected_files() {
    let sandbox = Sandbox::new(&corpus::read("fuchsia-simple.fxt"));
    let flags = "--input-file=in.fxt --output-file=main --system-event-output-file=system";
    sandbox.trace2json(flags).run().exits(0);
    let main = expected("fuchsia-simple.split-main.expected.json");
    assert_same_document("main", &sandbox.text("main"), &main);
    let [found, expected] =
        [sandbox.text("system"), expected("fuchsia-simple.split-system.expected.jsonlines")]
            .map(|text| text.split_inclusive('\n').map(String::from).collect::<Vec<_>>());
    assert_same_rows("system", &found, &expected);
}

#[test]
fn the_files_that_the_original_refuses_can_be_read() {
    let expected = expected("fuchsia-simple.expected.json");
    let gzipped = trace2json(&corpus::read("fuchsia-simple.fxt.gz"), &["--compressed-input"]);
    assert_same_document("gzip", gzipped.exits(0).text(), &expected);

    let without_magic = corpus::read("fuchsia-no-magic.fxt");
    trace2json(&without_magic, &[]).exits(1).says("--from fxt");
    let arguments = "convert in.fxt --from fxt -o - --to fuchsia-json";
    let forced = Sandbox::new(&without_magic).tracemill(arguments).run().exits(0);
    assert_same_document("no magic", forced.text(), &expected);
}

#[test]
fn chrome_keeps_every_call_tree() {
    let compared = corpus::names().into_iter().map(|name| {
        let fxt = corpus::read(&format!("{name}.fxt"));
        crate::support::same_top(&fxt, &crate::support::convert(&fxt, "chrome").stdout)
    });
    assert!(compared.sum::<u64>() > 0);
}
