//! The forms that `perf script` prints.

use serde_json::{Value, json};

use crate::support::{Outcome, Profile, convert, info, list, text, top, top_weights};

const STACK: &str = "\t  401010 leaf+0x10 (/bin/app)\n\t  402020 main+0x20 (/bin/app)\n\n";

fn folded(script: &str) -> Outcome {
    convert(script.as_bytes(), "folded").exits(0)
}

fn top_json(script: &str, flags: &str) -> Value {
    top(script.as_bytes(), &format!("--json --limit 0 {flags}")).exits(0).json()
}

/// The pid, tid and name of each thread.
fn threads(script: &str) -> Value {
    let info = info(script.as_bytes());
    list(&info["threads"]).iter().map(|it| json!([it["pid"], it["tid"], it["name"]])).collect()
}

/// One sample of these frames, the leaf first.
fn sample(frames: &[&str]) -> String {
    let lines = frames.iter().map(|frame| format!("\t{frame}\n"));
    format!("app 7 1.000000: cycles:\n{}\n", String::from_iter(lines))
}

fn firefox(script: &str) -> Profile {
    Profile::parse(&convert(script.as_bytes(), "firefox").exits(0).stdout)
}

#[test]
fn any_command_goes_with_any_fields() {
    let commands = ["app", "worker 1", "io 12/34 [5]:", "dd", "42", "a 1 b:", "C2 [001]", "größe"];
    // The fields, and the pid, time, unit and weight that they give.
    let forms = [
        (
            " 4711   719.197851:    1001001 cpu-clock: ",
            4711,
            Some(719_197_851_000u64),
            "ns",
            1_001_001,
        ),
        (
            "  900/4711  [003] 719.197851556:         12 cycles:uppp:",
            900,
            Some(719_197_851_556),
            "events",
            12,
        ),
        (
            " 4711 [003]     2.500000: cpu-clock/freq=499/: ",
            4711,
            Some(2_500_000_000),
            "samples",
            1,
        ),
        (" 4711 U     2.500000:        250 task-clock:u: ", 4711, Some(2_500_000_000), "ns", 250),
        (" 4711     2.500000: ", 4711, Some(2_500_000_000), "samples", 1),
        (" 4711     2.500000:         30 ", 4711, Some(2_500_000_000), "events", 30),
        (
            " 4711 [000] 2.500000: sched:sched_switch: prev_pid=1 ==> at 3.000000: x",
            4711,
            Some(2_500_000_000),
            "samples",
            1,
        ),
        (" 4711 cpu-clock: ", 4711, None, "samples", 1),
        (" 4711        500 cpu-clock: ", 4711, None, "ns", 500),
        ("  900/4711  [001] cycles:", 900, None, "samples", 1),
        (" 4711 ", 4711, None, "samples", 1),
        (" 4711        500 ", 4711, None, "events", 500),
    ];
    for (fields, pid, time, unit, weight) in forms {
        for command in commands {
            // With neither a time nor an event, this reads as a thread and its event.
            if command == "a 1 b:" && !fields.contains(':') {
                continue;
            }
            let script = format!("{command}{fields}\n{STACK}");
            let (info, top) = (info(script.as_bytes()), top_json(&script, ""));
            assert_eq!(threads(&script), json!([[pid, 4711, command]]), "{script}");
            assert_eq!(info["start_ns"].as_u64(), time, "{script}");
            assert_eq!([&top["unit"], &top["total"]], [&json!(unit), &json!(weight)], "{script}");
            assert_eq!(info["losses"], json!([]), "{script}");
        }
    }
}

#[test]
fn a_thread_that_has_exited_and_the_idle_task_are_threads() {
    let script = format!(
        ":-1    -1 [000] 1.000000: cycles:\n{STACK}swapper     0 [001] 1.000001: cycles:\n{STACK}"
    );
    assert_eq!(threads(&script), json!([[0, 0, "swapper"], [u32::MAX, u32::MAX, ":-1"]]));
}

#[test]
fn samples_without_a_call_graph_have_one_frame_or_none() {
    let script = "           forky 16268   726.194194:          3 cycles:      7efea3ebd2f7 memcpy+0x7 (/lib/libc.so.6)
              dd 16269   726.194195:          5 cycles:            400570 main+0x7 (/bin/dd)
  dd.c:15
  fourteen bytes 16270   726.194196:          7 cycles:  ffffffff9b201293 [unknown] ([unknown])
              dd 16269   726.194197:         11 cycles: \n";
    assert_eq!(
        folded(script).says_nothing().text(),
        "dd;(no stack) 11\ndd;main 5\nforky;memcpy 3\nfourteen_bytes;[unknown] 7\n"
    );
    // The address is no period.
    let minimal = "              dd 16269   726.194195:            400570 main\n";
    assert_eq!(folded(minimal).text(), "dd;main 1\n");
}

#[test]
fn indents_line_ends_and_blank_lines_do_not_matter() {
    for header in ["dd 7 1.000000: cycles:", "dd 7 cycles:"] {
        let clean = format!("{header}\n{STACK}").repeat(2);
        let variants = [
            clean.replace('\t', "        "),
            clean.replace("\t  ", ""),
            clean.replace('\n', "\r\n"),
            clean.replace("\n\n", "\n"),
            clean.replace('\n', "\n\n"),
            clean.replace('\n', "  \n"),
            clean.trim_end().into(),
            clean[..clean.len() - 1].into(),
            format!("\u{feff}{clean}"),
            format!("# ========\n# cmdline : perf record 1 2.000000: x\n#\n{clean}# the end"),
        ];
        for script in variants {
            assert_eq!(folded(&script).says_nothing().text(), "dd;main;leaf 2\n", "{script:?}");
        }
    }
}

#[test]
fn symbols_and_objects_stay_whole() {
    // The line, its symbol, and its object's file.
    let frames = [
        (
            "1 f(int, char (*)(int)) const+0x1f (/a/b.so)",
            "f(int, char (*)(int)) const",
            Some("b.so"),
        ),
        ("1 f (/Program Files (x86)/my [1] lib.so)", "f", Some("my [1] lib.so")),
        ("1 f+0x1 (/a/odd) (name.so)", "f", Some("odd) (name.so")),
        ("1 f (/a/gone.so (deleted))", "f", Some("gone.so (deleted)")),
        ("1 _start+0xffff018fd5dce000 (/a/ld.so)", "_start", Some("ld.so")),
        ("1 say \"a;b\" 'c' (/a/b.so)", "say \"a;b\" 'c'", Some("b.so")),
        ("1 xdp+0xb80 (bpf_prog_2b95_xdp)", "xdp", Some("bpf_prog_2b95_xdp")),
        ("1 xdp (bpf_prog_2b95_xdp)", "xdp", Some("bpf_prog_2b95_xdp")),
        ("1 [unknown] ([vdso])", "[unknown]", Some("[vdso]")),
        ("1 [unknown] ([unknown])", "[unknown]", None),
        ("1 (/a/b.so)", "[unknown]", Some("b.so")),
        ("1 Table::operator()", "Table::operator()", None),
        ("1 Ion: f (/a/app.js:3:1)", "Ion: f (/a/app.js:3:1)", None),
        ("1 call<void (int, int)>+0x8", "call<void (int, int)>", None),
    ];
    for (line, symbol, object) in frames {
        let script = sample(&[line]);
        assert_eq!(Vec::from_iter(top_weights(&top_json(&script, "")).keys()), [symbol], "{line}");
        let libraries =
            Vec::from_iter(list(&firefox(&script).0["libs"]).iter().map(|it| text(&it["name"])));
        assert_eq!(libraries, Vec::from_iter(object), "{line}");
    }
}

#[test]
fn the_object_gives_the_category() {
    let frames = [
        ("1 f (/a/b.so)", "User"),
        ("1 JS:*f /a.js:1:1 (/a/b.so)", "User"),
        ("1 f ([kernel.kallsyms])", "Kernel"),
        ("1 f (/boot/vmlinux-5.4)", "Kernel"),
        ("1 f (/lib/modules/mlx5.ko.xz)", "Kernel"),
        ("1 f (bpf_prog_2b95_f)", "Kernel"),
        ("ffffffffc09ace93 f ([nvidia])", "Kernel"),
        ("1 JS:*f /a.js:1:1+0x2c (/tmp/perf-7.map)", "Turbofan"),
        ("1 JS:sum-0-liftoff+0x2c (/a/jitted-7-12.so)", "Liftoff (wasm)"),
    ];
    for (line, category) in frames {
        let weights = top_weights(&top_json(&sample(&[line]), "--by-category"));
        assert_eq!(Vec::from_iter(weights.keys()), [category], "{line}");
    }
}

#[test]
fn a_function_is_one_however_often_it_is_compiled_or_inlined() {
    let script = [
        sample(&["1 JS:*f (/a/jitted-7-1.so)"]),
        sample(&["1 JS:*f (/a/jitted-7-2.so)"]),
        sample(&["5 g+0x1 (inlined)", "5 main+0x1 (/a/app)"]),
        sample(&["9 g+0x1 (/a/app)", "5 main+0x1 (/a/app)"]),
    ];
    assert_eq!(top_json(&script.concat(), "")["function_count"], 3);
}

#[test]
fn source_lines_belong_to_the_frame_before_them() {
    let script = "app 7 1.000000: cycles:
\t  5 inner+0x1
  inner.h:12 (inlined)
\t  5 main+0x1 (/a/app)
  main.c:30
\t  9 _start+0x1 (/a/app)
  :0
\t  ffffffff81000000 entry+0x1 ([kernel.kallsyms])
  [kernel.kallsyms][ffffffff81000000]
";
    assert_eq!(folded(script).says_nothing().text(), "app;entry;_start;main;inner 1\n");
    let top = top_json(script, "--lines");
    let line = &top["lines"][0];
    assert_eq!(json!([line["name"], line["file"], line["line"]]), json!(["inner", "inner.h", 12]));
    let files = list(&top["functions"]).iter().filter_map(|function| function["file"].as_str());
    assert_eq!(Vec::from_iter(files), ["inner.h", "main.c"]);
}

#[test]
fn events_are_chosen_and_never_summed() {
    let line = |period, event| format!("app 7 1.000000: {period:10} {event}:\n{STACK}");
    // The last event first comes several chunks in.
    let script =
        [line(5, "page-faults"), line(70, "cycles:u"), line(9, "cycles")].concat().repeat(5000)
            + &line(1000, "cpu-clock/freq=99/");
    let total = |flags| {
        let top = top_json(&script, flags);
        json!([top["total"], top["unit"]])
    };
    assert_eq!(total(""), json!([25_000, "events"]));
    assert_eq!(total("--event cycles"), json!([45_000, "events"]));
    assert_eq!(total("--event cycles:u"), json!([350_000, "events"]));
    assert_eq!(total("--event cpu-clock"), json!([1000, "ns"]));
    let others = r#""cycles:u", "cycles", "cpu-clock/freq=99/""#;
    folded(&script).says(r#"this shows "page-faults""#).says(others);
    top(script.as_bytes(), "--event misses").exits(1).says(r#"no event "misses""#).says(others);
}

#[test]
fn samples_without_times_lie_end_to_end() {
    let samples =
        (0..20_000).map(|index| format!("app 7 {:10} cpu-clock:\n{STACK}", 1000 + index % 2 * 500));
    let outcome =
        convert(String::from_iter(samples).as_bytes(), "firefox").exits(0).says("laid end to end");
    let profile = Profile::parse(&outcome.stdout);
    let samples = profile.samples(profile.thread("app"));
    assert_eq!(samples.len(), 20_000);
    assert!(samples.windows(2).all(|pair| pair[0].time + pair[0].weight == pair[1].time));
}

#[test]
fn a_thread_has_its_last_name_and_a_stack_the_name_of_its_time() {
    let named = |name| format!("{name} 7 1.000000: cycles:\n{STACK}").repeat(10_000);
    let script = named("a long name") + &named("short");
    assert_eq!(threads(&script), json!([[7, 7, "short"]]));
    assert_eq!(folded(&script).text(), "a_long_name;main;leaf 10000\nshort;main;leaf 10000\n");
}

#[test]
fn side_events_give_processes_and_lost_records() {
    let script = format!(
        "perf-exec     0     0.000000: PERF_RECORD_COMM: perf-exec:7/7
app 7 1.000000: PERF_RECORD_MMAP2 7/7: [0x5000(0x2000) @ 0x2000 fe:00 1 2]: r-xp /bin/app
app 7 1.000001: PERF_RECORD_FORK(7:8):(7:7)
io 1/2: 9 1.000002: PERF_RECORD_COMM: io 1/2::7/9
app 8 1.000003: cycles:\n{STACK}PERF_RECORD_FINISHED_ROUND
app 8 1.000004: PERF_RECORD_SWITCH OUT preempt
app 7 1.000005: PERF_RECORD_LOST lost 11
io 1/2: 9 1.000006: cycles:\n{STACK}app 7 1.000007: PERF_RECORD_FORK(8:8):(7:7)
again 8 1.000008: cycles:\n{STACK}"
    );
    assert_eq!(threads(&script), json!([[7, 8, "app"], [7, 9, "io 1/2:"], [8, 8, "again"]]));
    let losses = &info(script.as_bytes())["losses"];
    assert_eq!(json!([list(losses).len(), losses[0]["count"]]), json!([1, 11]));
}

#[test]
fn folded_stacks_spell_names_as_flame_graph_tools_do() {
    let frames = [
        ("ns::f(int) const (/a/b.so)", "ns::f"),
        ("std::function<int (int)>::operator() (/a/b.so)", "std::function<int (int)>::operator"),
        ("(anonymous namespace)::f(int) (/a/b.so)", "(anonymous namespace)::f"),
        ("Ptr::operator->() (/a/b.so)", "Ptr::operator->"),
        ("net/http.(*Client).Do (/a/b.so)", "net/http.(*Client).Do"),
        ("[unknown] (/a/b.so)", "[b.so]"),
        ("[unknown] ([unknown])", "[unknown]"),
        ("_$LT$a..B$u20$as$u20$c..D$GT$::f::h0123456789abcdef (/a/b.so)", "<a::B as c::D>::f"),
        ("La/B;::f->La/C;::g->LD;::h (/tmp/perf-7.map)", "a/B:::f;a/C:::g_[i];LD:::h_[i]"),
        ("LazyCompile:*f /a/b.js:1 (/tmp/perf-7.map)", "LazyCompile:*f /a/b.js:1"),
        ("JS:*f /(shop)/b.js:1:1 (/tmp/perf-7.map)", "JS:*f /(shop)/b.js:1:1"),
        ("RegExp:\"a->b\" (/tmp/perf-7.map)", "RegExp:\"a->b\""),
    ];
    for (line, spelled) in frames {
        assert_eq!(folded(&sample(&[&format!("1 {line}")])).text(), format!("app;{spelled} 1\n"));
    }
}

#[test]
fn a_command_may_look_like_a_time_or_a_comment() {
    for command in ["v 1.234: x", "# one"] {
        let script = format!("{command} 8 10.000002: 1000 cpu-clock: \n{STACK}");
        assert_eq!(threads(&script), json!([[8, 8, command]]));
        assert_eq!(top_json(&script, "")["total"], 1000);
    }
}

#[test]
fn other_fields_on_the_line_are_no_part_of_its_frame() {
    let frame = "     562197397135 work+0xc (/bin/app)";
    let around = [
        ("                0", ""),
        ("     7f21a0001000 [unknown] (//anon)", ""),
        ("       1e05080021 |OP N/A|LVL N/A or N/A|BLK  N/A", ""),
        (" prev_pid=7 ==> next_pid=8", ""),
        ("", " ilen: 3 insn: 48 01 c2"),
        ("", " ABI:2    AX:0x1 "),
        ("", "        12345000 4K"),
    ];
    for (before, after) in around {
        let line = format!("app 7 1.000000:          5 cycles: {before}{frame}{after}\n");
        assert_eq!(folded(&line).text(), "app;work 5\n", "{line}");
    }
}

#[test]
fn an_offset_in_the_object_is_no_part_of_its_name() {
    let frames =
        ["10 f+0x1 (/bin/app+0x10)", "11 f (/bin/app+0x11)", "21 [unknown] (/bin/app+0x21)"];
    let script = String::from_iter(frames.map(|frame| sample(&[frame])));
    assert_eq!(list(&top_json(&script, "")["functions"]).len(), 2);
    assert_eq!(folded(&script).text(), "app;[app] 1\napp;f 2\n");
}
