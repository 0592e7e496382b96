//! Turns an event's row into records.

use base64::Engine;
use tracemill_model::{
    Arg, Blob, BlobKind, Event, EventKind, Log, Loss, Losses, Nanos, Offset, Payload, Phase,
    Record, Scope, Sink, Text, Thread, Value,
};

use super::dialect::Dialect;
use super::fields::{Fields, Id};
use super::findings::{Findings, Owner};
use crate::textual_id;

/// A row that has been read, and where its records go.
pub(super) struct Row<'r, 'a> {
    pub(super) fields: &'r Fields<'a>,
    pub(super) args: &'r mut [Arg<'a>],
    pub(super) thread: Thread,
    pub(super) at: Offset,
    pub(super) dialect: &'r Dialect,
    pub(super) sink: &'r mut dyn Sink,
    pub(super) losses: &'r mut Losses,
}

impl<'a> Row<'_, 'a> {
    /// For every phase but metadata and samples.
    #[inline(always)]
    pub(super) fn give(&mut self) -> Result<(), Loss> {
        let (fields, time) = (self.fields, self.time()?);
        let kind = match fields.phase {
            b"X" => match fields.length {
                Some(length) => {
                    let end = length.and_then(|length| time.0.checked_add(length.0));
                    EventKind::Complete(Nanos(end.ok_or(Loss::TimeOutOfRange)?))
                }
                // Chrome leaves it out if tracing stopped first.
                None => EventKind::Begin,
            },
            b"B" => EventKind::Begin,
            b"E" if fields.rare.as_ref().is_some_and(|rare| rare.is_first) => {
                let (category, name) = (fields.category.into(), fields.name.into());
                self.sink.early_end(
                    self.at,
                    Event {
                        kind: EventKind::End,
                        time,
                        thread: self.thread,
                        category,
                        name,
                        args: self.args,
                    },
                );
                return Ok(());
            }
            b"E" => EventKind::End,
            _ => return self.give_other(time),
        };
        self.event(self.at, kind, time, true);
        if fields.rare.is_some() {
            self.give_bound_flow(time);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn time(&self) -> Result<Nanos, Loss> {
        match self.fields.rare.as_ref().and_then(|rare| rare.time) {
            // A flow was moved after the origin was taken off, and any other row before.
            Some(original) if matches!(self.fields.phase, b"s" | b"t" | b"f") => {
                self.dialect.time(original)
            }
            Some(original) => original.ok_or(Loss::TimeOutOfRange),
            None => self.dialect.time(self.fields.time.ok_or(Loss::MalformedRecord)?),
        }
    }

    #[inline(always)]
    fn event(&mut self, at: Offset, kind: EventKind, time: Nanos, has_args: bool) {
        let (category, name) = (self.fields.category.into(), self.fields.name.into());
        let args = if has_args { &*self.args } else { &[] };
        self.sink.record(
            at,
            Record::Event(Event { kind, time, thread: self.thread, category, name, args }),
        );
    }

    fn give_other(&mut self, time: Nanos) -> Result<(), Loss> {
        let (fields, is_converted) = (self.fields, self.dialect.is_converted());
        let rare = fields.rare.as_deref();
        let Id(id, id_text) = fields.id.unwrap_or_default();
        let id =
            rare.and_then(|rare| rare.scope).map_or(id, |scope| textual_id::made_of((scope, id)));
        let process = (fields.is_global == Some(false)).then_some(self.thread.pid);
        // Chrome links a flow by its id, category and name. The model goes by the id alone.
        let flow_id = || {
            if is_converted {
                id
            } else {
                textual_id::made_of((id, process, fields.category, fields.name))
            }
        };
        // Perfetto pairs the spans of our outputs across processes, so a local id must not recur.
        let span_id = || process.map_or(id, |pid| textual_id::made_of((id, pid)));
        let kind = match fields.phase {
            // These only tell DevTools where samples start and stop.
            b"I" if self.dialect.is_own && fields.category == "__sampling" => return Ok(()),
            b"I" if self.dialect.is_own => {
                self.event(self.at, EventKind::Begin, time, true);
                self.close_points(time, !rare.is_some_and(|rare| rare.stays_open));
                return Ok(());
            }
            b"i" if is_converted
                && (fields.category, fields.name) == ("log", "log")
                && let Some(message) = self.message() =>
            {
                self.sink.record(self.at, Record::Log(Log { time, thread: self.thread, message }));
                return Ok(());
            }
            b"O" if let Some(blob) = rare.and_then(|rare| rare.blob) => {
                return self.give_blob(time, blob);
            }
            // Marks, objects, memory dumps, clock syncs and bare samples are moments too.
            b"i" | b"I" | b"R" | b"N" | b"O" | b"D" | b"v" | b"V" | b"c" | b"P" | b"(" | b")" => {
                EventKind::Instant(match fields.reach {
                    b'g' => Scope::Global,
                    b'p' => Scope::Process,
                    _ => Scope::Thread,
                })
            }
            b"C" => {
                self.args.iter_mut().for_each(unquote);
                if let Some(text) = id_text {
                    let (name, category) =
                        (format!("{} [{text}]", fields.name), fields.category.into());
                    let event = Event {
                        kind: EventKind::Counter(0),
                        time,
                        thread: self.thread,
                        category,
                        name: name.as_str().into(),
                        args: self.args,
                    };
                    self.sink.record(self.at, Record::Event(event));
                    return Ok(());
                }
                EventKind::Counter(id)
            }
            b"b" | b"S" => EventKind::Async(Phase::Begin, span_id()),
            b"n" | b"T" | b"p" => EventKind::Async(Phase::Step, span_id()),
            b"e" | b"F" => EventKind::Async(Phase::End, span_id()),
            b"s" => EventKind::Flow(Phase::Begin, flow_id()),
            b"t" => EventKind::Flow(Phase::Step, flow_id()),
            b"f" if fields.binds_to_enclosing => EventKind::Flow(Phase::End, flow_id()),
            b"f" => EventKind::Flow(Phase::EndAtNext, flow_id()),
            b"" => return Err(Loss::MalformedRecord),
            _ => return Err(Loss::UnknownRecord),
        };
        self.event(self.at, kind, time, true);
        self.give_bound_flow(time);
        self.close_points(time, false);
        Ok(())
    }

    /// Ends the slices with no length that our own dialect says end here, and perhaps the row's own.
    fn close_points(&mut self, time: Nanos, own: bool) {
        let others = self.fields.rare.as_ref().map_or(0, |rare| rare.closes);
        for _ in 0..u32::from(others) + u32::from(own) {
            self.event(self.at.plus(1), EventKind::End, time, false);
        }
    }

    /// A log's message. It is empty if arguments are not wanted.
    fn message(&self) -> Option<Text<'a>> {
        match *self.args {
            [Arg { name, value: Value::Text(message) }] if name.is("message") => Some(message),
            [] if !self.sink.wants_args() => Some(Text::EMPTY),
            _ => None,
        }
    }

    /// The newer form of flows, in which a slice's own row says that one passes through it.
    #[inline(never)]
    fn give_bound_flow(&mut self, time: Nanos) {
        let Some(rare) = self.fields.rare.as_deref() else { return };
        let phase = match (rare.flow_in, rare.flow_out) {
            (false, false) => return,
            (false, true) => Phase::Begin,
            (true, true) => Phase::Step,
            (true, false) => Phase::End,
        };
        if let Some(id) = rare.bind_id {
            self.event(self.at.plus(2), EventKind::Flow(phase, id), time, false);
        }
    }

    fn give_blob(&mut self, time: Nanos, encoded: &str) -> Result<(), Loss> {
        let data =
            base64::prelude::BASE64_STANDARD.decode(encoded).map_err(|_| Loss::MalformedRecord)?;
        let blob = Blob {
            kind: BlobKind::Raw,
            category: self.fields.category.into(),
            name: self.fields.name.into(),
            origin: Some((time, self.thread)),
            args: self.args,
            payload: Payload::new(&data, &|_| {}),
        };
        self.sink.record(self.at, Record::Blob(blob));
        Ok(())
    }

    /// For the phase `M`. Returns whether the model has a place for it.
    pub(super) fn give_metadata(&mut self, findings: &mut Findings) -> bool {
        let (Thread { pid, tid }, at) = (self.thread, self.at);
        let arg = |name| self.args.iter().find(|arg| arg.name.is(name)).map(|arg| arg.value);
        let name = arg("name").and_then(|name| match name {
            Value::Text(text) => Some(text.as_str().into()),
            Value::Uint(number) => Some(number.to_string()),
            _ => None,
        });
        match (self.fields.name, name.as_deref(), arg("priority").and_then(Value::plottable)) {
            ("process_name", Some(name), _) => {
                findings.named.insert(Owner::Process(pid));
                self.sink.record(at, Record::ProcessName(pid, name.into()));
            }
            ("thread_name", Some(name), _) => {
                findings.named.insert(Owner::Thread(tid, Some(pid)));
                self.sink.record(at, Record::ThreadName(Some(pid), tid, name.into()));
            }
            ("thread_priority", _, Some(priority)) => {
                findings.offer_priority(self.thread, priority as i64)
            }
            ("trace_buffer_overflowed", ..) => {
                self.losses.add_about(Loss::BufferOverflow, at, format!("process {pid}"))
            }
            _ => return false,
        }
        true
    }
}

/// Viewers plot a counter's value even if it is quoted.
fn unquote(arg: &mut Arg<'_>) {
    if let Value::Text(text) = arg.value
        && let Ok(number) = text.as_str().parse::<f64>()
    {
        arg.value = text.as_str().parse().map_or(Value::Float(number), Value::Int);
    }
}
