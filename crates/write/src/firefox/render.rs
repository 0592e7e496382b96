//! Turns cells into text, or into the binary arrays of JSLB.

use tracemill_engine::pack::{put_cells, take_cells};
use tracemill_engine::pipeline::{self, Outbox, Piece};
use tracemill_engine::{Buffer, Context, Result, Room, Stage};
use tracemill_model::{Nanos, ThreadState};

use super::columns::DataForm;
use super::document::Profile;
use super::plan::{Cells, Form};
use super::tasks::{Task, Tasks};
use super::times;
use crate::json::{Clock, Numbers, Snippet};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Container {
    Json,
    Jslb,
}

/// How an array is stored, by JSLB's number for it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    I32 = 4,
    F64 = 7,
    Json = 10,
}

impl Container {
    /// Version 70 takes binary arrays in only a few columns.
    fn storage(self, form: Option<Form>) -> Storage {
        match (self, form) {
            (Self::Jslb, Some(Form::Integer32)) => Storage::I32,
            (Self::Jslb, Some(Form::Time | Form::Moment)) => Storage::F64,
            _ => Storage::Json,
        }
    }
}

#[derive(Default)]
pub(super) struct Rendered {
    pub(super) bytes: Buffer,
    /// Where arrays start, and, with no storage, where they end.
    pub(super) cuts: Vec<(usize, Option<Storage>)>,
}

impl Piece for Rendered {
    #[inline]
    fn size(&self) -> usize {
        self.bytes.end()
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.cuts.clear();
    }
}

/// Renders the whole document in parallel, and gives it to `emit` in order.
pub(super) fn run(
    context: &Context,
    profile: &Profile<'_>,
    container: Container,
    emit: impl FnMut(&mut Rendered) -> Result<()> + Send,
) -> Result<()> {
    let (mut tasks, total) =
        (Tasks::new(profile.plans(), profile.columns)?, profile.columns.size());
    let next_job = || {
        context.progress(Stage::Finishing, tasks.done, Some(total));
        tasks.next_job()
    };
    let work = |job: Vec<Task<'_>>, out: &mut Outbox<'_, Rendered>| {
        job.into_iter().for_each(|task| render(task, profile, container, out));
        Ok(())
    };
    pipeline::run(context, next_job, || work, emit)
}

fn render(
    task: Task<'_>,
    profile: &Profile<'_>,
    container: Container,
    out: &mut Outbox<'_, Rendered>,
) {
    let Rendered { bytes, cuts } = &mut out.piece;
    match task {
        Task::Text(text) => bytes.put(text),
        Task::Open(form) => {
            let storage = container.storage(form);
            cuts.push((bytes.end(), Some(storage)));
            bytes.put(if storage == Storage::Json { "[" } else { "" });
        }
        Task::Close(form) => {
            bytes.put(if container.storage(form) == Storage::Json { "]" } else { "" });
            cuts.push((bytes.end(), None));
        }
        Task::Frame(frame, form, first) => {
            put_frame(bytes, &frame, form, first, profile, container)
        }
        Task::Rows(cells, rows, first) => match &*cells {
            Cells::Computed(_, form, value) => {
                let mut frame = Buffer::default();
                put_cells(&mut frame, rows.map(value).collect::<Vec<_>>().into_iter());
                put_frame(bytes, &frame, *form, first, profile, container);
            }
            Cells::Written(_, write) => {
                for row in rows.clone() {
                    out.piece.bytes.put(if first && row == rows.start { "" } else { "," });
                    write(row, &mut out.piece.bytes);
                    out.send_if_full();
                }
            }
            Cells::Taped(..) => unreachable!("taped cells come as frames"),
        },
    }
    out.send_if_full();
}

#[inline(never)]
fn put_frame(
    bytes: &mut Buffer,
    frame: &[u8],
    form: Form,
    first: bool,
    profile: &Profile<'_>,
    container: Container,
) {
    match (container.storage(Some(form)), form) {
        (Storage::I32, _) => {
            return take_cells(frame).for_each(|value| bytes.put((value as i32).to_le_bytes()));
        }
        (Storage::F64, Form::Time) => {
            return times::for_each(frame, |time| bytes.put((time as f64 / 1e6).to_le_bytes()));
        }
        (Storage::F64, _) => {
            return take_cells(frame).for_each(|time| bytes.put((time as f64 / 1e6).to_le_bytes()));
        }
        (Storage::Json, _) => {}
    }
    // Every value is followed by a comma, and the last is taken back.
    bytes.put(if first { "" } else { "," });
    match form {
        Form::Integer | Form::Integer32 => {
            put_each(bytes, frame, |room, value| room.put_uint(value))
        }
        Form::Stack(first_row) => put_each(bytes, frame, |room, id| match id {
            0 => room.put("null"),
            id => room.put_uint(first_row + id - 1),
        }),
        Form::Millis | Form::Moment => {
            put_each_with(bytes, frame, MILLIONTHS, |room, nanos| room.put_uint(nanos))
        }
        Form::Time => put_times(bytes, frame),
        Form::Float => {
            put_each(bytes, frame, |room, bits| room.put_float(f64::from_bits(bits.swap_bytes())))
        }
        Form::MarkName => put_each(bytes, frame, |room, label| {
            room.put_uint(profile.labels[label as usize].0.into())
        }),
        Form::MarkCategory => {
            put_each(bytes, frame, |room, label| room.put_small(profile.labels[label as usize].1))
        }
        Form::MarkPhase => put_each(bytes, frame, |room, phase| room.put([b'0' + phase as u8])),
        Form::MarkData => put_data(bytes, frame, profile.first_flow_string()),
        Form::HexString => put_each(bytes, frame, |room, id| {
            room.put("\"");
            room.put_hex(id);
            room.put("\"");
        }),
    }
    bytes.truncate(bytes.end() - 1);
}

/// Makes milliseconds of the nanoseconds before it, exactly and with no arithmetic.
const MILLIONTHS: [u8; 4] = *b"e-6,";
/// More than any one number takes.
const CELL: usize = 32;

#[inline(always)]
fn put_each(bytes: &mut Buffer, frame: &[u8], put: impl Fn(&mut Room<'_>, u64)) {
    put_each_with(bytes, frame, *b",", put);
}

#[inline(never)]
fn put_each_with<const N: usize>(
    bytes: &mut Buffer,
    frame: &[u8],
    ending: [u8; N],
    put: impl Fn(&mut Room<'_>, u64),
) {
    let values = take_cells(frame);
    let mut room = bytes.room(CELL * values.len());
    for value in values {
        put(&mut room, value);
        room.put(ending);
    }
}

#[inline(never)]
fn put_times(bytes: &mut Buffer, frame: &[u8]) {
    let mut clock = Clock::default();
    let mut room = bytes.room(CELL * times::count(frame));
    times::for_each(
        frame,
        #[inline(always)]
        |time| {
            clock.put_nanos(&mut room, Nanos(time.min(i64::MAX as u64) as i64));
            room.put(MILLIONTHS);
        },
    );
}

#[inline(never)]
fn put_data(bytes: &mut Buffer, frame: &[u8], first_flow_string: u64) {
    const OPENINGS: [Snippet<32>; 6] = [
        Snippet::new(br#"{"type":"Slice""#),
        Snippet::new(br#"{"type":"Event""#),
        Snippet::new(br#"{"type":"Message""#),
        Snippet::new(br#"{"type":"Running","cpu":"#),
        Snippet::new(br#"{"type":"Flow","flow":"#),
        Snippet::new(br#"{"type":"Flow","flowEnd":"#),
    ];
    let (&flows_before, mut rest) =
        frame.split_first_chunk().expect("a frame of data starts with a count");
    let mut flow_string = first_flow_string + u64::from_le_bytes(flows_before);
    while let Some(&byte) = rest.split_off_first() {
        if byte == DataForm::SLICE {
            bytes.put(r#"{"type":"Slice"},"#);
            continue;
        }
        let (form, mut fields) = (byte & !DataForm::HAS_FIELDS, &[][..]);
        let running = rest.split_off(..if form == DataForm::RUNNING { 5 } else { 0 });
        if byte != form {
            let len = memchr::memchr(0, rest).expect("fields end in a zero");
            (fields, rest) = (&rest[..len], &rest[len + 1..]);
        }
        let mut room = bytes.room(3 * CELL + fields.len());
        OPENINGS[usize::from(form)].put(&mut room);
        if let Some(&[a, b, c, d, state]) = running {
            room.put_small(u32::from_le_bytes([a, b, c, d]));
            then(ThreadState(state)).put(&mut room);
        }
        if form >= DataForm::FLOW {
            room.put_uint(flow_string);
            flow_string += 1;
        }
        if byte != form {
            room.put(fields);
        }
        room.put("},");
    }
}

/// The field that says why a thread stopped running.
#[inline(always)]
fn then(state: ThreadState) -> &'static Snippet<32> {
    static FIELDS: [Snippet<32>; 5] = [
        Snippet::new(br#","then":"preempted""#),
        Snippet::new(br#","then":"suspended""#),
        Snippet::new(br#","then":"blocked""#),
        Snippet::new(br#","then":"exited""#),
        Snippet::new(b""),
    ];
    &FIELDS[match state {
        ThreadState::NEW | ThreadState::RUNNABLE => 0,
        ThreadState::SUSPENDED => 1,
        ThreadState::BLOCKED => 2,
        ThreadState::DYING | ThreadState::DEAD => 3,
        _ => 4,
    }]
}
