//! `frames`: the functions of a dump, and what stackprof counted for each.

use std::sync::Arc;

use hashbrown::HashMap;
use tracemill_engine::stacks::{self, Category, FrameId, FunctionKind, Listing, NamedFrame};
use tracemill_model::{Loss, Offset};

use super::values::{Scalar, Values};
use crate::json::document::Walked;

/// Their ids differ between versions.
const GC_NAMES: [&str; 3] = ["(garbage collection)", "(marking)", "(sweeping)"];

/// What `raw` calls a function: its address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RawId(pub(super) i64);

#[derive(Default)]
pub(super) struct Function {
    /// With no running line.
    pub(super) frame: NamedFrame,
    /// The samples that end in it.
    pub(super) own: u64,
    /// The samples that contain it.
    pub(super) total: u64,
    /// The samples that end on each line.
    lines: Vec<(u32, u64)>,
}

impl Function {
    /// Stands for `samples` samples that have no function.
    pub(super) fn no_stack(samples: u64) -> Self {
        let (name, kind) = (stacks::Function::NO_STACK.into(), FunctionKind::Special);
        let frame = NamedFrame { name, kind, ..NamedFrame::default() };
        Self { frame, own: samples, total: samples, lines: Vec::new() }
    }

    pub(super) fn add_frame(&self, running_line: Option<u32>, listing: &mut Listing) -> FrameId {
        listing.add_frame(NamedFrame { running_line, ..self.frame.clone() })
    }

    /// Returns with it whether all its fields had their proper form.
    fn read(values: &mut dyn Values) -> Walked<(Self, bool)> {
        let (mut function, mut sound) = (Self::default(), true);
        let is_hash = values.entries(&mut |key, values| {
            let Self { frame, own, total, lines } = &mut function;
            match key.as_str() {
                "name" => frame.name = field(values, &mut sound, text)?.unwrap_or_default(),
                "file" => {
                    frame.file = field(values, &mut sound, text)?.filter(|file| !file.is_empty())
                }
                // `eval` can start at any line, even one below 1.
                "line" => frame.line = field(values, &mut sound, Scalar::integer)?.and_then(line),
                "samples" => *own = field(values, &mut sound, Scalar::count)?.unwrap_or(0),
                "total_samples" => *total = field(values, &mut sound, Scalar::count)?.unwrap_or(0),
                "lines" => {
                    sound &= values.entries(&mut |key, values| read_line(key, values, lines))?
                }
                _ => values.skip()?,
            }
            Ok(())
        })?;
        let frame = &mut function.frame;
        (frame.kind, frame.category) = if GC_NAMES.contains(&&*frame.name) {
            (FunctionKind::Special, Category::GC)
        } else {
            (FunctionKind::Plain, Category::RUBY)
        };
        Ok((function, sound && is_hash))
    }
}

/// A line's number, unless it is unknown.
pub(super) fn line(number: i64) -> Option<u32> {
    number.try_into().ok().filter(|&line| line > 0)
}

fn text(scalar: &Scalar) -> Option<Arc<str>> {
    if let Scalar::Text(text) = scalar { Some(text.clone()) } else { None }
}

/// Reads a value that is nil or else must suit `convert`.
fn field<T>(
    values: &mut dyn Values,
    sound: &mut bool,
    convert: impl Fn(&Scalar) -> Option<T>,
) -> Walked<Option<T>> {
    let scalar = values.scalar()?;
    let value = convert(&scalar);
    *sound &= value.is_some() || matches!(scalar, Scalar::Nil);
    Ok(value)
}

/// Reads the pair of a line's total and self counts.
fn read_line(key: Scalar, values: &mut dyn Values, lines: &mut Vec<(u32, u64)>) -> Walked<()> {
    let mut own = 0;
    values.integers(&mut |counts| {
        own = counts.last().map_or(own, |&count| count.max(0) as u64);
        Ok(())
    })?;
    lines.extend(key.integer().and_then(line).zip((own > 0).then_some(own)));
    Ok(())
}

#[derive(Default)]
pub(super) struct Frames {
    /// Where they start, if the dump has them.
    pub(super) at: Option<Offset>,
    /// In file order.
    pub(super) functions: Vec<Function>,
    /// Merged reports have longer ids, but no `raw` that would use them.
    indexes: HashMap<RawId, usize>,
}

impl Frames {
    /// Returns whether the value was a hash.
    pub(super) fn read(&mut self, values: &mut dyn Values) -> Walked<bool> {
        self.at = Some(values.position());
        values.entries(&mut |id, values| {
            let at = values.position();
            let (mut function, sound) = Function::read(values)?;
            values.losses().add_many(Loss::MalformedRecord, (!sound).into(), at);
            function.frame.identity = self.functions.len() as u64;
            self.indexes.extend(id.integer().map(|id| (RawId(id), self.functions.len())));
            self.functions.push(function);
            Ok(())
        })
    }

    /// The samples that stackprof counted.
    pub(super) fn samples(&self) -> u64 {
        self.functions.iter().fold(0, |sum, function| function.own.saturating_add(sum))
    }

    pub(super) fn get(&self, id: RawId) -> Option<&Function> {
        self.indexes.get(&id).map(|&index| &self.functions[index])
    }

    /// Lists the self samples of each line, for stacks that do not have lines.
    pub(super) fn list_ticks(&self, listing: &mut Listing) {
        listing.ticks_at = self.at.unwrap_or_default();
        for function in &self.functions {
            for &(line, count) in &function.lines {
                let frame = function.add_frame(Some(line), listing);
                listing.ticks.push((frame, count));
            }
        }
    }
}
