//! Recordings of Linux perf that are cut off, unfinished, corrupt or absurd.

use fastrand::Rng;

use crate::perf_data::{FAMILY, FOLDED, assert_stacks, family, run};
use crate::support::{folded_lines, words};

/// Where the header has the size of the data.
const DATA_SIZE: std::ops::Range<usize> = 48..56;

#[test]
fn a_cut_file_is_refused_or_reported_and_keeps_every_whole_sample() {
    let data = family();
    let (file, start) = (data.file(), data.data_offset());
    let ends = data.records.iter().scan(start, |end, record| {
        *end += record.len();
        Some((*end, record[0] == 9))
    });
    let sample_ends = Vec::from_iter(ends.filter(|it| it.1).map(|it| it.0));
    for len in (8..file.len()).step_by(7) {
        let outcome = run(&file[..len], FOLDED);
        if len < start {
            outcome.exits(1).says("is cut off or corrupt");
        } else {
            let whole = sample_ends.partition_point(|&end| end <= len);
            assert_stacks(&outcome.exits(3).says("cut_off"), &FAMILY[..whole]);
        }
    }
}

#[test]
fn a_stream_that_is_cut_within_a_record_is_reported() {
    let stream = family().pipe();
    assert_stacks(&run(&stream[..stream.len() - 1], FOLDED).exits(3).says("cut_off"), &FAMILY[..5]);
}

#[test]
fn a_recording_that_perf_did_not_finish_is_salvaged() {
    let data = family();
    let mut file = data.file();
    file.truncate(data.data_offset() + data.records.concat().len());
    file[DATA_SIZE].fill(0);
    assert_stacks(&run(&file, FOLDED).exits(3).says("cut_off").says("build ids"), &FAMILY);
}

#[test]
fn reading_goes_on_after_bytes_that_are_no_record() {
    let mut data = family();
    data.records.insert(3, vec![0; 100_003]);
    let at = data.data_offset() + data.records[..3].concat().len();
    assert_stacks(&run(&data.file(), FOLDED).exits(3).reports("lost_framing", at), &FAMILY);
    assert_stacks(
        &run(&data.packed(50, false).file(), FOLDED).exits(3).says("lost_framing"),
        &FAMILY,
    );
}

#[test]
fn absurd_lengths_cost_one_record() {
    let mut data = family();
    data.sample_with(20, 1, 1, &[u64::MAX / 4]).sample(21, u64::MAX, &[1]);
    data.side(10, 2 | 1 << 14, 22, &words(&[0, 0, 0, 0, 255, 0, 0, 5, 0]));
    assert_stacks(&run(&data.file(), FOLDED).exits(3).says("(malformed_record, 3 times"), &FAMILY);
    data.raw(71, 0, &words(&[u64::MAX, 0, 0, 0, 0]));
    assert_stacks(&run(&data.pipe(), FOLDED).exits(3).says("cut_off"), &FAMILY);
}

#[test]
fn no_changed_byte_or_word_causes_a_crash() {
    let mut rng = Rng::with_seed(3);
    for sound in [family().file(), family().pipe(), family().packed(40, true).file()] {
        for round in 0..120 {
            let (mut file, at) = (sound.clone(), rng.usize(8..sound.len() - 8));
            match round % 2 {
                0 => file[at] ^= rng.u8(1..),
                _ => file[at / 8 * 8..][..8]
                    .copy_from_slice(&(u64::MAX >> rng.u8(..40)).to_le_bytes()),
            }
            let outcome = run(&file, FOLDED);
            assert!(matches!(outcome.code, Some(0 | 1 | 3)), "byte {at}: {}", outcome.stderr);
            assert!(folded_lines(outcome.text()).count() <= FAMILY.len() + 1);
        }
    }
}

#[test]
fn recordings_that_cannot_be_read_say_what_to_do() {
    let mut file = family().file();
    file[72 + 3] |= 1;
    run(&file, FOLDED).exits(1).says("perf record --threads");
    file[..8].reverse();
    run(&file, FOLDED).exits(1).says("big-endian");
}

#[test]
fn compressed_records_that_expand_without_end_are_refused() {
    let mut data = family();
    // The end of a round, with as much padding as a record can have.
    let rounds = data.raw(68, 0, &[0; 65_520]).records.pop().unwrap().repeat(256);
    let packed = zstd::encode_all(&rounds[..], 1).unwrap();
    (0..100).for_each(|_| _ = data.raw(81, 0, &packed));
    run(&data.file(), FOLDED).exits(1).says("expanded over 1000 times");
}
