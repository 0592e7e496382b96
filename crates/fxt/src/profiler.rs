//! Stack samples, and the modules that explain their addresses.

use std::ops::Range;

use super::{Encoder, RecordType, ThreadRef, field};

impl Encoder {
    /// Declares a module of `thread`'s process.
    pub fn module(
        &mut self,
        time: u64,
        thread: impl Into<ThreadRef>,
        module_id: u16,
        name: impl AsRef<[u8]>,
        build_id: &[u8],
    ) -> &mut Self {
        let name = name.as_ref();
        let fields = field(28, 43, module_id)
            | field(44, 51, name.len() as u64)
            | field(52, 59, build_id.len() as u64);
        self.profiler(0, fields, time, thread.into()).padded(name).padded(build_id).seal()
    }

    /// Maps part of a module at `addresses`. `flags` are ELF's: 1 execute, 2 write, 4 read.
    pub fn mapping(
        &mut self,
        time: u64,
        thread: impl Into<ThreadRef>,
        module_id: u16,
        flags: u8,
        addresses: Range<u64>,
        module_relative_address: u64,
    ) -> &mut Self {
        self.profiler(1, field(28, 43, module_id) | field(44, 46, flags), time, thread.into());
        self.word(addresses.start).word(addresses.end.wrapping_sub(addresses.start));
        self.word(module_relative_address).seal()
    }

    /// A stack sample, leaf first.
    pub fn backtrace(
        &mut self,
        time: u64,
        thread: impl Into<ThreadRef>,
        frames: &[u64],
    ) -> &mut Self {
        self.profiler(2, field(28, 35, frames.len() as u64), time, thread.into());
        self.bytes.extend(frames.iter().flat_map(|frame| frame.to_le_bytes()));
        self.seal()
    }

    fn profiler(&mut self, subtype: u8, fields: u64, time: u64, thread: ThreadRef) -> &mut Self {
        let fields = fields | field(16, 19, subtype) | field(20, 27, thread.header_bits());
        self.header(RecordType::Profiler, fields).word(time).inline_thread(thread)
    }
}
