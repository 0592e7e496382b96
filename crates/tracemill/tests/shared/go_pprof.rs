//! Go's pprof reads what we write, and shows of Go's own profiles what `top` does.

use crate::support::{
    INPUT, Run, Sandbox, Weights, assert_same, convert, info, list, summed_weights, top,
    top_weights,
};

const GO_CPU: &[u8] = include_bytes!("../../../../testdata/recorded/go-cpu.pb.gz");
const GO_HEAP: &[u8] = include_bytes!("../../../../testdata/recorded/go-heap.pb.gz");
const PERF: &[u8] = include_bytes!("../../../../testdata/recorded/forky.perf.data.zst");

/// What `go tool pprof` prints.
fn report(profile: &[u8], flags: &[&str]) -> String {
    let sandbox = Sandbox::new(profile);
    let mut command = sandbox.command("go");
    command.args(["tool", "pprof", "-symbolize=none"]).args(flags).arg(INPUT);
    command.run().exits(0).text().into()
}

/// Each row of its `-top`: the self weight, the total and the name.
fn rows(profile: &[u8], flags: &[&str]) -> Vec<(u64, u64, String)> {
    let all = ["-top", "-nodefraction=0", "-nodecount=0"];
    let text = report(profile, &[&all, flags].concat());
    let rows = text.lines().skip_while(|line| !line.contains("flat%")).skip(1).map(|line| {
        let cells = Vec::from_iter(line.split_whitespace());
        let weight = |cell: &str| cell.trim_end_matches(char::is_alphabetic).parse().expect(line);
        let name = line.splitn(4, '%').last().unwrap().trim();
        (weight(cells[0]), weight(cells[3]), name.into())
    });
    rows.collect()
}

/// The weights that it shows. `unit` is the smallest of the profile's kind, so that none is rounded.
pub fn weights(profile: &[u8], unit: &str, flags: &[&str]) -> Weights {
    let rows = rows(profile, &[&[&*format!("-unit={unit}")], flags].concat());
    summed_weights(rows.into_iter().map(|(own, total, name)| {
        (
            name.trim_end_matches(" (inline)").trim_end_matches(" (partial-inline)").into(),
            own,
            total,
        )
    }))
}

#[test]
fn every_type_of_gos_profiles_has_pprofs_weights_before_and_after_conversion() {
    for (profile, kind, unit) in [
        (GO_CPU, None, "ns"),
        (GO_CPU, Some("samples"), "ns"),
        (GO_HEAP, None, "B"),
        (GO_HEAP, Some("alloc_space"), "B"),
        (GO_HEAP, Some("alloc_objects"), "B"),
    ] {
        let [ours, theirs] =
            ["--event", "-sample_index"].map(|flag| kind.map(|it| format!("{flag}={it}")));
        let (ours, what) = (ours.unwrap_or_default(), format!("{kind:?} in {unit}"));
        let expected = weights(profile, unit, theirs.as_deref().as_slice());
        assert!(expected.len() > 5, "{what}");
        let read = top(profile, &format!("--json --limit 0 {ours}")).exits(0).json();
        assert_same(&what, &top_weights(&read), &expected);
        let written = convert(profile, &format!("pprof {ours}")).exits(0).stdout;
        assert_same(&what, &weights(&written, unit, &[]), &expected);
    }
}

#[test]
fn files_lines_and_inlined_calls_survive() {
    let written = convert(GO_CPU, "pprof").exits(0).stdout;
    let [original, again] = [GO_CPU, &written].map(|it| rows(it, &["-lines", "-unit=ns"]));
    assert!(original.iter().any(|row| row.2 == "main.mix app/main.go:16 (inline)"), "{original:?}");
    assert_eq!(again, original);
    let header = report(&written, &["-top"]);
    assert!(header.starts_with("File: app\nBuild ID: c43ca53dd259"), "{header}");
}

#[test]
fn labels_select_a_thread() {
    let written = convert(PERF, "pprof --no-symbols").exits(0).stdout;
    let info = info(PERF);
    let threads = list(&info["threads"]);
    let worker = threads.iter().find(|thread| thread["name"] == "worker 1").unwrap();
    for filter in ["thread=worker 1".into(), format!("tid={}", worker["tid"])] {
        let shown =
            weights(&written, "ns", &["-sample_index=samples", &format!("-tagfocus={filter}")]);
        assert_eq!(worker["events"], shown.values().map(|it| it.0).sum::<u64>(), "{filter}");
    }
}
