//! Blobs, for outputs that have no records for them.

use tracemill_model::{Arg, Blob, Event, EventKind, Scope, Value};

/// The largest blob whose data becomes an argument: the size of the largest FIDL message.
const LARGEST_BLOB: usize = 64 << 10;

/// Lends a blob that has a time as an instant. Returns whether that holds its data.
pub(crate) fn with_blob_event(blob: Blob<'_>, take: impl FnOnce(Event<'_>)) -> bool {
    let Some((time, thread)) = blob.origin else { return false };
    let (fits, mut data) = (blob.payload.size() <= LARGEST_BLOB, Vec::new());
    let about = if fits {
        blob.payload.for_each_piece(LARGEST_BLOB, |piece| data.extend_from_slice(piece));
        Arg { name: "blob".into(), value: Value::Bytes(&data) }
    } else {
        Arg { name: "blob_size".into(), value: Value::Uint(blob.payload.size() as u64) }
    };
    let (kind, args) = (EventKind::Instant(Scope::Thread), &[blob.args, &[about]].concat());
    take(Event { kind, time, thread, category: blob.category, name: blob.name, args });
    fits
}
