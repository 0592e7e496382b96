//! A worker's half: turns lines into sums.

use std::ops::Range;

use hashbrown::HashMap;
use memchr::memchr_iter;
use tracemill_engine::input::Bytes;
use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::stacks::{FrameId, Path, StackId};
use tracemill_model::{Loss, Offset};

use super::line::{self, Line, Number};
use crate::summed::{Amount, SOLE_THREAD, Sum, Sums};

/// What a chunk holds.
#[derive(Default)]
pub(super) struct Folded {
    pub(super) sums: Sums,
    /// The names of its frames, one after the other.
    text: Vec<u8>,
    /// By its own frame ids, each with where it first stands in the input.
    names: Vec<(Range<usize>, Offset)>,
    /// The most decimals that a weight needs, and the first weight that needs them.
    pub(super) decimals: (u32, Offset),
    /// Whether any line is a stack, if only one that weighs nothing.
    pub(super) has_stacks: bool,
}

impl Folded {
    pub(super) fn names(&self) -> impl Iterator<Item = (&[u8], Offset)> {
        self.names.iter().map(|(range, at)| (&self.text[range.clone()], *at))
    }
}

impl Piece for Folded {
    /// A chunk is bounded, and is never sent in parts.
    fn size(&self) -> usize {
        0
    }

    fn clear(&mut self) {
        self.sums.clear();
        self.text.clear();
        self.names.clear();
        (self.decimals, self.has_stacks) = Default::default();
    }
}

pub(super) fn decode(chunk: &Bytes, is_differential: bool, out: &mut Outbox<'_, Folded>) {
    let (Outbox { piece, losses, .. }, mut stacks) = (out, Stacks::default());
    for (start, text) in line::lines(chunk) {
        let at = chunk.start().plus(start);
        let (mut stack, number) = match Line::parse(text) {
            Line::Nothing => continue,
            Line::Stack(stack, number) => (stack, number),
            Line::Other => {
                // Only the file's last line can lack its end.
                let is_cut = start + text.len() == chunk.len();
                losses.add(if is_cut { Loss::CutOff } else { Loss::LineSkipped }, at);
                continue;
            }
        };
        piece.has_stacks = true;
        if is_differential && let Some((rest, _)) = line::split_number(stack) {
            stack = rest;
        }
        let (weight, loss) = match number {
            Number::Exact(weight) => (weight, None),
            Number::Shortened(weight) => (weight, Some(Loss::WeightRounded)),
            Number::Negative => (Amount::default(), Some(Loss::NegativeWeight)),
            Number::TooLarge => (Amount::default(), Some(Loss::MalformedRecord)),
        };
        loss.into_iter().for_each(|loss| losses.add(loss, at));
        if weight == Amount::default() {
            continue;
        }
        if weight.billionths > 0 && weight.decimals() > piece.decimals.0 {
            piece.decimals = (weight.decimals(), at);
        }
        let stack = stacks.add(stack, at, piece);
        piece.sums.list.push(Sum {
            thread: SOLE_THREAD,
            stack,
            weight,
            count: weight.whole.max(1),
        });
    }
}

#[derive(Default)]
struct Stacks<'a> {
    frames: HashMap<&'a [u8], FrameId>,
    /// The latest stack. Lines mostly come sorted, so the next has the same callers.
    latest: &'a [u8],
    /// The path to each of its frames, and where the frame ends.
    trail: Vec<(Path, usize)>,
}

impl<'a> Stacks<'a> {
    fn add(&mut self, stack: &'a [u8], at: Offset, piece: &mut Folded) -> StackId {
        let shared = shared_len(std::mem::replace(&mut self.latest, stack), stack);
        // A frame is shared if the semicolon after it is.
        self.trail.truncate(self.trail.partition_point(|&(_, end)| end < shared));
        let (mut path, first) =
            self.trail.last().map_or((Path::EMPTY, 0), |&(path, end)| (path, end + 1));
        let (rest, mut start) = (&stack[first..], 0);
        for end in memchr_iter(b';', rest).chain([rest.len()]) {
            let name = rest[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
            // Some profilers put a semicolon after the last frame too.
            if !name.is_empty() {
                let frame = self.frame(name, at, piece);
                path = piece.sums.stacks.child(path, frame);
                self.trail.push((path, first + end));
            }
        }
        if path.id == StackId::EMPTY {
            let frame = self.frame(b"", at, piece);
            path = piece.sums.stacks.child(path, frame);
        }
        path.id
    }

    #[inline(always)]
    fn frame(&mut self, name: &'a [u8], at: Offset, piece: &mut Folded) -> FrameId {
        *self.frames.entry(name).or_insert_with(|| {
            piece.names.push((piece.text.len()..piece.text.len() + name.len(), at));
            piece.text.extend_from_slice(name);
            FrameId(piece.names.len() as u32 - 1)
        })
    }
}

/// How many bytes are equal at the start of both.
fn shared_len(one: &[u8], other: &[u8]) -> usize {
    let blocks = one.as_chunks::<16>().0.iter().zip(other.as_chunks::<16>().0);
    let start = 16 * blocks.take_while(|(one, other)| one == other).count();
    start + one[start..].iter().zip(&other[start..]).take_while(|(one, other)| one == other).count()
}
