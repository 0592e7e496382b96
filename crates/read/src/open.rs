//! A trace of any format, once that is known.

use tracemill_engine::fidl::Ipc;
use tracemill_engine::input::Input;
use tracemill_engine::{
    Batches, Collector, Context, Epilogue, Player, Relay, Result, Scan, Selection, Trace,
};
use tracemill_model::{Loss, Offset};

use crate::{InputFormat, recognise};

/// A trace that is ready to be read. All are of this one type, so each consumer is compiled once.
pub struct OpenTrace<'a> {
    records: Records<'a>,
    selection: Selection,
    ipc: Option<Ipc<'a>>,
}

enum Records<'a> {
    Read(Box<Input>, InputFormat),
    Played(&'a mut dyn Player),
}

impl<'a> OpenTrace<'a> {
    /// Takes `input` as `format`, or else recognises it by its content. Returns the format too.
    pub fn new(
        context: &Context,
        mut input: Input,
        format: Option<InputFormat>,
        selection: Selection,
    ) -> Result<(Self, InputFormat)> {
        let recognised = recognise::recognise(&mut input, format);
        input.check_whole()?;
        let (format, has_banner) = recognised?;
        if has_banner {
            context.count(Loss::PreambleSkipped, Offset(0));
        }
        if format != InputFormat::Fxt {
            context.note_unordered_input();
        }
        Ok((Self { records: Records::Read(Box::new(input), format), selection, ipc: None }, format))
    }

    /// The trace that `player` makes up.
    pub fn played(player: &'a mut dyn Player) -> Self {
        Self { records: Records::Played(player), selection: Selection::default(), ipc: None }
    }

    /// The same trace, with these changes to its IPC events.
    pub fn with_ipc(self, ipc: Option<Ipc<'a>>) -> Self {
        Self { ipc, ..self }
    }
}

impl Trace for OpenTrace<'_> {
    fn scan<C: Collector>(
        self,
        context: &Context,
        new_collector: impl Fn() -> C + Sync,
        emit: impl FnMut(&mut C::Piece) -> Result<()> + Send,
    ) -> Result<Epilogue> {
        let Self { mut records, ref selection, ipc } = self;
        let mut feed = Scan { context, selection, new_collector, emit };
        match &mut records {
            Records::Read(input, format) if ipc.is_none() => format.read(context, input, &mut feed),
            _ => records.relay(context, ipc.as_ref(), &mut feed),
        }
    }
}

impl Records<'_> {
    fn relay(
        &mut self,
        context: &Context,
        ipc: Option<&Ipc<'_>>,
        feed: &mut dyn Batches,
    ) -> Result<Epilogue> {
        match self {
            Self::Read(input, format) => {
                format.read(context, input, &mut Relay { context, feed, ipc })
            }
            Self::Played(player) => player.play(context, feed),
        }
    }
}

/// The same trace, for a consumer that is not worth a copy of each reader.
pub struct Relayed<'a>(pub OpenTrace<'a>);

impl Trace for Relayed<'_> {
    fn scan<C: Collector>(
        self,
        context: &Context,
        new_collector: impl Fn() -> C + Sync,
        emit: impl FnMut(&mut C::Piece) -> Result<()> + Send,
    ) -> Result<Epilogue> {
        let OpenTrace { mut records, ref selection, ipc } = self.0;
        records.relay(context, ipc.as_ref(), &mut Scan { context, selection, new_collector, emit })
    }
}
