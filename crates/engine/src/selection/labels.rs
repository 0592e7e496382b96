//! Judges names and categories.

use tracemill_model::{Event, Fingerprint, Record};

use super::Selection;

/// Remembered verdicts for each worker. A power of two.
const VERDICTS: usize = 4096;

impl Selection {
    pub(crate) fn keeps_label(&self, category: &str, name: &str) -> bool {
        if self.is_of_trace2json {
            return self.categories.iter().any(|wanted| wanted == category)
                || self.names.iter().any(|pattern| pattern.whole.is_match(name));
        }
        // Chrome puts an event in several categories with commas.
        let is_in =
            |wanted: &String| wanted == category || category.split(',').any(|one| one == wanted);
        self.categories.iter().any(is_in) || self.names.iter().any(|pattern| pattern.matches(name))
    }

    /// For what is judged as it is read.
    pub(crate) fn streaming_selector(&self) -> Option<Selector> {
        let narrows = !self.names.is_empty() || !self.categories.is_empty();
        (self.is_of_trace2json && narrows).then(|| Selector::new(self))
    }
}

/// One worker's view of a selection that has names or categories.
pub(crate) struct Selector {
    selection: Selection,
    verdicts: Vec<Option<(Fingerprint, bool)>>,
}

impl Selector {
    pub(crate) fn new(selection: &Selection) -> Self {
        Self { selection: selection.clone(), verdicts: vec![None; VERDICTS] }
    }

    /// See [`Selection::of_trace2json`].
    #[inline(always)]
    pub(crate) fn keeps(&mut self, record: &Record<'_>) -> bool {
        match record {
            Record::Event(event) => self.keeps_event(*event),
            Record::Log(_) | Record::Blob(_) => false,
            _ => true,
        }
    }

    pub(crate) fn keeps_event(&mut self, event: Event<'_>) -> bool {
        let key = event.label_key();
        let slot = &mut self.verdicts[key.0 as usize % VERDICTS];
        if let Some((known, verdict)) = *slot
            && known == key
        {
            return verdict;
        }
        let verdict = self.selection.keeps_label(event.category.as_str(), event.name.as_str());
        *slot = Some((key, verdict));
        verdict
    }
}
