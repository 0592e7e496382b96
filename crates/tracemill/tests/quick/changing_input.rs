//! A file that another program writes to while it is read.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

use tracemill::{Batch, InputStatus, Loss, OutputFormat, Product, Source, Stage, Target};
use tracemill_bench::Shape;

use crate::support::{INPUT, PerfData, Sandbox, all_kinds, generated, gzip};

/// A source that calls `change` on its file at a report of progress in reading, counted from 0.
fn changing(path: &Path, when: usize, change: impl Fn(File) + Send + Sync + 'static) -> Source {
    let (mut source, path, reports) = (Source::new(path), path.to_owned(), AtomicUsize::new(0));
    source.observer = Some(Arc::new(move |progress| {
        if progress.stage == Stage::Reading && reports.fetch_add(1, Relaxed) == when {
            change(File::options().append(true).open(&path).unwrap());
        }
    }));
    source
}

#[test]
fn a_file_of_any_format_that_shrinks_fails_and_leaves_the_earlier_output() {
    let mut perf = PerfData::new();
    (0..20_000).for_each(|time| _ = perf.sample(time, 1, &[0x1000]));
    let traces = all_kinds().map(|kind| generated(kind, 700_000).0);
    for trace in traces.chain([perf.file(), gzip(&generated(Shape::Calls, 700_000).0)]) {
        let size = trace.len() as u64;
        // The last loses no whole page, so that nothing traps.
        for (when, left) in [(0, 0), (0, size / 2), (1, 5000), (0, size - 1)] {
            let sandbox = Sandbox::new(&trace);
            sandbox.write("out", "earlier");
            let source =
                changing(&sandbox.path(INPUT), when, move |file| file.set_len(left).unwrap());
            let outcome = source.convert(&Target::new(sandbox.path("out"), OutputFormat::Firefox));
            let message = outcome.unwrap_err().to_string();
            assert!(message.contains("in.fxt: it was shortened"), "{message}");
            assert_eq!(sandbox.text("out"), "earlier");
        }
    }
}

#[test]
fn a_batch_outlives_a_file_that_shrinks() {
    let (trace, _) = generated(Shape::System, 700_000);
    let sandbox = Sandbox::new(&trace);
    sandbox.write("sound.fxt", generated(Shape::Calls, 9000).0);
    let mut like = changing(&sandbox.path(INPUT), 0, |file| file.set_len(9000).unwrap());
    like.resources.threads = 1.try_into().unwrap();
    let inputs = [sandbox.path(INPUT), sandbox.path("sound.fxt")];
    let reports =
        Batch::new(inputs, sandbox.path("out"), [Product::Html]).run(&like, |_| {}).unwrap();
    let statuses = Vec::from_iter(reports.iter().map(|report| report.status));
    assert_eq!(statuses, [InputStatus::Failed, InputStatus::Ok]);
}

#[test]
fn every_pass_sees_a_growing_file_as_it_was_at_the_start_and_that_is_damage() {
    let (plain, _) = generated(Shape::System, 3 << 20);
    for trace in [gzip(&plain), plain] {
        let sandbox = Sandbox::new(&trace);
        let convert = |source: Source| {
            let mut target = Target::new(sandbox.path("out"), OutputFormat::Chrome);
            target.max_size = Some(300_000);
            let losses = source.convert(&target).unwrap().losses;
            (sandbox.read("out"), losses.count(Loss::InputChanged), losses.has_damage())
        };
        let (expected, 0, false) = convert(Source::new(sandbox.path(INPUT))) else {
            panic!("the untouched file is damaged");
        };
        let grow = move |mut file: File| file.write_all(&trace).unwrap();
        assert!(convert(changing(&sandbox.path(INPUT), 0, grow)) == (expected, 1, true));
    }
}

#[test]
fn a_write_that_keeps_the_size_is_damage_but_a_rename_or_a_removal_is_not() {
    let sandbox = Sandbox::new(&generated(Shape::Calls, 700_000).0);
    let path = sandbox.path(INPUT);
    let rewritten = changing(&path, 0, |file| file.set_modified(SystemTime::UNIX_EPOCH).unwrap());
    assert_eq!(rewritten.info().unwrap().losses.count(Loss::InputChanged), 1);
    let (from, to) = (path.clone(), sandbox.path("moved"));
    let removed = changing(&path, 0, move |_| {
        std::fs::rename(&from, &to).and_then(|()| std::fs::remove_file(&to)).unwrap();
    });
    assert!(!removed.info().unwrap().losses.has_damage());
}
