//! Blobs of any size, and last-branch records, which are blobs too.

use tracemill_engine::pipeline::{Outbox, Piece};
use tracemill_fxt::{self as fxt, MOST_RECORD_BYTES, StringRef};
use tracemill_model::{Blob, BlobKind, Branches, Loss, Nanos, Offset};

use super::document::Page;
use super::scribe::{Scribe, ticks};

/// What an ordinary record holds after its header.
const BODY_BYTES: usize = MOST_RECORD_BYTES - 8;
/// After three words about them all, each takes three.
const MOST_BRANCHES: usize = BODY_BYTES / 24 - 1;

#[inline(never)]
pub(super) fn blob(
    at: Offset,
    blob: Blob<'_>,
    scribe: &mut Scribe<'_>,
    out: &mut Outbox<'_, Page>,
) {
    scribe.open(at, out);
    let name = scribe.name(blob.name, out);
    let room = match name {
        StringRef::Inline(bytes) => BODY_BYTES - bytes.len().next_multiple_of(8),
        StringRef::Index(_) => BODY_BYTES,
    };
    let is_plain = blob.origin.is_none() && blob.category.as_str().is_empty();
    let kind = match blob.kind {
        // Its parts make one stream, however it is cut.
        BlobKind::Perfetto => fxt::BlobKind::PERFETTO,
        BlobKind::Raw if is_plain && blob.payload.size() <= room => fxt::BlobKind::RAW,
        BlobKind::Raw => return large_blob(at, blob, name, scribe, out),
    };
    if blob.payload.size() == 0 {
        out.piece.records.blob(kind, name, &[]);
    }
    blob.payload.for_each_piece(room, |bytes| {
        out.piece.records.blob(kind, name, bytes);
        send_if_full(out);
    });
}

fn large_blob(
    at: Offset,
    blob: Blob<'_>,
    name: StringRef<'_>,
    scribe: &mut Scribe<'_>,
    out: &mut Outbox<'_, Page>,
) {
    let (start, category) = (out.piece.records.len(), scribe.name(blob.category, out));
    if let Some((time, thread)) = blob.origin {
        let (time, thread) = (clamped(at, time, out), scribe.thread(thread, out));
        out.piece.records.large_blob_event(time, thread, category, name, &[]);
        scribe.args(blob.args, out);
    } else {
        out.losses.add_many(Loss::ArgumentDropped, blob.args.len() as u64, at);
        out.piece.records.large_blob_attachment(category, name, &[]);
    }
    let size = out.piece.records.announce_payload(blob.payload.size()).len() - start;
    out.losses.add_many(
        Loss::LargeBlob,
        (size + blob.payload.size() > MOST_RECORD_BYTES).into(),
        at,
    );
    scribe.close(out);
    let mut is_split = false;
    blob.payload.for_each_piece(Page::FULL / 4, |bytes| {
        out.piece.records.payload(bytes);
        is_split |= send_if_full(out);
    });
    // A later definition would go first on this page, and so into the middle of the blob.
    if is_split {
        out.end_piece();
    }
}

fn send_if_full(out: &mut Outbox<'_, Page>) -> bool {
    let (is_full, provider) = (out.piece.size() >= Page::FULL, out.piece.provider);
    out.send_if_full();
    out.piece.provider = provider;
    is_full
}

#[inline(never)]
pub(super) fn branches(at: Offset, record: Branches<'_>, out: &mut Outbox<'_, Page>) {
    let Ok(cpu) = u16::try_from(record.cpu.0) else {
        return out.losses.add(Loss::BranchesDropped, at);
    };
    let time = clamped(at, record.time, out);
    let none = record.branches.is_empty().then_some(record.branches);
    for branches in record.branches.chunks(MOST_BRANCHES).chain(none) {
        let about = [u64::from(cpu) | (branches.len() as u64) << 16, time, 0];
        let entries = branches.iter().flat_map(|branch| [branch.from, branch.to, branch.info]);
        let payload = Vec::from_iter(about.into_iter().chain(entries).flat_map(u64::to_le_bytes));
        out.piece.records.blob(fxt::BlobKind::LAST_BRANCH, &format!("cpu{cpu}"), &payload);
    }
}

fn clamped(at: Offset, time: Nanos, out: &mut Outbox<'_, Page>) -> u64 {
    out.losses.add_many(Loss::TimeBeforeOrigin, (time < Nanos(0)).into(), at);
    ticks(time.max(Nanos(0)))
}
