//! A traced process: its provider, and the names it uses.

use fastrand::Rng;

use super::provider::{Provider, Text};
use crate::encoder::{Encoder, EventKind};
use crate::workload::clock::TickRate;
use crate::workload::names::Vocabulary;
use crate::workload::tally::{NameId, Tally};

/// The kernel is provider 1.
const FIRST_PROVIDER_ID: u32 = 2;
const SLICE_NAMES: usize = 180;
const CATEGORIES: usize = 3;
pub const FLOW_NAMES: [&str; 4] = ["request", "present", "buffer ready", "reply"];
const INSTANT_NAMES: [&str; 4] = ["vsync", "cache miss", "timeout", "state_changed"];
const SPAN_NAMES: [&str; 3] = ["fetch", "animation", "pending write"];
const COUNTER_NAMES: [&str; 3] = ["memory", "queue depth", "load"];
const SERIES_NAMES: [&str; 2] = ["value", "average"];

/// An event's category and name.
pub type Label = [Text; 2];

pub struct Service {
    pub pid: u64,
    pub provider: Provider,
    pub slices: Vec<(Label, NameId)>,
    pub flows: [Label; FLOW_NAMES.len()],
    pub instants: [Label; INSTANT_NAMES.len()],
    pub spans: [Label; SPAN_NAMES.len()],
    pub counters: Vec<Counter>,
    /// Two argument names, then the values of the second.
    pub argument_texts: [Text; 4],
}

pub struct Counter {
    pub label: Label,
    pub id: u64,
    pub count: u64,
    /// Each argument's name, the sum of its values, and those if they are kept.
    pub series: Vec<(Text, f64, Vec<f64>)>,
}

impl Service {
    pub fn new(
        index: usize,
        pid: u64,
        name: &str,
        words: &Vocabulary,
        rng: &mut Rng,
        tally: &mut Tally,
    ) -> Self {
        let rate = if index % 3 == 1 { TickRate::ARM_TIMER } else { TickRate::X86_TSC };
        let mut provider = Provider::new(FIRST_PROVIDER_ID + index as u32, name, rate);
        let categories = [(); CATEGORIES].map(|()| provider.register(words.module(rng)));
        let slices = (words.functions(rng, SLICE_NAMES).iter().zip(categories.iter().cycle()))
            .map(|(name, &category)| ([category, provider.register(name)], tally.intern(name)))
            .collect();
        let series = SERIES_NAMES.map(|name| (provider.register(name), 0.0, Vec::new()));
        // Shared by all services, so that the ends of most flows agree.
        let flow_category = provider.register("flow");
        let flows = FLOW_NAMES.map(|name| [flow_category, provider.register(name)]);
        let argument_texts = ["size", "mode", "sync", "deferred"].map(|t| provider.register(t));
        let mut label = |name| [categories[0], provider.register(name)];
        let (instants, spans) = (INSTANT_NAMES.map(&mut label), SPAN_NAMES.map(&mut label));
        let counters = (COUNTER_NAMES.into_iter().enumerate())
            .map(|(id, name)| Counter {
                label: label(name),
                id: id as u64,
                count: 0,
                series: series[..=id % series.len()].to_vec(),
            })
            .collect();
        Self { pid, provider, slices, flows, instants, spans, counters, argument_texts }
    }

    /// Writes an event. The slots of any arguments must have been fetched already.
    pub fn event(&mut self, kind: EventKind, ticks: u64, thread: u8, label: Label) -> &mut Encoder {
        let [category, name] = self.provider.slots(label);
        self.provider.encoder.event(kind, ticks, thread, category, name)
    }
}
