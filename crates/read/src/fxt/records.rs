//! The layout of each record that says something about the traced system.

use tracemill_engine::input::Bytes;
use tracemill_model::{
    Arg, Blob, BlobKind, Branch, Branches, Cpu, Event, EventKind, Log, Loss, Mapping, Module,
    Object, Offset, Payload, Phase, Pid, Record, Sample, Scope, Sink, Stack, Switch, Text,
    ThreadState, Tid, Value, Wakeup, Weight,
};

use super::body::{Args, Body, Decoded};
use super::header::{self, Header, Word};
use super::tables::Tables;
use crate::zircon::{self, weighted};

/// The commonest kind of event in a system trace.
const COMPLETE: u64 = 4;

/// Space for lists, kept from record to record.
#[derive(Clone, Default)]
pub(super) struct Scratch {
    addresses: Vec<u64>,
    branches: Vec<Branch>,
}

/// Whether this is a begin or an end of two words, with no arguments.
#[inline(always)]
pub(super) fn is_bare_slice_end(header: Header) -> bool {
    header.0 & 0x00fe_ffff == header::EVENT | 2 << 4 | 2 << 16
}

/// Decodes the bare begins and ends at the start of `words`, and returns their length. Call traces
/// are little else, and in a loop of their own they take half the instructions. It stops at any
/// fault, and leaves that record to [`event`].
#[inline(never)]
pub(super) fn bare_slice_ends(
    words: &[Word],
    tables: &Tables,
    start: Offset,
    sink: &mut impl Sink,
) -> usize {
    let mut done = 0;
    for &[header, ticks] in words.as_chunks().0 {
        let header = Header::new(header);
        if !is_bare_slice_end(header) {
            break;
        }
        let Some(time) = tables.rate.to_nanos(u64::from_le_bytes(ticks)) else { break };
        let Some(thread) = tables.thread(header.bits(24, 31) as usize) else { break };
        let Some(category) = tables.string(header.bits(32, 47) as usize).map(Text::Table) else {
            break;
        };
        let Some(name) = tables.string(header.bits(48, 63) as usize).map(Text::Table) else {
            break;
        };
        let kind = if header.bits(16, 16) == 0 { EventKind::Begin } else { EventKind::End };
        sink.record(
            start.plus(8 * done),
            Record::Event(Event { kind, time, thread, category, name, args: &[] }),
        );
        done += 2;
    }
    done
}

#[inline(always)]
pub(super) fn event(
    header: Header,
    body: Body<'_>,
    at: Offset,
    sink: &mut impl Sink,
) -> Decoded<()> {
    let string = |first| body.tables.string(header.bits(first, first + 15) as usize);
    let (Some(category), Some(name)) = (string(32), string(48)) else {
        return inline_event(header, body, at, sink);
    };
    // The usual cases get copies of the code in which the kinds of text and of event are known.
    let label = |_: &mut Body<'_>| Ok((Text::Table(category), Text::Table(name)));
    match header.bits(16, 19) {
        COMPLETE => labelled_event(header, COMPLETE, body, at, sink, label),
        kind => labelled_event(header, kind, body, at, sink, label),
    }
}

#[inline(never)]
fn inline_event(header: Header, body: Body<'_>, at: Offset, sink: &mut impl Sink) -> Decoded<()> {
    labelled_event(header, header.bits(16, 19), body, at, sink, |body| {
        Ok((body.text(header.bits(32, 47))?, body.text(header.bits(48, 63))?))
    })
}

#[inline(always)]
fn labelled_event<'a>(
    header: Header,
    kind: u64,
    mut body: Body<'a>,
    at: Offset,
    sink: &mut impl Sink,
    label: impl FnOnce(&mut Body<'a>) -> Decoded<(Text<'a>, Text<'a>)>,
) -> Decoded<()> {
    if kind > 10 {
        return Err(Loss::UnknownRecord);
    }
    let time = body.time()?;
    let thread = body.thread(header.bits(24, 31))?;
    let (category, name) = label(&mut body)?;
    // The end is the last word, unless the record has more than it needs.
    if kind == COMPLETE
        && let Some(&last) = body.words.last()
        && let Some(end) = body.tables.rate.to_nanos(u64::from_le_bytes(last))
        && sink.passes_over(time..end)
        && body.has_plain_args_and_one_word(header.bits(20, 23))
    {
        let kind = EventKind::Complete(end);
        sink.record(at, Record::Event(Event { kind, time, thread, category, name, args: &[] }));
        return Ok(());
    }
    let mut args = Args::new();
    body.args(header.bits(20, 23), &mut args)?;
    let phase = |first: u64| [Phase::Begin, Phase::Step, Phase::End][(kind - first) as usize];
    let kind = match kind {
        // The scope is not in the specification, but Fuchsia's own writer adds it.
        0 => EventKind::Instant(match body.word() {
            Ok(1) => Scope::Process,
            Ok(2) => Scope::Global,
            _ => Scope::Thread,
        }),
        1 => EventKind::Counter(body.word()?),
        2 => EventKind::Begin,
        3 => EventKind::End,
        COMPLETE => EventKind::Complete(body.time()?),
        5..=7 => EventKind::Async(phase(5), body.word()?),
        _ => EventKind::Flow(phase(8), body.word()?),
    };
    sink.record(at, Record::Event(Event { kind, time, thread, category, name, args: &args }));
    Ok(())
}

#[inline(always)]
pub(super) fn scheduler(
    header: Header,
    mut body: Body<'_>,
    at: Offset,
    sink: &mut impl Sink,
) -> Decoded<()> {
    let cpu = Cpu(header.bits(20, 35) as u32);
    let switch = match header.bits(60, 63) {
        0 => legacy_switch(header, body)?,
        1 => {
            let (time, outgoing, incoming) = (body.time()?, Tid(body.word()?), Tid(body.word()?));
            let [outgoing_weight, incoming_weight] =
                scheduler_args(header, body, "outgoing_weight", "incoming_weight")?;
            let (outgoing, incoming) =
                (weighted(outgoing, outgoing_weight), weighted(incoming, incoming_weight));
            Switch { time, cpu, outgoing, state: ThreadState(header.bits(36, 39) as u8), incoming }
        }
        2 => {
            let (time, tid) = (body.time()?, Tid(body.word()?));
            let [weight, waker] = scheduler_args(header, body, "weight", "waker")?;
            let waker = waker.map(|koid| Tid(koid as u64));
            sink.record(
                at,
                Record::Wakeup(Wakeup { time, cpu, woken: weighted(tid, weight), waker }),
            );
            return Ok(());
        }
        _ => return Err(Loss::UnknownRecord),
    };
    sink.record(at, Record::Switch(switch));
    Ok(())
}

/// The first argument of each name, if it is an integer or a koid.
#[inline(always)]
fn scheduler_args(
    header: Header,
    body: Body<'_>,
    first: &str,
    second: &str,
) -> Decoded<[Option<i64>; 2]> {
    const ONE_WORD_I32: u64 = 1 | 1 << 4;
    const TWO_WORD_KOID: u64 = 8 | 2 << 4;
    let is = |word: Word, form: u64, name: &str| {
        let header = Header::new(word);
        let indexed = body.tables.string(header.bits(16, 31) as usize);
        header.bits(0, 15) == form && indexed.is_some_and(|entry| Text::Table(entry).is(name))
    };
    let small = |word: Word| Some(i64::from_le_bytes(word) >> 32);
    // These are the forms that the kernel writes, in half the records of a system trace.
    match (header.bits(16, 19), body.words) {
        (1, &[a]) if is(a, ONE_WORD_I32, first) => Ok([small(a), None]),
        (2, &[a, b]) if is(a, ONE_WORD_I32, first) && is(b, ONE_WORD_I32, second) => {
            Ok([small(a), small(b)])
        }
        (2, &[a, b, koid]) if is(a, ONE_WORD_I32, first) && is(b, TWO_WORD_KOID, second) => {
            Ok([small(a), Some(i64::from_le_bytes(koid))])
        }
        (count, _) => any_scheduler_args(count, body, [first, second]),
    }
}

#[inline(never)]
fn any_scheduler_args(
    count: u64,
    mut body: Body<'_>,
    names: [&str; 2],
) -> Decoded<[Option<i64>; 2]> {
    let (mut values, repairs) = ([None; 2], body.repairs);
    body.for_each_arg(count, |Arg { name, value }| {
        match (
            names.iter().position(|wanted| name.is(wanted)).map(|index| &mut values[index]),
            value,
        ) {
            (Some(slot @ None), Value::Int(value)) => *slot = Some(value),
            (Some(slot @ None), Value::Uint(value) | Value::Koid(value)) => {
                *slot = Some(value as i64)
            }
            _ => repairs.count(Loss::UnknownArgument),
        }
    })?;
    Ok(values)
}

#[inline(always)]
fn legacy_switch(header: Header, mut body: Body<'_>) -> Decoded<Switch> {
    let time = body.time()?;
    let (outgoing, incoming) =
        (body.thread(header.bits(28, 35))?, body.thread(header.bits(36, 43))?);
    let side =
        |thread: tracemill_model::Thread, priority: u64| zircon::legacy(thread, priority as i64);
    Ok(Switch {
        time,
        cpu: Cpu(header.bits(16, 23) as u32),
        outgoing: side(outgoing, header.bits(44, 51)),
        state: ThreadState(header.bits(24, 27) as u8),
        incoming: side(incoming, header.bits(52, 59)),
    })
}

/// All the rarer records.
#[inline(never)]
pub(super) fn other(
    header: Header,
    mut body: Body<'_>,
    at: Offset,
    sink: &mut impl Sink,
    chunk: &Bytes,
    scratch: &mut Scratch,
) -> Decoded<()> {
    let release = |piece: &[u8]| chunk.release(piece);
    let mut args = Args::new();
    let record = match header.kind() {
        header::LOG => Record::Log(Log {
            time: body.time()?,
            thread: body.thread(header.bits(32, 39))?,
            message: body.inline_text(header.bits(16, 30))?,
        }),
        header::PROFILER => profiler(header, body, &mut scratch.addresses)?,
        header::BLOB => blob(header, body, &release, &mut scratch.branches)?,
        header::LARGE if header.bits(36, 39) == 0 => large_blob(header, body, &release, &mut args)?,
        header::USERSPACE_OBJECT => userspace_object(header, body, &mut args)?,
        header::KERNEL_OBJECT => kernel_object(header, body, &mut args)?,
        _ => return Err(Loss::UnknownRecord),
    };
    sink.record(at, record);
    Ok(())
}

fn profiler<'a>(
    header: Header,
    mut body: Body<'a>,
    addresses: &'a mut Vec<u64>,
) -> Decoded<Record<'a>> {
    let kind = header.bits(16, 19);
    if kind > 2 {
        return Err(Loss::UnknownRecord);
    }
    let (time, thread) = (body.time()?, body.thread(header.bits(20, 27))?);
    let (pid, module) = (thread.pid, header.bits(28, 43));
    Ok(match kind {
        0 => Record::Module(Module {
            pid,
            id: module,
            name: body.inline_text(header.bits(44, 51))?,
            build_id: body.bytes(header.bits(52, 59))?,
        }),
        1 => Record::Mapping(Mapping {
            pid,
            module,
            start: body.word()?,
            len: body.word()?,
            module_address: body.word()?,
        }),
        _ => {
            let frames = body.bytes(8 * header.bits(28, 35))?;
            addresses.clear();
            addresses.extend(frames.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
            Record::Sample(Sample {
                time,
                thread,
                stack: Stack::Addresses(addresses),
                weight: Weight::Fixed(1),
            })
        }
    })
}

fn blob<'r, 'a: 'r>(
    header: Header,
    mut body: Body<'a>,
    release: &'r dyn Fn(&[u8]),
    branches: &'r mut Vec<Branch>,
) -> Decoded<Record<'r>> {
    const LAST_BRANCH: u64 = 2;
    const PERFETTO: u64 = 3;

    let (name, bytes) = (body.text(header.bits(16, 31))?, body.bytes(header.bits(32, 46))?);
    let kind = match header.bits(48, 55) {
        LAST_BRANCH => return last_branches(Body { words: bytes.as_chunks().0, ..body }, branches),
        PERFETTO => BlobKind::Perfetto,
        _ => BlobKind::Raw,
    };
    let payload = Payload::new(bytes, release);
    Ok(Record::Blob(Blob { kind, category: Text::EMPTY, name, origin: None, args: &[], payload }))
}

fn last_branches<'a>(mut body: Body<'_>, branches: &'a mut Vec<Branch>) -> Decoded<Record<'a>> {
    let (sizes, time, _address_space) = (Header(body.word()?), body.time()?, body.word()?);
    branches.clear();
    for _ in 0..sizes.bits(16, 31) {
        branches.push(Branch { from: body.word()?, to: body.word()?, info: body.word()? });
    }
    Ok(Record::Branches(Branches { time, cpu: Cpu(sizes.bits(0, 15) as u32), branches }))
}

fn large_blob<'r, 'a: 'r>(
    header: Header,
    mut body: Body<'a>,
    release: &'r dyn Fn(&[u8]),
    args: &'r mut Args<'a>,
) -> Decoded<Record<'r>> {
    let has_origin = match header.bits(40, 43) {
        0 => true,
        1 => false,
        _ => return Err(Loss::UnknownRecord),
    };
    let format = Header(body.word()?);
    let (category, name) = (body.text(format.bits(0, 15))?, body.text(format.bits(16, 31))?);
    let mut origin = None;
    if has_origin {
        origin = Some((body.time()?, body.thread(format.bits(36, 43))?));
        body.args(format.bits(32, 35), args)?;
    }
    let len = body.word()?;
    let payload = Payload::new(body.bytes(len)?, release);
    Ok(Record::Blob(Blob { kind: BlobKind::Raw, category, name, origin, args, payload }))
}

fn userspace_object<'r, 'a: 'r>(
    header: Header,
    mut body: Body<'a>,
    args: &'r mut Args<'a>,
) -> Decoded<Record<'r>> {
    let pointer = body.word()?;
    let pid = match header.bits(16, 23) {
        0 => Pid(body.word()?),
        reference => body.thread(reference)?.pid,
    };
    let name = body.text(header.bits(24, 39))?;
    body.args(header.bits(40, 43), args)?;
    Ok(Record::Object(Object { pid: Some(pid), id: pointer, name, args }))
}

fn kernel_object<'r, 'a: 'r>(
    header: Header,
    mut body: Body<'a>,
    args: &'r mut Args<'a>,
) -> Decoded<Record<'r>> {
    const PROCESS: u64 = 1;
    const THREAD: u64 = 2;

    let (koid, name) = (body.word()?, body.text(header.bits(24, 39))?);
    body.args(header.bits(40, 43), args)?;
    Ok(match header.bits(16, 23) {
        PROCESS => Record::ProcessName(Pid(koid), name),
        THREAD => {
            let owner = args.iter().find_map(|arg| match arg.value {
                Value::Koid(pid) if arg.name.as_str() == "process" => Some(Pid(pid)),
                _ => None,
            });
            Record::ThreadName(owner, Tid(koid), name)
        }
        _ => Record::Object(Object { pid: None, id: koid, name, args }),
    })
}
