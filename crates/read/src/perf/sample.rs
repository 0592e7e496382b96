//! The fields of a sample record, in the order of `perf_event_open(2)`.
//!
//! linux-perf-event-reader's parser confuses the two forms of counter values, and so misplaces the
//! stacks of a group such as `{cycles,instructions}:S`.

use linux_perf_data::linux_perf_event_reader::{BranchSampleFormat, ReadFormat, SampleFormat};
use tracemill_model::Thread;

use super::cursor::Cursor;
use super::events::Event;

/// The bit of `read_format` for a count of lost samples.
const READ_LOST: u64 = 1 << 4;
/// The bit of `branch_sample_type` for a word of counters for each branch.
const BRANCH_COUNTERS: u64 = 1 << 19;

#[derive(Default)]
pub(super) struct Fields<'a> {
    pub(super) ip: Option<u64>,
    pub(super) thread: Thread,
    pub(super) time: Option<u64>,
    pub(super) period: Option<u64>,
    /// The innermost address first, among marks that say whose code follows.
    pub(super) chain: &'a [[u8; 8]],
    pub(super) user: Option<UserState<'a>>,
}

/// What `--call-graph dwarf` saves of a thread.
pub(super) struct UserState<'a> {
    pub(super) is_64_bit: bool,
    /// Which registers were saved.
    mask: u64,
    registers: &'a [[u8; 8]],
    /// From the stack pointer up.
    pub(super) stack: &'a [u8],
}

impl UserState<'_> {
    pub(super) fn register(&self, number: u64) -> Option<u64> {
        let index = (self.mask & ((1 << number) - 1)).count_ones() as usize;
        let saved = self.registers.get(index).filter(|_| self.mask >> number & 1 == 1);
        saved.copied().map(u64::from_le_bytes)
    }
}

#[inline]
pub(super) fn parse<'a>(body: &'a [u8], event: &Event) -> Option<Fields<'a>> {
    let mut body = Cursor(body);
    let mut word = |field| if event.has(field) { body.u64().map(Some) } else { Some(None) };
    word(SampleFormat::IDENTIFIER)?;
    let ip = word(SampleFormat::IP)?;
    let ids = word(SampleFormat::TID)?.unwrap_or(u64::MAX);
    let time = word(SampleFormat::TIME)?;
    for field in [SampleFormat::ADDR, SampleFormat::ID, SampleFormat::STREAM_ID, SampleFormat::CPU]
    {
        word(field)?;
    }
    let period = word(SampleFormat::PERIOD)?;
    let thread = Thread::new(ids & 0xffff_ffff, ids >> 32);
    let mut fields = Fields { ip, thread, time, period, ..Fields::default() };
    if event.has(SampleFormat::READ) {
        skip_counters(&mut body, event.read_format)?;
    }
    if event.has(SampleFormat::CALLCHAIN) {
        fields.chain = body.u64().and_then(|count| body.words(count))?;
    }
    if event.has(SampleFormat::REGS_USER | SampleFormat::STACK_USER) {
        fields.user = user_state(body, event)?;
    }
    Some(fields)
}

fn skip_counters(body: &mut Cursor<'_>, format: u64) -> Option<()> {
    let count = |bits: u64| u64::from((format & bits).count_ones());
    let times = count((ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING).bits());
    let per_counter = 1 + count(ReadFormat::ID.bits() | READ_LOST);
    let counters = if count(ReadFormat::GROUP.bits()) == 1 { body.u64()? } else { 1 };
    body.words(counters.checked_mul(per_counter)?.checked_add(times)?).map(drop)
}

/// The inner option is empty for a thread of the kernel's own.
fn user_state<'a>(mut body: Cursor<'a>, event: &Event) -> Option<Option<UserState<'a>>> {
    const ABI_NONE: u64 = 0;
    const ABI_64: u64 = 2;
    if event.has(SampleFormat::RAW) {
        body.u32().and_then(|len| body.bytes(len.into()))?;
    }
    if event.has(SampleFormat::BRANCH_STACK) {
        let has = |bit| u64::from(event.branch_format & bit != 0);
        let branches = body.u64()?.checked_mul(3 + has(BRANCH_COUNTERS))?;
        body.words(branches.checked_add(has(BranchSampleFormat::HW_INDEX.bits()))?)?;
    }
    let (abi, mask) = (body.u64()?, event.layout.sample_regs_user);
    if abi == ABI_NONE {
        return Some(None);
    }
    let registers = body.words(mask.count_ones().into())?;
    let mut stack = body.u64().and_then(|room| body.bytes(room))?;
    if !stack.is_empty() {
        stack = body.u64().and_then(|filled| Cursor(stack).bytes(filled))?;
    }
    Some(Some(UserState { is_64_bit: abi == ABI_64, mask, registers, stack }))
}
