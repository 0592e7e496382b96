//! FXT to FXT keeps every record.

use serde_json::Value;
use tracemill_bench::Shape;
use tracemill_bench::encoder::{
    BlobKind, Encoder, EventKind, ObjectType, Scope, ThreadState, Value as Fxt,
};

use crate::support::{
    IDLE_WEIGHT, Run, Sandbox, THREAD, convert, end_chunk, generated, info, same_top, trace,
};

/// Checks that no command tells the copy from the original, and returns it.
#[track_caller]
fn faithful_copy(original: &[u8]) -> Vec<u8> {
    let sandbox = Sandbox::new(original);
    sandbox.tracemill("convert in.fxt -o copy.fxt --threads 1").run().exits(0);
    let copy = sandbox.read("copy.fxt");
    let piped = sandbox.tracemill("convert - -o - --to fxt --threads 5").run_piped(original);
    assert!(piped.stdout == copy, "other threads give other bytes");

    let summary = |trace| {
        let mut summary = info(trace);
        let losses = summary["losses"].as_array_mut().unwrap();
        losses.iter_mut().for_each(|loss| loss["first_offset"] = Value::Null);
        // The copy has the repaired text.
        losses.retain(|loss| loss["name"] != "invalid_utf8");
        summary
    };
    assert_eq!(summary(&copy), summary(original));
    let [copied, own] =
        [&copy, original].map(|trace| convert(trace, "fuchsia-json").exits(0).stdout);
    assert!(copied == own, "the documents differ");
    copy
}

#[test]
fn every_generated_shape() {
    for shape in Shape::ALL.into_iter().chain(Shape::ODD) {
        let (original, _) = generated(shape, 700_000);
        let copy = faithful_copy(&original);
        assert!(same_top(&original, &copy) > 0, "{shape:?}");
        // A name that comes once gains nothing from its slot.
        let tenths = if shape == Shape::Names { 12 } else { 11 };
        assert!(copy.len() < original.len() * tenths / 10, "{shape:?} grew to {}", copy.len());
    }
}

#[test]
fn every_kind_of_record() {
    let branches = [2 << 16 | 3, 50, 0, 1, 2, 3, 4, 5, 6].map(u64::to_le_bytes).concat();
    let mut fxt = trace();
    fxt.instant(1, THREAD, "c", "before any provider")
        .provider_info(7, "first name")
        .initialization(24_000_000)
        .event(EventKind::ScopedInstant(Scope::Global), 24, THREAD, "c", "values")
        .arg("null", ())
        .arg("small", -1)
        .arg("wide", i64::MIN)
        .arg("widest", u64::MAX)
        .arg("half", 0.5)
        .arg("pointer", Fxt::Pointer(0x1f))
        .arg("koid", Fxt::Koid(31))
        .arg("flag", true)
        .arg("bytes", Fxt::Blob(b"abc"))
        .complete(std::ops::Range { start: 96, end: 48 }, THREAD, "c", "backwards")
        .event(EventKind::Counter(9), 48, THREAD, "c", "level")
        .arg("text", "high")
        .log(72, THREAD, "a message")
        .provider_info(0, "zero")
        .legacy_switch(5, 1, ThreadState::Blocked, (THREAD, 20), ((0, 3), 0))
        .switch(6, 300, 9, 11, 12)
        .arg("outgoing_weight", 1i64 << 40)
        .arg("incoming_weight", IDLE_WEIGHT)
        .wakeup(7, 2, 11)
        .arg("waker", Fxt::Koid(12))
        .provider_event(7, 0)
        .provider_section(8)
        .kernel_object(ObjectType::THREAD, 12, "no process")
        .kernel_object(ObjectType(5), 13, "a channel")
        .userspace_object(0x1000, THREAD, "a buffer")
        .arg("size", 4)
        .blob(BlobKind::LAST_BRANCH, "cpu3", &branches)
        .blob(BlobKind::RAW, "empty", b"")
        .blob(BlobKind::PERFETTO, "stream", b"some packets")
        .provider_info(7, "second name")
        .instant(9, THREAD, "c", "before any provider");
    let copy = faithful_copy(fxt.as_bytes());
    assert_eq!(info(&copy)["providers"][1]["name"], "second name");
    assert_eq!(info(&copy)["counts"]["objects"], 2);
    let mut blob = Encoder::new();
    let payload = blob.blob(BlobKind::PERFETTO, 1, b"some packets").as_bytes();
    // All but the name's slot.
    assert!(copy.windows(payload.len() - 4).any(|bytes| bytes == &payload[4..]));
    let scheduling = |trace| convert(trace, "chrome").json()["systemTraceEvents"].take();
    assert_eq!(scheduling(&copy), scheduling(fxt.as_bytes()));
}

#[test]
fn blobs_of_several_pieces_between_new_strings() {
    let payload = Vec::from_iter((0..1_500_001u32).map(|index| (index % 251) as u8));
    let mut fxt = trace();
    fxt.provider_info(3, "p").instant(1, THREAD, "c", "before");
    fxt.large_blob_event(2, THREAD, "fidl:blob", "large", &payload).arg("n", 1);
    fxt.instant(3, THREAD, "c", "after").large_blob_attachment("c", "attached", &payload[..9]);
    assert_eq!(info(&faithful_copy(fxt.as_bytes()))["counts"]["blobs"], 2);
    convert(fxt.as_bytes(), "fxt").says("(large_blob, at byte");
}

#[test]
fn more_strings_and_threads_than_the_tables_hold() {
    let mut fxt = trace();
    for index in 0..34_000u64 {
        fxt.string(1, format!("n{index}")).thread(1, 1, index % 300);
        fxt.instant(index, 1, 0, 1).arg(1, Fxt::String(1.into()));
    }
    // Now these cannot have slots of their own, nor fit in one record.
    let long = ["a", "b", "c"].map(|letter| letter.repeat(32_000));
    end_chunk(&mut fxt).string(1, &long[0]).string(2, &long[1]).string(3, &long[2]);
    fxt.begin(0, THREAD, 1, 2).arg(3, Fxt::String(1.into())).end(1, THREAD, 3, 1);
    faithful_copy(fxt.as_bytes());
}
