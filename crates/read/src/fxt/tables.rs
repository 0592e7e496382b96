//! What each provider has defined so far.

use std::mem;

use hashbrown::HashMap;
use tracemill_model::{Provider, ProviderId, TableText, Thread};

use super::ticks::TickRate;

/// Slots come in pages, so that a provider with one high index costs little.
const PAGE: usize = 128;

type Page = [Option<Box<TableText>>; PAGE];

/// One provider's tables.
#[derive(Clone)]
pub(super) struct Tables {
    pub(super) rate: TickRate,
    name: String,
    strings: Vec<Option<Box<Page>>>,
    threads: Vec<Option<Thread>>,
}

impl Default for Tables {
    fn default() -> Self {
        let (rate, name, strings, threads) = Default::default();
        let mut tables = Self { rate, name, strings, threads };
        tables.define_string(0, "");
        tables
    }
}

impl Tables {
    #[inline(always)]
    pub(super) fn string(&self, index: usize) -> Option<&TableText> {
        self.strings.get(index / PAGE)?.as_ref()?[index % PAGE].as_deref()
    }

    #[inline(always)]
    pub(super) fn thread(&self, index: usize) -> Option<Thread> {
        *self.threads.get(index)?
    }

    pub(super) fn define_string(&mut self, index: usize, text: &str) {
        let page = slot(&mut self.strings, index / PAGE)
            .get_or_insert_with(|| Box::new([const { None }; PAGE]));
        match &mut page[index % PAGE] {
            Some(entry) => entry.set(text),
            empty => *empty = Some(Box::new(TableText::new(text))),
        }
    }

    pub(super) fn define_thread(&mut self, index: usize, thread: Thread) {
        *slot(&mut self.threads, index) = Some(thread);
    }

    /// Empties the tables, as a provider that announces itself again expects.
    pub(super) fn restart(&mut self, name: &str) {
        *self = Self { rate: self.rate, name: name.into(), ..Self::default() };
    }
}

fn slot<T>(slots: &mut Vec<Option<T>>, index: usize) -> &mut Option<T> {
    slots.resize_with(slots.len().max(index + 1), || None);
    &mut slots[index]
}

/// The tables of all providers, and which one is speaking.
#[derive(Clone, Default)]
pub(super) struct Providers {
    pub(super) current: Tables,
    /// None until the trace names a provider. What is defined before that is provider 0's.
    current_id: Option<ProviderId>,
    /// The current provider's place holds a stand-in, while its tables are out.
    parked: Vec<Tables>,
    places: HashMap<ProviderId, usize>,
    current_place: usize,
    /// The rate given before any provider was named, which holds for those that give none.
    file_rate: TickRate,
}

impl Providers {
    pub(super) fn select(&mut self, id: ProviderId) {
        if self.current_id.is_none() {
            self.file_rate = self.current.rate;
            self.places.insert(ProviderId::default(), 0);
            self.parked.push(Tables::default());
        }
        self.current_id = Some(id);
        let place = *self.places.entry(id).or_insert_with(|| {
            self.parked.push(Tables { rate: self.file_rate, ..Tables::default() });
            self.parked.len() - 1
        });
        mem::swap(&mut self.current, &mut self.parked[self.current_place]);
        mem::swap(&mut self.current, &mut self.parked[place]);
        self.current_place = place;
    }

    /// The provider that is speaking, if the trace has named one.
    pub(super) fn speaker(&self) -> Option<Provider<'_>> {
        self.current_id.map(|id| self.describe(id))
    }

    pub(super) fn describe(&self, id: ProviderId) -> Provider<'_> {
        let tables = if self.current_id == Some(id) {
            Some(&self.current)
        } else {
            self.places.get(&id).map(|&place| &self.parked[place])
        };
        Provider { id, name: tables.map_or("", |tables| &tables.name) }
    }
}
