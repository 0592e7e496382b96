//! Joins any reader to any consumer of records.

use std::ops::Range;

use tracemill_model::{
    Event, ListedSample, Losses, Nanos, Offset, Record, Sample, Sink, Stack, Thread,
};

use crate::feed::BatchRunner;
use crate::input::Input;
use crate::pipeline::{self, Outbox, Piece, Worker};
use crate::selection::Selector;
use crate::{Batch, Batches, Context, Decoder, Epilogue, Feed, Reader, Result, Selection};

/// The parallel half of a consumer: it turns records into pieces for its emitter.
pub trait Collector {
    /// What it makes of a run of records.
    type Piece: Piece;
    /// Whether it looks at arguments.
    const WANTS_ARGS: bool = true;

    /// Takes a record. See [`Sink::record`] on inlining.
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Self::Piece>);

    /// See [`Sink::passes_over`].
    #[inline(always)]
    fn passes_over(&self, _times: Range<Nanos>) -> bool {
        false
    }

    /// See [`Sink::samples`].
    fn samples(
        &mut self,
        at: Offset,
        thread: Thread,
        samples: &mut [ListedSample],
        out: &mut Outbox<'_, Self::Piece>,
    ) {
        for (index, &(time, stack, weight)) in samples.iter().enumerate() {
            let sample = Sample { time, thread, stack: Stack::Listed(stack), weight };
            self.record(at.plus(index), Record::Sample(sample), out);
        }
    }

    /// See [`Sink::early_end`].
    fn early_end(&mut self, at: Offset, event: Event<'_>, out: &mut Outbox<'_, Self::Piece>) {
        self.record(at, Record::Event(event), out);
    }

    /// Called before a piece is sent on.
    fn seal(&mut self, _out: &Outbox<'_, Self::Piece>) -> Result<()> {
        Ok(())
    }

    /// Called after each chunk, when a long task holds up no other worker.
    fn between_chunks(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called when the chunks of a round have run out. The next round has new collectors.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A trace of any format, ready to be read.
pub trait Trace {
    /// Reads it all. Each worker has a collector, and `emit` gets their pieces in file order.
    fn scan<C: Collector>(
        self,
        context: &Context,
        new_collector: impl Fn() -> C + Sync,
        emit: impl FnMut(&mut C::Piece) -> Result<()> + Send,
    ) -> Result<Epilogue>;
}

/// The [`Feed`] behind [`Trace::scan`].
pub struct Scan<'a, N, E> {
    /// The run.
    pub context: &'a Context,
    /// Which records reach the collectors.
    pub selection: &'a Selection,
    /// Makes a worker's collector.
    pub new_collector: N,
    /// Takes the collectors' pieces.
    pub emit: E,
}

impl<C: Collector, N, E> Scan<'_, N, E>
where
    N: Fn() -> C + Sync,
    E: FnMut(&mut C::Piece) -> Result<()> + Send,
{
    fn round<Chunk: Send, D: Decoder<Chunk>>(
        &mut self,
        next_chunk: impl FnMut() -> Result<Option<Chunk>> + Send,
        new_decoder: impl Fn() -> D + Sync,
    ) -> Result<()> {
        let Self { context, selection, new_collector, emit } = self;
        let new_worker = || Scanner {
            decoder: new_decoder(),
            collector: new_collector(),
            selector: selection.streaming_selector(),
            losses: Losses::default(),
        };
        pipeline::run(context, next_chunk, new_worker, emit)
    }
}

impl<C: Collector, N, E> Feed for Scan<'_, N, E>
where
    N: Fn() -> C + Sync,
    E: FnMut(&mut C::Piece) -> Result<()> + Send,
{
    fn read<R: Reader>(&mut self, input: &mut Input, reader: &mut R) -> Result<()> {
        let (context, mut losses) = (self.context, Losses::default());
        // Each is moved to its worker: one left behind would pin all that the reader hands on.
        let decoders = Vec::from_iter((0..context.resources.workers()).map(|_| reader.decoder()));
        let decoders = parking_lot::Mutex::new(decoders);
        let next_chunk = || {
            input.report_progress(context);
            reader.next_chunk(input, &mut losses)
        };
        self.round(next_chunk, || decoders.lock().pop().expect("each worker has a decoder"))?;
        context.report(&losses);
        Ok(())
    }
}

impl<C: Collector, N, E> Batches for Scan<'_, N, E>
where
    N: Fn() -> C + Sync,
    E: FnMut(&mut C::Piece) -> Result<()> + Send,
{
    fn batches<'a>(
        &mut self,
        next: &mut (dyn FnMut() -> Result<Option<Batch<'a>>> + Send),
    ) -> Result<()> {
        self.round(next, || BatchRunner)
    }
}

struct Scanner<D, C> {
    decoder: D,
    collector: C,
    selector: Option<Selector>,
    losses: Losses,
}

impl<Chunk, D: Decoder<Chunk>, C: Collector> Worker<Chunk, C::Piece> for Scanner<D, C> {
    fn work(&mut self, chunk: Chunk, out: &mut Outbox<'_, C::Piece>) -> Result<()> {
        let mut sink =
            Selected { collector: &mut self.collector, selector: self.selector.as_mut(), out };
        self.decoder.decode(chunk, &mut sink, &mut self.losses)?;
        self.collector.seal(out)
    }

    fn between_jobs(&mut self) -> Result<()> {
        self.collector.between_chunks()
    }

    fn finish(&mut self, losses: &mut Losses) -> Result<()> {
        losses.merge(&self.losses);
        self.decoder.finish()?;
        self.collector.finish()
    }
}

/// Passes the selected records to a collector.
struct Selected<'a, 'b, C: Collector> {
    collector: &'a mut C,
    selector: Option<&'a mut Selector>,
    out: &'a mut Outbox<'b, C::Piece>,
}

impl<C: Collector> Sink for Selected<'_, '_, C> {
    #[inline(always)]
    fn record(&mut self, at: Offset, record: Record<'_>) {
        if self.selector.as_mut().is_none_or(|selector| selector.keeps(&record)) {
            self.collector.record(at, record, self.out);
            if self.out.is_full() {
                self.send();
            }
        }
    }

    fn early_end(&mut self, at: Offset, event: Event<'_>) {
        if self.selector.as_mut().is_none_or(|selector| selector.keeps(&Record::Event(event))) {
            self.collector.early_end(at, event, self.out);
        }
    }

    /// No selector judges samples.
    fn samples(&mut self, at: Offset, thread: Thread, samples: &mut [ListedSample]) {
        self.collector.samples(at, thread, samples, self.out);
    }

    #[inline(always)]
    fn passes_over(&self, times: Range<Nanos>) -> bool {
        self.collector.passes_over(times)
    }

    fn wants_args(&self) -> bool {
        C::WANTS_ARGS
    }
}

impl<C: Collector> Selected<'_, '_, C> {
    #[cold]
    fn send(&mut self) {
        if let Err(error) = self.collector.seal(self.out) {
            self.out.fail(error);
        }
        self.out.send(false);
    }
}
