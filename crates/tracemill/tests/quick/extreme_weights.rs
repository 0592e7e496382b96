//! Weights near the top of their range, as a damaged digit makes them.

use crate::support::{Run, Sandbox, convert};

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
