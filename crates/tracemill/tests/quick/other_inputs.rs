//! Generated traces of every format but FXT give their truth, whichever way they arrive.

use std::collections::BTreeMap;

use tracemill::OutputFormat;
use tracemill_bench::Format;

use crate::support::{
    Profile, Run, Sandbox, assert_same, convert, generated, gzip, stack_weights, summed_weights,
    top, top_weights,
};

#[test]
fn top_and_firefox_have_the_true_weights() {
    for format in Format::ALL {
        let (trace, truth) = generated(format, 2 << 20);
        let functions = truth.functions.iter().map(|(name, of)| {
            (
                if name.is_empty() { "(anonymous)".into() } else { name.clone() },
                of.self_weight,
                of.total_weight,
            )
        });
        let slices = truth.slices.iter().map(|(name, of)| (name.clone(), of.self_ns, of.total_ns));
        let sources = [
            ("samples", summed_weights(functions), truth.counts.samples),
            ("slices", summed_weights(slices), truth.counts.slices),
        ];
        for (source, weights, count) in &sources {
            let answer =
                top(&trace, &format!("--json --limit 0 --stacks {source}")).exits(0).json();
            assert_same(&format!("{format:?} {source}"), &top_weights(&answer), weights);
            assert_eq!(answer["samples"], *count, "{format:?} {source}");
        }
        let profile = Profile::parse(&convert(&trace, "firefox").exits(0).stdout);
        let mut stacks = BTreeMap::<_, u64>::new();
        for sample in profile.threads().iter().flat_map(|thread| profile.samples(thread)) {
            *stacks.entry(sample.stack).or_default() += sample.weight;
        }
        let all = sources.iter().flat_map(|(_, weights, _)| weights.values());
        let shown = stack_weights(stacks.iter().map(|(stack, &weight)| (&**stack, weight)));
        assert_eq!(
            shown.values().map(|of| of.0).sum::<u64>(),
            all.map(|of| of.0).sum::<u64>(),
            "{format:?}"
        );
    }
}

#[test]
fn every_output_has_the_same_bytes_for_any_threads_budget_or_pipe() {
    for format in Format::ALL {
        let (trace, _) = generated(format, 1 << 20);
        let (sandbox, packed) = (Sandbox::new(&trace), gzip(&trace));
        for output in OutputFormat::ALL {
            let run = |flags: &str, piped: &[u8]| {
                sandbox
                    .tracemill(&format!("convert -o - --to {output} {flags}"))
                    .run_piped(piped)
                    .exits(0)
                    .stdout
            };
            let first = run("in.fxt --threads 1", b"");
            assert!(run("in.fxt --threads 5", b"") == first, "{format:?} to {output}");
            assert!(run("- --threads 2 --memory 64M", &packed) == first, "{format:?} to {output}");
        }
    }
}
