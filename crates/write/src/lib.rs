//! The output formats. Each is a module with a `write` function.

mod appetite;
mod blob;
mod chrome;
mod firefox;
mod flamegraph;
mod flows;
mod folded;
mod fuchsia_json;
mod fxt;
mod json;
mod overflow;
mod perf_names;
mod perfetto;
mod pprof;
mod protobuf;
mod speedscope;
mod trace_event;
mod viewer;

use std::fmt;
use std::path::Path;

use tracemill_engine::output::{Compression, Output};
use tracemill_engine::overview::Appetite;
use tracemill_engine::{Context, Result, Trace};

pub use flamegraph::write_differential as write_differential_flamegraph;
pub use fuchsia_json::write_split as write_fuchsia_json_split;
use viewer::Viewer;

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident, $name:literal, $suffixes:expr, $viewer:expr, $appetite:path, $write:path;)*) => {
        /// A format that can be written.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum OutputFormat {
            $($(#[$doc])* $variant,)*
        }

        impl OutputFormat {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The size, before compression, up to which its viewer opens it without trouble.
            pub fn viewer_size(self) -> Option<u64> {
                let viewer: Option<Viewer> = match self { $(Self::$variant => $viewer,)* };
                viewer?.easy_size()
            }

            /// The endings of the file names that choose it.
            pub fn suffixes(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &$suffixes,)* }
            }

            /// What it holds of an overview.
            #[doc(hidden)]
            pub fn appetite(self) -> Appetite {
                match self { $(Self::$variant => $appetite,)* }
            }

            /// Writes all of `trace`.
            pub fn write(self, context: &Context, trace: impl Trace, output: &mut Output) -> Result<()> {
                let viewer: Option<Viewer> = match self {
                    $(Self::$variant => {
                        $write(context, trace, output)?;
                        $viewer
                    })*
                };
                if let Some(advice) = viewer.and_then(|viewer| viewer.advice(output.size())) {
                    context.advise(advice);
                }
                Ok(())
            }
        }
    };
}

formats! {
    /// Chrome trace JSON, as Perfetto and chrome://tracing load it.
    Chrome, "chrome", [".json"], Some(Viewer::PERFETTO_JSON), appetite::CHROME, chrome::write;
    /// The JSON of Fuchsia's trace2json.
    FuchsiaJson, "fuchsia-json", [], None, appetite::FUCHSIA_JSON, fuchsia_json::write;
    /// The Fuchsia trace format.
    Fxt, "fxt", [".fxt"], Some(Viewer::PERFETTO_FXT), appetite::FXT, fxt::write;
    /// Perfetto's own format.
    Perfetto, "perfetto", [".pftrace", ".perfetto-trace"], Some(Viewer::PERFETTO), appetite::PERFETTO, perfetto::write;
    /// The Firefox Profiler's processed format.
    Firefox, "firefox", [".firefox.json"], Some(Viewer::FIREFOX), appetite::FIREFOX, firefox::write;
    /// The same in its binary container, which loads faster.
    FirefoxJslb, "firefox-jslb", [".jslb"], Some(Viewer::FIREFOX), appetite::FIREFOX, firefox::write_jslb;
    /// speedscope's own format.
    Speedscope, "speedscope", [".speedscope.json"], Some(Viewer::SPEEDSCOPE), appetite::SPEEDSCOPE, speedscope::write;
    /// The protocol buffer that pprof reads.
    Pprof, "pprof", [".pprof", ".pb"], None, appetite::PPROF, pprof::write;
    /// A line for each stack, as flame graph tools take them.
    Folded, "folded", [".folded"], None, appetite::FOLDED, folded::write;
    /// A flame graph in SVG.
    Flamegraph, "flamegraph", [".svg"], None, appetite::FOLDED, flamegraph::write;
}

impl OutputFormat {
    /// Whether its viewer takes the first of two slices with one start for the parent, and its writer
    /// does not pair begins with ends.
    pub fn nests_in_file_order(self) -> bool {
        self == Self::Fxt
    }

    /// The format that a file name asks for, before any `.gz` or `.zst`. The longest ending wins.
    pub fn for_path(path: &Path) -> Option<Self> {
        let name =
            if Compression::for_path(path).is_some() { path.file_stem() } else { path.file_name() };
        let name = name?.to_string_lossy().to_ascii_lowercase();
        let candidates = Self::ALL
            .iter()
            .flat_map(|&format| format.suffixes().iter().map(move |suffix| (format, suffix)));
        let matching = candidates.filter(|(_, suffix)| name.ends_with(**suffix));
        matching.max_by_key(|(_, suffix)| suffix.len()).map(|(format, _)| format)
    }
}

impl fmt::Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
