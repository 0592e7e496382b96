//! Inputs and checks for the views that answer with figures.

use serde_json::{Value, json};
use tracemill_bench::encoder::{Encoder, EventKind};

use super::{Sandbox, list, top, trace};

/// Where [`write_fidl_build`] puts its list.
pub const IPC_LIST: &str = "out/all_fidl_json.txt";

/// What `top --json` says of a sound trace, with all rows.
#[track_caller]
pub fn view(trace: &[u8], flags: &str) -> Value {
    top(trace, &format!("--json --limit 0 {flags}")).exits(0).json()
}

/// Some columns of each row.
pub fn table(rows: &Value, keys: &[&str]) -> Value {
    list(rows)
        .iter()
        .map(|row| Value::from_iter(keys.iter().map(|&key| row[key].clone())))
        .collect()
}

/// Checks a row's percentiles against all its values, which are not negative where it matters.
#[track_caller]
pub fn assert_percentiles(row: &Value, mut values: Vec<f64>) {
    values.sort_by(f64::total_cmp);
    assert_eq!(row["exact"], values.len() <= 2048);
    for percent in [5, 25, 50, 75, 90, 95, 99] {
        let rank = (values.len() - 1) as f64 * f64::from(percent) / 100.0;
        let (below, above) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
        let (expected, found) =
            (below + (above - below) * rank.fract(), row[format!("p{percent}")].as_f64().unwrap());
        let error = if values.len() <= 2048 { 1e-9 } else { 0.00501 };
        assert!(
            (found - expected).abs() <= error * below.abs().max(above.abs()),
            "p{percent} is {found}, not {expected}"
        );
    }
}

/// A run of 50 frames. Each lasts 100 µs longer than its `layout` and `draw`, and has a `tick` of
/// the given length. All ids depend on `boot`.
pub fn frames(boot: u64, [layout, draw, tick]: [u64; 3]) -> Encoder {
    let (mut trace, thread) = (trace(), (100 * boot, 100 * boot + 1));
    trace
        .provider_info(1, "app")
        .process_name(thread.0, "app")
        .thread_name(thread.0, thread.1, "render");
    for start in (0..50).map(|frame| frame * 4_000_000) {
        let (drawing, drawn) = (start + layout, start + layout + draw);
        trace.complete(start..drawing, thread, "gfx", "layout").complete(
            drawing..drawn,
            thread,
            "gfx",
            "draw",
        );
        trace.complete(drawn..drawn + tick, thread, "gfx", "tick").complete(
            start..drawn + 100_000,
            thread,
            "gfx",
            "frame",
        );
    }
    trace
}

/// What the kernel writes when a thread sends or reads a message.
pub fn ipc_message(
    trace: &mut Encoder,
    time: u64,
    thread: (u64, u64),
    flow: EventKind,
    ordinal: u64,
) {
    trace.begin(time, thread, "kernel:ipc", "ChannelMessage").arg("ordinal", ordinal);
    trace.event(flow, time, thread, "kernel:ipc", "ChannelFlow").end(
        time,
        thread,
        "kernel:ipc",
        "ChannelMessage",
    );
}

/// A build with `demo/Echo.Say`, whose ordinal is 2^62 + 1 and which `demo/Also` composes, and
/// `demo/Echo.Stop`, one higher. A double cannot tell those apart.
pub fn write_fidl_build(sandbox: &Sandbox) {
    let method = |name, ordinal: u64, is_composed| json!({"name": name, "ordinal": (1 << 62) + ordinal, "is_composed": is_composed});
    let protocols = json!([
        {"name": "demo/Also", "methods": [method("Say", 1, true)]},
        {"name": "demo/Echo", "methods": [method("Say", 1, false), method("Stop", 2, false)]},
    ]);

    sandbox.write(
        "out/gen/demo.fidl.json",
        json!({"name": "demo", "protocol_declarations": protocols}).to_string(),
    );
    sandbox.write("out/gen/types.fidl.json", r#"{"name": "types", "protocol_declarations": []}"#);
    sandbox.write(IPC_LIST, "gen/types.fidl.json\ngen/demo.fidl.json\n");
}
