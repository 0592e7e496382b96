//! Makes stackprof dumps, in both containers.

use serde_json::{Value, json};

use crate::support::{INPUT, Outcome, Run, Sandbox};

/// The keys of a dump, in the order in which they are written.
#[derive(Clone)]
pub struct Dump(pub Vec<(&'static str, Value)>);

/// The id of the function with this one-letter name: an address, as in a real dump.
pub fn id(name: char) -> i64 {
    (1 << 46) + 40 * name as i64
}

impl Dump {
    /// Of runs of samples. A stack is a letter for each function, from the root down. Function `a`
    /// is defined on line 10 of `app.rb`, `b` on line 20, and so on.
    pub fn new(mode: &str, interval: impl Into<Value>, runs: &[(&str, i64)]) -> Self {
        let samples = |is_counted: &dyn Fn(&str) -> bool| -> i64 {
            runs.iter().filter(|run| is_counted(run.0)).map(|run| run.1).sum()
        };
        let sampled =
            ('a'..='z').zip(1..).filter(|(name, _)| runs.iter().any(|run| run.0.contains(*name)));
        let frames = sampled.map(|(name, rank)| {
            let (own, total) = (samples(&|stack| stack.ends_with(name)), samples(&|stack| stack.contains(name)));
            let frame = json!({"name": name, "file": "app.rb", "line": 10 * rank, "samples": own, "total_samples": total});
            (id(name).to_string(), frame)
        });
        let raw = runs.iter().flat_map(|&(stack, count)| {
            [stack.len() as i64].into_iter().chain(stack.chars().map(id)).chain([count])
        });
        Self(vec![
            ("version", 1.2.into()),
            ("mode", mode.into()),
            ("interval", interval.into()),
            ("samples", samples(&|_| true).into()),
            ("frames", frames.collect()),
            ("raw", raw.collect()),
        ])
    }

    pub fn with(self, key: &'static str, value: impl Into<Value>) -> Self {
        let mut dump = self.without(key);
        dump.0.push((key, value.into()));
        dump
    }

    pub fn without(mut self, key: &str) -> Self {
        self.0.retain(|entry| entry.0 != key);
        self
    }

    /// Sets a field of a function's frame.
    pub fn with_field(mut self, name: char, field: &str, value: impl Into<Value>) -> Self {
        let frames = self.0.iter_mut().find(|entry| entry.0 == "frames").unwrap();
        frames.1[id(name).to_string()][field] = value.into();
        self
    }

    pub fn json(&self) -> Vec<u8> {
        let members = Vec::from_iter(self.0.iter().map(|(key, value)| format!("{key:?}:{value}")));
        format!("{{{}}}", members.join(",")).into()
    }

    pub fn marshal(&self) -> Vec<u8> {
        let mut bytes = vec![4, 8];
        put_hash(&mut bytes, self.0.iter().map(|(key, value)| (*key, value)));
        bytes
    }

    pub fn files(&self) -> [Vec<u8>; 2] {
        [self.marshal(), self.json()]
    }

    /// Runs a command on both containers, which must give the same but for offsets.
    #[track_caller]
    pub fn run(&self, command: &str) -> Outcome {
        let [marshal, json] = self.files().map(|file| run(&file, command));
        let comparable = |outcome: &Outcome| {
            let mut result = serde_json::from_slice(&outcome.stdout)
                .unwrap_or_else(|_| json!({"text": outcome.text()}));
            for loss in result["losses"].as_array_mut().into_iter().flatten() {
                loss["first_offset"].take();
            }
            (outcome.code, result)
        };
        assert_eq!(comparable(&marshal), comparable(&json), "{command}");
        json
    }
}

pub fn run(file: &[u8], command: &str) -> Outcome {
    Sandbox::new(file).tracemill(command).arg(INPUT).run()
}

pub fn put_number(bytes: &mut Vec<u8>, number: i64) {
    let len = (1..4).find(|len| matches!(number >> (8 * len), 0 | -1)).unwrap_or(4);
    match number {
        -123..=122 => bytes.push((number + 5 * number.signum()) as u8),
        _ => {
            bytes.push((len * number.signum()) as u8);
            bytes.extend(&number.to_le_bytes()[..len as usize]);
        }
    }
}

fn put_tagged(bytes: &mut Vec<u8>, tag: u8, size: usize, content: &[u8]) {
    bytes.push(tag);
    put_number(bytes, size as i64);
    bytes.extend(content);
}

fn put_hash<'a>(bytes: &mut Vec<u8>, entries: impl ExactSizeIterator<Item = (&'a str, &'a Value)>) {
    put_tagged(bytes, b'{', entries.len(), b"");
    for (key, value) in entries {
        match key.parse::<i64>() {
            Ok(integer) => put(bytes, &integer.into()),
            Err(_) => put_tagged(bytes, b':', key.len(), key.as_bytes()),
        }
        put(bytes, value);
    }
}

fn put(bytes: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => bytes.push(b'0'),
        Value::Bool(truth) => bytes.push(if *truth { b'T' } else { b'F' }),
        Value::Number(number) => match number.as_i64() {
            Some(small) if matches!(small >> 30, 0 | -1) => {
                bytes.push(b'i');
                put_number(bytes, small);
            }
            Some(large) => {
                let (size, sign) = (large.unsigned_abs(), if large < 0 { b'-' } else { b'+' });
                let words = size.ilog2() as usize / 16 + 1;
                bytes.push(b'l');
                put_tagged(bytes, sign, words, &size.to_le_bytes()[..2 * words]);
            }
            None => {
                put_tagged(bytes, b'f', number.to_string().len(), number.to_string().as_bytes())
            }
        },
        Value::String(text) => put_tagged(bytes, b'"', text.len(), text.as_bytes()),
        Value::Array(items) => {
            put_tagged(bytes, b'[', items.len(), b"");
            items.iter().for_each(|item| put(bytes, item));
        }
        Value::Object(entries) => {
            put_hash(bytes, entries.iter().map(|(key, value)| (&**key, value)))
        }
    }
}

/// A dump with every column, and some recursion.
pub fn full() -> Dump {
    Dump::new("wall", 500, &[("abc", 2), ("abc", 1), ("adc", 1), ("aaa", 1)])
        .with("raw_lines", [3, 11, 21, 31, 2, 3, 11, 21, 32, 1, 3, 12, 41, 31, 1, 3, 13, 13, 0, 1])
        .with("raw_sample_timestamps", [0, 510, 1030, 1030, 900].map(|time| time + (1 << 30) - 600))
        .with("raw_timestamp_deltas", [100, 200, 400, 800, 1600])
}
