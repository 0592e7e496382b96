//! The words for a comparison, which the terminal, Markdown and the page share.

use super::{amount, count, counted, duration, number};
use crate::{Change, Diff, Measure, Outcome, Run, Subject, Verdict};

/// Of the columns that [`cells`] fills.
pub const HEADING: [&str; 6] = ["verdict", "change", "base", "new", "noise", "figure"];

/// All of a change but its [`name`].
pub fn cells(change: &Change) -> [String; 6] {
    let verdict = match change.verdict {
        _ if change.regression => "REGRESSION",
        Verdict::Slower => "slower",
        Verdict::Faster => "faster",
        Verdict::More => "more",
        Verdict::Fewer => "fewer",
        Verdict::Added => "added",
        Verdict::Removed => "removed",
        _ => "noise",
    };
    let subject = match change.subject {
        Subject::All => "",
        Subject::Process => "process ",
        Subject::Thread => "thread ",
        Subject::Slice => "slice ",
        Subject::Span => "span ",
        _ => "function ",
    };
    let measure = match change.measure {
        Measure::SelfWeight => "self",
        Measure::Cpu => "CPU",
        Measure::Count => "count",
        Measure::Average => "average",
        Measure::P50 => "p50",
        Measure::P95 => "p95",
        Measure::P99 => "p99",
        _ => "total",
    };
    let show = |value| amount(value, change.unit);
    [
        verdict.into(),
        change.percent.map_or("-".into(), |percent| format!("{percent:+.1}%")),
        show(change.base),
        show(change.new),
        change.noise.map_or("too few".into(), |noise| {
            if noise > 0.0 { format!("±{}", show(noise)) } else { "-".into() }
        }),
        format!("{subject}{measure}"),
    ]
}

/// What a change is about. It is text from the trace.
pub fn name(change: &Change) -> String {
    match (&change.within, &*change.name) {
        _ if change.subject == Subject::All => "all threads".into(),
        (None, "") => "(unnamed)".into(),
        (Some(within), name) => format!("{name} in {within}"),
        (None, name) => name.into(),
    }
}

/// How many runs a side has, and how long they are.
pub fn side(runs: &[Run]) -> String {
    let lengths = Vec::from_iter(runs.iter().filter_map(|run| Some(u128::from(run.duration_ns?))));
    let mut text = counted(runs.len() as u64, "run");
    if let Some(mean) = lengths.iter().sum::<u128>().checked_div(lengths.len() as u128) {
        text += &format!(
            " of {}{}",
            duration(mean as u64),
            if runs.len() > 1 { " on average" } else { "" }
        );
    }
    if let incomplete @ 1.. = runs.iter().map(|run| run.incomplete).sum() {
        text += &format!(", less {}", counted(incomplete, "incomplete or clipped slice"));
    }
    text
}

/// What it all comes to, with no text from a trace.
pub fn conclusion(diff: &Diff) -> String {
    let mut counts =
        format!("{} slower, {} faster", counted(diff.slower as u64, "figure"), diff.faster);
    if diff.in_doubt > 0 {
        counts +=
            &format!(", and {} above the limit but within the noise", count(diff.in_doubt as u64));
    }
    match (diff.outcome, diff.fail_above.map(number)) {
        (Outcome::EventsLost, _) => {
            format!("No verdict, because a run lacks events. As they are: {counts}")
        }
        (Outcome::Regressed, Some(most)) => format!(
            "Failed: {} above {most}%. In all, {counts}",
            counted(diff.regressions as u64, "regression")
        ),
        (_, Some(most)) => format!("Passed: no regression above {most}%. In all, {counts}"),
        (_, None) => counts,
    }
}

/// Each run that lacks events, and why.
pub fn gaps(diff: &Diff) -> impl Iterator<Item = String> {
    diff.base.iter().chain(&diff.new).filter_map(|run| gap(&run.input, run))
}

/// Why `run`, which goes by `name`, lacks events, if it does.
pub(crate) fn gap(name: &str, run: &Run) -> Option<String> {
    Some(format!("{name}: {}", run.losses.lost_events()?))
}
