//! Joins what symbols and DWARF say, so that all copies of a function are one.

use std::collections::HashMap;
use std::sync::Arc;

use tracemill_model::NamedFrame;

use super::declarations::Declaration;
use super::dwarf::Call;

/// What a binary says about one address.
#[derive(Default)]
pub(super) struct Sighting {
    pub(super) symbol: Option<Arc<str>>,
    /// The outermost first.
    pub(super) calls: Vec<Call>,
}

impl Sighting {
    /// The outermost function, if DWARF declares it and the symbol is its own.
    fn outlined(&self) -> Option<(&Declaration, &Arc<str>)> {
        let (function, symbol) = (&self.calls.first()?.function, self.symbol.as_ref()?);
        let is_own = function.file.is_some() && are_alike(function.name.as_ref()?, symbol);
        is_own.then_some((function, symbol))
    }
}

/// What all of a binary's sightings say about its functions.
#[derive(Default)]
pub(super) struct Functions {
    /// perf names a function by its symbol, which DWARF may spell otherwise. There is none where
    /// DWARF spells several alike, as it does a template's instances for different lambdas.
    symbols: HashMap<Declaration, Option<Arc<str>>>,
    /// Assembly, and a build with line tables alone, give a function no file but that of its lines.
    files: HashMap<Arc<str>, Arc<str>>,
}

impl Functions {
    pub(super) fn of<'a>(sightings: impl Iterator<Item = &'a Sighting> + Clone) -> Self {
        let mut functions = Self::default();
        for (function, symbol) in sightings.clone().filter_map(Sighting::outlined) {
            let known = functions.symbols.entry(function.clone()).or_insert(Some(symbol.clone()));
            known.take_if(|known| known != symbol);
        }
        for sighting in sightings {
            for (depth, call) in sighting.calls.iter().enumerate() {
                if let (None, Some(file)) = (&call.function.file, &call.file)
                    && let Some(name) = functions.name(sighting, depth, call)
                {
                    functions.files.entry(name).or_insert_with(|| file.clone());
                }
            }
        }
        functions
    }

    /// The outermost first. There are none if the address has no name.
    pub(super) fn frames(&self, sighting: &Sighting) -> Vec<NamedFrame> {
        let undescribed = [Call::default()];
        let calls = if sighting.calls.is_empty() { &undescribed[..] } else { &sighting.calls };
        let frames = calls.iter().enumerate().filter_map(|(depth, call)| {
            let name = self.name(sighting, depth, call)?;
            let file = call.function.file.as_ref().or_else(|| self.files.get(&name)).cloned();
            Some(NamedFrame {
                running_line: call.line.filter(|_| call.file == file),
                line: call.function.line,
                is_inlined: depth > 0,
                name,
                file,
                ..NamedFrame::default()
            })
        });
        frames.collect()
    }

    fn name(&self, sighting: &Sighting, depth: usize, call: &Call) -> Option<Arc<str>> {
        let symbol = sighting.symbol.as_ref().filter(|_| depth == 0);
        let described = call.function.name.as_ref();
        let name = match call.function.file {
            Some(_) if depth == 0 && sighting.outlined().is_some() => symbol,
            Some(_) => {
                self.symbols.get(&call.function).and_then(Option::as_ref).or(described).or(symbol)
            }
            None => symbol.or(described),
        };
        name.cloned()
    }
}

/// Whether a symbol is that of the described function, as `malloc` is of `__GI___libc_malloc`. It is
/// another's where the linker has folded functions with equal code into one.
fn are_alike(described: &str, symbol: &str) -> bool {
    if described == symbol {
        return true;
    }
    let (described, symbol) = (stem(described), stem(symbol));
    described.contains(&symbol) || symbol.contains(&described)
}

/// The name without scopes, template arguments or a version.
fn stem(name: &str) -> String {
    let mut depth = 0usize;
    let outside = name.chars().filter(|&c| {
        depth += usize::from(c == '<');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(c == '>'));
        is_outside
    });
    let outside = String::from_iter(outside);
    outside.rsplit("::").next().and_then(|last| last.split('@').next()).unwrap_or_default().into()
}
