//! What is said about processes, threads and the recording, after the events.

use std::collections::BTreeMap;

use tracemill_engine::output::Output;
use tracemill_engine::{Buffer, Names, Result};
use tracemill_model::{Arg, Text, Thread, Tid, Value};

use super::ids::WideIds;
use crate::json::{BigInts, put_field};
use crate::trace_event::{put_args, row_room};

/// Keys of `metadata` that DevTools or chrome://tracing acts on, and would misread as text or out
/// of their first trace.
const RESERVED: [&str; 9] = [
    "clock-domain",
    "cruxFieldData",
    "dataOrigin",
    "enhancedTraceVersion",
    "modifications",
    "networkThrottlingConditions",
    "resources",
    "sourceMaps",
    "visualTrackConfig",
];

/// Writes the `M` rows.
pub(super) fn write_rows(
    names: &Names,
    priorities: &BTreeMap<Thread, i64>,
    has_overflowed: bool,
    ids: &WideIds,
    mut emit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut row = Buffer::default();
    let mut write = |kind: &str, thread, key: &str, value: Value<'_>, ending: &str| {
        row.truncate(0);
        let mut room = row_room(&mut row, Text::EMPTY, Text::EMPTY);
        room.put(format!(",\n{{\"cat\":\"__metadata\",\"name\":\"{kind}\""));
        ids.thread_text(thread, || {}).put(&mut room);
        let args = [Arg { name: key.into(), value }];
        put_args(&mut row, r#","ph":"M","args":{"#, &args, BigInts::Quoted, |_| true);
        row.put(ending);
        emit(&row)
    };

    let threads = names
        .threads()
        .filter_map(|(pid, tid, name)| Some(("thread_name", Thread { pid: pid?, tid }, name)));
    let threads: Vec<_> = threads.collect();
    // Perfetto makes a thread of every row's tid, so a process's name rides on one that exists.
    let mut some_thread = hashbrown::HashMap::new();
    some_thread.extend(threads.iter().rev().map(|(_, thread, _)| (thread.pid, thread.tid)));
    let any_thread = threads.first().map(|&(_, thread, _)| thread).unwrap_or_default();
    let processes = names.processes().map(|(pid, name)| {
        let tid = some_thread.get(&pid).copied().unwrap_or(Tid(0));
        ("process_name", Thread { pid, tid }, name)
    });
    for (kind, thread, name) in processes.chain(threads).filter(|(.., name)| !name.is_empty()) {
        write(kind, thread, "name", Value::Text(name.into()), "}")?;
    }
    for (&thread, &priority) in priorities {
        // Without this key, chrome://tracing warns of a name that it does not know.
        let ending = r#","argsStripped":true}"#;
        write("thread_priority", thread, "priority", Value::Int(priority), ending)?;
    }
    // Otherwise the output would pass for a whole recording.
    if has_overflowed {
        write("trace_buffer_overflowed", any_thread, "overflowed_at_ts", Value::Int(0), "}")?;
    }
    Ok(())
}

/// Writes the document's `metadata`, if there is any.
pub(super) fn write_object(metadata: &BTreeMap<String, String>, output: &mut Output) -> Result<()> {
    if metadata.is_empty() {
        return Ok(());
    }
    output.write(",\n\"metadata\":")?;
    let mut field = Buffer::default();
    for (index, (key, value)) in metadata.iter().enumerate() {
        let mut key = key.clone();
        if RESERVED.contains(&key.as_str()) {
            key[..1].make_ascii_uppercase();
        }
        let arg = Arg { name: key.as_str().into(), value: Value::Text(value.as_str().into()) };
        field.truncate(0);
        put_field(&mut field, if index == 0 { *b"{\"" } else { *b",\"" }, 2, arg, BigInts::Quoted);
        output.write(&*field)?;
    }
    output.write("}")
}
