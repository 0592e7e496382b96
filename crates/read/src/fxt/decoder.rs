//! Walks a chunk, keeps the tables up to date, and passes other records on to be decoded.

use std::num::NonZero;

use tracemill_engine::{Decoder, Result};
use tracemill_model::{Loss, Losses, Offset, ProviderId, Record, Sink, Thread};

use super::body::{Body, Decoded, Repairs, take_bytes, take_word};
use super::definitions::Definitions;
use super::framing::Chunk;
use super::header::{self, Header, Word};
use super::records::{self, Scratch};
use super::tables::Providers;
use super::ticks::TickRate;

pub(crate) struct FxtDecoder {
    providers: Providers,
    /// How far `providers` has come.
    definitions: Definitions,
    scratch: Scratch,
}

/// What a definition record means to a sink.
enum News {
    None,
    Speaker,
    Overflow(ProviderId),
}

/// Takes the next record, which the tokenizer has found to be whole, off the front of `words`.
#[inline(always)]
fn take_record<'a>(words: &mut &'a [Word]) -> Option<(Header, &'a [Word])> {
    let header = Header::new(*words.first()?);
    let size = match header.kind() {
        header::EVENT => header.small_size(),
        // A word of zeros is padding.
        _ => header.size().max(1),
    };
    Some((header, words.split_off(..size)?.get(1..)?))
}

impl FxtDecoder {
    pub(super) fn new(definitions: Definitions) -> Self {
        Self { providers: Providers::default(), definitions, scratch: Scratch::default() }
    }

    fn catch_up(&mut self, to: &Definitions) {
        self.definitions.advance_to(to, |mut words| {
            // Whoever decoded these has counted their faults.
            let repairs = Repairs::default();
            while let Some((header, body)) = take_record(&mut words) {
                let _ = define(&mut self.providers, header, body, &repairs);
            }
        });
    }

    #[inline(never)]
    fn announce(&self, news: News, at: Offset, sink: &mut impl Sink, losses: &mut Losses) {
        match (news, self.providers.speaker()) {
            (News::Speaker, Some(provider)) => sink.record(at, Record::Provider(provider)),
            (News::Overflow(id), _) => {
                let provider = self.providers.describe(id);
                losses.add_about(Loss::BufferOverflow, at, provider.to_string());
                sink.record(at, Record::Overflow(provider));
            }
            _ => {}
        }
    }
}

impl Decoder<Chunk> for FxtDecoder {
    fn decode(&mut self, chunk: Chunk, sink: &mut impl Sink, losses: &mut Losses) -> Result<()> {
        self.catch_up(&chunk.start);
        self.announce(News::Speaker, chunk.bytes.start(), sink, losses);
        let repairs = Repairs::default();
        let mut words: &[Word] = chunk.bytes.as_chunks().0;
        let end = chunk.bytes.start().plus(chunk.bytes.len());
        loop {
            let at = Offset(end.0 - size_of_val(words) as u64);
            if words.first().is_some_and(|&word| records::is_bare_slice_end(Header::new(word))) {
                let done = records::bare_slice_ends(words, &self.providers.current, at, sink);
                words = &words[done..];
                if done > 0 {
                    continue;
                }
            }
            let Some((header, words)) = take_record(&mut words) else { break };
            repairs.at.set(at);
            let body = Body { words, tables: &self.providers.current, repairs: &repairs };
            let decoded = match header.kind() {
                header::EVENT => records::event(header, body, at, sink),
                header::SCHEDULER => records::scheduler(header, body, at, sink),
                _ if header.is_definition() => define(&mut self.providers, header, words, &repairs)
                    .map(|news| self.announce(news, at, sink, losses)),
                _ => records::other(header, body, at, sink, &chunk.bytes, &mut self.scratch),
            };
            if let Err(loss) = decoded {
                losses.add(loss, at);
            }
        }
        losses.merge(&repairs.losses.into_inner());
        self.definitions = chunk.end;
        Ok(())
    }
}

#[inline(never)]
fn define(
    providers: &mut Providers,
    header: Header,
    mut body: &[Word],
    repairs: &Repairs,
) -> Decoded<News> {
    let slot = |index: u64| if index == 0 { Err(Loss::ReservedSlot) } else { Ok(index as usize) };
    match header.kind() {
        header::INITIALIZATION => {
            let rate = NonZero::new(take_word(&mut body)?).ok_or(Loss::ZeroTickRate)?;
            providers.current.rate = TickRate::per_second(rate);
        }
        header::STRING => {
            let text = repairs.text(take_bytes(&mut body, header.bits(32, 46))?);
            providers.current.define_string(slot(header.bits(16, 30))?, text);
        }
        header::THREAD => {
            let thread = Thread::new(take_word(&mut body)?, take_word(&mut body)?);
            providers.current.define_thread(slot(header.bits(16, 23))?, thread);
        }
        _ if header.0 == 0 => {}
        _ => return metadata(providers, header, body, repairs),
    }
    Ok(News::None)
}

fn metadata(
    providers: &mut Providers,
    header: Header,
    mut body: &[Word],
    repairs: &Repairs,
) -> Decoded<News> {
    const PROVIDER_INFO: u64 = 1;
    const PROVIDER_EVENT: u64 = 3;
    const TRACE_INFO: u64 = 4;
    const BUFFER_FILLED: u64 = 0;
    const MAGIC: u64 = 0;

    let id = ProviderId(header.bits(20, 51) as u32);
    match header.bits(16, 19) {
        PROVIDER_INFO => {
            // Selected even if the name is broken, or its records would be read as another's.
            providers.select(id);
            let name =
                take_bytes(&mut body, header.bits(52, 59)).inspect_err(|&loss| repairs.count(loss));
            providers.current.restart(repairs.text(name.unwrap_or_default()));
            Ok(News::Speaker)
        }
        header::PROVIDER_SECTION => {
            providers.select(id);
            Ok(News::Speaker)
        }
        PROVIDER_EVENT if header.bits(52, 55) == BUFFER_FILLED => Ok(News::Overflow(id)),
        TRACE_INFO if header.bits(20, 23) == MAGIC => Ok(News::None),
        _ => Err(Loss::UnknownRecord),
    }
}
