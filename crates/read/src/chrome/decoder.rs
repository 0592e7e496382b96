//! A worker's half: reads a run of any section.

use bumpalo::Bump;
use parking_lot::Mutex;
use tracemill_engine::{Decoder, Result, ThreadCache};
use tracemill_model::{Loss, Losses, Nanos, Offset, Sink, Thread};

use super::events::Row;
use super::fields::{Fields, Id, RowReader};
use super::findings::{Findings, Owner};
use super::ftrace::Ftrace;
use super::fuchsia_rows;
use super::samples::{FrameSample, ProfileData};
use super::tokenizer::{Chunk, Section};
use crate::json::{Parsed, Parser};
use crate::v8::{Collector, NodeList, Place, ProfileKey};

pub(super) struct ChromeDecoder<'s, 'a> {
    arena: Bump,
    ftrace: Ftrace<'s, 'a>,
    shared: &'s Mutex<Findings>,
    found: Found<'s, 'a>,
}

/// What a worker keeps of its rows, beside the records that it gives.
struct Found<'s, 'a> {
    findings: Findings,
    /// Those that `findings` has.
    threads: ThreadCache<()>,
    collector: Collector<'s, 'a>,
    samples: Vec<FrameSample>,
    /// The first failure to set a profile aside.
    stored: Result<()>,
}

impl<'s, 'a> ChromeDecoder<'s, 'a> {
    pub(super) fn new(
        collector: Collector<'s, 'a>,
        ftrace: Ftrace<'s, 'a>,
        shared: &'s Mutex<Findings>,
    ) -> Self {
        let (arena, findings, threads, samples) = Default::default();
        Self {
            arena,
            ftrace,
            shared,
            found: Found { findings, threads, collector, samples, stored: Ok(()) },
        }
    }

    fn read(&mut self, chunk: &Chunk, sink: &mut dyn Sink, losses: &mut Losses) -> Result<()> {
        self.arena.reset();
        let (Self { arena, ftrace, found, .. }, Chunk { section, bytes, dialect }) = (self, chunk);
        match *section {
            Section::Events(_) => found.read_events(chunk, arena, sink, losses),
            Section::FuchsiaRows => {
                section.rows().for_each(bytes, losses, |parser, at, losses| {
                    fuchsia_rows::read(parser, at, sink, losses)
                });
            }
            Section::Ftrace(wakeups) => {
                ftrace.read(bytes, (dialect, wakeups), &mut found.findings, sink, losses)?
            }
            Section::Samples => section.rows().for_each(bytes, losses, |parser, _, _| {
                FrameSample::read(parser, arena).map(|sample| found.samples.push(sample))
            }),
            Section::StackFrames => {
                let (mut parser, mut nodes) = (Parser::whole(bytes), NodeList::default());
                let mut start = 0;
                while parser
                    .run(|parser| {
                        start = parser.at;
                        found.collector.read_stack_frame(parser, &mut nodes)
                    })
                    .is_err()
                {
                    losses.add(Loss::MalformedRecord, bytes.start().plus(start));
                    // A frame has no object inside it.
                    parser.at = memchr::memchr(b'}', &bytes[start..])
                        .map_or(bytes.len(), |len| start + len + 1);
                    parser.eat(b',');
                }
                parser.report(bytes.start(), losses);
                found.collector.add_nodes(
                    ProfileKey::StackFrames,
                    Place(Nanos(0), bytes.start()),
                    nodes,
                );
            }
        }
        FrameSample::store_all(&mut found.samples, bytes.start(), &mut found.collector)?;
        std::mem::replace(&mut found.stored, Ok(()))
    }
}

impl Found<'_, '_> {
    fn read_events<'c>(
        &mut self,
        chunk: &'c Chunk,
        arena: &'c Bump,
        sink: &mut dyn Sink,
        losses: &mut Losses,
    ) {
        let (dialect, wants_args) = (&chunk.dialect, sink.wants_args());
        let mut reader = RowReader { arena, is_own: dialect.is_own, wants_args, args: Vec::new() };
        chunk.section.rows().for_each(&chunk.bytes, losses, |parser, at, losses| {
            let mut fields = Fields::default();
            reader.read(parser, &mut fields)?;
            // Some producers end their array with an empty object, to spare a comma.
            if !fields.has_keys {
                return Ok(());
            }
            if fields.is_global == Some(true) && matches!(fields.phase, b"b" | b"n" | b"e") {
                // Spans are paired within a process, and this one may end in another.
                (fields.pid, fields.tid) = (Id::named("Global spans"), Id::named("Spans"));
            }
            let thread = self.thread_of(&fields);
            let args = || fields.args_at.map(|start| parser.moved_to(start));
            if matches!(fields.phase, b"M" | b"P")
                && reader.args.is_empty()
                && profile_key(&fields, at).is_none()
            {
                args().map(|mut args| reader.read_args(&mut args)).transpose()?;
            }
            let mut row =
                Row { fields: &fields, args: &mut reader.args, thread, at, dialect, sink, losses };
            let (mut has_more, mut frame) =
                (fields.has_more, fields.rare.as_ref().and_then(|rare| rare.stack_frame));
            let outcome = if fields.phase == b"M" {
                has_more = !row.give_metadata(&mut self.findings);
                Ok(())
            } else if let Some(key) = profile_key(&fields, at) {
                has_more = false;
                self.read_profile(&row, key, args())?
            } else if let Some(frame) = frame.take_if(|_| fields.phase == b"P") {
                row.time()
                    .map(|time| self.samples.push(FrameSample { thread, time, frame, weight: 1 }))
            } else {
                row.give()
            };
            match outcome {
                Ok(()) => losses.add_many(
                    Loss::FieldDropped,
                    (wants_args & (has_more | frame.is_some())).into(),
                    at,
                ),
                Err(loss) => losses.add(loss, at),
            }
            Ok(())
        });
    }

    #[inline(always)]
    fn thread_of(&mut self, fields: &Fields<'_>) -> Thread {
        let (thread, findings) = (Thread::new(fields.pid.0, fields.tid.0), &mut self.findings);
        self.threads.get(thread, |Thread { pid, tid }| {
            findings.threads.insert((tid, pid));
            for (owner, text) in
                [(Owner::Process(pid), fields.pid.1), (Owner::Thread(tid, Some(pid)), fields.tid.1)]
            {
                text.inspect(|text| findings.offer_name(owner, text));
            }
        });
        thread
    }

    #[inline(never)]
    fn read_profile(
        &mut self,
        row: &Row<'_, '_>,
        key: ProfileKey,
        args: Option<Parser<'_>>,
    ) -> Parsed<std::result::Result<(), Loss>> {
        let data = args
            .map(|mut args| ProfileData::read(&mut args, &mut self.collector, row.dialect))
            .transpose()?;
        Ok(row.time().map(|time| {
            let declares = row.fields.name != "ProfileChunk";
            let stored = data.unwrap_or_default().store(
                &mut self.collector,
                key,
                Place(time, row.at),
                row.thread,
                declares,
            );
            self.stored = std::mem::replace(&mut self.stored, Ok(())).and(stored);
        }))
    }
}

/// The profile that the row at `at` is part of, if any.
#[inline(always)]
fn profile_key(fields: &Fields<'_>, at: Offset) -> Option<ProfileKey> {
    match (fields.phase, fields.name) {
        (b"P", "Profile" | "ProfileChunk") => Some(ProfileKey::Chunked(
            tracemill_model::Pid(fields.pid.0),
            fields.id.unwrap_or_default().0,
        )),
        (b"P" | b"I" | b"i", "CpuProfile")
            if fields.category.contains("devtools.timeline") || fields.phase == b"P" =>
        {
            Some(ProfileKey::Whole(at))
        }
        _ => None,
    }
}

impl Decoder<Chunk> for ChromeDecoder<'_, '_> {
    fn decode(&mut self, chunk: Chunk, sink: &mut impl Sink, losses: &mut Losses) -> Result<()> {
        self.read(&chunk, sink, losses)
    }

    fn finish(&mut self) -> Result<()> {
        self.shared.lock().merge(std::mem::take(&mut self.found.findings));
        self.ftrace.markers.flush()?;
        self.found.collector.finish()
    }
}
