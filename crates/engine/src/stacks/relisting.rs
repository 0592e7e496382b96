//! Makes a [`Listing`] again of resolved stacks, for a trace that is played from what was gathered.

use std::borrow::Cow;

use hashbrown::HashMap;
use tracemill_model::{Category, NamedFrame};

use super::{FrameId, Listing, StackId, StackTable, Symbols};

/// Copies the stacks that are asked for, and no others.
pub struct Relisting<'a> {
    stacks: &'a StackTable,
    symbols: &'a Symbols,
    new_stacks: HashMap<StackId, StackId>,
    new_frames: HashMap<FrameId, FrameId>,
    missing: Vec<StackId>,
}

impl<'a> Relisting<'a> {
    /// For stacks that were gathered [with their commands](super::Naming::WithCommand).
    pub fn new(stacks: &'a StackTable, symbols: &'a Symbols) -> Self {
        let new_stacks = HashMap::from_iter([(StackId::EMPTY, StackId::EMPTY)]);
        Self { stacks, symbols, new_stacks, new_frames: HashMap::new(), missing: Vec::new() }
    }

    /// The id of `stack` in `listing`, which must be the same in each call.
    pub fn list(&mut self, mut stack: StackId, listing: &mut Listing) -> StackId {
        let mut listed = loop {
            match self.new_stacks.get(&stack) {
                Some(&listed) => break listed,
                None => self.missing.push(stack),
            }
            stack = self.stacks.parent(stack);
        };
        while let Some(stack) = self.missing.pop() {
            let frame = self.stacks.frame(stack);
            let add = || listing.add_frame(named(self.symbols, frame));
            let frame = *self.new_frames.entry(frame).or_insert_with(add);
            listed = listing.stacks.append(listed, frame);
            self.new_stacks.insert(stack, listed);
        }
        listed
    }
}

fn named(symbols: &Symbols, frame: FrameId) -> NamedFrame {
    let frame = symbols.frames[frame.0 as usize];
    let (function, group) =
        (symbols.function(frame.function), &symbols.categories[frame.category as usize]);
    let file = |index: Option<u32>| index.map(|index| symbols.files[index as usize].clone());
    NamedFrame {
        name: (*function.name).into(),
        file: file(function.file),
        line: function.line,
        column: function.column,
        identity: function.identity,
        kind: function.kind,
        category: match group.name {
            Cow::Borrowed(name) => Category::new(name, group.colour),
            Cow::Owned(_) => Category::NONE,
        },
        running_line: frame.line,
        running_file: file(frame.file),
        is_inlined: frame.inline_depth > 0,
        library: function.library.map(|index| symbols.libraries[index as usize].clone()),
        address: None,
    }
}
