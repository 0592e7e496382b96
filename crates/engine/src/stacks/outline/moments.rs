//! A thread's instants and attachments. The complete events of their time come after them in the
//! sort, so they wait to see which slice they are in.

use tracemill_model::{Loss, Nanos, Offset, Scope};

use super::Stretch;
use super::kept::Ticket;
use super::outliner::Outliner;
use crate::stacks::FrameId;
use crate::stacks::nesting::Edge;

/// How many may wait for each reason.
const MOST_WAITING: usize = 1024;
/// Positions closer than this are in one record of the input, as is a slice that names a flow.
const RECORD_BYTES: u64 = 8;

#[derive(Clone, Copy)]
struct Moment {
    time: Nanos,
    frame: FrameId,
    at: Offset,
    args: Ticket,
}

impl Moment {
    fn new(Edge { time, frame, at, args }: Edge<'_>, outliner: &mut Outliner) -> Self {
        Self { time, frame, at, args: outliner.kept.add(Ticket::NONE, args) }
    }

    fn is_in_record(self, record: Offset) -> bool {
        self.at.0.wrapping_sub(record.0) < RECORD_BYTES
    }

    /// Attaches it to the innermost slice, or else to an instant of its own.
    fn attach(self, outliner: &mut Outliner, out: &mut Stretch) {
        match outliner.open.last_mut() {
            Some(top) if !outliner.kept.is_full() => {
                top.args = outliner.kept.join(top.args, self.args)
            }
            _ => self.stand_alone(outliner, out),
        }
    }

    fn stand_alone(self, outliner: &mut Outliner, out: &mut Stretch) {
        outliner.losses.add(Loss::FlowUnbound, self.at);
        outliner.instant(self.time, self.frame, Scope::Thread, self.args, out);
    }
}

#[derive(Default)]
pub(super) struct Moments {
    /// Those of the latest time.
    instants: Vec<(Moment, Scope)>,
    attachments: Vec<Moment>,
    for_next: Vec<Moment>,
    /// Whether any list has something.
    pub(super) are_waiting: bool,
}

impl Moments {
    pub(super) fn instant(
        &mut self,
        edge: Edge<'_>,
        scope: Scope,
        outliner: &mut Outliner,
        out: &mut Stretch,
    ) {
        self.instants.push((Moment::new(edge, outliner), scope));
        self.are_waiting = true;
        if self.instants.len() >= MOST_WAITING || outliner.kept.is_full() {
            self.draw_instants(outliner, out);
        }
    }

    pub(super) fn attachment(
        &mut self,
        edge: Edge<'_>,
        is_for_next: bool,
        outliner: &mut Outliner,
        out: &mut Stretch,
    ) {
        let moment = Moment::new(edge, outliner);
        self.are_waiting = true;
        if is_for_next {
            if self.for_next.len() == MOST_WAITING {
                self.give_up(outliner, out);
            }
            self.for_next.push(moment);
        } else if let Some((instant, _)) = self.instants.last_mut()
            && moment.is_in_record(instant.at)
        {
            instant.args = outliner.kept.join(instant.args, moment.args);
        } else if self.attachments.len() == MOST_WAITING
            || outliner.open.last().is_some_and(|top| moment.is_in_record(top.at))
        {
            moment.attach(outliner, out);
        } else {
            self.attachments.push(moment);
        }
    }

    /// Settles those from before `now`.
    #[inline(never)]
    pub(super) fn advance(&mut self, now: Nanos, outliner: &mut Outliner, out: &mut Stretch) {
        let instant = self.instants.first().map(|(instant, _)| instant);
        if instant.or(self.attachments.first()).is_some_and(|moment| moment.time < now) {
            self.settle(outliner, out);
        }
    }

    /// Puts those of the latest time in the innermost slice.
    #[inline(never)]
    pub(super) fn settle(&mut self, outliner: &mut Outliner, out: &mut Stretch) {
        self.draw_instants(outliner, out);
        self.attachments.drain(..).for_each(|moment| moment.attach(outliner, out));
        self.are_waiting = !self.for_next.is_empty();
    }

    #[inline(never)]
    pub(super) fn begin(&mut self, edge: Edge<'_>, outliner: &mut Outliner, out: &mut Stretch) {
        self.draw_instants(outliner, out);
        if !outliner.open.is_empty() {
            self.settle(outliner, out);
        }
        outliner.begin(edge, out);
        self.attachments.append(&mut self.for_next);
        self.settle(outliner, out);
    }

    /// The innermost slice is a complete event that ends now, and the one at `next` starts. A slice
    /// is written when it ends, so a flow event belongs to the first that follows it in the input.
    #[inline(never)]
    pub(super) fn hand_over(&mut self, next: Offset, outliner: &mut Outliner, out: &mut Stretch) {
        let Some(ending) = outliner.open.last().map(|top| top.at) else { return };
        let belongs = |moment: &mut Moment| {
            !moment.is_in_record(next) && moment.at < ending && !(moment.at..ending).contains(&next)
        };
        self.attachments.extract_if(.., belongs).for_each(|moment| moment.attach(outliner, out));
    }

    /// The complete event at `at` has just been opened.
    #[inline(never)]
    pub(super) fn completed(&mut self, at: Offset, outliner: &mut Outliner, out: &mut Stretch) {
        let own = self.attachments.extract_if(.., |moment| moment.is_in_record(at));
        own.chain(self.for_next.drain(..)).for_each(|moment| moment.attach(outliner, out));
    }

    /// Ends the thread.
    pub(super) fn finish(&mut self, outliner: &mut Outliner, out: &mut Stretch) {
        self.give_up(outliner, out);
        self.settle(outliner, out);
    }

    /// No slice has come for those that wait for one.
    fn give_up(&mut self, outliner: &mut Outliner, out: &mut Stretch) {
        self.for_next.drain(..).for_each(|moment| moment.stand_alone(outliner, out));
    }

    fn draw_instants(&mut self, outliner: &mut Outliner, out: &mut Stretch) {
        for (Moment { time, frame, args, .. }, scope) in self.instants.drain(..) {
            outliner.instant(time, frame, scope, args, out);
        }
    }
}
