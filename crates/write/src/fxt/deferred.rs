//! Encoded records as rows for the sorter.
//!
//! All are in one lane, since a flow or an async span may change threads within a nanosecond. At
//! one time, early ends come first, then all else in file order, and then complete events. Of those
//! the longest is first, and of equal ones the later in the file, so that parents precede children.

use tracemill_engine::sort::{Lane, Row, RunWriter};
use tracemill_engine::{Buffer, Result, pack};
use tracemill_model::{EventKind, Nanos, Offset, Phase, ProviderId, Thread};

/// What a record means to the order of its thread's slices.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Begin,
    End,
    EarlyEnd,
    /// With its end.
    Complete(Nanos),
    Instant,
    Flow,
    FlowToNext,
    Other,
}

impl Role {
    /// By their number in a row.
    const PLAIN: [Self; 7] = [
        Self::Begin,
        Self::End,
        Self::EarlyEnd,
        Self::Instant,
        Self::Flow,
        Self::FlowToNext,
        Self::Other,
    ];

    #[inline(always)]
    pub(super) fn of(kind: EventKind) -> Self {
        match kind {
            EventKind::Begin => Self::Begin,
            EventKind::End => Self::End,
            EventKind::Complete(end) => Self::Complete(end),
            EventKind::Instant(_) => Self::Instant,
            EventKind::Flow(Phase::EndAtNext, _) => Self::FlowToNext,
            EventKind::Flow(..) => Self::Flow,
            EventKind::Counter(_) | EventKind::Async(..) => Self::Other,
        }
    }
}

/// All that a row says beside its records.
#[derive(Clone, Copy)]
pub(super) struct About {
    pub(super) role: Role,
    pub(super) time: Nanos,
    pub(super) thread: Thread,
    pub(super) provider: Option<ProviderId>,
    pub(super) at: Offset,
}

/// The bits of a key's last word that hold a position. Those above keep a thread's rows together.
const POSITION: u64 = u64::MAX >> 16;

pub(super) struct Deferrer<'s, 'a> {
    pub(super) sorter: RunWriter<'s, 'a>,
    payload: Buffer,
}

impl<'s, 'a> Deferrer<'s, 'a> {
    pub(super) fn new(sorter: RunWriter<'s, 'a>) -> Self {
        Self { sorter, payload: Buffer::default() }
    }

    #[inline(never)]
    pub(super) fn push(&mut self, about: About, records: &[u8]) -> Result<()> {
        let About { role, time, thread, provider, at } = about;
        let mixed = (thread.tid.0 ^ thread.pid.0 << 24).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (group, position) = (mixed & !POSITION, at.0 & POSITION);
        let [middle, last] = match role {
            Role::EarlyEnd => [0, group | position],
            Role::Complete(end) => {
                [!(end.since(time).0.max(0) as u64), group | (POSITION - position)]
            }
            _ => [at.0.saturating_add(1).min(i64::MAX as u64), group >> 48],
        };
        let number =
            Role::PLAIN.iter().position(|&plain| plain == role).unwrap_or(Role::PLAIN.len());
        self.payload.truncate(0);
        self.payload.put([number as u8, provider.is_some().into()]);
        self.payload.put(provider.unwrap_or_default().0.to_le_bytes());
        self.payload.put(records);
        let (key, values) = ([pack::time_word(time), middle, last], [thread.pid.0, thread.tid.0]);
        self.sorter.push(Lane::default(), Row { key, values, payload: &self.payload })
    }
}

/// Undoes [`Deferrer::push`].
#[inline(always)]
pub(super) fn read(row: Row<'_>) -> (About, &[u8]) {
    let ([time, middle, last], [pid, tid]) = (row.key, row.values);
    let (&[number, has_provider, ref provider @ ..], records) =
        row.payload.split_first_chunk::<6>().expect("every row starts so");
    let time = pack::word_time(time);
    let (role, at) = match Role::PLAIN.get(usize::from(number)) {
        Some(Role::EarlyEnd) => (Role::EarlyEnd, last & POSITION),
        Some(&role) => (role, middle - 1),
        None => (Role::Complete(Nanos(time.0.saturating_add_unsigned(!middle))), !last & POSITION),
    };
    let provider = (has_provider != 0).then_some(ProviderId(u32::from_le_bytes(*provider)));
    (About { role, time, thread: Thread::new(pid, tid), provider, at: Offset(at) }, records)
}
