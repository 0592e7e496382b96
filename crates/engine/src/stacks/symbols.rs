//! What frames are called, once all of the trace is known.

use std::hash::Hash;

use hashbrown::HashMap;
use tracemill_model::{Loss, Losses};

use super::NamedFrame;
use super::frames::{RawFrame, Sighting};
use super::modules::Memory;

/// An index into [`Symbols::frames`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub u32);

/// An index into [`Symbols::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// A binary.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Library {
    /// Its name or path.
    pub name: Box<str>,
    /// Its build id, perhaps empty.
    pub build_id: Box<[u8]>,
}

/// The sorts of [`Function`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FunctionKind {
    /// Any other.
    #[default]
    Plain,
    /// One written in JavaScript.
    JavaScript,
    /// No code, but a state of the runtime, such as `(idle)`.
    Special,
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
    /// The address within the function's library.
    pub address: Option<u64>,
}

/// The tables that frames refer to. Their order depends on the content alone.
#[derive(Default)]
pub struct Symbols {
    /// By [`FrameId`].
    pub frames: Vec<Frame>,
    /// By [`FunctionId`].
    pub functions: Vec<Function>,
    /// The first is empty, for frames that have none.
    pub categories: Vec<Box<str>>,
    /// Source files.
    pub files: Vec<Box<str>>,
    /// Binaries.
    pub libraries: Vec<Library>,
}

/// Numbers values in order of first appearance.
struct Numbering<T>(HashMap<T, u32>);

impl<T: Hash + Eq> Numbering<T> {
    fn new() -> Self {
        Self(HashMap::default())
    }

    fn number(&mut self, value: T) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(value).or_insert(next)
    }

    fn into_list(self) -> Vec<T> {
        let mut list: Vec<_> = self.0.into_iter().collect();
        list.sort_unstable_by_key(|&(_, number)| number);
        list.into_iter().map(|(value, _)| value).collect()
    }
}

impl Symbols {
    /// Resolves `named`, and `raw`, which is sorted. Returns with that what each of them became.
    pub(super) fn resolve(
        named: &[NamedFrame],
        raw: Vec<(RawFrame, Sighting)>,
        memory: &Memory,
        losses: &mut Losses,
    ) -> (Self, Vec<FrameId>, Vec<FrameId>) {
        let (mut frames, mut functions) = (Numbering::new(), Numbering::new());
        let (mut categories, mut libraries) = (Numbering::new(), Numbering::new());
        categories.number(Box::<str>::default());
        let mut files = Numbering::new();
        let named_ids = Vec::from_iter(named.iter().map(|frame| {
            let &NamedFrame { line, column, identity, kind, .. } = frame;
            let (name, file) =
                ((*frame.name).into(), frame.file.as_deref().map(|file| files.number(file)));
            let function = Function { name, file, line, column, library: None, identity, kind };
            FrameId(frames.number(Frame {
                function: FunctionId(functions.number(function)),
                category: categories.number(frame.category.into()),
                line: frame.running_line,
                address: None,
            }))
        }));
        let mut ids = vec![FrameId(0); raw.len()];
        for (frame, Sighting { number, first }) in raw {
            let (function, category, address) = match frame {
                RawFrame::Label { name, category } => {
                    (Function { name, ..Function::default() }, categories.number(category), None)
                }
                RawFrame::NoStack => {
                    let (name, kind) = (Function::NO_STACK.into(), FunctionKind::Special);
                    (Function { name, kind, ..Function::default() }, 0, None)
                }
                RawFrame::Address { pid, address } => match memory.locate(pid, address) {
                    Some((library, offset)) => {
                        let name = format!("{}+{offset:#x}", library.name).into();
                        (
                            Function {
                                name,
                                library: Some(libraries.number(library)),
                                ..Function::default()
                            },
                            0,
                            Some(offset),
                        )
                    }
                    None => {
                        losses.add(Loss::UnmappedAddress, first);
                        (
                            Function {
                                name: format!("{address:#x}").into(),
                                ..Function::default()
                            },
                            0,
                            None,
                        )
                    }
                },
            };
            let function = FunctionId(functions.number(function));
            ids[number as usize] =
                FrameId(frames.number(Frame { function, category, line: None, address }));
        }
        let symbols = Self {
            frames: frames.into_list(),
            functions: functions.into_list(),
            categories: categories.into_list(),
            files: files.into_list().into_iter().map(Into::into).collect(),
            libraries: libraries.into_list().into_iter().cloned().collect(),
        };
        (symbols, named_ids, ids)
    }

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
