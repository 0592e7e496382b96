//! Names the recorded addresses of one module.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use object::{Object, ObjectSymbol};
use tracemill_model::{CodeAddress, Library, Loss, NamedFrame};

use super::binary::Binary;
use super::demangle::demangle;
use super::dwarf::{self, DebugInfo};
use super::functions::{Functions, Sighting};
use super::kernel::{self, Kallsyms, KernelPart};
use super::layout::Layout;
use super::plt::Plt;
use super::search::Binaries;
use super::sections::Sections;
use super::symbol_table::SymbolTable;

/// An address that has a name.
#[derive(Debug)]
pub struct NamedAddress {
    /// As it was asked for.
    pub recorded: CodeAddress,
    /// The binary's own address for it.
    pub own: u64,
    /// The function, and then each call that was inlined there.
    pub frames: Vec<NamedFrame>,
}

/// What is known about a module's addresses.
#[derive(Debug, Default)]
pub struct Lookup {
    /// Those that have names.
    pub named: Vec<NamedAddress>,
    /// Why others have none, or why the names are in doubt.
    pub losses: Vec<Loss>,
}

/// The files of one build. Often they are all the same one.
#[derive(Default)]
struct Files {
    code: Option<Binary>,
    symtab: Option<Binary>,
    dwarf: Option<Binary>,
}

impl Files {
    fn gather(candidates: impl Iterator<Item = Binary>) -> Self {
        let mut files = Self::default();
        for binary in candidates {
            let Self { code, symtab, dwarf } = &mut files;
            let mut roles =
                [(code, binary.has_code), (symtab, binary.has_symtab), (dwarf, binary.has_dwarf)];
            for (role, _) in roles.iter_mut().filter(|(_, fits)| *fits) {
                role.get_or_insert_with(|| binary.clone());
            }
            if roles.iter().all(|(role, _)| role.is_some()) {
                break;
            }
        }
        files
    }

    fn any(&self) -> Option<&Binary> {
        self.code.as_ref().or(self.symtab.as_ref()).or(self.dwarf.as_ref())
    }
}

impl Binaries {
    /// Looks `addresses` up in the files of `library`. Nothing of those stays in memory.
    pub fn look_up(&self, library: &Library, addresses: &BTreeSet<CodeAddress>) -> Lookup {
        if library.is_replaced() {
            return Lookup { losses: vec![Loss::ReplacedBinary], ..Lookup::default() };
        }
        let (mut lookup, part) = (Lookup::default(), KernelPart::of(library));
        let renamed = part.as_ref().map(|part| Library {
            name: part.file_name(library).into(),
            build_id: library.build_id.clone(),
        });
        let library = renamed.as_ref().unwrap_or(library);
        let files = self.files(library);
        if files.symtab.is_none()
            && let Some(part) = part.as_ref().filter(|_| !library.build_id.is_empty())
            && let Some(list) = Kallsyms::find(self, part, &library.build_id)
        {
            let mut sources = Sources { symbols: list.symbols(), ..Sources::default() };
            lookup.named = sources.name(addresses, Some);
        } else if files.any().is_some() {
            lookup.losses.extend(library.build_id.is_empty().then_some(Loss::UnverifiedBinary));
            self.look_in(&files, part == Some(KernelPart::Image), addresses, &mut lookup);
        } else {
            lookup.losses.push(match (self.namesakes(library).next(), part) {
                (Some(_), _) => Loss::WrongBinary,
                (None, Some(_)) if library.build_id.is_empty() => Loss::UnidentifiedKernel,
                (None, Some(_)) => Loss::MissingKernelSymbols,
                (None, None) => Loss::MissingBinary,
            });
            return lookup;
        }
        lookup.losses.extend((lookup.named.len() < addresses.len()).then_some(Loss::MissingSymbol));
        lookup
    }

    fn files(&self, library: &Library) -> Files {
        if !library.build_id.is_empty() {
            return Files::gather(self.builds(library, &library.build_id));
        }
        // The file that is taken on trust may itself have a build id, which leads to its debug file.
        let trusted = self.code(library).or_else(|| self.namesakes(library).next());
        let id = trusted.as_ref().map(|binary| binary.build_id.clone()).filter(|id| !id.is_empty());
        Files::gather(trusted.into_iter().chain(id.iter().flat_map(|id| self.builds(library, id))))
    }

    fn look_in(
        &self,
        files: &Files,
        is_kernel: bool,
        addresses: &BTreeSet<CodeAddress>,
        lookup: &mut Lookup,
    ) {
        let with_symbols = files.symtab.as_ref().or(files.any()).and_then(Binary::elf);
        let with_dwarf = files.dwarf.as_ref().and_then(Binary::elf);
        let link = with_dwarf.as_ref().and_then(|elf| elf.gnu_debugaltlink().ok()?);
        let shared_file = link.and_then(|(path, id)| {
            let name = String::from_utf8_lossy(path).into();
            self.builds(&Library { name, build_id: id.into() }, id).next()
        });
        let sections = with_dwarf.as_ref().and_then(Sections::of);
        let shared = shared_file.as_ref().and_then(|file| Sections::of(&file.elf()?));
        let dwarf = sections.as_ref().map(|sections| dwarf::join(sections, shared.as_ref()));
        let mut sources = Sources {
            symbols: with_symbols.as_ref().map(SymbolTable::of).unwrap_or_default(),
            plt: files.code.as_ref().and_then(|code| Plt::of(code.elf()?)),
            debug_info: dwarf.as_ref().and_then(DebugInfo::new),
            ..Sources::default()
        };
        let layout = match is_kernel {
            true => with_symbols
                .and_then(|elf| Some(Layout::from(elf.symbol_by_name(kernel::ORIGIN)?.address()))),
            false => files.any().and_then(Layout::of),
        };
        lookup.named = sources.name(addresses, |address| match address {
            CodeAddress { is_file_offset: false, .. } if !is_kernel => Some(address),
            _ => Some(CodeAddress { value: layout.as_ref()?.address(address.value)?, ..address }),
        });
        let is_broken = sources.met_damage
            || files.dwarf.is_some() != sources.debug_info.is_some()
            || link.is_some() != shared.is_some();
        lookup.losses.extend(is_broken.then_some(Loss::BrokenDebugInfo));
    }
}

/// All that can name an address of one module.
#[derive(Default)]
struct Sources<'a> {
    symbols: SymbolTable<'a>,
    plt: Option<Plt<'a>>,
    debug_info: Option<DebugInfo<'a>>,
    /// By the symbol's start.
    demangled: HashMap<u64, Arc<str>>,
    met_damage: bool,
}

impl Sources<'_> {
    fn name(
        &mut self,
        addresses: &BTreeSet<CodeAddress>,
        to_own: impl Fn(CodeAddress) -> Option<CodeAddress>,
    ) -> Vec<NamedAddress> {
        let sightings = Vec::from_iter(addresses.iter().filter_map(|&recorded| {
            // A call can be the last instruction of its line, its function or even its segment.
            let back = u64::from(recorded.is_return);
            let at = to_own(CodeAddress { value: recorded.value.checked_sub(back)?, ..recorded })?;
            // addr2line adds one to the address.
            at.value.checked_add(1)?;
            Some((recorded, at.value + back, self.sight(at.value)))
        }));
        let functions = Functions::of(sightings.iter().map(|(_, _, sighting)| sighting));
        let named = sightings.into_iter().map(|(recorded, own, sighting)| NamedAddress {
            recorded,
            own,
            frames: functions.frames(&sighting),
        });
        named.filter(|named| !named.frames.is_empty()).collect()
    }

    fn sight(&mut self, address: u64) -> Sighting {
        if let Some(stub) = self.plt.as_ref().and_then(|plt| plt.name(address, &self.symbols)) {
            return Sighting { symbol: Some(stub.into()), calls: Vec::new() };
        }
        let symbol = self.symbols.covering(address).map(|symbol| {
            let name = self.demangled.entry(symbol.start);
            name.or_insert_with(|| demangle(symbol.name).into()).clone()
        });
        let calls = self.debug_info.as_mut().map_or(Some(Vec::new()), |info| info.calls(address));
        self.met_damage |= calls.is_none();
        Sighting { symbol, calls: calls.unwrap_or_default() }
    }
}
