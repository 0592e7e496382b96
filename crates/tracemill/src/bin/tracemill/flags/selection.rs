//! The options that choose part of a trace.

use clap::Args;
use tracemill::{Moment, Nanos, Selection};

#[derive(Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionFlags {
    /// Keep from this time on: 1.5s after the trace's earliest timestamp, or @431.2s on its own clock
    #[arg(long, value_name = "TIME", value_parser = moment)]
    start: Option<Moment>,
    /// Keep until this time, given in either way
    #[arg(long, value_name = "TIME", value_parser = moment)]
    end: Option<Moment>,
    /// Keep this process: its id, its name, or a regular expression for the whole name. May be repeated
    #[arg(long, value_name = "PROCESS", value_parser = pattern)]
    process: Vec<String>,
    /// Keep this thread, given in the same ways. May be repeated
    #[arg(long, value_name = "THREAD", value_parser = pattern)]
    thread: Vec<String>,
    /// Keep events of this category, beside those that --name keeps. May be repeated
    #[arg(long)]
    category: Vec<String>,
    /// Keep events, and samples with a function, of this name or whole regular expression. May be repeated
    #[arg(long, value_parser = pattern)]
    name: Vec<String>,
    /// Keep only the slices and async spans that last this long, such as 100us
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    min_duration: Option<Nanos>,
}

impl SelectionFlags {
    pub fn selection(&self) -> tracemill::Result<Selection> {
        let mut selection = Selection::default();
        (selection.start, selection.end) = (self.start, self.end);
        selection.min_duration = self.min_duration.unwrap_or_default();
        self.process.iter().try_for_each(|process| selection.keep_process(process))?;
        self.thread.iter().try_for_each(|thread| selection.keep_thread(thread))?;
        self.name.iter().try_for_each(|name| selection.keep_name(name))?;
        self.category.iter().for_each(|category| selection.keep_category(category));
        Ok(selection)
    }

    /// Whether the window is empty in any trace.
    pub fn ends_before_it_starts(&self) -> bool {
        match (self.start.unwrap_or(Moment::After(Nanos(0))), self.end) {
            (Moment::After(start), Some(Moment::After(end)))
            | (Moment::At(start), Some(Moment::At(end))) => end <= start,
            _ => false,
        }
    }
}

pub fn duration(text: &str) -> Result<Nanos, String> {
    let length = humantime::parse_duration(text)
        .map_err(|_| "write a number and a unit, such as 1.5s, 20ms, 100us or 5ns")?;
    length.as_nanos().try_into().map(Nanos).map_err(|_| "the most is 292 years".into())
}

fn moment(text: &str) -> Result<Moment, String> {
    if let Some(before_zero) = text.strip_prefix("@-") {
        return Ok(Moment::At(Nanos(-duration(before_zero)?.0)));
    }
    text.strip_prefix('@')
        .map_or_else(|| duration(text).map(Moment::After), |time| duration(time).map(Moment::At))
}

fn pattern(text: &str) -> Result<String, String> {
    let checked = Selection::default().keep_name(text);
    checked
        .map(|()| text.into())
        .map_err(|error| format!("{error}\nput \\ before a character that is meant as it stands"))
}
