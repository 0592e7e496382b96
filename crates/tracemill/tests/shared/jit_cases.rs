//! The classifier gives the corpus's answers, except where it knows more.

use serde_json::{Value, json};
use tracemill_symbols::{Role, classify};

use crate::shared;
use crate::support::{list, text};

/// Forms that Node really prints and the corpus's classifiers take for plain `JIT`: the symbol, its
/// category and its function.
const BETTER: [(&str, &str, Option<&str>); 8] = [
    ("Eval:~ /srv/app/work.js:1:1", "Interpreter", Some(" /srv/app/work.js:1:1")),
    ("LazyCompile:*fib /srv/app/work.js:4", "Turbofan", Some("fib /srv/app/work.js:4")),
    ("LazyCompile:~fib /srv/app/work.js:4", "Interpreter", Some("fib /srv/app/work.js:4")),
    ("Function:^fib /srv/app/work.js:4", "Baseline", Some("fib /srv/app/work.js:4")),
    ("Function:hash-loop-0-liftoff", "Liftoff (wasm)", Some("hash-loop (WASM:0)")),
    (r"RegExp:(\w+) (\d+)@(a|b)*c", "RegExp", None),
    (r"RegExp.> src: '(\w+) (\d+)@(a|b)*c' flags: 'g'", "RegExp", None),
    (r"RegExp.< src: '(\w+) (\d+)@(a|b)*c' flags: 'g'", "RegExp", None),
];

#[test]
fn every_case_holds() {
    let file: Value =
        serde_json::from_slice(&std::fs::read(shared("corpus/jit-cases.json")).unwrap()).unwrap();
    let mut bettered = 0;
    for case in list(&file["cases"]) {
        let symbol = text(&case["symbol"]);
        let code = classify(&symbol);
        if let Some(&(_, category, name)) = BETTER.iter().find(|better| better.0 == symbol) {
            assert_eq!((code.category.name, code.name.as_deref()), (category, name));
            bettered += 1;
            continue;
        }
        // The newer classifier's answer holds where it has a rule. The rules that it dropped stay.
        let expected =
            case.get("newer_samply").filter(|newer| newer["category"] != "JIT").unwrap_or(case);
        let role = match code.role {
            Role::None => "none",
            Role::Regular => "regular",
            Role::Stub => "baseline_interpreter_stub",
            Role::Interpreter => "baseline_interpreter",
        };
        let found = json!([
            code.category.name,
            code.category.colour,
            role,
            code.name,
            code.name.is_some().then_some(code.is_self_hosted)
        ]);
        assert_eq!(
            found,
            json!(
                ["category", "color", "js_frame", "js_name", "self_hosted"]
                    .map(|key| &expected[key])
            ),
            "{symbol:?}"
        );
    }
    assert_eq!(bettered, BETTER.len());
}
