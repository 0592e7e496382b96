//! The line `dt`, and the `key|value` lines after it.

use std::collections::BTreeMap;

use tracemill_engine::Result;
use tracemill_engine::input::Input;
use tracemill_model::{Loss, Losses, Offset, Pid};

use super::syntax;

pub(super) const LONGEST_LINE: usize = 4 << 10;
const MOST_KEYS: usize = 256;
const VERSION: &str = "3";
const BASE_64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Whether a trace starts here.
pub(super) fn starts(text: &[u8]) -> bool {
    let Some(rest) = text.strip_prefix(b"dt") else { return false };
    let field = rest.trim_ascii_start();
    let key = field.iter().take_while(|&&byte| byte.is_ascii_lowercase() || byte == b'_').count();
    rest[..rest.len() - field.len()].contains(&b'\n') && key > 0 && field.get(key) == Some(&b'|')
}

pub(super) struct Header {
    pub(super) pid: Pid,
    /// The nanoseconds in a timestamp's unit.
    pub(super) tick: i64,
    fields: BTreeMap<String, String>,
}

impl Header {
    pub(super) fn read(input: &mut Input, base: Offset, losses: &mut Losses) -> Result<Self> {
        let start = input.position();
        let head = input.peek(LONGEST_LINE)?;
        let Some(first_line) = memchr::memchr(b'\n', head).filter(|_| starts(head)) else {
            return Err(input.unusable(format!(
                "what is at byte {start} is not the `dt` line and header of a Profilo trace; check \
                 that the file is whole, or leave out --from"
            )));
        };
        input.take(first_line + 1)?;
        let fields = read_fields(input, base, losses)?;

        let refuse = |key: &str, wanted: &str| {
            input.unusable(format!(
                "the header at byte {start} has {key} {:?}, where {wanted} belongs; correct that \
                 line, or copy the file again",
                fields[key]
            ))
        };
        if fields.get("ver").is_some_and(|version| version != VERSION) {
            return Err(refuse("ver", "the only known version, 3,"));
        }
        let number = |key| fields.get(key).map_or(Some(0), |value| value.parse::<u32>().ok());
        let pid = number("pid").ok_or_else(|| refuse("pid", "a process id"))?;
        let digits_below = number("prec").and_then(|precision| 9u32.checked_sub(precision));
        let digits_below = digits_below.ok_or_else(|| refuse("prec", "a number from 0 to 9"))?;
        Ok(Self { pid: Pid(pid.into()), tick: 10i64.pow(digits_below), fields })
    }

    /// The number that the entries at the start and end of the trace carry.
    pub(super) fn trace_id(&self) -> Option<i64> {
        let mut digits = self.fields.get("id")?.chars();
        digits.try_fold(0, |id: i64, digit| Some(id << 6 | BASE_64.find(digit)? as i64))
    }

    /// Adds its fields to a recording's: all of the first header's, and what differs in the others.
    pub(super) fn describe(&self, metadata: &mut BTreeMap<String, String>) {
        if metadata.is_empty() {
            return metadata.clone_from(&self.fields);
        }
        for (key, value) in &self.fields {
            if key != "pid" && metadata.get(key) != Some(value) {
                metadata.insert(format!("{key} (process {})", self.pid), value.clone());
            }
        }
    }
}

/// Reads up to the first entry. The empty line is not relied on, since editors add and drop those.
fn read_fields(
    input: &mut Input,
    base: Offset,
    losses: &mut Losses,
) -> Result<BTreeMap<String, String>> {
    let mut fields = BTreeMap::new();
    loop {
        let at = Offset(base.0 + input.position().0);
        let ahead = input.peek(LONGEST_LINE)?;
        let Some(end) = memchr::memchr(b'\n', ahead) else { return Ok(fields) };
        if syntax::resembles_entry(&ahead[..end]) || starts(ahead) {
            return Ok(fields);
        }
        let line = syntax::lossy(ahead[..end].trim_ascii(), at, losses);
        match line.split_once('|').filter(|_| fields.len() < MOST_KEYS) {
            Some((key, value)) => drop(fields.insert(key.into(), value.into())),
            None => losses.add_many(Loss::MalformedRecord, (!line.is_empty()).into(), at),
        }
        input.take(end + 1)?;
    }
}
