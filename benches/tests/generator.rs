//! Properties that every generated trace must have.

use tracemill_bench::{Shape, Truth, Workload, generate};

fn trace(workload: impl Into<Workload<'static>>, seed: u64, size_bytes: u64) -> (Vec<u8>, Truth) {
    let mut bytes = Vec::new();
    let truth = generate(workload, seed, size_bytes, &mut bytes).unwrap();
    (bytes, truth)
}

fn count_records(mut bytes: &[u8]) -> u64 {
    let mut records = 0;
    while let Some(&header) = bytes.first_chunk() {
        let words = usize::from(u16::from_le_bytes(header) >> 4);
        assert_ne!(words, 0);
        bytes = &bytes[words * 8..];
        records += 1;
    }
    records
}

#[test]
fn the_seed_decides_the_bytes() {
    for shape in Shape::ALL {
        let first = trace(shape, 1, 100_000);
        assert!(first == trace(shape, 1, 100_000), "{shape}");
        assert!(first.0 != trace(shape, 2, 100_000).0, "{shape}");
    }
}

#[test]
fn sizes_are_close_and_records_are_counted() {
    for shape in Shape::ALL {
        for size in [10_000, 100_000, 2_000_000] {
            let (bytes, truth) = trace(shape, size, size);
            assert_eq!(truth.bytes, bytes.len() as u64);
            assert_eq!(truth.records, count_records(&bytes));
            assert!(truth.bytes.abs_diff(size) < 4000 + size / 50, "{shape}: {}", truth.bytes);
        }
    }
}

#[test]
fn records_have_the_intended_mean_size() {
    for (shape, expected) in [
        (Shape::System, 32.0..35.0),
        (Shape::Calls, 16.0..17.5),
        (Shape::Strings, 120.0..140.0),
        (Shape::Stacks, 16.0..17.5),
    ] {
        let (_, truth) = trace(shape, 1, 8_000_000);
        let mean = truth.bytes as f64 / truth.records as f64;
        assert!(expected.contains(&mean), "{shape}: {mean}");
    }
}

#[test]
fn any_thread_count_works() {
    for shape in Shape::ALL {
        for threads in [1, 2, 300] {
            let (_, truth) = trace(shape.with_threads(threads), 1, 200_000);
            let named = truth.threads.values().filter(|thread| !thread.idle).count();
            // A profile names only the threads it happened to sample.
            assert!(named == threads || shape == Shape::Profile && named < threads, "{shape}");
        }
    }
}

#[test]
fn a_system_trace_has_every_kind_of_event() {
    let (_, Truth { counts, threads, .. }) = trace(Shape::System, 1, 1_000_000);
    for count in [counts.instants, counts.counters, counts.async_spans, counts.flow_arrows] {
        assert!(count > 100);
    }
    // Each cpu's first switch ends a run that has no start.
    assert_eq!(threads.values().map(|thread| thread.runs).sum::<u64>(), counts.switches - 8);
    assert!(threads.iter().any(|(&tid, thread)| tid > 1 << 32 && !thread.idle));
}
