//! The Perfetto traces inside blobs.
//!
//! The blobs of one name and provider are one stream, cut anywhere. Whole packets are written as they
//! arrive, each sequence under a fresh id. Their tracks keep their uuids, and ours make way.

use std::io::Read;
use std::ops::Range;

use hashbrown::HashMap;
use tracemill_engine::output::Output;
use tracemill_engine::{Buffer, Result};
use tracemill_model::{Blob, Loss, Losses, Offset, ProviderId};

use super::packets::Sequence;
use super::schema::{packet, trace};
use super::tracks::Taken;
use super::wire::{self, Content, Encoded, Fault};
use crate::protobuf::Protobuf;

/// The bytes of unfinished packets that may wait, and the most that one packet may expand to.
const MOST_WAITING: usize = 32 << 20;

type StreamKey = (ProviderId, Box<str>);

/// A piece's blobs.
#[derive(Default)]
pub(super) struct Fragments {
    list: Vec<(StreamKey, Offset, Range<usize>)>,
    bytes: Buffer,
    size: usize,
}

impl Fragments {
    pub(super) fn add(&mut self, at: Offset, provider: ProviderId, blob: Blob<'_>) {
        let (start, name) = (self.bytes.end(), blob.name.as_str());
        blob.payload.for_each_piece(MOST_WAITING, |piece| self.bytes.put(piece));
        self.list.push(((provider, name.into()), at, start..self.bytes.end()));
        self.size += name.len() + blob.payload.size();
    }

    #[inline(always)]
    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn clear(&mut self) {
        self.list.clear();
        self.bytes.truncate(0);
        self.size = 0;
    }
}

#[derive(Default)]
struct Stream {
    /// The start of a packet, and the blob that it started in.
    unfinished: Vec<u8>,
    at: Offset,
    sequences: HashMap<u64, Sequence>,
}

#[derive(Default)]
pub(super) struct Carrier {
    streams: HashMap<StreamKey, Stream>,
    waiting: usize,
    sequences: u32,
    taken: Taken,
    /// The latest statistics of a tracing service.
    stats: Vec<u8>,
    losses: Losses,
    encoded: Buffer,
}

impl Carrier {
    pub(super) fn write(&mut self, fragments: &mut Fragments, output: &mut Output) -> Result<()> {
        for (key, at, range) in fragments.list.drain(..) {
            let mut stream = self.streams.remove(&key).unwrap_or_default();
            let mut bytes = std::mem::take(&mut stream.unfinished);
            self.waiting -= bytes.len();
            if bytes.is_empty() {
                stream.at = at;
            }
            bytes.extend_from_slice(&fragments.bytes[range]);
            match self.put_packets(&bytes, &mut stream, true, output)? {
                Some(used) if self.waiting + bytes.len() - used <= MOST_WAITING => {
                    if used > 0 {
                        (bytes, stream.at) = (bytes[used..].into(), at);
                    }
                    self.waiting += bytes.len();
                    stream.unfinished = bytes;
                }
                // The next blob may well start with a packet.
                _ => self.losses.add(Loss::EmbeddedTraceBroken, stream.at),
            }
            self.streams.insert(key, stream);
        }
        Ok(())
    }

    /// Writes the whole packets. Returns their size, or none if what follows them is no packet.
    fn put_packets(
        &mut self,
        bytes: &[u8],
        stream: &mut Stream,
        may_expand: bool,
        output: &mut Output,
    ) -> Result<Option<usize>> {
        const PACKET_KEY: u8 = 0x0a;
        let mut used = 0;
        while let rest @ [key, ..] = &bytes[used..] {
            match wire::first(rest) {
                Ok(Encoded { field: trace::PACKET, content: Content::Bytes(packet), whole }) => {
                    if !self.put_packet(packet, stream, may_expand, output)? {
                        self.losses.add(Loss::EmbeddedTraceBroken, stream.at);
                    }
                    used += whole.len();
                }
                Err(Fault::Short) if *key == PACKET_KEY => break,
                _ => return Ok(None),
            }
        }
        Ok(Some(used))
    }

    /// Returns whether it was sound. Perfetto refuses a whole file for one that is not.
    fn put_packet(
        &mut self,
        content: &[u8],
        stream: &mut Stream,
        may_expand: bool,
        output: &mut Output,
    ) -> Result<bool> {
        if !wire::is_whole(content) {
            return Ok(false);
        }
        if let Some(expanded) = expand(content) {
            let Some(packets) = expanded.ok().filter(|_| may_expand) else { return Ok(false) };
            return Ok(self.put_packets(&packets, stream, false, output)? == Some(packets.len()));
        }
        // These tell Perfetto to drop scheduling from before the embedded recording started, and to
        // take all that it has read for sorted.
        if wire::bytes(content, packet::SERVICE_EVENT).is_some() {
            return Ok(true);
        }
        if let Some(descriptor) = wire::bytes(content, packet::TRACK_DESCRIPTOR) {
            self.taken.note(descriptor);
        }
        if let Some(stats) = wire::bytes(content, packet::TRACE_STATS) {
            self.stats = if wire::is_whole(stats) { stats.into() } else { Vec::new() };
        }
        self.encoded.truncate(0);
        self.encoded.message(trace::PACKET, |out| {
            for found in wire::fields(content) {
                match (found.field, found.content) {
                    (packet::SEQUENCE_ID, Content::Number(id @ 1..)) => {
                        let sequence = stream.sequences.entry(id).or_insert_with(|| {
                            self.sequences += 1;
                            Sequence(Sequence::CARRIED.0 + self.sequences - 1)
                        });
                        out.uint(packet::SEQUENCE_ID, sequence.0.into());
                    }
                    _ => out.put(found.whole),
                }
            }
        });
        output.write(&*self.encoded).map(|()| true)
    }

    /// The tracks that the packets described, their last statistics, and what was lost.
    pub(super) fn finish(mut self) -> (Taken, Vec<u8>, Losses) {
        for stream in self.streams.values().filter(|stream| !stream.unfinished.is_empty()) {
            self.losses.add(Loss::EmbeddedTraceBroken, stream.at);
        }
        (self.taken, self.stats, self.losses)
    }
}

/// The packets inside one, if it is compressed. Those past the limit are cut off.
fn expand(content: &[u8]) -> Option<std::io::Result<Vec<u8>>> {
    let read = |reader: &mut dyn Read| {
        let mut packets = Vec::new();
        reader.take(MOST_WAITING as u64).read_to_end(&mut packets).map(|_| packets)
    };
    if let Some(deflated) = wire::bytes(content, packet::COMPRESSED_PACKETS) {
        return Some(read(&mut flate2::bufread::ZlibDecoder::new(deflated)));
    }
    let compressed = wire::bytes(content, packet::ZSTD_COMPRESSED_PACKETS)?;
    Some(zstd::Decoder::with_buffer(compressed).and_then(|mut decoder| read(&mut decoder)))
}
