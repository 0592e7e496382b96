//! The serial half: cuts the text before a header, having looked at a few lines.
//!
//! It goes through a chunk only until it has met the event to read, or if the samples have no times.

use std::collections::BTreeMap;

use memchr::{memchr, memrchr};
use tracemill_engine::input::{Bytes, Input};
use tracemill_engine::{Context, Epilogue, Reader, Result};
use tracemill_model::{Losses, Nanos};

use super::decoder::{Choice, Chunk, ScriptDecoder, Shared};
use super::entries::{self, Line, is_comment, line_len};
use super::header::{Anchor, Header};
use super::side_events::{self, side_event};
use crate::perf_events;

const CHUNK: usize = 512 << 10;
/// A sample that is longer is cut, and its remaining frames are reported.
const LONGEST_CHUNK: usize = 16 << 20;
/// The lines of `--header` that are kept.
const METADATA: [&str; 7] =
    ["captured on", "hostname", "os release", "perf version", "arch", "cpudesc", "cmdline"];

pub(super) struct Tokenizer<'a> {
    context: &'a Context,
    shared: &'a Shared,
    /// None until the first header.
    anchor: Option<Anchor>,
    has_side_events: bool,
    choice: Option<Choice>,
    /// Where the next sample goes, if they have no times.
    clock: Nanos,
    metadata: BTreeMap<String, String>,
}

impl<'a> Tokenizer<'a> {
    pub(super) fn new(context: &'a Context, shared: &'a Shared) -> Self {
        let (anchor, has_side_events, choice, clock, metadata) = Default::default();
        Self { context, shared, anchor, has_side_events, choice, clock, metadata }
    }

    pub(super) fn finish(self, input: &Input) -> Result<Epilogue> {
        if self.anchor.is_none() && self.metadata.is_empty() {
            return Err(input.unusable(
                "no line of it starts a sample; print the recording with `perf script`, and keep `comm` and `tid` in any -F",
            ));
        }
        let events = self.shared.events();
        let chosen = events
            .iter()
            .position(|event| self.choice.as_ref().is_some_and(|choice| *choice.event == **event));
        let names = Vec::from_iter(events.iter().map(|event| String::from_utf8_lossy(event)));
        perf_events::announce(
            self.context,
            input,
            &Vec::from_iter(names.iter().map(AsRef::as_ref)),
            chosen,
        )?;
        let sampling = self.choice.map(|choice| choice.sampling).unwrap_or_default();
        let mut metadata = self.metadata;
        if let Some(event) = chosen.map(|index| &names[index]).filter(|name| !name.is_empty()) {
            metadata.insert("event".into(), event.to_string());
        }
        Ok(Epilogue { sampling, metadata, ..Epilogue::default() })
    }

    /// Reads the comments at the start, and learns the form of headers from the first.
    fn find_anchor(&mut self, text: &[u8]) -> Option<Anchor> {
        self.has_side_events |= side_events::has_any(text);
        let mut rest = text;
        while !rest.is_empty() {
            let line = rest.split_off(..line_len(rest))?;
            if is_comment(line) {
                let comment = String::from_utf8_lossy(&line[1..]);
                if let Some((key, value)) = comment.split_once(':')
                    && METADATA.contains(&key.trim())
                {
                    self.metadata.insert(key.trim().into(), value.trim().into());
                }
            } else if let Some((_, anchor)) = Header::of_any_form(line)
                && (anchor == Anchor::Time
                    || super::recognises(&text[text.len() - rest.len() - line.len()..]))
            {
                return Some(anchor);
            }
        }
        None
    }

    fn choose(&self, bytes: &Bytes, anchor: Anchor) -> Option<Choice> {
        let (mut firsts, mut seen) = (Vec::new(), hashbrown::HashSet::new());
        for_each_sample(bytes, anchor, |header| {
            if seen.insert(header.event) {
                firsts.push((String::from_utf8_lossy(header.event), header));
            }
        });
        let names = Vec::from_iter(firsts.iter().map(|(name, _)| name.as_ref()));
        let (name, first) = &firsts[perf_events::find(self.context, &names)?];
        Some(Choice::new(name, first, anchor))
    }
}

impl<'a> Reader for Tokenizer<'a> {
    type Chunk = Chunk;
    type Decoder = ScriptDecoder<'a>;

    fn decoder(&self) -> ScriptDecoder<'a> {
        ScriptDecoder::new(self.shared)
    }

    fn next_chunk(&mut self, input: &mut Input, _: &mut Losses) -> Result<Option<Chunk>> {
        if self.anchor.is_none() {
            self.anchor = self.find_anchor(input.peek(CHUNK)?);
        }
        let anchor = self.anchor.unwrap_or(Anchor::Time);
        let len = chunk_len(input, anchor)?;
        if len == 0 {
            return Ok(None);
        }
        let is_last = input.peek(len + 1)?.len() == len;
        let bytes = input.take(len)?;
        if self.has_side_events {
            self.shared.processes.write().learn(&bytes, bytes.start());
        }
        if self.choice.is_none() {
            self.choice = self.choose(&bytes, anchor);
        }
        let clock = self.clock;
        if let Some(choice) = self.choice.as_ref().filter(|choice| choice.sampling.untimed) {
            for_each_sample(&bytes, anchor, |header| {
                if *header.event == *choice.event {
                    choice.lay(&header, &mut self.clock);
                }
            });
        }
        let (choice, has_side_events) = (self.choice.clone(), self.has_side_events);
        Ok(Some(Chunk { bytes, anchor, choice, clock, has_side_events, is_last }))
    }
}

fn for_each_sample<'a>(bytes: &'a Bytes, anchor: Anchor, mut take: impl FnMut(Header<'a>)) {
    // The worker counts the losses.
    entries::for_each((bytes, bytes.start()), anchor, &mut Losses::default(), |entry, _| {
        if side_event(&entry.header).is_none() {
            take(entry.header);
        }
    });
}

/// The length up to the first header past [`CHUNK`].
fn chunk_len(input: &mut Input, anchor: Anchor) -> Result<usize> {
    let mut wanted = CHUNK + (32 << 10);
    loop {
        let text = input.peek(wanted)?;
        // The last sample stays with others, by which one can tell if it is cut off.
        if text.len() < wanted {
            return Ok(text.len());
        }
        let mut start = CHUNK + line_len(&text[CHUNK..]);
        while let Some(len) = memchr(b'\n', &text[start..]) {
            if let Line::Header(_) = Line::of(&text[start..start + len], anchor) {
                return Ok(start);
            }
            start += len + 1;
        }
        if wanted == LONGEST_CHUNK {
            return Ok(memrchr(b'\n', text).map_or(text.len(), |end| end + 1));
        }
        wanted = (wanted * 2).min(LONGEST_CHUNK);
    }
}
