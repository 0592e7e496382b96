//! Joins `raw` and `raw_lines` into a table of stacks.

use std::collections::VecDeque;

use hashbrown::HashMap;
use tracemill_engine::Result;
use tracemill_engine::stacks::{FrameId, Listing, StackId, StackTable};
use tracemill_model::{Loss, Losses, Offset};

use super::dump::Array;
use super::frames::{self, Frames, Function, RawId};
use super::runs::{RunReplay, Runs};

/// The runs and frames that are read ahead. The table of stacks fetches the memory for many at once.
const MOST_AHEAD: usize = 4 << 10;

/// Gives the runs one by one, and lists their stacks.
pub(super) struct Stacks<'a> {
    frames: &'a Frames,
    ids: RunReplay<'a>,
    ids_at: Offset,
    /// None once they are out of step with the ids.
    lines: Option<RunReplay<'a>>,
    lines_at: Offset,
    /// By function and running line.
    known: HashMap<(RawId, i64), FrameId>,
    /// The stacks of the runs that are being read ahead, with repeats, and what each becomes.
    fresh: StackTable,
    listed: Vec<StackId>,
    /// The latest stack's frames as far as its functions are known, each with its id in `fresh`.
    path: Vec<(FrameId, StackId)>,
    ahead: VecDeque<(StackId, u64)>,
    no_stack: Option<FrameId>,
    pub(super) listing: Listing,
}

impl<'a> Stacks<'a> {
    pub(super) fn new(
        frames: &'a Frames,
        ids: &'a mut Array<Runs<'_>>,
        lines: Option<&'a mut Array<Runs<'_>>>,
    ) -> Result<Self> {
        Ok(Self {
            frames,
            ids_at: ids.at,
            ids: ids.content.replay()?,
            lines_at: lines.as_ref().map_or(ids.at, |lines| lines.at),
            lines: lines.map(|lines| lines.content.replay()).transpose()?,
            known: HashMap::new(),
            fresh: StackTable::default(),
            listed: Vec::new(),
            path: Vec::new(),
            ahead: VecDeque::new(),
            no_stack: None,
            listing: Listing::default(),
        })
    }

    /// The next run's stack and number of samples.
    #[inline]
    pub(super) fn next(&mut self, losses: &mut Losses) -> Result<Option<(StackId, u64)>> {
        if self.ahead.is_empty() {
            self.read_ahead(losses)?;
        }
        Ok(self.ahead.pop_front())
    }

    #[inline(never)]
    fn read_ahead(&mut self, losses: &mut Losses) -> Result<()> {
        self.fresh.clear();
        self.path.iter_mut().fold(StackId::EMPTY, |parent, (frame, id)| {
            *id = self.fresh.append(parent, *frame);
            *id
        });
        let most = MOST_AHEAD + 2 * self.path.len();
        while self.ahead.len() + self.fresh.ids().len() < most
            && let Some(run) = self.read_run(losses)?
        {
            self.ahead.push_back(run);
        }
        self.listing.stacks.absorb(&self.fresh, |frame| frame, &mut self.listed);
        self.ahead.iter_mut().for_each(|(stack, _)| *stack = self.listed[stack.index()]);
        Ok(())
    }

    /// Its stack is one of `fresh`.
    fn read_run(&mut self, losses: &mut Losses) -> Result<Option<(StackId, u64)>> {
        let Some(run) = self.ids.next()? else { return Ok(None) };
        let (shared, lines) = match self.lines.as_mut().map(RunReplay::next).transpose()? {
            None => (run.shared, &[][..]),
            Some(Some(lines))
                if (lines.stack.len(), lines.count) == (run.stack.len(), run.count) =>
            {
                (run.shared.min(lines.shared), lines.stack)
            }
            Some(_) => {
                losses.add(Loss::MalformedRecord, self.lines_at);
                self.lines = None;
                (0, &[][..])
            }
        };
        self.path.truncate(shared);
        let mut stack = self.path.last().map_or(StackId::EMPTY, |&(_, id)| id);
        for (depth, &id) in run.stack.iter().enumerate().skip(self.path.len()) {
            let (id, line) = (RawId(id), lines.get(depth).copied().unwrap_or(0));
            let frame = match self.known.get(&(id, line)) {
                Some(&frame) => frame,
                None => {
                    let Some(function) = self.frames.get(id) else {
                        losses.add_many(Loss::UnknownStack, run.count, self.ids_at);
                        return Ok(Some((StackId::EMPTY, run.count)));
                    };
                    let frame = function.add_frame(frames::line(line), &mut self.listing);
                    self.known.insert((id, line), frame);
                    frame
                }
            };
            stack = self.fresh.append(stack, frame);
            self.path.push((frame, stack));
        }
        let count = run.count;
        Ok(Some((if run.stack.is_empty() { self.no_stack() } else { stack }, count)))
    }

    /// For a thread that was caught outside any Ruby code.
    #[cold]
    fn no_stack(&mut self) -> StackId {
        let add = || Function::no_stack(0).add_frame(None, &mut self.listing);
        self.fresh.append(StackId::EMPTY, *self.no_stack.get_or_insert_with(add))
    }
}
