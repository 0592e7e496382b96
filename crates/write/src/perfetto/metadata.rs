//! What the recording says about itself, and what had to be changed for the viewer.

use tracemill_engine::Buffer;
use tracemill_engine::stacks::Gathered;
use tracemill_model::Nanos;

use super::packets::{Origin, Sequence};
use super::schema::{buffer_stats, chrome_events, metadata, packet, stats};
use super::tracks::Tracks;
use crate::protobuf::Protobuf;

/// Chrome's is the only metadata with free keys that Perfetto shows.
pub(super) fn put(out: &mut Buffer, gathered: &Gathered<'_>, tracks: &Tracks, origin: Origin) {
    Sequence::EVENTS.packet(out, |out| {
        out.message(packet::CHROME_EVENTS, |out| {
            let mut put = |key: &str, value: &dyn ToString| {
                out.message(chrome_events::METADATA, |out| {
                    out.bytes(metadata::NAME, key);
                    out.bytes(metadata::STRING, value.to_string());
                })
            };
            gathered.metadata.iter().for_each(|(key, value)| put(key, value));
            for (thread, priority) in &gathered.priorities {
                put(&format!("priority of thread {}", thread.tid), priority);
            }
            for (id, stand_in) in &tracks.stand_ins {
                put(&format!("true id of {stand_in}"), id);
            }
            if origin.0 != Nanos(0) {
                put("origin_ns", &origin.0.0);
            }
        })
    });
}

/// Makes the viewer warn of data loss. Only the last statistics count, so this adds a buffer to the
/// `carried` ones.
pub(super) fn put_overflow(out: &mut Buffer, carried: &[u8]) {
    Sequence::EVENTS.packet(out, |out| {
        out.message(packet::TRACE_STATS, |out| {
            out.put(carried);
            out.message(stats::BUFFERS, |out| out.uint(buffer_stats::PACKET_LOSS, 1));
        })
    });
}
