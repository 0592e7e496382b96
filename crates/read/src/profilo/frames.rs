//! Sampled stacks. Their frames are numbers until the end, since names follow their first use.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use tracemill_engine::Context;
use tracemill_engine::stacks::{
    Category, FrameId, FunctionKind, Library, Listing, Memory, MemoryFact, NamedFrame, Path,
    StackTable,
};
use tracemill_model::{Loss, Losses, Mapping, Offset, Pid};
use tracemill_symbols::{AppCode, DexId, MethodId};

use super::entry::Runtime;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RawFrame {
    /// A method's id is the same in every process.
    Java(i64),
    JavaScript(i64),
    Native(Pid, u64),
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
    module_ids: HashMap<Box<str>, u64>,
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
        let raw = RawFrame::new(pid, runtime, id);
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

    /// Takes `start:end:offset:file`, with numbers in hexadecimal. Other text maps nothing.
    pub(super) fn map(&mut self, pid: Pid, text: &str) {
        let mut fields = text.splitn(4, ':');
        let mut number = || u64::from_str_radix(fields.next()?, 16).ok();
        let (Some(start), Some(end), Some(module_address), Some(file)) =
            (number(), number(), number(), fields.next())
        else {
            return;
        };
        let next_id = self.module_ids.len() as u64;
        let module = *self.module_ids.entry_ref(file).or_insert(next_id);
        let library = Library { name: file.into(), build_id: Box::default() };
        self.memory.learn(MemoryFact::Module(pid, module, library));
        let len = end.saturating_sub(start);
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
        let frames = self.seen.iter().map(|&(raw, at)| {
            let from_app = raw.method().and_then(|method| methods.get(&method));
            let name = from_app.map(|name| name.as_str().into());
            self.describe(raw, name.or_else(|| self.logged_names.get(&raw).cloned()), at, losses)
        });
        Ok(Listing { frames: frames.collect(), stacks: self.stacks, ..Listing::default() })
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
            RawFrame::Native(pid, address) => match self.memory.locate(pid, address) {
                Some((library, offset)) => {
                    frame.file = Some((*library.name).into());
                    (Category::NATIVE, format!("{}+{offset:#x}", library.file_name()))
                }
                None => {
                    losses.add_many(Loss::UnmappedAddress, name.is_none().into(), at);
                    (Category::NATIVE, format!("{address:#x}"))
                }
            },
        };
        NamedFrame { name: name.unwrap_or_else(|| unnamed.into()), ..frame }
    }
}
