//! Build ids, as files hold them and as recordings do.

/// perf cuts longer ids to this, and its older versions pad shorter ones with zeros.
const PERF_LEN: usize = 20;

/// Equal for any two ids that [`matches`] accepts.
pub(super) type Key = [u8; PERF_LEN];

pub(super) fn key(id: &[u8]) -> Key {
    std::array::from_fn(|index| id.get(index).copied().unwrap_or(0))
}

pub(super) fn matches(recorded: &[u8], actual: &[u8]) -> bool {
    !actual.is_empty() && (recorded == actual || recorded == key(actual))
}

pub(super) fn to_hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn from_hex(text: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect()
}
