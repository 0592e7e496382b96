//! Starts the user's browser.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// Tries each command in `$BROWSER`, or else `xdg-open`. It may return only when the browser closes.
pub fn open(address: &str) -> Result<(), String> {
    let setting = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    let commands = match setting("BROWSER") {
        Some(commands) => commands,
        None if setting("DISPLAY").or(setting("WAYLAND_DISPLAY")).is_some() => "xdg-open".into(),
        // xdg-open would start a text browser, in which no viewer works.
        None => return Err("there is no display".into()),
    };
    let mut failures = Vec::new();
    for command in commands.split(':') {
        let Err(failure) = run(command, address) else { return Ok(()) };
        failures.push(failure);
    }
    Err(failures.join(", and "))
}

/// The address takes the place of `%s`, or else comes last.
fn run(command: &str, address: &str) -> Result<(), String> {
    let mut words = command.split_whitespace();
    let program = words.next().unwrap_or_default();
    let status = Command::new(program)
        .args(words.map(|word| word.replace("%s", address)))
        .args((!command.contains("%s")).then_some(address))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // So that Ctrl-C leaves it running.
        .process_group(0)
        .status();
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program:?} ended with {status}")),
        Err(cause) => Err(format!("cannot run {program:?}: {cause}")),
    }
}
