//! Native names and lines in a real C++ program, against those that perf printed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};

use serde_json::Value;

use crate::shared;
use crate::support::{
    BUILD_ID, INPUT, Profile, Program, Run, Sandbox, THREAD, list, number, text, trace,
};

fn unpacked(name: &str) -> Vec<u8> {
    zstd::decode_all(File::open(shared(&format!("corpus/perf/{name}.zst"))).unwrap()).unwrap()
}

fn with_forky(input: &[u8]) -> Sandbox {
    let sandbox = Sandbox::new(input);
    sandbox.write("forky", unpacked("workloads/forky"));
    sandbox
}

/// For each offset in forky: its symbol, and each `file:line` that follows it.
fn printed_frames() -> BTreeMap<u64, (String, BTreeSet<String>)> {
    let script = String::from_utf8(unpacked("cpp-fork/cpp-fork.srcline.script.txt")).unwrap();
    let lines = script.lines().map(str::trim);
    let printed = lines.clone().zip(lines.skip(1)).filter_map(|(frame, place)| {
        let (offset, symbol) = frame.strip_suffix(" (/srv/app/forky)")?.split_once(' ')?;
        Some((u64::from_str_radix(offset, 16).ok()?, symbol.rsplit_once("+0x")?.0, place))
    });
    let mut frames = BTreeMap::new();
    for (offset, symbol, place) in printed {
        frames.entry(offset).or_insert((symbol.into(), BTreeSet::new())).1.insert(place.into());
    }
    frames
}

/// The function and the `file:line` of each frame of each sample, the root first.
fn sampled_frames(profile: &Profile) -> Vec<Vec<(&str, String)>> {
    let shared = &profile.0["shared"];
    let cell =
        |table: &str, column: &str, row: &Value| &shared[table][column][number(row) as usize];
    let describe = |frame: &Value| {
        let function = cell("frameTable", "func", frame);
        let source = Some(cell("funcTable", "source", function)).filter(|it| !it.is_null());
        let path = source.map_or("", |source| profile.string(cell("sources", "filename", source)));
        let place =
            format!("{}:{}", path.rsplit('/').next().unwrap(), cell("frameTable", "line", frame));
        (profile.string(cell("funcTable", "name", function)), place)
    };
    let stacks = list(&profile.threads()[0]["samples"]["stack"]).iter();
    stacks.map(|stack| profile.frames(stack).into_iter().map(describe).collect()).collect()
}

#[test]
fn each_address_has_the_symbol_and_lines_that_perf_printed() {
    let (printed, mut trace) = (printed_frames(), trace());
    // forky's code has addresses equal to its offsets. perf looks each up as it is, like a leaf.
    trace.module(0, THREAD, 1, "forky", &[]).mapping(0, THREAD, 1, 5, 0..1 << 20, 0);
    for (time, &offset) in (1..).zip(printed.keys()) {
        trace.backtrace(time, THREAD, &[offset]);
    }
    let sandbox = with_forky(trace.as_bytes());
    let convert = format!("convert {INPUT} -o - --to firefox --symbols forky");
    let profile = Profile::parse(&sandbox.tracemill(&convert).run().exits(0).stdout);
    let ours = sampled_frames(&profile);
    assert!(ours.len() == printed.len() && ours.len() > 100);
    for ((offset, (symbol, places)), frames) in printed.iter().zip(&ours) {
        assert_eq!(frames[0].0, symbol, "{offset:x}");
        let innermost = &frames[frames.len() - 1].1;
        assert!(places.contains(innermost), "{offset:x}: {innermost} is not in {places:?}");
    }
}

#[test]
fn the_recording_s_samples_lie_in_the_symbols_that_perf_counted() {
    let sandbox = with_forky(&unpacked("cpp-fork/cpp-fork.perf.data"));
    let convert = format!("convert {INPUT} -o - --to firefox --symbols .");
    let profile = Profile::parse(&sandbox.tracemill(&convert).run().exits(0).stdout);
    let (shared_tables, mut counts) = (&profile.0["shared"], BTreeMap::<&str, u64>::new());
    let depth =
        |frame: &&Value| &shared_tables["frameTable"]["inlineDepth"][number(frame) as usize];
    for stack in profile.threads().iter().flat_map(|thread| list(&thread["samples"]["stack"])) {
        // perf counted without inlined calls.
        let outlined = profile.frames(stack).iter().rposition(|frame| depth(frame) == 0);
        *counts.entry(outlined.map_or("", |index| profile.stack(stack)[index])).or_default() += 1;
    }
    let expected = fs::read(shared("corpus/perf/cpp-fork.expected.json")).unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    let in_forky = BTreeSet::from_iter(printed_frames().into_values().map(|frame| frame.0));
    let rows = list(&expected["events"]["cpu-clock"]["top_self"]).iter();
    let rows = Vec::from_iter(rows.filter(|row| in_forky.contains(&*text(&row["symbol"]))));
    assert!(rows.len() > 5);
    for row in rows {
        assert_eq!(counts.get(&*text(&row["symbol"])).copied(), row["samples"].as_u64(), "{row}");
    }
}

/// It needs a C++ compiler, which the quick suite does not.
fn cpp_program(source: &str) -> Program {
    let mark = r#"
        extern "C" int printf(const char *, ...);
        extern "C" char __ehdr_start[];
        volatile int sink;
        __attribute__((noinline)) void mark(const char *label) {
            printf("%s %td\n", label, (char *)__builtin_return_address(0) - __ehdr_start - 1);
        }
    "#;
    Program::from_sources(&[("app.cc", &[mark, source].concat())], "c++ -O2 -g -fPIE -pie app.cc")
}

#[test]
fn cpp_functions_without_linkage_names_keep_their_scopes() {
    let source = r#"
        namespace app { namespace {
        template <class T> struct Box {
            __attribute__((always_inline)) static void open(const char *label) { mark(label); sink++; }
        };
        } }
        void (*volatile outlined)(const char *) = app::Box<long>::open;
        int main() { app::Box<long>::open("inlined"); app::Box<char>::open("only"); outlined("outlined"); }
    "#;
    let program = cpp_program(source);
    let stacks = ["inlined", "only", "outlined"].map(|label| [program.places[label]]);
    program.record("app", &BUILD_ID, &stacks.each_ref().map(|stack| &stack[..]));
    let [long, char] =
        ["long", "char"].map(|it| format!("app::(anonymous namespace)::Box<{it}>::open"));
    assert_eq!(
        program.folded("--symbols app").text(),
        format!("{long} 1\nmain;{char} 1\nmain;{long} 1\n")
    );
    assert_eq!(program.top("--symbols app")["function_count"], 3);
}

#[test]
fn the_inlined_lambdas_of_one_function_stay_apart() {
    let source = r#"
        int main() { [] { mark("one"); sink++; }(); [] { mark("two"); sink--; }(); }
    "#;
    let program = cpp_program(source);
    let stacks = ["one", "two"].map(|label| [program.places[label]]);
    program.record("app", &BUILD_ID, &stacks.each_ref().map(|stack| &stack[..]));
    assert_eq!(program.top("--symbols app")["function_count"], 3);
}
