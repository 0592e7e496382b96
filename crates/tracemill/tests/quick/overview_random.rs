//! Overviews of random slices, against the whole trace.

use std::collections::BTreeMap;

use tracemill::{Loss, OutputFormat, Target};

use crate::random_traces::{Case, check_random, encode, unruly};
use crate::support::{Profile, Sandbox};

/// A profile's self time by thread and stack, and each slice's thread, name, start and length.
type Shown = (BTreeMap<(String, String), u64>, Vec<(String, String, u64, u64)>);

fn shown(file: &[u8]) -> Shown {
    let (profile, (mut weights, mut slices)) = (Profile::parse(file), Shown::default());
    for thread in profile.threads() {
        let tid = thread["tid"].to_string();
        for sample in profile.samples(thread) {
            *weights.entry((tid.clone(), sample.stack)).or_default() += sample.weight;
        }
        slices.extend(profile.markers(thread).into_iter().filter_map(|marker| {
            Some((tid.clone(), marker.name, marker.start, marker.end? - marker.start))
        }));
    }
    (weights, slices)
}

fn check(case: &Case) {
    let sandbox = Sandbox::new(&encode(case).0);
    let mut target = Target::new(sandbox.path("out"), OutputFormat::Firefox);
    let size = case.source(&sandbox).convert(&target).unwrap().output_size;
    let (all_weights, mut left_out) = shown(&sandbox.read("out"));
    target.max_size = Some(size * (4 + case.workers as u64) / 10);
    let report = case.source(&sandbox).convert(&target).unwrap();
    let (weights, slices) = shown(&sandbox.read("out"));

    assert!(Some(report.output_size) <= target.max_size);
    assert_eq!(weights.values().sum::<u64>(), all_weights.values().sum::<u64>());
    assert!(weights == all_weights || report.losses.count(Loss::StackFolded) > 0);
    for slice in &slices {
        left_out
            .remove(left_out.iter().position(|whole| whole == slice).expect("it is the trace's"));
    }
    assert_eq!(report.losses.count(Loss::SliceOmitted), left_out.len() as u64);
    let longest_left_out = left_out.iter().map(|slice| slice.3).max().unwrap_or(0);
    assert!(slices.iter().all(|slice| slice.3 >= longest_left_out));
}

#[test]
fn the_longest_slices_stay_and_the_totals_are_exact() {
    check_random(check, 20, 400..900, 0..4, &unruly(40));
}
