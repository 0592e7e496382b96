//! Loads a document with catapult, the engine of chrome://tracing, in headless Chromium.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::{env, fs};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::perfetto;
use crate::support::{Run, Sandbox};

const REPORT_START: &str = r#"<pre id="report">"#;
const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync \
    --user-data-dir=profile --dump-dom";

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
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
    let folders = fs::read_dir(cache.join("trace-oracles")).unwrap().map(Result::unwrap);
    let mut installed = folders.filter(|folder| {
        let name = folder.file_name().into_string().unwrap();
        name.strip_prefix("perfetto-").is_some_and(|build| version.text().contains(build))
    });
    installed.next().expect("Perfetto is installed").path().join("assets/catapult_trace_viewer.js")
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

    let mut chromium = sandbox.command("timeout");
    chromium.args(["180", "chromium"]).args(CHROMIUM_FLAGS.split_whitespace());
    // Chromium refuses to run as root with its own sandbox on.
    if sandbox.path("page.html").metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    let page = chromium.arg(sandbox.path("page.html")).run().exits(0);
    let report =
        page.text().split_once(REPORT_START).and_then(|(_, rest)| rest.split_once("</pre>"));
    let report: Value =
        serde_json::from_str(report.expect("the page loads").0).expect("the script runs");
    if let Some(error) = report["error"].as_str() {
        panic!("catapult refuses the trace: {error}");
    }
    serde_json::from_value(report).unwrap()
}
