//! Stack samples.

use crate::{NamedStack, Nanos, Thread};

/// A row in a table of stacks. A parent's id is lower than its children's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub u32);

impl StackId {
    /// The empty stack, which is the first of every table.
    pub const EMPTY: Self = Self(0);

    /// Its position in the table.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A sampled call stack.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// When it was taken.
    pub time: Nanos,
    /// Whose stack it is.
    pub thread: Thread,
    /// The stack.
    pub stack: Stack<'a>,
    /// What it stands for.
    pub weight: Weight,
}

/// The frames of a [`Sample`].
#[derive(Clone, Copy, Debug)]
pub enum Stack<'a> {
    /// The sampled instruction, then return addresses. They stay raw until all mappings are known.
    Addresses(&'a [u64]),
    /// Frames that the reader can describe as they come.
    Named(&'a dyn NamedStack),
    /// A row of the table that the reader hands over at the end. A sample of the empty stack counts
    /// toward the whole, and toward no function.
    Listed(StackId),
}

/// The weight of a [`Sample`], in the unit that the reader states at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// This much.
    Fixed(u64),
    /// The time until its thread's next sample, or until sampling ends there.
    UntilNext,
}

/// One of a batch of a thread's samples: its time, its [listed](Stack::Listed) stack and its weight.
pub type ListedSample = (Nanos, StackId, Weight);
