//! Which of a perf recording's events is read, and what its periods measure.
//!
//! Events are never summed, since their periods count different things.

use tracemill_engine::input::Input;
use tracemill_engine::{Context, Result};
use tracemill_model::Unit;

/// The letters that may follow an event's name and a colon, as in `cycles:upp`.
const MODIFIERS: &str = "ukhIGHpPSDWebR";
const MOST_LISTED: usize = 20;

/// The name without terms or modifiers: `cpu-clock` for `cpu-clock/freq=99/` and `cpu-clock:u`.
pub fn bare(name: &str) -> &str {
    let name = name.split('/').next().unwrap_or(name);
    match name.rsplit_once(':') {
        Some((start, end)) if end.chars().all(|letter| MODIFIERS.contains(letter)) => start,
        _ => name,
    }
}

/// What samples of this event weigh, if each weighs its period.
pub(crate) fn period_unit(name: &str) -> Unit {
    if matches!(bare(name), "cpu-clock" | "task-clock") { Unit::Nanos } else { Unit::Events }
}

/// The index of the event that the user asked for, or else of the first.
pub(crate) fn find(context: &Context, names: &[&str]) -> Option<usize> {
    let Some(wanted) = context.event.as_deref() else { return (!names.is_empty()).then_some(0) };
    // `perf script` prints a colon after the name.
    let whole = wanted.trim_suffix(':');
    let exact = names.iter().position(|&name| name == whole);
    exact.or_else(|| names.iter().position(|name| bare(name) == wanted))
}

/// Names the events that are not read, or fails if the user asked for one that is not there.
/// `chosen` is an index into `names`.
pub(crate) fn announce(
    context: &Context,
    input: &Input,
    names: &[&str],
    chosen: Option<usize>,
) -> Result<()> {
    match (chosen, &context.event) {
        (None, Some(wanted)) => {
            let has = match names {
                [] | [""] => "it names none, so leave --event out".into(),
                _ => format!("give --event one of {}", list(names)),
            };
            return Err(input.unusable(format!("it has no event {wanted:?}; {has}")));
        }
        (Some(chosen), _) if names.len() > 1 => {
            let mut others = names.to_vec();
            let shown = others.remove(chosen);
            context.advise(format!(
                "the recording has several events; this shows {shown:?}, and --event chooses another: {}",
                list(&others)
            ));
        }
        _ => {}
    }
    Ok(())
}

fn list(names: &[&str]) -> String {
    let mut quoted = Vec::from_iter(names.iter().take(MOST_LISTED).map(|name| format!("{name:?}")));
    if names.len() > MOST_LISTED {
        quoted.push("and more".into());
    }
    quoted.join(", ")
}
