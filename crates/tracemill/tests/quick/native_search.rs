//! Which file names a module's frames, and what is said if none does.

use std::collections::BTreeSet;

use tracemill_model::{CodeAddress, Library};
use tracemill_symbols::Binaries;

use crate::perf_data::{FOLDED, assert_stacks};
use crate::support::{
    BUILD_ID, BUILD_ID_TEXT, INPUT, Outcome, PerfData, ProfiloLog, Program, Run, Sandbox, THREAD,
    TRACEMILL, trace,
};

const WITH_DWARF: &str = "work;step;mark 1\n";
const WITH_SYMBOLS: &str = "work;mark 1\n";

/// Records one sample, and returns how it reads without names.
fn record(program: &Program, module: &str, build_id: &[u8]) -> String {
    let (inner, outer) = (program.places["mark"], program.places["inlined"]);
    program.record(module, build_id, &[&[inner, outer]]);
    let name = module.rsplit('/').next().unwrap();
    format!("{name}+{outer:#x};{name}+{inner:#x} 1\n")
}

#[test]
fn every_kind_of_path_gives_the_same_names() {
    let program = Program::new();
    record(&program, "libother.so", &BUILD_ID);
    let rest = &BUILD_ID_TEXT[2..];
    program.sh(&format!(
        r"put() {{ mkdir -p $(dirname $1); cp app $1; }}
        put debug/.build-id/ab/{rest}.debug; put bare/.build-id/ab/{rest}
        put perf/.build-id/ab/{rest}/elf; put plain/deep/er/renamed.bin
        ln -s .. plain/deep/up; ln -s loop plain/loop; ln -s gone plain/dangling; mkfifo plain/fifo
        head -c 100 app > plain/cut; touch plain/empty
        mkdir listed; printf '# binaries\r\n\r\n0011 gone\r\n{BUILD_ID_TEXT} ../app\r\n' > listed/ids.txt
        echo {BUILD_ID_TEXT} $PWD/app > absolute.txt"
    ));
    let trees = ["debug", "debug/.build-id", "bare", "perf"];
    let others =
        ["app", "plain", "listed", "listed/ids.txt", "absolute.txt", "app.c --symbols app"];
    for path in trees.into_iter().chain(others) {
        let folded = program.folded(&format!("--symbols {path}")).says_nothing();
        assert_eq!(folded.text(), WITH_DWARF, "{path}");
    }
    record(&program, program.sandbox.path("app").to_str().unwrap(), &BUILD_ID);
    assert_eq!(program.folded("").says_nothing().text(), WITH_DWARF);
}

#[test]
fn the_most_detailed_file_of_a_build_is_used() {
    let program = Program::built_with("-g -fPIE -pie -Wl,--export-dynamic-symbol=mark");
    let unnamed = record(&program, "app", &BUILD_ID);
    program.sh(
        "objcopy --only-keep-debug app app.debug; strip -o stripped app; strip -g -o symbols app
        objcopy --compress-debug-sections=zlib app.debug zlib
        objcopy --compress-debug-sections=zlib-gnu app.debug gnu",
    );
    for (files, expected) in [
        ("stripped symbols", WITH_SYMBOLS),
        ("stripped symbols app.debug", WITH_DWARF),
        ("app.debug stripped", WITH_DWARF),
        ("zlib", WITH_DWARF),
        ("gnu", WITH_DWARF),
    ] {
        let flags = format!("--symbols {}", files.replace(' ', " --symbols "));
        assert_eq!(program.folded(&flags).says_nothing().text(), expected, "{files}");
    }
    let exports = program.folded("--symbols stripped").says("\"app\" abcd0102 (missing_symbol");
    assert_eq!(exports.text(), format!("{};mark 1\n", unnamed.split(';').next().unwrap()));
}

#[test]
fn another_build_is_never_used() {
    let program = Program::new();
    let path = program.sandbox.path("app");
    program.sh(
        "mkdir -p tree/.build-id/ab; cp app tree/.build-id/ab/cd.debug; echo abcd app > ids.txt",
    );
    for (module, flags, loss) in [
        (path.to_str().unwrap(), "", "wrong_binary"),
        ("app", "--symbols .", "wrong_binary"),
        ("app", "--symbols ids.txt", "wrong_binary"),
        ("app", "--symbols tree", "missing_binary"),
        ("app", "", "missing_binary"),
    ] {
        let unnamed = record(&program, module, &BUILD_ID[..2]);
        let folded = program.folded(flags).says(&format!("\"app\" abcd ({loss}")).says("--symbols");
        assert_eq!(folded.text(), unnamed);
    }
}

/// A program, its path, and its build id as perf pads it.
fn program_for_perf() -> (Program, String, [u8; 20]) {
    let program = Program::new();
    let path = program.sandbox.path("app").to_str().unwrap().into();
    (program, path, std::array::from_fn(|index| BUILD_ID.get(index).copied().unwrap_or(0)))
}

fn folded_perf(program: &Program, flags: &str) -> Outcome {
    program.sandbox.tracemill(&FOLDED.replace("--no-symbols", flags)).run().exits(0)
}

#[test]
fn only_the_last_file_that_was_mapped_from_a_path_is_named() {
    let (program, path, id) = program_for_perf();
    let (mark, deleted) = (program.places["mark"], format!("{path} (deleted)"));
    let (old, new) = ((&path, [1, 7, 3]), (&path, [1, 7, 4]));
    for (files, unnamed) in [
        ([old, new], Some(1)),
        ([(&path, [1, 6, 0]), new], Some(1)),
        ([(&path, [1, 7, 0]), (&deleted, [1, 6, 0])], Some(2)),
        ([new, new], None),
        // As perf makes them up: plainly, under an overlay, and with no file.
        ([(&path, [1, 7, 0]), new], None),
        ([(&path, [2, 9, 0]), new], None),
        ([(&path, [0, 0, 0]), new], None),
    ] {
        let mut data = PerfData::new();
        for (n, (path, file)) in (1..).zip(files) {
            data.map_file(10 * n, 0x10000, 0, path, file).sample(10 * n + 1, n, &[0x10000 + mark]);
        }
        program.sandbox.write(INPUT, data.build_id(&path, id).file());
        let outcome = folded_perf(&program, "");
        let top = program.sandbox.tracemill(&format!("top {INPUT}")).run().exits(0);
        assert_eq!(top.text().contains(&format!("app (replaced)+{mark:#x}")), unnamed.is_some());
        match unnamed {
            None => assert_stacks(&outcome.says_nothing(), &[("app;mark", 3)]),
            Some(weight) => assert_stacks(
                &outcome.says("(replaced_binary").says("--buildid-mmap"),
                // Folded stacks cut a name at its parenthesis.
                &[("app;app", weight), ("app;mark", 3 - weight)],
            ),
        }
    }
}

#[test]
fn a_deleted_binary_is_named_by_a_copy_but_not_by_an_unverified_successor() {
    let (program, path, id) = program_for_perf();
    let (mark, deleted) = (program.places["mark"], format!("{path} (deleted)"));
    let offset = format!("app;app+{mark:#x}");
    for (listed, flags, stack) in [
        ("/other", "--symbols .", "app;mark"),
        ("/other", "", &offset),
        (&path, "", "app;mark"),
        (&deleted, "", "app;mark"),
    ] {
        let mut data = PerfData::new();
        data.map(2, 0x10000, 0, &deleted).sample(3, 1, &[0x10000 + mark]);
        program.sandbox.write(INPUT, data.build_id(listed, id).file());
        let outcome = folded_perf(&program, flags);
        assert_stacks(&outcome, &[(stack, 1)]);
    }
}

#[test]
fn without_a_build_id_only_the_name_finds_a_file() {
    let program = Program::new();
    program.sh("mkdir split; strip -o split/app app; objcopy --only-keep-debug app split/x.debug");
    let path = program.sandbox.path("app");
    for (module, flags) in [(path.to_str().unwrap(), ""), ("/gone/app", "--symbols split")] {
        record(&program, module, &[]);
        assert_eq!(program.folded(flags).says("\"app\" (unverified_binary").text(), WITH_DWARF);
    }
    let unnamed = record(&program, "other", &[]);
    assert_eq!(program.folded("--symbols app").says("missing_binary").text(), unnamed);
}

#[test]
fn a_recorded_path_that_is_no_regular_file_is_not_opened() {
    let program = Program::new();
    program.sh("mkfifo fifo; mkdir folder");
    for name in ["fifo", "folder"] {
        let unnamed = record(&program, program.sandbox.path(name).to_str().unwrap(), &BUILD_ID);
        assert_eq!(program.folded("").says("missing_binary").text(), unnamed);
    }
}

#[test]
fn lookup_can_be_turned_off_but_a_missing_path_is_refused() {
    let program = Program::new();
    let unnamed = record(&program, "app", &BUILD_ID);
    assert_eq!(program.folded("--symbols app --no-symbols").says_nothing().text(), unnamed);
    for command in ["info", "top", "convert -o out.json"] {
        let mut command = program.sandbox.tracemill(&format!("{command} {INPUT} --symbols gone"));
        command.run().exits(1).says("symbols from gone");
    }
}

#[test]
fn many_modules_give_one_short_line_and_one_result_on_any_threads() {
    let (program, mut trace) = (Program::new(), trace());
    for module in 1..=200u16 {
        let (start, name) = (u64::from(module) << 24, format!("\n{module}{}", "x".repeat(200)));
        let build_id = if module % 4 == 0 { &BUILD_ID[..] } else { &module.to_be_bytes() };
        trace.module(0, THREAD, module, name, build_id);
        trace.mapping(0, THREAD, module, 5, start..start + (1 << 20), 0);
        trace.backtrace(1, THREAD, &["mark", "inlined"].map(|label| start + program.places[label]));
    }
    program.sandbox.write(INPUT, trace.as_bytes());
    let [one, many] = [1, 5].map(|n| program.folded(&format!("--symbols . --threads {n}")));
    assert_eq!((one.text(), &one.stderr), (many.text(), &many.stderr));
    assert!(one.text().contains("work;step;mark 50\n"));
    assert!(one.stderr.lines().count() == 1 && one.stderr.len() < 1000, "{}", one.stderr);
    one.says("(missing_binary, 150 times");
}

#[test]
fn a_vmlinux_names_addresses_that_count_from_its_text() {
    let program =
        Program::built_with("-g -no-pie -Wl,--defsym=_text=0x800000,-Ttext-segment=0x800000");
    let unnamed = record(&program, "[kernel.kallsyms]", &BUILD_ID);
    assert_eq!(program.folded("--symbols .").says_nothing().text(), WITH_DWARF);
    assert_eq!(program.folded("").says("missing_kernel_symbols").text(), unnamed);
}

#[test]
fn profilo_s_file_offsets_are_named_only_from_given_files() {
    // At a fixed address, offsets and addresses differ.
    let (program, mut log) = (Program::built_with("-g -no-pie"), ProfiloLog::new(1));
    let offsets = ["last", "inlined", "mark"].map(|label| program.places[label]);
    log.stack("NATIVE_STACK_FRAME", 1, &offsets.map(|offset| 0xa000 + offset as i64));
    let mapping = format!("a000:f000:0:{}", program.sandbox.path("app").display());
    program.sandbox.write(INPUT, log.bare("MAPPING", 2).pair("s:e:o:f", &mapping).forward(9));
    program.sh("mkdir debug empty; objcopy --only-keep-debug app debug/app
        echo 0011 gone > ids.txt; echo 10 20 f > perf-1.map; printf DTiJ > jit-1.dump");
    for path in ["app", "debug", "app --symbols ids.txt --symbols perf-1.map --symbols jit-1.dump"]
    {
        let folded = program.folded(&format!("--symbols {path}")).says("unverified_binary");
        assert_eq!(folded.text(), "finish;work;step;mark 1\n");
    }
    let unnamed = offsets.map(|offset| format!("app+{offset:#x}")).join(";") + " 1\n";
    assert_eq!(program.folded("").text(), unnamed);
    assert_eq!(program.folded("--symbols empty").says("missing_binary").text(), unnamed);
}

#[test]
fn damaged_debug_information_is_reported_and_symbols_remain() {
    let program = Program::new();
    record(&program, "app", &BUILD_ID);
    program.sh("objcopy --update-section .debug_abbrev=body.inc app");
    assert_eq!(program.folded("--symbols app").says("broken_debug_info").text(), WITH_SYMBOLS);
}

/// Calls the library, since a process for each of so many files would take too long.
#[test]
fn any_cut_or_changed_byte_gives_names_or_a_report() {
    let program = Program::built_with("-g -fPIE -pie -Wl,-z,noseparate-code,-z,norelro");
    program.sh("objcopy --only-keep-debug --compress-debug-sections=zlib app packed");
    let library = Library { name: "app".into(), build_id: BUILD_ID.into() };
    let values = program.places.values().copied().chain((0..0x1000).step_by(64)).chain([u64::MAX]);
    let addresses = BTreeSet::from_iter(values.flat_map(|value| {
        [false, true].map(|flag| CodeAddress { value, is_file_offset: flag, is_return: flag })
    }));
    let (mut random, mut with_names) = (fastrand::Rng::with_seed(1), 0);
    for whole in ["app", "packed"].map(|name| program.sandbox.read(name)) {
        for place in 0..whole.len() {
            let mut bytes = whole.clone();
            match random.u8(..16) {
                0 => bytes.truncate(place),
                1..4 => bytes[place..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
                _ => bytes[place] ^= random.u8(1..),
            }
            program.sandbox.write("damaged", bytes);
            let binaries = Binaries::new(&[program.sandbox.path("damaged")]).unwrap();
            let lookup = binaries.look_up(&library, &addresses);
            assert!(!lookup.losses.is_empty(), "some of the addresses lie in no function");
            with_names += usize::from(!lookup.named.is_empty());
            std::fs::remove_file(program.sandbox.path("damaged")).unwrap();
        }
    }
    assert!(with_names > 5000, "only {with_names} files were read far enough");
}

/// Lowers the limit on open files until the symbols are out of reach, which must end the run.
#[track_caller]
pub fn assert_right_or_short_of_files(sandbox: &Sandbox, expected: &str) {
    let failure = (4..24).rev().find_map(|limit| {
        let script = format!(r#"ulimit -n {limit}; exec "$0" convert {INPUT} -o out.folded"#);
        let outcome = sandbox.command("sh").args(["-c", &script, TRACEMILL]).run();
        assert_eq!(sandbox.text("out.folded"), expected, "under {limit}");
        (outcome.code != Some(0)).then_some(outcome)
    });
    failure.unwrap().exits(1).says("symbols from").says("Too many open files");
}

#[test]
fn a_binary_that_cannot_be_opened_for_lack_of_descriptors_is_not_missing() {
    let (program, path, id) = program_for_perf();
    let mut data = PerfData::new();
    data.map(2, 0x10000, 0, &path).build_id(&path, id);
    // With registers and a copy of the stack, the binary is needed while the input is open.
    let ip = 0x10000 + program.places["mark"];
    data.more_fields = 1 << 12 | 1 << 13;
    data.sample_with(3, 1, ip, &[0, 2, 0, 0x7000, ip, 8, 0, 8]);
    program.sandbox.write(INPUT, data.file());
    assert_right_or_short_of_files(&program.sandbox, "app;mark 1\n");
}

#[test]
fn a_binary_that_shrinks_while_it_is_mapped_is_an_error() {
    let program = Program::new();
    let (whole, path) = (program.sandbox.read("app"), program.sandbox.path("app"));
    let library = Library { name: "app".into(), build_id: BUILD_ID.into() };
    for left in [whole.len(), whole.len() - 1, 0] {
        program.sandbox.write("app", &whole);
        let binaries = Binaries::new(std::slice::from_ref(&path)).unwrap();
        let binary = binaries.code(&library).unwrap();
        let file = std::fs::File::options().write(true).open(&path).unwrap();
        file.set_len(left as u64).unwrap();
        assert!(binary[..left] == whole[..left] && binary[left..].iter().all(|&byte| byte == 0));
        drop(binary);
        let failure = binaries.opener().check().err();
        assert_eq!(
            failure.is_some_and(|it| it.to_string().contains("shortened")),
            left < whole.len()
        );
    }
}
