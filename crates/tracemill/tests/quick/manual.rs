//! `--help`, the manual pages and the completions.

use std::path::Path;

use tracemill_bench::Shape;

use crate::support::{Run, Sandbox, TRACEMILL, generated};

fn commands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.tracemill("--help").run().exits(0);
    let lines = help
        .text()
        .split_once("Commands:\n")
        .unwrap()
        .1
        .lines()
        .take_while(|line| !line.is_empty());
    lines
        .map(|line| line.split_whitespace().next().unwrap().to_owned())
        .filter(|name| name != "help")
        .collect()
}

#[test]
fn each_command_has_examples_and_they_run() {
    let (sandbox, trace) = (Sandbox::new(b""), generated(Shape::System, 100_000).0);
    ["trace.fxt", "base.fxt", "runs/base/1.fxt", "runs/new/1.fxt"]
        .iter()
        .for_each(|name| sandbox.write(name, &trace));
    let path = format!(
        "{}:{}",
        Path::new(TRACEMILL).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    for command in commands(&sandbox).into_iter().chain([String::new()]) {
        let help = sandbox.tracemill(&format!("{command} --help")).run().exits(0);
        let examples = help
            .text()
            .split_once("Examples:\n")
            .unwrap()
            .1
            .lines()
            .take_while(|line| !line.is_empty());
        for example in examples {
            // `open` does not end by itself, so it gets as far as a missing file.
            let (example, status) = if example.contains(" open ") {
                (example.replace("trace.fxt", "absent"), 1)
            } else {
                (example.into(), 0)
            };
            sandbox.command("sh").env("PATH", &path).args(["-c", &example]).run().exits(status);
        }
    }
}

#[test]
fn the_pages_and_completions_have_every_option() {
    let sandbox = Sandbox::new(b"");
    sandbox.tracemill("manual -o man").run().exits(0);
    let scripts = ["bash", "zsh", "fish"]
        .map(|shell| sandbox.tracemill(&format!("completions {shell}")).run().exits(0));
    for command in commands(&sandbox) {
        let (help, page) = (
            sandbox.tracemill(&format!("{command} -h")).run(),
            sandbox.text(&format!("man/tracemill-{command}.1")),
        );
        for option in help.text().split([' ', '\n']).filter_map(|word| word.strip_prefix("--")) {
            let option = option.trim_end_matches([',', '.', '`']);
            assert!(
                page.replace('\\', "").contains(&format!("--{option}")),
                "{command} --{option}"
            );
            assert!(
                scripts.iter().all(|script| script.text().contains(option)),
                "{command} --{option}"
            );
        }
    }
    assert!(sandbox.text("man/trace2json.1").contains(r"input\-file"));
}
