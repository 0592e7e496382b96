//! What each format holds, for an overview that is to fit a size.
//!
//! Sizes are the least that an item takes. If one is too low, fitting only takes longer.

use tracemill_engine::overview::{Appetite, Stacks};
use tracemill_engine::stacks::Naming;

pub(crate) const CHROME: Appetite = Appetite {
    events: true,
    samples: Stacks::Timed,
    slices: Stacks::Absent,
    naming: Naming::Plain,
    lines: true,
    event_bytes: 52,
    row_bytes: 6,
    stack_bytes: 40,
};

pub(crate) const FUCHSIA_JSON: Appetite = Appetite { samples: Stacks::Absent, ..CHROME };

pub(crate) const FXT: Appetite =
    Appetite { lines: false, event_bytes: 16, row_bytes: 8, stack_bytes: 24, ..CHROME };

pub(crate) const PERFETTO: Appetite =
    Appetite { event_bytes: 14, row_bytes: 16, stack_bytes: 1, ..CHROME };

pub(crate) const FIREFOX: Appetite = Appetite {
    slices: Stacks::Timed,
    naming: Naming::Labelled,
    event_bytes: 38,
    row_bytes: 12,
    stack_bytes: 4,
    ..CHROME
};

pub(crate) const SPEEDSCOPE: Appetite = Appetite {
    events: false,
    slices: Stacks::Timed,
    lines: false,
    event_bytes: 56,
    row_bytes: 6,
    stack_bytes: 2,
    ..CHROME
};

pub(crate) const PPROF: Appetite = Appetite {
    samples: Stacks::ByThread,
    slices: Stacks::Joined,
    lines: true,
    row_bytes: 8,
    stack_bytes: 1,
    ..SPEEDSCOPE
};

pub(crate) const FOLDED: Appetite = Appetite {
    samples: Stacks::Joined,
    naming: Naming::WithCommand,
    lines: false,
    row_bytes: 3,
    stack_bytes: 2,
    ..PPROF
};
