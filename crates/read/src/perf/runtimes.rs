//! The maps and dumps of a recording's processes. Each is read when a sample first needs it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use tracemill_engine::Context;
use tracemill_model::{Loss, Losses, Offset};
use tracemill_symbols::{JitFiles, JitName, JitProcess, JitSearch, Moment};

use super::description::Description;
use super::history::{History, SpaceId};
use super::mappings::Region;

/// For how many processes a report names the files that they lack.
const MOST_WANTED: usize = 5;

pub(super) struct Runtimes<'a> {
    search: JitSearch<'a>,
    description: &'a Description,
    history: &'a History,
    /// By space.
    files: Vec<OnceLock<Box<JitFiles>>>,
    /// By space: whether a sample went unnamed for want of a file.
    lacks_file: Vec<AtomicBool>,
}

/// Why made code has no name.
#[derive(Clone, Copy)]
pub(super) enum Nameless {
    NoFile,
    NoEntry,
}

impl<'a> Runtimes<'a> {
    pub(super) fn new(
        search: JitSearch<'a>,
        description: &'a Description,
        history: &'a History,
    ) -> Self {
        let files = history.spaces.iter().map(|_| OnceLock::new()).collect();
        let lacks_file = history.spaces.iter().map(|_| AtomicBool::new(false)).collect();
        Self { search, description, history, files, lacks_file }
    }

    fn files(&self, space: SpaceId) -> &JitFiles {
        self.files[space.0 as usize].get_or_init(|| {
            let made_code_at = &|address| {
                let lineage = self.history.lineage(space, Moment::default());
                let mut ever =
                    lineage.flat_map(|(id, _)| self.history.space(id).regions.ever(address));
                ever.any(|region| matches!(region, Region::Made))
            };
            let origin = &self.history.space(space).origin;
            let started = origin.started.and_then(|moment| self.description.date(moment));
            let (pid, dump) = (origin.pid, origin.dump.as_deref());
            Box::new(self.search.find(&JitProcess { pid, dump, started, made_code_at }))
        })
    }

    /// Names code in memory that was mapped `forks` forks ago, and that any process since may have
    /// filled. `holds` is narrowed to the time for which that is the answer.
    pub(super) fn name(
        &self,
        (space, forks): (SpaceId, usize),
        address: u64,
        moment: Moment,
        holds: &mut Range<Moment>,
    ) -> Result<JitName<'_>, Nameless> {
        let mut why = Nameless::NoFile;
        for (id, moment) in self.history.lineage(space, moment).take(forks + 1) {
            let holds = if id == space { &mut *holds } else { &mut { Moment::ALWAYS } };
            let files = self.files(id);
            if let Some(name) = files.name(address, moment, holds) {
                return Ok(name);
            }
            if files.iter().next().is_some() {
                why = Nameless::NoEntry;
            }
        }
        if matches!(why, Nameless::NoFile) {
            self.lacks_file[space.0 as usize].store(true, Ordering::Relaxed);
        }
        Err(why)
    }

    /// The names of the files that would have named more samples.
    fn wanted(&self) -> BTreeSet<String> {
        let spaces = self.history.spaces.iter().zip(&self.lacks_file);
        let lacking = spaces.filter(|(_, lacks)| lacks.load(Ordering::Relaxed));
        BTreeSet::from_iter(lacking.map(|(space, _)| {
            match space.origin.dump.as_deref().and_then(Path::file_name) {
                Some(dump) => format!("{dump:?}"),
                None => format!("\"perf-{}.map\"", space.origin.pid),
            }
        }))
    }

    /// Tells of the files that were missing, turned down, faulty or on another clock.
    pub(super) fn report(&self, context: &Context, losses: &mut Losses) {
        let read = || self.files.iter().filter_map(OnceLock::get);
        let used = BTreeSet::from_iter(read().flat_map(|it| it.iter()).map(|file| &file.path));
        // Before an exec, a process rightly turns down the file that it writes afterwards.
        let refused = read().filter(|it| it.iter().next().is_none()).flat_map(|it| &it.refused);
        for (path, why) in BTreeSet::from_iter(refused.filter(|(path, _)| !used.contains(path))) {
            context.advise(format!("{path:?} was not used: it {why}"));
        }
        let wanted = Vec::from_iter(self.wanted());
        if !wanted.is_empty() {
            let (shown, rest) = wanted.split_at(wanted.len().min(MOST_WANTED));
            let more =
                if rest.is_empty() { "".into() } else { format!(" and {} more", rest.len()) };
            context.advise(format!(
                "JIT code needs {}{more}, beside the recording or under --symbols; a file must keep that name, but may add .zst or .gz",
                shown.join(", ")
            ));
        }
        for file in read().flat_map(|it| it.iter()).filter(|file| file.faults > 0) {
            losses.add_about(Loss::JitEntrySkipped, Offset(0), format!("{:?}", file.path));
            losses.add_many(Loss::JitEntrySkipped, file.faults - 1, Offset(0));
        }
        if let Some(dump) = read().filter_map(|it| it.dump.as_ref()).find(|dump| !dump.is_timed) {
            context.advise(format!(
                "{:?} is not on the recording's clock, so the last name of each address was used; record with `perf record -k mono`",
                dump.path
            ));
        }
    }
}
