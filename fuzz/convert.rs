//! Reads arbitrary bytes as the format in `FROM`, does one job on them, and checks the output.
//!
//! The input's length chooses the job, so a finding is a plain file that the command line can read.
#![no_main]

mod extremes;
mod validity;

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
    |source| {
        let page = FOLDER.path().join("page");
        source.report(None, &page).map(|_| validity::check_page(&page))
    },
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
    validity::check(path, format);
    if let Some(own) = reader(format.name()).filter(|_| fs::metadata(path).unwrap().len() > 0) {
        let losses = source(path, own).info().expect("the output can be read").losses;
        if let Some(damage) = losses.damage() {
            panic!("{format} output is damaged: {damage}");
        }
    }
}
