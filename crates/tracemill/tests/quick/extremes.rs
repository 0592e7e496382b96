//! Weights and times near the ends of their ranges, as a damaged digit makes them.

use crate::support::{Run, Sandbox, convert, pftrace};

#[test]
fn chrome_output_reads_back_with_any_weight() {
    for weight in [(1u64 << 63) - 1, 1 << 63, u64::MAX - 9] {
        let folded = format!("main;light 2\nmain;heavy {weight}\nmain;last 3\n");
        let chrome = convert(folded.as_bytes(), "chrome").exits(0).stdout;
        let expected = format!("main;heavy {weight}\nmain;last 3\nmain;light 2\n");
        assert_eq!(convert(&chrome, "folded").exits(0).text(), expected);
    }
}

#[test]
fn a_negative_weight_in_chrome_json_is_none_wherever_it_stands() {
    let folded = String::from_iter((0..40).map(|index| format!("main;f{index} 7000000\n")));
    let chrome =
        convert(folded.as_bytes(), "chrome").exits(0).text().replace("7000000,", "-7000000,");
    assert_eq!(convert(chrome.as_bytes(), "folded").exits(0).text(), "main;f39 7000000\n");
}

#[test]
fn a_flame_graph_refuses_a_total_that_it_cannot_draw() {
    let sandbox = Sandbox::new(b"main;a 1\nmain;b 2\n");
    sandbox.write("heavy", format!("main;a {0}\nmain;b {0}\nmain;c {0}\n", u64::MAX / 2));
    for arguments in ["convert heavy", "diff in.fxt heavy", "diff heavy in.fxt"] {
        sandbox.tracemill(&format!("{arguments} -o out.svg")).run().exits(1).says("add up to 2^63");
        assert!(!sandbox.path("out.svg").exists());
    }
}

fn two_slices(first_us: i64, second_us: i64) -> Vec<u8> {
    let slice = |ts| format!(r#"{{"name":"a","ph":"X","pid":1,"tid":1,"ts":{ts},"dur":1}}"#);
    format!("[{},{}]", slice(first_us), slice(second_us)).into()
}

#[test]
fn perfetto_refuses_a_trace_that_its_clock_cannot_span() {
    const FAR: i64 = 5_000_000_000_000_000;
    convert(&two_slices(-FAR, FAR), "perfetto").exits(1).says("span only 292 years");
    let slices = pftrace::slices(&convert(&two_slices(-FAR, 0), "perfetto").exits(0).stdout);
    let times = Vec::from_iter(slices.iter().map(|slice| (slice.start, slice.end)));
    assert_eq!(times, [0, FAR as u64 * 1000].map(|start| (start, start + 1000)));
}

#[test]
fn a_firefox_profile_ends_after_its_last_event_however_late_that_is() {
    let profile = convert(&two_slices(0, 9_223_372_036_854_774), "firefox").exits(0).json();
    let end = profile["meta"]["profilingEndTime"].as_f64().unwrap();
    assert!(end > 9_223_372_036_854.775, "{end}");
}
