//! What both binaries say on standard error: progress, losses and errors.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use tracemill::{LossCount, Progress, Severity, Source, Stage};

/// Runs shorter than this show no bar.
const PATIENCE: Duration = Duration::from_millis(200);

/// Text from a trace or a file name, with all that a terminal would act on spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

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
    let (started, current) = (Instant::now(), Mutex::new(None::<(Stage, ProgressBar)>));
    let mut source = source.clone();
    source.observer = Some(Arc::new(move |progress: Progress| {
        if started.elapsed() > PATIENCE
            && let Ok(mut current) = current.lock()
        {
            current.take_if(|(stage, _)| *stage != progress.stage);
            current
                .get_or_insert_with(|| (progress.stage, new_bar(progress)))
                .1
                .set_position(progress.done);
        }
    }));
    work(&source)
}

/// A bar that clears itself when dropped.
fn new_bar(progress: Progress) -> ProgressBar {
    let template = match progress.total {
        Some(_) => "{prefix} {wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left",
        None => "{prefix} {bytes}, {bytes_per_sec}",
    };
    let prefix = match progress.stage {
        Stage::Reading => "reading",
        Stage::Ordering => "ordering",
        _ => "finishing",
    };
    let bar = progress.total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar =
        bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"));
    let bar = bar.with_prefix(prefix).with_position(progress.done);
    // Or all that was done before the bar appeared would count as done in no time.
    bar.reset_eta();
    bar
}
