//! Names stay names in folded stacks, flame graphs, profiles and tables.

use serde_json::json;
use tracemill_bench::encoder::EventKind;

use crate::hostile_text::HOSTILE;
use crate::support::{Profile, THREAD, convert, folded_lines, top, trace};

/// Under a root of 1,000 ns, a slice of 10 ns for each name.
fn calls(names: &[&str]) -> Vec<u8> {
    let mut trace = trace();
    for (start, &name) in (0..).step_by(10).zip(names) {
        trace.complete(start..start + 10, THREAD, 0, name);
    }
    trace.complete(0..1000, THREAD, 0, "root").to_vec()
}

/// The tooltip of each box.
fn titles(trace: &[u8]) -> Vec<String> {
    let picture = convert(trace, "flamegraph").exits(0);
    let titles = picture.text().split("<title>").skip(1);
    titles.map(|rest| rest.split_once("</title>").unwrap().0.into()).collect()
}

const AWKWARD: [&str; 8] =
    [HOSTILE, "a;b", "two\nlines 5", "frame 12", "# note", "", "  ", "<b>&\u{ffff}]]>"];

#[test]
fn a_folded_name_is_one_frame_on_one_line() {
    let folded = convert(&calls(&AWKWARD), "folded").exits(0);
    let lines = Vec::from_iter(folded_lines(folded.text()));
    // The two blank names share a line.
    assert_eq!((lines[0], lines.len()), (("root", 920), AWKWARD.len()));
    for (stack, weight) in &lines[1..] {
        let name = stack.strip_prefix("root;").unwrap();
        assert_eq!(*weight, if name == "(unnamed)" { 20 } else { 10 });
        assert!(
            !name.is_empty() && !name.contains(|c: char| c == ';' || c.is_control()),
            "{name:?}"
        );
        // Readers take a second number for the other side of a comparison.
        assert!(name.rsplit(' ').next().unwrap().parse::<f64>().is_err(), "{name:?}");
    }
}

#[test]
fn a_root_named_like_a_comment_or_a_weight_is_drawn_and_read_back() {
    for name in ["#", "# note 1", "frame 12", "frame\u{a0}1.5"] {
        let trace = trace().complete(0..10, THREAD, 0, name).to_vec();
        let folded = convert(&trace, "folded").exits(0);
        // To flamegraph.pl any white space of Unicode's starts a weight.
        let stack = folded.text().strip_suffix(" 10\n").unwrap();
        assert!(stack.rsplit(char::is_whitespace).next().unwrap().parse::<f64>().is_err());
        assert_eq!(top(&folded.stdout, "--json").json()["functions"][0]["name"], name);
        let titles = titles(&trace).concat().replace('\u{2060}', "");
        assert!(titles.contains(&format!("{name} (10 ns, 100.00%)")), "{titles}");
    }
}

#[test]
fn a_flame_graph_escapes_names_and_keeps_their_weight() {
    let trace = calls(&AWKWARD);
    let titles = titles(&trace);
    assert_eq!(
        titles.iter().filter(|title| title.ends_with("(10 ns, 1.00%)")).count(),
        6,
        "{titles:?}"
    );
    assert!(titles.contains(&"root (1,000 ns, 100.00%)".into()), "{titles:?}");
    assert!(titles.iter().any(|title| title.starts_with("&lt;b&gt;&amp;")), "{titles:?}");
    let picture = convert(&trace, "flamegraph");
    assert!(
        !picture
            .text()
            .contains(|c: char| c.is_control() && !c.is_ascii_whitespace() || c == '\u{ffff}')
    );
    assert_eq!(
        picture.text().matches("</script>").count(),
        picture.text().matches("<script").count()
    );
}

#[test]
fn a_function_is_one_box_beside_a_name_that_extends_its_own() {
    let mut trace = trace();
    trace.complete(0..20, THREAD, 0, "child").complete(0..60, THREAD, 0, "draw").complete(
        60..100,
        THREAD,
        0,
        "draw2",
    );
    let titles = titles(trace.as_bytes());
    assert!(titles.contains(&"draw (60 ns, 60.00%)".into()), "{titles:?}");
}

#[test]
fn hostile_text_comes_back_from_every_place_in_a_profile() {
    let mut trace = trace();
    trace
        .begin(0, THREAD, HOSTILE, HOSTILE)
        .arg(HOSTILE, HOSTILE)
        .end(1, THREAD, 0, 0)
        .arg(HOSTILE, 1);
    trace.log(2, THREAD, HOSTILE).process_name(10, HOSTILE).thread_name(10, 11, HOSTILE);
    trace.event(EventKind::Counter(0), 3, THREAD, HOSTILE, HOSTILE).arg(HOSTILE, 1);
    trace.module(0, THREAD, 1, HOSTILE, &[]).mapping(0, THREAD, 1, 5, 0..9, 0).backtrace(
        4,
        (10, 12),
        &[1],
    );
    let profile = Profile::of(trace.as_bytes());
    let thread = profile.thread(HOSTILE);
    let markers = profile.markers(thread);
    assert_eq!(
        [&markers[0].name, &markers[0].category, &profile.samples(thread)[0].stack],
        [HOSTILE; 3]
    );
    assert_eq!(
        markers[0].data,
        json!({"type": "Slice", HOSTILE: HOSTILE, format!("{HOSTILE} (end)"): 1})
    );
    assert_eq!(
        [&thread["processName"], &markers[1].data["message"], &profile.0["libs"][0]["path"]],
        [HOSTILE; 3]
    );
    assert_eq!(profile.0["counters"][0]["name"], format!("{HOSTILE} {HOSTILE}"));
}

#[test]
fn no_view_of_top_can_act_on_a_terminal() {
    let mut trace = trace();
    trace.complete(0..1, THREAD, 0, "leaf").complete(0..9, THREAD, 0, HOSTILE);
    for (view, mentions) in [("", 1), ("--tree", 1), ("--callers", 2)] {
        let outcome = top(trace.as_bytes(), view).exits(0);
        let text = outcome.text();
        assert!(
            !text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'),
            "{text:?}"
        );
        let whole = text.lines().filter(|line| line.contains("[2J") && line.contains("</script>"));
        assert_eq!(whole.count(), mentions, "{text}");
    }
    assert_eq!(top(trace.as_bytes(), "--json").json()["functions"][0]["name"], HOSTILE);
}
