//! Running a command, and checking how it ended.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

use super::Rows;

pub trait Run {
    fn run(&mut self) -> Outcome;
    /// Runs with `input` arriving through a pipe.
    fn run_piped(&mut self, input: &[u8]) -> Outcome;
}

impl Run for Command {
    fn run(&mut self) -> Outcome {
        let output = self.output().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        Outcome::new(self, output)
    }

    fn run_piped(&mut self, input: &[u8]) -> Outcome {
        self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A command that refuses its input may close the pipe early.
            scope.spawn(move || pipe.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        Outcome::new(self, output)
    }
}

pub struct Outcome {
    command: String,
    /// None after a signal.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    fn new(command: &Command, Output { status, stdout, stderr }: Output) -> Self {
        let stderr = String::from_utf8(stderr).expect("messages are UTF-8");
        Self { command: format!("{command:?}"), code: status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.command, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in {:?}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says_nothing(self) -> Self {
        assert_eq!(self.stderr, "", "{}", self.command);
        self
    }

    /// Checks that `loss` is reported as happening once, at `offset`.
    #[track_caller]
    pub fn reports(self, loss: &str, offset: usize) -> Self {
        self.says(&format!("({loss}, at byte {offset})"))
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).expect("the output is UTF-8")
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).expect("the output is valid JSON")
    }

    #[track_caller]
    pub fn json_lines(&self) -> Value {
        self.text().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        serde_json::from_value(self.json()["traceEvents"].take()).unwrap()
    }

    /// The `name` of each event.
    #[track_caller]
    pub fn names(&self) -> Vec<String> {
        serde_json::from_value(super::column(&self.events(), "name").into()).unwrap()
    }

    #[track_caller]
    pub fn rows(&self) -> Rows {
        Rows::parse(self.text())
    }
}
