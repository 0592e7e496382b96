//! The members of an event's row, in any order.

use bumpalo::Bump;
use tracemill_model::{Arg, Nanos};

use crate::json::{Parsed, Parser, scaled};
use crate::textual_id;

/// An id, and its text if it is no number.
#[derive(Clone, Copy, Default)]
pub(super) struct Id<'a>(pub(super) u64, pub(super) Option<&'a str>);

impl<'a> Id<'a> {
    #[inline(always)]
    pub(super) fn read(parser: &mut Parser<'a>, arena: &'a Bump) -> Parsed<Self> {
        parser
            .small_integer()
            .map_or_else(|| Self::read_any(parser, arena), |id| Ok(Self(id, None)))
    }

    #[inline]
    fn read_any(parser: &mut Parser<'a>, arena: &'a Bump) -> Parsed<Self> {
        let is_bare = parser.peek()? != b'"';
        let text = parser.text_in(arena)?;
        Ok(match textual_id::spelled(text.as_bytes()) {
            Some(id) => Self(id, None),
            None if is_bare => Self(scaled(text.as_bytes(), 0).unwrap_or(0) as u64, None),
            None => Self::named(text),
        })
    }

    pub(super) fn named(text: &'a str) -> Self {
        Self(textual_id::made_of(text), Some(text))
    }
}

/// A time that may be missing, or out of range.
pub(super) type Time = Option<Option<Nanos>>;

#[derive(Default)]
pub(super) struct Fields<'a> {
    pub(super) phase: &'a [u8],
    pub(super) time: Time,
    pub(super) length: Time,
    pub(super) pid: Id<'a>,
    pub(super) tid: Id<'a>,
    pub(super) name: &'a str,
    pub(super) category: &'a str,
    pub(super) id: Option<Id<'a>>,
    /// What an `id2` says of itself.
    pub(super) is_global: Option<bool>,
    /// An instant's `s`.
    pub(super) reach: u8,
    pub(super) binds_to_enclosing: bool,
    /// Where the value of `args` starts.
    pub(super) args_at: Option<usize>,
    /// Whether it has a key that the model has no place for.
    pub(super) has_more: bool,
    pub(super) has_keys: bool,
    pub(super) rare: Option<&'a mut Rare<'a>>,
}

/// What few rows have.
#[derive(Default)]
pub(super) struct Rare<'a> {
    pub(super) scope: Option<&'a str>,
    pub(super) bind_id: Option<u64>,
    pub(super) flow_in: bool,
    pub(super) flow_out: bool,
    pub(super) stack_frame: Option<u64>,
    pub(super) blob: Option<&'a str>,
    /// The originals in our own dialect.
    pub(super) is_first: bool,
    pub(super) stays_open: bool,
    pub(super) closes: u16,
    pub(super) time: Time,
    length: Time,
    pid: Option<Id<'a>>,
    tid: Option<Id<'a>>,
    name: Option<&'a str>,
    category: Option<&'a str>,
    id: Option<Id<'a>>,
}

/// What reading a row needs.
pub(super) struct RowReader<'a> {
    pub(super) arena: &'a Bump,
    pub(super) is_own: bool,
    pub(super) wants_args: bool,
    /// The latest row's arguments, if they are wanted.
    pub(super) args: Vec<Arg<'a>>,
}

#[inline(always)]
fn time(parser: &mut Parser<'_>) -> Parsed<Time> {
    if parser.peek()? == b'n' { parser.skip().map(|()| None) } else { parser.micros().map(Some) }
}

fn id(parser: &mut Parser<'_>) -> Parsed<Option<u64>> {
    parser.small_integer().map_or_else(|| parser.scalar().map(textual_id::number), Ok).map(Some)
}

impl<'a> RowReader<'a> {
    #[inline(always)]
    pub(super) fn read(&mut self, parser: &mut Parser<'a>, row: &mut Fields<'a>) -> Parsed<()> {
        self.args.clear();
        parser.members(
            #[inline(always)]
            |parser, key| {
                row.has_keys = true;
                match key {
                    b"ph" => row.phase = parser.scalar()?,
                    b"ts" => row.time = time(parser)?,
                    b"dur" => row.length = time(parser)?,
                    b"pid" => row.pid = Id::read(parser, self.arena)?,
                    b"tid" => row.tid = Id::read(parser, self.arena)?,
                    b"name" => row.name = self.label(parser)?,
                    b"cat" => row.category = self.label(parser)?,
                    b"args" => {
                        row.args_at = Some(parser.at);
                        if self.wants_args && row.phase != b"P" {
                            self.read_args(parser)?
                        } else {
                            parser.skip()?
                        }
                    }
                    b"tts" | b"tdur" => {
                        row.has_more = true;
                        parser.skip()?;
                    }
                    b"id" => row.id = Some(Id::read(parser, self.arena)?),
                    b"s" => row.reach = parser.scalar()?.first().copied().unwrap_or(0),
                    b"bp" => row.binds_to_enclosing = parser.scalar()? == b"e",
                    _ => self.read_rare(parser, key, row)?,
                }
                Ok(())
            },
        )?;
        if let Some(rare) = &row.rare {
            (row.pid, row.tid) = (rare.pid.unwrap_or(row.pid), rare.tid.unwrap_or(row.tid));
            (row.name, row.category) =
                (rare.name.unwrap_or(row.name), rare.category.unwrap_or(row.category));
            (row.id, row.length) = (rare.id.or(row.id), rare.length.or(row.length));
        }
        Ok(())
    }

    #[inline(always)]
    fn label(&self, parser: &mut Parser<'a>) -> Parsed<&'a str> {
        match parser.peek()? {
            b'n' | b'[' | b'{' => self.odd_label(parser),
            _ => parser.text_in(self.arena),
        }
    }

    #[cold]
    fn odd_label(&self, parser: &mut Parser<'a>) -> Parsed<&'a str> {
        Ok(if let tracemill_model::Value::Json(json) = parser.value(self.arena)? {
            json
        } else {
            ""
        })
    }

    #[inline(never)]
    fn read_rare(
        &mut self,
        parser: &mut Parser<'a>,
        key: &[u8],
        row: &mut Fields<'a>,
    ) -> Parsed<()> {
        let arena = self.arena;
        if key == b"id2" {
            return parser.members(|parser, key| {
                row.is_global = Some(key == b"global");
                Id::read(parser, arena).map(|id| row.id = Some(id))
            });
        }
        let rare = row.rare.get_or_insert_with(|| arena.alloc(Rare::default()));
        match (key, self.is_own) {
            (b"scope", _) => rare.scope = Some(parser.text_in(arena)?),
            (b"bind_id", _) => rare.bind_id = id(parser)?,
            (b"flow_in", _) => rare.flow_in = matches!(parser.scalar()?, b"true" | b"1"),
            (b"flow_out", _) => rare.flow_out = matches!(parser.scalar()?, b"true" | b"1"),
            (b"sf", _) => rare.stack_frame = id(parser)?,
            (b"blob", _) => rare.blob = Some(self.label(parser)?),
            (b"Ts", true) => rare.time = time(parser)?,
            (b"Dur", true) => rare.length = time(parser)?,
            (b"Pid", true) => rare.pid = Some(Id::read(parser, arena)?),
            (b"Tid", true) => rare.tid = Some(Id::read(parser, arena)?),
            (b"Name", true) => rare.name = Some(parser.text_in(arena)?),
            (b"Cat", true) => rare.category = Some(parser.text_in(arena)?),
            (b"Id", true) => rare.id = Some(Id::read(parser, arena)?),
            (b"First", true) => rare.is_first = parser.scalar()? == b"true",
            (b"Open", true) => rare.stays_open = parser.scalar()? == b"true",
            (b"Closes", true) => rare.closes = parser.integer()?,
            (b"Args", true) => self.read_args(parser)?,
            _ => {
                row.has_more = true;
                parser.skip()?;
            }
        }
        Ok(())
    }

    /// Adds to the arguments. A value that is no object, such as Chrome's `"__stripped__"`, is one.
    pub(super) fn read_args(&mut self, parser: &mut Parser<'a>) -> Parsed<()> {
        let Self { arena, args, .. } = self;
        match parser.peek()? {
            b'n' => parser.skip(),
            b'{' => parser.list(*b"{}", |parser| {
                // Or else a bare word would pass for a key here, and not where arguments are skipped.
                parser.clone().expect(b'"')?;
                let name = parser.text_in(arena)?.into();
                parser.expect(b':')?;
                parser.value(arena).map(|value| args.push(Arg { name, value }))
            }),
            _ => parser.value(arena).map(|value| args.push(Arg { name: "args".into(), value })),
        }
    }
}
