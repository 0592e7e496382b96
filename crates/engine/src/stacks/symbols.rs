//! What frames are called, once all of the trace is known.

use std::hash::Hash;

use hashbrown::HashMap;
use tracemill_model::{Loss, Losses};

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
    /// Resolves `raw`, which is sorted, and returns with it the frame for each raw number.
    pub(super) fn resolve(
        raw: Vec<(RawFrame, Sighting)>,
        memory: &Memory,
        losses: &mut Losses,
    ) -> (Self, Vec<FrameId>) {
        let (mut frames, mut functions) = (Numbering::new(), Numbering::new());
        let (mut categories, mut libraries) = (Numbering::new(), Numbering::new());
        categories.number(Box::<str>::default());
        let mut ids = vec![FrameId(0); raw.len()];
        for (frame, Sighting { number, first }) in raw {
            let (function, category, address) = match frame {
                RawFrame::Label { name, category } => {
                    (Function { name, ..Function::default() }, categories.number(category), None)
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
            files: Vec::new(),
            libraries: libraries.into_list().into_iter().cloned().collect(),
        };
        (symbols, ids)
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
