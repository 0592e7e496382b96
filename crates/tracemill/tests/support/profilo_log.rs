//! Builds small Profilo traces, and the zips that hold them. Times are microseconds.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

/// The trace's id, which its header spells in base 64.
const TRACE_ID: i64 = 65;

#[derive(Clone)]
enum Logged {
    /// A type, and the id, time, thread id and arguments of each line. A stack has several.
    Entries(String, Vec<[i64; 6]>),
    Text(Vec<u8>),
}

/// Entries in logging order.
#[derive(Clone)]
pub struct ProfiloLog {
    pid: i64,
    /// The thread of the entries that follow.
    pub tid: i64,
    /// The id that was given out last.
    pub id: i64,
    logged: Vec<Logged>,
}

impl ProfiloLog {
    /// A log whose entries are on the main thread.
    pub fn new(pid: i64) -> Self {
        Self { pid, tid: pid, id: 511, logged: Vec::new() }
    }

    pub fn on(&mut self, tid: i64) -> &mut Self {
        self.tid = tid;
        self
    }

    fn next_id(&mut self) -> i64 {
        self.id = self.id % i64::from(i32::MAX) + 1;
        self.id
    }

    pub fn entry(&mut self, kind: &str, time: i64, [arg1, arg2, arg3]: [i64; 3]) -> &mut Self {
        let line = [self.next_id(), time, self.tid, arg1, arg2, arg3];
        self.logged.push(Logged::Entries(kind.into(), vec![line]));
        self
    }

    pub fn bare(&mut self, kind: &str, time: i64) -> &mut Self {
        self.entry(kind, time, [0; 3])
    }

    pub fn string_of(&mut self, parent: i64, role: &str, text: impl AsRef<[u8]>) -> &mut Self {
        let head = format!("{}|STRING_{role}|{parent}|", self.next_id());
        self.logged.push(Logged::Text([head.as_bytes(), text.as_ref(), b"\n"].concat()));
        self
    }

    /// A child of the line before.
    pub fn string(&mut self, role: &str, text: impl AsRef<[u8]>) -> &mut Self {
        self.string_of(self.id, role, text)
    }

    pub fn pair(&mut self, key: &str, value: &str) -> &mut Self {
        self.string("KEY", key).string("VALUE", value)
    }

    pub fn push(&mut self, time: i64, name: impl AsRef<[u8]>) -> &mut Self {
        self.bare("MARK_PUSH", time).string("NAME", name)
    }

    pub fn pop(&mut self, time: i64) -> &mut Self {
        self.bare("MARK_POP", time)
    }

    /// Only its first line's id is given out.
    pub fn stack(&mut self, kind: &str, time: i64, root_first: &[i64]) -> &mut Self {
        let frames = (self.next_id()..).zip(root_first);
        let lines = frames.map(|(id, &frame)| [id, time, self.tid, 0, 0, frame]).collect();
        self.logged.push(Logged::Entries(kind.into(), lines));
        self
    }

    /// A trace from 0 to `end`.
    pub fn forward(&self, end: i64) -> Vec<u8> {
        self.written("TRACE_START", 0, end)
    }

    /// The same trace, had it been asked for after `count` entries, which then come newest first.
    pub fn backward(&self, count: usize, end: i64) -> Vec<u8> {
        self.written("TRACE_BACKWARDS", count.min(self.logged.len()), end)
    }

    fn written(&self, opening: &str, reversed: usize, end: i64) -> Vec<u8> {
        let edge = |kind: &str, time| {
            [Logged::Entries(kind.into(), vec![[0, time, self.pid, 0, 0, TRACE_ID]])]
        };
        let (first, last) = (edge(opening, 0), edge("TRACE_END", end));
        let (earlier, later) = self.logged.split_at(reversed);
        let mut text =
            format!("dt\nver|3\nid|AAAAAAAAABB\nprec|6\npid|{}\n\n", self.pid).into_bytes();
        let mut previous = [0; 6];
        for logged in first.iter().chain(earlier.iter().rev()).chain(later).chain(&last) {
            let (kind, lines) = match logged {
                Logged::Entries(kind, lines) => (kind, lines),
                Logged::Text(line) => {
                    text.extend(line);
                    continue;
                }
            };
            for &line in lines {
                let [id, time, tid, arg1, arg2, arg3] = std::array::from_fn(|field| {
                    let delta = line[field].wrapping_sub(previous[field]);
                    if matches!(field, 1 | 5) { delta } else { (delta as i32).into() }
                });
                writeln!(text, "{id}|{kind}|{time}|{tid}|{arg1}|{arg2}|{arg3}").unwrap();
                previous = line;
            }
        }
        text
    }
}

/// Written as a stream, with sizes after the data, as Java does it.
pub fn zip_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new_stream(Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner().into_inner()
}
