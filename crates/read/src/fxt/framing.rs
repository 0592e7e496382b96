//! The tokenizer: finds record boundaries, and copies out the definitions that it passes.

use tracemill_engine::input::{Bytes, Input};
use tracemill_engine::{Reader, Result};
use tracemill_model::{Loss, Losses};

use super::decoder::FxtDecoder;
use super::definitions::Definitions;
use super::header::{self, Header, MOST_WORDS, Word};

/// A chunk ends at the first record boundary from here on. Its output should fit in a core's cache.
const CHUNK_WORDS: usize = 16 << 10;
/// How many sound headers in a row are believed after damage.
const SOUND_RUN: usize = 4;
/// What a search for such a run may need to see beyond its start.
const LOOKAHEAD_WORDS: usize = (SOUND_RUN + 1) * MOST_WORDS + 1;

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
                match words.first().map(|&word| Header::new(word)) {
                    Some(header) if header.kind() == header::LARGE && is_believable(words) => {
                        size = header.size()
                    }
                    Some(header)
                        if !is_believable(words)
                            && (header.size() <= words.len() || !header.is_sound()) =>
                    {
                        losses.add(Loss::LostFraming, at);
                        skip_to_sound_records(input)?;
                        continue;
                    }
                    _ => size = words.len() + 1,
                }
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

/// The length of the next chunk. It stops before a record that is cut, larger than the window or
/// of a doubtful length, so it is zero if one of those comes first.
fn whole_records(words: &[Word], definitions: &mut Vec<Word>) -> usize {
    const COMMON: u64 = 1 << header::EVENT | 1 << header::SCHEDULER | 1 << header::PROFILER;
    const TWO_WORD_EVENT: u16 = header::EVENT as u16 | 2 << 4;
    let starts = &words[..words.len().min(CHUNK_WORDS)];
    let mut at = 0;
    while let Some(&word) = starts.get(at) {
        let header = Header::new(word);
        // Each step waits for the load before it, except where the sizes can be guessed.
        if header.0 as u16 == TWO_WORD_EVENT {
            let is_two_words = |pair: &&[Word; 2]| Header::new(pair[0]).0 as u16 == TWO_WORD_EVENT;
            let run = words[at..words.len().min(CHUNK_WORDS + 1)]
                .as_chunks()
                .0
                .iter()
                .take_while(is_two_words)
                .count();
            at += 2 * run;
            if run > 0 {
                continue;
            }
        }
        let end = at + header.small_size();
        if COMMON >> header.kind() & 1 == 1 && end > at && end <= words.len() {
            at = end;
            continue;
        }
        if header.0 == 0 {
            at += 1;
            continue;
        }
        let Some(record) =
            words.get(at..at + header.size()).filter(|_| is_believable(&words[at..]))
        else {
            break;
        };
        if header.is_definition() {
            definitions.extend_from_slice(record);
        }
        at += record.len();
    }
    at
}

/// Whether to step over the first record by its stated size. An odd header may be a faulty or a
/// future record, or no header at all; what follows it tells which.
fn is_believable(words: &[Word]) -> bool {
    let header = Header::new(words[0]);
    let size = header.size();
    size > 0
        && (header.is_sound()
            || match words.get(size..) {
                Some(rest) => starts_soundly(rest, true),
                None => {
                    header.kind() == header::LARGE
                        && header.bits(44, 63) == 0
                        && size >= LOOKAHEAD_WORDS
                }
            })
}

/// Whether `words` starts with sound records. If `lenient`, odd ones may come before the first.
fn starts_soundly(mut words: &[Word], lenient: bool) -> bool {
    for index in 0..SOUND_RUN {
        let Some(header) = words.first().map(|&word| Header::new(word)) else { return true };
        let sound = header.is_sound();
        if header.0 == 0 || (sound && lenient) {
            return lenient || index > 0;
        }
        if header.size() == 0 || !(sound || lenient) {
            return false;
        }
        match words.get(header.size()..) {
            Some(rest) => words = rest,
            None => return sound && index > 0,
        }
    }
    true
}

fn skip_to_sound_records(input: &mut Input) -> Result<()> {
    input.take(8)?;
    loop {
        let window = input.peek(8 * (CHUNK_WORDS + LOOKAHEAD_WORDS))?;
        let words = window.as_chunks().0;
        let searched = words.len().min(CHUNK_WORDS);
        let found = (0..searched).find(|&at| starts_soundly(&words[at..], false));
        input.take(8 * found.unwrap_or(searched))?;
        if found.is_some() || searched == 0 {
            return Ok(());
        }
    }
}
