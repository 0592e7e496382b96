//! Which inputs `tracemill batch` takes, what it calls their outputs, and what it reports.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use serde_json::json;
use tracemill_bench::Shape;

use crate::support::{
    Run, Sandbox, THREAD, all_kinds, convert, generated, gzip, list, table, text, trace,
};

fn small(name: &str) -> Vec<u8> {
    trace().complete(0..10, THREAD, "c", name).to_vec()
}

fn with_inputs(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(b"");
    names.iter().for_each(|name| sandbox.write(name, small(name)));
    sandbox
}

fn outputs(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    sandbox.tree(folder).into_keys().filter(|name| !name.starts_with(".tracemill/")).collect()
}

#[test]
fn each_output_is_what_convert_writes() {
    let sandbox = Sandbox::new(b"");
    let inputs = Vec::from_iter(
        all_kinds()
            .map(|kind| (format!("{kind}/run.{}", kind.extension()), generated(kind, 20_000).0)),
    );
    inputs.iter().for_each(|(name, trace)| sandbox.write(&format!("in/{name}"), trace));
    sandbox
        .tracemill("batch in -o out --to chrome,folded --to chrome")
        .run()
        .exits(0)
        .says("28 outputs written");
    for (name, trace) in inputs {
        for (format, ending) in [("chrome", "json"), ("folded", "folded")] {
            assert!(
                sandbox.read(&format!("out/{name}.{ending}")) == convert(&trace, format).stdout,
                "{name}"
            );
        }
    }
}

#[test]
fn a_bad_file_stops_no_other_and_the_report_and_status_say_so() {
    let sandbox = with_inputs(&["in/a.fxt", "in/.hidden/z.fxt"]);
    let whole = [small("one"), small("two")].concat();
    sandbox.write("in/b.fxt", &whole[..whole.len() - 3]);
    sandbox.write("in/notes/c.txt", "Minutes of the meeting.");
    symlink("an editor's lock", sandbox.path("in/.#a.fxt")).unwrap();
    let batch = |flags: &str| {
        sandbox.tracemill(&format!("batch in -o out --to chrome --report - {flags}")).run()
    };
    batch("--quiet").exits(3).says("in/b.fxt: damage");
    batch("--allow-damage").exits(0);

    sandbox.write("in/d.fxt", "Not a trace, whatever its name says.");
    symlink("gone", sandbox.path("in/e.fxt")).unwrap();
    sandbox.write("in/f.fxt.gz", gzip(&small("f")));
    let report = batch("--allow-damage")
        .exits(1)
        .says("in/d.fxt: unknown format")
        .says("2 sound, 1 damaged, 2 failed, 1 skipped")
        .json_lines();
    let expected = json!([
        ["in/a.fxt", "ok", "fxt"],
        ["in/b.fxt", "damaged", "fxt"],
        ["in/d.fxt", "failed", null],
        ["in/e.fxt", "failed", null],
        ["in/f.fxt.gz", "ok", "fxt"],
        ["in/notes/c.txt", "skipped", null],
    ]);
    assert_eq!(table(&report, &["input", "status", "format"]), expected);
    assert_eq!(
        json!([report[1]["size"], report[1]["losses"][0]["name"]]),
        json!([whole.len() - 3, "cut_off"])
    );
    assert!(
        text(&report[3]["error"]).contains("No such file")
            && report[4]["seconds"].as_f64() > Some(0.0)
    );
    for (line, status) in [(1, "current"), (4, "written")] {
        let output = &report[line]["outputs"][0];
        assert_eq!(
            json!([output["status"], output["size"]]),
            json!([status, sandbox.read(&text(&output["path"])).len()])
        );
    }
    assert_eq!(outputs(&sandbox, "out"), ["a.fxt.json", "b.fxt.json", "f.fxt.gz.json"]);
    assert!(!sandbox.path("out/notes").exists());
    sandbox
        .tracemill("batch in/notes/c.txt -o out --to chrome")
        .run()
        .exits(1)
        .says("unknown format");
    sandbox.tracemill("batch in/notes -o out --to chrome").run().exits(1).says("no trace among");
}

#[test]
fn the_tree_is_mirrored_from_its_root() {
    let sandbox = with_inputs(&["in/a/t.fxt", "in/b/t.fxt"]);
    let cases: [(&str, &[&str]); 5] = [
        ("in/a", &["t.fxt.svg"]),
        ("in/a in/b/../b/t.fxt ./in/a/t.fxt", &["in/a/t.fxt.svg", "in/b/t.fxt.svg"]),
        ("in/a --root in", &["a/t.fxt.svg"]),
        ("-", &["in/a/t.fxt.svg", "in/b/t.fxt.svg"]),
        ("in --compress gzip", &["a/t.fxt.svg.gz", "b/t.fxt.svg.gz"]),
    ];
    for (number, (inputs, expected)) in cases.into_iter().enumerate() {
        let mut batch = sandbox.tracemill(&format!("batch {inputs} -o {number} --to flamegraph"));
        batch.run_piped(b"\xef\xbb\xbfin/a/t.fxt\r\n\r\nin/b").exits(0);
        assert_eq!(outputs(&sandbox, &number.to_string()), expected);
    }
    let mut from_elsewhere = sandbox.tracemill("batch - -o . --to flamegraph");
    from_elsewhere
        .current_dir(sandbox.path("0"))
        .run_piped(b"../in/a/t.fxt\0../in/b/t.fxt\0")
        .exits(0);
    assert_eq!(outputs(&sandbox, "0"), ["a/t.fxt.svg", "b/t.fxt.svg", "t.fxt.svg"]);
    sandbox
        .tracemill("batch in/a in/b --root in/a -o x --to chrome")
        .run()
        .exits(1)
        .says("not below");
    sandbox
        .tracemill("batch in/a/t.fxt /no/such.fxt -o x --to folded")
        .run()
        .exits(1)
        .says("No such file");
    assert_eq!(outputs(&sandbox, "x"), ["in/a/t.fxt.folded", "t.fxt.json"]);
}

#[test]
fn no_two_outputs_have_one_name_and_none_replaces_an_input() {
    let long = "n".repeat(250);
    let names = [
        "a",
        "a.firefox",
        "a.fxt",
        "a.cpuprofile",
        "b",
        "b.json/c",
        &format!("{long}1"),
        &format!("{long}2"),
        "d",
        "d.json",
    ];
    let sandbox = with_inputs(&names);
    let arguments =
        format!("batch {} -o . --to chrome,firefox,fuchsia-json --report -", names.join(" "));
    let report = sandbox.tracemill(&arguments).run().exits(0).json_lines();
    let paths = BTreeSet::from_iter(
        list(&report)
            .iter()
            .flat_map(|line| list(&line["outputs"]))
            .map(|output| text(&output["path"])),
    );
    assert_eq!(paths.len(), 3 * names.len());
    assert!(names.iter().all(|name| sandbox.read(name) == small(name)));
}

#[test]
fn a_batch_never_takes_its_own_outputs_for_inputs() {
    let sandbox = with_inputs(&["in/a.fxt"]);
    for _ in 0..2 {
        sandbox
            .tracemill("batch in -o in/out --to chrome --report in/report.jsonl")
            .run()
            .exits(0)
            .says("1 input:");
    }
    sandbox.tracemill("batch in -o in/. --to chrome").run().exits(1).says("also the output folder");
    sandbox
        .tracemill("batch in/a.fxt -o out --to chrome --report in/a.fxt")
        .run()
        .exits(1)
        .says("it is an input");
}

#[test]
fn metrics_and_pages_are_among_the_formats_and_one_that_fails_spares_the_others() {
    let sandbox = with_inputs(&["in/a", "in/b"]);
    let arguments = "batch in -o out --to fuchsiaperf,html --test-suite fuchsia.a --metric Slice/in/a/Max --report -";
    let report = sandbox.tracemill(arguments).run().exits(1).says("has no metric").json_lines();
    assert_eq!(
        table(&report[1]["outputs"], &["format", "status"]),
        json!([["fuchsiaperf", "failed"], ["html", "written"]])
    );
    assert_eq!(outputs(&sandbox, "out"), ["a.fuchsiaperf.json", "a.html", "b.html"]);
}

#[test]
fn shards_cover_each_input_once_and_keep_theirs_as_others_come() {
    let sandbox = Sandbox::new(b"");
    let shares = |count: usize| {
        (0..count).for_each(|number| {
            sandbox.write(&format!("in/{}/{number}.fxt", number % 7), small("n"))
        });
        [1, 2, 3].map(|shard| {
            let report = sandbox
                .tracemill(&format!("batch in -o out --to folded --shard {shard}/3 --report -"))
                .run()
                .exits(0);
            BTreeSet::from_iter(list(&report.json_lines()).iter().map(|line| text(&line["input"])))
        })
    };
    let (before, after) = (shares(60), shares(90));
    assert!(
        before
            .iter()
            .zip(&after)
            .all(|(before, after)| before.len() > 10 && before.is_subset(after))
    );
    assert_eq!((after.iter().flatten().count(), outputs(&sandbox, "out").len()), (90, 90));
    for shard in ["0/3", "4/3", "3", "1/0"] {
        sandbox
            .tracemill(&format!("batch in -o out --to folded --shard {shard}"))
            .run()
            .exits(2)
            .says("K/N");
    }
}

#[test]
fn a_large_file_among_small_ones_comes_out_the_same() {
    let (sandbox, large) =
        (with_inputs(&["in/a.fxt", "in/z.fxt"]), generated(Shape::Strings, 17 << 20).0);
    sandbox.write("in/m.fxt", &large);
    sandbox
        .tracemill("batch in -o out --to folded --threads 3 --memory 130M")
        .run()
        .exits(0)
        .says("3 outputs written");
    assert!(sandbox.read("out/m.fxt.folded") == convert(&large, "folded").stdout);
}

#[test]
fn outputs_do_not_multiply_through_lists_links_or_other_batches() {
    let sandbox = with_inputs(&["in/below/a.fxt"]);
    std::fs::create_dir_all(sandbox.path("out/below")).unwrap();
    symlink("../out/below", sandbox.path("in/latest.d")).unwrap();
    for _ in 0..3 {
        for folder in ["out", "in/one", "in/two"] {
            sandbox
                .tracemill(&format!("batch in -o {folder} --to fxt"))
                .run()
                .exits(0)
                .says("1 sound");
        }
    }
    for _ in 0..3 {
        let list = Vec::from_iter(
            sandbox.tree("in/below").into_keys().map(|name| format!("in/below/{name}")),
        )
        .join("\n");
        sandbox
            .tracemill("batch - -o . --to fxt")
            .run_piped(list.as_bytes())
            .exits(0)
            .says("1 sound");
    }
    sandbox.tracemill("batch out -o again --to folded").run().exits(0).says("1 sound");
}

#[test]
fn neither_a_report_nor_a_link_leads_it_to_replace_a_trace_or_an_output() {
    let sandbox = with_inputs(&["in/a.fxt", "in/b.fxt"]);
    sandbox.tracemill("batch in -o out --to folded").run().exits(0);
    for flags in ["in/a.fxt", "in/a.fxt --shard 1/2", "in/a.fxt --shard 2/2", "out/a.fxt.folded"] {
        sandbox
            .tracemill(&format!("batch in -o out --to folded --report {flags}"))
            .run()
            .exits(1)
            .says("choose another name");
    }
    symlink("../in/b.fxt", sandbox.path("out/a.fxt.json")).unwrap();
    sandbox.tracemill("batch in -o out --to chrome").run().exits(1).says("no plain file");
    assert!(["in/a.fxt", "in/b.fxt"].iter().all(|name| sandbox.read(name) == small(name)));
}

#[test]
fn what_was_a_trace_last_night_is_not_skipped_tonight_and_a_jitdump_is() {
    let sandbox = with_inputs(&["in/run.log"]);
    sandbox.write("in/jit-7.dump", b"DTiJ\x01\0\0\0");
    symlink("gone", sandbox.path("in/latest.txt")).unwrap();
    sandbox.tracemill("batch in -o out --to folded").run().exits(0).says("2 skipped");
    assert_eq!(sandbox.tree("out").len(), 2, "one output and its stamp");
    sandbox.write("in/run.log", "");
    sandbox.tracemill("batch in -o out --to folded").run().exits(1).says("1 failed");
}
