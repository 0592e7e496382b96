//! Reads arbitrary bytes as the format in `FROM`, does one job on them, and checks the output.
//!
//! The input's length chooses the job, so a finding is a plain file that the command line can read.
#![no_main]

mod extremes;

use std::num::NonZero;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;
use tracemill::{InputFormat, Moment, Nanos, OutputFormat, Result, Source, Target};

static FROM: LazyLock<InputFormat> =
    LazyLock::new(|| reader(&env::var("FROM").expect("FROM is set")).expect("FROM names a format"));
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// What may be done beside a conversion.
const QUESTIONS: [fn(&Source) -> Result<()>; 3] = [
    |source| source.info().map(drop),
    |source| source.metrics(10).and(source.cpu(10)).and(source.slowest(10)).map(drop),
    |source| source.report(None, Path::new("/dev/null")).map(drop),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (input, output) = (FOLDER.path().join("input"), FOLDER.path().join("output"));
    fs::write(&input, bytes).unwrap();
    let mut source = source(&input, *FROM);
    let jobs = OutputFormat::ALL.len() + QUESTIONS.len();
    let (job, variant) = (bytes.len() % jobs, bytes.len() / jobs % 5);
    if variant == 1 {
        source.selection.start = Some(Moment::After(Nanos(1000)));
    }
    // To refuse an input is right. To panic, hang or write what is not valid is not.
    match OutputFormat::ALL.get(job) {
        Some(&format) => {
            let mut target = Target::new(&output, format);
            target.max_size = (variant == 2).then_some(4000);
            if source.convert(&target).is_ok() {
                check(&output, format);
            }
        }
        None => drop(QUESTIONS[job - OutputFormat::ALL.len()](&source)),
    }
});

libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], len: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if random.bool() {
        return libfuzzer_sys::fuzzer_mutate(room, len, most);
    }
    let mut bytes = room[..len].to_vec();
    extremes::plant(&mut bytes, &mut random);
    bytes.truncate(most);
    room[..bytes.len()].copy_from_slice(&bytes);
    bytes.len()
});

fn reader(name: &str) -> Option<InputFormat> {
    InputFormat::ALL.iter().copied().find(|format| format.name() == name)
}

fn source(path: &Path, format: InputFormat) -> Source {
    static TEMPLATE: LazyLock<Source> = LazyLock::new(|| Source::new(""));
    let mut source = TEMPLATE.with_path(path);
    // Paths in a mutated trace must not lead to this machine's binaries.
    (source.format, source.native_symbols) = (Some(format), false);
    source.resources.threads = NonZero::<usize>::MIN;
    source
}

fn check(path: &Path, format: OutputFormat) {
    use OutputFormat::{Chrome, Firefox, Flamegraph, FuchsiaJson, Speedscope};
    let text = || fs::read_to_string(path).expect("the output is UTF-8");
    match format {
        Chrome | FuchsiaJson | Firefox | Speedscope => {
            serde_json::from_str::<serde::de::IgnoredAny>(&text()).expect("the output is JSON");
        }
        Flamegraph => {
            let text = text();
            let mut xml = quick_xml::Reader::from_str(&text);
            while xml.read_event().expect("the output is XML") != quick_xml::events::Event::Eof {}
        }
        _ => {}
    }
    if let Some(own) = reader(format.name()).filter(|_| fs::metadata(path).unwrap().len() > 0) {
        let losses = source(path, own).info().expect("the output can be read").losses;
        if let Some(damage) = losses.damage() {
            panic!("{format} output is damaged: {damage}");
        }
    }
}
