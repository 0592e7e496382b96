//! The rows of trace2json's `systemTraceEvents`: names, switches and wakeups.

use tracemill_model::{
    Cpu, Loss, Losses, Offset, Pid, Record, Scheduled, Sink, Switch, Thread, ThreadState, Tid,
    Wakeup,
};

use crate::json::{Fault, Parsed, Parser};
use crate::zircon;

/// The keys that describe a thread.
#[derive(Default)]
struct Side {
    pid: Option<Pid>,
    tid: Tid,
    priority: Option<i64>,
    state: u8,
}

impl Side {
    #[inline(always)]
    fn read_member(&mut self, parser: &mut Parser<'_>, key: &[u8]) -> Parsed<()> {
        match key {
            b"pid" => self.pid = Some(Pid(parser.integer()?)),
            b"tid" => self.tid = Tid(parser.integer()?),
            b"prio" => self.priority = Some(parser.integer()?),
            b"state" => self.state = parser.integer()?,
            _ => parser.skip()?,
        }
        Ok(())
    }

    fn scheduled(&self) -> Scheduled {
        match self.pid.zip(self.priority) {
            Some((pid, priority)) => zircon::legacy(Thread { pid, tid: self.tid }, priority),
            None => Scheduled { pid: self.pid, ..zircon::weighted(self.tid, self.priority) },
        }
    }
}

pub(super) fn read(
    parser: &mut Parser<'_>,
    at: Offset,
    sink: &mut dyn Sink,
    losses: &mut Losses,
) -> Parsed<()> {
    let (mut phase, mut time, mut cpu, mut name) = (&b""[..], None, Cpu(0), "".into());
    let [mut own, mut outgoing, mut incoming] = <[Side; 3]>::default();
    parser.members(|parser, key| {
        match key {
            b"ph" => phase = parser.scalar()?,
            b"ts" => time = parser.micros()?,
            b"cpu" => cpu = Cpu(parser.integer()?),
            b"name" => name = parser.text()?,
            b"out" => parser.members(|parser, key| outgoing.read_member(parser, key))?,
            b"in" => parser.members(|parser, key| incoming.read_member(parser, key))?,
            _ => own.read_member(parser, key)?,
        }
        Ok(())
    })?;
    let time = time.ok_or(Fault::Bad);
    let record = match phase {
        b"p" => Record::ProcessName(own.pid.ok_or(Fault::Bad)?, (*name).into()),
        b"t" => Record::ThreadName(own.pid, own.tid, (*name).into()),
        b"k" => Record::Switch(Switch {
            time: time?,
            cpu,
            outgoing: outgoing.scheduled(),
            state: ThreadState(outgoing.state),
            incoming: incoming.scheduled(),
        }),
        b"w" => Record::Wakeup(Wakeup { time: time?, cpu, woken: own.scheduled(), waker: None }),
        _ => {
            losses.add(Loss::UnknownRecord, at);
            return Ok(());
        }
    };
    sink.record(at, record);
    Ok(())
}
