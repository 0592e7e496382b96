//! Pairs one process's async events, which come by id and then by time.

use std::ops::Range;

use tracemill_model::{Loss, Losses, Nanos, Offset};

use super::nesting::Edge;
use super::rows::Kind;
use super::{FrameId, MarkKind, Segment};

/// How many spans of one id may be open. Past that, the older half is taken to have no end.
pub(super) const MOST_OPEN: usize = 4096;

struct Open {
    frame: FrameId,
    start: Nanos,
    at: Offset,
    args: Vec<u8>,
}

pub(super) struct Spans {
    trace: Range<Nanos>,
    id: u64,
    open: Vec<Open>,
    /// The bytes of arguments in `open`.
    held: usize,
}

impl Spans {
    pub(super) fn new(trace: Range<Nanos>) -> Self {
        Self { trace, id: 0, open: Vec::new(), held: 0 }
    }

    pub(super) fn take(
        &mut self,
        id: u64,
        kind: Kind,
        edge: Edge<'_>,
        losses: &mut Losses,
        segment: &mut Segment,
    ) {
        let Edge { time, frame, at, args } = edge;
        if std::mem::replace(&mut self.id, id) != id {
            self.abandon(usize::MAX, losses, segment);
        }
        match kind {
            Kind::Begin => {
                if self.open.len() == MOST_OPEN {
                    self.abandon(MOST_OPEN / 2, losses, segment);
                }
                let args = edge.args_to_hold(self.held, losses, segment);
                self.held += args.len();
                self.open.push(Open { frame, start: time, at, args: args.into() });
            }
            Kind::End => match self.open.iter().rposition(|span| span.frame == frame) {
                Some(index) => {
                    let span = self.open.remove(index);
                    self.held -= span.args.len();
                    segment.mark(
                        MarkKind::Span,
                        frame,
                        false,
                        span.start..time,
                        [&span.args, args],
                    );
                }
                None => {
                    losses.add(Loss::UnpairedSpan, at);
                    segment.mark(MarkKind::Span, frame, true, self.trace.start..time, [&[], args]);
                }
            },
            _ => segment.mark(MarkKind::Instant, frame, false, time..time, [args, &[]]),
        }
    }

    /// Gives up on the ends of the `count` oldest spans.
    pub(super) fn abandon(&mut self, count: usize, losses: &mut Losses, segment: &mut Segment) {
        for span in self.open.drain(..count.min(self.open.len())) {
            self.held -= span.args.len();
            losses.add(Loss::UnpairedSpan, span.at);
            segment.mark(
                MarkKind::Span,
                span.frame,
                true,
                span.start..self.trace.end,
                [&span.args, &[]],
            );
        }
    }
}
