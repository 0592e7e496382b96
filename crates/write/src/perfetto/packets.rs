//! Packets, their sequences, and the clock of their times.

use tracemill_engine::Buffer;
use tracemill_model::Nanos;

use super::schema::{entry, packet, trace};
use crate::protobuf::{Field, Protobuf};

/// A series of packets with its own tables of interned entries.
#[derive(Clone, Copy)]
pub(super) struct Sequence(pub(super) u32);

impl Sequence {
    pub(super) const EVENTS: Self = Self(1);
    pub(super) const SAMPLES: Self = Self(2);
    /// The first that is free for the packets in blobs.
    pub(super) const CARRIED: Self = Self(3);

    #[inline(always)]
    pub(super) fn packet(self, out: &mut Buffer, content: impl FnOnce(&mut Buffer)) {
        let open = out.open(trace::PACKET);
        out.uint(packet::SEQUENCE_ID, self.0.into());
        content(out);
        out.close(open);
    }

    /// Writes the sequence's first packet.
    pub(super) fn start(self, out: &mut Buffer, content: impl FnOnce(&mut Buffer)) {
        const STATE_CLEARED: u64 = 1;
        self.packet(out, |out| {
            out.uint(packet::SEQUENCE_FLAGS, STATE_CLEARED);
            out.uint(packet::FIRST_ON_SEQUENCE, 1);
            content(out);
        });
    }

    /// Writes a packet with the table entries that `content` adds, if it adds any.
    pub(super) fn intern(self, out: &mut Buffer, content: impl FnOnce(&mut Buffer)) {
        let (start, mut is_empty) = (out.end(), false);
        self.packet(out, |out| {
            out.message(packet::INTERNED_DATA, |out| {
                let before = out.end();
                content(out);
                is_empty = out.end() == before;
            })
        });
        if is_empty {
            out.truncate(start);
        }
    }
}

/// Starts the file. Perfetto guesses the format from its first bytes, so no text of the trace may
/// be there. They are filled with the marker at which a file can be cut.
pub(super) fn put_opening(out: &mut Buffer) {
    const GUESSED_FROM: usize = 128;
    const MARKER: u128 = 0x82477a76_b28d_42ba_81dc_33326d57a079;
    let put_marker = |out: &mut Buffer| out.bytes(packet::SYNC_MARKER, MARKER.to_be_bytes());
    Sequence::EVENTS.start(out, put_marker);
    while out.end() < GUESSED_FROM {
        Sequence::EVENTS.packet(out, put_marker);
    }
}

/// Writes an entry of one of the tables of texts.
#[inline(always)]
pub(super) fn put_entry(out: &mut Buffer, table: Field, iid: u64, text: impl AsRef<[u8]>) {
    out.message(table, |out| {
        out.uint(entry::IID, iid);
        out.bytes(entry::TEXT, text);
    });
}

/// The time of the trace that is zero in the output. Perfetto drops negative times.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Origin(pub(super) Nanos);

impl Origin {
    /// Whole seconds keep the digits that matter.
    pub(super) fn before(earliest: Nanos) -> Self {
        const SECOND: i64 = 1_000_000_000;
        Self(Nanos(earliest.0.min(0).div_euclid(SECOND).saturating_mul(SECOND)))
    }

    #[inline(always)]
    pub(super) fn timestamp(self, time: Nanos) -> u64 {
        time.since(self.0).0 as u64
    }
}

/// The indexes that were met so far.
#[derive(Default)]
pub(super) struct Seen(Vec<bool>);

impl Seen {
    /// Notes `index`, and returns whether it is new.
    #[inline(always)]
    pub(super) fn insert(&mut self, index: usize) -> bool {
        if index >= self.0.len() {
            self.0.resize(index + 1, false);
        }
        !std::mem::replace(&mut self.0[index], true)
    }
}
