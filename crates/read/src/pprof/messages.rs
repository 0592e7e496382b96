//! The messages of pprof's `profile.proto`. Texts are indexes into the table of strings.

use super::wire::{self, Fault, Parsed, Value};

/// A location with more is malformed. Each use of it costs as many frames.
const MOST_LINES: usize = 1000;

/// An index into the table of strings. Zero is the empty one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct TextId(pub(super) u64);

/// A field of `Profile`.
pub(super) enum Entry<'a> {
    SampleType(ValueType),
    Sample(&'a [u8]),
    Mapping(u64, Mapping),
    Location(u64, Location),
    Function(u64, Function),
    Text(&'a [u8]),
    DropFrames(TextId),
    KeepFrames(TextId),
    Time(i64),
    Duration(i64),
    PeriodType(ValueType),
    Period(u64),
    Comments(Vec<u64>),
    DefaultSampleType(TextId),
    Documentation(TextId),
    Unknown,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ValueType {
    pub(super) name: TextId,
    pub(super) unit: TextId,
}

pub(super) struct Mapping {
    pub(super) start: u64,
    pub(super) file_offset: u64,
    pub(super) file: TextId,
    pub(super) build_id: TextId,
}

#[derive(Default)]
pub(super) struct Location {
    pub(super) mapping: u64,
    pub(super) address: u64,
    /// The innermost first.
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    pub(super) function: u64,
    pub(super) line: u64,
}

pub(super) struct Function {
    pub(super) name: TextId,
    pub(super) file: TextId,
    pub(super) start_line: u64,
    /// This and the rest are in fields that only our own writer has.
    pub(super) start_column: u64,
    pub(super) identity: u64,
    pub(super) is_special: bool,
    /// The file that defines it, where `file` is only that of some of its lines.
    pub(super) home_file: TextId,
}

impl<'a> Entry<'a> {
    pub(super) fn parse(field: u64, value: Value<'a>) -> Parsed<Self> {
        let text = || value.number().map(TextId);
        Ok(match field {
            1 => Self::SampleType(value_type(value.bytes()?)?),
            2 => Self::Sample(value.bytes()?),
            3 => mapping(value.bytes()?)?,
            4 => location(value.bytes()?)?,
            5 => function(value.bytes()?)?,
            6 => Self::Text(value.bytes()?),
            7 => Self::DropFrames(text()?),
            8 => Self::KeepFrames(text()?),
            9 => Self::Time(value.number()? as i64),
            10 => Self::Duration(value.number()? as i64),
            11 => Self::PeriodType(value_type(value.bytes()?)?),
            12 => Self::Period(value.number()?),
            13 => {
                let mut comments = Vec::new();
                value.append_to(&mut comments)?;
                Self::Comments(comments)
            }
            14 => Self::DefaultSampleType(text()?),
            15 => Self::Documentation(text()?),
            _ => Self::Unknown,
        })
    }
}

fn value_type(message: &[u8]) -> Parsed<ValueType> {
    let [name, unit] = wire::numbers(message, [1, 2])?.map(TextId);
    Ok(ValueType { name, unit })
}

fn mapping(message: &[u8]) -> Parsed<Entry<'static>> {
    let [id, start, file_offset, file, build_id] = wire::numbers(message, [1, 2, 4, 5, 6])?;
    let [file, build_id] = [file, build_id].map(TextId);
    Ok(Entry::Mapping(id, Mapping { start, file_offset, file, build_id }))
}

fn location(message: &[u8]) -> Parsed<Entry<'static>> {
    let (mut id, mut location) = (0, Location::default());
    wire::for_each_field(message, |field, value| {
        match field {
            1 => id = value.number()?,
            2 => location.mapping = value.number()?,
            3 => location.address = value.number()?,
            4 if location.lines.len() == MOST_LINES => return Err(Fault::Malformed),
            4 => {
                let [function, line] = wire::numbers(value.bytes()?, [1, 2])?;
                location.lines.push(Line { function, line });
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(Entry::Location(id, location))
}

fn function(message: &[u8]) -> Parsed<Entry<'static>> {
    let [id, name, system_name, file, start_line, start_column, identity, is_special, home_file] =
        wire::numbers(message, [1, 2, 3, 4, 5, 1000, 1001, 1002, 1003])?;
    let [name, file, home_file] =
        [if name == 0 { system_name } else { name }, file, home_file].map(TextId);
    let is_special = is_special != 0;
    let function =
        Function { name, file, start_line, start_column, identity, is_special, home_file };
    Ok(Entry::Function(id, function))
}

/// A `Sample`. It is filled again and again, to keep its allocations.
#[derive(Default)]
pub(super) struct Sample {
    /// The innermost first.
    pub(super) locations: Vec<u64>,
    pub(super) values: Vec<u64>,
    pub(super) labels: Vec<Label>,
}

pub(super) struct Label {
    pub(super) key: TextId,
    pub(super) text: TextId,
    pub(super) number: u64,
}

impl Sample {
    pub(super) fn fill(&mut self, message: &[u8]) -> Parsed<()> {
        self.locations.clear();
        self.values.clear();
        self.labels.clear();
        wire::for_each_field(message, |field, value| match field {
            1 => value.append_to(&mut self.locations),
            2 => value.append_to(&mut self.values),
            3 => {
                let [key, text, number] = wire::numbers(value.bytes()?, [1, 2, 3])?;
                self.labels.push(Label { key: TextId(key), text: TextId(text), number });
                Ok(())
            }
            _ => Ok(()),
        })
    }
}
