//! What `tracemill diff` reports, and in which forms.

use serde_json::{Value, json};
use tracemill_bench::Format;
use tracemill_bench::encoder::ThreadState;

use crate::support::{
    IDLE_WEIGHT, Outcome, Run, Sandbox, THREAD, frames, generated, list, table, trace,
};

const USUAL: [u64; 3] = [1_000_000, 1_000_000, 100];

fn diff(base: &[u8], new: &[u8], flags: &str) -> (Outcome, Sandbox) {
    let sandbox = Sandbox::new(base);
    sandbox.write("new.fxt", new);
    (sandbox.tracemill(&format!("diff in.fxt new.fxt --limit 0 {flags}")).run(), sandbox)
}

/// Those that count, sorted.
fn changes(base: &[u8], new: &[u8]) -> Value {
    let diff = diff(base, new, "--json").0.exits(0).json();
    let mut rows =
        list(&table(&diff["changes"], &["subject", "name", "measure", "base", "new", "verdict"]))
            .to_vec();
    rows.retain(|row| row[5] != "noise");
    rows.sort_by_key(Value::to_string);
    rows.into()
}

#[test]
fn self_and_total_time_and_percentiles_change_under_names_whatever_the_ids() {
    let found =
        changes(frames(1, USUAL).as_bytes(), frames(2, [800_000, 1_300_000, 100]).as_bytes());
    let expected = json!([
        ["all", "", "total", 105e6, 110e6, "slower"],
        ["process", "app", "total", 105e6, 110e6, "slower"],
        ["slice", "draw", "p50", 1e6, 1.3e6, "slower"],
        ["slice", "draw", "self", 50e6, 65e6, "slower"],
        ["slice", "draw", "total", 50e6, 65e6, "slower"],
        ["slice", "frame", "p50", 2.1e6, 2.2e6, "slower"],
        ["slice", "frame", "total", 105e6, 110e6, "slower"],
        ["slice", "layout", "p50", 1e6, 0.8e6, "faster"],
        ["slice", "layout", "self", 50e6, 40e6, "faster"],
        ["slice", "layout", "total", 50e6, 40e6, "faster"],
        ["thread", "render", "total", 105e6, 110e6, "slower"],
    ]);
    assert_eq!(found, expected);
    assert_eq!(changes(frames(1, USUAL).as_bytes(), frames(2, USUAL).as_bytes()), json!([]));
}

#[test]
fn cpu_time_adds_up_over_threads_of_one_name() {
    let run = |first: u64, length: u64| {
        let mut trace = trace();
        trace.process_name(first, "app").thread_name(first, first + 1, "pool").thread_name(
            first,
            first + 2,
            "pool",
        );
        for turn in 0..3 {
            trace.switch(turn * length, 0, ThreadState::Blocked, first + turn, first + turn + 1);
        }
        trace.arg("incoming_weight", IDLE_WEIGHT).to_vec()
    };
    let expected = [("all", ""), ("process", "app"), ("thread", "pool")]
        .map(|(subject, name)| json!([subject, name, "cpu", 200.0, 300.0, "slower"]));
    assert_eq!(changes(&run(10, 100), &run(70, 150)), json!(expected));
}

#[test]
fn a_selection_by_name_compares_no_cpu_time_and_must_find_something() {
    let [base, new] = [1, 2].map(|factor| {
        frames(1, USUAL).switch(0, 0, 3, 5, 101).switch(factor * 90_000_000, 0, 3, 101, 5).to_vec()
    });
    diff(&base, &new, "--fail-above 5").0.exits(4);
    diff(&base, &new, "--fail-above 5 --name draw").0.exits(0);
    diff(&base, &new, "--fail-above 5 --name drwa").0.exits(1).says("check any selection");
}

#[test]
fn counts_and_new_names_are_reported() {
    let run = |retries: u64, name: &str| {
        let mut trace = frames(1, USUAL);
        (0..retries).for_each(|retry| {
            _ = trace.complete(retry * 2_000_000..(retry + 1) * 2_000_000, THREAD, "c", "retry")
        });
        trace.complete(0..9_000_000, (10, 12), "c", name).to_vec()
    };
    let found = changes(&run(10, "old"), &run(20, "renamed"));
    for row in [
        json!(["slice", "retry", "count", 10.0, 20.0, "more"]),
        json!(["slice", "old", "self", 9e6, 0.0, "removed"]),
        json!(["slice", "renamed", "self", 0.0, 9e6, "added"]),
    ] {
        assert!(list(&found).contains(&row), "no {row} in {found}");
    }
}

#[test]
fn samples_must_differ_by_more_than_chance() {
    let of = |base: u64, new: u64| {
        let [base, new] = [base, new].map(|count| format!("main;work {count}\nmain;rest 900000\n"));
        let diff =
            diff(base.as_bytes(), new.as_bytes(), "--json --noise-floor 0").0.exits(0).json();
        list(&diff["changes"]).iter().find(|row| row["name"] == "work").unwrap()["verdict"].clone()
    };
    assert_eq!([of(100, 110), of(10_000, 11_000)], ["noise", "slower"]);
}

#[test]
fn different_units_are_refused() {
    let slices = frames(1, USUAL).to_vec();
    diff(&slices, b"main;work 10\n", "")
        .0
        .exits(1)
        .says("samples weighed in samples")
        .says("slices in ns");
    diff(&slices, trace().as_bytes(), "--fail-above 5")
        .0
        .exits(1)
        .says("no samples or whole slices");
    diff(trace().as_bytes(), trace().as_bytes(), "--fail-above 5").0.exits(1).says("to compare");
    let [cycles, precise, instructions] = ["cycles", "cycles:pp", "instructions"]
        .map(|event| format!("app 1 1.000000: 500 {event}:\n\t 10 f (/a)\n\n"));
    diff(cycles.as_bytes(), instructions.as_bytes(), "").0.exits(1).says("\"instructions\"");
    diff(cycles.as_bytes(), precise.as_bytes(), "").0.exits(0);
    let wall = String::from_utf8(generated(Format::StackprofJson, 20_000).0).unwrap();
    diff(wall.as_bytes(), wall.replace("\"wall\"", "\"cpu\"").as_bytes(), "")
        .0
        .exits(1)
        .says("samples of \"cpu\"");
}

#[test]
fn names_stay_text_in_every_form() {
    let run = |length: u64| {
        let mut trace = trace();
        trace.complete(0..length, THREAD, "c", "a|b`<img>\n\x1b;1 2").complete(
            0..length,
            (10, 12),
            "c",
            "@all [x](y)",
        );
        trace.to_vec()
    };
    let (shown, sandbox) = diff(&run(100), &run(150), "-o d.md -o d.svg -o d.json");
    assert!(shown.exits(0).text().contains(r"a|b`<img>\n\u{1b};1 2"));
    let markdown = sandbox.text("d.md");
    assert!(
        markdown
            .lines()
            .filter(|line| line.starts_with('|'))
            .all(|line| line.matches('|').count() == 8)
    );
    assert!(
        markdown.contains("| slower | +50.0% | 100 ns | 150 ns | - | slice self | `@all [x](y)` |")
    );
    assert!(markdown.contains("<code>a&#124;b&#96;&#60;img&#62;") && !markdown.contains("<img>"));
    assert_eq!(diff(&run(100), &run(150), "--markdown").0.text(), markdown);
    assert_eq!(diff(&run(100), &run(150), "--json").0.text(), sandbox.text("d.json"));
    let picture = sandbox.text("d.svg");
    assert!(picture.contains("&lt;img&gt;") && !picture.contains("<img>"));
}

#[test]
fn the_flame_graph_has_the_new_widths_and_the_change_in_self_time() {
    let (outcome, sandbox) = diff(
        frames(1, USUAL).as_bytes(),
        frames(2, [780_000, 1_220_000, 0]).as_bytes(),
        "-o d.svg",
    );
    outcome.exits(0);
    let picture = sandbox.text("d.svg");
    let fill = |title: &str| {
        let rest = picture
            .split_once(&format!("<title>{title}</title>"))
            .unwrap_or_else(|| panic!("no {title}"))
            .1;
        let channels = rest.split_once("fill=\"rgb(").unwrap().1.split(')').next().unwrap();
        Vec::from_iter(channels.split(',').map(|channel| channel.parse::<u8>().unwrap()))
    };
    let (draw, layout) = (
        fill("draw (61,000,000 ns, 58.10%; +10.48%)"),
        fill("layout (39,000,000 ns, 37.14%; -10.48%)"),
    );
    assert!(draw[0] > draw[2] && layout[0] < layout[2], "{draw:?} {layout:?}");
}

#[test]
fn an_output_never_replaces_a_run() {
    let sandbox = Sandbox::new(frames(1, USUAL).as_bytes());
    sandbox.tracemill("convert in.fxt -o new.json").run().exits(0);
    sandbox.tracemill("diff in.fxt new.json -o new.json").run().exits(1).says("it is the input");
    sandbox.tracemill("diff in.fxt new.json -o out.txt").run().exits(2).says(".svg");
    sandbox.tracemill("diff - -").run_piped(b"").exits(1).says("only one");
}

#[test]
fn a_name_that_is_next_to_nothing_on_one_side_keeps_its_value_there() {
    let run = |length: u64| {
        let mut fxt = trace();
        for index in 0..5000 {
            fxt.complete(index * 100..index * 100 + 100, THREAD, "c", &format!("request {index}"));
        }
        fxt.complete(500_000..500_000 + length, THREAD, "c", "grows").to_vec()
    };
    for (base, new) in [(1, 400_000), (400_000, 1)] {
        let found = diff(&run(base), &run(new), "--json").0.exits(0).json();
        let of_slices =
            list(&found["changes"]).iter().filter(|change| change["subject"] == "slice");
        let selves = of_slices.filter(|change| change["measure"] == "self");
        let values = Vec::from_iter(selves.map(|of| json!([of["name"], of["base"], of["new"]])));
        assert_eq!(values, [json!(["grows", base as f64, new as f64])]);
    }
}
