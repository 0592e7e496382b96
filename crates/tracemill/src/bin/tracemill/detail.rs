//! The command that shows a window of the trace in full detail.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Args, CommandFactory};
use tracemill::Nanos;
use tracemill::text::{printable, seconds};

use crate::flags::{Flags, SelectionFlags};

/// The options that the command has other values for, or must not have.
const REPLACED: [&str; 4] = ["output", "max_size", "start", "end"];

/// This run's command, for `window` and another output.
pub fn command(window: &Range<Nanos>, output: &Path) -> String {
    format!(
        "{} {} -o {}",
        convert_as_given(|id| REPLACED.contains(&id)),
        window_options(window),
        quoted_path(&beside(output))
    )
}

/// The start of a command that reads the trace as this run does, but selects nothing.
pub fn command_for_context() -> String {
    let selection = SelectionFlags::augment_args(clap::Command::default());
    convert_as_given(|id| selection.get_arguments().any(|arg| arg.get_id() == id))
}

/// `convert`, with the inputs and those of this run's options that it has too.
fn convert_as_given(is_dropped: impl Fn(&str) -> bool) -> String {
    let mut flags = Flags::command();
    let given = flags.get_matches_mut();
    let convert = flags.find_subcommand("convert").expect("it is this command");
    let (_, given) = given.subcommand().expect("one is running");
    let (mut inputs, mut options) = (Vec::new(), Vec::new());
    for arg in convert.get_arguments() {
        let id = arg.get_id().as_str();
        let is_known = given.ids().any(|known| known == id);
        if !is_known || is_dropped(id) || given.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        for value in given.get_raw(id).into_iter().flatten() {
            match arg.get_long() {
                None => inputs.push(quoted_path(value.as_ref())),
                Some(long) if !arg.get_action().takes_values() => options.push(format!("--{long}")),
                Some(long) => {
                    let joint = if value.as_encoded_bytes().starts_with(b"-") { '=' } else { ' ' };
                    options.push(format!("--{long}{joint}{}", quoted(value)));
                }
            }
        }
    }
    [vec!["tracemill convert".into()], inputs, options].concat().join(" ")
}

/// The options that select `window`.
pub fn window_options(window: &Range<Nanos>) -> String {
    format!("--start {} --end {}", moment(window.start), moment(window.end))
}

/// A name with the same ending, unless the output is no file.
fn beside(output: &Path) -> PathBuf {
    let is_file = output != Path::new("-") && output.is_file() && !output.starts_with("/dev/fd");
    match output.file_name().filter(|_| is_file && output != Path::new("/dev/stdout")) {
        Some(name) => output.with_file_name([OsStr::new("window"), name].join(OsStr::new("-"))),
        None => output.into(),
    }
}

/// As an option takes it.
fn moment(time: Nanos) -> String {
    format!(
        "@{}s",
        seconds(time).trim_end_matches(" s").trim_end_matches('0').trim_end_matches('.')
    )
}

/// A path that cannot be taken for an option.
fn quoted_path(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let prefix = if bytes.starts_with(b"-") && bytes.len() > 1 { "./" } else { "" };
    format!("{prefix}{}", quoted(path.as_os_str()))
}

/// A word that a shell reads back exactly, and that a terminal does not act on.
fn quoted(word: &OsStr) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:,+@%".contains(&byte);
    match word.to_str().filter(|&text| printable(text) == text) {
        Some(text) if !text.is_empty() && text.bytes().all(is_plain) => text.into(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => {
            let escaped = word.as_encoded_bytes().iter().map(|&byte| match is_plain(byte) {
                true => char::from(byte).into(),
                false => format!(r"\{byte:03o}"),
            });
            format!("$'{}'", escaped.collect::<String>())
        }
    }
}
