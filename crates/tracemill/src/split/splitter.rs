//! Chooses where each part ends, and writes it.

use tracemill_engine::cut::{Cursor, Timeline};
use tracemill_engine::output::{Folder, Output};
use tracemill_engine::{Context, Error, Remarks, Result};
use tracemill_read::OpenTrace;

use super::{Cuts, PART_PREFIX, Part, SplitTarget};
use crate::failure::refusal;
use crate::{Nanos, OutputFormat};

/// As many as the names have digits for.
const MOST_PARTS: u64 = 99_999;
/// After this many it is worth finding what all have in common.
const MANY_PARTS: usize = 32;
/// The share of the size that a part is aimed at, and the least that is not worth another try.
const AIM: f64 = 0.93;
const ENOUGH: f64 = 0.7;

struct Splitter<'a> {
    context: &'a Context,
    target: &'a SplitTarget,
    folder: &'a Folder,
    format: OutputFormat,
    timeline: &'a Timeline<'a>,
    parts: Vec<Part>,
}

/// A part that is written, and may yet be thrown away.
struct Draft<'a> {
    part: Part,
    /// None if the format has nothing to show of it.
    output: Option<Output>,
    rest: Cursor<'a>,
    remarks: Remarks,
}

/// Stages the parts in `folder`.
pub(super) fn write<'a>(
    context: &'a Context,
    target: &'a SplitTarget,
    folder: &'a Folder,
    format: OutputFormat,
    timeline: &'a Timeline<'a>,
) -> Result<Vec<Part>> {
    let mut splitter = Splitter { context, target, folder, format, timeline, parts: Vec::new() };
    match target.cuts {
        Cuts::MaxSize(size) => splitter.by_size(size)?,
        Cuts::Every(length) => splitter.by_time(length.get())?,
    }
    Ok(splitter.parts)
}

impl<'a> Splitter<'a> {
    fn draft(&self, start: &Cursor<'a>, end: Nanos) -> Result<Draft<'a>> {
        let Self { context, format, .. } = *self;
        let suffix = format.suffixes().first().unwrap_or(&".json");
        let file = format!("{PART_PREFIX}{:05}{suffix}", self.parts.len() + 1);
        let mut output = Output::create(context, &self.folder.staged(&file), None, &[])?;
        let (written, remarks) = context.tentatively(|| {
            start.clone().until(end).lend(context, |player| {
                match format.write(context, OpenTrace::played(player), &mut output) {
                    Err(Error::Empty { .. }) => Ok(false),
                    written => written.map(|()| true),
                }
            })
        });
        let span = self.timeline.span_within(start.time()..end).unwrap_or_default();
        let part = Part { file, start_ns: span.start, end_ns: span.end, size: output.size() };
        let (has_content, rest) = written?;
        Ok(Draft { part, output: has_content.then_some(output), rest, remarks })
    }

    /// Returns where the next part starts.
    fn accept(&mut self, Draft { part, output, rest, remarks }: Draft<'a>) -> Result<Cursor<'a>> {
        if let Some(output) = output {
            output.close()?.publish()?;
            self.parts.push(part);
        }
        self.context.adopt(remarks);
        Ok(rest)
    }

    fn too_many(&self, remedy: &str) -> Error {
        let reason = format!(
            "that cuts the trace in over {MOST_PARTS} parts; {remedy}, or choose a stretch with --start and --end"
        );
        refusal(&self.target.folder, reason)
    }

    fn by_time(&mut self, length: u64) -> Result<()> {
        let window = self.timeline.window();
        let Some(span) = self.timeline.span_within(window.clone()) else { return Ok(()) };
        // What happens at the very last moment goes into the part that ends there.
        let count = span.end.0.abs_diff(span.start.0).div_ceil(length).max(1);
        if count > MOST_PARTS {
            return Err(self.too_many("make them longer"));
        }
        let mut cursor = self.timeline.start_of_parts(self.context)?;
        for number in 1..=count {
            let end = if number == count {
                window.end
            } else {
                Nanos(span.start.0.saturating_add_unsigned(number * length))
            };
            if cursor.is_empty_until(end) {
                cursor.skip_to(end);
            } else {
                cursor = self.accept(self.draft(&cursor, end)?)?;
            }
        }
        Ok(())
    }

    /// Only writing a part tells its size. So each is aimed by the one before, and is written again if it misses.
    fn by_size(&mut self, size: u64) -> Result<()> {
        let (mut cursor, last, mut budget) =
            (self.timeline.start_of_parts(self.context)?, self.timeline.window().end, size / 4);
        while !cursor.is_empty_until(last) {
            if self.parts.len() as u64 == MOST_PARTS {
                return Err(self.too_many("allow a larger size"));
            }
            if self.parts.len() == MANY_PARTS {
                self.advise_if_repetitive(&cursor, size)?;
            }
            // The end of the shortest draft that was too large, and of the longest that was too small.
            let (mut over, mut under) = (None, None);
            let draft = loop {
                let (end, cost) = cursor.end_after(budget)?;
                if over.is_some_and(|over| end >= over) {
                    if budget == 0 {
                        return Err(self.too_small(&cursor, size));
                    }
                    budget /= 2;
                    continue;
                }
                let draft = self.draft(&cursor, end)?;
                let share = draft.part.size as f64 / size as f64;
                budget = (cost as f64 * (AIM / share).min(8.0)) as u64;
                if share > 1.0 {
                    // What all drafts have in common does not shrink with them.
                    budget /= 1 + u64::from(over.replace(end).is_some());
                } else if share >= ENOUGH
                    || end == last
                    || over.is_some()
                    || under.replace(end) >= Some(end)
                {
                    break draft;
                }
            };
            cursor = self.accept(draft)?;
        }
        Ok(())
    }

    fn advise_if_repetitive(&self, cursor: &Cursor<'a>, size: u64) -> Result<()> {
        let least = self.draft(cursor, cursor.end_after(0)?.0)?.part.size;
        if least > size / 2 {
            self.context.advise(format!(
                "each part spends about {least} bytes on its counters, its threads and all that is under way; \
                 a larger --max-size makes far fewer parts"
            ));
        }
        Ok(())
    }

    fn too_small(&self, cursor: &Cursor<'_>, size: u64) -> Error {
        let start = self.timeline.span_within(cursor.time()..Nanos::MAX).unwrap_or_default().start;
        let reason = format!(
            "one moment after {} ns, with its names and all that is under way, does not fit in {size} bytes; \
             allow a larger size, or select less",
            start.0
        );
        Error::TooLarge { name: self.target.folder.display().to_string(), reason }
    }
}
