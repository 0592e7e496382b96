//! All of a profile but its samples. Each entry is written when it is first needed.

use std::borrow::Cow;

use hashbrown::HashMap;
use tracemill_engine::output::Output;
use tracemill_engine::stacks::{
    Frame, FrameId, FunctionId, FunctionKind, Gathered, StackSource, Symbols,
};
use tracemill_engine::{Buffer, Names, Result};
use tracemill_model::{Thread, Unit};

use super::fields::{function, label, line, location, mapping, profile, sample, value_type};
use super::locations::Locations;
use crate::protobuf::{Field, Protobuf};

const WRITE_AT: usize = 256 << 10;

pub(super) struct Tables<'a, 'o> {
    output: &'o mut Output,
    bytes: Buffer,
    strings: HashMap<Cow<'a, str>, u64>,
    /// In pprof a line's file is its function's, so a function has an entry for each of its files.
    functions: HashMap<(FunctionId, Option<u32>), u64>,
}

impl<'a, 'o> Tables<'a, 'o> {
    pub(super) fn new(output: &'o mut Output) -> Self {
        let (bytes, strings, functions) = Default::default();
        let mut tables = Self { output, bytes, strings, functions };
        tables.string("");
        tables
    }

    /// Says what the values measure, and what the recording says about itself.
    pub(super) fn describe(
        &mut self,
        gathered: &Gathered<'_>,
        source: StackSource,
        unit: Unit,
    ) -> Result<()> {
        const TIME: [&str; 2] = ["time", "nanoseconds"];
        let weight = match unit {
            Unit::Samples => None,
            Unit::Nanos => Some(TIME),
            Unit::Bytes => Some(["space", "bytes"]),
            _ => Some([unit.name(), "count"]),
        };
        // The last type is the default.
        for kind in [[source.name(), "count"]].into_iter().chain(weight) {
            self.value_type(profile::SAMPLE_TYPE, kind);
        }
        if let Some(interval) =
            gathered.sampling.interval.filter(|_| source == StackSource::Samples)
        {
            self.value_type(profile::PERIOD_TYPE, TIME);
            self.bytes.int(profile::PERIOD, interval.0);
        }
        for (key, value) in &gathered.metadata {
            let comment = self.string(format!("{key}: {value}"));
            self.bytes.uint(profile::COMMENT, comment);
        }
        self.write_if_full()
    }

    /// Writes the locations, with their functions and mappings.
    pub(super) fn list(&mut self, locations: &Locations, symbols: &'a Symbols) -> Result<()> {
        // Addresses are a binary's own, so each mapping starts at zero.
        let mut limits = vec![None; symbols.libraries.len()];
        let mut lines = Vec::new();
        for id in locations.ids() {
            let frame = |id: FrameId| symbols.frames[id.0 as usize];
            let frames = locations.frames(id).map(frame);
            lines.extend(frames.map(|frame| (self.function(frame, symbols), frame)));
            let Frame { function, address, .. } = lines[0].1;
            let library = symbols.function(function).library.map(|library| library as usize);
            if let Some(library) = library {
                limits[library] = limits[library].max(Some(address.unwrap_or(0).saturating_add(1)));
            }
            self.bytes.message(profile::LOCATION, |message| {
                message.uint(location::ID, id.0.into());
                put_optional(message, location::MAPPING, library.map(|index| index as u64 + 1));
                put_optional(message, location::ADDRESS, address);
                for (function, frame) in lines.drain(..) {
                    message.message(location::LINE, |message| {
                        message.uint(line::FUNCTION, function);
                        put_optional(message, line::LINE, frame.line);
                    });
                }
            });
            self.write_if_full()?;
        }
        let mut mappings = Vec::from_iter((1..).zip(&symbols.libraries).zip(limits));
        // pprof takes the first for the program.
        mappings.sort_by_key(|((_, library), _)| {
            library.name.starts_with('[') || library.file_name().contains(".so")
        });
        for ((id, library), limit) in mappings {
            let Some(limit) = limit else { continue };
            let build_id = library.build_id.iter().map(|byte| format!("{byte:02x}"));
            let (file, build_id) =
                (self.string(&*library.name), self.string(String::from_iter(build_id)));
            self.bytes.message(profile::MAPPING, |message| {
                use mapping::{HAS_FILES, HAS_FUNCTIONS, HAS_INLINED, HAS_LINES};
                message.uint(mapping::ID, id);
                message.uint(mapping::LIMIT, limit);
                message.uint(mapping::FILE, file);
                message.uint(mapping::BUILD_ID, build_id);
                // Or else pprof would look for the binary, and rename the frames.
                for flag in [HAS_FUNCTIONS, HAS_FILES, HAS_LINES, HAS_INLINED] {
                    message.uint(flag, 1);
                }
            });
            self.write_if_full()?;
        }
        Ok(())
    }

    /// The encoded labels for a thread's samples.
    pub(super) fn labels(&mut self, thread: Thread, names: &'a Names) -> Result<Box<[u8]>> {
        let (Thread { pid, tid }, mut labels) = (thread, Buffer::default());
        let named = [("process", names.process(pid)), ("thread", names.thread(Some(pid), tid))];
        for (key, name) in named.into_iter().filter_map(|(key, name)| Some((key, name?))) {
            labels.message(sample::LABEL, |message| {
                message.uint(label::KEY, self.string(key));
                message.uint(label::TEXT, self.string(name));
            });
        }
        for (key, id) in [("pid", pid.0), ("tid", tid.0)] {
            labels.message(sample::LABEL, |message| {
                message.uint(label::KEY, self.string(key));
                message.uint(label::NUMBER, id);
                // pprof drops a zero that has no unit.
                if id == 0 {
                    message.uint(label::UNIT, self.string(key));
                }
            });
        }
        self.write_if_full()?;
        Ok((*labels).into())
    }

    pub(super) fn finish(self) -> Result<&'o mut Output> {
        self.output.write(&*self.bytes)?;
        Ok(self.output)
    }

    fn write_if_full(&mut self) -> Result<()> {
        if self.bytes.end() >= WRITE_AT {
            self.output.write(&*self.bytes)?;
            self.bytes.truncate(0);
        }
        Ok(())
    }

    fn string(&mut self, text: impl Into<Cow<'a, str>>) -> u64 {
        let next = self.strings.len() as u64;
        *self.strings.entry(text.into()).or_insert_with_key(|text| {
            self.bytes.bytes(profile::STRING, &**text);
            next
        })
    }

    fn value_type(&mut self, field: Field, kind: [&'static str; 2]) {
        let [name, unit] = kind.map(|text| self.string(text));
        self.bytes.message(field, |message| {
            message.uint(value_type::TYPE, name);
            message.uint(value_type::UNIT, unit);
        });
    }

    /// It has no `system_name`, since pprof shortens a C++ name that equals that.
    fn function(&mut self, frame: Frame, symbols: &'a Symbols) -> u64 {
        let about = symbols.function(frame.function);
        let (file, id) = (frame.file.or(about.file), self.functions.len() as u64 + 1);
        let known = *self.functions.entry((frame.function, file)).or_insert(id);
        if known != id {
            return known;
        }
        let name = self.string(&*about.name);
        let [file, home] = [file, about.file.filter(|_| about.file != file)]
            .map(|file| file.map(|file| self.string(&*symbols.files[file as usize])));
        self.bytes.message(profile::FUNCTION, |message| {
            message.uint(function::ID, id);
            message.uint(function::NAME, name);
            put_optional(message, function::FILE, file);
            put_optional(message, function::START_LINE, about.line);
            put_optional(message, function::START_COLUMN, about.column);
            put_optional(message, function::IDENTITY, Some(about.identity).filter(|&it| it != 0));
            let is_special = about.kind == FunctionKind::Special;
            put_optional(message, function::IS_SPECIAL, is_special.then_some(true));
            put_optional(message, function::HOME_FILE, home);
        });
        id
    }
}

fn put_optional(message: &mut Buffer, field: Field, value: Option<impl Into<u64>>) {
    if let Some(value) = value {
        message.uint(field, value.into());
    }
}
