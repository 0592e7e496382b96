//! The emitter's half: it joins pages, and says whose records they hold.

use std::collections::BTreeMap;
use std::ops::Range;

use tracemill_engine::output::Output;
use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_engine::stacks::Facts;
use tracemill_engine::{Names, Result};
use tracemill_fxt::{Encoder, MOST_STRING_BYTES, ObjectType};
use tracemill_model::{Loss, Losses, Offset, ProviderId};

use super::collector::Findings;

/// A tick is a nanosecond, so no time is rounded.
const TICKS_PER_SECOND: u64 = 1_000_000_000;
/// Shorter ones are joined before they are written.
const SHORT_STRETCH: usize = 4 << 10;

/// The part of a page that is one provider's.
struct Stretch {
    provider: Option<ProviderId>,
    name: Option<Range<usize>>,
    /// Where it ends in the page's definitions, and in its records.
    ends: [usize; 2],
}

/// Records, in stretches of one provider.
#[derive(Default)]
pub(super) struct Page {
    /// The slots that are new in `records`. Each stretch's go first.
    pub(super) definitions: Encoder,
    pub(super) records: Encoder,
    /// That of the last stretch. None if the trace names no provider for it, which makes it provider 0's.
    pub(super) provider: Option<ProviderId>,
    /// A range of `provider_names`, if the last stretch announces its provider.
    provider_name: Option<Range<usize>>,
    provider_names: String,
    earlier: Vec<Stretch>,
    pub(super) names: Names,
    pub(super) facts: Facts,
    pub(super) findings: Findings,
}

impl Page {
    /// Says whose records follow.
    pub(super) fn announce(&mut self, id: ProviderId, name: &str) {
        if self.provider != Some(id) {
            self.end_stretch();
        }
        let start = self.provider_names.len();
        self.provider_names.push_str(name);
        (self.provider, self.provider_name) = (Some(id), Some(start..self.provider_names.len()));
    }

    fn end_stretch(&mut self) {
        let (ends, name) =
            ([self.definitions.len(), self.records.len()], self.provider_name.take());
        if name.is_some() || ends != self.earlier.last().map_or([0; 2], |last| last.ends) {
            self.earlier.push(Stretch { provider: self.provider, name, ends });
        }
    }
}

impl Piece for Page {
    #[inline(always)]
    fn size(&self) -> usize {
        self.definitions.len() + self.records.len() + self.provider_names.len()
    }

    fn clear(&mut self) {
        self.definitions.clear();
        self.records.clear();
        self.provider_names.clear();
        self.earlier.clear();
        (self.provider, self.provider_name, self.names, self.facts, self.findings) =
            Default::default();
    }
}

/// Where a [`Scribe`](super::Scribe) works: in a worker, or in the emitter.
pub(super) trait Desk {
    fn page(&mut self) -> &mut Page;
    fn count(&mut self, loss: Loss, at: Offset);
    fn wait_for_turn(&self);

    /// At most `most` bytes of `text`.
    #[inline(always)]
    fn shortened<'t>(&mut self, text: &'t str, most: usize, at: Offset) -> &'t str {
        if text.len() <= most {
            return text;
        }
        self.count(Loss::TextShortened, at);
        &text[..text.floor_char_boundary(most)]
    }
}

impl Desk for Outbox<'_, Page> {
    #[inline(always)]
    fn page(&mut self) -> &mut Page {
        &mut self.piece
    }

    fn count(&mut self, loss: Loss, at: Offset) {
        self.losses.add(loss, at);
    }

    fn wait_for_turn(&self) {
        Outbox::wait_for_turn(self);
    }
}

impl Desk for Document<'_> {
    #[inline(always)]
    fn page(&mut self) -> &mut Page {
        &mut self.page
    }

    fn count(&mut self, loss: Loss, at: Offset) {
        self.losses.add(loss, at);
    }

    fn wait_for_turn(&self) {}
}

pub(super) struct Document<'a> {
    output: &'a mut Output,
    /// What the emitter has written itself, and not yet passed on.
    page: Page,
    losses: Losses,
    selected: Option<ProviderId>,
    /// The name that each provider was announced with, and its latest.
    providers: BTreeMap<ProviderId, [String; 2]>,
}

impl<'a> Document<'a> {
    pub(super) fn new(output: &'a mut Output) -> Self {
        let (mut page, losses) = <(Page, _)>::default();
        page.definitions.magic().initialization(TICKS_PER_SECOND);
        // Provider 0 is there from the start.
        let providers = BTreeMap::from([Default::default()]);
        Self { output, page, losses, selected: None, providers }
    }

    pub(super) fn write_page(&mut self, page: &mut Page) -> Result<()> {
        page.end_stretch();
        let mut starts = [0; 2];
        for Stretch { provider, name, ends } in page.earlier.drain(..) {
            if let Some((id, name)) = provider.zip(name) {
                self.announce(id, &page.provider_names[name]);
            }
            self.select(provider);
            let parts = [
                &page.definitions.as_bytes()[starts[0]..ends[0]],
                &page.records.as_bytes()[starts[1]..ends[1]],
            ];
            starts = ends;
            if parts[1].len() < SHORT_STRETCH {
                parts.iter().for_each(|part| self.page.records.append(part));
            } else {
                self.flush()?;
                parts.iter().try_for_each(|part| self.output.write(part))?;
            }
        }
        self.flush()
    }

    fn announce(&mut self, id: ProviderId, name: &str) {
        let names = self.providers.entry(id).or_insert_with(|| {
            self.page.records.provider_info(id.0, name).initialization(TICKS_PER_SECOND);
            self.selected = Some(id);
            [name.into(), String::new()]
        });
        name.clone_into(&mut names[1]);
    }

    /// Makes the records that follow those of `provider`, which has been announced.
    #[inline]
    pub(super) fn select(&mut self, provider: Option<ProviderId>) {
        let wanted = provider.or(self.selected.map(|_| ProviderId(0)));
        if let Some(id) = wanted.filter(|_| wanted != self.selected) {
            self.page.records.provider_section(id.0);
            self.selected = wanted;
        }
    }

    #[inline]
    pub(super) fn flush_if_full(&mut self) -> Result<()> {
        if self.page.size() >= Page::FULL / 4 { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.output.write(self.page.definitions.as_bytes())?;
        self.output.write(self.page.records.as_bytes())?;
        self.page.definitions.clear();
        self.page.records.clear();
        Ok(())
    }

    /// Writes the names, and returns the emitter's own losses.
    pub(super) fn finish(mut self, names: &Names) -> Result<Losses> {
        for (pid, name) in names.processes() {
            let name = self.shortened(name, MOST_STRING_BYTES, Offset(0));
            self.page.records.process_name(pid.0, name);
            self.flush_if_full()?;
        }
        for (pid, tid, name) in names.threads() {
            let name = self.shortened(name, MOST_STRING_BYTES, Offset(0));
            match pid {
                Some(pid) => self.page.records.thread_name(pid.0, tid.0, name),
                None => self.page.records.kernel_object(ObjectType::THREAD, tid.0, name),
            };
            self.flush_if_full()?;
        }
        // Announcing a provider again empties its tables, so a new name waits until now.
        for (id, [announced, latest]) in &self.providers {
            if latest != announced {
                self.page.records.provider_info(id.0, latest);
            }
        }
        self.flush()?;
        Ok(self.losses)
    }
}
