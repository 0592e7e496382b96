//! Changes IPC events on their way to a sink.

use tracemill_model::{
    Arg, Event, EventKind, ListedSample, Loss, Losses, Offset, Phase, Record, Sink, Text, Thread,
    Value,
};

use super::{CATEGORY, Methods};

/// Without methods it changes nothing.
pub(crate) struct Renamer<'a> {
    sink: &'a mut dyn Sink,
    methods: Option<&'a Methods>,
    /// The flow events of this chunk that become steps, in order.
    steps: &'a [Offset],
    /// How many ordinals were unknown, and where the first is.
    unnamed: (u64, Offset),
    wants_args: bool,
}

impl<'a> Renamer<'a> {
    pub(crate) fn new(
        sink: &'a mut dyn Sink,
        methods: Option<&'a Methods>,
        steps: &'a [Offset],
    ) -> Self {
        let wants_args = methods.is_some() || sink.wants_args();
        Self { sink, methods, steps, unnamed: (0, Offset(u64::MAX)), wants_args }
    }

    pub(crate) fn count_unnamed(self, losses: &mut Losses) {
        losses.add_many(Loss::UnknownOrdinal, self.unnamed.0, self.unnamed.1);
    }

    #[inline(never)]
    fn ipc_event(&mut self, at: Offset, mut event: Event<'_>, methods: &Methods) {
        if let EventKind::Flow(phase, _) = &mut event.kind
            && self.steps.binary_search(&at).is_ok()
        {
            *phase = Phase::Step;
        }
        let ordinal = event.args.iter().find_map(|arg| match arg.value {
            Value::Uint(ordinal) if arg.name.is("ordinal") => Some(ordinal),
            Value::Int(ordinal) if arg.name.is("ordinal") => ordinal.try_into().ok(),
            // That is how JSON for viewers has a number that a double would round.
            Value::Text(digits) if arg.name.is("ordinal") => digits.as_str().parse().ok(),
            _ => None,
        });
        let Some(name) = ordinal.and_then(|ordinal| methods.name(ordinal)).map(Text::Table) else {
            if ordinal.is_some() && !event.args.iter().any(|arg| arg.name.is("method")) {
                self.unnamed = (self.unnamed.0 + 1, self.unnamed.1.min(at));
            }
            return self.sink.record(at, Record::Event(event));
        };
        let method = Arg { name: "method".into(), value: Value::Text(name) };
        let mut give = |args: &[Arg<'_>]| {
            self.sink.record(at, Record::Event(Event { name, args, ..event }));
        };
        match *event.args {
            [ordinal] => give(&[method, ordinal]),
            _ => {
                let others = event.args.iter().filter(|arg| !arg.name.is("method"));
                give(&Vec::from_iter([&method].into_iter().chain(others).copied()))
            }
        }
    }
}

impl Sink for Renamer<'_> {
    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>) {
        match (&record, self.methods) {
            (Record::Event(event), Some(methods)) if event.category.is(CATEGORY) => {
                self.ipc_event(at, *event, methods)
            }
            _ => self.sink.record(at, record),
        }
    }

    fn samples(&mut self, at: Offset, thread: Thread, samples: &mut [ListedSample]) {
        self.sink.samples(at, thread, samples);
    }

    fn early_end(&mut self, at: Offset, event: Event<'_>) {
        self.sink.early_end(at, event);
    }

    fn wants_args(&self) -> bool {
        self.wants_args
    }
}
