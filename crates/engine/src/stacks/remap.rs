//! The one remap at the end, which applies all that came late: modules, symbols and labels.

use tracemill_model::{CodeAddress, FunctionKind, Loss, Losses, NamedFrame, Offset};
use tracemill_symbols::{Role, classify};

use super::frames::{RawFrame, Sighting};
use super::labels::Numbered;
use super::modules::Memory;
use super::native::{self, Found, Wanted};
use super::symbols::SymbolsBuilder;
use super::{Frame, FrameId, StackId, StackTable, Symbols};
use crate::{Context, Result, huge_pages};

/// Which frames a consumer wants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Naming {
    /// Each function as it was recorded.
    #[default]
    Plain,
    /// Those, under the thread's name if the input gives one for each stack.
    WithCommand,
    /// Those, with a frame for the script's function before the code that was made of it.
    Labelled,
    /// Code that was made of a script's function has that name, whatever its tier.
    JoinedTiers,
    /// Each frame has the name of its category.
    Categories,
}

/// What one of the input's frames becomes.
#[derive(Clone, Copy)]
struct Expansion {
    /// A range of [`Remap::expanded`].
    start: u32,
    end: u32,
    role: Role,
    /// The frame that names its function in the script, unless that is not to be shown.
    label: Option<FrameId>,
}

/// What the input's frames become: the listed ones in order, and the raw ones by number.
pub(super) struct Remap {
    naming: Naming,
    builder: SymbolsBuilder,
    expanded: Vec<FrameId>,
    expansions: Vec<Expansion>,
    listed: usize,
}

impl Remap {
    /// `sampled` and `labels` are sorted, so that the order of the result depends on the content alone.
    pub(super) fn new(
        context: &Context,
        (naming, builder): (Naming, SymbolsBuilder),
        listed: &[NamedFrame],
        (mut sampled, labels): (Vec<(RawFrame, Sighting)>, Vec<Numbered<'_>>),
        memory: &Memory,
    ) -> Result<Self> {
        let (mut losses, mut wanted) = (Losses::default(), Wanted::new());
        sampled.iter_mut().for_each(|(frame, seen)| locate(frame, seen.first, memory, &mut losses));
        let named = sampled.iter().filter_map(|(frame, seen)| match frame {
            RawFrame::Named(frame) => Some((&**frame, seen.first)),
            _ => None,
        });
        for (frame, at) in named.chain(listed.iter().map(|frame| (frame, Offset(0)))) {
            if let Some((library, address)) = frame.library.clone().zip(frame.address) {
                let (addresses, first) = wanted.entry(library).or_insert((Default::default(), at));
                addresses.insert(address);
                *first = at.min(*first);
            }
        }
        let found = native::look_up(context, wanted, &mut losses)?;
        context.report(&losses);

        let unset = Expansion { start: 0, end: 0, role: Role::None, label: None };
        let (expanded, expansions) =
            (Vec::new(), huge_pages::filled(listed.len() + sampled.len() + labels.len(), unset));
        let mut remap = Self { naming, builder, expanded, expansions, listed: listed.len() };
        // Samples' frames go first, and so are sure of a colour among many categories.
        for (index, frame) in listed.iter().enumerate() {
            remap.expand(index, |remap| remap.add_named(frame, &found));
        }
        for (frame, Sighting { number, .. }) in sampled {
            let RawFrame::Named(frame) = frame else { unreachable!("addresses have been located") };
            remap.expand(listed.len() + number as usize, |remap| remap.add_named(&frame, &found));
        }
        remap.builder.reserve(labels.len());
        for (name, category, number) in labels {
            remap.expand(listed.len() + number as usize, |remap| remap.add_label(name, category));
        }
        Ok(remap)
    }

    fn expand(&mut self, index: usize, add: impl FnOnce(&mut Self) -> (Role, Option<FrameId>)) {
        let start = self.expanded.len() as u32;
        let (role, label) = add(self);
        self.expansions[index] = Expansion { start, end: self.expanded.len() as u32, role, label };
    }

    fn add_label(&mut self, name: &str, category: &str) -> (Role, Option<FrameId>) {
        self.expanded.push(match self.naming {
            Naming::Categories => self.builder.label::<false>(category_name(category), category),
            _ => self.builder.label::<true>(name, category),
        });
        (Role::None, None)
    }

    fn add_named(&mut self, frame: &NamedFrame, found: &Found) -> (Role, Option<FrameId>) {
        let Some((library, address)) = frame.library.as_ref().zip(frame.address) else {
            return match frame.kind {
                FunctionKind::Jit => self.add_jit(frame),
                FunctionKind::Command if self.naming != Naming::WithCommand => (Role::None, None),
                _ => self.add(frame, frame.is_inlined.into(), None),
            };
        };
        let in_library = |named: NamedFrame| NamedFrame {
            category: frame.category,
            library: Some(library.clone()),
            ..named
        };
        let Some((own_address, frames)) = found.get(library).and_then(|found| found.get(&address))
        else {
            let name = format!("{}+{:#x}", library.file_name(), address.value).into();
            return self.add(
                &in_library(NamedFrame { name, ..NamedFrame::default() }),
                0,
                Some(address.value),
            );
        };
        for (depth, named) in (0..=u8::MAX).chain(std::iter::repeat(u8::MAX)).zip(frames) {
            self.add(&in_library(named.clone()), depth, Some(*own_address));
        }
        (Role::None, None)
    }

    fn add_jit(&mut self, frame: &NamedFrame) -> (Role, Option<FrameId>) {
        let code = classify(&frame.name);
        let in_script = code.name.as_deref().map(|name| NamedFrame {
            name: name.into(),
            kind: FunctionKind::JavaScript,
            category: code.category,
            ..NamedFrame::default()
        });
        match &in_script {
            Some(in_script) if self.naming == Naming::JoinedTiers => self.add(in_script, 0, None),
            _ => self.add(&NamedFrame { category: code.category, ..frame.clone() }, 0, None),
        };
        if self.naming != Naming::Labelled {
            return (Role::None, None);
        }
        (
            code.role,
            in_script
                .filter(|_| !code.is_self_hosted)
                .map(|label| self.builder.named(&label, 0, None)),
        )
    }

    fn add(
        &mut self,
        frame: &NamedFrame,
        inline_depth: u8,
        address: Option<u64>,
    ) -> (Role, Option<FrameId>) {
        let id = if self.naming == Naming::Categories {
            let name = category_name(frame.category.name).into();
            self.builder.named(
                &NamedFrame { name, category: frame.category, ..NamedFrame::default() },
                0,
                None,
            )
        } else {
            self.builder.named(frame, inline_depth, address)
        };
        self.expanded.push(id);
        (Role::None, None)
    }

    fn innermost(&self, expansion: &Expansion) -> FrameId {
        self.expanded[..expansion.end as usize].last().copied().unwrap_or(FrameId(0))
    }

    /// What a listed frame became.
    pub(super) fn listed_frame(&self, frame: FrameId) -> FrameId {
        self.innermost(&self.expansions[frame.0 as usize])
    }

    /// What each raw frame became. A slice's is always one.
    pub(super) fn raw_frames(&self) -> Vec<FrameId> {
        self.expansions[self.listed..].iter().map(|expansion| self.innermost(expansion)).collect()
    }

    /// Adds a table of listed frames to `into`, and returns what each of its stacks became.
    pub(super) fn listed_stacks(
        &mut self,
        table: StackTable,
        into: &mut StackTable,
    ) -> Vec<StackId> {
        self.stacks(table, 0, into)
    }

    /// The same for raw frames.
    pub(super) fn raw_stacks(&mut self, table: StackTable, into: &mut StackTable) -> Vec<StackId> {
        self.stacks(table, self.listed, into)
    }

    fn stacks(
        &mut self,
        mut table: StackTable,
        first: usize,
        into: &mut StackTable,
    ) -> Vec<StackId> {
        table.seal();
        let Self { expansions, expanded, builder, .. } = self;
        let has_interpreter =
            expansions.iter().any(|expansion| expansion.role == Role::Interpreter);
        // For each stack, the label that an interpreter on top of it runs.
        let mut remembered: Vec<Option<FrameId>> = vec![None];
        into.absorb_expanded(&table, |id, out| {
            let Expansion { start, end, role, mut label } =
                expansions[first + table.frame(id).0 as usize];
            let frames = &expanded[start as usize..end as usize];
            if has_interpreter {
                let before = remembered[table.parent(id).index()];
                remembered.push(match role {
                    Role::None => before,
                    Role::Regular => label,
                    Role::Stub | Role::Interpreter => None,
                });
                if role == Role::Interpreter {
                    let category = builder.frame(frames[0]).category;
                    label = before
                        .map(|label| builder.number(Frame { category, ..builder.frame(label) }));
                }
            }
            label.iter().chain(frames).for_each(|&frame| out.push(frame));
        })
    }

    pub(super) fn into_symbols(self) -> Symbols {
        self.builder.finish()
    }
}

fn category_name(name: &str) -> &str {
    if name.is_empty() { "Other" } else { name }
}

/// Turns an address in a process into one in a binary.
fn locate(frame: &mut RawFrame, at: Offset, memory: &Memory, losses: &mut Losses) {
    let &mut RawFrame::Address { pid, address, is_return } = frame else { return };
    let located = match memory.locate(pid, address) {
        Some((library, value)) => NamedFrame {
            library: Some(library.clone()),
            address: Some(CodeAddress { value, is_file_offset: false, is_return }),
            ..NamedFrame::default()
        },
        None => {
            losses.add(Loss::UnmappedAddress, at);
            NamedFrame { name: format!("{address:#x}").into(), ..NamedFrame::default() }
        }
    };
    *frame = RawFrame::Named(Box::new(located));
}
