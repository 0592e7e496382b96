//! Makings of test inputs.

use std::io::{Read, Write};

use tracemill_bench::encoder::Encoder;
use tracemill_bench::{Format, Kind, Shape, Truth, Workload, generate};

/// The pid and tid for events whose thread does not matter.
pub const THREAD: (u64, u64) = (10, 11);
/// The scheduler weight of an idle thread.
pub const IDLE_WEIGHT: i32 = i32::MIN;
/// How much of a trace one worker takes at a time.
pub const CHUNK_BYTES: usize = 128 << 10;

/// An encoder that holds the magic record.
pub fn trace() -> Encoder {
    let mut encoder = Encoder::new();
    encoder.magic();
    encoder
}

/// Pads the trace so that the next record is in another chunk than the last.
pub fn end_chunk(trace: &mut Encoder) -> &mut Encoder {
    // String records, since Perfetto's FXT importer stops at a word of zeros.
    for _ in 0..=CHUNK_BYTES / 16_000 {
        trace.string(0x7fff, [b'.'; 16_000]);
    }
    trace
}

pub fn generated(shape: impl Into<Workload<'static>>, size: u64) -> (Vec<u8>, Truth) {
    let mut bytes = Vec::new();
    let truth = generate(shape, 7, size, &mut bytes).unwrap();
    (bytes, truth)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Fails unless `bytes` is exactly one member, which is all that some readers take.
pub fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let (mut decoder, mut plain) = (flate2::bufread::GzDecoder::new(bytes), Vec::new());
    decoder.read_to_end(&mut plain).unwrap();
    assert_eq!(decoder.into_inner().len(), 0, "bytes follow the first gzip member");
    plain
}

/// Every shape of FXT, and every other format that can be generated.
pub fn all_kinds() -> impl Iterator<Item = Kind> {
    Shape::ALL.into_iter().map(Kind::Fxt).chain(Format::ALL.into_iter().map(Kind::Other))
}
