//! The frames of sampled stacks, as readers describe them.

use std::sync::Arc;

use crate::Fingerprint;

/// A group of sampled frames that viewers draw in one colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Category {
    /// Its name, or empty for none.
    pub name: &'static str,
    /// One of the Firefox Profiler's colours.
    pub colour: &'static str,
}

impl Category {
    /// No category.
    pub const NONE: Self = Self::new("", "");
    /// JavaScript code.
    pub const JAVASCRIPT: Self = Self::new("JavaScript", "yellow");
    /// Ruby code.
    pub const RUBY: Self = Self::new("Ruby", "red");
    /// Java code.
    pub const JAVA: Self = Self::new("Java", "green");
    /// Machine code, beside that of a runtime.
    pub const NATIVE: Self = Self::new("Native", "blue");
    /// A program's machine code, beside the kernel's.
    pub const USER: Self = Self::new("User", "yellow");
    /// The kernel's code.
    pub const KERNEL: Self = Self::new("Kernel", "orange");
    /// Garbage collection.
    pub const GC: Self = Self::new("GC", "orange");
    /// Waiting for work. Viewers can leave it out.
    pub const IDLE: Self = Self::new("Idle", "transparent");

    /// Pairs a name and a colour.
    pub const fn new(name: &'static str, colour: &'static str) -> Self {
        Self { name, colour }
    }
}

/// The sorts of function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FunctionKind {
    /// Any other.
    #[default]
    Plain,
    /// One written in JavaScript.
    JavaScript,
    /// No code, but a state of the runtime, such as `(idle)`.
    Special,
    /// Code that a runtime made and named. That name gives its category.
    Jit,
    /// The thread's name at the time, as a stack's root. Only folded stacks keep it.
    Command,
}

/// A binary.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Library {
    /// Its name or path.
    pub name: Box<str>,
    /// Its build id, perhaps empty.
    pub build_id: Box<[u8]>,
}

impl Library {
    /// Ends the name of a replaced binary, so that no search finds its successor by name.
    const REPLACED: &str = " (replaced)";

    /// A binary of an unknown build, whose `path` another file took during the recording.
    pub fn replaced(path: &str) -> Self {
        Self { name: [path, Self::REPLACED].concat().into(), build_id: Box::default() }
    }

    /// Whether it is one of [`Self::replaced`].
    pub fn is_replaced(&self) -> bool {
        self.build_id.is_empty() && self.name.ends_with(Self::REPLACED)
    }

    /// Its name without folders.
    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

/// A place in a [`Library`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeAddress {
    /// The place, as it was recorded.
    pub value: u64,
    /// Whether that is an offset in the file, and not the binary's own address.
    pub is_file_offset: bool,
    /// Whether a call returns there. The call itself is then just before it.
    pub is_return: bool,
}

/// A place in a function. Frames that differ only in what is running, `category` or `is_inlined`
/// are one function.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamedFrame {
    /// The function's name. It is not used if there is an `address`.
    pub name: Arc<str>,
    /// Its source file.
    pub file: Option<Arc<str>>,
    /// The line of its definition, from 1.
    pub line: Option<u32>,
    /// The column of its definition, from 1.
    pub column: Option<u32>,
    /// Tells apart functions that look alike, as a script's id does.
    pub identity: u64,
    /// What sort of function it is.
    pub kind: FunctionKind,
    /// Its category.
    pub category: Category,
    /// The line being run, from 1.
    pub running_line: Option<u32>,
    /// The file of that line, if the function's own is not known. The first such stands in for that.
    pub running_file: Option<Arc<str>>,
    /// Whether the compiler put it inside its caller.
    pub is_inlined: bool,
    /// The binary that it is in.
    pub library: Option<Arc<Library>>,
    /// A place in that, whose name is to be looked up when the trace has been read.
    pub address: Option<CodeAddress>,
}

/// A stack whose frames are made only if they are new.
pub trait NamedStack {
    /// Equal only for stacks of equal frames.
    fn key(&self) -> Fingerprint;

    /// Gives each frame, the root first: a key that is equal only for equal frames, and the means to
    /// make it. Whether it is called depends on what a worker has met, so it must count nothing.
    fn for_each_frame(&self, take: &mut dyn FnMut(Fingerprint, &dyn Fn() -> NamedFrame));
}

impl std::fmt::Debug for dyn NamedStack + '_ {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut list = f.debug_list();
        self.for_each_frame(&mut |_, make| _ = list.entry(&make()));
        list.finish()
    }
}
