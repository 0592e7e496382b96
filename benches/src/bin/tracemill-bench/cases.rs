//! The rows of the table of targets.

use tracemill_bench::Format::{
    self, ChromeJson, Cpuprofile, PerfScript, Profilo, Stackprof, StackprofJson,
};
use tracemill_bench::Kind;
use tracemill_bench::Shape::{self, Calls, Profile, Stacks, Strings, System};

const FUCHSIA_JSON: &str = "tracemill convert IN -o /dev/null --to fuchsia-json";
const TRACE2JSON: &str = "trace2json --input-file=IN --output-file=/dev/null";
const CHROME: &str = "tracemill convert IN -o /dev/null --to chrome";

const TOP: &str = "tracemill top IN";
const FOLDED: &str = "tracemill convert IN -o /dev/null --to folded";
const PERFETTO: &str = "tracemill convert IN -o /dev/null --to perfetto";
const FIREFOX: &str = "tracemill convert IN -o /dev/null --to firefox";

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
    case(Stacks, TOP).within(3.0),
    format_case(Cpuprofile, FIREFOX).within(2.0),
    format_case(Stackprof, FIREFOX).within(2.0),
    format_case(StackprofJson, FIREFOX).within(2.0),
    format_case(Profilo, FIREFOX).within(4.0),
    format_case(ChromeJson, TOP).within(1.5),
    // Its target is a fraction of inferno's time, which depends on the input.
    format_case(PerfScript, FOLDED),
    case(System, "tracemill convert IN -o /dev/null --to perfetto --max-size 10M").within(3.0),
    case(System, CHROME).sized(10_000).within_milliseconds(10.0),
    case(System, FIREFOX).sized(10_000).within_milliseconds(10.0),
];

pub struct Case {
    pub shape: Kind,
    /// Words separated by spaces. `IN` stands for the input.
    pub command: &'static str,
    /// Overrides `--size`.
    pub size_bytes: Option<u64>,
    pub target: Option<Target>,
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
        Self { shape, command, size_bytes: None, target: None }
    }

    const fn within(self, times_md5sum: f64) -> Self {
        Self { target: Some(Target::TimesMd5sum(times_md5sum)), ..self }
    }

    const fn within_milliseconds(self, milliseconds: f64) -> Self {
        Self { target: Some(Target::Milliseconds(milliseconds)), ..self }
    }

    const fn sized(self, bytes: u64) -> Self {
        Self { size_bytes: Some(bytes), ..self }
    }

    /// The first two cells of the case's row, which is also what `--only` searches.
    pub fn label(&self) -> String {
        let size = self.size_bytes.map_or(String::new(), |bytes| format!(", {} kB", bytes / 1000));
        format!("{}{size} | `{}`", self.shape, self.command)
    }
}
