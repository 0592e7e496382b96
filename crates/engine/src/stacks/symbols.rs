//! What frames are called, once all of the trace is known.

use std::borrow::Cow;
use std::sync::Arc;

use tracemill_model::{FunctionKind, Library, NamedFrame};

use super::numbering::Numbering;

/// An index into [`Symbols::frames`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub u32);

/// An index into [`Symbols::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// A category of frames.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Group {
    /// Its name. That of sampled frames is borrowed from their category.
    pub name: Cow<'static, str>,
    /// Its colour, or empty if any will do.
    pub colour: &'static str,
}

/// What a call tree has a row for. Slices of one name are one function, whatever their category.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    /// Its name.
    pub name: Box<str>,
    /// An index into [`Symbols::files`].
    pub file: Option<u32>,
    /// The line of its definition, from 1.
    pub line: Option<u32>,
    /// The column of its definition, from 1.
    pub column: Option<u32>,
    /// An index into [`Symbols::libraries`].
    pub library: Option<u32>,
    /// Tells apart functions that look alike.
    pub identity: u64,
    /// What sort of function it is.
    pub kind: FunctionKind,
}

impl Function {
    /// What a function of JavaScript is called if it has no name.
    pub const ANONYMOUS: &str = "(anonymous)";
    /// What stands in for the stack of a sample that has no frames.
    pub const NO_STACK: &str = "(no stack)";
}

/// A place in a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The function.
    pub function: FunctionId,
    /// An index into [`Symbols::categories`].
    pub category: u32,
    /// The line being run, from 1.
    pub line: Option<u32>,
    /// An index into [`Symbols::files`], if that line's file may not be the function's.
    pub file: Option<u32>,
    /// The address within the function's library.
    pub address: Option<u64>,
    /// How many of the frames before it were compiled into one with it.
    pub inline_depth: u8,
}

/// The tables that frames refer to. Their order depends on the content alone.
#[derive(Default)]
pub struct Symbols {
    /// By [`FrameId`].
    pub frames: Vec<Frame>,
    /// By [`FunctionId`].
    pub functions: Vec<Function>,
    /// The first is empty, for frames that have none.
    pub categories: Vec<Group>,
    /// Source files.
    pub files: Vec<Arc<str>>,
    /// Binaries.
    pub libraries: Vec<Arc<Library>>,
}

/// Fills the tables of [`Symbols`].
pub(super) struct SymbolsBuilder {
    frames: Numbering<Frame>,
    functions: Numbering<Function>,
    categories: Numbering<Group>,
    files: Numbering<Arc<str>>,
    libraries: Numbering<Arc<Library>>,
}

impl Default for SymbolsBuilder {
    fn default() -> Self {
        let (frames, functions, mut categories, files, libraries) =
            <(_, _, Numbering<_>, _, _)>::default();
        categories.number(Group::default());
        Self { frames, functions, categories, files, libraries }
    }
}

impl SymbolsBuilder {
    /// Makes room for so many labels.
    pub(super) fn reserve(&mut self, labels: usize) {
        self.functions.reserve(labels);
        self.frames.reserve(labels);
    }

    /// The frame of a slice or another event. If `IN_ORDER`, they come once each, by name, and after all
    /// frames that they could equal. Then no later one needs to find it.
    pub(super) fn label<const IN_ORDER: bool>(&mut self, name: &str, category: &str) -> FrameId {
        let function = Function { name: name.into(), ..Function::default() };
        let function = FunctionId(if IN_ORDER {
            self.functions.number_in_order(function)
        } else {
            self.functions.number(function)
        });
        let category = match category {
            "" => 0,
            _ => self.categories.number(Group { name: String::from(category).into(), colour: "" }),
        };
        let frame =
            Frame { function, category, line: None, file: None, address: None, inline_depth: 0 };
        if IN_ORDER { FrameId(self.frames.number_in_order(frame)) } else { self.number(frame) }
    }

    pub(super) fn named(
        &mut self,
        frame: &NamedFrame,
        inline_depth: u8,
        address: Option<u64>,
    ) -> FrameId {
        let &NamedFrame { line, column, identity, kind, category, running_line, .. } = frame;
        let file = frame.file.clone().map(|file| self.files.number(file));
        let library = frame.library.clone().map(|library| self.libraries.number(library));
        let function =
            Function { name: (*frame.name).into(), file, line, column, library, identity, kind };
        let function = FunctionId(self.functions.number(function));
        let category =
            self.categories.number(Group { name: category.name.into(), colour: category.colour });
        let file = frame.running_file.clone().map(|file| self.files.number(file));
        self.number(Frame { function, category, line: running_line, file, address, inline_depth })
    }

    /// Takes over a frame of other tables.
    pub(super) fn copy(&mut self, from: &Symbols, frame: FrameId) -> FrameId {
        let frame = from.frames[frame.0 as usize];
        let function = from.function(frame.function).clone();
        let [file, running_file] = [function.file, frame.file]
            .map(|file| file.map(|file| self.files.number(from.files[file as usize].clone())));
        let library = function.library.map(|library| from.libraries[library as usize].clone());
        let library = library.map(|library| self.libraries.number(library));
        let function = FunctionId(self.functions.number(Function { file, library, ..function }));
        let category = self.categories.number(from.categories[frame.category as usize].clone());
        self.number(Frame { function, category, file: running_file, ..frame })
    }

    pub(super) fn number(&mut self, frame: Frame) -> FrameId {
        FrameId(self.frames.number(frame))
    }

    pub(super) fn frame(&self, id: FrameId) -> Frame {
        self.frames.list[id.0 as usize]
    }

    pub(super) fn finish(mut self) -> Symbols {
        for frame in &self.frames.list {
            let function = &mut self.functions.list[frame.function.0 as usize];
            function.file = function.file.or(frame.file);
        }
        Symbols {
            frames: self.frames.list,
            functions: self.functions.list,
            categories: self.categories.list,
            files: self.files.list,
            libraries: self.libraries.list,
        }
    }
}

impl Symbols {
    /// The function that a frame is in.
    #[inline(always)]
    pub fn function_of(&self, frame: FrameId) -> FunctionId {
        self.frames[frame.0 as usize].function
    }

    /// A function by its id.
    #[inline(always)]
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }
}
