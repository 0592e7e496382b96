//! A bad record costs that record only, and no input causes a panic.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tracemill_bench::Shape;

use crate::support::{CHUNK_BYTES, DIALECTS, Run, Sandbox, THREAD, convert, generated, trace};

/// The header of a begin on thread slot 1, less its size.
const BEGIN: u64 = 4 | 2 << 16 | 1 << 24;
const ONE_ARGUMENT: u64 = 1 << 20;
const SIZE_BITS: u64 = 0xfff0;

const fn size(words: u64) -> u64 {
    words << 4
}

#[test]
fn each_kind_of_bad_record_costs_only_itself() {
    let cases: [(&str, &[u64]); 15] = [
        ("undefined_string", &[BEGIN | size(2) | 9 << 48, 5]),
        ("undefined_string", &[BEGIN | size(3) | ONE_ARGUMENT, 5, 6 | size(1) | 9 << 32]),
        ("undefined_thread", &[BEGIN | size(2) | 8 << 24, 5]),
        ("time_out_of_range", &[BEGIN | size(2), u64::MAX]),
        // No time, no inline name, no argument.
        ("malformed_record", &[BEGIN | size(1)]),
        ("malformed_record", &[BEGIN | size(2) | 0x8020 << 48, 5]),
        ("malformed_record", &[BEGIN | size(2) | ONE_ARGUMENT, 5]),
        // An argument of no size, and one that is longer than its record.
        ("malformed_record", &[BEGIN | size(3) | ONE_ARGUMENT, 5, 1]),
        ("malformed_record", &[BEGIN | size(3) | ONE_ARGUMENT, 5, 3 | size(9)]),
        // A string, a thread, a switch and a large blob that are shorter than their content.
        ("malformed_record", &[2 | size(2) | 1 << 16 | 100 << 32, 0x61]),
        ("malformed_record", &[3 | size(2) | 1 << 16, 99]),
        ("malformed_record", &[8 | size(2) | 1 << 60, 5]),
        ("malformed_record", &[15 | size(3) | 1 << 40, 0, u64::MAX]),
        // No size.
        ("lost_framing", &[BEGIN, 5]),
        ("lost_framing", &[15, 5]),
    ];
    for (loss, record) in cases {
        // First in a chunk's middle, then as the last record that starts in it.
        for padding in [0, CHUNK_BYTES / 8 - 9] {
            let mut trace = trace();
            trace.thread(1, 10, 11).string(1, "a").instant(1, 1, 0, 1);
            let offset = trace.words(&vec![0; padding]).len();
            trace.words(record).instant(7, 1, 0, 1).instant(8, 1, 0, "b");
            for dialect in DIALECTS {
                let outcome = convert(trace.as_bytes(), dialect).exits(3).reports(loss, offset);
                assert_eq!(outcome.names(), ["a", "a", "b"], "{record:x?}");
                assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
            }
        }
    }
}

#[test]
fn words_of_zeros_are_padding() {
    let mut trace = trace();
    trace.words(&[0]).instant(1, THREAD, 0, "a").words(&vec![0; CHUNK_BYTES]);
    trace.instant(2, THREAD, 0, "b").words(&[0; 3]);
    assert_eq!(convert(trace.as_bytes(), "chrome").exits(0).says_nothing().names(), ["a", "b"]);
}

#[test]
fn objects_with_no_name_are_not_damage_even_if_their_ids_resemble_headers() {
    let mut trace = trace();
    for id in 1..=5000 {
        trace.process_name(id, 0).instant(id, THREAD, "c", "n");
        trace.thread_name(id, id + 1, 0).instant(id, THREAD, "c", "n");
        trace.userspace_object(id, THREAD, 0).instant(id, THREAD, "c", "n");
    }
    let names = convert(trace.as_bytes(), "fuchsia-json").exits(0).names();
    assert_eq!(names.iter().filter(|name| *name == "n").count(), 15_000);
}

#[test]
fn objects_with_no_name_do_not_hide_the_records_after_damage() {
    let mut bytes = trace().instant(1, THREAD, "c", "before").to_vec();
    bytes.extend(u64::MAX.to_le_bytes());
    let mut rest = trace();
    let start = rest.len();
    for id in 1000..1100 {
        rest.instant(id, THREAD, "c", "n").process_name(id, 0);
    }
    bytes.extend(&rest.as_bytes()[start..]);
    let names = convert(&bytes, "fuchsia-json").exits(3).names();
    assert_eq!(names.iter().filter(|name| *name == "n").count(), 100);
}

#[test]
fn a_trailing_word_before_an_object_with_no_name_is_not_damage() {
    let mut bytes = trace().thread(1, 10, 11).to_vec();
    let nameless_process = [7 | size(2) | 1 << 16, 10];
    let words = [&[BEGIN | size(3), 5, 0x21], &nameless_process[..], &[BEGIN | size(2), 6]];
    bytes.extend(words.concat().iter().flat_map(|word| word.to_le_bytes()));
    let events = convert(&bytes, "fuchsia-json").exits(0).events();
    assert_eq!(events.iter().filter(|event| event["ph"] == "B").count(), 2);
}

#[test]
fn records_inside_a_blob_of_a_future_type_are_not_events() {
    let inner = trace().instant(1, THREAD, "c", "in").instant(2, THREAD, "c", "in").to_vec();
    let mut bytes = trace().instant(3, THREAD, "c", "out").to_vec();
    let len = inner.len() as u64;
    bytes.extend((5 | size(1 + len / 8) | len << 32 | 4 << 48).to_le_bytes());
    bytes.extend(inner);
    assert_eq!(convert(&bytes, "fuchsia-json").exits(0).names(), ["out"]);
}

fn header_at(trace: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(*trace[offset..].first_chunk().unwrap())
}

fn set_size(trace: &mut [u8], offset: usize, words: u64) {
    let header = header_at(trace, offset) & !SIZE_BITS | size(words);
    trace[offset..offset + 8].copy_from_slice(&header.to_le_bytes());
}

/// Numbered instants, of which those in `damaged` have their size replaced. Fails unless all the
/// others come out, and nothing else.
#[track_caller]
fn assert_others_survive(thread: (u64, u64), damaged: &[usize], new_size: u64) {
    let (mut trace, mut offsets) = (trace(), Vec::new());
    for number in 0..20 {
        offsets.push(trace.len());
        trace.instant(1000 * number + 1, thread, 0, &number.to_string());
    }
    let mut bytes = trace.to_vec();
    damaged.iter().for_each(|&number| set_size(&mut bytes, offsets[number], new_size));
    let others: Vec<_> = (0..20).filter(|n| !damaged.contains(n)).map(|n| n.to_string()).collect();
    assert_eq!(convert(&bytes, "fuchsia-json").exits(3).names(), others, "thread {thread:?}");
}

#[test]
fn a_zero_size_costs_one_row_of_a_system_trace() {
    let (trace, _) = generated(Shape::System, 100_000);
    let next = |&offset: &usize| {
        let words = (header_at(&trace, offset) & SIZE_BITS) >> 4;
        Some(offset + 8 * words as usize).filter(|&next| next < trace.len())
    };
    let is_event_or_scheduler = |&offset: &usize| matches!(header_at(&trace, offset) & 15, 4 | 8);
    let rows = |trace: &[u8]| convert(trace, "fuchsia-json").text().matches(r#""ph":"#).count();
    let all = rows(&trace);
    for offset in std::iter::successors(Some(0), next).filter(is_event_or_scheduler).step_by(23) {
        let mut damaged = trace.clone();
        set_size(&mut damaged, offset, 0);
        assert_eq!(rows(&damaged), all - 1, "damage at byte {offset}");
    }
}

#[test]
fn a_zero_size_costs_one_record_wherever_it_is() {
    for number in 0..20 {
        assert_others_survive(THREAD, &[number], 0);
    }
}

#[test]
fn a_zero_size_costs_one_record_even_if_its_body_resembles_a_header() {
    for tid in 1024..1280 {
        assert_others_survive((1000, tid), &[5], 0);
    }
}

#[test]
fn records_between_two_zero_sizes_survive() {
    assert_others_survive(THREAD, &[5, 8], 0);
}

#[test]
fn a_size_that_is_too_small_costs_one_record() {
    for words in 1..5 {
        assert_others_survive((1000, 1001), &[5], words);
    }
}

#[test]
fn a_size_that_is_too_large_costs_one_record() {
    // Some of these end inside a later record, and some exactly on one.
    for words in 7..=70 {
        assert_others_survive((1000, 1001), &[5], words);
    }
}

#[test]
fn a_wrong_size_costs_at_most_one_row_of_any_shape() {
    let rows = |text: &str| text.matches(r#""ph":"#).count();
    for trace in &SAMPLES[..3] {
        let words_at = |offset| (header_at(trace, offset) & SIZE_BITS) >> 4;
        let next = |&offset: &usize| {
            Some(offset + 8 * words_at(offset) as usize).filter(|&next| next < trace.len())
        };
        let all = rows(convert(trace, "fuchsia-json").text());
        for offset in std::iter::successors(Some(8), next).step_by(41) {
            for words in [0, words_at(offset) - 1, words_at(offset) + 1, words_at(offset) + 64] {
                let mut damaged = trace.clone();
                set_size(&mut damaged, offset, words);
                let kept = rows(convert(&damaged, "fuchsia-json").exits(3).text());
                assert!((all - 1..=all).contains(&kept), "size {words} at byte {offset}");
            }
        }
    }
}

#[test]
fn trailing_words_are_not_damage() {
    for trailing in [&[0][..], &[7], &[1028, 1032], &[u64::MAX; 9]] {
        let mut trace = trace();
        trace.thread(1, 10, 11).string(1, "a");
        for time in 0..3 {
            let header = BEGIN | size(2 + trailing.len() as u64) | 1 << 48;
            trace.words(&[header, time]).words(trailing);
        }
        let outcome = convert(trace.as_bytes(), "fuchsia-json").exits(0).says_nothing();
        assert_eq!(outcome.names(), ["a"; 3], "{trailing:?}");
    }
}

#[test]
fn a_size_that_reaches_past_the_end_costs_one_record() {
    assert_others_survive(THREAD, &[5], 4095);
}

static SAMPLES: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| {
    [Shape::System, Shape::Calls, Shape::Strings, Shape::Profile]
        .map(|shape| generated(shape, 40_000).0)
});

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_corruption_always_gives_valid_json(
        shape in 0..SAMPLES.len(),
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..200),
    ) {
        let mut bytes = SAMPLES[shape].clone();
        let after_magic = &mut bytes[8..];
        for (index, byte) in changes {
            *index.get_mut(after_magic) = byte;
        }
        let sandbox = Sandbox::new(&bytes);
        for arguments in [
            "convert in.fxt -o - --to fuchsia-json",
            "convert in.fxt -o - --to chrome",
            "info in.fxt --json",
        ] {
            let outcome = sandbox.tracemill(arguments).run();
            prop_assert!(matches!(outcome.code, Some(0 | 3)), "{arguments}: {}", outcome.stderr);
            prop_assert!(outcome.json().is_object());
        }
    }
}
