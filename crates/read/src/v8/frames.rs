//! Call frames: which function a node is in.

use std::borrow::Cow;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tracemill_engine::stacks::{Category, Function, FunctionKind, NamedFrame};
use tracemill_model::Fingerprint;

use crate::json::{Parsed, Parser};
use crate::textual_id;

/// Spellings that a worker remembers before it starts afresh.
const MOST_CACHED: usize = 200_000;

/// A function, numbered in the order in which workers happened to meet it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FunctionNumber(pub(super) u32);

/// The fields of a call frame. Lines and columns count from 1, and 0 is none.
#[derive(Default, Hash)]
pub(super) struct CallFrame<'a> {
    pub(super) name: Cow<'a, str>,
    url: Cow<'a, str>,
    script: u64,
    pub(super) line: u32,
    pub(super) column: u32,
    pub(super) is_not_script: bool,
}

impl<'a> CallFrame<'a> {
    pub(super) fn at_line(line: u32) -> Self {
        Self { line, ..Self::default() }
    }

    /// Reads the value of `key`, whether or not that is a field.
    pub(super) fn read_field(&mut self, parser: &mut Parser<'a>, key: &[u8]) -> Parsed<()> {
        let position = |parser: &mut Parser<'_>| {
            Ok(parser.integer::<i64>()?.saturating_add(1).try_into().unwrap_or(0))
        };
        match key {
            _ if parser.peek()? == b'n' => parser.skip()?,
            b"functionName" => self.name = parser.text()?,
            b"url" => self.url = parser.text()?,
            b"scriptId" => self.script = textual_id::number(parser.scalar()?),
            b"lineNumber" => self.line = position(parser)?,
            b"columnNumber" => self.column = position(parser)?,
            b"codeType" => self.is_not_script = parser.scalar()? == b"other",
            _ => parser.skip()?,
        }
        Ok(())
    }

    fn named(&self) -> NamedFrame {
        let (name, has_source) = (&*self.name, !self.url.is_empty() || self.line > 0);
        let (kind, category) = match name {
            "(idle)" => (FunctionKind::Special, Category::IDLE),
            "(garbage collector)" => (FunctionKind::Special, Category::GC),
            _ if name.starts_with('(') && name.ends_with(')') && name != Function::ANONYMOUS => {
                (FunctionKind::Special, Category::NONE)
            }
            _ if self.is_not_script || !has_source && !name.is_empty() => {
                (FunctionKind::Plain, Category::NONE)
            }
            _ => (FunctionKind::JavaScript, Category::JAVASCRIPT),
        };
        let known = |position| Some(position).filter(|&position| position > 0);
        NamedFrame {
            name: if name.is_empty() { Function::ANONYMOUS } else { name }.into(),
            file: (!self.url.is_empty()).then(|| (*self.url).into()),
            line: known(self.line),
            column: known(self.column),
            identity: self.script,
            kind,
            category,
            ..NamedFrame::default()
        }
    }
}

/// The functions of all profiles.
#[derive(Default)]
pub(super) struct Functions(Mutex<(HashMap<Fingerprint, FunctionNumber>, Vec<NamedFrame>)>);

impl Functions {
    pub(super) fn number(&self, frame: &CallFrame<'_>) -> FunctionNumber {
        let key = Fingerprint::of(frame);
        let (numbers, list) = &mut *self.0.lock();
        *numbers.entry(key).or_insert_with(|| {
            list.push(frame.named());
            FunctionNumber(list.len() as u32 - 1)
        })
    }

    /// By number.
    pub(super) fn into_list(self) -> Vec<NamedFrame> {
        self.0.into_inner().1
    }
}

/// One worker's way into [`Functions`].
pub(super) struct FrameReader<'s> {
    pub(super) functions: &'s Functions,
    /// By the text of a whole `callFrame`. Most are repeats, and need no parsing.
    known: HashMap<Fingerprint, FunctionNumber>,
}

impl<'s> FrameReader<'s> {
    pub(super) fn new(functions: &'s Functions) -> Self {
        Self { functions, known: HashMap::default() }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, parser: &mut Parser<'_>) -> Parsed<FunctionNumber> {
        let (rest, start) = (parser.rest(), parser.at);
        let len = memchr::memchr(b'}', rest).map_or(0, |brace| brace + 1);
        let key = Fingerprint::of(&rest[..len]);
        if let Some(&number) = self.known.get(&key) {
            parser.at += len;
            return Ok(number);
        }
        let mut frame = CallFrame::default();
        parser.members(|parser, key| frame.read_field(parser, key))?;
        let number = self.functions.number(&frame);
        if self.known.len() == MOST_CACHED {
            self.known.clear();
        }
        // A repair is counted each time, or the count would depend on the number of workers.
        if parser.at == start + len && !parser.has_repairs() {
            self.known.insert(key, number);
        }
        Ok(number)
    }
}
