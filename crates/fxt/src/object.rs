//! Records that name objects or carry opaque bytes.

use super::{Encoder, RecordType, StringRef, ThreadRef, Value, WORD_BYTES, field};

/// The type of a kernel object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectType(pub u8);

impl ObjectType {
    /// No type in particular.
    pub const NONE: Self = Self(0);
    /// A process.
    pub const PROCESS: Self = Self(1);
    /// A thread, whose owner is its koid argument `process`.
    pub const THREAD: Self = Self(2);
}

/// What a blob holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlobKind(pub u8);

impl BlobKind {
    /// Untyped bytes.
    pub const RAW: Self = Self(1);
    /// A cpu's last-branch records.
    pub const LAST_BRANCH: Self = Self(2);
    /// Part of a Perfetto protobuf stream.
    pub const PERFETTO: Self = Self(3);
}

impl Encoder {
    /// Names a kernel object. Takes arguments.
    pub fn kernel_object<'a>(
        &mut self,
        object_type: ObjectType,
        koid: u64,
        name: impl Into<StringRef<'a>>,
    ) -> &mut Self {
        let name = name.into();
        let fields = field(16, 23, object_type.0) | field(24, 39, name.header_bits());
        self.header(RecordType::KernelObject, fields).word(koid).inline_string(name);
        self.argument_list(0, 40).seal()
    }

    /// Short for a process object.
    pub fn process_name<'a>(&mut self, pid: u64, name: impl Into<StringRef<'a>>) -> &mut Self {
        self.kernel_object(ObjectType::PROCESS, pid, name)
    }

    /// Short for a thread object with its `process` argument.
    pub fn thread_name<'a>(
        &mut self,
        pid: u64,
        tid: u64,
        name: impl Into<StringRef<'a>>,
    ) -> &mut Self {
        self.kernel_object(ObjectType::THREAD, tid, name).arg("process", Value::Koid(pid))
    }

    /// Names an address in `owner`'s process. An inline owner writes only its pid. Takes arguments.
    pub fn userspace_object<'a>(
        &mut self,
        pointer: u64,
        owner: impl Into<ThreadRef>,
        name: impl Into<StringRef<'a>>,
    ) -> &mut Self {
        let (owner, name) = (owner.into(), name.into());
        let fields = field(16, 23, owner.header_bits()) | field(24, 39, name.header_bits());
        self.header(RecordType::UserspaceObject, fields).word(pointer);
        if let ThreadRef::Inline { pid, .. } = owner {
            self.word(pid);
        }
        self.inline_string(name).argument_list(0, 40).seal()
    }

    /// A blob that fits an ordinary record.
    pub fn blob<'a>(
        &mut self,
        kind: BlobKind,
        name: impl Into<StringRef<'a>>,
        payload: &[u8],
    ) -> &mut Self {
        let name = name.into();
        let fields = field(16, 31, name.header_bits())
            | field(32, 46, payload.len() as u64)
            | field(48, 55, kind.0);
        self.header(RecordType::Blob, fields).inline_string(name).padded(payload).seal()
    }

    /// A large blob of format 0, which has a time and a thread. Takes arguments.
    pub fn large_blob_event<'a>(
        &mut self,
        time: u64,
        thread: impl Into<ThreadRef>,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
        payload: &[u8],
    ) -> &mut Self {
        let thread = thread.into();
        self.large_blob_start(0, field(36, 43, thread.header_bits()), category.into(), name.into());
        self.word(time).inline_thread(thread).argument_list(1, 32);
        self.word(payload.len() as u64).padded(payload).seal()
    }

    /// A large blob of format 1, which has only a category and a name.
    pub fn large_blob_attachment<'a>(
        &mut self,
        category: impl Into<StringRef<'a>>,
        name: impl Into<StringRef<'a>>,
        payload: &[u8],
    ) -> &mut Self {
        self.large_blob_start(1, 0, category.into(), name.into());
        self.word(payload.len() as u64).padded(payload).seal()
    }

    /// Sizes the latest record, a large blob with an empty payload, for `len` bytes that are to come
    /// through [`payload`](Self::payload). The buffer may be emptied in between.
    pub fn announce_payload(&mut self, len: usize) -> &mut Self {
        self.arguments = None;
        self.set_field(self.len() - WORD_BYTES, 0, 63, len as u64);
        self.set_size(self.len() - self.header_at + len)
    }

    /// Part of an announced payload. All but the last must be whole words.
    pub fn payload(&mut self, bytes: &[u8]) -> &mut Self {
        self.padded(bytes)
    }

    fn large_blob_start(&mut self, format: u8, fields: u64, category: StringRef, name: StringRef) {
        self.header(RecordType::Large, field(40, 43, format))
            .word(fields | field(0, 15, category.header_bits()) | field(16, 31, name.header_bits()))
            .inline_string(category)
            .inline_string(name);
    }
}
