//! Perfetto sees the same in a real producer's JSON and in its conversion.

use crate::perfetto::{COUNTERS, THREAD_SLICES, load};
use crate::support::{assert_same, convert};

#[test]
fn slices_samples_and_counters_are_the_same() {
    // Perfetto cuts a length off at whole nanoseconds, where tracemill rounds it.
    let slices = format!(
        "select tid, thread.name, slice.name, ts / 10, dur > 0 from {THREAD_SLICES} where dur != 0 order by 1, 4, 3"
    );
    // Perfetto puts the originals on the sampler's thread.
    let samples = "select frame.name, count(*) from cpu_profile_stack_sample
        join stack_profile_callsite site on site.id = callsite_id join stack_profile_frame frame on frame.id = frame_id
        where frame.name != '' group by 1";
    let counters = format!("select track.name, value from {COUNTERS} order by 1, ts");
    for producer in ["chromium", "node", "clang", "viztracer"] {
        let trace = std::fs::read(format!("../../testdata/recorded/{producer}.json")).unwrap();
        let queries = [&*slices, samples, &*counters];
        let (theirs, _) = load(&trace, queries);
        let (ours, _) = load(&convert(&trace, "chrome").exits(0).stdout, queries);
        assert!(!theirs[0].is_empty(), "{producer}");
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_same(producer, ours, theirs);
        }
    }
}
