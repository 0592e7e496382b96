//! The second pass, in a worker: slices, instants and counter values become track events.

use tracemill_engine::output::Output;
use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::stacks::{
    FrameId, LaneId, Section, Stretch, Stroke, StrokeKind, Symbols, Track,
};
use tracemill_engine::{Buffer, Result};
use tracemill_model::{Nanos, Scope};

use super::annotations::NameList;
use super::packets::{Origin, Seen, Sequence, put_entry};
use super::samples::Sampled;
use super::schema::{EventType, annotation, event, interned, packet, trace, track};
use super::tracks::{Tracks, Uuid, put_descriptor};
use crate::json::Snippet;
use crate::protobuf::{Protobuf, key, put_varint, varint_size};

/// A worker's result.
#[derive(Default)]
pub(super) struct Rendered {
    pub(super) packets: Buffer,
    /// The labels that the worker had not used before.
    pub(super) labels: Vec<FrameId>,
    pub(super) sampled: Sampled,
}

impl Piece for Rendered {
    #[inline(always)]
    fn size(&self) -> usize {
        self.packets.end()
    }

    fn clear(&mut self) {
        self.packets.truncate(0);
        self.labels.clear();
        self.sampled.clear();
    }
}

/// The names and categories of events that the output has declared.
#[derive(Default)]
pub(super) struct Labels {
    names: Seen,
    categories: Seen,
    encoded: Buffer,
}

impl Labels {
    pub(super) fn declare(
        &mut self,
        labels: &[FrameId],
        symbols: &Symbols,
        output: &mut Output,
    ) -> Result<()> {
        for &label in labels {
            let frame = symbols.frames[label.0 as usize];
            self.encoded.truncate(0);
            Sequence::EVENTS.intern(&mut self.encoded, |out| {
                if self.names.insert(frame.function.0 as usize) {
                    let name = symbols.function(frame.function).name.as_bytes();
                    put_entry(out, interned::EVENT_NAMES, u64::from(frame.function.0) + 1, name);
                }
                if frame.category > 0 && self.categories.insert(frame.category as usize) {
                    let name = symbols.categories[frame.category as usize].name.as_bytes();
                    put_entry(out, interned::CATEGORIES, frame.category.into(), name);
                }
            });
            output.write(&*self.encoded)?;
        }
        Ok(())
    }
}

/// A few encoded fields of an event.
type Fields = Snippet<16>;
const NO_FIELDS: Fields = Snippet::new(b"");

pub(super) struct Events<'a> {
    origin: Origin,
    symbols: &'a Symbols,
    tracks: &'a Tracks,
    arg_names: &'a NameList,
    /// By frame, for those used so far.
    labels: Vec<Fields>,
    scratch: Buffer,
}

impl<'a> Events<'a> {
    pub(super) fn new(
        origin: Origin,
        symbols: &'a Symbols,
        tracks: &'a Tracks,
        arg_names: &'a NameList,
    ) -> Self {
        Self { origin, symbols, tracks, arg_names, labels: Vec::new(), scratch: Buffer::default() }
    }

    pub(super) fn render(&mut self, stretch: &Stretch, out: &mut Outbox<'_, Rendered>) {
        for section in &stretch.sections {
            match section.track {
                Track::Thread(thread) => {
                    let [own, process] =
                        [self.tracks.thread(thread), self.tracks.process(thread.pid)];
                    self.put_strokes(stretch, section, [own, process], out);
                    let samples = &stretch.samples[section.samples.clone()];
                    let ids = [self.tracks.pid(thread.pid), self.tracks.tid(thread.tid)];
                    out.piece.sampled.add(samples, ids, self.origin, &mut out.piece.packets);
                }
                Track::Async(pid) => {
                    self.put_strokes(stretch, section, [self.tracks.process(pid); 2], out)
                }
                Track::Counter(index) => {
                    let track = self.track_field(self.tracks.counter(index));
                    for &(time, value) in &stretch.values[section.values.clone()] {
                        self.put_value(&mut out.piece.packets, track, time, value);
                    }
                }
                Track::Unplaced(_) => {}
            }
        }
    }

    /// Lanes lie under `own`.
    fn put_strokes(
        &mut self,
        stretch: &Stretch,
        section: &Section,
        [own, process]: [Uuid; 2],
        out: &mut Outbox<'_, Rendered>,
    ) {
        let (mut lane, mut track) = (LaneId::OWN, self.track_field(own));
        let mut last_instant = None;
        for stroke in &stretch.strokes[section.strokes.clone()] {
            if stroke.lane != lane {
                lane = stroke.lane;
                track = self.track_field(if lane == LaneId::OWN {
                    own
                } else {
                    self.tracks.lane(lane)
                });
            }
            let mut put =
                |kind, track| self.put_start(kind, track, stroke, stretch, &mut out.piece);
            match stroke.kind {
                StrokeKind::Slice => {
                    put(EventType::Begin, track);
                    self.put_end(&mut out.piece.packets, track, stroke.end);
                }
                StrokeKind::End => self.put_end(&mut out.piece.packets, track, stroke.end),
                StrokeKind::Lane => self.put_lane(&mut out.piece.packets, section, stroke, own),
                _ => {
                    let tracks = (track, process);
                    self.put_other(tracks, stroke, stretch, &mut last_instant, &mut out.piece);
                }
            }
        }
    }

    /// A start or an instant.
    #[inline(never)]
    fn put_other(
        &mut self,
        (mut track, process): (Fields, Uuid),
        stroke: &Stroke,
        stretch: &Stretch,
        last_instant: &mut Option<Nanos>,
        piece: &mut Rendered,
    ) {
        let StrokeKind::Instant(scope) = stroke.kind else {
            return self.put_start(EventType::Begin, track, stroke, stretch, piece);
        };
        match scope {
            Scope::Thread => {}
            Scope::Process => track = self.track_field(process),
            Scope::Global => track = self.track_field(self.tracks.global),
        }
        // Perfetto puts an instant inside the one before it of that time, but not so a slice.
        if last_instant.replace(stroke.start) == Some(stroke.start) {
            self.put_start(EventType::Begin, track, stroke, stretch, piece);
            self.put_end(&mut piece.packets, track, stroke.end);
        } else {
            self.put_start(EventType::Instant, track, stroke, stretch, piece);
        }
    }

    /// Perfetto draws the lanes of one name and parent as one track.
    #[inline(never)]
    fn put_lane(&self, out: &mut Buffer, section: &Section, stroke: &Stroke, parent: Uuid) {
        let name = match section.track {
            Track::Async(_) => {
                let name = &self.symbols.function(self.symbols.function_of(stroke.frame)).name;
                &name[..name.floor_char_boundary(256)]
            }
            _ => "Overlapping slices",
        };
        put_descriptor(out, self.tracks.lane(stroke.lane), Some(parent), |out| {
            out.bytes(track::NAME, name)
        });
    }

    #[inline(always)]
    fn put_start(
        &mut self,
        kind: EventType,
        track: Fields,
        stroke: &Stroke,
        stretch: &Stretch,
        piece: &mut Rendered,
    ) {
        let label = match self.labels.get(stroke.frame.0 as usize) {
            Some(&label) if label.len() > 0 => label,
            _ => self.new_label(stroke.frame, &mut piece.labels),
        };
        let ([mut args, end_args], time) =
            (stretch.args(stroke), self.origin.timestamp(stroke.start));
        if !end_args.is_empty() || stroke.incomplete {
            args = self.join_args(args, end_args, stroke.incomplete);
        }
        put_event(&mut piece.packets, time, kind, [track, label], args);
    }

    #[inline(always)]
    fn put_end(&self, out: &mut Buffer, track: Fields, time: Nanos) {
        put_event(out, self.origin.timestamp(time), EventType::End, [track], &[]);
    }

    fn put_value(&mut self, out: &mut Buffer, track: Fields, time: Nanos, value: f64) {
        self.scratch.truncate(0);
        if f64::from(value as u32) == value {
            self.scratch.uint(event::COUNTER_VALUE, value as u64);
        } else {
            self.scratch.double(event::DOUBLE_COUNTER_VALUE, value);
        }
        put_event(out, self.origin.timestamp(time), EventType::Counter, [track], &self.scratch);
    }

    #[inline(never)]
    fn join_args(&mut self, begin: &[u8], end: &[u8], incomplete: bool) -> &[u8] {
        self.scratch.truncate(0);
        self.scratch.put(begin);
        self.arg_names.put_end_annotations(&mut self.scratch, begin, end);
        if incomplete {
            self.scratch.message(event::ANNOTATIONS, |out| {
                out.bytes(annotation::NAME, "incomplete");
                out.uint(annotation::BOOL, 1);
            });
        }
        &self.scratch
    }

    #[cold]
    fn new_label(&mut self, id: FrameId, new: &mut Vec<FrameId>) -> Fields {
        let frame = self.symbols.frames[id.0 as usize];
        self.scratch.truncate(0);
        self.scratch.uint(event::NAME_IID, u64::from(frame.function.0) + 1);
        if frame.category > 0 {
            self.scratch.uint(event::CATEGORY_IIDS, frame.category.into());
        }
        self.labels.resize(self.labels.len().max(id.0 as usize + 1), NO_FIELDS);
        self.labels[id.0 as usize] = Fields::new(&self.scratch);
        new.push(id);
        self.labels[id.0 as usize]
    }

    #[inline(never)]
    fn track_field(&mut self, uuid: Uuid) -> Fields {
        self.scratch.truncate(0);
        self.scratch.uint(event::TRACK_UUID, uuid.0);
        Fields::new(&self.scratch)
    }
}

/// Nearly all of a large output comes from here, so the lengths are worked out first.
#[inline(always)]
fn put_event<const N: usize>(
    out: &mut Buffer,
    timestamp: u64,
    kind: EventType,
    fields: [Fields; N],
    args: &[u8],
) {
    let event_size = (2 + fields.iter().map(Fields::len).sum::<usize>() + args.len()) as u64;
    let packet_size = 4 + varint_size(timestamp) + varint_size(event_size) + event_size;
    let mut room = out.room(64 + args.len());
    room.put([key::delimited(trace::PACKET)]);
    put_varint(&mut room, packet_size);
    let sequence = Sequence::EVENTS.0 as u8;
    room.put([key::varint(packet::SEQUENCE_ID), sequence, key::varint(packet::TIMESTAMP)]);
    put_varint(&mut room, timestamp);
    room.put([key::delimited(packet::TRACK_EVENT)]);
    put_varint(&mut room, event_size);
    room.put([key::varint(event::TYPE), kind as u8]);
    fields.iter().for_each(|fields| fields.put(&mut room));
    if !args.is_empty() {
        room.put(args);
    }
}
