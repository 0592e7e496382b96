//! The rows of the benchmark table.

use tracemill_bench::Format::{
    self, ChromeJson, Cpuprofile, Folded, PerfScript, Pprof, Profilo, Stackprof, StackprofJson,
};
use tracemill_bench::Kind;
use tracemill_bench::Shape::{self, Calls, Profile, Stacks, Strings, System, Tangled};

/// Real traces in the other formats are smaller than FXT ones.
pub const OTHER_SIZE_DIVISOR: u64 = 5;

const FUCHSIA_JSON: &str = "tracemill convert IN -o /dev/null --to fuchsia-json";
const TRACE2JSON: &str = "trace2json --input-file=IN --output-file=/dev/null";
const CHROME: &str = "tracemill convert IN -o /dev/null --to chrome";

const FXT: &str = "tracemill convert IN -o /dev/null --to fxt";
const TOP: &str = "tracemill top IN";
const FOLDED: &str = "tracemill convert IN -o /dev/null --to folded";
const PERFETTO: &str = "tracemill convert IN -o /dev/null --to perfetto";
const FIREFOX: &str = "tracemill convert IN -o /dev/null --to firefox";
const SPEEDSCOPE: &str = "tracemill convert IN -o /dev/null --to speedscope";
const PPROF: &str = "tracemill convert IN -o /dev/null --to pprof";
const WINDOW: &str = "tracemill convert IN -o /dev/null --to perfetto --start 3s --end 3.05s";
const FIREFOX_OVERVIEW: &str = "tracemill convert IN -o /dev/null --to firefox --max-size 10M";

pub const CASES: &[Case] = &[
    case(System, FUCHSIA_JSON).within(0.7),
    case(Calls, FUCHSIA_JSON).within(0.7),
    case(Strings, FUCHSIA_JSON).within(0.7),
    case(System, TRACE2JSON).within(0.7),
    case(Calls, TRACE2JSON).within(0.7),
    case(Strings, TRACE2JSON).within(0.7),
    case(System, CHROME).within(0.9),
    case(Calls, CHROME).within(0.9),
    case(Strings, CHROME).within(0.9),
    case(System, TOP).within(1.5),
    case(Calls, TOP).within(1.5),
    case(Strings, TOP).within(1.5),
    case(Profile, TOP).within(1.5),
    case(System, FOLDED).within(1.5),
    case(Calls, FOLDED).within(1.5),
    case(Strings, FOLDED).within(1.5),
    case(Profile, FOLDED).within(1.5),
    case(System, PERFETTO).within(2.0),
    case(Calls, PERFETTO).within(2.0),
    case(Strings, PERFETTO).within(2.0),
    format_case(ChromeJson, PERFETTO).within(1.5),
    case(System, FIREFOX).within(2.5),
    case(Calls, FIREFOX).within(2.5),
    case(Strings, FIREFOX).within(2.5),
    case(Profile, FIREFOX).within(2.5),
    case(System, "tracemill top IN --cpu").within(1.5),
    case(System, "tracemill top IN --slowest").within(1.5),
    case(System, "tracemill top IN --counters").within(1.5),
    case(Calls, "tracemill top IN --slowest"),
    format_case(ChromeJson, "tracemill top IN --slowest"),
    case(System, "tracemill diff IN IN"),
    case(System, "tracemill report IN -o /dev/null"),
    case(Stacks, TOP).within(3.0),
    format_case(Cpuprofile, FIREFOX).within(2.0),
    format_case(Stackprof, FIREFOX).within(2.0),
    format_case(StackprofJson, FIREFOX).within(2.0),
    format_case(Profilo, FIREFOX).within(4.0),
    format_case(ChromeJson, TOP).within(1.5),
    // Its target is a fraction of inferno's time, which depends on the input.
    format_case(PerfScript, FOLDED),
    format_case(Folded, TOP),
    format_case(Pprof, TOP),
    case(System, SPEEDSCOPE),
    case(Calls, SPEEDSCOPE),
    case(Profile, SPEEDSCOPE),
    case(System, PPROF),
    case(Calls, PPROF),
    case(Profile, PPROF),
    case(System, FXT),
    case(Calls, FXT),
    case(Strings, FXT),
    format_case(ChromeJson, FXT),
    case(Tangled, CHROME),
    case(Tangled, TOP),
    case(Tangled, PERFETTO),
    case(Tangled, FIREFOX),
    case(System, "tracemill convert IN -o /dev/null --to firefox-jslb"),
    case(System, "tracemill convert IN -o /dev/null --to flamegraph"),
    case(Calls, "tracemill top IN --callers"),
    case(System, CHROME).reading(Source::Pipe),
    case(System, CHROME).reading(Source::Gzip),
    case(System, CHROME).reading(Source::Zstd),
    case(System, "tracemill convert IN -o OUT.json"),
    case(System, "tracemill convert IN -o OUT.json.gz"),
    case(System, "tracemill convert IN -o OUT.json.zst"),
    case(System, "tracemill convert IN -o /dev/null --to chrome --threads 1"),
    case(System, "tracemill convert IN -o /dev/null --to perfetto --max-size 10M").within(3.0),
    case(System, FIREFOX_OVERVIEW),
    case(Calls, FIREFOX_OVERVIEW),
    case(Tangled, FIREFOX_OVERVIEW),
    case(System, WINDOW),
    case(Calls, WINDOW),
    case(System, "tracemill top IN --process scenic.*"),
    case(System, "tracemill convert IN -o /dev/null --to chrome --min-duration 1ms"),
    case(System, "tracemill convert IN -o /dev/null --to chrome --start 0s"),
    case(System, "tracemill split IN -o OUT --max-size 100M"),
    case(System, "tracemill info IN"),
    case(System, CHROME).sized(10_000).within_milliseconds(10.0),
    case(System, FIREFOX).sized(10_000).within_milliseconds(10.0),
];

pub struct Case {
    pub shape: Kind,
    /// Words separated by spaces. `IN` stands for the input, and `OUT` for a scratch file's stem.
    pub command: &'static str,
    pub source: Source,
    /// Overrides `--size`.
    pub size_bytes: Option<u64>,
    pub target: Option<Target>,
}

/// How the trace reaches the command.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    File,
    Pipe,
    Gzip,
    Zstd,
}

/// The most wall time a case should take.
#[derive(Clone, Copy)]
pub enum Target {
    TimesMd5sum(f64),
    Milliseconds(f64),
}

const fn case(shape: Shape, command: &'static str) -> Case {
    Case::new(Kind::Fxt(shape), command)
}

const fn format_case(format: Format, command: &'static str) -> Case {
    Case::new(Kind::Other(format), command)
}

impl Case {
    const fn new(shape: Kind, command: &'static str) -> Self {
        Self { shape, command, source: Source::File, size_bytes: None, target: None }
    }

    const fn within(self, times_md5sum: f64) -> Self {
        Self { target: Some(Target::TimesMd5sum(times_md5sum)), ..self }
    }

    const fn within_milliseconds(self, milliseconds: f64) -> Self {
        Self { target: Some(Target::Milliseconds(milliseconds)), ..self }
    }

    const fn reading(self, source: Source) -> Self {
        Self { source, ..self }
    }

    const fn sized(self, bytes: u64) -> Self {
        Self { size_bytes: Some(bytes), ..self }
    }

    /// The size of the case's input, given `--size`.
    pub fn input_bytes(&self, fxt_bytes: u64) -> u64 {
        self.size_bytes.unwrap_or(match self.shape {
            Kind::Fxt(_) => fxt_bytes,
            Kind::Other(_) => fxt_bytes / OTHER_SIZE_DIVISOR,
        })
    }

    /// The first two cells of the case's row, which is also what `--only` searches.
    pub fn label(&self) -> String {
        let source = match self.source {
            Source::File => "",
            Source::Pipe => ", pipe",
            Source::Gzip => ", gzip",
            Source::Zstd => ", zstd",
        };
        let size = self.size_bytes.map_or(String::new(), |bytes| format!(", {} kB", bytes / 1000));
        format!("{}{size}{source} | `{}`", self.shape, self.command)
    }
}
