//! What each output's viewer, or the nearest independent reader, must show.

use serde_json::{Value, json};
use tracemill::OutputFormat;

use super::Totals;
use super::inputs::Input;
use crate::firefox_viewer::{ask, functions_command, shown_weights};
use crate::support::{
    Profile, Run, Sandbox, Weights, convert, list, number, stack_weights, summed_weights, text,
    top, top_weights,
};
use crate::{go_pprof, perfetto, shared};

/// Each stack of slices on a thread, with its self time.
const SLICES: &str = "with recursive
    children as (select parent_id, sum(dur) as time from slice group by 1),
    path(caller, names, weight) as (
        select slice.parent_id, replace(slice.name, ';', ':'), dur - ifnull(time, 0)
        from slice join thread_track on thread_track.id = track_id
        left join children on children.parent_id = slice.id where dur > 0
        union all select parent_id, replace(name, ';', ':') || ';' || names, weight
        from path cross join slice on slice.id = caller)
    select names, sum(weight) from path where caller is null group by 1";
/// Each sample's stack, with a weight of 1.
const SAMPLES: &str = "select callsite_id, 1 as weight from cpu_profile_stack_sample
    union all select callsite_id, 1 from perf_sample";
/// Each stack of the heap profiles, which are the only ones that Perfetto weighs.
const HEAPS: &str = "select callsite_id, size as weight from heap_profile_allocation";

pub fn check(input: &Input, output: OutputFormat) {
    let outcome = convert(&input.bytes, &format!("{output} --no-symbols")).exits(0);
    let (file, Input { slices, samples, counts, .. }) = (&outcome.stdout, input);
    let tree = if samples.whole > 0 { samples } else { slices };
    match output.name() {
        "chrome" | "perfetto" => {
            let [shown_slices, shown_samples, weighed] = in_perfetto(file);
            slices.assert_shown("slices", shown_slices);
            counts.assert_shown("samples", shown_samples);
            if output.name() == "perfetto" && !samples.is_in_proportion_to(counts) {
                samples.assert_shown("weights", weighed);
            }
        }
        "fxt" => {
            let [shown, ..] = in_perfetto(file);
            if input.has_backtraces {
                // Perfetto skips these records, and no other viewer reads them.
                let read = top(file, "--json --limit 0 --no-symbols").exits(0).json();
                samples.assert_shown("samples", top_weights(&read));
                slices.assert_shown("slices", shown);
            } else {
                slices.and(samples).assert_shown("both", shown);
            }
        }
        "fuchsia-json" => {
            assert_eq!(outcome.stderr.contains("(sample_dropped,"), samples.whole > 0);
            // No viewer takes the whole document.
            let events = outcome.json()["traceEvents"].take();
            let is_slice = |row: &&Value| matches!(row["ph"].as_str(), Some("B" | "E" | "X"));
            let shown = match Vec::from_iter(list(&events).iter().filter(is_slice)) {
                rows if rows.is_empty() => Weights::new(),
                rows => in_perfetto(json!(rows).to_string().as_bytes())[0].clone(),
            };
            slices.assert_shown("slices", shown);
        }
        "firefox" | "firefox-jslb" => slices.and(samples).assert_shown("both", in_firefox(file)),
        "speedscope" => slices.and(samples).assert_shown("both", in_speedscope(file)),
        "folded" => tree.assert_shown("tree", in_speedscope(file)),
        "pprof" => tree.assert_shown("tree", go_pprof::weights(file, "ns", &[])),
        "flamegraph" => check_picture(outcome.text(), tree),
        other => panic!("the matrix has no viewer for the format {other}"),
    }
}

/// A query that spells out the stacks in `rows`.
fn stacks_of(rows: &str) -> String {
    format!(
        "with recursive path(caller, names, weight) as (
            select callsite_id, '', sum(weight) from ({rows}) group by 1
            union all select parent_id, ';' || replace(ifnull(frame.name, ''), ';', ':') || names, weight
            from path cross join stack_profile_callsite site on site.id = caller
            cross join stack_profile_frame frame on frame.id = frame_id)
        select substr(names, 2), weight from path where caller is null"
    )
}

/// The weights of slices, the numbers of samples, and the weights of heap profiles.
fn in_perfetto(file: &[u8]) -> [Weights; 3] {
    let (tables, problems) = perfetto::load(file, [SLICES, &stacks_of(SAMPLES), &stacks_of(HEAPS)]);
    assert_eq!(Value::from(problems), json!([]));
    tables.map(|rows| {
        stack_weights(rows.iter().map(|row| (row[0].as_str().unwrap(), row[1].as_u64().unwrap())))
    })
}

fn in_firefox(file: &[u8]) -> Weights {
    let profile = Profile::parse(file);
    let threads = profile.threads().iter().enumerate();
    let weighted = threads.filter(|(_, thread)| thread["samples"]["length"] != 0);
    shown_weights(&ask(file, &Vec::from_iter(weighted.map(|(index, _)| functions_command(index)))))
}

fn in_speedscope(file: &[u8]) -> Weights {
    let sandbox = Sandbox::new(b"");
    sandbox.write("profile", file);
    let mut oracle = sandbox.command("timeout");
    oracle.arg("180").arg(shared("oracles/speedscope-query")).arg("profile");
    let profiles = oracle.run().exits(0).json();
    let frames = list(&profiles).iter().flat_map(|profile| list(&profile["frames"]));
    summed_weights(
        frames
            .map(|it| (text(&it["name"]), number(&it["self"]) as u64, number(&it["total"]) as u64)),
    )
}

/// It is XML, its root box has the whole weight, and each function that is hot has a box.
fn check_picture(svg: &str, tree: &Totals) {
    let (mut reader, mut boxes) = (quick_xml::Reader::from_str(svg), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            quick_xml::events::Event::Start(tag) if tag.name().as_ref() == "title" => {
                let title = reader.read_text(tag.name()).unwrap().into_inner();
                let title = quick_xml::escape::unescape(&title).unwrap();
                let (name, about) = title.rsplit_once(" (").unwrap();
                let weight = about.split(' ').next().unwrap().replace(',', "");
                boxes.push((name.to_owned(), 0, weight.parse().unwrap()));
            }
            quick_xml::events::Event::Eof => break,
            _ => {}
        }
    }
    let boxes = Totals::of(summed_weights(boxes)).functions;
    assert_eq!(boxes["all"].1, tree.whole);
    for (name, &(_, total)) in tree.functions.iter().filter(|(_, of)| of.1 > tree.whole / 20) {
        // Recursion has several boxes, and slivers have none.
        assert!(boxes[name].1 >= total - tree.whole / 100, "{name}");
    }
}
