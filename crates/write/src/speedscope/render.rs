//! Turns blocks into the items of a profile's arrays.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::json;
use tracemill_engine::pipeline::{Outbox, Worker};
use tracemill_engine::stacks::{Gathered, StackId};
use tracemill_engine::{Buffer, Result};
use tracemill_model::Nanos;

use super::stash;
use crate::json::{Clock, Numbers};

/// An array of a profile.
#[derive(Clone, Copy)]
pub(super) enum Array {
    /// Their times count from this one.
    Events(Nanos),
    Stacks,
    Weights,
}

/// A stretch of the document.
pub(super) enum Task<'a> {
    Text(Cow<'static, str>),
    /// The entries of the frame table for these functions.
    Frames(Range<usize>),
    Block {
        array: Array,
        rows: Cow<'a, [u8]>,
        is_first: bool,
    },
}

pub(super) struct Renderer<'a> {
    gathered: &'a Gathered<'a>,
    /// The latest stack and its callers, the root first, each with where its text starts.
    trail: Vec<(StackId, usize)>,
    /// Their frames, each after a comma.
    trail_text: Buffer,
    /// The stacks that are to join the trail, the innermost first.
    missing: Vec<StackId>,
}

impl Worker<Vec<Task<'_>>, Buffer> for Renderer<'_> {
    fn work(&mut self, tasks: Vec<Task<'_>>, out: &mut Outbox<'_, Buffer>) -> Result<()> {
        for task in tasks {
            match task {
                Task::Text(text) => out.piece.put(&*text),
                Task::Frames(functions) => self.frames(functions, out),
                Task::Block { array, rows, is_first } => match array {
                    Array::Events(origin) => events(&rows, origin, is_first, out),
                    Array::Stacks => self.stacks(&rows, is_first, out),
                    Array::Weights => weights(&rows, is_first, out),
                },
            }
        }
        Ok(())
    }
}

impl<'a> Renderer<'a> {
    pub(super) fn new(gathered: &'a Gathered<'a>) -> Self {
        let (trail, trail_text, missing) = Default::default();
        Self { gathered, trail, trail_text, missing }
    }

    fn frames(&self, functions: Range<usize>, out: &mut Outbox<'_, Buffer>) {
        let symbols = &self.gathered.symbols;
        for index in functions {
            let function = &symbols.functions[index];
            let comma = if index == 0 { "" } else { "," };
            out.piece.put(format!("{comma}\n{{\"name\":{}", json!(function.name)));
            let file = function.file.map(|file| json!(*symbols.files[file as usize]));
            let [line, column] = [function.line, function.column].map(|at| at.map(Into::into));
            for (key, value) in [("file", file), ("line", line), ("col", column)] {
                if let Some(value) = value {
                    out.piece.put(format!(r#","{key}":{value}"#));
                }
            }
            out.piece.put("}");
            out.send_if_full();
        }
    }

    fn stacks(&mut self, rows: &[u8], mut is_first: bool, out: &mut Outbox<'_, Buffer>) {
        for (stack, _) in stash::samples(rows) {
            self.move_trail(stack);
            let frames = self.trail_text.get(1..).unwrap_or_default();
            let mut room = out.piece.room(frames.len() + 3);
            if !std::mem::take(&mut is_first) {
                room.put(",");
            }
            room.put("[");
            room.put(frames);
            room.put("]");
            out.send_if_full();
        }
    }

    /// Successive stacks mostly share their callers, whose text then stays.
    #[inline(always)]
    fn move_trail(&mut self, mut stack: StackId) {
        let table = self.gathered.sampled();
        // A parent's id is lower than its child's, so the higher of the two is not shared.
        loop {
            let (top, start) = self.trail.last().copied().unwrap_or((StackId::EMPTY, 0));
            if stack > top {
                self.missing.push(stack);
                stack = table.parent(stack);
            } else if stack < top {
                self.trail.pop();
                self.trail_text.truncate(start);
            } else {
                break;
            }
        }
        while let Some(stack) = self.missing.pop() {
            self.trail.push((stack, self.trail_text.end()));
            let mut room = self.trail_text.room(40);
            room.put(",");
            room.put_uint(self.gathered.symbols.function_of(table.frame(stack)).0.into());
        }
    }
}

fn events(rows: &[u8], origin: Nanos, mut is_first: bool, out: &mut Outbox<'_, Buffer>) {
    let mut clock = Clock::default();
    for (time, function, opens) in stash::edges(rows) {
        let mut room = out.piece.room(100);
        if !std::mem::take(&mut is_first) {
            room.put(",");
        }
        room.put(r#"{"type":""#);
        room.put([if opens { b'O' } else { b'C' }]);
        room.put(r#"","frame":"#);
        room.put_uint(function.0.into());
        room.put(r#","at":"#);
        clock.put_nanos(&mut room, time.since(origin));
        room.put("}");
        out.send_if_full();
    }
}

fn weights(rows: &[u8], mut is_first: bool, out: &mut Outbox<'_, Buffer>) {
    for (_, weight) in stash::samples(rows) {
        let mut room = out.piece.room(40);
        if !std::mem::take(&mut is_first) {
            room.put(",");
        }
        room.put_uint(weight);
    }
    out.send_if_full();
}
