//! The first pass. Fields come in any order, so it keeps the tables and sets the samples aside.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use tracemill_engine::input::Input;
use tracemill_engine::spill::Tape;
use tracemill_engine::{Buffer, Context, Result, pack};
use tracemill_model::{Loss, Losses, Offset};

use super::messages::{Entry, Function, Location, Mapping, TextId, ValueType};
use super::wire::{self, Fault};

const WINDOW: usize = 128 << 10;
/// A longer field is taken for a wrong length.
const LONGEST_FIELD: usize = 16 << 20;
const MOST_COMMENTS: usize = 1000;

#[derive(Default)]
pub(super) struct Tables {
    pub(super) sample_types: Vec<ValueType>,
    pub(super) default_sample_type: TextId,
    pub(super) mappings: HashMap<u64, Mapping>,
    /// In the file's order, with their ids and positions.
    pub(super) locations: Vec<(u64, Location, Offset)>,
    pub(super) functions: HashMap<u64, Function>,
    pub(super) drop_frames: TextId,
    pub(super) keep_frames: TextId,
    pub(super) period_type: ValueType,
    pub(super) period: u64,
    /// Whether it has twice what a profile has once.
    pub(super) has_repeats: bool,
    texts: Vec<Arc<str>>,
    time: i64,
    duration: i64,
    comments: Vec<TextId>,
    documentation: TextId,
}

impl Tables {
    /// Reads all of `input`. `samples` gets blocks for [`samples_in`].
    pub(super) fn read(
        context: &Context,
        input: &mut Input,
        samples: &mut Tape<'_>,
        losses: &mut Losses,
    ) -> Result<Self> {
        let (mut tables, mut block) = (Self::default(), Buffer::default());
        while let header @ [_, ..] = input.peek(wire::LONGEST_HEADER)? {
            let (first, start) = (wire::field_len(header), input.position());
            let len = match first {
                Ok(len @ ..=LONGEST_FIELD) => len.max(WINDOW),
                Err(Fault::Short) => WINDOW,
                _ => {
                    losses.add(Loss::BrokenDocument, start);
                    break;
                }
            };
            let window = input.peek(len)?;
            let (mut rest, mut done) = (window, 0);
            while let Ok((field, value)) = wire::field(&mut rest) {
                let at = start.plus(std::mem::replace(&mut done, window.len() - rest.len()));
                match Entry::parse(field, value) {
                    Ok(entry) => tables.take(entry, at, &mut block, losses),
                    Err(_) => losses.add(Loss::MalformedRecord, at),
                }
            }
            if done == 0 {
                losses.add(Loss::CutOff, start);
                break;
            }
            if block.end() > 0 {
                block.put(pack::PADDING);
                samples.push(&block)?;
                block.truncate(0);
            }
            input.take(done)?;
            input.report_progress(context);
        }
        samples.finish()?;
        Ok(tables)
    }

    fn take(&mut self, entry: Entry<'_>, at: Offset, samples: &mut Buffer, losses: &mut Losses) {
        match entry {
            Entry::Sample(message) => {
                pack::put_row(samples, [at.0, message.len() as u64]);
                samples.put(message);
            }
            Entry::Text(bytes) => {
                let text = String::from_utf8_lossy(bytes);
                losses.add_many(Loss::InvalidUtf8, matches!(text, Cow::Owned(_)).into(), at);
                self.texts.push(text.into());
            }
            Entry::SampleType(kind) => self.sample_types.push(kind),
            Entry::Mapping(id, mapping) => {
                self.has_repeats |= self.mappings.insert(id, mapping).is_some()
            }
            Entry::Function(id, function) => {
                self.has_repeats |= self.functions.insert(id, function).is_some()
            }
            Entry::Location(id, location) => self.locations.push((id, location, at)),
            Entry::DropFrames(pattern) => self.drop_frames = pattern,
            Entry::KeepFrames(pattern) => self.keep_frames = pattern,
            Entry::Time(time) => self.has_repeats |= std::mem::replace(&mut self.time, time) != 0,
            Entry::Duration(duration) => self.duration = duration,
            Entry::PeriodType(kind) => self.period_type = kind,
            Entry::Period(period) => self.period = period,
            Entry::Comments(comments) => {
                let kept = comments.len().min(MOST_COMMENTS - self.comments.len());
                self.comments.extend(comments[..kept].iter().copied().map(TextId));
                losses.add_many(Loss::MetadataDropped, (comments.len() - kept) as u64, at);
            }
            Entry::DefaultSampleType(name) => self.default_sample_type = name,
            Entry::Documentation(address) => self.documentation = address,
            Entry::Unknown => losses.add(Loss::UnknownRecord, at),
        }
    }

    /// None if the table lacks it.
    pub(super) fn text(&self, id: TextId) -> Option<&Arc<str>> {
        self.texts.get(usize::try_from(id.0).ok()?)
    }

    pub(super) fn text_or_empty(&self, id: TextId) -> &str {
        self.text(id).map_or("", AsRef::as_ref)
    }

    /// What the profile says about itself.
    pub(super) fn metadata(&self) -> BTreeMap<String, String> {
        const LONGEST: usize = 4096;
        let mut metadata = BTreeMap::new();
        for (number, &comment) in (1..).zip(&self.comments) {
            let comment = self.text_or_empty(comment);
            let comment = &comment[..comment.floor_char_boundary(LONGEST)];
            match comment.split_once(": ").filter(|(key, _)| !metadata.contains_key(*key)) {
                Some((key, value)) => metadata.insert(key.into(), value.into()),
                None => metadata.insert(format!("comment {number}"), comment.into()),
            };
        }
        for (key, nanos) in [("start in Unix ns", self.time), ("duration in ns", self.duration)] {
            metadata.extend((nanos != 0).then(|| (key.into(), nanos.to_string())));
        }
        let documentation =
            Some(self.text_or_empty(self.documentation)).filter(|it| !it.is_empty());
        metadata.extend(documentation.map(|address| ("documentation".into(), address.into())));
        metadata
    }
}

/// The `Sample` messages in a block, each with its position.
pub(super) fn samples_in(mut block: &[u8]) -> impl Iterator<Item = (Offset, &[u8])> {
    std::iter::from_fn(move || {
        let [at, len] = pack::has_rows(block).then(|| pack::take_row(&mut block))?;
        Some((Offset(at), pack::take_bytes(&mut block, len)))
    })
}
