//! Samples as nested slices whose self times are their weights. FXT's own samples are bare
//! addresses with no weight, and Perfetto does not show them.

use parking_lot::Mutex;
use tracemill_engine::pipeline::Piece;
use tracemill_engine::stacks::{Function, Gathered, Segment, StackId, Track, Weighted};
use tracemill_engine::{Context, Names, Result};
use tracemill_model::{
    Arg, Event, EventKind, Nanos, Offset, TableText, Text, Thread, Tid, Unit, Value,
};

use super::document::{Desk, Document};
use super::ordering::{Shift, Sliced};
use super::scribe::{Scribe, ticks};

const CATEGORY: &str = "sample";
/// Threads that are made up have ids from here down, which no system gives and Perfetto keeps.
const LAST_MADE_TID: u64 = i32::MAX as u64;

/// A thread that has samples, and the one that has their slices.
#[derive(Clone, Copy)]
pub(super) struct SampledThread {
    pub(super) sampled: Thread,
    pub(super) written: Thread,
    /// The times of its first and last sample.
    span: [Nanos; 2],
}

impl SampledThread {
    pub(super) fn name(self, names: &mut Names) {
        let Self { sampled: Thread { pid, tid }, written, .. } = self;
        if written != self.sampled {
            let name = names.thread(Some(pid), tid).map_or(format!("Thread {tid}"), Into::into);
            names.name_thread(Some(pid), written.tid, &format!("{name} (samples)"));
        }
    }
}

/// The samples of a thread in `sliced` get a thread of their own, since the two would not nest.
pub(super) fn write(
    context: &Context,
    gathered: &Gathered<'_>,
    (shift, sliced): (Shift, &Sliced),
    scribe: Scribe<'_>,
    document: &mut Document<'_>,
) -> Result<Vec<SampledThread>> {
    match gathered.sampling.unit {
        Unit::Nanos => gathered.sampling.advise_if_untimed(context),
        unit => context.advise(format!(
            "FXT measures only time, so the samples are slices laid end to end, in which a nanosecond stands for one of the {}; --to firefox keeps their times",
            unit.name()
        )),
    }
    document.select(None);
    document.flush()?;
    let (threads, open, fresh, now) = Default::default();
    let labels = Labels::new(gathered);
    let slices =
        Slices { gathered, labels, shift, sliced, scribe, document, threads, open, fresh, now };
    // Only slices can make `nest` start over, so records can be written as they come.
    let slices = Mutex::new(slices);
    gathered.nest::<false, Samples, ()>(
        context,
        Samples::copy,
        || (),
        |(), Samples(samples), _| {
            let mut slices = slices.lock();
            samples.iter().try_for_each(|&(thread, sample)| slices.take(thread, sample))
        },
    )?;
    let mut slices = slices.into_inner();
    slices.close_to(0)?;
    // A slice that lacks a begin or an end reaches as far as its thread's samples did.
    for thread in slices.threads.iter().filter(|of| sliced.get(&of.sampled) == Some(&true)) {
        let Thread { pid, tid } = thread.sampled;
        for (time, name) in thread.span.into_iter().zip(["Sampling starts", "Sampling stops"]) {
            slices.document.page().records.instant(ticks(time), (pid.0, tid.0), CATEGORY, name);
        }
        slices.document.flush_if_full()?;
    }
    Ok(slices.threads)
}

#[derive(Default)]
struct Samples(Vec<(Thread, Weighted)>);

impl Samples {
    fn copy(segment: &Segment, Self(samples): &mut Self) {
        for part in &segment.parts {
            if let Track::Thread(thread) = part.track {
                let own = &segment.samples[part.samples.clone()];
                samples.extend(own.iter().map(|&sample| (thread, sample)));
            }
        }
    }
}

impl Piece for Samples {
    fn size(&self) -> usize {
        size_of_val(&self.0[..])
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

/// The texts of the slices, examined once for their many uses.
struct Labels {
    /// By function, and then one for the empty stack.
    names: Vec<TableText>,
    files: Vec<TableText>,
    category: TableText,
    file_key: TableText,
    line_key: TableText,
}

impl Labels {
    fn new(Gathered { symbols, .. }: &Gathered<'_>) -> Self {
        let names = symbols.functions.iter().map(|function| &*function.name);
        let [category, file_key, line_key] = [CATEGORY, "file", "line"].map(TableText::new);
        Self {
            names: names.chain([Function::NO_STACK]).map(TableText::new).collect(),
            files: symbols.files.iter().map(|file| TableText::new(file)).collect(),
            category,
            file_key,
            line_key,
        }
    }
}

/// A slice under way.
#[derive(Clone, Copy)]
struct Open {
    stack: StackId,
    /// An index into [`Labels::names`].
    name: usize,
}

struct Slices<'s, 'd> {
    gathered: &'s Gathered<'s>,
    labels: Labels,
    shift: Shift,
    sliced: &'s Sliced,
    scribe: Scribe<'s>,
    document: &'s mut Document<'d>,
    /// The last is being written.
    threads: Vec<SampledThread>,
    open: Vec<Open>,
    /// The part of a sample's stack that is not open, the innermost first.
    fresh: Vec<Open>,
    /// Where the latest sample ends.
    now: Nanos,
}

impl Slices<'_, '_> {
    fn take(&mut self, thread: Thread, Weighted { time, stack, weight }: Weighted) -> Result<()> {
        let time = self.shift.apply(time);
        let is_first = self.threads.last().is_none_or(|last| last.sampled != thread);
        // A shorter gap is only a timer's jitter, and not worth ending every slice for.
        let follows_pause = self.gathered.sampling.unit == Unit::Nanos
            && u64::try_from(time.since(self.now).0).is_ok_and(|gap| gap > weight);
        if is_first || follows_pause {
            self.close_to(0)?;
            self.now = time;
        }
        if is_first {
            let made = Thread { tid: Tid(LAST_MADE_TID - self.threads.len() as u64), ..thread };
            let written = if self.sliced.contains_key(&thread) { made } else { thread };
            self.threads.push(SampledThread { sampled: thread, written, span: [time; 2] });
        } else if let Some(current) = self.threads.last_mut() {
            current.span[1] = time;
        }
        let shared = self.compare(stack);
        self.close_to(shared)?;
        while let Some(slice) = self.fresh.pop() {
            self.put(EventKind::Begin, slice)?;
            self.open.push(slice);
        }
        self.now = Nanos(self.now.0.saturating_add_unsigned(weight));
        Ok(())
    }

    /// Returns how many of the open slices go on in `stack`, and leaves its others in `fresh`.
    fn compare(&mut self, mut stack: StackId) -> usize {
        let (table, symbols) = (self.gathered.sampled(), &self.gathered.symbols);
        if stack == StackId::EMPTY {
            self.fresh.push(Open { stack, name: symbols.functions.len() });
        }
        let mut shared = self.open.len();
        loop {
            // A parent's id is lower than its children's.
            match self.open[..shared].last() {
                Some(slice) if slice.stack > stack || stack == StackId::EMPTY => shared -= 1,
                Some(slice) if slice.stack == stack => break,
                None if stack == StackId::EMPTY => break,
                _ => {
                    let name = symbols.function_of(table.frame(stack)).0 as usize;
                    self.fresh.push(Open { stack, name });
                    stack = table.parent(stack);
                }
            }
        }
        // Another line of the same function is still the same slice.
        while let Some(slice) = self.open.get_mut(shared)
            && let Some(same) = self.fresh.pop_if(|fresh| fresh.name == slice.name)
        {
            *slice = same;
            shared += 1;
        }
        shared
    }

    fn close_to(&mut self, depth: usize) -> Result<()> {
        while self.open.len() > depth
            && let Some(slice) = self.open.pop()
        {
            self.put(EventKind::End, slice)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn put(&mut self, kind: EventKind, slice: Open) -> Result<()> {
        let Labels { names, files, category, file_key, line_key } = &self.labels;
        let function = self.gathered.symbols.functions.get(slice.name);
        let source = function.filter(|_| kind == EventKind::Begin).and_then(|function| {
            let file = Value::Text(Text::Table(&files[function.file? as usize]));
            let line = Value::Uint(function.line.unwrap_or_default().into());
            let args = [(file_key, file), (line_key, line)]
                .map(|(key, value)| Arg { name: Text::Table(key), value });
            Some((args, 1 + usize::from(function.line.is_some())))
        });
        let event = Event {
            kind,
            time: self.now,
            thread: self.threads.last().expect("a slice is a thread's").written,
            category: Text::Table(category),
            name: Text::Table(&names[slice.name]),
            args: source.as_ref().map_or(&[], |(args, count)| &args[..*count]),
        };
        self.scribe.event(Offset(0), event, self.document);
        self.document.flush_if_full()
    }
}
