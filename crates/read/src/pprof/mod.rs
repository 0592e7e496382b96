//! pprof's `Profile` message, as Go's profiler and many others write it.

mod frames;
mod measure;
mod messages;
mod samples;
mod tables;
mod wire;

use tracemill_engine::input::Input;
use tracemill_engine::{Context, Epilogue, Feed, Result, pipeline};
use tracemill_model::Losses;

use crate::Round;
use crate::recognise::HEAD;
use crate::summed::{Layout, Ledger, Sums};
use frames::Frames;
use measure::Measure;
use messages::{Entry, Sample};
use samples::SampleDecoder;
use tables::Tables;
use wire::Fault;

/// More are not spelled out, since a few bytes can count any number.
const MOST_SAMPLES: u64 = 50_000_000;
/// Inlined calls let a byte stand for many frames, but real profiles repeat theirs.
const MOST_STACKS_A_BYTE: u64 = 4;
const MOST_STACKS_ANYWAY: u64 = 1 << 20;
const JOINED: &str = "its ids repeat, as when profiles are put into one file; merge them with `go tool pprof -proto`";

/// The format has no magic number, so the first fields must all be sound ones of a profile.
pub(crate) fn recognises(head: &[u8]) -> bool {
    /// This many, and what follows is taken for damage.
    const CONVINCING: usize = 8;
    let (mut rest, mut sample, mut fields) = (head, Sample::default(), 0);
    let (mut has_types, mut has_texts, mut has_stacks) = (false, false, false);
    let ends_soundly = loop {
        let entry = match wire::field(&mut rest) {
            Ok((field, value)) => Entry::parse(field, value),
            Err(fault) => break fault == Fault::Short,
        };
        match entry {
            Ok(Entry::SampleType(kind)) if kind.name.0 > 0 => has_types = true,
            Ok(Entry::Text(text)) if has_texts || text.is_empty() => has_texts = true,
            Ok(Entry::Sample(bytes)) if sample.fill(bytes).is_ok() && !sample.values.is_empty() => {
                has_stacks = true
            }
            Ok(Entry::Mapping(1.., _) | Entry::Location(1.., _) | Entry::Function(1.., _)) => {
                has_stacks = true
            }
            Ok(Entry::SampleType(_) | Entry::Text(_) | Entry::Sample(_)) | Err(_) => break false,
            Ok(Entry::Mapping(..) | Entry::Location(..) | Entry::Function(..)) => break false,
            Ok(Entry::Unknown) => continue,
            Ok(_) => {}
        }
        fields += 1;
    };
    // Any one part may fill the head.
    let is_long = head.len() == HEAD && ends_soundly && (has_texts || has_stacks);
    let has_parts = has_types && (has_texts || has_stacks) || has_texts && has_stacks;
    is_long || has_parts && (ends_soundly || fields >= CONVINCING)
}

pub(crate) fn read(context: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
    read_into(context, input, &mut |next| feed.batches(next))
}

fn read_into(context: &Context, input: &mut Input, round: &mut Round<'_>) -> Result<Epilogue> {
    let (spill, mut losses) = (Ledger::spill(context), Losses::default());
    let (mut samples, mut ledger) = (spill.tape(), Ledger::new(&spill));
    let tables = Tables::read(context, input, &mut samples, &mut losses)?;
    if let Some(reason) = refusal(&tables, &losses, input) {
        return Err(input.unusable(reason));
    }
    let measure = Measure::choose(context, input, &tables)?;
    let frames = Frames::list(context, &tables, &mut ledger.listing, &mut losses)
        .ok_or_else(|| input.unusable(JOINED))?;
    context.report(&losses);

    let most_stacks = MOST_STACKS_ANYWAY + MOST_STACKS_A_BYTE * input.position().0;
    let too_many = input.unusable("its inlined calls make far more stacks than a profile of its size has, so the producer is at fault");
    let (mut blocks, mut too_many) = (samples.frames(), Some(too_many));
    let take = |sums: &mut Sums| {
        ledger.add(sums, |frame| frame)?;
        too_many
            .take_if(|_| ledger.listing.stacks.ids().len() as u64 > most_stacks)
            .map_or(Ok(()), Err)
    };
    pipeline::run(
        context,
        || blocks.read(),
        || SampleDecoder::new(&tables, &frames, &measure),
        take,
    )?;
    let metadata = tables.metadata();
    drop((samples, frames, tables));

    let spells_out = ledger.samples <= MOST_SAMPLES;
    if !spells_out {
        context.advise("the profile counts over 50 million samples, so each of its stacks is one sample, with the weight of all");
    }
    let Measure { unit, interval, .. } = measure;
    let epilogue = ledger.give(Layout { unit, interval, factor: 1, spells_out }, round)?;
    Ok(Epilogue { metadata, ..epilogue })
}

/// Why nothing can be made of the profile, if so.
fn refusal(tables: &Tables, losses: &Losses, input: &Input) -> Option<String> {
    if tables.has_repeats {
        return Some(JOINED.into());
    }
    let mut texts = tables.sample_types.iter().flat_map(|kind| [kind.name, kind.unit]);
    if !tables.sample_types.is_empty() && texts.all(|text| tables.text(text).is_some()) {
        return None;
    }
    Some(match losses.damage().map(|damage| damage.first).or(input.broken_at()) {
        Some(at) => format!(
            "it is damaged at byte {at}, before it says what its samples measure; copy or record the profile again"
        ),
        None => format!(
            "it ends at byte {} and has not said what its samples measure; copy or record the profile again",
            input.position()
        ),
    })
}
