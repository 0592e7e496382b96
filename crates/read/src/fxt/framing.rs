//! The tokenizer: finds record boundaries, and copies out the definitions that it passes.

use std::hint::black_box;
use std::mem;

use tracemill_engine::input::{Bytes, Input};
use tracemill_engine::{Reader, Result};
use tracemill_model::{Loss, Losses};

use super::decoder::FxtDecoder;
use super::definitions::Definitions;
use super::extent::{self, Extent, LOOKAHEAD_WORDS};
use super::header::{self, Header, MOST_WORDS, Word};
use super::usual;

/// A chunk ends at the first record boundary from here on. Its output should fit in a core's cache.
const CHUNK_WORDS: usize = 16 << 10;

/// Whole records.
pub(crate) struct Chunk {
    pub(super) bytes: Bytes,
    /// The point in the list of definitions at which this chunk starts, and at which it ends.
    pub(super) start: Definitions,
    pub(super) end: Definitions,
}

#[derive(Default)]
pub(crate) struct Tokenizer {
    definitions: Definitions,
}

impl Reader for Tokenizer {
    type Chunk = Chunk;
    type Decoder = FxtDecoder;

    fn decoder(&self) -> FxtDecoder {
        FxtDecoder::new(self.definitions.clone())
    }

    fn next_chunk(&mut self, input: &mut Input, losses: &mut Losses) -> Result<Option<Chunk>> {
        loop {
            let at = input.position();
            let window = input.peek(8 * (CHUNK_WORDS + LOOKAHEAD_WORDS))?;
            if window.is_empty() {
                return Ok(None);
            }
            let words = window.as_chunks().0;
            let mut definitions = Vec::new();
            let mut size = whole_records(words, &mut definitions);
            if size == 0 {
                size = match words.first().map(|_| extent::of_first(words)) {
                    // Less than a word is left.
                    None => 1,
                    Some(Extent::Stated(size)) => size,
                    Some(Extent::Corrected(size)) => {
                        losses.add(Loss::LostFraming, at);
                        self.rescue_definition(input.take(8 * size)?.as_chunks().0);
                        continue;
                    }
                    Some(Extent::Unknown) => {
                        losses.add(Loss::LostFraming, at);
                        skip_to_sound_records(input)?;
                        continue;
                    }
                };
            }
            let bytes = input.take(8 * size)?;
            if bytes.len() < 8 * size {
                losses.add(Loss::CutOff, at);
                return Ok(None);
            }
            let start = self.definitions.clone();
            self.definitions.append(definitions);
            return Ok(Some(Chunk { bytes, start, end: self.definitions.clone() }));
        }
    }
}

impl Tokenizer {
    /// Keeps a definition whose size field is wrong, or every record that uses it would be lost too.
    fn rescue_definition(&mut self, record: &[Word]) {
        let Some((&first, body)) = record.split_first() else { return };
        let header = Header::new(first);
        if header.is_definition() && record.len() <= MOST_WORDS {
            self.definitions.append([&[header.with_small_size(record.len())], body].concat());
        }
    }
}

/// The length of the next chunk. It stops before a record that is cut, larger than the window or
/// of a wrong size, so it is zero if one of those comes first.
fn whole_records(words: &[Word], definitions: &mut Vec<Word>) -> usize {
    let starts = &words[..words.len().min(CHUNK_WORDS)];
    let (mut at, mut has_just_switched, mut is_fetched) = (0, false, false);
    let mut define = |record: &[Word]| {
        // Every other worker replays these, and of switches in a row needs only the last.
        let switches = Header::new(record[0]).is_bare_switch();
        if mem::replace(&mut has_just_switched, switches) && switches {
            definitions.pop();
        }
        definitions.extend_from_slice(record);
    };
    while at < starts.len() {
        let switch;
        (at, switch) = usual::last_of_run(starts, at);
        switch.into_iter().for_each(|switch| define(&[switch]));
        let Extent::Stated(size) = extent::of_first(&words[at..]) else { break };
        let Some(record) = words[at..].get(..size) else { break };
        let header = Header::new(record[0]);
        if header.is_definition() && header.0 != 0 {
            define(record);
        } else if header.kind() == header::PROFILER && !mem::replace(&mut is_fetched, true) {
            fetch(&starts[at..]);
        }
        at += size;
    }
    at
}

/// Backtraces are so long that each step to the next would wait for memory. These loads overlap.
fn fetch(words: &[Word]) {
    const CACHE_LINE_WORDS: usize = 8;
    black_box(words.iter().step_by(CACHE_LINE_WORDS).fold(0, |all, word| all | word[0]));
}

fn skip_to_sound_records(input: &mut Input) -> Result<()> {
    input.take(8)?;
    loop {
        let window = input.peek(8 * (CHUNK_WORDS + LOOKAHEAD_WORDS))?;
        let words = window.as_chunks().0;
        let searched = words.len().min(CHUNK_WORDS);
        let found = extent::find_records(words, 0..searched);
        input.take(8 * found.unwrap_or(searched))?;
        if found.is_some() || searched == 0 {
            return Ok(());
        }
    }
}
