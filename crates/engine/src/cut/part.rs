//! A stretch of a timeline, played as a trace of its own.

use std::ops::ControlFlow;

use hashbrown::HashSet;
use parking_lot::Mutex;
use tracemill_model::{Loss, Losses, Nanos, Offset, Pid, Record, Sink, Tid};

use super::entry::{Entry, Tag};
use super::placement::{Placed, Threads};
use super::playing::Playing;
use super::script::Script;
use super::timeline::{Cursor, of_input, subject};
use crate::spill::{Packing, Spill, Tape};
use crate::{Batch, Batches, Buffer, Context, Epilogue, Player, Remarks, Result, Stage, pack};

/// A stretch of a [`Timeline`](super::Timeline).
pub struct Part<'t> {
    start: Cursor<'t>,
    end: Nanos,
    /// Then it names only the threads that are in it.
    is_of_split: bool,
}

/// A [`Part`] as a writer takes it.
struct Performance<'p, 't> {
    part: &'p Part<'t>,
    trail: Trail<'p>,
    /// Where the next part starts, and what cutting this one lost.
    rest: Cursor<'t>,
    losses: Losses,
}

/// Where each record that was played stood in its input. Writers see only their order.
struct Trail<'p> {
    /// A frame for each script: its input, and its offsets.
    tape: Tape<'p>,
    records: Offset,
    frame: Buffer,
}

impl Trail<'_> {
    /// Returns the position of the script's first record.
    fn add(&mut self, input: usize, script: &Script) -> Result<Offset> {
        self.frame.truncate(0);
        pack::put_row(&mut self.frame, [input as u64]);
        pack::put_cells(&mut self.frame, script.offsets.iter().map(|offset| offset.0));
        self.tape.push(&self.frame)?;
        let next = self.records.plus(script.offsets.len());
        Ok(std::mem::replace(&mut self.records, next))
    }

    fn trace(&self, Offset(mut record): Offset) -> Result<(usize, Offset)> {
        let mut frames = self.tape.frames();
        while let Some(frame) = frames.read()? {
            let mut frame = &frame[..];
            let [input] = pack::take_row(&mut frame);
            let mut offsets = pack::take_cells(frame);
            match record.checked_sub(offsets.len() as u64) {
                Some(later) => record = later,
                None => {
                    return Ok((
                        input as usize,
                        Offset(offsets.nth(record as usize).unwrap_or_default()),
                    ));
                }
            }
        }
        Ok((0, Offset(0)))
    }
}

impl<'t> Part<'t> {
    pub(super) fn new(start: Cursor<'t>, end: Nanos, is_of_split: bool) -> Self {
        Self { start, end, is_of_split }
    }

    /// Lends it to `work`, and returns what that gives and the place where the next part starts.
    pub fn lend<T>(
        &self,
        context: &Context,
        work: impl FnOnce(&mut dyn Player) -> Result<T>,
    ) -> Result<(T, Cursor<'t>)> {
        let spill = Spill::new(context, context.resources.spare_memory() / 32, Packing::Plain);
        let trail = Trail { tape: spill.tape(), records: Offset(0), frame: Buffer::default() };
        let rest = Cursor {
            timeline: self.start.timeline,
            sweeps: Vec::new(),
            time: self.end,
            is_first: false,
        };
        let mut performance = Performance { part: self, trail, rest, losses: Losses::default() };
        let (result, Remarks { losses, advice }) = context.tentatively(|| work(&mut performance));
        let (result, Performance { mut trail, rest, losses: of_cutting, .. }) =
            (result?, performance);
        trail.tape.finish()?;
        let inputs = &self.start.timeline.inputs;
        let losses = losses.relocated(|record| {
            trail
                .trace(record)
                .map(|(input, at)| (at, subject(inputs.len(), &inputs[input].name, at)))
        })?;
        context.adopt(Remarks { losses, advice });
        context.report(&of_cutting);
        Ok((result, rest))
    }
}

impl Player for Performance<'_, '_> {
    fn play(&mut self, context: &Context, feed: &mut dyn Batches) -> Result<Epilogue> {
        let Part { start, end, is_of_split } = self.part;
        let timeline = start.timeline;
        // Times that a reader made up are not the trace's.
        let span = timeline.span_within(start.time..*end).filter(|_| timeline.is_timed);
        let mut epilogue = Epilogue { sampling: timeline.sampling, span, ..Epilogue::default() };
        for (index, (placed, sweep)) in timeline.inputs.iter().zip(&start.sweeps).enumerate() {
            let mentioned = is_of_split.then(Mutex::<Threads>::default);
            let window = placed.own_time(start.time)..placed.own_time(*end);
            let mut playing = Playing::new(
                &placed.store,
                sweep.clone(),
                window,
                (start.is_first, timeline.is_cut || *is_of_split),
                &mut epilogue.listing,
            );
            let (mut untimed, mut uncut) = (placed.store.untimed.merge()?, Losses::default());
            feed.batches(&mut || {
                let mut script = Script::default();
                untimed.read(|_, row| {
                    let (entry, payload) = Entry::from_row(row);
                    match entry.tag {
                        // Each part needs the modules, and no part may hide an overflow.
                        Tag::Module | Tag::Mapping | Tag::Overflow => script.put(entry, payload),
                        _ if !start.is_first => {}
                        // An embedded trace has times and ids of its own, which are not followed.
                        Tag::Blob if entry.number == 1 && (*is_of_split || placed.has_moved()) => {
                            uncut.add(Loss::UncutData, entry.position.offset())
                        }
                        _ => script.put(entry, payload),
                    }
                    if script.is_full() {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    }
                })?;
                if !script.is_full() && !playing.fill(&mut script)? && script.offsets.is_empty() {
                    return Ok(None);
                }
                let (done, total) = playing.sweep.progress();
                context.progress(Stage::Finishing, done, Some(total));
                let (at, mentioned) = (self.trail.add(index, &script)?, mentioned.as_ref());
                Ok(Some::<Batch<'_>>(Box::new(move |sink, _| {
                    let mut own = mentioned.map(|_| Threads::new());
                    script.perform(placed, at, sink, own.as_mut());
                    mentioned.zip(own).into_iter().for_each(|(all, own)| all.lock().extend(own));
                })))
            })?;
            let (sweep, mut losses) = playing.finish();
            losses.merge(&uncut);
            self.rest.sweeps.push(sweep);
            self.losses.merge(&of_input(losses, timeline.inputs.len(), &placed.name)?);

            let wanted = Wanted::new(placed, mentioned.map(Mutex::into_inner));
            let at = self.trail.records;
            feed.batch(Box::new(|sink, _| wanted.give_names(at, sink)))?;
            wanted.describe(index, &mut epilogue);
        }
        Ok(epilogue)
    }
}

/// The processes and threads of one input that a part describes.
struct Wanted<'p> {
    placed: &'p Placed<'p>,
    mentioned: Option<(HashSet<Pid>, HashSet<Tid>)>,
}

impl<'p> Wanted<'p> {
    fn new(placed: &'p Placed<'p>, mentioned: Option<Threads>) -> Self {
        let names = &placed.store.gathered.names;
        let mentioned = mentioned.map(|threads| {
            let processes =
                threads.iter().flat_map(|&(pid, tid)| [pid, names.process_of(tid)]).flatten();
            (processes.collect(), threads.iter().map(|&(_, tid)| tid).collect())
        });
        Self { placed, mentioned }
    }

    fn has_process(&self, pid: Pid) -> bool {
        self.placed.named.as_ref().is_none_or(|(processes, _)| processes.contains(&pid))
            && self.mentioned.as_ref().is_none_or(|(processes, _)| processes.contains(&pid))
    }

    fn has_thread(&self, pid: Option<Pid>, tid: Tid) -> bool {
        self.placed.named.as_ref().is_none_or(|(_, threads)| threads.contains(&(pid, tid)))
            && self.mentioned.as_ref().is_none_or(|(_, threads)| threads.contains(&tid))
    }

    fn give_names(&self, at: Offset, sink: &mut dyn Sink) {
        let (placed, names) = (self.placed, &self.placed.store.gathered.names);
        for (pid, name) in names.processes().filter(|&(pid, _)| self.has_process(pid)) {
            sink.record(at, Record::ProcessName(placed.pid(pid), name.into()));
        }
        for (pid, tid, name) in names.threads().filter(|&(pid, tid, _)| self.has_thread(pid, tid)) {
            sink.record(
                at,
                Record::ThreadName(pid.map(|pid| placed.pid(pid)), placed.tid(tid), name.into()),
            );
        }
    }

    /// Adds priorities and metadata. A key that an earlier input has gets this one's number.
    fn describe(&self, index: usize, epilogue: &mut Epilogue) {
        let (placed, gathered) = (self.placed, &self.placed.store.gathered);
        let priorities = gathered
            .priorities
            .iter()
            .filter(|(thread, _)| self.has_thread(Some(thread.pid), thread.tid));
        epilogue
            .priorities
            .extend(priorities.map(|(&thread, &priority)| (placed.thread(thread), priority)));
        for (key, value) in &gathered.metadata {
            let is_taken = epilogue.metadata.get(key).is_some_and(|known| known != value);
            epilogue.metadata.insert(
                if is_taken { format!("{key} ({})", index + 1) } else { key.clone() },
                value.clone(),
            );
        }
    }
}
