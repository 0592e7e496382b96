//! The input formats. Each is a module with `recognises` and `read`.

mod chrome;
mod cpuprofile;
mod folded;
mod fxt;
mod json;
mod perf;
mod perf_events;
mod perf_script;
mod pprof;
mod profilo;
mod recognise;
mod stackprof;
mod summed;
mod textual_id;
mod v8;
mod zircon;

use std::fmt;

use chrome::fuchsia as fuchsia_json;

use tracemill_engine::input::Input;
use tracemill_engine::{
    Batch, Collector, Context, Epilogue, Player, Result, Scan, Selection, Trace,
};
use tracemill_model::{Loss, Offset};

/// A round of [`Feed::batches`](tracemill_engine::Feed::batches).
type Round<'a> =
    dyn FnMut(&mut (dyn FnMut() -> Result<Option<Batch<'static>>> + Send)) -> Result<()> + 'a;

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident, $name:literal, $module:ident;)*) => {
        /// A format that can be read.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum InputFormat {
            $($(#[$doc])* $variant,)*
        }

        impl InputFormat {
            /// Every format, in the order in which they are tried.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn recognises(self, head: &[u8]) -> bool {
                match self { $(Self::$variant => $module::recognises(head),)* }
            }
        }

        impl Trace for OpenTrace<'_> {
            fn scan<C: Collector>(
                self,
                context: &Context,
                new_collector: impl Fn() -> C + Sync,
                emit: impl FnMut(&mut C::Piece) -> Result<()> + Send,
            ) -> Result<Epilogue> {
                let mut feed = Scan { context, selection: &self.selection, new_collector, emit };
                let (mut input, format) = match self.records {
                    Records::Read(input, format) => (input, format),
                    Records::Played(player) => return player.play(context, &mut feed),
                };
                let epilogue = match format {
                    $(InputFormat::$variant => $module::read(context, &mut input, &mut feed)?,)*
                };
                if let Some(at) = input.broken_at() {
                    context.count(Loss::BrokenCompression, at);
                }
                Ok(epilogue)
            }
        }
    };
}

formats! {
    /// The Fuchsia trace format.
    Fxt, "fxt", fxt;
    /// A recording of Linux perf.
    Perf, "perf", perf;
    /// The protocol buffer of pprof.
    Pprof, "pprof", pprof;
    /// The JSON of Fuchsia's trace2json.
    FuchsiaJson, "fuchsia-json", fuchsia_json;
    /// Chrome trace JSON.
    Chrome, "chrome", chrome;
    /// A CPU profile of V8.
    Cpuprofile, "cpuprofile", cpuprofile;
    /// A dump of Ruby's stackprof, in Marshal or JSON.
    Stackprof, "stackprof", stackprof;
    /// Profilo's traces of Android apps.
    Profilo, "profilo", profilo;
    /// The text that `perf script` prints.
    PerfScript, "perf-script", perf_script;
    /// A line for each stack, as flame graph tools take them.
    Folded, "folded", folded;
}

impl InputFormat {
    /// Whether it may have a complete event after a begin that is its child and shares its start.
    pub fn has_slices_in_any_order(self) -> bool {
        self == Self::Chrome
    }
}

impl fmt::Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A trace that is ready to be read. All are of this one type, so each consumer is compiled once.
pub struct OpenTrace<'a> {
    records: Records<'a>,
    selection: Selection,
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
        let (format, has_banner) = recognise::recognise(&mut input, format)?;
        if has_banner {
            context.count(Loss::PreambleSkipped, Offset(0));
        }
        if format != InputFormat::Fxt {
            context.note_unordered_input();
        }
        Ok((Self { records: Records::Read(Box::new(input), format), selection }, format))
    }

    /// The trace that `player` makes up.
    pub fn played(player: &'a mut dyn Player) -> Self {
        Self { records: Records::Played(player), selection: Selection::default() }
    }
}
