//! One input's selected records, paired and in time order.

use hashbrown::HashSet;
use tracemill_model::Thread;

use super::pass::{Findings, Pass, Request};
use crate::input::Stashed;
use crate::sort::Runs;
use crate::stacks::Gathered;
use crate::{Epilogue, Result, Trace};

pub(super) struct Store<'a> {
    pub(super) timed: Runs<'a>,
    /// Modules, objects and the like, in file order.
    pub(super) untimed: Runs<'a>,
    /// Its labels, stacks and names.
    pub(super) gathered: Gathered<'a>,
    /// By number.
    pub(super) threads: Vec<Thread>,
    pub(super) findings: Findings,
    pub(super) stashed: Stashed,
}

impl<'a> Store<'a> {
    /// A store of names and times alone.
    pub(super) fn survey(request: Request<'_, 'a>, trace: impl Trace) -> Result<Self> {
        let none = HashSet::new();
        let pass = Pass::new(request, true, &none);
        let epilogue = pass.scan(trace)?;
        Ok(pass.finish(Epilogue { listing: Default::default(), ..epilogue }, request.inputs)?.0)
    }

    /// Reads the trace that `open` gives, and again if a guess about it proves wrong.
    pub(super) fn read<T: Trace>(
        request: Request<'_, 'a>,
        mut open: impl FnMut() -> Result<T>,
    ) -> Result<Self> {
        let (mut window, mut misjudged) = (request.window.cloned(), HashSet::new());
        loop {
            let (outcome, remarks) = request.context.tentatively(|| -> Result<_> {
                let pass =
                    Pass::new(Request { window: window.as_ref(), ..request }, false, &misjudged);
                let epilogue = pass.scan(open()?)?;
                let (true_window, is_whole) = (pass.true_window(), pass.has_all_of_window());
                Ok((
                    true_window,
                    is_whole.then(|| pass.finish(epilogue, request.inputs)).transpose()?,
                ))
            });
            let (true_window, finished) = outcome?;
            match finished {
                Some((store, threads)) if threads.is_empty() => {
                    request.context.adopt(remarks);
                    return Ok(store);
                }
                Some((_, threads)) => misjudged.extend(threads),
                None => {}
            }
            window = Some(true_window);
        }
    }
}
