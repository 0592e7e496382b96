//! The parts of an event's row.

use tracemill_engine::{Buffer, Room};
use tracemill_model::{Arg, EventKind, Scope, Text, Thread, Value};

use crate::json::{BigInts, Numbers, Snippet, Strings, longest, put_field};

/// More than the keys, numbers and punctuation of any row take.
const FIXED_PARTS: usize = 384;

/// A thread's `pid` and `tid` keys.
pub(crate) struct ThreadText {
    start: Snippet<32>,
    /// Only very wide ids have more.
    rest: Option<Box<[u8]>>,
}

impl ThreadText {
    pub(crate) fn new(text: &[u8]) -> Self {
        let (start, rest) = text.split_at(text.len().min(31));
        Self { start: Snippet::new(start), rest: (!rest.is_empty()).then(|| rest.into()) }
    }

    #[inline(always)]
    pub(crate) fn put(&self, room: &mut Room<'_>) {
        self.start.put(room);
        if let Some(rest) = &self.rest {
            room.put(rest);
        }
    }
}

/// Room for a row with this category and name, without its arguments.
#[inline(always)]
pub(crate) fn row_room<'a>(rows: &'a mut Buffer, category: Text<'_>, name: Text<'_>) -> Room<'a> {
    rows.room(FIXED_PARTS + longest(category) + longest(name))
}

/// Writes `opening`, which ends in `"cat":"`, then the category and name. The last quote is left to
/// what follows. Joining literals like this saves stores.
#[inline(always)]
pub(crate) fn put_label(room: &mut Room<'_>, opening: &str, category: Text<'_>, name: Text<'_>) {
    room.put(opening);
    room.put_text(category);
    room.put(r#"","name":""#);
    room.put_text(name);
}

/// The phase of a begin or an end. Which comes next is hard to predict, so this takes no branch.
#[inline(always)]
pub(crate) fn begin_or_end(kind: EventKind) -> u8 {
    std::hint::select_unpredictable(matches!(kind, EventKind::Begin), b'B', b'E')
}

/// Writes an instant's phase, after its opening quote, and its scope.
#[inline(always)]
pub(crate) fn put_instant(room: &mut Room<'_>, scope: Scope) {
    room.put(match scope {
        Scope::Thread => br#"i","s":"t""#,
        Scope::Process => br#"i","s":"p""#,
        Scope::Global => br#"i","s":"g""#,
    });
}

/// Writes a counter's phase, after its opening quote, and its id unless that is zero.
#[inline(always)]
pub(crate) fn put_counter(room: &mut Room<'_>, id: u64) {
    if id == 0 {
        return room.put(r#"C""#);
    }
    room.put(r#"C","id":"0x"#);
    room.put_hex(id);
    room.put("\"");
}

/// Writes the `pid` and `tid` keys, each after a comma.
pub(crate) fn put_thread(room: &mut Room<'_>, thread: Thread) {
    room.put(r#","pid":"#);
    room.put_uint(thread.pid.0);
    room.put(r#","tid":"#);
    room.put_uint(thread.tid.0);
}

/// Writes `key` and an object of the arguments that `wanted` accepts. `key` is all up to the brace.
#[inline(always)]
pub(crate) fn put_args(
    rows: &mut Buffer,
    key: &str,
    args: &[Arg<'_>],
    big: BigInts,
    mut wanted: impl FnMut(Value<'_>) -> bool,
) {
    rows.put(key);
    let mut any = false;
    for &arg in args {
        if !wanted(arg.value) {
            continue;
        }
        put_field(rows, if any { *b",\"" } else { *b"\" " }, 1 + usize::from(any), arg, big);
        any = true;
    }
    rows.put("}");
}
