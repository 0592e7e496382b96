//! V8's `.cpuprofile`: one object, whose lists may come in any order.

use tracemill_engine::input::{Bytes, Input};
use tracemill_engine::{Context, Decoder, Epilogue, Feed, Reader, Result};
use tracemill_model::{Loss, Losses, Nanos, Offset, Record, Sink, Thread};

use crate::json::document::{self, Halt, Walked};
use crate::json::{MICROS, Parser, SECONDS, scaled};
use crate::v8::{Collector, Column, NODE_ROWS, NodeList, Place, ProfileKey, Profiles};

/// The file does not say which thread it is of.
const THREAD: Thread = Thread::new(1, 1);
const KEY: ProfileKey = ProfileKey::Whole(Offset(0));

pub(crate) fn recognises(head: &[u8]) -> bool {
    document::has_key(head, |key, value| match key {
        b"nodes" => matches!(value, [b'[', b'{' | b']']),
        b"head" => value[0] == b'{' && !is_heap_profile(head),
        b"samples" | b"timeDeltas" | b"timestamps" => matches!(value, [b'[', b'0'..=b'9' | b'-']),
        _ => false,
    })
}

/// V8's profile of allocations has a `head` too.
pub(crate) fn is_heap_profile(head: &[u8]) -> bool {
    memchr::memmem::find(head, br#""selfSize""#).is_some()
}

pub(crate) fn read(context: &Context, input: &mut Input, feed: &mut impl Feed) -> Result<Epilogue> {
    if !document::eat(input, b'{')? {
        return Err(input.unusable(format!(
            "byte {} does not start a JSON object, as a .cpuprofile does",
            input.position()
        )));
    }
    let spill = Profiles::spill(context);
    let profiles = Profiles::new(&spill);
    let mut tokenizer = Tokenizer {
        profiles: &profiles,
        state: State::Keys,
        times: [None, None],
        is_old: false,
        has_nodes: false,
    };
    feed.read(input, &mut tokenizer)?;
    if !tokenizer.has_nodes {
        let cause =
            context.losses().damage().map_or("it has no `nodes`".into(), |loss| loss.to_string());
        return Err(
            input.unusable(format!("no call tree could be read from this profile: {cause}"))
        );
    }
    // The old form has seconds.
    let places = if tokenizer.is_old { SECONDS } else { MICROS };
    let [start, end] =
        tokenizer.times.map(|token| i64::try_from(scaled(&token?, places)?).ok().map(Nanos));
    profiles.update(KEY, Place(Nanos(0), input.position()), |profile| {
        (profile.thread, profile.start, profile.end) = (THREAD, start, end)
    });
    feed.batch(Box::new(|sink, _| {
        sink.record(Offset(0), Record::ProcessName(THREAD.pid, "JavaScript".into()));
        sink.record(Offset(0), Record::ThreadName(Some(THREAD.pid), THREAD.tid, "Main".into()));
    }))?;
    profiles.replay(context, input, feed)
}

/// What a run of items belongs to. None is `nodes`.
type List = Option<Column>;

#[derive(Clone, Copy)]
enum State {
    Keys,
    Inside(List),
    Done,
}

struct Tokenizer<'s, 'a> {
    profiles: &'s Profiles<'a>,
    state: State,
    /// The digits of the start and the end, whose unit a later key may settle.
    times: [Option<Vec<u8>>; 2],
    is_old: bool,
    has_nodes: bool,
}

impl Tokenizer<'_, '_> {
    /// Reads a member, or enters it if it is a list.
    fn next_member(&mut self, input: &mut Input, losses: &mut Losses) -> Walked<State> {
        let Some(key) = document::next_key(input, losses)? else {
            document::finish(input, losses)?;
            return Ok(State::Done);
        };
        let place = Place(Nanos(0), input.position());
        let list = match &*key {
            "nodes" => Some(None),
            "samples" => Some(Some(Column::Nodes)),
            "timeDeltas" | "timestamps" => Some(Some(Column::Times)),
            _ => None,
        };
        if let Some(list) = list
            && document::eat(input, b'[')?
        {
            self.has_nodes |= list.is_none();
            self.profiles
                .update(KEY, place, |profile| profile.has_timestamps |= key == "timestamps");
            return Ok(State::Inside(list));
        }
        match &*key {
            "startTime" | "endTime" => {
                let digits =
                    document::parse(input, losses, |parser| parser.scalar().map(Vec::from))?;
                self.times[usize::from(key == "endTime")] = Some(digits);
            }
            "head" => {
                let mut collector = self.profiles.collector();
                let nodes = document::parse(input, losses, |parser| collector.read_tree(parser))?;
                collector.add_nodes(KEY, place, nodes);
                (self.is_old, self.has_nodes) = (true, true);
            }
            _ => document::skip(input, losses)?,
        }
        Ok(State::Keys)
    }

    fn next_run(
        &mut self,
        input: &mut Input,
        losses: &mut Losses,
    ) -> Walked<Option<(List, Bytes)>> {
        loop {
            let list = match self.state {
                State::Done => return Ok(None),
                State::Inside(list) => list,
                State::Keys => {
                    self.state = self.next_member(input, losses)?;
                    continue;
                }
            };
            let (run, more) = if list.is_none() {
                NODE_ROWS.next_run(input)?
            } else {
                document::next_run(input, b'[')?
            };
            self.state = match more {
                Ok(true) => self.state,
                Ok(false) => State::Keys,
                Err(halt) => halt.report(losses).map(|()| State::Done)?,
            };
            return Ok(Some((list, run)));
        }
    }
}

impl<'s, 'a> Reader for Tokenizer<'s, 'a> {
    type Chunk = (List, Bytes);
    type Decoder = ListDecoder<'s, 'a>;

    fn decoder(&self) -> Self::Decoder {
        ListDecoder { collector: self.profiles.collector(), values: Vec::new() }
    }

    fn next_chunk(
        &mut self,
        input: &mut Input,
        losses: &mut Losses,
    ) -> Result<Option<Self::Chunk>> {
        self.next_run(input, losses).or_else(|halt: Halt| halt.report(losses).map(|()| None))
    }
}

struct ListDecoder<'s, 'a> {
    collector: Collector<'s, 'a>,
    values: Vec<i64>,
}

impl ListDecoder<'_, '_> {
    fn read(&mut self, list: List, run: &Bytes, losses: &mut Losses) -> Result<()> {
        let place = Place(Nanos(0), run.start());
        let Some(column) = list else {
            let mut nodes = NodeList::default();
            NODE_ROWS
                .for_each(run, losses, |parser, _, _| self.collector.read_node(parser, &mut nodes));
            self.collector.add_nodes(KEY, place, nodes);
            return Ok(());
        };
        self.values.clear();
        let mut parser = Parser::new(run);
        loop {
            let values = &mut self.values;
            let mut item = (parser.at, 0);
            let outcome = parser.run(|parser| {
                column.read_plain(parser, values);
                item = (parser.at, values.len());
                column.read(parser).map(|value| values.push(value))
            });
            if outcome.is_ok() {
                return self.collector.add_values(KEY, place, column, values);
            }
            // It keeps its place, or the samples after it would get the wrong times.
            losses.add(Loss::MalformedRecord, run.start().plus(item.0));
            values.truncate(item.1);
            values.push(if column == Column::Nodes { -1 } else { 0 });
            parser.at =
                memchr::memchr(b',', &run[item.0..]).map_or(run.len(), |comma| item.0 + comma + 1);
        }
    }
}

impl Decoder<(List, Bytes)> for ListDecoder<'_, '_> {
    fn decode(
        &mut self,
        (list, run): (List, Bytes),
        _: &mut impl Sink,
        losses: &mut Losses,
    ) -> Result<()> {
        self.read(list, &run, losses)
    }

    fn finish(&mut self) -> Result<()> {
        self.collector.finish()
    }
}
