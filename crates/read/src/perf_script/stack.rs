//! A sample's stack, as the text that it was printed as.

use tracemill_engine::stacks::Function;
use tracemill_model::{Fingerprint, FunctionKind, NamedFrame, NamedStack};

use super::entries::{Entry, Line};
use super::frame::{FrameLine, INLINED, text};

impl NamedStack for Entry<'_> {
    fn key(&self) -> Fingerprint {
        // A tracepoint's fields differ from sample to sample, and are no part of its stack.
        let has_frames = self.body.starts_with(b"\t");
        let rest = if has_frames { &[] } else { self.header.rest };
        Fingerprint::of(&(self.header.command, rest, self.body))
    }

    fn for_each_frame(&self, take: &mut dyn FnMut(Fingerprint, &dyn Fn() -> NamedFrame)) {
        let made_up =
            |name: &[u8], kind| NamedFrame { name: text(name), kind, ..NamedFrame::default() };
        let command = match self.header.command {
            b"" => b"[unknown]",
            command => command,
        };
        take(Fingerprint::of(&(FunctionKind::Command, command)), &|| {
            made_up(command, FunctionKind::Command)
        });

        // The latest frame that is not inlined.
        let mut host: &[u8] = &[];
        let mut give = |line, source: &[u8]| {
            let line = <[u8]>::trim_ascii_end(line);
            if line.ends_with(INLINED) || source.ends_with(INLINED) {
                take(Fingerprint::of(&(line, source, host)), &|| inlined(line, source, host));
            } else {
                let key = if source.is_empty() {
                    Fingerprint::of(line)
                } else {
                    Fingerprint::of(&(line, source))
                };
                take(key, &|| FrameLine::parse_any(line).named(source, false));
                host = line;
            }
        };
        let (mut source, mut end, mut has_frames): (&[u8], _, _) = (&[], self.body.len(), false);
        for start in memchr::memrchr_iter(b'\n', self.body).map(|newline| newline + 1).chain([0]) {
            let line = &self.body[start..std::mem::replace(&mut end, start)];
            match Line::in_stack(line) {
                Line::Frame => {
                    give(line, std::mem::take(&mut source));
                    has_frames = true;
                }
                Line::Source => source = line.trim_ascii_end(),
                _ => {}
            }
        }
        if has_frames {
            return;
        }
        match self.header.frame() {
            Some(line) => give(line, source),
            None => take(Fingerprint::of(&FunctionKind::Special), &|| {
                made_up(Function::NO_STACK.as_bytes(), FunctionKind::Special)
            }),
        }
    }
}

/// perf prints no object for an inlined frame. It is that of the frame with the same address.
fn inlined(line: &[u8], source: &[u8], host: &[u8]) -> NamedFrame {
    let mut frame = FrameLine::parse_any(line);
    frame.object = FrameLine::parse(host)
        .filter(|host| host.address == frame.address)
        .and_then(|host| host.object);
    frame.named(source, true)
}
