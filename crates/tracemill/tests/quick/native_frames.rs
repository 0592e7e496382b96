//! The functions, files and lines of native frames. The truth is the program's own output and source.

use serde_json::{Value, json};

use crate::support::{BUILD_ID, INPUT, Profile, Program, Run, list, text};

/// One sample in `mark` under each of these calls to it.
fn record_calls(program: &Program, labels: &[&str]) {
    let stacks = Vec::from_iter(labels.iter().map(|&it| ["mark", it].map(|it| program.places[it])));
    program.record("app", &BUILD_ID, &Vec::from_iter(stacks.iter().map(|stack| &stack[..])));
}

/// The name, the file's name, and these fields of each row, sorted.
fn rows(rows: &Value, fields: [&str; 2]) -> Vec<Value> {
    let mut rows = Vec::from_iter(list(rows).iter().map(|row| {
        let file = row["file"].as_str().and_then(|path| path.rsplit('/').next());
        json!([row["name"], file, row[fields[0]], row[fields[1]]])
    }));
    rows.sort_by_key(Value::to_string);
    rows
}

#[test]
fn a_function_is_one_row_wherever_its_code_and_lines_are() {
    for flags in ["-gdwarf-4", "-gdwarf-5", "-g -flto"] {
        let program = Program::built_with(&format!("{flags} -fPIE -pie"));
        record_calls(&program, &["inlined", "outlined", "direct", "included"]);
        let folded = program.folded("--symbols app").says_nothing();
        assert_eq!(folded.text(), "step;mark 1\nwork;mark 2\nwork;step;mark 1\n", "{flags}");
        let top = program.top("--symbols app");
        let expected = [("mark", "app.c", 4), ("step", "step.h", 2), ("work", "app.c", 3)].map(
            |(name, file, total)| {
                json!([name, file, program.line(file, &format!("void {name}(")), total])
            },
        );
        assert_eq!(rows(&top["functions"], ["line", "total"]), expected, "{flags}");
        let file = program.sandbox.path("app.c").canonicalize().unwrap();
        assert_eq!(text(&top["functions"][0]["file"]), file.to_str().unwrap());
    }
}

#[test]
fn a_line_is_given_only_in_the_function_s_own_file() {
    let program = Program::new();
    let calls = ["inlined", "outlined", "direct", "included"].map(|it| [program.places[it] - 1]);
    program.record("app", &BUILD_ID, &calls.each_ref().map(|stack| &stack[..]));
    let mut lines = rows(&program.top("--symbols app --lines")["lines"], ["line", "self"]);
    lines.retain(|row| !row[2].is_null());
    let expected = [
        json!(["step", "step.h", program.line("step.h", "mark("), 2]),
        json!(["work", "app.c", program.line("app.c", "\"direct\""), 1]),
    ];
    assert_eq!(lines, expected);
}

#[test]
fn firefox_gets_the_depth_and_line_of_each_inlined_call() {
    let program = Program::new();
    record_calls(&program, &["inlined"]);
    let mut convert = program.sandbox.tracemill(&format!("convert {INPUT} -o - --to firefox"));
    let profile = Profile::parse(&convert.args(["--symbols", "app"]).run().exits(0).stdout);
    let shared = &profile.0["shared"];
    let frames = &shared["frameTable"];
    let frame = |name: &str| {
        let is_it = |function: &Value| {
            profile.string(&shared["funcTable"]["name"][function.as_u64().unwrap() as usize])
                == name
        };
        let row = list(&frames["func"]).iter().position(is_it).unwrap();
        json!([frames["inlineDepth"][row], frames["line"][row], frames["address"][row]])
    };
    let address = program.places["inlined"];
    assert_eq!(frame("work"), json!([0, program.line("app.c", "\"inlined\""), address]));
    assert_eq!(frame("step"), json!([1, program.line("step.h", "mark("), address]));
}

#[test]
fn a_symbol_ends_at_its_size_but_has_the_return_from_its_last_call() {
    for flags in ["-g -fPIE -pie", "-fPIE -pie"] {
        let program = Program::built_with(flags);
        let (tiny, last) = (program.places["tiny"], program.places["last"]);
        program.record("app", &BUILD_ID, &[&[tiny + 3, last], &[tiny + 4, tiny + 4]]);
        let folded = program.folded("--symbols app").says("missing_symbol");
        assert_eq!(folded.text(), format!("finish;tiny 1\ntiny;app+{:#x} 1\n", tiny + 4));
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_stub_is_named_after_what_it_calls() {
    let source = r#"
        #include <stdio.h>
        extern char __ehdr_start[];
        int main(void) {
            char *stub;
            __asm__("lea puts@PLT(%%rip), %0" : "=r"(stub));
            printf("stub %td\n", stub - __ehdr_start);
        }
    "#;
    for flags in ["", "-fcf-protection -Wl,-z,ibtplt"] {
        let compile = format!("cc -fPIE -pie app.c {flags}");
        let program = Program::from_sources(&[("app.c", source)], &compile);
        program.record(
            "app",
            &BUILD_ID,
            &[&[program.places["stub"]], &[program.places["stub"] + 6]],
        );
        assert_eq!(program.folded("--symbols app").says_nothing().text(), "puts@plt 2\n");
    }
}
