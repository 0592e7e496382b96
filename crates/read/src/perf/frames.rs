//! Turns addresses into frames.

use std::ops::Range;
use std::sync::Arc;

use tracemill_model::{
    Category, CodeAddress, Fingerprint, FunctionKind, Loss, NamedFrame, NamedStack, Thread,
};
use tracemill_symbols::{JitName, Moment};

use super::history::{History, SpaceId};
use super::mappings::{LibraryId, Region};
use super::runtimes::{Nameless, Runtimes};

const CACHE_BITS: u32 = 14;

/// An address in a stack.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Site {
    pub(super) address: u64,
    pub(super) space: SpaceId,
    pub(super) is_return: bool,
}

impl Site {
    /// An address within what was being run. A call may be the last instruction of its function.
    pub(super) fn instruction(self) -> u64 {
        self.address.saturating_sub(self.is_return.into())
    }
}

/// What was at a site.
#[derive(Hash)]
enum Code<'a> {
    Binary(LibraryId, u64, bool),
    Named(&'a Arc<str>, FunctionKind),
    Unknown(u64),
}

/// What can be wrong with a frame. Each is counted once for a sample.
pub(super) const FLAWS: [Loss; 3] = [Loss::UnmappedAddress, Loss::JitUnnamed, Loss::JitInDoubt];

/// A bit for each of [`FLAWS`].
type Flaws = u8;
const UNMAPPED: Flaws = 1;
const UNNAMED: Flaws = 2;
const IN_DOUBT: Flaws = 4;

/// All that is known about the code of a recording.
pub(super) struct Atlas<'a> {
    pub(super) history: &'a History,
    pub(super) runtimes: Runtimes<'a>,
}

impl Atlas<'_> {
    fn code(&self, site: Site, moment: Moment, holds: &mut Range<Moment>) -> (Code<'_>, Flaws) {
        let Site { address, space, is_return } = site;
        let (call, unknown) = (site.instruction(), Code::Unknown(address));
        match self.history.region(space, call, moment, holds) {
            None => (unknown, UNMAPPED),
            Some((&Region::Binary { library, bias }, _)) => {
                (Code::Binary(library, address.wrapping_sub(bias), is_return), 0)
            }
            Some((Region::Named(name), _)) => (Code::Named(name, FunctionKind::Plain), 0),
            Some((Region::Made, forks)) => {
                match self.runtimes.name((space, forks), call, moment, holds) {
                    Ok(JitName { name, is_in_doubt }) => (
                        Code::Named(name, FunctionKind::Jit),
                        if is_in_doubt { IN_DOUBT } else { 0 },
                    ),
                    Err(Nameless::NoFile) => (unknown, UNNAMED),
                    Err(Nameless::NoEntry) => (unknown, UNMAPPED),
                }
            }
        }
    }

    fn frame(&self, site: Site, moment: Moment) -> NamedFrame {
        let in_kernel = site.space == SpaceId::KERNEL;
        let category = if in_kernel { Category::KERNEL } else { Category::USER };
        let frame = NamedFrame { category, ..NamedFrame::default() };
        match self.code(site, moment, &mut { Moment::ALWAYS }).0 {
            Code::Binary(library, value, is_return) => NamedFrame {
                library: Some(self.history.libraries[library.0].clone()),
                address: Some(CodeAddress { value, is_file_offset: !in_kernel, is_return }),
                ..frame
            },
            Code::Named(name, kind) => NamedFrame { name: name.clone(), kind, ..frame },
            Code::Unknown(address) => NamedFrame { name: format!("{address:#x}").into(), ..frame },
        }
    }
}

#[derive(Clone, Default)]
struct Slot {
    site: Site,
    holds: Range<Moment>,
    key: Fingerprint,
    flaws: Flaws,
}

/// One worker's view of its current sample.
pub(super) struct SampleStack<'a> {
    atlas: &'a Atlas<'a>,
    /// The innermost first.
    pub(super) sites: Vec<Site>,
    /// Of the frames of `sites`. Keys stand for content, so they outlast any change of mappings.
    keys: Vec<Fingerprint>,
    thread: Thread,
    moment: Moment,
    cache: Vec<Slot>,
}

impl<'a> SampleStack<'a> {
    pub(super) fn new(atlas: &'a Atlas<'a>) -> Self {
        let (sites, keys, thread, moment, cache) = Default::default();
        Self { atlas, sites, keys, thread, moment, cache }
    }

    /// Looks up `sites`, and returns a bit for each of [`FLAWS`] that a frame has.
    pub(super) fn resolve(&mut self, thread: Thread, moment: Moment) -> Flaws {
        (self.thread, self.moment) = (thread, moment);
        self.cache.resize(1 << CACHE_BITS, Slot::default());
        self.keys.clear();
        let mut flaws = 0;
        self.keys.extend(self.sites.iter().map(|&site| {
            let mixed =
                (site.address ^ u64::from(site.space.0) << 48).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let slot = &mut self.cache[(mixed >> (64 - CACHE_BITS)) as usize];
            if slot.site != site || !slot.holds.contains(&moment) {
                *slot = fill(self.atlas, site, moment);
            }
            flaws |= slot.flaws;
            slot.key
        }));
        flaws
    }

    /// The thread's name at the time, with perf's own stand-ins.
    fn command(&self) -> Arc<str> {
        match (self.atlas.history.name(self.thread, self.moment), self.thread.tid.0) {
            (Some(name), _) => name.clone(),
            (None, 0) => "swapper".into(),
            (None, tid) => format!(":{}", tid as i32).into(),
        }
    }

    fn command_key(&self) -> Fingerprint {
        Fingerprint::of(&self.atlas.history.name(self.thread, self.moment).ok_or(self.thread.tid))
    }
}

#[cold]
fn fill(atlas: &Atlas<'_>, site: Site, moment: Moment) -> Slot {
    let mut holds = Moment::ALWAYS;
    let (code, flaws) = atlas.code(site, moment, &mut holds);
    Slot { site, holds, key: Fingerprint::of(&(site.space == SpaceId::KERNEL, code)), flaws }
}

impl NamedStack for SampleStack<'_> {
    fn key(&self) -> Fingerprint {
        Fingerprint::of(&(self.command_key(), &self.keys))
    }

    fn for_each_frame(&self, take: &mut dyn FnMut(Fingerprint, &dyn Fn() -> NamedFrame)) {
        let kind = FunctionKind::Command;
        take(self.command_key(), &|| NamedFrame {
            name: self.command(),
            kind,
            ..NamedFrame::default()
        });
        for (&site, &key) in self.sites.iter().zip(&self.keys).rev() {
            take(key, &|| self.atlas.frame(site, self.moment));
        }
    }
}
