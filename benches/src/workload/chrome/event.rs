//! Trace events, spelled as Chromium spells them: one to a line, with the keys sorted.

use std::io::{self, Write};

use fastrand::Rng;

use crate::workload::decimal;
use crate::workload::names::{Vocabulary, sometimes_awkward};
use crate::workload::random::Draw;

/// About what an event takes.
pub const EVENT_BYTES: usize = 190;
pub const CATEGORIES: [&str; 6] = [
    "blink",
    "cc,benchmark",
    "toplevel",
    "devtools.timeline",
    "v8,devtools.timeline",
    "disabled-by-default-devtools.timeline",
];

#[derive(Clone, Copy)]
pub enum Phase {
    Complete { duration_us: u64 },
    Begin,
    End,
    Instant,
    Counter { value: u64 },
    AsyncBegin { id: u64 },
    AsyncEnd { id: u64 },
    FlowBegin { id: u64 },
    FlowEnd { id: u64 },
}

#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub phase: Phase,
    pub time_us: u64,
    pub category: &'a str,
    /// Needs no escaping.
    pub name: &'a str,
}

pub struct Renderer {
    pub text: Vec<u8>,
    rng: Rng,
    /// Quoted and escaped.
    messages: Vec<String>,
}

impl Renderer {
    pub fn new(mut rng: Rng) -> Self {
        let vocabulary = Vocabulary::new();
        let message = |_| {
            let sentence = vocabulary.sentence(&mut rng);
            serde_json::Value::from(sometimes_awkward(&mut rng, sentence)).to_string()
        };
        let messages = (0..500).map(message).collect();
        let mut renderer = Self { text: Vec::new(), rng, messages };
        renderer.literal("{\"traceEvents\":[\n");
        // Having a first event lets each of the others bring its own comma.
        renderer.literal(r#"{"args":{"uptime":"431"},"cat":"__metadata","#);
        renderer.literal(r#""name":"process_uptime_seconds","ph":"M","#);
        renderer.number(r#""pid":"#, super::FIRST_PID);
        renderer.literal(r#","tid":0,"ts":0}"#);
        renderer
    }

    pub fn name(&mut self, kind: &str, pid: u64, tid: u64, name: &str) -> io::Result<()> {
        self.literal(",\n");
        write!(self.text, r#"{{"args":{{"name":"{name}"}},"cat":"__metadata","name":"{kind}","#)?;
        write!(self.text, r#""ph":"M","pid":{pid},"tid":{tid},"ts":0}}"#)
    }

    /// `cpu_us` is the thread's own clock.
    pub fn event(&mut self, event: &Event, pid: u64, tid: u64, cpu_us: u64) -> io::Result<()> {
        self.literal(",\n{\"args\":{");
        match event.phase {
            Phase::Complete { .. } | Phase::Begin | Phase::Instant => self.arguments(event.name),
            Phase::Counter { value } => self.number(r#""value":"#, value),
            _ => {}
        }
        self.literal(if let Phase::FlowEnd { .. } = event.phase { r#"},"bp":"e""# } else { "}" });
        self.string(r#","cat":""#, event.category);
        match event.phase {
            Phase::Complete { duration_us } => self.number(r#","dur":"#, duration_us),
            Phase::FlowBegin { id } | Phase::FlowEnd { id } => self.number(r#","id":"#, id),
            Phase::AsyncBegin { id } | Phase::AsyncEnd { id } => {
                write!(self.text, r#","id2":{{"local":"{id:#x}"}}"#)?;
            }
            _ => {}
        }
        self.string(r#","name":""#, event.name);
        let (letter, has_cpu_time) = match event.phase {
            Phase::Complete { .. } => ("X", true),
            Phase::Begin => ("B", true),
            Phase::End => ("E", true),
            Phase::Instant => ("I", true),
            Phase::Counter { .. } => ("C", false),
            Phase::AsyncBegin { .. } => ("b", false),
            Phase::AsyncEnd { .. } => ("e", false),
            Phase::FlowBegin { .. } => ("s", false),
            Phase::FlowEnd { .. } => ("f", false),
        };
        self.string(r#","ph":""#, letter);
        self.number(r#","pid":"#, pid);
        match event.phase {
            Phase::Instant => self.literal(r#","s":"t""#),
            Phase::Complete { duration_us } => self.number(r#","tdur":"#, duration_us / 2),
            _ => {}
        }
        self.number(r#","tid":"#, tid);
        self.number(r#","ts":"#, event.time_us);
        if has_cpu_time {
            self.number(r#","tts":"#, cpu_us);
        }
        self.literal("}");
        Ok(())
    }

    pub fn close(&mut self) {
        self.literal(r#"],"metadata":{"clock-domain":"LINUX_CLOCK_MONOTONIC","cpu-num-cores":8}}"#);
    }

    /// Events of one name have the same keys.
    fn arguments(&mut self, name: &str) {
        let (small, large) = (self.rng.u64(..2000), self.rng.u64(..1 << 63));
        match name.len() % 10 {
            0 => {
                self.literal(r#""src_file":"base/task/sequence_manager.cc","src_func":"Post""#);
                self.number(r#","src_line":"#, small);
            }
            1 => {
                self.number(r#""pipeline":{"frame_id":"#, large);
                self.literal(r#","step":"COMMIT"}"#);
            }
            2 => {
                self.number(r#""data":{"clip":[0,0,800.5,"#, small);
                self.literal(
                    r#"],"root":null,"stackTrace":[{"functionName":"draw","lineNumber":12}]}"#,
                );
            }
            3 => {
                self.literal(r#""data":{"cached":false,"message":"#);
                self.text.extend_from_slice(self.rng.pick(&self.messages).as_bytes());
                self.literal("}");
            }
            4 => self.number(r#""layerId":"#, small),
            _ => {}
        }
    }

    fn literal(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    fn number(&mut self, before: &str, number: u64) {
        self.literal(before);
        decimal::push(&mut self.text, number as i64);
    }

    /// `before` ends in the opening quote.
    fn string(&mut self, before: &str, text: &str) {
        self.literal(before);
        self.literal(text);
        self.literal("\"");
    }
}
