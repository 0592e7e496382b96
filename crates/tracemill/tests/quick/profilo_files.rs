//! Profilo traces as they are packed, saved and damaged, and the files that name their methods.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tracemill_bench::{Format, generate};

use crate::support::{Outcome, ProfiloLog, Run, Sandbox, column, convert, gzip, list, top, zip_of};

const DEX_ID: u32 = 0x8000_0001;

/// One block of this name, from 10 to 30, and a sample of the first two methods of [`dex`].
fn sample(pid: i64, name: &str) -> Vec<u8> {
    let method = |index: i64| index << 32 | i64::from(DEX_ID);
    let mut log = ProfiloLog::new(pid);
    log.push(10, name).stack("STACK_FRAME", 20, &[method(0), method(1)]);
    for index in [0, 1] {
        log.entry("JAVA_FRAME_NAME", 20, [0, 0, method(index)]).string("VALUE", "logged");
    }
    log.entry("COUNTER", 25, [9_240_581, 0, 7]).pop(30).forward(100)
}

/// A dex file with one method, of one class.
fn dex(id: u32, class: &str, method: &str) -> Vec<u8> {
    let mut words = [0u32; 33];
    words[3] = id;
    // The count and offset of the strings, types and methods, and then those tables.
    for (field, table) in [(14, [2, 112]), (16, [1, 120]), (22, [1, 124])] {
        words[field..field + 2].copy_from_slice(&table);
    }
    words[28..].copy_from_slice(&[132, 134 + class.len() as u32, 0, 9 << 16, 1]);
    let mut file = words.map(u32::to_le_bytes).concat();
    file[..8].copy_from_slice(b"dex\n039\0");
    for text in [class, method] {
        file.extend([&[text.chars().count() as u8], text.as_bytes(), &[0]].concat());
    }
    file
}

fn replaced(trace: &[u8], from: &str, to: &str) -> Vec<u8> {
    str::from_utf8(trace).unwrap().replace(from, to).into()
}

fn find(trace: &[u8], text: &str) -> usize {
    trace.windows(text.len()).position(|window| window == text.as_bytes()).unwrap()
}

fn slices(trace: &[u8]) -> Outcome {
    Sandbox::new(trace).tracemill("convert in.fxt -o - --to folded --stacks slices").run()
}

#[test]
fn the_same_bytes_come_out_however_a_trace_is_packed_or_read() {
    let mut trace = Vec::new();
    generate(Format::Profilo, 7, 2 << 20, &mut trace).unwrap();
    let zip = zip_of(&[("main-1.log", &gzip(&trace))]);
    let copies = [gzip(&trace), gzip(&zip), zip_of(&[("plain", &trace)]), zip];
    for format in ["chrome", "firefox"] {
        let expected = convert(&trace, format).exits(0).stdout;
        for (copy, threads) in copies.iter().zip([1, 2, 3, 5]) {
            let sandbox = Sandbox::new(copy);
            let flags = format!("-o - --to {format} --threads {threads}");
            let file = sandbox.tracemill(&format!("convert in.fxt {flags} --memory 64M")).run();
            let piped = sandbox.tracemill(&format!("convert - {flags}")).run_piped(copy);
            assert!(file.stdout == expected && piped.stdout == expected, "{format} {threads}");
            assert_eq!(sandbox.files(), ["in.fxt"]);
        }
    }
}

#[test]
fn a_trace_saved_by_an_editor_gives_the_same() {
    let trace = sample(100, "a b");
    let expected = convert(&trace, "firefox").exits(0).says_nothing().stdout;
    let copies = [
        replaced(&trace, "\n", "\r\n"),
        replaced(&trace, "\n", "\n\n"),
        replaced(&trace, "\n\n", "\n"),
        replaced(&replaced(&trace, "ver|3\n", ""), "pid|100\n", "pid|100 \nver|3\n"),
        replaced(&trace, "dt", "\u{feff}dt"),
        trace.trim_ascii_end().into(),
    ];
    for (index, copy) in copies.iter().enumerate() {
        assert!(convert(copy, "firefox").exits(0).says_nothing().stdout == expected, "{index}");
    }
}

#[test]
fn each_process_of_a_zip_or_of_joined_files_is_read() {
    let (main, other) = (sample(200, "main"), replaced(&sample(100, "other"), "prec|6", "prec|3"));
    let zip = zip_of(&[
        ("t/a-100.log", &gzip(&other)),
        ("t/extra/old.log", &gzip(&sample(300, "extra"))),
        ("t/main-200.log", &gzip(&main)),
        ("t/notes.txt", b"hello"),
    ]);
    slices(&zip).says(r#"skipped: "t/extra/old.log", "t/notes.txt" (member_skipped, 2 times"#);
    for trace in [zip, [gzip(&main), gzip(&other)].concat()] {
        let top = top(&trace, "--json --stacks slices").exits(0).json();
        let rows = list(&top["functions"]).iter().map(|row| json!([row["name"], row["self"]]));
        assert_eq!(Vec::from_iter(rows), [json!(["other", 20_000_000]), json!(["main", 20_000])]);
        let info = Sandbox::new(&trace).tracemill("info in.fxt --json").run().json();
        assert_eq!(column(list(&info["threads"]), "pid"), [100, 200]);
        let metadata = ["pid", "prec", "prec (process 100)"].map(|key| &info["metadata"][key]);
        assert_eq!(metadata, ["200", "6", "3"]);
    }
}

#[test]
fn a_damaged_zip_is_salvaged_or_refused_with_a_remedy() {
    let (main, other) = (gzip(&sample(200, "main")), gzip(&sample(100, "other")));
    let zip = zip_of(&[("main-200", &main), ("b", &other[..other.len() - 4]), ("c", &other[..12])]);
    let outcome = slices(&zip).exits(3).says("broken_compression").says("\"c\" (member_unreadable");
    assert_eq!(outcome.text().lines().count(), 2);
    slices(&zip[..200]).exits(1).says("ends at byte 200").says("copy it again");
    slices(&zip_of(&[("classes.dex", b"dex\n")])).exits(1).says("holds no Profilo trace");
}

#[test]
fn a_member_that_another_of_its_name_hides_is_reported() {
    let mut zip = zip_of(&[("main-1", &sample(1, "hidden")), ("main-2", &sample(2, "shown"))]);
    for _header_and_directory in 0..2 {
        let at = find(&zip, "main-2");
        zip[at..][..6].copy_from_slice(b"main-1");
    }
    assert_eq!(slices(&zip).exits(3).says("member_unreadable").text(), "shown 20000\n");
}

#[test]
fn the_members_of_a_zip_share_one_limit_on_expansion() {
    let [trace, zeros] =
        [sample(100, "a"), vec![0; 16 << 20]].map(|part| zstd::encode_all(&part[..], 1).unwrap());
    let member = [trace, zeros.repeat(40)].concat();
    let outcome = slices(&zip_of(&[("a", &member), ("b", &member)]));
    outcome.exits(1).says("\"b\" in in.fxt").says("expanded over 1000 times");
}

#[test]
fn an_apk_that_expands_without_end_is_refused() {
    let (sandbox, mut dex) = (Sandbox::new(&sample(100, "a")), dex(DEX_ID, "La/B;", "run"));
    dex.resize(64 << 20, 0);
    sandbox.write("app.apk", zip_of(&[("classes.dex", &dex)]));
    let outcome = sandbox.tracemill("top in.fxt --symbols app.apk").run();
    outcome.exits(1).says("symbols from app.apk").says("expanded over 1000 times");
}

#[test]
fn a_cut_is_reported_and_what_came_before_is_kept() {
    let trace = sample(100, "a");
    let last_line = trace.trim_ascii_end().iter().rposition(|&byte| byte == b'\n').unwrap() + 1;
    let whole = slices(&trace).stdout;
    assert_eq!(slices(&trace[..last_line]).exits(0).reports("unfinished", last_line).stdout, whole);
    // Even a cut that leaves all seven fields.
    for len in [last_line + 1, trace.len() - 2] {
        assert_eq!(slices(&trace[..len]).exits(3).reports("cut_off", last_line).stdout, whole);
    }
}

#[test]
fn a_bad_line_costs_only_itself() {
    let trace = sample(100, "a");
    let (counter, whole) = (find(&trace, "2|COUNTER"), slices(&trace).stdout);
    let long_line = format!("9|STRING_NAME|1|{}\n2|COUNTER", "x".repeat(300_000));
    for bad in ["2|COUN ER", "x|COUNTER", "2|MARK_POP|1\n2|COUNTER", &long_line] {
        let outcome = slices(&replaced(&trace, "2|COUNTER", bad)).exits(3);
        assert_eq!(outcome.reports("malformed_record", counter).stdout, whole);
    }
    let far = ProfiloLog::new(1).push(10, "a").bare("X", i64::MAX / 2).pop(30).forward(100);
    assert_eq!(slices(&far).exits(3).says("time_out_of_range").stdout, whole);
}

#[test]
fn odd_strings_are_mended_or_counted() {
    let mut log = ProfiloLog::new(100);
    log.push(1, "two\nlines|1").pop(2).push(3, b"caf\xc3").pop(4).string_of(7, "NAME", "orphan");
    // Each is the other's parent.
    log.string_of(log.id + 2, "KEY", "k").string("KEY", "l");
    let trace = log.bare("TRACE_THREAD_NAME", 5).bare("JAVA_FRAME_NAME", 5).forward(9);
    let outcome = convert(&trace, "chrome").exits(0).says("(unlinked_entry, 5 times");
    let outcome = outcome.reports("line_joined", find(&trace, "lines")).says("invalid_utf8");
    assert_eq!(outcome.names()[2..], ["two\nlines|1", "caf\u{fffd}"]);
}

#[test]
fn a_header_that_cannot_be_trusted_is_refused() {
    for (from, to) in [("ver|3", "ver|4"), ("prec|6", "prec|12"), ("pid|100", "pid|me")] {
        let key = &to[..to.find('|').unwrap()];
        slices(&replaced(&sample(100, "a"), from, to)).exits(1).says(&format!("0 has {key} "));
    }
    Sandbox::new(b"text\n").tracemill("info in.fxt --from profilo").run().exits(1).says("byte 0");
}

#[test]
fn methods_are_named_from_an_apk_a_dex_file_or_a_folder() {
    let sandbox = Sandbox::new(&sample(100, "a"));
    let (right, wrong) = (dex(DEX_ID, "[La/B;", "größe"), dex(1, "La/C;", "other"));
    fs::create_dir(sandbox.path("build")).unwrap();
    let apk = zip_of(&[("classes.dex", &wrong), ("assets/x.dex", b"?"), ("classes3.dex", &right)]);
    sandbox.write("build/app.apk", apk);
    sandbox.write("build/notes.txt", "no symbols");
    sandbox.write("right.dex", right);
    sandbox.write("wrong.dex", wrong);
    let run = |symbols: &str| {
        sandbox.tracemill(&format!("convert in.fxt -o - --to folded --symbols {symbols}")).run()
    };
    for symbols in ["build/app.apk", "build", "wrong.dex --symbols right.dex"] {
        assert_eq!(run(symbols).exits(0).text(), "a.B[]::größe;logged 1\n");
    }
    assert_eq!(run("wrong.dex").exits(0).says("names none").text(), "logged;logged 1\n");
    run("absent.apk").exits(1).says("symbols from absent.apk");
    run("build/notes.txt").exits(1).says("no whole APK or dex file");
}

fn damaged(mut bytes: Vec<u8>, place: prop::sample::Index, byte: Option<u8>) -> Vec<u8> {
    let place = place.index(bytes.len());
    match byte {
        Some(byte) => bytes[place] = byte,
        None => bytes.truncate(place),
    }
    bytes
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_cut_or_changed_byte_gives_valid_output_or_a_refusal(
        place: prop::sample::Index,
        byte in prop::option::of(prop_oneof![any::<u8>(), prop::sample::select(&b"|\n-9"[..])]),
    ) {
        let (trace, dex) = (sample(100, "größe"), dex(DEX_ID, "La/B;", "run"));
        let zip = zip_of(&[("main-1", &gzip(&trace)), ("other", &trace)]);
        let apk = zip_of(&[("classes.dex", &dex)]);
        let damaged = |bytes: &[u8]| damaged(bytes.into(), place, byte);
        for (trace, symbols) in [
            (&damaged(&trace), &dex),
            (&damaged(&zip), &dex),
            (&trace, &damaged(&dex)),
            (&trace, &damaged(&apk)),
        ] {
            let sandbox = Sandbox::new(trace);
            sandbox.write("app", symbols);
            let outcome = sandbox.tracemill("convert in.fxt -o - --to chrome --symbols app").run();
            match outcome.code {
                Some(0 | 3) => prop_assert!(outcome.json()["traceEvents"].is_array()),
                code => prop_assert!(code == Some(1) && !outcome.stderr.is_empty(), "{}", outcome.stderr),
            }
        }
    }
}
