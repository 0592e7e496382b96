//! Choosing which records to keep.

use regex::Regex;
use tracemill_model::{Event, Fingerprint, Record};

use crate::{Error, Result};

/// Remembered verdicts for each worker. A power of two.
const VERDICTS: usize = 4096;

/// Which events to keep. The default keeps everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    names: Vec<Regex>,
    categories: Vec<String>,
}

impl Selection {
    /// Keeps events whose whole name matches `pattern`, beside those kept so far.
    pub fn keep_name(&mut self, pattern: &str) -> Result<()> {
        let refuse = |error: regex::Error| Error::Pattern {
            pattern: pattern.into(),
            reason: error.to_string(),
        };
        // Alone first, or `a)(b` would pair up with the parentheses around it.
        Regex::new(pattern).map_err(refuse)?;
        self.names.push(Regex::new(&format!("^(?:{pattern})$")).map_err(refuse)?);
        Ok(())
    }

    /// Keeps events of exactly this category, beside those kept so far.
    pub fn keep_category(&mut self, category: &str) {
        self.categories.push(category.into());
    }

    pub(crate) fn selector(&self) -> Option<Selector> {
        let narrows = !self.names.is_empty() || !self.categories.is_empty();
        narrows.then(|| Selector { selection: self.clone(), verdicts: vec![None; VERDICTS] })
    }
}

/// One worker's view of a [`Selection`].
pub(crate) struct Selector {
    selection: Selection,
    verdicts: Vec<Option<(Fingerprint, bool)>>,
}

impl Selector {
    /// Logs and blobs never pass a filter, while names and scheduling always do.
    #[inline(always)]
    pub(crate) fn keeps(&mut self, record: &Record<'_>) -> bool {
        match record {
            Record::Event(event) => self.keeps_event(*event),
            Record::Log(_) | Record::Blob(_) => false,
            _ => true,
        }
    }

    fn keeps_event(&mut self, event: Event<'_>) -> bool {
        let (key, Event { category, name, .. }) = (event.label_key(), event);
        let slot = &mut self.verdicts[key.0 as usize % VERDICTS];
        if let Some((known, verdict)) = *slot
            && known == key
        {
            return verdict;
        }
        let Selection { names, categories } = &self.selection;
        let verdict = categories.iter().any(|wanted| wanted == category.as_str())
            || names.iter().any(|pattern| pattern.is_match(name.as_str()));
        *slot = Some((key, verdict));
        verdict
    }
}
