//! Walks the document's keys, and cuts the large values into runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tracemill_engine::input::{Bytes, Input};
use tracemill_engine::sort::Sorter;
use tracemill_engine::{Context, Reader, Result};
use tracemill_model::{Loss, Losses, Nanos};

use super::decoder::ChromeDecoder;
use super::dialect::Dialect;
use super::findings::Findings;
use super::ftrace::{Ftrace, WakeupLine};
use crate::json::Parser;
use crate::json::document::{self, Halt, Walked};
use crate::json::rows::Rows;
use crate::v8::Profiles;

/// The most entries of metadata to keep, and the longest key and value together.
const MOST_METADATA: usize = 200;
const LONGEST_METADATA: usize = 4096;
/// The most dropped keys to name in the message.
const MOST_NAMED: u64 = 8;

/// A value that is read in runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    /// With whether its array is the whole document.
    Events(bool),
    StackFrames,
    Samples,
    /// The `events` of trace2json's `systemTraceEvents`.
    FuchsiaRows,
    /// With the sort of line that stands for a wakeup, once one has come.
    Ftrace(Option<WakeupLine>),
}

impl Section {
    pub(super) fn rows(self) -> Rows {
        const FOLLOWERS: &[&[u8]] = &[
            b"traceEvents",
            b"systemTraceEvents",
            b"stackFrames",
            b"displayTimeUnit",
            b"otherData",
            b"standIns",
            b"lastBranch",
        ];
        let marker: &[u8] = if self == Self::Samples { b"sf" } else { b"ph" };
        Rows {
            marker,
            followers: FOLLOWERS,
            likely_followers: &[b"samples", b"metadata"],
            may_stay_open: self == Self::Events(true),
        }
    }
}

pub(super) struct Chunk {
    pub(super) section: Section,
    pub(super) bytes: Bytes,
    pub(super) dialect: Dialect,
}

#[derive(Clone, Copy)]
enum State {
    Keys,
    /// Among the keys of trace2json's `systemTraceEvents`.
    SystemKeys,
    Inside(Section),
    /// After the document.
    End,
    Done,
}

pub(super) struct Tokenizer<'s, 'a> {
    profiles: &'s Profiles<'a>,
    markers: &'s Sorter<'a>,
    findings: &'s Mutex<Findings>,
    state: State,
    dialect: Dialect,
    metadata: BTreeMap<String, String>,
    /// Whether any section has begun, and whether ftrace text has.
    has_rows: bool,
    has_ftrace: bool,
}

impl<'s, 'a> Tokenizer<'s, 'a> {
    pub(super) fn start(
        input: &mut Input,
        dialect: Dialect,
        profiles: &'s Profiles<'a>,
        markers: &'s Sorter<'a>,
        findings: &'s Mutex<Findings>,
    ) -> Result<Self> {
        document::peek(input)?;
        let is_row = document::has_key(input.peek(document::RUN)?, |key, _| key == b"ph");
        let has_rows = is_row || document::eat(input, b'[')?;
        if !has_rows && !document::eat(input, b'{')? {
            let at = input.position();
            return Err(input.unusable(format!(
                "byte {at} starts no JSON object or array, as a Chrome trace does"
            )));
        }
        let state = if has_rows { State::Inside(Section::Events(true)) } else { State::Keys };
        Ok(Self {
            profiles,
            markers,
            findings,
            state,
            dialect,
            metadata: BTreeMap::new(),
            has_rows,
            has_ftrace: false,
        })
    }

    /// Returns the metadata, unless the document proved to be no trace.
    pub(super) fn finish(
        self,
        context: &Context,
        input: &Input,
    ) -> Result<BTreeMap<String, String>> {
        if self.has_rows {
            return Ok(self.metadata);
        }
        Err(input.unusable(match context.losses().damage() {
            Some(damage) => format!("no event could be read: {damage}"),
            None => "this JSON has no `traceEvents` array; if it is another kind of profile, name that with --from".into(),
        }))
    }

    /// Reads a member of the document, or enters it if it is a section.
    fn next_member(&mut self, input: &mut Input, losses: &mut Losses) -> Walked<State> {
        let Some(key) = document::next_key(input, losses)? else { return Ok(State::End) };
        let (opening, at) = (document::peek(input)?, input.position());
        let state = match (&*key, opening) {
            ("traceEvents", Some(b'[')) => State::Inside(Section::Events(false)),
            ("samples", Some(b'[')) => State::Inside(Section::Samples),
            ("stackFrames", Some(b'{')) => State::Inside(Section::StackFrames),
            ("systemTraceEvents", Some(b'"')) => State::Inside(Section::Ftrace(None)),
            ("systemTraceEvents", Some(b'{')) => State::SystemKeys,
            ("otherData" | "metadata" | "standIns", Some(b'{')) => {
                scalars(input, losses, |name, value| self.learn(&key, name, value))?;
                return Ok(State::Keys);
            }
            ("displayTimeUnit", _) => return document::skip(input, losses).map(|()| State::Keys),
            (_, Some(..b'[' | b'a'..=b'z'))
                if Parser::new(input.peek(LONGEST_METADATA)?).skip().is_ok() =>
            {
                let value =
                    document::parse(input, losses, |parser| parser.text().map(String::from))?;
                self.learn("metadata", key, value)
                    .into_iter()
                    .for_each(|loss| losses.add(loss, at));
                return Ok(State::Keys);
            }
            _ => {
                document::skip(input, losses)?;
                let is_empty = input.position() <= at.plus("{}".len());
                match losses.count(Loss::SectionDropped) {
                    _ if is_empty => {}
                    ..MOST_NAMED => losses.add_about(
                        Loss::SectionDropped,
                        at,
                        format!("{:?}", &key[..key.floor_char_boundary(40)]),
                    ),
                    _ => losses.add(Loss::SectionDropped, at),
                }
                return Ok(State::Keys);
            }
        };
        input.take(1)?;
        self.has_rows = true;
        self.has_ftrace |= matches!(state, State::Inside(Section::Ftrace(_)));
        Ok(state)
    }

    /// Takes an entry of one of the objects about the trace. Returns why it is of no use, if it is not.
    fn learn(&mut self, object: &str, key: String, value: String) -> Option<Loss> {
        let is_late = match (object, &*key) {
            ("standIns", _) => {
                let pair = key.parse().ok().zip(value.parse().ok());
                Arc::make_mut(&mut self.dialect.wide_ids).extend(pair as Option<(u64, u64)>);
                self.has_ftrace
            }
            ("otherData", "writer") if value == "tracemill" => {
                self.dialect.is_own = true;
                self.has_rows
            }
            ("otherData", "origin_ns") if let Ok(origin) = value.parse() => {
                self.dialect.origin = Nanos(if self.has_rows { 0 } else { origin });
                self.has_rows
            }
            _ if self.metadata.len() == MOST_METADATA
                || key.len() + value.len() > LONGEST_METADATA =>
            {
                return Some(Loss::MetadataDropped);
            }
            _ => {
                self.metadata.insert(key, value);
                false
            }
        };
        is_late.then_some(Loss::LateKey)
    }

    fn next_system_member(input: &mut Input, losses: &mut Losses) -> Walked<State> {
        Ok(match document::next_key(input, losses)?.as_deref() {
            None => State::Keys,
            Some("events") if document::eat(input, b'[')? => State::Inside(Section::FuchsiaRows),
            Some(_) => document::skip(input, losses).map(|()| State::SystemKeys)?,
        })
    }

    fn next_run(&mut self, input: &mut Input, losses: &mut Losses) -> Walked<Option<Chunk>> {
        let mut section = loop {
            self.state = match self.state {
                State::Inside(section) => break section,
                State::Keys => self.next_member(input, losses)?,
                State::SystemKeys => Self::next_system_member(input, losses)?,
                State::End => document::finish(input, losses).map(|()| State::Done)?,
                State::Done => return Ok(None),
            };
        };
        let (bytes, more) = match section {
            Section::StackFrames => document::next_run(input, b'{')?,
            Section::Ftrace(_) => document::next_lines(input)?,
            _ => section.rows().next_run(input)?,
        };
        if section == Section::Ftrace(None) {
            section = Section::Ftrace(WakeupLine::best_in(&bytes));
        }
        self.state = match (more, section) {
            (Ok(true), _) => State::Inside(section),
            (Ok(false), Section::Events(true)) => State::End,
            (Ok(false), Section::FuchsiaRows) => State::SystemKeys,
            (Ok(false), _) => State::Keys,
            (Err(halt), _) => halt.report(losses).map(|()| State::Done)?,
        };
        Ok(Some(Chunk { section, bytes, dialect: self.dialect.clone() }))
    }
}

/// Gives `take` each member of an object that is no container. It may return a loss.
fn scalars(
    input: &mut Input,
    losses: &mut Losses,
    mut take: impl FnMut(String, String) -> Option<Loss>,
) -> Walked<()> {
    input.take(1)?;
    loop {
        let (run, more) = document::next_run(input, b'{')?;
        let mut parser = Parser::new(&run);
        let outcome = parser.run(|parser| {
            let (at, key) = (run.start().plus(parser.at), parser.text()?.into_owned());
            parser.expect(b':')?;
            if matches!(parser.peek()?, b'{' | b'[') {
                losses.add(Loss::MetadataDropped, at);
                return parser.skip();
            }
            if let Some(loss) = take(key, parser.text()?.into_owned()) {
                losses.add(loss, at);
            }
            Ok(())
        });
        losses.add_many(
            Loss::MalformedRecord,
            outcome.is_err().into(),
            run.start().plus(parser.at),
        );
        if !more? {
            return Ok(());
        }
    }
}

impl<'s, 'a> Reader for Tokenizer<'s, 'a> {
    type Chunk = Chunk;
    type Decoder = ChromeDecoder<'s, 'a>;

    fn decoder(&self) -> Self::Decoder {
        ChromeDecoder::new(self.profiles.collector(), Ftrace::new(self.markers), self.findings)
    }

    fn next_chunk(&mut self, input: &mut Input, losses: &mut Losses) -> Result<Option<Chunk>> {
        self.next_run(input, losses).or_else(|halt: Halt| halt.report(losses).map(|()| None))
    }
}
