//! Generated traces, with their truth as a viewer of `chrome` output should see it.

use std::collections::BTreeMap;

use serde::Deserialize;
use tracemill_bench::{Shape, Truth};

use crate::support::{convert, generated};

/// Threads whose ids are wider than 32 bits are listed under the stand-ins that the output states.
pub fn generated_for_viewers(shape: Shape, size: u64) -> (Vec<u8>, Truth) {
    #[derive(Deserialize)]
    struct Document {
        #[serde(default, rename = "standIns")]
        wide_ids: BTreeMap<u64, String>,
    }

    let (trace, mut truth) = generated(shape, size);
    let document: Document = serde_json::from_slice(&convert(&trace, "chrome").stdout).unwrap();
    for (stand_in, tid) in document.wide_ids {
        let thread = truth.threads.remove(&tid.parse().unwrap()).expect("a stand-in is a thread's");
        assert_eq!(truth.threads.insert(stand_in, thread), None, "{stand_in} is taken");
    }
    (trace, truth)
}
