//! Arguments as fields of a marker's data.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hashbrown::HashSet;
use memchr::memmem;
use parking_lot::Mutex;
use tracemill_engine::stacks::Describer;
use tracemill_engine::{Buffer, Context};
use tracemill_model::{Arg, Fingerprint, Text, Value};

use crate::json::{BigInts, Strings, longest, put_field};

/// The viewer goes through all of a schema's fields for each marker, so it is shown this many.
const MOST_KEYS: usize = 1000;

/// Keys that mean something to the viewer, to JavaScript or to our own schemas.
const RESERVED: [&str; 14] = [
    "type",
    "cause",
    "innerWindowID",
    "threadId",
    "incomplete",
    "flow",
    "flowEnd",
    "constructor",
    "hasOwnProperty",
    "isPrototypeOf",
    "propertyIsEnumerable",
    "toLocaleString",
    "toString",
    "valueOf",
];
/// Comes before each of an end's fields, in place of the comma, so that they can be told apart.
const SEPARATOR: u8 = b'\n';

/// The keys in use, as they stand inside JSON strings. The viewer shows only those in the schema.
#[derive(Default)]
pub(super) struct ArgKeys {
    keys: Mutex<BTreeSet<Vec<u8>>>,
    overflowed: AtomicBool,
}

impl ArgKeys {
    fn add(&self, key: &[u8]) {
        let mut keys = self.keys.lock();
        if !keys.contains(key) {
            keys.insert(key.into());
        }
        // Which are kept must not depend on the order in which they came.
        if keys.len() > MOST_KEYS {
            keys.pop_last();
            self.overflowed.store(true, Relaxed);
        }
    }

    /// The keys for the schemas.
    pub(super) fn sorted(&self, context: &Context) -> Vec<String> {
        if self.overflowed.load(Relaxed) {
            context.advise(format!("the trace has over {MOST_KEYS} argument names; all are in the file, but the viewer shows only the first {MOST_KEYS} in alphabetical order. --to chrome shows all"));
        }
        self.keys.lock().iter().map(|key| String::from_utf8_lossy(key).into()).collect()
    }

    /// Appends the fields of a slice's end. One that its begin has too, with another value, is renamed.
    pub(super) fn put_end_fields(&self, out: &mut Buffer, begin: &[u8], end: &[u8]) {
        for field in end.split(|&byte| byte == SEPARATOR).skip(1) {
            let key_end = key_end(field);
            let same_key = |&at: &usize| begin[at - 1] == b',';
            match memmem::find_iter(begin, &field[..key_end + 2])
                .find(same_key)
                .map(|at| &begin[at..])
            {
                Some(known)
                    if known.starts_with(field)
                        && matches!(known.get(field.len()), None | Some(b',')) => {}
                Some(_) => {
                    let key = [&field[1..key_end], b" (end)"].concat();
                    self.add(&key);
                    out.put([b",\"", &key[..], &field[key_end..]].concat());
                }
                None => {
                    out.put(",");
                    out.put(field);
                }
            }
        }
    }
}

/// The position of the quote that ends a field's key.
fn key_end(field: &[u8]) -> usize {
    let mut at = 1;
    while field[at] != b'"' {
        at += 1 + usize::from(field[at] == b'\\');
    }
    at
}

/// The label to show for a key.
pub(super) fn label(key: &str) -> &str {
    key.trim_prefix('_')
}

pub(super) struct ArgWriter<'a> {
    keys: &'a ArgKeys,
    /// Names that are in `keys` as they are.
    plain: HashSet<Fingerprint>,
}

impl<'a> ArgWriter<'a> {
    pub(super) fn new(keys: &'a ArgKeys) -> Self {
        Self { keys, plain: HashSet::default() }
    }

    #[cold]
    fn key_for<'n>(&mut self, name: Text<'n>) -> Cow<'n, str> {
        let name = name.as_str();
        let key: Cow<'_, str> = if RESERVED.contains(&name) || name.starts_with('_') {
            format!("_{name}").into()
        } else {
            name.into()
        };
        let mut escaped = Buffer::default();
        escaped.room(longest(Text::from(&*key))).put_text(Text::from(&*key));
        self.keys.add(&escaped);
        if key == name && self.plain.len() < 100 * MOST_KEYS {
            self.plain.insert(Text::from(name).fingerprint());
        }
        key
    }
}

impl Describer for ArgWriter<'_> {
    const TIMELINE: bool = true;
    const COUNTS_LOSSES: bool = true;

    #[inline(never)]
    fn describe(&mut self, args: &[Arg<'_>], is_end: bool, out: &mut Buffer) {
        for &Arg { mut name, mut value } in args {
            // The viewer shows no nested values.
            if let Value::Json(json) = value {
                value = Value::Text(json.into());
            }
            let key;
            // A reader that pairs its own slices marks them in the field that the schemas have.
            let is_incomplete = matches!(value, Value::Bool(true)) && name.is("incomplete");
            if !is_incomplete && !self.plain.contains(&name.fingerprint()) {
                key = self.key_for(name);
                name = Text::from(&*key);
            }
            let opening = [if is_end { SEPARATOR } else { b',' }, b'"'];
            put_field(out, opening, 2, Arg { name, value }, BigInts::JavaScript);
        }
    }
}
