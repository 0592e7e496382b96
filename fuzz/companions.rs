//! Reads arbitrary bytes as the kind of input in `FROM`, which is one that goes with a trace.
#![no_main]

mod extremes;
#[path = "../crates/tracemill/src/bin/trace2json/re2.rs"]
mod re2;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;
use tracemill_analysis::metrics::MetricList;
use tracemill_model::{CodeAddress, Library, Pid};
use tracemill_symbols::{
    AppCode, Binaries, DexId, JitProcess, JitSearch, MethodId, Moment, Opener, classify, fidl,
};

static FROM: LazyLock<String> = LazyLock::new(|| env::var("FROM").expect("FROM is set"));
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let saved_as = |name: &str| {
        let path = FOLDER.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, bytes)).unwrap();
        path
    };
    match FROM.as_str() {
        "dex" => name_methods(saved_as("classes.dex"), bytes),
        "jitdump" => name_jit_code(saved_as("jit-1.dump")),
        "perf-map" => name_jit_code(saved_as("perf-1.map")),
        "elf" => name_addresses(saved_as("program"), "program", &[]),
        "kallsyms" => {
            saved_as(".build-id/01/02/kallsyms");
            name_addresses(FOLDER.path().into(), "[kernel.kallsyms]", &[1, 2]);
        }
        // Each is a few lines of text, so they share their runs.
        "lists" => {
            let _ = fidl::methods(&saved_as("library.fidl.json"));
            let _ = fidl::ir_files(&saved_as("list.txt"));
            let _ = MetricList::new(None).unwrap().add_file(&saved_as("list.txt"));
            re2::translate(&String::from_utf8_lossy(bytes));
        }
        other => panic!("FROM is {other}"),
    }
});

fn name_methods(path: PathBuf, bytes: &[u8]) {
    let signature = bytes.get(12..).and_then(<[u8]>::first_chunk).copied().unwrap_or_default();
    let dex = DexId(u32::from_le_bytes(signature));
    let wanted = [0, 1, 2, u32::MAX].map(|index| MethodId { dex, index });
    let _ = AppCode::open(&[path]).and_then(|code| code.method_names(&wanted.into()));
}

fn name_jit_code(path: PathBuf) {
    let process = JitProcess { pid: Pid(1), dump: None, started: None, made_code_at: &|_| true };
    let (given, opener) = (&[path], &Opener::default());
    let files = JitSearch { given, beside: None, is_monotonic: true, opener }.find(&process);
    for address in [0, 0x1000, 0x2000, u64::MAX] {
        if let Some(found) = files.name(address, Moment(100), &mut (Moment(0)..Moment(u64::MAX))) {
            classify(found.name);
        }
    }
}

fn name_addresses(place: PathBuf, name: &str, build_id: &[u8]) {
    let addresses = (0..0x800).step_by(24).chain([u64::MAX]).map(|value| CodeAddress {
        value,
        is_file_offset: value % 16 == 0,
        is_return: value % 5 == 0,
    });
    let library = Library { name: name.into(), build_id: build_id.into() };
    Binaries::new(&[place]).unwrap().look_up(&library, &addresses.collect());
}
