//! Joins any reader to any consumer of records.

use tracemill_model::{Loss, Losses, Offset, Record, Sink};

use crate::input::Input;
use crate::pipeline::{self, Outbox, Piece, Worker};
use crate::selection::Selector;
use crate::{Context, Result, Selection, Stage};

/// The serial half of an input format: it cuts the input into chunks, and does little else.
pub trait Reader: Send {
    /// A run of whole records, with what a decoder needs to read it.
    type Chunk: Send;
    /// The parallel half.
    type Decoder: Decoder<Self::Chunk>;

    /// A decoder for the start of the input. Each worker gets a clone.
    fn decoder(&self) -> Self::Decoder;

    /// Cuts the next chunk. Where it ends must depend on the content alone.
    fn next_chunk(&mut self, input: &mut Input, losses: &mut Losses)
    -> Result<Option<Self::Chunk>>;
}

/// The parallel half of an input format.
pub trait Decoder<Chunk>: Clone + Send {
    /// Gives the chunk's records to `sink`. Chunks come in file order, with gaps.
    fn decode(&mut self, chunk: Chunk, sink: &mut impl Sink, losses: &mut Losses);
}

/// The parallel half of a consumer: it turns records into pieces for its emitter.
pub trait Collector {
    /// What it makes of a run of records.
    type Piece: Piece;

    /// Takes a record. See [`Sink::record`] on inlining.
    fn record(&mut self, at: Offset, record: Record<'_>, out: &mut Outbox<'_, Self::Piece>);

    /// Called before a piece is sent on.
    fn seal(&mut self, _out: &Outbox<'_, Self::Piece>) -> Result<()> {
        Ok(())
    }

    /// Called after each chunk, when a long task holds up no other worker.
    fn between_chunks(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called when the input has run out.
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
    ) -> Result<()>;
}

/// Implements [`Trace::scan`] for one reader.
pub fn scan<R: Reader, C: Collector>(
    context: &Context,
    mut input: Input,
    mut reader: R,
    selection: &Selection,
    new_collector: impl Fn() -> C + Sync,
    emit: impl FnMut(&mut C::Piece) -> Result<()> + Send,
) -> Result<()> {
    let mut losses = Losses::default();
    // Each is moved to its worker: one left behind would pin all that the reader hands on.
    let decoders = parking_lot::Mutex::new(vec![reader.decoder(); context.resources.workers()]);
    let next_chunk = || {
        let (done, total) = input.progress();
        context.progress(Stage::Reading, done, total);
        reader.next_chunk(&mut input, &mut losses)
    };
    let new_worker = || Scanner {
        decoder: decoders.lock().pop().expect("there is a decoder for each worker"),
        collector: new_collector(),
        selector: selection.selector(),
        losses: Losses::default(),
    };
    pipeline::run(context, next_chunk, new_worker, emit)?;
    if let Some(at) = input.broken_at() {
        losses.add(Loss::BrokenCompression, at);
    }
    context.report(&losses);
    Ok(())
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
        self.decoder.decode(chunk, &mut sink, &mut self.losses);
        self.collector.seal(out)
    }

    fn between_jobs(&mut self) -> Result<()> {
        self.collector.between_chunks()
    }

    fn finish(&mut self, losses: &mut Losses) -> Result<()> {
        losses.merge(&self.losses);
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
