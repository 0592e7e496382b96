//! Looks up the addresses in binaries, each once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;
use tracemill_model::{CodeAddress, Library, Loss, Losses, NamedFrame, Offset};
use tracemill_symbols::Lookup;

use crate::pipeline::{self, Outbox, Piece};
use crate::{Context, Result};

/// How many modules a kind of loss names. The rest are only counted.
const MOST_NAMED: u64 = 10;
const LONGEST_NAME: usize = 48;

/// The addresses in each binary, and where the input first has one.
pub(super) type Wanted = BTreeMap<Arc<Library>, (BTreeSet<CodeAddress>, Offset)>;

/// For each address that has a name: the binary's own address for it, and its frames, the outermost
/// first. Those need no category or library.
pub(super) type Found = BTreeMap<Arc<Library>, HashMap<CodeAddress, (u64, Vec<NamedFrame>)>>;

/// One module's result, and where the input first has an address in it.
#[derive(Default)]
struct Answer(Option<(Arc<Library>, Offset, Lookup)>);

impl Piece for Answer {
    fn size(&self) -> usize {
        self.0.iter().len()
    }

    fn clear(&mut self) {
        self.0 = None;
    }
}

pub(super) fn look_up(context: &Context, wanted: Wanted, losses: &mut Losses) -> Result<Found> {
    let mut found = Found::new();
    if !context.native_symbols || wanted.is_empty() {
        return Ok(found);
    }
    let binaries = context.binaries()?;
    // The modules that matter most take longest, and are the ones that a report should name.
    let mut modules = Vec::from_iter(wanted);
    modules.sort_by_key(|(_, (addresses, _))| Reverse(addresses.len()));
    let mut modules = modules.into_iter();
    let work = |(library, (addresses, at)): (Arc<Library>, _), out: &mut Outbox<'_, Answer>| {
        let lookup = binaries.look_up(&library, &addresses);
        out.piece.0 = Some((library, at, lookup));
        Ok(())
    };
    let take = |answer: &mut Answer| {
        if let Some((library, at, lookup)) = answer.0.take() {
            lookup.losses.iter().for_each(|&loss| report(losses, loss, at, &library));
            let named = lookup.named.into_iter().map(|it| (it.recorded, (it.own, it.frames)));
            found.insert(library, named.collect());
        }
        Ok(())
    };
    pipeline::run(context, || Ok(modules.next()), || work, take)?;
    binaries.opener().check()?;
    Ok(found)
}

fn report(losses: &mut Losses, loss: Loss, at: Offset, library: &Library) {
    if losses.count(loss) >= MOST_NAMED {
        return losses.add(loss, at);
    }
    let name = library.file_name();
    let mut subject = format!("{:?}", &name[..name.floor_char_boundary(LONGEST_NAME)]);
    if !library.build_id.is_empty() {
        subject.push(' ');
        subject.extend(library.build_id.iter().take(4).map(|byte| format!("{byte:02x}")));
    }
    losses.add_about(loss, at, subject);
}
