//! Tests against other projects' traces and the real viewers, all of which are in `../shared`.
//!
//! They also need `timeout`, `c++`, `go`, Node.js, Python with pip, and `chromium` on the `PATH`.

#[path = "../support/mod.rs"]
mod support;

mod catapult;
mod catapult_views;
mod chromium;
mod corpus;
mod corpus_documents;
mod cpuprofile;
mod cutting;
mod devtools;
mod figures;
mod firefox;
mod firefox_viewer;
mod go_pprof;
mod jit_cases;
mod matrix;
mod native_symbols;
mod open;
mod overview;
mod perf_data;
mod perf_script;
mod perfetto;
mod perfetto_corpus;
mod perfetto_flows;
mod perfetto_fxt;
mod perfetto_generated;
mod perfetto_proto;
mod perfetto_proto_blobs;
mod perfetto_recorded;
mod perfetto_scheduling;
mod perfetto_self_times;
mod perfetto_slices;
mod perfetto_values;
mod profilo;
mod report;
mod stackprof;
mod viewed_samples;
mod workloads;

use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Run, Sandbox};

/// Runs a script of one of this suite's folders, with the packages that it lists.
fn node(sandbox: &Sandbox, folder: &str, script: &str) -> Command {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let copy = Command::new(package.join("../../.ci/npm-cache"))
        .arg(package.join("tests/shared").join(folder))
        .run()
        .exits(0);
    let mut node = sandbox.command("timeout");
    node.args(["180", "node"]).arg(Path::new(copy.text().trim_end()).join(script));
    node
}

/// A file in the folder `shared`, beside the repository.
fn shared(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(name);
    path.canonicalize().unwrap_or_else(|error| panic!("this suite needs ../shared/{name}: {error}"))
}
