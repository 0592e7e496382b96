//! Checks outputs with readers other than the product's. A check panics if it fails.

use std::fs;
use std::path::Path;

use serde::de::IgnoredAny;
use tracemill::OutputFormat::{
    self, Chrome, Firefox, FirefoxJslb, Flamegraph, FuchsiaJson, Perfetto, Speedscope,
};

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../crates/tracemill/tests/support"]
mod support {
    pub mod jslb;
    pub mod pftrace;
    pub mod profile_invariants;
}

/// A larger output would take more memory to check than the fuzzer allows.
const LARGEST: u64 = 4 << 20;

pub fn check(path: &Path, format: OutputFormat) {
    if fs::metadata(path).unwrap().len() > LARGEST {
        return;
    }
    let bytes = fs::read(path).unwrap();
    let text = || str::from_utf8(&bytes).expect("the output is UTF-8");
    match format {
        Chrome | FuchsiaJson | Speedscope => check_json(text()),
        Firefox => support::profile_invariants::check(&serde_json::from_str(text()).unwrap()),
        FirefoxJslb => support::profile_invariants::check(&support::jslb::unpack(&bytes)),
        Perfetto => drop(support::pftrace::slices(&bytes)),
        Flamegraph => {
            let mut xml = quick_xml::Reader::from_str(text());
            while xml.read_event().expect("the output is XML") != quick_xml::events::Event::Eof {}
        }
        _ => {}
    }
}

/// The trace's text is all in one element, which nothing but its own end tag may close.
pub fn check_page(path: &Path) {
    let page = fs::read_to_string(path).expect("the page is UTF-8");
    let (_, rest) = page.split_once(r#"type="application/json">"#).expect("the page has data");
    let (data, rest) = rest.split_once('<').expect("the data ends");
    assert!(rest.starts_with("/script>"));
    check_json(data);
}

fn check_json(text: &str) {
    serde_json::from_str::<IgnoredAny>(text).expect("the output is JSON");
}
