//! stackprof dumps that are cut off, corrupt or absurd.

use fastrand::Rng;
use serde_json::json;

use crate::stackprof::{FIREFOX, FOLDED, timeline};
use crate::stackprof_dumps::{Dump, full, id, put_number, run};
use crate::support::{Profile, folded_lines};

fn position(file: &[u8], text: &str) -> usize {
    file.windows(text.len()).position(|window| window == text.as_bytes()).unwrap()
}

/// A dump in Marshal whose last value, that of an unknown key, is `value`.
fn ending_in(value: &[u8]) -> Vec<u8> {
    let file = full().with("extra", ()).marshal();
    [&file[..file.len() - 1], value].concat()
}

#[test]
fn a_cut_at_any_byte_is_refused_or_reported_and_invents_no_stack() {
    for file in full().files() {
        let (mut salvaged, stacks_at) = (false, position(&file, "raw_lines"));
        for len in 1..file.len() {
            let outcome = run(&file[..len], FOLDED);
            salvaged |= outcome.code == Some(3);
            let outcome =
                if salvaged { outcome.exits(3).says("cut_off") } else { outcome.exits(1) };
            let stacks = Vec::from_iter(folded_lines(outcome.text()).map(|line| line.0));
            let real = ["a;a;a", "a;b;c", "a;d;c"];
            if len >= stacks_at {
                assert_eq!(stacks, real, "{len}");
            } else if !outcome.stderr.contains("each function stands alone") {
                assert!(stacks.iter().all(|stack| real.contains(stack)), "{len}: {stacks:?}");
            }
            assert!(!outcome.stderr.contains("stacks_not_recorded"), "{len}");
        }
        assert!(salvaged);
    }
}

#[test]
fn a_changed_byte_gives_an_error_or_a_valid_profile() {
    let classes = include_bytes!("../../../../testdata/stackprof-classes.dump").to_vec();
    let mut rng = Rng::with_seed(3);
    for file in full().files().into_iter().chain([classes]) {
        for _ in 0..200 {
            let mut file = file.clone();
            let at = rng.usize(..file.len());
            file[at] ^= 1 << rng.u32(..8);
            let outcome = run(&file, FIREFOX);
            match outcome.code {
                Some(0 | 3) => drop(Profile::parse(&outcome.stdout)),
                _ => assert_eq!(outcome.exits(1).stdout, b""),
            }
        }
    }
}

#[test]
fn absurd_repeat_counts_are_refused() {
    for count in [100_000_001, i64::MAX] {
        let dump =
            Dump::new("cpu", 1000, &[("a", 1)]).with("raw", [[1, id('a'), count]; 3].concat());
        let at = position(&dump.json(), "[");
        dump.run("top").exits(1).says(&format!("at byte {at}, make over 100 million samples"));
    }
}

#[test]
fn an_impossible_run_ends_the_stacks() {
    let a = id('a');
    for bad in [&[-1, a, 1][..], &[1 << 40, a, 1], &[1, a, -1], &[5, a, 1], &[1, a]] {
        let dump = Dump::new("custom", (), &[("a", 2)]).with("raw", [&[1, a, 2], bad].concat());
        assert_eq!(dump.run(FOLDED).exits(3).says("malformed_record").text(), "a 2\n");
    }
    let dump = Dump::new("custom", (), &[("a", 2)]).with("raw", json!([1, a, 2, "x", 1]));
    assert_eq!(dump.run(FOLDED).exits(3).says("broken_document").text(), "a 2\n");
}

#[test]
fn a_stack_with_an_unknown_id_counts_toward_no_function() {
    let (a, b) = (id('a'), id('b'));
    let dump = Dump::new("custom", (), &[("ab", 1)])
        .with("raw", [3, a, 99, b, 2, 3, a, 99, a, 1, 2, a, b, 4]);
    let top = dump.run("top --json").exits(0).says("(unknown_stack, 3 times").json();
    assert_eq!((&top["total"], &top["functions"][0]["self"]), (&json!(7), &json!(4)));
}

#[test]
fn lines_that_do_not_fit_the_stacks_are_left_out() {
    for lines in [&[3, 11, 21, 31, 2][..], &[1, 11, 5]] {
        let dump = full().with("raw_lines", lines);
        let top = dump.run("top --json --lines").exits(3).says("malformed_record").json();
        assert_eq!((&top["lines"], &top["total"]), (&json!([]), &json!(3_100_000)));
    }
}

#[test]
fn samples_past_the_last_time_follow_at_the_interval() {
    let dump = Dump::new("wall", 500, &[("a", 4)]).with("raw_timestamp_deltas", [100, 200]);
    let outcome = dump.run(FIREFOX).exits(0).says("(sample_times, 2 times");
    assert_eq!(
        timeline(&outcome.stdout),
        [(0, 100_000), (200, 200_000), (700, 500_000), (1200, 500_000)]
    );
}

#[test]
fn a_time_out_of_range_costs_its_sample() {
    let dump = Dump::new("custom", (), &[("a", 3)]).with("raw_sample_timestamps", [5, i64::MAX, 7]);
    assert_eq!(dump.run(FOLDED).exits(3).says("time_out_of_range").text(), "a 2\n");
}

#[test]
fn a_frame_of_the_wrong_form_is_reported() {
    let dump = Dump::new("custom", (), &[("ab", 3)]).with_field('b', "name", [1]);
    assert_eq!(dump.run(FOLDED).exits(3).says("malformed_record").text(), "a;(unnamed) 3\n");
}

#[test]
fn absurd_marshal_values_cost_only_the_rest_of_the_file() {
    let whole = run(&full().marshal(), FOLDED).stdout;
    let sized = |tag: &[u8], size| {
        let mut value = tag.to_vec();
        put_number(&mut value, size);
        value
    };
    let most = u32::MAX.into();
    let cut =
        [&b"\""[..], b"[", b"{", b":", b"l+", b"f", b"c"].map(|tag| (sized(tag, most), "cut_off"));
    let broken =
        [sized(b"@", most), sized(b";", most), sized(b"[", -1), b"?".into(), vec![b'I'; 2 << 20]];
    for (value, loss) in cut.into_iter().chain(broken.map(|value| (value, "broken_document"))) {
        assert_eq!(run(&ending_in(&value), FOLDED).exits(3).says(loss).stdout, whole);
    }
    let deep = [b"[\x06".repeat(3 << 20), b"0".into()].concat();
    assert_eq!(run(&ending_in(&deep), FOLDED).exits(0).says_nothing().stdout, whole);
}

#[test]
fn without_a_mode_or_an_interval_samples_are_counted() {
    for (mode, interval) in [("heap", json!(10)), ("cpu", json!(0)), ("object", json!("n/a"))] {
        let outcome = Dump::new(mode, interval, &[("a", 3)]).run(FOLDED);
        assert_eq!(outcome.exits(0).says("each sample weighs 1").text(), "a 3\n");
    }
}

#[test]
fn a_second_dump_in_the_file_is_reported() {
    for file in full().files() {
        run(&file.repeat(2), FOLDED).exits(0).reports("trailing_data", file.len());
    }
}

#[test]
fn other_documents_are_refused() {
    for file in
        [&b"\x04\x08[\x06i\x06"[..], b"\x04\x08{\x00", br#"{"frames": {"hero.png": {"w": 1}}}"#]
    {
        run(file, "top").exits(1).says("lacks stackprof's `mode` or `frames`");
    }
}
