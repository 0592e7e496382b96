//! What a user writes to name events, processes or threads.

use regex::Regex;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub(super) text: String,
    pub(super) whole: Regex,
}

impl Pattern {
    pub(super) fn new(text: &str) -> Result<Self> {
        let refuse = |error: regex::Error| Error::Pattern {
            pattern: text.into(),
            reason: error.to_string(),
        };
        // Alone first, or `a)(b` would pair up with the parentheses around it.
        Regex::new(text).map_err(refuse)?;
        Ok(Self { text: text.into(), whole: Regex::new(&format!("^(?:{text})$")).map_err(refuse)? })
    }

    /// A name such as `operator()` is meant as it stands.
    pub(super) fn matches(&self, name: &str) -> bool {
        name == self.text || self.whole.is_match(name)
    }

    pub(super) fn matches_either(&self, id: u64, name: Option<&str>) -> bool {
        self.text.parse() == Ok(id) || name.is_some_and(|name| self.matches(name))
    }
}
