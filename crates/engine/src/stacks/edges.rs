//! A thread's slices as a strictly nested series of openings and closings.

use tracemill_model::Nanos;

use super::segment::{Action, Step};
use super::{FrameId, Part, Segment};

/// The start or end of a frame's stay on a thread's stack.
#[derive(Clone, Copy)]
pub struct StackEdge {
    /// When it happens.
    pub time: Nanos,
    /// The frame. One that closes is the innermost.
    pub frame: FrameId,
    /// Whether the frame opens.
    pub opens: bool,
}

impl Segment {
    /// Gives the edges of `part` in time order. They go on from those of the thread's earlier parts.
    /// A slice that outlasts one beneath it closes with that, and opens again.
    #[inline(always)]
    pub fn for_each_stack_edge(&self, part: &Part, mut take: impl FnMut(StackEdge)) {
        let (mut steps, mut open) = (&self.steps[part.steps.clone()], Vec::new());
        // A part that is not its thread's first restates what is open.
        if let [Step { action: Action::Pop, .. }, rest @ ..] = steps {
            let restated = rest.iter().take_while(|step| step.action == Action::Resume);
            open.extend(restated.map(|step| step.frame));
            steps = &rest[open.len()..];
        }
        for &Step { time, frame, action } in steps {
            if action != Action::Pop {
                open.push(frame);
                take(StackEdge { time, frame, opens: true });
            } else if let Some(frame) = open.pop() {
                take(StackEdge { time, frame, opens: false });
            }
        }
    }
}
