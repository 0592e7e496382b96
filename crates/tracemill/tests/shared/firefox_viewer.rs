//! Questions to the real Firefox Profiler.

use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::shared;
use crate::support::{Run, Sandbox, Weights, list, millis_as_nanos, number, summed_weights, text};

/// The viewer gives its daemon half a second to start, which a busy machine can miss.
const SLOW_START: &str = "daemon did not become ready";
const MOST_STARTS: usize = 40;

/// The answer to each command.
pub fn ask(file: &[u8], commands: &[String]) -> Vec<Value> {
    let sandbox = Sandbox::new(b"");
    sandbox.write("profile", file);
    let mut oracle = sandbox.command("timeout");
    oracle.arg("300").arg(shared("oracles/firefox-query")).arg("profile").args(commands);

    let mut outcome = oracle.run();
    for _ in 1..MOST_STARTS {
        if !outcome.stderr.contains(SLOW_START) {
            break;
        }
        stop_late_daemon(&outcome.stderr);
        std::thread::sleep(Duration::from_secs(1));
        outcome = oracle.run();
    }
    outcome.exits(0).text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The viewer leaves that to its user, and prints the command.
fn stop_late_daemon(message: &str) {
    let pid = message.split_once("run \"kill ").and_then(|(_, rest)| rest.split_once('"'));
    if let Some((pid, _)) = pid {
        Command::new("sh").args(["-c", "kill \"$0\"", pid]).run();
    }
}

/// The command that lists the functions of the thread with this index. There is none for several
/// threads, since the viewer drops the weights when it merges them.
pub fn functions_command(thread: usize) -> String {
    format!("thread functions --thread t-{thread} --include-idle --limit 0")
}

/// The sum of some answers to [`functions_command`].
pub fn shown_weights(answers: &[Value]) -> Weights {
    summed_weights(answers.iter().flat_map(|answer| {
        let weight = |value| match answer["weightType"].as_str() {
            Some("tracing-ms") => millis_as_nanos(value),
            _ => number(value) as u64,
        };
        list(&answer["functions"]).iter().map(move |row| {
            (text(&row["name"]), weight(&row["selfSamples"]), weight(&row["totalSamples"]))
        })
    }))
}
