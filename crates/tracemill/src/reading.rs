//! A source's inputs, once they are open.

use std::path::Path;

use tracemill_engine::input::Origin;
use tracemill_engine::output::Output;
use tracemill_engine::{Context, Result};
use tracemill_read::{InputFormat, OpenTrace};

use crate::{Compression, Source};

pub(crate) struct Reading<'a> {
    source: &'a Source,
    context: &'a Context,
    origin: Origin,
    format: Option<InputFormat>,
}

impl Source {
    /// Opens the inputs for `work`.
    pub(crate) fn read<T>(
        &self,
        work: impl FnOnce(&Context, &mut Reading<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut context = Context::new(self.resources.clone(), self.observer.clone());
        context.stack_source = self.stacks;
        context.native_symbols = self.native_symbols;
        context.event.clone_from(&self.event);
        context.symbols.clone_from(&self.symbols);
        // A wrong path is refused before a long trace is read.
        context.binaries()?;
        let origin = Origin::open(&self.path)?;
        work(&context, &mut Reading { source: self, context: &context, origin, format: None })
    }
}

impl Reading<'_> {
    /// Starts an output, unless it would replace an input.
    pub(crate) fn create_output(
        &self,
        path: &Path,
        compression: Option<Compression>,
    ) -> Result<Output> {
        Output::create(self.context, path, compression, &[self.origin.metadata().clone()])
    }

    /// Allows [`Self::with_trace`] more than once. Losses that this counts are not counted again.
    #[expect(dead_code, reason = "no command reads twice")]
    pub(crate) fn make_replayable(&mut self) -> Result<()> {
        self.origin.make_replayable(self.context)
    }

    /// Lends the selected records.
    pub(crate) fn with_trace<T>(
        &mut self,
        work: impl FnOnce(OpenTrace<'_>) -> Result<T>,
    ) -> Result<T> {
        let Self { source, context, .. } = *self;
        let input = self.origin.input(context)?;
        let (trace, format) =
            OpenTrace::new(context, input, source.format, source.selection.clone())?;
        self.format = Some(format);
        work(trace)
    }

    /// The format of the first input, once it has been read.
    pub(crate) fn format(&self) -> InputFormat {
        self.format.expect("the input has been read")
    }
}
