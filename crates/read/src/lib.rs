//! The input formats. Each is a module with `recognises` and `read`.

mod chrome;
mod cpuprofile;
mod folded;
mod fxt;
mod json;
mod open;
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
use tracemill_engine::{Batch, Context, Epilogue, Feed, Result};

pub use open::{OpenTrace, Relayed};
pub use perf_events::bare as bare_event_name;

/// A round of [`Feed::batches`](tracemill_engine::Feed::batches).
type Round<'a> =
    dyn FnMut(&mut (dyn FnMut() -> Result<Option<Batch<'static>>> + Send)) -> Result<()> + 'a;

/// What an input format mainly holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Slices and other events.
    Events,
    /// Stack samples, each with its time.
    Samples,
    /// Sums by stack, with no times.
    Sums,
}

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident, $name:literal, $module:ident, $content:ident, $endings:expr;)*) => {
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

            /// What it mainly holds.
            pub fn content(self) -> Content {
                match self { $(Self::$variant => Content::$content,)* }
            }

            /// The endings by which a file is meant as a trace, whatever is in it.
            #[doc(hidden)]
            pub fn endings(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &$endings,)* }
            }

            fn recognises(self, head: &[u8]) -> bool {
                match self { $(Self::$variant => $module::recognises(head),)* }
            }

            fn read(self, context: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
                let epilogue = match self {
                    $(Self::$variant => $module::read(context, input, feed),)*
                };
                input.check_whole()?;
                input.finish(context);
                epilogue
            }
        }
    };
}

formats! {
    /// The Fuchsia trace format.
    Fxt, "fxt", fxt, Events, ["fxt"];
    /// A recording of Linux perf.
    Perf, "perf", perf, Samples, ["data"];
    /// The protocol buffer of pprof.
    Pprof, "pprof", pprof, Sums, ["pprof", "pb"];
    /// The JSON of Fuchsia's trace2json.
    FuchsiaJson, "fuchsia-json", fuchsia_json, Events, [];
    /// Chrome trace JSON.
    Chrome, "chrome", chrome, Events, [];
    /// A CPU profile of V8.
    Cpuprofile, "cpuprofile", cpuprofile, Samples, ["cpuprofile"];
    /// A dump of Ruby's stackprof, in Marshal or JSON.
    Stackprof, "stackprof", stackprof, Samples, ["dump"];
    /// Profilo's traces of Android apps.
    Profilo, "profilo", profilo, Samples, [];
    /// The text that `perf script` prints.
    PerfScript, "perf-script", perf_script, Samples, [];
    /// A line for each stack, as flame graph tools take them.
    Folded, "folded", folded, Sums, ["folded"];
}

impl InputFormat {
    /// Whether it may have the events of Fuchsia's kernel.
    pub fn may_have_ipc(self) -> bool {
        self.content() == Content::Events
    }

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
