//! The tables of sampled stacks, their frames and their binaries, written as they are first needed.

use tracemill_engine::Buffer;
use tracemill_engine::stacks::{FrameId, Function, Gathered, StackId};

use super::packets::{Seen, put_entry};
use super::schema::{callstack, entry, frame, interned, mapping};
use crate::protobuf::Protobuf;

/// In each table, this stands for no stack, function or binary. The others' ids follow.
const NONE: u64 = 1;

fn iid(index: u32) -> u64 {
    NONE + 1 + u64::from(index)
}

#[inline(always)]
pub(super) fn callstack_iid(stack: StackId) -> u64 {
    NONE + u64::from(stack.0)
}

#[derive(Default)]
pub(super) struct Callstacks {
    stacks: Seen,
    frames: Seen,
    functions: Seen,
    files: Seen,
    mappings: Seen,
    path: Vec<FrameId>,
}

impl Callstacks {
    /// Writes the entries for a sample with no frames, which Perfetto would leave out of its totals.
    pub(super) fn declare_empty(&mut self, out: &mut Buffer) {
        self.stacks.insert(StackId::EMPTY.index());
        put_entry(out, interned::FUNCTION_NAMES, NONE, Function::NO_STACK);
        out.message(interned::MAPPINGS, |out| out.uint(entry::IID, NONE));
        out.message(interned::FRAMES, |out| {
            for field in [entry::IID, frame::FUNCTION_NAME_IID, frame::MAPPING_IID] {
                out.uint(field, NONE);
            }
        });
        put_callstack(out, StackId::EMPTY, [NONE]);
    }

    /// Writes the entries that `stack` still lacks.
    #[inline(always)]
    pub(super) fn declare(&mut self, stack: StackId, gathered: &Gathered<'_>, out: &mut Buffer) {
        if self.stacks.insert(stack.index()) {
            self.put_stack(stack, gathered, out);
        }
    }

    #[inline(never)]
    fn put_stack(&mut self, stack: StackId, gathered: &Gathered<'_>, out: &mut Buffer) {
        self.path.clear();
        let mut rest = stack;
        while rest != StackId::EMPTY {
            let frame = gathered.sampled().frame(rest);
            if self.frames.insert(frame.0 as usize) {
                self.put_frame(frame, gathered, out);
            }
            self.path.push(frame);
            rest = gathered.sampled().parent(rest);
        }
        put_callstack(out, stack, self.path.iter().rev().map(|frame| iid(frame.0)));
    }

    fn put_frame(&mut self, id: FrameId, gathered: &Gathered<'_>, out: &mut Buffer) {
        let symbols = &gathered.symbols;
        let place = symbols.frames[id.0 as usize];
        let function = symbols.function(place.function);
        if self.functions.insert(place.function.0 as usize) {
            let name = function.name.as_bytes();
            put_entry(out, interned::FUNCTION_NAMES, iid(place.function.0), name);
        }
        let (file, line) = (place.file.or(function.file), place.line.or(function.line));
        if let Some(file) = file.filter(|&file| self.files.insert(file as usize)) {
            put_entry(out, interned::SOURCE_PATHS, iid(file), &*symbols.files[file as usize]);
        }
        let mapping = self.mapping(function, gathered, out);
        out.message(interned::FRAMES, |out| {
            out.uint(entry::IID, iid(id.0));
            out.uint(frame::FUNCTION_NAME_IID, iid(place.function.0));
            out.uint(frame::MAPPING_IID, mapping);
            out.uint(frame::REL_PC, place.address.unwrap_or(0));
            file.into_iter().for_each(|file| out.uint(frame::SOURCE_PATH_IID, iid(file)));
            line.into_iter().for_each(|line| out.uint(frame::LINE, line.into()));
        });
    }

    /// Perfetto tells functions of one name apart by this: their binary, or else their source file.
    fn mapping(&mut self, function: &Function, gathered: &Gathered<'_>, out: &mut Buffer) -> u64 {
        let symbols = &gathered.symbols;
        let (index, path, build_id) = match (function.library, function.file) {
            (Some(index), _) => {
                let library = &symbols.libraries[index as usize];
                (index, &*library.name, &*library.build_id)
            }
            (None, Some(file)) => {
                (symbols.libraries.len() as u32 + file, &*symbols.files[file as usize], &[][..])
            }
            (None, None) => return NONE,
        };
        if self.mappings.insert(index as usize) {
            // Perfetto puts a slash in front.
            put_entry(out, interned::MAPPING_PATHS, iid(index), path.trim_start_matches('/'));
            put_entry(out, interned::BUILD_IDS, iid(index), build_id);
            out.message(interned::MAPPINGS, |out| {
                for field in [entry::IID, mapping::BUILD_ID, mapping::PATH_IIDS] {
                    out.uint(field, iid(index));
                }
            });
        }
        iid(index)
    }
}

/// The root comes first.
fn put_callstack(out: &mut Buffer, stack: StackId, frames: impl IntoIterator<Item = u64>) {
    out.message(interned::CALLSTACKS, |out| {
        out.uint(entry::IID, callstack_iid(stack));
        frames.into_iter().for_each(|frame| out.uint(callstack::FRAME_IIDS, frame));
    });
}
