//! Arguments, which are encoded as they are read and pass through the sort in that form.
//!
//! Their names are numbered in file order. A long text is known by a hash of its content, so that
//! workers agree on its id without waiting for each other.

use std::hash::BuildHasher;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::quality::FixedState;
use hashbrown::{HashMap, HashSet, HashTable};
use parking_lot::RwLock;
use tracemill_engine::Buffer;
use tracemill_model::{Arg, Fingerprint, Text, Value};

use super::nested;
use super::packets::{Sequence, put_entry};
use super::schema::{annotation, event, interned};
use super::wire::{self, Content};
use crate::protobuf::Protobuf;

/// Later names are spelled out. Each new one makes a worker wait for its turn.
const MOST_NAMES: usize = 4096;
const LONGEST_NAME: usize = 256;
/// A shorter text takes less room than its id and its entry.
const SHORTEST_INTERNED: usize = 16;
/// Past this many, texts are written again when they next occur.
const MOST_REMEMBERED: usize = 200_000;

/// The interned names of arguments.
#[derive(Default)]
pub(super) struct ArgNames(RwLock<HashMap<String, u32>>);

impl ArgNames {
    fn iid(&self, name: &str, wait_for_turn: impl FnOnce()) -> Option<u32> {
        let (known, count) = {
            let names = self.0.read();
            (names.get(name).copied(), names.len())
        };
        if known.is_some() || count == MOST_NAMES || name.len() > LONGEST_NAME {
            return known;
        }
        wait_for_turn();
        let mut names = self.0.write();
        let count = names.len();
        if count < MOST_NAMES {
            names.entry_ref(name).or_insert(count as u32 + 1);
        }
        names.get(name).copied()
    }

    pub(super) fn into_list(self) -> NameList {
        let mut names = Vec::from_iter(self.0.into_inner());
        names.sort_unstable_by_key(|&(_, iid)| iid);
        NameList(names.into_iter().map(|(name, _)| name).collect())
    }
}

/// [`ArgNames`], once all are known.
pub(super) struct NameList(Vec<String>);

impl NameList {
    pub(super) fn declare(&self, out: &mut Buffer) {
        Sequence::EVENTS.intern(out, |out| {
            for (iid, name) in (1..).zip(&self.0) {
                put_entry(out, interned::ANNOTATION_NAMES, iid, name.as_bytes());
            }
        });
    }

    /// Appends the annotations of a slice's end. One that its begin has too, with another value,
    /// would replace that, and so is renamed.
    #[inline(never)]
    pub(super) fn put_end_annotations(&self, out: &mut Buffer, begin: &[u8], end: &[u8]) {
        if begin.is_empty() {
            return out.put(end);
        }
        let known: HashMap<_, _> =
            annotations(begin).map(|(name, value)| (name.whole, value)).collect();
        for (name, value) in annotations(end) {
            let known = known.get(name.whole).copied();
            if known == Some(value) {
                continue;
            }
            out.message(event::ANNOTATIONS, |out| {
                let renamed = |name: &[u8]| [name, b" (end)"].concat();
                match known.map(|_| name.content) {
                    Some(Content::Number(iid)) => {
                        out.bytes(annotation::NAME, renamed(self.0[iid as usize - 1].as_bytes()))
                    }
                    Some(Content::Bytes(name)) => out.bytes(annotation::NAME, renamed(name)),
                    _ => out.put(name.whole),
                }
                out.put(value);
            });
        }
    }
}

/// The name's field and the value's, of each annotation among an event's fields.
fn annotations(fields: &[u8]) -> impl Iterator<Item = (wire::Encoded<'_>, &[u8])> {
    wire::fields(fields).filter_map(|found| {
        let Content::Bytes(annotation) = found.content else { return None };
        let name = wire::first(annotation).ok()?;
        Some((name, &annotation[name.whole.len()..]))
    })
}

/// The long texts that a piece refers to.
#[derive(Default)]
pub(super) struct Texts {
    entries: Vec<(u64, Range<usize>)>,
    bytes: Buffer,
}

impl Texts {
    #[inline(always)]
    fn add(&mut self, text: &[u8]) -> u64 {
        // Nine bytes as a varint, and never zero.
        let iid = FixedState::default().hash_one(text) >> 1 | 1 << 62;
        self.entries.push((iid, self.bytes.end()..self.bytes.end() + text.len()));
        self.bytes.put(text);
        iid
    }

    #[inline(always)]
    pub(super) fn size(&self) -> usize {
        self.bytes.end()
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.bytes.truncate(0);
    }

    /// Writes those that are not among the `declared`.
    pub(super) fn declare(&self, declared: &mut HashSet<u64>, out: &mut Buffer) {
        if declared.len() > MOST_REMEMBERED {
            declared.clear();
        }
        Sequence::EVENTS.intern(out, |out| {
            for (iid, text) in self.entries.iter().filter(|(iid, _)| declared.insert(*iid)) {
                put_entry(out, interned::ANNOTATION_STRINGS, *iid, &self.bytes[text.clone()]);
            }
        });
    }
}

/// One worker's encoder.
pub(super) struct Annotator<'a> {
    names: &'a ArgNames,
    known: HashTable<(Fingerprint, u32)>,
    encoded: Buffer,
}

impl<'a> Annotator<'a> {
    pub(super) fn new(names: &'a ArgNames) -> Self {
        Self { names, known: HashTable::new(), encoded: Buffer::default() }
    }

    /// The arguments as fields of an event.
    #[inline(never)]
    pub(super) fn encode(
        &mut self,
        args: &[Arg<'_>],
        texts: &mut Texts,
        wait_for_turn: &dyn Fn(),
    ) -> &[u8] {
        self.encoded.truncate(0);
        for &Arg { name, value } in args {
            let key = name.fingerprint();
            let iid = match self.known.find(key.0, |known| known.0 == key) {
                Some(&(_, iid)) => Some(iid),
                None => self.learn(name, wait_for_turn),
            };
            let out = &mut self.encoded;
            let open = out.open(event::ANNOTATIONS);
            match iid {
                Some(iid) => out.uint(annotation::NAME_IID, iid.into()),
                None => out.bytes(annotation::NAME, name.as_str()),
            }
            put_value(out, value, texts);
            out.close(open);
        }
        &self.encoded
    }

    #[cold]
    fn learn(&mut self, name: Text<'_>, wait_for_turn: &dyn Fn()) -> Option<u32> {
        let (key, iid) = (name.fingerprint(), self.names.iid(name.as_str(), wait_for_turn)?);
        self.known.insert_unique(key.0, (key, iid), |known| known.0.0);
        Some(iid)
    }
}

#[inline(always)]
pub(super) fn put_value(out: &mut Buffer, value: Value<'_>, texts: &mut Texts) {
    match value {
        // Perfetto has no annotation for it.
        Value::Null => out.bytes(annotation::STRING, "null"),
        Value::Bool(value) => out.uint(annotation::BOOL, value.into()),
        Value::Int(value) => out.int(annotation::INT, value),
        // Perfetto would show it as negative.
        Value::Uint(value) | Value::Koid(value) if value > i64::MAX as u64 => {
            out.bytes(annotation::STRING, value.to_string())
        }
        Value::Uint(value) | Value::Koid(value) => out.uint(annotation::UINT, value),
        Value::Float(value) => out.double(annotation::DOUBLE, value),
        Value::Pointer(value) => out.uint(annotation::POINTER, value),
        Value::Text(text) => put_text(out, text.as_str(), texts),
        Value::Bytes(bytes) => put_text(out, &BASE64_STANDARD.encode(bytes), texts),
        Value::Json(mut json) => nested::put(out, &mut json, 0, texts),
    }
}

#[inline(always)]
fn put_text(out: &mut Buffer, text: &str, texts: &mut Texts) {
    if text.len() < SHORTEST_INTERNED {
        out.bytes(annotation::STRING, text);
    } else {
        out.uint(annotation::STRING_IID, texts.add(text.as_bytes()));
    }
}
