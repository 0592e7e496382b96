//! Spells a symbol as `perf report` does: without parameters, return type or hash.

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, Symbol};

/// Back-references let a short symbol stand for a name of any length.
const LONGEST_NAME: usize = 16 << 10;

/// What compilers append to the parts and specialised copies of a function.
const COPY_MARKS: [&str; 7] = ["cold", "part", "isra", "constprop", "llvm", "__uniq", "localalias"];

pub(super) fn demangle(symbol: &[u8]) -> String {
    let symbol = String::from_utf8_lossy(symbol);
    let symbol = without_copy_marks(&symbol);
    let unversioned = symbol.split('@').next().unwrap_or(symbol);
    rust(unversioned).or_else(|| cpp(unversioned)).unwrap_or_else(|| symbol.into())
}

fn without_copy_marks(mut symbol: &str) -> &str {
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    loop {
        let numbered = symbol.rsplit_once('.').filter(|(_, last)| is_number(last));
        match numbered.map_or(symbol, |(rest, _)| rest).rsplit_once('.') {
            // Go's `pkg.part` is a function of its own.
            Some((rest, mark))
                if COPY_MARKS.contains(&mark)
                    && (numbered.is_some() || matches!(mark, "cold" | "localalias")) =>
            {
                symbol = rest;
            }
            _ => return symbol,
        }
    }
}

fn rust(symbol: &str) -> Option<String> {
    // The crate also takes symbols without the underscore, which in ELF are plain C.
    let parsed = rustc_demangle::try_demangle(symbol).ok().filter(|_| symbol.starts_with('_'))?;
    let mut name = Bounded::default();
    write!(name, "{parsed:#}").ok().map(|()| name.0)
}

fn cpp(symbol: &str) -> Option<String> {
    // cpp_demangle adds one to a template parameter's index, and for the largest a debug build panics.
    if symbol.contains("T9223372036854775807") {
        return None;
    }
    // The crate also takes bare types, and would call a function `f` "float".
    let mangled = symbol.split('.').next().filter(|_| symbol.starts_with("_Z"))?;
    let (mut name, options) = (Bounded::default(), DemangleOptions::new().no_params());
    Symbol::new(mangled).ok()?.structured_demangle(&mut name, &options.no_return_type()).ok()?;
    // What qualifies `this` belongs with the parameters.
    let bare = [" &&", " &"].iter().find_map(|qualifier| name.0.strip_suffix(qualifier));
    Some(bare.unwrap_or(&name.0).into())
}

#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn symbols_are_spelled_as_functions() {
        for (symbol, name) in [
            ("f", "f"),
            ("ZN1aE", "ZN1aE"),
            ("_Zbroken", "_Zbroken"),
            ("_Z1fT9223372036854775807", "_Z1fT9223372036854775807"),
            ("parse.part.0.cold", "parse"),
            ("merge_at.lto_priv.0", "merge_at.lto_priv.0"),
            ("multipart.part", "multipart.part"),
            ("hypot@@GLIBC_2.35", "hypot@@GLIBC_2.35"),
            ("_ZN3app9sort_manyIiEEvi.isra.0", "app::sort_many<int>"),
            ("_ZN3app5TableclEi@@APP_1", "app::Table::operator()"),
            ("_ZNKR3app5Table5cloneEv", "app::Table::clone"),
            ("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work"),
            ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"),
            ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
        ] {
            assert_eq!(super::demangle(symbol.as_bytes()), name);
        }
    }
}
