//! `trace2json --pattern` and `--category`.

use crate::support::{THREAD, trace, trace2json};

#[test]
fn any_whole_name_or_exact_category_keeps_an_event() {
    let mut trace = trace();
    trace.begin(1, THREAD, "gfx", "draw").begin(2, THREAD, "gfx.vk", "redraw");
    trace.begin(3, THREAD, "net", "send").log(4, THREAD, "text");
    trace.large_blob_event(5, THREAD, "fidl:blob", "call", b"data");
    trace.process_name(10, "app").wakeup(6, 0, 11);
    let cases: [(&[&str], &[&str]); 11] = [
        (&[], &["draw", "redraw", "send", "log", "call"]),
        (&["--pattern=draw"], &["draw"]),
        (&["--pattern=re|raw|send"], &["send"]),
        (&["--pattern=draw", "--pattern=s.*"], &["draw", "send"]),
        (&["--category=gfx"], &["draw"]),
        (&["--category=gfx.*"], &[]),
        (&["--category=gfx", "--category=net"], &["draw", "send"]),
        (&["--category=net", "--pattern=redraw"], &["redraw", "send"]),
        // Logs and blobs vanish under any filter.
        (&["--pattern=.*"], &["draw", "redraw", "send"]),
        (&["--category=log", "--category=fidl:blob"], &[]),
        // How Fuchsia's scripts ask for no events.
        (&[r"--pattern=[^\d\D]"], &[]),
    ];
    for (flags, kept) in cases {
        let outcome = trace2json(trace.as_bytes(), flags).exits(0);
        assert_eq!(outcome.names(), kept, "{flags:?}");
        assert_eq!(outcome.rows().system.len(), 2, "names and scheduling stay under {flags:?}");
    }
}

#[test]
fn a_redefined_slot_is_judged_by_its_new_text() {
    let mut trace = trace();
    for name in ["keep", "drop", "keep"] {
        trace.string(1, name).begin(1, THREAD, 0, 1);
    }
    assert_eq!(trace2json(trace.as_bytes(), &["--pattern=keep"]).names(), ["keep", "keep"]);
}

/// Each case is a pattern, a name that RE2 matches with it, and one that it does not.
#[track_caller]
fn assert_read_as_re2(cases: &[(&str, &str, &str)]) {
    let differs = |&&(pattern, matching, other): &&(&str, &str, &str)| {
        let trace = trace().begin(1, THREAD, 0, matching).begin(2, THREAD, 0, other).to_vec();
        let outcome = trace2json(&trace, &[&format!("--pattern={pattern}")]);
        outcome.code != Some(0) || outcome.names() != [matching]
    };
    let misread: Vec<_> = cases.iter().filter(differs).collect();
    assert!(misread.is_empty(), "{misread:?}");
}

#[test]
fn patterns_follow_re2() {
    assert_read_as_re2(&[
        (r"\d+", "42", "٤٢"),
        (r"\w+", "a_1", "é"),
        (r"a\sb", "a b", "a\u{a0}b"),
        (r"[\W]", "é", "e"),
        (r"a\b.", "aé", "ab"),
        (r".", "é", "\n"),
        (r"(?i)draw", "DRAW", "drew"),
        (r"(?P<verb>get)_\pL\p{Greek}", "get_aβ", "get_ab"),
        (r"\Qa.b(\E+", "a.b((", "axb("),
        (r"Vec\<T\>", "Vec<T>", "VecT"),
        (r"\{closure}{2}", "{closure}}", "{closure}"),
        (r"{lambda}|a{,2}", "a{,2}", "aa"),
        (r"[[:upper:]]+", "AB", "ab"),
        (r"[][]+", "[]", "a"),
        (r"[a&&b~~c]", "&", "d"),
        (r"[+--]", ",", "."),
        (r"[\w-.]+", "a-b.c", "a,b"),
        (r"\x41\x{3b2}\z", "Aβ", "A"),
        (r"", "", "a"),
    ]);
}

#[test]
fn rare_re2_syntax_is_accepted() {
    assert_read_as_re2(&[
        (r"\101", "A", "101"),
        (r"\p{^Greek}", "a", "β"),
        (r"a\C*", "aé", "b"),
        (r"[--/]", ".", "a"),
        (r"[\101-\103]\0601", "B01", "D01"),
        (r"[\P{^Greek}]", "β", "a"),
        (r"[a-c--/]", ".", "d"),
        (r"[\x41-\x43-E]", "-", "D"),
        (r"[\pN-z]", "-", "y"),
    ]);
}
