//! A running `tracemill open`, and requests to it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command, Stdio};

/// It is stopped when dropped.
pub struct Opened {
    pub child: Child,
    messages: BufReader<ChildStderr>,
    /// The viewer's page, as printed.
    pub address: String,
    pub port: u16,
    /// Of the served file.
    pub path: String,
}

pub struct Answer {
    pub status: u16,
    /// By name, in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Opened {
    /// Waits for the address. `piped` is its standard input.
    #[track_caller]
    pub fn start(command: &mut Command, piped: &[u8]) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(piped).unwrap();
        let (mut address, mut messages) =
            (String::new(), BufReader::new(child.stderr.take().unwrap()));
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut address).unwrap();
        let Some((_, file)) = address.split_once("http%3A%2F%2F127.0.0.1%3A") else {
            child.kill().unwrap();
            child.wait().unwrap();
            panic!(
                "no address in {address:?}: {}",
                std::io::read_to_string(&mut messages).unwrap()
            );
        };
        let file = file.trim_end().trim_end_matches('/').replace("%2F", "/");
        let (port, path) = file.split_at(file.find('/').unwrap());
        let (port, path) = (port.parse().unwrap(), path.into());
        Self { child, messages, address: address.trim_end().into(), port, path }
    }

    /// Waits for the first message that has `words`.
    #[track_caller]
    pub fn message(&mut self, words: &str) -> String {
        let mut lines = self.messages.by_ref().lines().map(Result::unwrap);
        lines.find(|line| line.contains(words)).expect("it says so before it ends")
    }

    /// `request` is a method and a path.
    pub fn ask(&self, request: &str, headers: &[&str]) -> Answer {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let headers = String::from_iter(headers.iter().map(|header| format!("{header}\r\n")));
        let request = format!("{request} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let (mut reader, mut body) = (BufReader::new(stream), Vec::new());
        let mut lines = reader.by_ref().lines().map(Result::unwrap);
        let status = lines.next().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        let headers = lines.map_while(|line| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()))
        });
        let headers = headers.collect();
        reader.read_to_end(&mut body).unwrap();
        Answer { status, headers, body }
    }

    pub fn download(&self) -> Vec<u8> {
        self.ask(&format!("GET {}", self.path), &["Host: 127.0.0.1"]).body
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
