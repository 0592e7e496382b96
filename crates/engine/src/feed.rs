//! The reader's side of a scan.

use tracemill_model::{Losses, Sink};

use crate::input::Input;
use crate::{Context, Epilogue, Result};

/// The serial half of an input format: it cuts the input into chunks, and does little else.
pub trait Reader: Send {
    /// A run of whole records, with what a decoder needs to read it.
    type Chunk: Send;
    /// The parallel half.
    type Decoder: Decoder<Self::Chunk>;

    /// A decoder for one worker. All are made before the first chunk is cut.
    fn decoder(&self) -> Self::Decoder;

    /// Cuts the next chunk. Where it ends must depend on the content alone.
    fn next_chunk(&mut self, input: &mut Input, losses: &mut Losses)
    -> Result<Option<Self::Chunk>>;
}

/// The parallel half of an input format.
pub trait Decoder<Chunk>: Send {
    /// Gives the chunk's records to `sink`. Chunks come in file order, with gaps.
    fn decode(&mut self, chunk: Chunk, sink: &mut impl Sink, losses: &mut Losses) -> Result<()>;

    /// Called when the chunks have run out.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Gives a bounded number of records to a worker's sink.
pub type Batch<'a> = Box<dyn FnOnce(&mut dyn Sink, &mut Losses) + Send + 'a>;

/// Takes a trace's records, in one round or several. Each round ends before the next begins, so a
/// later one can give what had to wait for the end of the input.
pub trait Feed: Batches {
    /// A round in which `reader` cuts `input`.
    fn read<R: Reader>(&mut self, input: &mut Input, reader: &mut R) -> Result<()>;
}

/// A trace that is made up from what was set aside, and read from no input.
pub trait Player {
    /// Gives its records to `feed`.
    fn play(&mut self, context: &Context, feed: &mut dyn Batches) -> Result<Epilogue>;
}

/// The part of a [`Feed`] that needs no input.
pub trait Batches {
    /// A round of the batches that `next` makes. Workers run them in parallel.
    fn batches<'a>(
        &mut self,
        next: &mut (dyn FnMut() -> Result<Option<Batch<'a>>> + Send),
    ) -> Result<()>;

    /// A round of one batch.
    fn batch(&mut self, batch: Batch<'_>) -> Result<()> {
        let mut batch = Some(batch);
        self.batches(&mut || Ok(batch.take()))
    }
}

pub(crate) struct BatchRunner;

impl Decoder<Batch<'_>> for BatchRunner {
    fn decode(
        &mut self,
        batch: Batch<'_>,
        sink: &mut impl Sink,
        losses: &mut Losses,
    ) -> Result<()> {
        batch(sink, losses);
        Ok(())
    }
}
