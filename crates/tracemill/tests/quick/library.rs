//! The `tracemill` crate, as a program uses it.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tracemill::records::{EventKind, Record};
use tracemill::{
    Batch, Cuts, Error, Node, OutputFormat, Product, Result, Source, SplitTarget, Target,
};
use tracemill_bench::Shape;

use crate::support::{
    INPUT, Sandbox, Weights, all_kinds, generated, stack_weights, top_weights, view,
};

#[test]
fn the_records_are_those_that_were_generated() {
    for kind in all_kinds() {
        let (trace, truth) = generated(kind, 300_000);
        let (sandbox, mut counts, mut stacks) = (Sandbox::new(&trace), [0; 3], Vec::new());
        let count = |record: Record<'_>| {
            match record {
                Record::Event(event) => {
                    counts[0] +=
                        u64::from(matches!(event.kind, EventKind::Begin | EventKind::Complete(_)))
                }
                Record::Switch(_) => counts[1] += 1,
                Record::Sample(sample) => {
                    counts[2] += 1;
                    stacks.push((
                        Vec::from_iter(sample.stack.iter().map(|of| of.name.replace(';', ":")))
                            .join(";"),
                        sample.weight,
                    ));
                }
                _ => {}
            }
            ControlFlow::Continue(())
        };
        assert!(!Source::new(sandbox.path(INPUT)).for_each_record(count).unwrap().has_damage());
        assert_eq!(
            counts,
            [truth.counts.slices, truth.counts.switches, truth.counts.samples],
            "{kind}"
        );
        let own = |weights: Weights| {
            BTreeMap::from_iter(
                weights.into_iter().map(|(name, (own, _))| (name.replace(';', ":"), own)),
            )
        };
        let found = stack_weights(
            stacks
                .iter()
                .filter(|(stack, _)| !stack.is_empty())
                .map(|(stack, weight)| (&**stack, *weight)),
        );
        assert_eq!(own(found), own(top_weights(&view(&trace, "--stacks samples"))), "{kind}");
    }
}

#[test]
fn a_break_ends_the_records_at_once_and_is_no_error() {
    for shape in [Shape::System, Shape::Profile] {
        let (sandbox, mut calls) = (Sandbox::new(&generated(shape, 1 << 20).0), 0);
        let stop = |_: Record<'_>| {
            calls += 1;
            if calls < 100 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        Source::new(sandbox.path(INPUT)).for_each_record(stop).unwrap();
        assert_eq!(calls, 100);
    }
}

#[test]
fn the_call_tree_has_the_generators_self_times() {
    let (trace, truth) = generated(Shape::Calls, 300_000);

    let sandbox = Sandbox::new(&trace);
    let tree = Source::new(sandbox.path(INPUT)).call_tree().unwrap();
    let (mut left, mut pending) = (truth.slices, tree.roots());
    assert_eq!(pending.iter().copied().map(Node::total).sum::<u64>(), tree.total());
    while let Some(node) = pending.pop() {
        let totals = left.get_mut(&node.location().name).unwrap();
        (totals.self_ns, totals.count) =
            (totals.self_ns - node.self_weight(), totals.count - node.count());
        assert!(node.children().is_sorted_by(|one, next| one.total() >= next.total()));
        pending.extend(node.children());
    }
    assert!(left.values().all(|totals| (totals.self_ns, totals.count) == (0, 0)));
}

#[test]
fn work_that_is_cancelled_at_any_stage_leaves_nothing() {
    let sandbox = Sandbox::new(&generated(Shape::System, 600_000).0);
    let out = sandbox.path("out");
    type Job<'a> = &'a dyn Fn(&Source) -> Result<()>;
    let jobs: [Job<'_>; 5] = [
        &|source| source.convert(&Target::new(&out, OutputFormat::Firefox)).map(drop),
        &|source| source.convert(&Target::new(&out, OutputFormat::Chrome)).map(drop),
        &|source| source.split(&SplitTarget::new(&out, Cuts::MaxSize(400_000))).map(drop),
        &|source| source.report(None, &out).map(drop),
        &|source| source.cpu(1).map(drop),
    ];
    for job in jobs {
        // It is cancelled at the first report of progress, at the second, the fourth and so on.
        for patience in (0..).map(|power| (1 << power) - 1) {
            let (mut source, reports) =
                (Source::new(sandbox.path(INPUT)), Arc::new(AtomicUsize::new(0)));
            let (cancellation, counted) = (source.cancellation.clone(), reports.clone());
            source.observer = Some(Arc::new(move |_| {
                if counted.fetch_add(1, Relaxed) == patience {
                    cancellation.cancel();
                }
            }));
            match job(&source) {
                Err(Error::Cancelled) => assert_eq!(sandbox.files(), [INPUT]),
                done => {
                    // It may have come with the very last report.
                    assert!(
                        done.is_ok() && patience > 0 && reports.load(Relaxed) <= patience + 1,
                        "{done:?}"
                    );
                    let _ = std::fs::remove_file(&out).or_else(|_| std::fs::remove_dir_all(&out));
                    break;
                }
            }
        }
    }
}

#[test]
fn a_cancelled_batch_fails_as_a_whole() {
    let (sandbox, like) = (Sandbox::new(&generated(Shape::Calls, 9000).0), Source::new(""));
    let batch = Batch::new([sandbox.path(INPUT)], sandbox.path("out"), [Product::Html]);
    like.cancellation.cancel();
    assert!(matches!(batch.run(&like, |_| panic!("it goes on")), Err(Error::Cancelled)));
}
