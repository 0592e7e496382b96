//! Changes to records that are encoded already. Offsets are those of whole records.

use super::{Encoder, EventKind, RecordType, WORD_BYTES};

impl Encoder {
    /// Drops the records from `offset` on.
    #[inline]
    pub fn truncate(&mut self, offset: usize) {
        self.arguments = None;
        self.bytes.truncate(offset);
    }

    /// Appends encoded records.
    #[inline]
    pub fn append(&mut self, records: &[u8]) {
        self.arguments = None;
        self.bytes.extend_from_slice(records);
    }

    /// Puts encoded records before the one at `offset`.
    pub fn insert(&mut self, offset: usize, records: &[u8]) {
        self.append(records);
        self.bytes[offset..].rotate_right(records.len());
    }

    /// Changes the times of the events, logs, scheduler and profiler records from `offset` on.
    /// None of the records there may be a large one.
    pub fn move_times(&mut self, mut offset: usize, moved: impl Fn(u64) -> u64) {
        use RecordType::{Event, Log, Profiler, Scheduler};
        while offset < self.len() {
            let (header, end) = (self.word_at(offset), self.end_of(offset));
            let mut change = |at| self.set_field(at, 0, 63, moved(self.word_at(at)));
            if [Event, Scheduler, Log, Profiler].iter().any(|&kind| header & 0xf == kind as u64) {
                change(offset + WORD_BYTES);
            }
            if is_complete(header) {
                change(end - WORD_BYTES);
            }
            offset = end;
        }
    }

    /// Turns the last record into a begin, if it is a complete event. `offset` is that of any record.
    pub fn reopen_complete(&mut self, mut offset: usize) {
        while self.end_of(offset) < self.len() {
            offset = self.end_of(offset);
        }
        if is_complete(self.word_at(offset)) {
            self.truncate(self.len() - WORD_BYTES);
            self.header_at = offset;
            self.set_field(offset, 16, 19, EventKind::Begin.code_and_tail().0.into());
            self.seal();
        }
    }

    fn end_of(&self, offset: usize) -> usize {
        offset + WORD_BYTES * (self.word_at(offset) >> 4 & 0xfff).max(1) as usize
    }
}

fn is_complete(header: u64) -> bool {
    let (code, _) = EventKind::Complete(0).code_and_tail();
    header & 0xf == RecordType::Event as u64 && header >> 16 & 0xf == code.into()
}
