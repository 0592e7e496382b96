//! Turns locations into frames.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use regex::Regex;
use tracemill_engine::Context;
use tracemill_engine::stacks::{FrameId, Listing};
use tracemill_model::{CodeAddress, FunctionKind, Library, Loss, Losses, NamedFrame};

use super::messages::{Line, Location, Mapping, TextId};
use super::tables::Tables;

/// The frames of each location.
#[derive(Default)]
pub(super) struct Frames {
    /// By id, the outermost first. A location that refers to something undefined has no entry.
    of_location: HashMap<u64, Range<u32>>,
    /// By frame: whether the profile asks that it be left out, with all that it calls.
    dropped: Vec<bool>,
}

impl Frames {
    /// None if two locations have one id.
    pub(super) fn list(
        context: &Context,
        tables: &Tables,
        listing: &mut Listing,
        losses: &mut Losses,
    ) -> Option<Self> {
        let (mut all, mut libraries) = (Self::default(), HashMap::new());
        for (id, location, at) in &tables.locations {
            let mapping = tables.mappings.get(&location.mapping);
            let library = mapping.and_then(|mapping| {
                libraries
                    .entry(location.mapping)
                    .or_insert_with(|| library(tables, mapping))
                    .clone()
            });
            let first = listing.frames.len();
            if location.lines.iter().all(|line| is_blank(tables, line, location)) {
                losses.add_many(Loss::UnmappedAddress, library.is_none().into(), *at);
                listing.add_frame(unnamed(location.address, mapping.zip(library)));
            } else {
                let lines = location.lines.iter().rev().enumerate();
                let named = lines.map(|(depth, line)| named(tables, line, depth > 0, &library));
                let Some(frames) = named.collect::<Option<Vec<_>>>() else { continue };
                listing.frames.extend(frames);
            }
            if all.of_location.insert(*id, first as u32..listing.frames.len() as u32).is_some() {
                return None;
            }
        }
        let [drop, keep] =
            [tables.drop_frames, tables.keep_frames].map(|it| pattern(context, tables, it));
        let is_dropped = |frame: &NamedFrame| {
            let matches = |pattern: &Regex| pattern.is_match(without_arguments(&frame.name));
            drop.as_ref().is_some_and(matches) && !keep.as_ref().is_some_and(matches)
        };
        all.dropped.extend(listing.frames.iter().map(is_dropped));
        Some(all)
    }

    #[inline(always)]
    pub(super) fn of(&self, location: u64) -> Option<impl Iterator<Item = FrameId>> {
        Some(self.of_location.get(&location)?.clone().map(FrameId))
    }

    #[inline(always)]
    pub(super) fn is_dropped(&self, frame: FrameId) -> bool {
        self.dropped[frame.0 as usize]
    }
}

/// Go gives code that it cannot name a function with no name.
fn is_blank(tables: &Tables, line: &Line, location: &Location) -> bool {
    let function = tables.functions.get(&line.function);
    location.address != 0 && function.is_some_and(|function| function.name == TextId::default())
}

fn library(tables: &Tables, mapping: &Mapping) -> Option<Arc<Library>> {
    let name = Some(tables.text_or_empty(mapping.file)).filter(|name| !name.is_empty())?;
    let digits = tables.text_or_empty(mapping.build_id).as_bytes().chunks(2);
    let bytes = digits.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
    // Go's own build ids are not hexadecimal, and are not what a binary is found by.
    let build_id = bytes.collect::<Option<_>>().unwrap_or_default();
    Some(Arc::new(Library { name: name.into(), build_id }))
}

fn unnamed(address: u64, place: Option<(&Mapping, Arc<Library>)>) -> NamedFrame {
    let Some((mapping, library)) = place else {
        return NamedFrame { name: format!("{address:#x}").into(), ..NamedFrame::default() };
    };
    let is_own_address =
        (mapping.start, mapping.file_offset) == (0, 0) || library.name.starts_with("[kernel");
    let offset = address.wrapping_sub(mapping.start).wrapping_add(mapping.file_offset);
    // Profilers have moved return addresses back into their calls already.
    let address = CodeAddress {
        value: if is_own_address { address } else { offset },
        is_file_offset: !is_own_address,
        is_return: false,
    };
    NamedFrame { library: Some(library), address: Some(address), ..NamedFrame::default() }
}

fn named(
    tables: &Tables,
    line: &Line,
    is_inlined: bool,
    library: &Option<Arc<Library>>,
) -> Option<NamedFrame> {
    let function = tables.functions.get(&line.function)?;
    let position = |number: u64| u32::try_from(number).ok().filter(|&number| number > 0);
    let [file, home_file] = [function.file, function.home_file]
        .map(|file| tables.text(file).filter(|file| !file.is_empty()).cloned());
    Some(NamedFrame {
        name: tables.text(function.name)?.clone(),
        running_file: home_file.as_ref().and(file.clone()),
        file: home_file.or(file),
        line: position(function.start_line),
        column: position(function.start_column),
        identity: function.identity,
        kind: if function.is_special { FunctionKind::Special } else { FunctionKind::Plain },
        running_line: position(line.line),
        is_inlined,
        library: library.clone(),
        ..NamedFrame::default()
    })
}

/// A pattern for whole names.
fn pattern(context: &Context, tables: &Tables, text: TextId) -> Option<Regex> {
    let text = Some(tables.text_or_empty(text)).filter(|text| !text.is_empty())?;
    let pattern = Regex::new(&format!("^(?:{text})$")).ok();
    if pattern.is_none() {
        context.advise("a pattern by which the profile drops or keeps frames is no regular expression, and was ignored");
    }
    pattern
}

fn without_arguments(name: &str) -> &str {
    let is_in_name = |at: usize| {
        name[at..].starts_with("(anonymous namespace)") || name[..at].ends_with("operator")
    };
    let arguments = name.match_indices('(').find(|&(at, _)| !is_in_name(at));
    arguments.map_or(name, |(at, _)| &name[..at])
}
