//! Walks the copies of stacks that `perf record --call-graph dwarf` saves.
//!
//! Rules are found by binary and file offset. So a binary's tables are read once, however many
//! processes map it and wherever they do.

mod machine;
mod rules;
mod walk;

use std::sync::OnceLock;

use gimli::UnwindContext;
use hashbrown::HashMap;
use tracemill_symbols::{Binaries, Moment};

use super::frames::Site;
use super::history::{History, SpaceId};
use super::mappings::{LibraryId, Region};
use super::sample::UserState;
use machine::Machine;
use rules::{Exit, Rules};
use walk::{Step, Walk};

/// More frames than fit in the largest copy. It ends a loop in faulty tables.
const MOST_FRAMES: usize = 8192;
/// A worker forgets its exits when it has this many, which fill a table of 3 MB.
const MOST_EXITS: usize = 14_000;

/// The rules of a recording's binaries. Each is read when a stack first passes through it.
pub(super) struct Tables<'a> {
    history: &'a History,
    binaries: &'a Binaries,
    machine: Option<&'static Machine>,
    /// By library.
    rules: Vec<OnceLock<Option<Box<Rules>>>>,
}

impl<'a> Tables<'a> {
    pub(super) fn new(history: &'a History, binaries: &'a Binaries, architecture: &str) -> Self {
        let rules = history.libraries.iter().map(|_| OnceLock::new()).collect();
        Self { history, binaries, machine: Machine::named(architecture), rules }
    }

    fn rules(&self, library: LibraryId) -> Option<&Rules> {
        let read = || self.binaries.code(&self.history.libraries[library.0]);
        self.rules[library.0]
            .get_or_init(|| Rules::parse(&read()?, self.machine?).map(Box::new))
            .as_deref()
    }

    /// The binaries that stacks passed through, and that were not found. The vDSO is no file to ask
    /// for, and keeps frame pointers.
    pub(super) fn missing(&self) -> impl Iterator<Item = &str> {
        let libraries = self.history.libraries.iter().zip(&self.rules);
        let missing = libraries.filter(|(_, rules)| matches!(rules.get(), Some(None)));
        missing.map(|(library, _)| &*library.name).filter(|&name| name != "[vdso]")
    }
}

/// One worker's way into the [`Tables`].
pub(super) struct Unwinder<'a> {
    tables: &'a Tables<'a>,
    /// By library and file offset. Finding a row means running its function's entry from the start.
    exits: HashMap<(usize, u64), Exit<'a>>,
    context: Option<UnwindContext<usize>>,
}

impl<'a> Unwinder<'a> {
    pub(super) fn new(tables: &'a Tables<'a>) -> Self {
        Self { tables, exits: HashMap::new(), context: None }
    }

    /// Adds the user's part of a stack to `sites`, and returns whether it reached the root.
    pub(super) fn unwind(
        &mut self,
        user: &UserState<'_>,
        space: SpaceId,
        moment: Moment,
        sites: &mut Vec<Site>,
    ) -> bool {
        let tables = self.tables;
        let Some(mut walk) = tables.machine.and_then(|machine| Walk::new(machine, user)) else {
            return false;
        };
        let mut site = Site { address: walk.ip, space, is_return: false };
        if sites.last().is_none_or(|last| last.space != space) {
            sites.push(site);
        }
        let region = |site: Site| {
            tables.history.region(space, site.instruction(), moment, &mut { Moment::ALWAYS })
        };
        let mut found = region(site).map(|it| it.0);
        while let Some(place) = found.filter(|_| sites.len() < MOST_FRAMES) {
            let exit = match *place {
                Region::Binary { library, bias } => {
                    self.exit(library, site.instruction().wrapping_sub(bias))
                }
                _ => &Exit::NoTables,
            };
            match walk.step(exit) {
                Some(Step::Caller) => {}
                Some(Step::Root) => return true,
                None => return false,
            }
            site = Site { address: walk.ip, space, is_return: walk.is_return };
            // A caller outside all code is a wrong guess, and no frame.
            found = region(site).map(|it| it.0);
            sites.extend(found.map(|_| site));
        }
        false
    }

    fn exit(&mut self, library: LibraryId, offset: u64) -> &Exit<'a> {
        if self.exits.len() == MOST_EXITS {
            self.exits.clear();
        }
        self.exits.entry((library.0, offset)).or_insert_with(|| match self.tables.rules(library) {
            Some(rules) => rules.exit(offset, self.context.get_or_insert_with(UnwindContext::new)),
            None => Exit::NoTables,
        })
    }
}
