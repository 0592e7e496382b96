//! The payloads of the rarer records, both ways. Times and threads are in their entries.

use tracemill_model::{
    Blob, BlobKind, Branch, Branches, Cpu, Log, Mapping, Module, Object, Payload, Pid, Provider,
    ProviderId, Record, Sample, Stack, Thread, Weight,
};

use super::entry::{Entry, Tag, take_word};
use crate::Buffer;
use crate::input::Stashed;
use crate::pack::record::{put_args, take_args, take_text};
use crate::pack::{PADDING, put_row, take_bytes, take_row};

/// The most data of a blob that stays in its row.
pub(super) const LARGEST_INLINE_BLOB: usize = 16 << 10;

fn put_words(payload: &mut Buffer, words: impl IntoIterator<Item = u64>) {
    words.into_iter().for_each(|word| payload.put(word.to_le_bytes()));
}

/// Appends what a record has beside its time and thread. A large blob's data is not part of that.
pub(super) fn put(payload: &mut Buffer, record: Record<'_>) {
    match record {
        Record::Sample(Sample { stack: Stack::Addresses(addresses), .. }) => {
            put_words(payload, addresses.iter().copied())
        }
        Record::Log(log) => payload.put(log.message.as_str()),
        Record::Branches(Branches { cpu, branches, .. }) => {
            put_words(payload, [cpu.0.into()]);
            put_words(
                payload,
                branches.iter().flat_map(|branch| [branch.from, branch.to, branch.info]),
            );
        }
        Record::Blob(Blob { kind, category, name, origin, args, payload: data }) => {
            let (category, name) = (category.as_str(), name.as_str());
            let about = u64::from(kind == BlobKind::Perfetto) | u64::from(origin.is_some()) << 1;
            put_row(payload, [about, category.len() as u64, name.len() as u64, data.size() as u64]);
            payload.put(category);
            payload.put(name);
            if data.size() <= LARGEST_INLINE_BLOB {
                data.for_each_piece(LARGEST_INLINE_BLOB, |piece| payload.put(piece));
            }
            put_args(payload, args);
        }
        Record::Module(Module { pid, id, name, build_id }) => {
            put_row(payload, [pid.0, id, name.as_str().len() as u64]);
            payload.put(name.as_str());
            payload.put(build_id);
        }
        Record::Mapping(Mapping { pid, module, start, len, module_address }) => {
            put_row(payload, [pid.0, module, start, len, module_address]);
        }
        Record::Object(Object { pid, id, name, args }) => {
            put_row(
                payload,
                [pid.is_some().into(), pid.unwrap_or_default().0, id, name.as_str().len() as u64],
            );
            payload.put(name.as_str());
            put_args(payload, args);
        }
        Record::Overflow(Provider { id, name }) => {
            put_row(payload, [id.0.into()]);
            payload.put(name);
        }
        _ => unreachable!("other records have entries of their own"),
    }
}

/// What turns a payload back into its record.
pub(super) struct Setting<'a> {
    pub(super) thread: Thread,
    /// That of a sample.
    pub(super) weight: u64,
    pub(super) pid: &'a dyn Fn(Pid) -> Pid,
    pub(super) cpu: &'a dyn Fn(Cpu) -> Cpu,
    pub(super) stashed: &'a Stashed,
}

/// Lends the record of an entry. Its payload is `padded`, with [`PADDING`] after it.
pub(super) fn lend(
    entry: &Entry,
    mut padded: &[u8],
    setting: Setting<'_>,
    take: &mut dyn FnMut(Record<'_>),
) {
    let (Setting { thread, weight, pid, cpu, stashed }, time) = (setting, entry.time);
    let (bytes, mut args) = (&mut padded, Vec::new());
    let left = |bytes: &[u8]| bytes.len() - PADDING.len();
    let words = |bytes: &mut &[u8]| Vec::from_iter((0..left(bytes) / 8).map(|_| take_word(bytes)));
    match entry.tag {
        Tag::Addresses => {
            let stack = Stack::Addresses(&words(bytes));
            take(Record::Sample(Sample { time, thread, stack, weight: Weight::Fixed(weight) }));
        }
        Tag::Log => take(Record::Log(Log {
            time,
            thread,
            message: take_text(bytes, left(bytes) as u64).into(),
        })),
        Tag::Branches => {
            let (cpu, words) = (cpu(Cpu(take_word(bytes) as u32)), words(bytes));
            let branches =
                words.as_chunks().0.iter().map(|&[from, to, info]| Branch { from, to, info });
            take(Record::Branches(Branches { time, cpu, branches: &Vec::from_iter(branches) }));
        }
        Tag::Blob => {
            let [about, category, name, size] = take_row(bytes);
            let (category, name) =
                (take_text(bytes, category).into(), take_text(bytes, name).into());
            let inline = (size <= LARGEST_INLINE_BLOB as u64).then(|| take_bytes(bytes, size));
            take_args(bytes, left(bytes), &mut args);
            let kind = if about & 1 == 0 { BlobKind::Raw } else { BlobKind::Perfetto };
            let origin = (about & 2 != 0).then_some((time, thread));
            let mut give = |payload: Payload<'_>| {
                take(Record::Blob(Blob { kind, category, name, origin, args: &args, payload }))
            };
            match inline {
                Some(data) => give(Payload::new(data, &|_| {})),
                None => stashed.lend(entry.word, size, give),
            }
        }
        Tag::Module => {
            let [owner, id, name] = take_row(bytes);
            let name = take_text(bytes, name).into();
            take(Record::Module(Module {
                pid: pid(Pid(owner)),
                id,
                name,
                build_id: &bytes[..left(bytes)],
            }));
        }
        Tag::Mapping => {
            let [owner, module, start, len, module_address] = take_row(bytes);
            take(Record::Mapping(Mapping {
                pid: pid(Pid(owner)),
                module,
                start,
                len,
                module_address,
            }));
        }
        Tag::Object => {
            let [has_owner, owner, id, name] = take_row(bytes);
            let name = take_text(bytes, name).into();
            take_args(bytes, left(bytes), &mut args);
            take(Record::Object(Object {
                pid: (has_owner != 0).then(|| pid(Pid(owner))),
                id,
                name,
                args: &args,
            }));
        }
        _ => {
            let [id] = take_row(bytes);
            take(Record::Overflow(Provider {
                id: ProviderId(id as u32),
                name: take_text(bytes, left(bytes) as u64),
            }));
        }
    }
}
