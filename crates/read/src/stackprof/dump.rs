//! The keys of a dump, in any order.

use std::collections::BTreeMap;

use tracemill_engine::Result;
use tracemill_engine::spill::Spill;
use tracemill_model::{Loss, Losses, Offset};

use super::column::Column;
use super::frames::Frames;
use super::metadata;
use super::runs::Runs;
use super::timing::Mode;
use super::values::{Document, Values};
use crate::json::document::Walked;

/// A few bytes can repeat a stack any number of times. A time takes room in the file, so only
/// samples without one need a limit. This is over a day at the default rate.
const MOST_UNTIMED_SAMPLES: u64 = 100_000_000;

/// One of the long arrays.
pub(super) struct Array<T> {
    pub(super) at: Offset,
    pub(super) content: T,
}

/// All that a dump holds.
pub(super) struct Dump<'a> {
    pub(super) mode: Mode,
    /// Microseconds or allocations, by the mode.
    pub(super) interval: Option<u64>,
    /// How many samples it says it has.
    pub(super) samples: u64,
    pub(super) metadata: BTreeMap<String, String>,
    pub(super) frames: Frames,
    pub(super) stacks: Array<Runs<'a>>,
    pub(super) lines: Array<Runs<'a>>,
    /// In microseconds, as are the deltas.
    pub(super) timestamps: Array<Column<'a>>,
    pub(super) deltas: Array<Column<'a>>,
    /// Whether it was read to its end.
    pub(super) whole: bool,
}

impl<'a> Dump<'a> {
    /// Reads as far as it can.
    pub(super) fn read(document: &mut dyn Document, spill: &'a Spill) -> Result<Self> {
        let runs = || Array { at: Offset(0), content: Runs::new(spill) };
        let column = || Array { at: Offset(0), content: Column::new(spill) };
        let mut dump = Self {
            mode: Mode::Unknown,
            interval: None,
            samples: 0,
            metadata: BTreeMap::new(),
            frames: Frames::default(),
            stacks: runs(),
            lines: runs(),
            timestamps: column(),
            deltas: column(),
            whole: true,
        };
        if let Err(halt) = document.read(&mut |key, values| dump.read_value(key.as_str(), values)) {
            halt.report(document.losses())?;
            dump.whole = false;
        }
        Ok(dump)
    }

    fn read_value(&mut self, key: &str, values: &mut dyn Values) -> Walked<()> {
        let at = values.position();
        let sound = match key {
            "frames" => self.frames.read(values)?,
            "raw" => self.stacks.read(values, Runs::extend)? && self.stacks.content.is_whole(),
            "raw_lines" => self.lines.read(values, Runs::extend)? && self.lines.content.is_whole(),
            "raw_sample_timestamps" => self.timestamps.read(values, Column::extend)?,
            "raw_timestamp_deltas" => self.deltas.read(values, Column::extend)?,
            "samples" => values.scalar()?.count().map(|count| self.samples = count).is_some(),
            "metadata" => return metadata::read(values, &mut self.metadata),
            "mode" | "interval" | "gc_samples" | "missed_samples" => {
                let value = values.scalar()?;
                match key {
                    "mode" => self.mode = Mode::named(value.as_str()),
                    "interval" => self.interval = value.count().filter(|&interval| interval > 0),
                    _ => {}
                }
                self.metadata.extend(value.shown().map(|value| (key.into(), value)));
                true
            }
            _ => return values.skip(),
        };
        values.losses().add_many(Loss::MalformedRecord, (!sound).into(), at);
        Ok(())
    }

    /// Why it cannot be used, if that is so.
    pub(super) fn refusal(&self, losses: &Losses) -> Option<String> {
        let samples = self.stacks.content.samples();
        let timed = self.timestamps.content.len().max(self.deltas.content.len());
        if samples.saturating_sub(timed) > MOST_UNTIMED_SAMPLES {
            return Some(format!(
                "the repeat counts in `raw`, at byte {}, make over {} million samples that have no times; \
                 the dump is probably damaged, so copy or record it again",
                self.stacks.at,
                MOST_UNTIMED_SAMPLES / 1_000_000
            ));
        }
        let halt = [(Loss::CutOff, "is cut off"), (Loss::BrokenDocument, "cannot be decoded")]
            .into_iter()
            .find_map(|(loss, what)| Some((what, losses.first(loss)?)));
        if let Some((what, at)) = halt {
            return self.frames.functions.is_empty().then(|| {
                format!(
                    "the dump {what} at byte {at}, before its first frame; copy or record it again"
                )
            });
        }
        let is_profile =
            self.metadata.contains_key("mode") || self.frames.samples() > 0 || samples > 0;
        (self.frames.at.is_none() || !is_profile).then(|| {
            "what starts at byte 0 lacks stackprof's `mode` or `frames`; save the hash that \
             StackProf.run returns, or give that an `out:` file"
                .into()
        })
    }
}

impl<T> Array<T> {
    /// Returns whether the value was an array.
    fn read(
        &mut self,
        values: &mut dyn Values,
        extend: fn(&mut T, &[i64]) -> Result<()>,
    ) -> Walked<bool> {
        self.at = values.position();
        values.integers(&mut |integers| extend(&mut self.content, integers))
    }
}
