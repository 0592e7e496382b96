//! A source's inputs, once they are open.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tracemill_engine::cut::{Inputs, Spills, Timeline};
use tracemill_engine::fidl::{Calls, Ipc, Methods};
use tracemill_engine::input::Origin;
use tracemill_engine::output::Output;

use tracemill_engine::spill::Spill;
use tracemill_engine::{Context, Error, Result, Selection};
use tracemill_read::{InputFormat, OpenTrace, Relayed};

use crate::{Compression, Source};

pub(crate) struct Reading<'a> {
    files: Files<'a>,
    spills: &'a Spills,
    /// What is selected, once the inputs have been read for that.
    timeline: Option<Timeline<'a>>,
    /// Whether the output needs a timeline, though all is selected.
    pairs_slices: bool,
}

struct Files<'a> {
    source: &'a Source,
    context: &'a Context,
    selection: Selection,
    origins: Vec<Origin>,
    /// Whether the output shows flows.
    has_flows: bool,
    /// By input, once they have been found.
    calls: Vec<Option<Arc<Calls<'a>>>>,
    spill_for_calls: &'a Spill,
    /// That of the first, once it has been opened.
    format: Option<InputFormat>,
    /// The first, if it was opened only to learn that.
    unread: Option<OpenTrace<'a>>,
}

impl<'a> Inputs for Files<'a> {
    type Trace = OpenTrace<'a>;

    fn names(&self) -> Vec<String> {
        self.origins.iter().map(|origin| origin.name().into()).collect()
    }

    fn can_reread(&self, index: usize) -> bool {
        self.origins[index].is_replayable()
    }

    fn make_rereadable(&mut self, index: usize) -> Result<()> {
        self.origins[index].make_replayable(self.context)
    }

    fn open(&mut self, index: usize) -> Result<Self::Trace> {
        if let Some(trace) = self.unread.take() {
            return Ok(trace);
        }
        let Self { source, context, .. } = *self;
        let mut ipc = source.methods.get(context)?.map(|methods| Ipc { methods, calls: None });
        if let Some(ipc) = &mut ipc {
            ipc.calls = self.calls(index)?;
        }
        let (trace, format) = self.open_as_it_is(index)?;
        let ipc = ipc.filter(|_| format.may_have_ipc());
        ipc.iter().for_each(|ipc| context.report(&ipc.methods.losses()));
        Ok(trace.with_ipc(ipc))
    }
}

impl<'a> Files<'a> {
    fn open_as_it_is(&mut self, index: usize) -> Result<(OpenTrace<'a>, InputFormat)> {
        let input = self.origins[index].input(self.context)?;
        let (trace, format) =
            OpenTrace::new(self.context, input, self.source.format, self.selection.clone())?;
        self.format.get_or_insert(format);
        Ok((trace, format))
    }

    /// An input's two-way calls, if flows matter. Finding them takes a pass, which is made once.
    fn calls(&mut self, index: usize) -> Result<Option<Arc<Calls<'a>>>> {
        if self.has_flows && self.calls[index].is_none() {
            self.make_rereadable(index)?;
            let (context, spill) = (self.context, self.spill_for_calls);
            let find = || -> Result<_> {
                let (trace, format) = self.open_as_it_is(index)?;
                format
                    .may_have_ipc()
                    .then(|| Calls::find(context, Relayed(trace), spill))
                    .transpose()
            };
            self.calls[index] = context.tentatively(find).0?.map(Arc::new);
        }
        Ok(self.calls[index].clone())
    }
}

/// The FIDL methods that were loaded last, and from where. A build's IR takes longer to read than
/// most traces, so the copies of a [`Source`] share it.
#[derive(Clone, Default)]
pub(crate) struct MethodCache(Arc<Mutex<Loaded>>);

type Loaded = (Vec<PathBuf>, Option<Arc<Methods>>);

impl MethodCache {
    fn get(&self, context: &Context) -> Result<Option<Arc<Methods>>> {
        let mut loaded = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if loaded.0 != context.symbols {
            *loaded = (context.symbols.clone(), Methods::load(context)?.map(Arc::new));
        }
        Ok(loaded.1.clone())
    }
}

impl Source {
    fn context(&self) -> Result<Context> {
        let mut context = Context::new(self.resources.clone(), self.observer.clone());
        context.stack_source = self.stacks;
        context.cancellation = self.cancellation.clone();
        context.native_symbols = self.native_symbols;
        context.event.clone_from(&self.event);
        context.symbols.clone_from(&self.symbols);
        // A wrong path is refused before a long trace is read.
        context.binaries()?;
        Ok(context)
    }

    /// Fails if no trace could be read with these symbols.
    pub(crate) fn check_symbols(&self) -> Result<()> {
        self.methods.get(&self.context()?).map(drop)
    }

    /// Opens the inputs for `work`.
    pub(crate) fn read<T>(
        &self,
        work: impl FnOnce(&Context, &mut Reading<'_>) -> Result<T>,
    ) -> Result<T> {
        let context = self.context()?;
        let paths = || [&self.path].into_iter().chain(&self.merged);
        if paths().filter(|&path| path == Path::new("-")).count() > 1 {
            let reason = "it can be only one of the inputs; save the others as files".into();
            return Err(Error::Unusable { name: "standard input".into(), reason });
        }
        let origins = paths().map(|path| Origin::open(path)).collect::<Result<_>>()?;
        let (spills, spill_for_calls) = (Spills::new(&context), &Calls::spill(&context));
        let files = Files {
            source: self,
            context: &context,
            selection: self.selection.clone(),
            origins,
            has_flows: false,
            calls: vec![None; paths().count()],
            spill_for_calls,
            format: None,
            unread: None,
        };
        work(&context, &mut Reading { files, spills: &spills, timeline: None, pairs_slices: false })
    }
}

impl<'a> Reading<'a> {
    pub(crate) fn inputs(&self) -> Vec<Metadata> {
        self.files.origins.iter().map(|origin| origin.metadata().clone()).collect()
    }

    /// Starts an output, unless it would replace an input.
    pub(crate) fn create_output(
        &self,
        path: &Path,
        compression: Option<Compression>,
    ) -> Result<Output> {
        Output::create(self.files.context, path, compression, &self.inputs())
    }

    /// What messages call the first input.
    pub(crate) fn name(&self) -> String {
        self.files.origins[0].name().into()
    }

    /// For an output that may show flows. It must come before anything is read.
    pub(crate) fn follow_flows(&mut self, has_flows: bool) {
        self.files.has_flows = has_flows;
    }

    /// Allows the inputs to be read again under another selection.
    pub(crate) fn keep_inputs(&mut self) -> Result<()> {
        (0..self.files.origins.len()).try_for_each(|index| self.files.make_rereadable(index))
    }

    /// Replaces the selection. Once anything has been read, that needs [`Self::keep_inputs`].
    pub(crate) fn select(&mut self, selection: Selection) {
        (self.files.selection, self.timeline) = (selection, None);
    }

    fn streams(&self) -> bool {
        !self.pairs_slices && self.files.source.merged.is_empty() && self.files.selection.streams()
    }

    /// For an output whose viewer nests slices of one start in file order. Where an input has them in
    /// any order, only pairing tells which is the parent. It must come after [`Self::make_replayable`].
    pub(crate) fn put_parents_first(&mut self) -> Result<()> {
        if self.streams() {
            self.files.unread = Some(self.files.open(0)?);
            self.pairs_slices = self.format().has_slices_in_any_order();
        }
        Ok(())
    }

    /// Reads the inputs, unless that is done.
    pub(crate) fn timeline(&mut self) -> Result<&Timeline<'a>> {
        let Files { source, context, .. } = self.files;
        let timeline = match self.timeline.take() {
            Some(timeline) => timeline,
            None => Timeline::read(
                context,
                self.spills,
                &self.files.selection.clone(),
                source.align_starts,
                &mut self.files,
            )?,
        };
        Ok(self.timeline.insert(timeline))
    }

    /// Allows [`Self::with_trace`] more than once. Losses that this counts are not counted again.
    pub(crate) fn make_replayable(&mut self) -> Result<()> {
        if self.streams() { self.files.make_rereadable(0) } else { self.timeline().map(drop) }
    }

    /// Lends the selected records.
    pub(crate) fn with_trace<T>(
        &mut self,
        work: impl FnOnce(OpenTrace<'_>) -> Result<T>,
    ) -> Result<T> {
        if self.streams() {
            return work(self.files.open(0)?);
        }
        let context = self.files.context;
        let all = self.timeline()?.start()?.rest();
        Ok(all.lend(context, |player| work(OpenTrace::played(player)))?.0)
    }

    /// Finds the format of the first input, and leaves that to be read from its start.
    pub(crate) fn recognise(&mut self) -> Result<InputFormat> {
        self.files.make_rereadable(0)?;
        self.files.context.tentatively(|| self.files.open(0)).0?;
        Ok(self.format())
    }

    /// The format of the first input, once it has been read.
    pub(crate) fn format(&self) -> InputFormat {
        self.files.format.expect("the input has been read")
    }
}
