//! Joins `raw` and `raw_lines` into a table of stacks.

use hashbrown::HashMap;
use tracemill_engine::Result;
use tracemill_engine::stacks::{FrameId, Listing, Path, StackId};
use tracemill_model::{Loss, Losses, Offset};

use super::dump::Array;
use super::frames::{self, Frames, Function, RawId};
use super::runs::{RunReplay, Runs};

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
    /// The latest stack and those that lead to it, as far as its functions are known.
    paths: Vec<Path>,
    no_stack: Option<StackId>,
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
            paths: vec![Path::EMPTY],
            no_stack: None,
            listing: Listing::default(),
        })
    }

    /// The next run's stack and number of samples.
    pub(super) fn next(&mut self, losses: &mut Losses) -> Result<Option<(StackId, u64)>> {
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
        self.paths.truncate(shared + 1);
        let mut path = self.paths[self.paths.len() - 1];
        for (depth, &id) in run.stack.iter().enumerate().skip(self.paths.len() - 1) {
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
            path = self.listing.stacks.child(path, frame);
            self.paths.push(path);
        }
        let count = run.count;
        Ok(Some((if run.stack.is_empty() { self.no_stack() } else { path.id }, count)))
    }

    /// For a thread that was caught outside any Ruby code.
    #[cold]
    fn no_stack(&mut self) -> StackId {
        *self.no_stack.get_or_insert_with(|| {
            let frame = Function::no_stack(0).add_frame(None, &mut self.listing);
            self.listing.stacks.child(Path::EMPTY, frame).id
        })
    }
}
