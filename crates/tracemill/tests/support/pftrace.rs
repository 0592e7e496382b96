//! Perfetto's packets: enough to make some, and to pair their events as the viewer does.

use std::collections::HashMap;

fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// An encoded field that holds a number.
pub fn number(field: u64, value: u64) -> Vec<u8> {
    let mut out = Vec::new();
    put_varint(&mut out, field << 3);
    put_varint(&mut out, value);
    out
}

/// An encoded field that holds `parts`, which are text or fields.
pub fn message<Part: AsRef<[u8]>>(field: u64, parts: impl IntoIterator<Item = Part>) -> Vec<u8> {
    let content = Vec::from_iter(parts.into_iter().flat_map(|part| part.as_ref().to_vec()));
    let mut out = Vec::new();
    put_varint(&mut out, field << 3 | 2);
    put_varint(&mut out, content.len() as u64);
    [out, content].concat()
}

fn take_varint(bytes: &mut &[u8]) -> u64 {
    let last = bytes.iter().position(|&byte| byte < 0x80).expect("a varint ends");
    let digits = bytes.split_off(..=last).unwrap();
    digits.iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f))
}

/// Each field's number, and its value as a number or as bytes.
pub struct Fields<'a>(Vec<(u64, u64, &'a [u8])>);

impl<'a> Fields<'a> {
    /// Panics unless `bytes` is a whole message.
    pub fn new(mut bytes: &'a [u8]) -> Self {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let key = take_varint(&mut bytes);
            let (value, len) = match key & 7 {
                0 => (take_varint(&mut bytes), 0),
                1 => (0, 8),
                2 => (0, take_varint(&mut bytes) as usize),
                other => panic!("wire type {other}"),
            };
            fields.push((key >> 3, value, bytes.split_off(..len).expect("a whole field")));
        }
        Self(fields)
    }

    pub fn number(&self, field: u64) -> Option<u64> {
        self.0.iter().find(|found| found.0 == field).map(|found| found.1)
    }

    pub fn text(&self, field: u64) -> Option<&'a str> {
        self.0.iter().find(|found| found.0 == field).map(|found| str::from_utf8(found.2).unwrap())
    }

    pub fn messages(&self, field: u64) -> impl Iterator<Item = Self> {
        self.0.iter().filter(move |found| found.0 == field).map(|found| Self::new(found.2))
    }
}

/// A slice or an instant of a thread.
#[derive(Debug)]
pub struct Slice {
    pub tid: u64,
    /// Whether it is on a track under the thread's own.
    pub is_aside: bool,
    pub name: String,
    pub start: u64,
    pub end: u64,
    pub depth: usize,
    pub incomplete: bool,
    pub annotations: usize,
}

/// The slices of threads, by start and with callers first. Panics unless all are paired.
pub fn slices(trace: &[u8]) -> Vec<Slice> {
    let (mut names, mut tracks, mut events) = (HashMap::new(), HashMap::new(), Vec::new());
    for packet in Fields::new(trace).messages(1) {
        for tables in packet.messages(12) {
            names.extend(tables.messages(2).map(|entry| (entry.number(1), entry.text(2).unwrap())));
        }
        for track in packet.messages(60) {
            let own = track.messages(4).next().map(|thread| (thread.number(2).unwrap(), false));
            let under = tracks.get(&track.number(5)).map(|&(tid, _)| (tid, true));
            tracks.extend(own.or(under).map(|place| (track.number(1), place)));
        }
        // A name must be declared before its use.
        events.extend(packet.messages(11).map(|event| {
            (packet.number(8).unwrap(), event.number(10).map(|iid| names[&Some(iid)]), event)
        }));
    }
    events.sort_by_key(|event| event.0);

    let (mut slices, mut open) = (Vec::<Slice>::new(), HashMap::<_, Vec<usize>>::new());
    for (time, name, event) in events {
        let Some(&(tid, is_aside)) = tracks.get(&event.number(11)) else { continue };
        let open = open.entry(event.number(11)).or_default();
        let Some(name) = name else {
            slices[open.pop().expect("an end has a begin")].end = time;
            continue;
        };
        slices.push(Slice {
            tid,
            is_aside,
            name: name.into(),
            start: time,
            end: time,
            depth: open.len(),
            incomplete: event.messages(4).any(|arg| arg.text(10) == Some("incomplete")),
            annotations: event.messages(4).count(),
        });
        open.extend((event.number(9) == Some(1)).then_some(slices.len() - 1));
    }
    assert!(open.values().all(Vec::is_empty), "a begin has no end");
    slices
}
