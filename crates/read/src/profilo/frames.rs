//! Sampled stacks. Their frames are numbers until the end, since names follow their first use.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use tracemill_engine::Context;
use tracemill_engine::stacks::{
    Category, FrameId, FunctionKind, Library, Listing, Memory, MemoryFact, NamedFrame, Path,
    StackTable,
};
use tracemill_model::{CodeAddress, Loss, Losses, Mapping, Offset, Pid};
use tracemill_symbols::{AppCode, DexId, MethodId};

use super::entry::Runtime;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RawFrame {
    /// A method's id is the same in every process.
    Java(i64),
    JavaScript(i64),
    Native(Pid, u64),
    /// A native frame that is not the innermost.
    Return(Pid, u64),
}

impl RawFrame {
    #[inline(always)]
    fn new(pid: Pid, runtime: Runtime, id: i64) -> Self {
        match runtime {
            Runtime::Java => Self::Java(id),
            Runtime::JavaScript => Self::JavaScript(id),
            Runtime::Native => Self::Native(pid, id as u64),
        }
    }

    /// The frame by which the trace names it.
    fn as_logged(self) -> Self {
        if let Self::Return(pid, address) = self { Self::Native(pid, address) } else { self }
    }

    fn method(self) -> Option<MethodId> {
        let Self::Java(id) = self else { return None };
        Some(MethodId { dex: DexId(id as u32), index: (id >> 32) as u32 })
    }
}

#[derive(Default)]
pub(super) struct Frames {
    ids: HashMap<RawFrame, FrameId>,
    /// By [`FrameId`], each with its first line.
    seen: Vec<(RawFrame, Offset)>,
    stacks: StackTable,
    logged_names: HashMap<RawFrame, Arc<str>>,
    memory: Memory,
    module_ids: HashMap<String, u64>,
}

impl Frames {
    /// The stack of `caller` and the frame on the line at `at`.
    #[inline]
    pub(super) fn call(
        &mut self,
        caller: Path,
        pid: Pid,
        runtime: Runtime,
        id: i64,
        at: Offset,
    ) -> Path {
        self.add(caller, RawFrame::new(pid, runtime, id), at)
    }

    /// The same for a native frame that has called another.
    #[inline]
    pub(super) fn return_to(&mut self, caller: Path, pid: Pid, address: i64, at: Offset) -> Path {
        self.add(caller, RawFrame::Return(pid, address as u64), at)
    }

    #[inline(always)]
    fn add(&mut self, caller: Path, raw: RawFrame, at: Offset) -> Path {
        let frame = *self.ids.entry(raw).or_insert_with(|| {
            self.seen.push((raw, at));
            FrameId(self.seen.len() as u32 - 1)
        });
        self.stacks.child(caller, frame)
    }

    pub(super) fn name(&mut self, pid: Pid, runtime: Runtime, id: i64, name: &str) {
        if !name.is_empty() {
            self.logged_names.entry(RawFrame::new(pid, runtime, id)).or_insert_with(|| name.into());
        }
    }

    /// Takes a pair of a `MAPPING`. Text of another form maps nothing.
    pub(super) fn map(&mut self, pid: Pid, key: &str, text: &str) {
        let Some((file, [start, len, module_address])) = mapping(key, text) else { return };
        let next_id = self.module_ids.len() as u64;
        let module = *self.module_ids.entry_ref(file).or_insert(next_id);
        let library = Library { name: file.into(), build_id: Box::default() };
        self.memory.learn(MemoryFact::Module(pid, module, library));
        self.memory.learn(MemoryFact::Mapping(Mapping { pid, module, start, len, module_address }));
    }

    pub(super) fn named(
        self,
        context: &Context,
        app: &AppCode,
        losses: &mut Losses,
    ) -> Result<Listing, tracemill_symbols::Error> {
        let wanted = BTreeSet::from_iter(self.seen.iter().filter_map(|(raw, _)| raw.method()));
        let methods = app.method_names(&wanted)?;
        if methods.is_empty() && !wanted.is_empty() && !context.symbols.is_empty() {
            context.advise("--symbols names none of the sampled methods; it takes the APK of the very build that was traced");
        }
        let wants_lookup = context.native_symbols && !context.symbols.is_empty();
        let frames = self.seen.iter().map(|&(raw, at)| {
            let from_app = raw.method().and_then(|method| methods.get(&method));
            let name = from_app.map(|name| name.as_str().into());
            let name = name.or_else(|| self.logged_names.get(&raw.as_logged()).cloned());
            let in_binary = (wants_lookup && name.is_none()).then(|| self.in_binary(raw)).flatten();
            in_binary.unwrap_or_else(|| self.describe(raw, name, at, losses))
        });
        Ok(Listing { frames: frames.collect(), stacks: self.stacks, ..Listing::default() })
    }

    /// A native frame, to be looked up.
    fn in_binary(&self, raw: RawFrame) -> Option<NamedFrame> {
        let RawFrame::Native(pid, address) = raw.as_logged() else { return None };
        let (library, value) = self.memory.locate(pid, address)?;
        // The path is the device's. Made relative, it does not lead to this machine's file there.
        let name = library.name.trim_start_matches('/').into();
        let is_return = matches!(raw, RawFrame::Return(..));
        Some(NamedFrame {
            category: Category::NATIVE,
            library: Some(Library { name, build_id: Box::default() }.into()),
            address: Some(CodeAddress { value, is_file_offset: true, is_return }),
            ..NamedFrame::default()
        })
    }

    fn describe(
        &self,
        raw: RawFrame,
        name: Option<Arc<str>>,
        at: Offset,
        losses: &mut Losses,
    ) -> NamedFrame {
        let mut frame = NamedFrame::default();
        let unnamed;
        (frame.category, unnamed) = match raw {
            RawFrame::Java(id) => {
                losses.add_many(Loss::UnnamedFrame, name.is_none().into(), at);
                (Category::JAVA, id.to_string())
            }
            RawFrame::JavaScript(id) => {
                frame.kind = FunctionKind::JavaScript;
                (Category::JAVASCRIPT, id.to_string())
            }
            RawFrame::Native(pid, address) | RawFrame::Return(pid, address) => {
                match self.memory.locate(pid, address) {
                    Some((library, offset)) => {
                        frame.file = Some((*library.name).into());
                        (Category::NATIVE, format!("{}+{offset:#x}", library.file_name()))
                    }
                    None => {
                        losses.add_many(Loss::UnmappedAddress, name.is_none().into(), at);
                        (Category::NATIVE, format!("{address:#x}"))
                    }
                }
            }
        };
        NamedFrame { name: name.unwrap_or_else(|| unnamed.into()), ..frame }
    }
}

/// A mapping's file, and its start, length and offset in that. The key has its fields' initials.
fn mapping<'a>(key: &str, text: &'a str) -> Option<(&'a str, [u64; 3])> {
    let number = |field: Option<&str>| u64::from_str_radix(field?, 16).ok();
    if key == "l:s:u:o:s" {
        // A crash dump's: library, start, UUID, offset and size.
        let mut fields = text.rsplitn(5, ':');
        let [len, offset, _uuid, start, file] = [(); 5].map(|()| fields.next());
        return Some((file?, [number(start)?, number(len)?, number(offset)?]));
    }
    let mut fields = text.splitn(4, ':');
    let [start, end, offset, file] = [(); 4].map(|()| fields.next());
    let start = number(start)?;
    Some((file?, [start, number(end)?.saturating_sub(start), number(offset)?]))
}
