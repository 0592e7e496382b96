//! The page of `tracemill report`, as a user works it in Chromium.

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, TRACEMILL, frames, list, table, text, view};

const HOSTILE: &str = "</script><b>x";

fn run(draw: u64) -> Vec<u8> {
    let mut trace = frames(1, [1_000_000, draw, 0]);
    trace.process_name(7, "<img src=x>").complete(150_000_000..190_000_000, (7, 8), "c", HOSTILE);
    trace.complete(150_000_000..150_000_100, (7, 8), "c", "<!--").provider_event(1, 0).to_vec()
}

#[test]
fn it_sorts_zooms_and_gives_the_command_for_a_range() {
    let sandbox = Sandbox::new(&run(1_000_000));
    sandbox.write("it's.fxt", run(1_500_000));
    sandbox.tracemill("report it's.fxt --base in.fxt -o report.html").run().exits(0);
    let seen = crate::node(&sandbox, "report", "use.mjs").arg("report.html").run().exits(0).json();
    assert_eq!(
        json!([seen["requests"], seen["errors"], seen["foreignElements"]]),
        json!([[], [], 0])
    );
    assert_eq!(seen["processes"], json!(["app [100]", "<img src=x> [7]"]));
    assert!(text(&seen["summary"]).contains("Warning: a buffer filled up"));
    let change = json!(["slower", "+50.0%", "50.00 ms", "75.00 ms", "-", "slice self", "draw"]);
    assert!(list(&seen["changes"])[..5].contains(&change), "{}", seen["changes"]);

    assert_eq!(seen["bySelf"], json!(["draw", "layout", HOSTILE, "frame", "<!--", "tick"]));
    assert_eq!(seen["byTotal"], json!(["frame", "draw", "layout", HOSTILE, "<!--", "tick"]));
    assert_eq!(seen["byTotalRising"], json!(["tick", "<!--", HOSTILE, "layout", "draw", "frame"]));

    // Percentages of the width: 130, 40, 75 and 50 of 170 ms, and then of 130.
    assert_eq!(
        seen["boxes"],
        json!([["all threads", 100], ["frame", 76], [HOSTILE, 24], ["draw", 44], ["layout", 29]])
    );
    assert_eq!(
        seen["zoomed"],
        json!([["all threads", 100], ["frame", 100], ["draw", 58], ["layout", 38]])
    );
    assert_eq!(json!([seen["reset"], seen["highlighted"]]), json!([seen["boxes"], ["layout"]]));

    let cut = |command: &Value| {
        let command = text(command).replacen("tracemill", TRACEMILL, 1).replace(".pftrace", ".fxt");
        sandbox.command("sh").args(["-c", &command]).run().exits(0);
        table(&view(&sandbox.read("window.fxt"), "--slowest")["slices"], &["name", "count"])
    };
    // The drag goes from 50% to 97.5% of 198.6 ms, where frames 25 to 47 are whole.
    assert_eq!(list(&cut(&seen["dragged"]))[..2], [json!([HOSTILE, 1]), json!(["frame", 23])]);
    assert_eq!(cut(&seen["narrowed"]), json!([[HOSTILE, 1], ["<!--", 1]]));
    assert!(text(&seen["typed"]).contains("--start @0.01s --end @0.0255s"), "{}", seen["typed"]);
    assert!(
        text(&seen["longest"]).contains("--start @0.145999999s --end @0.194000001s"),
        "{}",
        seen["longest"]
    );
}
