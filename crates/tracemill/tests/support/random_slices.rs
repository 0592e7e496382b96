//! Chrome JSON whose slices nest, and often share a start or an end.

use serde_json::{Value, json};

/// Complete events, children first, on three threads. Two of those have the same id.
pub fn random_slices(seed: u64) -> Value {
    let (mut rng, mut rows) = (fastrand::Rng::with_seed(seed), Vec::new());
    for (pid, tid) in [(1, 5), (2, 5), (2, 6)] {
        let (mut open, mut now) = (Vec::new(), 0);
        for step in 0.. {
            now += rng.u64(..4) / 2;
            if step < 300 && rng.usize(..8) >= open.len() {
                open.push(now);
            } else if let Some(start) = open.pop() {
                let (name, dur) = (format!("f{}", rng.u8(..9)), now - start);
                rows.push(json!({"ph":"X","name":name,"pid":pid,"tid":tid,"ts":start,"dur":dur}));
            } else {
                break;
            }
        }
    }
    rows.into()
}
