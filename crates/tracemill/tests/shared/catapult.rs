//! Loads a document with catapult, the engine of chrome://tracing, in headless Chromium.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Run, Sandbox};
use crate::{chromium, perfetto};

const REPORT_START: &str = r#"<pre id="report">"#;

/// What `catapult.js` reports. Times are in nanoseconds.
#[derive(Deserialize)]
pub struct Model {
    pub warnings: Vec<String>,
    pub processes: BTreeMap<u64, Option<String>>,
    pub threads: BTreeMap<u64, Option<String>>,
    pub slices: Vec<Slice>,
    /// Instants of process or global scope. Those of a thread are slices.
    pub wide_instants: usize,
    pub runs: Vec<CpuSlice>,
    /// The tid and stack of each.
    pub samples: Vec<(u64, String)>,
    /// The names of each arrow's source and target.
    pub arrows: Vec<(String, String)>,
    pub counter_values: Vec<f64>,
}

#[derive(Deserialize)]
pub struct Slice {
    pub name: String,
    pub start: u64,
    pub duration: u64,
    pub finished: bool,
}

#[derive(Deserialize)]
pub struct CpuSlice {
    pub tid: u64,
    pub start: u64,
    pub duration: u64,
}

/// Chromium builds may lack the page, but Perfetto's UI ships the engine as its legacy viewer.
fn engine() -> PathBuf {
    // The first use installs it.
    let version = perfetto::run(b"", &["--version"]).exits(0);
    let is_current = |build: &str| version.text().contains(build);
    chromium::installed("perfetto-", is_current).join("assets/catapult_trace_viewer.js")
}

/// Fails if the import throws.
#[track_caller]
pub fn load(document: &str) -> Model {
    let sandbox = Sandbox::new(b"");
    symlink(engine(), sandbox.path("engine.js")).unwrap();
    sandbox.write("run.js", format!("{}report({});", include_str!("catapult.js"), json!(document)));
    let scripts = r#"<script src="engine.js"></script><script src="run.js"></script>"#;
    sandbox.write(
        "page.html",
        format!("<!doctype html><meta charset=utf-8>{REPORT_START}</pre>{scripts}"),
    );

    let mut chromium = chromium::command(&sandbox);
    let page = chromium.arg("--disable-gpu").arg(sandbox.path("page.html")).run().exits(0);
    let report =
        page.text().split_once(REPORT_START).and_then(|(_, rest)| rest.split_once("</pre>"));
    let report: Value =
        serde_json::from_str(report.expect("the page loads").0).expect("the script runs");
    if let Some(error) = report["error"].as_str() {
        panic!("catapult refuses the trace: {error}");
    }
    serde_json::from_value(report).unwrap()
}
