//! Writes a trace in a given size: whole if it fits, and otherwise as an overview.

use std::ops::Range;

use tracemill_engine::output::Output;
use tracemill_engine::overview::{Overview, Survey};
use tracemill_engine::{Context, Error, Player, Result};
use tracemill_model::Nanos;
use tracemill_read::OpenTrace;

use crate::reading::Reading;
use crate::{OutputFormat, Target};

/// Gives `write` a trace that takes at most `size` bytes. If that is an overview, returns a window
/// that should fit in full detail.
pub(crate) fn write(
    context: &Context,
    reading: &mut Reading<'_>,
    (target, size): (&Target, u64),
    write: &mut dyn FnMut(OpenTrace<'_>) -> Result<()>,
) -> Result<Option<Range<Nanos>>> {
    let (format, appetite) = (target.format, target.format.appetite());
    reading.make_replayable()?;
    let survey =
        context.tentatively(|| reading.with_trace(|trace| Survey::take(context, trace))).0?;
    let fits_whole = |reading: &mut Reading<'_>| -> Result<bool> {
        let measured = || reading.with_trace(|trace| measure(context, format, trace, size));
        match context.tentatively(measured).0 {
            // The true output will be refused too, under its own name.
            Err(Error::Write { .. } | Error::Empty { .. }) => Ok(true),
            measured => Ok(measured?.is_some()),
        }
    };
    let may_fit = survey.least_size(&appetite) <= size;
    if may_fit && fits_whole(reading)? {
        return reading.with_trace(write).map(|()| None);
    }

    let spill = Overview::spill(context);
    let (overview, remarks) = context.tentatively(|| {
        reading
            .with_trace(|trace| Overview::gather(context, trace, survey, (appetite, size), &spill))
    });
    let overview = overview?;
    let mut measure_played = |player: &mut dyn Player, limit| {
        context.tentatively(|| measure(context, format, OpenTrace::played(player), limit)).0
    };
    let fit = overview.fit(size, &mut measure_played)?;
    // A writer may join or drop so much that even a trace of very many records fits.
    if !may_fit && fit.as_ref().is_ok_and(|fit| fit.has_all) && fits_whole(reading)? {
        return reading.with_trace(write).map(|()| None);
    }
    let fit = fit.map_err(|least| too_small(target, size, least))?;
    context.adopt(remarks);
    let (window, remarks) = context
        .tentatively(|| overview.write(context, &fit, |player| write(OpenTrace::played(player))));
    context.adopt(remarks);
    window
}

/// The size of `trace` in `format`, unless that is over `limit`.
fn measure(
    context: &Context,
    format: OutputFormat,
    trace: OpenTrace<'_>,
    limit: u64,
) -> Result<Option<u64>> {
    let mut output = Output::measuring(context, limit)?;
    match format.write(context, trace, &mut output) {
        Err(Error::TooLarge { .. }) => Ok(None),
        written => written.map(|()| Some(output.size())),
    }
}

fn too_small(target: &Target, size: u64, least: u64) -> Error {
    let reason = format!(
        "{size} bytes are too few: the barest overview in {}, with only names and totals, takes {least}; allow more, or select fewer threads",
        target.format
    );
    Error::TooLarge { name: Output::name_of(&target.path), reason }
}
