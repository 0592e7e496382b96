//! Joins readers to consumers through trait objects.
//!
//! [`Scan`](crate::Scan) has a copy of every reader compiled for each consumer. This way costs a call for each
//! record, but one copy serves all consumers, and records can be changed on their way.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tracemill_model::Losses;

use crate::fidl::{Ipc, Renamer};
use crate::input::Input;
use crate::{Batch, Batches, Context, Decoder, Feed, Reader, Result};

/// A [`Feed`] that passes each chunk on as a batch.
pub struct Relay<'a, 'i> {
    /// The run.
    pub context: &'a Context,
    /// Takes the batches.
    pub feed: &'a mut dyn Batches,
    /// What to change in IPC events, if anything.
    pub ipc: Option<&'a Ipc<'i>>,
}

impl Batches for Relay<'_, '_> {
    fn batches<'a>(
        &mut self,
        next: &mut (dyn FnMut() -> Result<Option<Batch<'a>>> + Send),
    ) -> Result<()> {
        self.feed.batches(next)
    }
}

impl Feed for Relay<'_, '_> {
    fn read<R: Reader>(&mut self, input: &mut Input, reader: &mut R) -> Result<()> {
        let Self { context, ipc, .. } = *self;
        // The pipeline cuts two chunks before it starts. Decoders take turns, since one that is
        // passed over pins all that the reader hands on.
        let decoders = (0..context.resources.workers().max(2)).map(|_| Box::new(reader.decoder()));
        let (idle, failure) = (Mutex::new(VecDeque::from_iter(decoders)), Mutex::new(None));
        let (mut steps, mut losses) = (ipc.map(Ipc::steps).transpose()?, Losses::default());
        self.feed.batches(&mut || {
            input.report_progress(context);
            if failure.lock().is_some() {
                return Ok(None);
            }
            let Some(chunk) = reader.next_chunk(input, &mut losses)? else { return Ok(None) };
            let mut decoder = idle.lock().pop_front().expect("a worker has one chunk at a time");
            let steps = match &mut steps {
                Some(steps) => steps.before(input.position())?,
                None => Vec::new(),
            };
            let (idle, failure) = (&idle, &failure);
            Ok(Some::<Batch<'_>>(Box::new(move |sink, losses| {
                let mut sink = Renamer::new(sink, ipc.map(|ipc| &*ipc.methods), &steps);
                if let Err(error) = decoder.decode(chunk, &mut sink, losses) {
                    failure.lock().get_or_insert(error);
                }
                sink.count_unnamed(losses);
                idle.lock().push_back(decoder);
            })))
        })?;
        failure.into_inner().map_or(Ok(()), Err)?;
        idle.into_inner().iter_mut().try_for_each(|decoder| decoder.finish())?;
        context.report(&losses);
        Ok(())
    }
}
