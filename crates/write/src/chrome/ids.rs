//! Perfetto keeps 32 bits of a process or thread id, so wider ones get stand-ins.

use std::fmt::Write;

use hashbrown::HashMap;
use parking_lot::RwLock;
use tracemill_engine::output::Output;
use tracemill_engine::{Buffer, Result};
use tracemill_model::Thread;

use crate::trace_event::{ThreadText, put_thread};

/// Stand-ins count up from here. True ids in their range get one too, so none can clash.
pub(super) const FIRST_STAND_IN: u64 = 4_200_000_000;

/// Stand-ins by true id, given in order of first appearance.
#[derive(Default)]
pub(super) struct WideIds(RwLock<HashMap<u64, u64>>);

impl WideIds {
    /// The id to write. A worker must wait for its turn before a new stand-in is given.
    pub(super) fn narrow(&self, id: u64, wait_for_turn: impl FnOnce()) -> u64 {
        if id < FIRST_STAND_IN {
            return id;
        }
        let known = self.0.read().get(&id).copied();
        known.unwrap_or_else(|| {
            wait_for_turn();
            let mut stand_ins = self.0.write();
            let next = FIRST_STAND_IN + stand_ins.len() as u64;
            *stand_ins.entry(id).or_insert(next)
        })
    }

    pub(super) fn thread_text(&self, thread: Thread, wait_for_turn: impl Fn()) -> ThreadText {
        let mut text = Buffer::default();
        let narrow = Thread::new(
            self.narrow(thread.pid.0, &wait_for_turn),
            self.narrow(thread.tid.0, &wait_for_turn),
        );
        put_thread(&mut text.room(64), narrow);
        for (key, id) in [("Pid", thread.pid.0), ("Tid", thread.tid.0)] {
            if id >= FIRST_STAND_IN {
                text.put(format!(r#","{key}":"{id}""#));
            }
        }
        ThreadText::new(&text)
    }

    /// Writes the whole table, since scheduler lines have no place for the true ids.
    pub(super) fn write(&self, output: &mut Output) -> Result<()> {
        let mut pairs: Vec<_> =
            self.0.read().iter().map(|(&id, &stand_in)| (stand_in, id)).collect();
        if pairs.is_empty() {
            return Ok(());
        }
        pairs.sort_unstable();
        let mut text = String::new();
        for (stand_in, id) in pairs {
            let _ = write!(text, r#","{stand_in}":"{id}""#);
        }
        output.write(format!(",\n\"standIns\":{{{}}}", &text[1..]))
    }
}
