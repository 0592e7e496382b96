//! What both binaries say on standard error: progress, losses and errors.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressState, ProgressStyle};
use tracemill::text::printable;
use tracemill::{LossCount, Progress, Severity, Source, Stage};

/// Stages shorter than this show no bar.
const PATIENCE: Duration = Duration::from_millis(200);

/// Writes a message. A closed standard error is no reason to fail.
pub fn say(message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(printable).collect();
    let _ = writeln!(std::io::stderr(), "{}: {}", env!("CARGO_BIN_NAME"), lines.join("\n"));
}

/// Writes one line for each kind of loss.
pub fn say_losses(input: &Path, losses: impl Iterator<Item = LossCount>) {
    let input = if input == Path::new("-") { Path::new("standard input") } else { input };
    for entry in losses {
        let label = match entry.loss.severity() {
            Severity::Damage => "damage",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        say(format_args!("{}: {label}: {entry}", input.display()));
    }
}

/// Runs `work` on `source`, with a progress bar if standard error is a terminal.
pub fn with_progress<T>(source: &Source, work: impl FnOnce(&Source) -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work(source);
    }
    // The stage, when it started, and its bar once it has lasted long enough.
    let current = Mutex::new((Stage::Reading, Instant::now(), None::<ProgressBar>));
    let mut source = source.clone();
    source.observer = Some(Arc::new(move |progress: Progress| {
        let Ok(mut current) = current.lock() else { return };
        if current.0 != progress.stage {
            *current = (progress.stage, Instant::now(), None);
        }
        let elapsed = current.1.elapsed();
        if elapsed > PATIENCE {
            let bar = current.2.get_or_insert_with(|| new_bar(progress).with_elapsed(elapsed));
            bar.set_position(progress.done);
        }
    }));
    work(&source)
}

/// A bar that clears itself when dropped. Its rate is the mean since the stage started, because
/// indicatif's own estimate knows nothing of the time before the bar appeared.
fn new_bar(progress: Progress) -> ProgressBar {
    let template = match progress.total {
        Some(_) => "{prefix} {wide_bar} {bytes} of {total_bytes}, {rate}/s, {left} left",
        None => "{prefix} {bytes}, {rate}/s",
    };
    let prefix = match progress.stage {
        Stage::Reading => "reading",
        Stage::Ordering => "ordering",
        _ => "finishing",
    };
    let rate =
        |state: &ProgressState| (state.pos() as f64 / state.elapsed().as_secs_f64()).max(1.0);
    let style = ProgressStyle::with_template(template)
        .expect("the template is valid")
        .with_key("rate", move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = write!(out, "{}", HumanBytes(rate(state) as u64));
        })
        .with_key("left", move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let left = state.len().unwrap_or(0).saturating_sub(state.pos()) as f64 / rate(state);
            let _ = write!(out, "{:#}", HumanDuration(Duration::from_secs(left.ceil() as u64)));
        });
    let bar = progress.total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_prefix(prefix)
}
