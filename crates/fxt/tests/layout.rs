//! The encoder against words worked out from the format's field layout.

use tracemill_fxt::{BlobKind, Encoder, EventKind, Scope, ThreadState, Value};

#[track_caller]
fn assert_words(encoder: &Encoder, expected: &[u64]) {
    let (words, rest) = encoder.as_bytes().as_chunks();
    let words: Vec<_> = words.iter().copied().map(u64::from_le_bytes).collect();
    assert!(words == expected && rest.is_empty(), "got {words:#018x?}");
}

fn text(text: &str) -> u64 {
    let mut word = [0; 8];
    word[..text.len()].copy_from_slice(text.as_bytes());
    u64::from_le_bytes(word)
}

#[test]
#[rustfmt::skip]
fn metadata_and_tables() {
    let mut fxt = Encoder::new();
    fxt.magic().provider_info(7, "gfx").provider_section(7).provider_event(7, 1);
    fxt.initialization(24).string(5, "12345678").thread(3, 10, 11).words(&[0]);
    assert_words(&fxt, &[
        0x0016_5478_4604_0010,
        0x0030_0000_0071_0020, text("gfx"),      // name length 3, id 7, subtype 1
        0x0000_0000_0072_0010,                   // id 7, subtype 2
        0x0010_0000_0073_0010,                   // event 1, id 7, subtype 3
        0x0000_0000_0000_0021, 24,
        0x0000_0008_0005_0022, text("12345678"), // length 8 needs no padding; slot 5
        0x0000_0000_0003_0033, 10, 11,           // slot 3
        0,
    ]);
    assert_eq!(fxt.records(), 7);
}

#[test]
#[rustfmt::skip]
fn events_and_logs() {
    let mut fxt = Encoder::new();
    fxt.begin(100, 3, 1, 2).event(EventKind::ScopedInstant(Scope::Global), 101, 3, "", 2);
    fxt.complete(100..150, (10, 11), "gfx", "draw").arg("n", -1).log(102, 3, "hi");
    assert_words(&fxt, &[
        0x0002_0001_0302_0024, 100,    // name 2, category 1, thread 3, kind 2
        0x0002_0000_0300_0034, 101, 2, // an empty category is slot 0
        0x8004_8003_0014_0094, 100, 10, 11, text("gfx"), text("draw"), // one argument, kind 4
        0xffff_ffff_8001_0021, text("n"),
        150,                           // the end time follows the arguments
        0x0000_0003_0002_0039, 102, text("hi"),
    ]);
}

#[test]
#[rustfmt::skip]
fn every_argument_type() {
    let mut fxt = Encoder::new();
    fxt.instant(100, 1, 1, 1).arg(9, ()).arg(9, 5).arg(9, 6_u32).arg(9, -2_i64).arg(9, 8_u64);
    fxt.arg(9, 1.0).arg(9, "ab").arg(9, Value::Pointer(16)).arg(9, Value::Koid(31));
    fxt.arg(9, true).arg(9, Value::Blob(b"xyz"));
    assert_words(&fxt, &[
        0x0001_0001_01b0_0144, 100, // 11 arguments, 20 words
        0x0000_0000_0009_0010,
        0x0000_0005_0009_0011,
        0x0000_0006_0009_0012,
        0x0000_0000_0009_0023, u64::MAX - 1,
        0x0000_0000_0009_0024, 8,
        0x0000_0000_0009_0025, 0x3ff0_0000_0000_0000,
        0x0000_8002_0009_0026, text("ab"),
        0x0000_0000_0009_0027, 16,
        0x0000_0000_0009_0028, 31,
        0x0000_0001_0009_0019,
        0x0000_0003_0009_002a, text("xyz"),
    ]);
}

#[test]
#[rustfmt::skip]
fn objects_and_blobs() {
    let mut fxt = Encoder::new();
    fxt.thread_name(10, 11, "io").userspace_object(16, (10, 11), 4).blob(BlobKind::PERFETTO, 4, b"xy");
    fxt.large_blob_event(100, 3, 1, 2, b"xy").arg(9, true).large_blob_attachment(1, "n", b"xy");
    assert_words(&fxt, &[
        0x0000_0180_0202_0067, 11, text("io"), 0x8007_0038, text("process"), 10,
        0x0000_0000_0400_0036, 16, 10,      // only the pid is inline
        0x0003_0002_0004_0025, text("xy"),  // kind 3, length 2, name 4
        0x0000_0000_0000_006f, 0x31_0002_0001, 100, 0x1_0009_0019, 2, text("xy"), // thread 3, one argument
        0x0000_0100_0000_005f, 0x8001_0001, text("n"), 2, text("xy"),             // format 1
    ]);
}

#[test]
#[rustfmt::skip]
fn scheduler_and_profiler() {
    let mut fxt = Encoder::new();
    fxt.legacy_switch(100, 2, ThreadState::Blocked, (5, 0x10), ((10, 11), 0x1f));
    fxt.switch(101, 2, ThreadState::Dead, 11, 12).arg(9, i32::MIN).wakeup(102, 2, 11);
    fxt.module(103, 3, 7, "a.so", b"id").mapping(103, 3, 7, 5, 0x1000..0x1800, 0x40);
    fxt.backtrace(104, (10, 11), &[0x1010, 0x1020]);
    assert_words(&fxt, &[
        0x01f1_0000_5302_0048, 100, 10, 11, // priorities, threads inline and 5, state 3, cpu 2
        0x1000_0050_0021_0058, 101, 11, 12, 0x8000_0000_0009_0011,
        0x2000_0000_0020_0038, 102, 11,
        0x0020_4000_7030_004a, 103, text("a.so"), text("id"), // lengths 2 and 4, module 7, thread 3
        0x0000_5000_7031_005a, 103, 0x1000, 0x800, 0x40,      // flags 5
        0x0000_0000_2002_006a, 104, 10, 11, 0x1010, 0x1020,   // 2 frames
    ]);
}

#[test]
fn large_records_use_the_wide_size_field() {
    let bytes = Encoder::new().large_blob_attachment(1, 2, &[0; 8 << 16]).to_vec();
    assert_eq!(bytes[..8], 0x0000_0100_0010_003f_u64.to_le_bytes());
}

#[test]
#[should_panic(expected = "does not fit")]
fn an_oversized_record_is_refused() {
    Encoder::new().string(1, [b'x'; 32_760]);
}
