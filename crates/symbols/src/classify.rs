//! What a runtime's name for a piece of its code says: the tier, and the function of the script.

use std::borrow::Cow;

use tracemill_model::Category;

/// What a piece of code has to do with the script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Nothing.
    None,
    /// It is a function's code.
    Regular,
    /// It enters SpiderMonkey's baseline interpreter for a function.
    Stub,
    /// It is that interpreter, running the function of the frame before.
    Interpreter,
}

/// What a name says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JitCode<'a> {
    /// Its tier or purpose.
    pub category: Category,
    /// What it has to do with the script.
    pub role: Role,
    /// The function's name, for a [`Role::Regular`] or [`Role::Stub`].
    pub name: Option<Cow<'a, str>>,
    /// Whether that function is part of the runtime, though written in JavaScript.
    pub is_self_hosted: bool,
}

/// What must follow a rule's prefix, and what that means.
#[derive(Clone, Copy)]
enum Rest {
    /// Anything.
    Opaque,
    /// A function's name.
    Function,
    /// This mark, and then a function's name.
    Marked(&'static str),
    /// `NAME-INDEX`, and this.
    Wasm(&'static str),
    /// Perhaps ` : ` and a function's name, after anything.
    Cache,
    /// See [`Role::Stub`].
    Stub,
    /// Anything. See [`Role::Interpreter`].
    Interpreter,
    /// Nothing, with the same meaning.
    BareInterpreter,
}

/// V8 has had several words for a function's code, and the same marks for its tier after each.
const V8: &[&str] = &["JS:", "Script:", "Eval:", "Function:", "LazyCompile:"];
const V8_WASM: &[&str] = &["JS:", "Function:"];

/// Prefixes, what follows, and the category's name and colour. The first that matches holds.
#[rustfmt::skip]
const RULES: &[(&[&str], Rest, &str, &str)] = &[
    // SpiderMonkey
    (&["BaselineInterpreter"], Rest::BareInterpreter, "BaselineInterpreter", "magenta"),
    (&["BlinterpOp: "], Rest::Interpreter, "BaselineInterpreter", "magenta"),
    (&["BaselineInterpreter: "], Rest::Stub, "BaselineInterpreter", "magenta"),
    (&["Interpreter: "], Rest::Function, "Interpreter", "red"),
    (&["Baseline: "], Rest::Function, "Baseline", "blue"),
    (&["Ion: "], Rest::Function, "Ion", "green"),
    (&["Wasm: "], Rest::Function, "Wasm", "blue"),
    (&["IonIC: "], Rest::Cache, "IonIC", "brown"),
    (&["BaselineIC: "], Rest::Opaque, "BaselineIC", "brown"),
    (&["IC: "], Rest::Opaque, "IC", "brown"),
    (&["Trampoline: ", "WasmTrampoline: ", "VMWrapper: "], Rest::Opaque, "Trampoline", "darkgray"),
    // V8
    (V8, Rest::Marked("~"), "Interpreter", "magenta"),
    (V8, Rest::Marked("^"), "Baseline", "blue"),
    (V8, Rest::Marked("+'"), "Maglev (context specialized)", "green"),
    (V8, Rest::Marked("+"), "Maglev", "green"),
    (V8, Rest::Marked("o+'"), "Maglev (OSR)", "green"),
    (V8, Rest::Marked("o+"), "Maglev (OSR)", "green"),
    (V8, Rest::Marked("*'"), "Turbofan (context specialized)", "green"),
    (V8, Rest::Marked("*"), "Turbofan", "green"),
    (V8, Rest::Marked("o*'"), "Turbofan (OSR)", "green"),
    (V8, Rest::Marked("o*"), "Turbofan (OSR)", "green"),
    (V8, Rest::Marked("?"), "JavaScript", "blue"),
    (V8_WASM, Rest::Wasm("-liftoff"), "Liftoff (wasm)", "blue"),
    (V8_WASM, Rest::Wasm("-turbofan"), "Turbofan (wasm)", "green"),
    (&["InterpretedFunction:"], Rest::Function, "Interpreter", "magenta"),
    (&["LazyCompile:", "Function:", "Eval:"], Rest::Function, "JavaScript", "blue"),
    (&["Builtin:", "Stub:"], Rest::Opaque, "Builtin", "brown"),
    (&["BytecodeHandler:"], Rest::Opaque, "Interpreter", "red"),
    (&["RegExp:", "RegExp.> ", "RegExp.< "], Rest::Opaque, "RegExp", "red"),
    // Python
    (&["py::"], Rest::Function, "Python", "blue"),
    // JavaScriptCore, in its older spelling
    (&["LLInt: "], Rest::Function, "LLInt", "red"),
    (&["Baseline JIT code for "], Rest::Function, "Baseline", "blue"),
    (&["DFG JIT code for DFG: "], Rest::Function, "DFG", "green"),
    (&["FTL B3 code for FTL: "], Rest::Function, "FTL", "green"),
    (&["BaselineThunk: "], Rest::Opaque, "Trampoline", "darkgray"),
    (&["PolymorphicCallStubBaseline: ", "PolymorphicAccessStubBaseline: "], Rest::Function, "Trampoline", "darkgray"),
    // JavaScriptCore today
    (&["JSC-Baseline: "], Rest::Function, "Baseline", "blue"),
    (&["JSC-DFG: "], Rest::Function, "DFG", "magenta"),
    (&["JSC-FTL: "], Rest::Function, "FTL", "green"),
    (&["JSC-WasmOMG: "], Rest::Function, "OMG", "green"),
    (&["JSC-WasmBBQ: "], Rest::Function, "BBQ", "blue"),
    (&["JSC-InlineCache: "], Rest::Opaque, "IC", "brown"),
    (&["JSC-YarrJIT: "], Rest::Opaque, "YarrJIT", "red"),
    (&["JSC-CSSJIT: "], Rest::Opaque, "CSSJIT", "red"),
    (&["JSC-DFGOSREntry: "], Rest::Opaque, "DFGOSREntry", "darkgray"),
    (&["JSC-DFGOSRExit: "], Rest::Opaque, "DFGOSRExit", "darkgray"),
    (&["JSC-FTLOSRExit: "], Rest::Opaque, "FTLOSRExit", "darkgray"),
    (&["JSC-JumpIsland: "], Rest::Opaque, "JumpIsland", "darkgray"),
    (&["JSC-Thunk: "], Rest::Opaque, "Thunk", "darkgray"),
    (&["JSC-LLIntThunk: "], Rest::Opaque, "LLIntThunk", "darkgray"),
    (&["JSC-DFGThunk: "], Rest::Opaque, "DFGThunk", "darkgray"),
    (&["JSC-FTLThunk: "], Rest::Opaque, "FTLThunk", "darkgray"),
    (&["JSC-WasmThunk: "], Rest::Opaque, "WasmThunk", "darkgray"),
    (&["JSC-ExtraCTIThunk: "], Rest::Opaque, "ExtraCTIThunk", "darkgray"),
    (&["JSC-Uncategorized: "], Rest::Opaque, "Uncategorized", "darkgray"),
];

/// For a name that no rule matches.
const OTHER: Category = Category::new("JIT", "purple");

impl Rest {
    fn read(self, rest: &str) -> Option<(Role, Option<Cow<'_, str>>)> {
        let regular = |name| (Role::Regular, Some(name));
        Some(match self {
            Self::Opaque => (Role::None, None),
            Self::Function => regular(rest.into()),
            Self::Marked(mark) => regular(rest.strip_prefix(mark)?.into()),
            Self::Wasm(tier) => {
                let (name, index) = rest.strip_suffix(tier)?.rsplit_once('-')?;
                regular(format!("{name} (WASM:{index})").into())
            }
            Self::Cache => {
                rest.split_once(" : ").map_or((Role::None, None), |(_, name)| regular(name.into()))
            }
            Self::Stub => (Role::Stub, Some(rest.into())),
            Self::BareInterpreter if !rest.is_empty() => return None,
            Self::Interpreter | Self::BareInterpreter => (Role::Interpreter, None),
        })
    }
}

/// Reads a name from a perf map or a jitdump.
pub fn classify(symbol: &str) -> JitCode<'_> {
    let found = RULES.iter().find_map(|&(prefixes, rest, name, colour)| {
        let read = prefixes.iter().find_map(|prefix| rest.read(symbol.strip_prefix(prefix)?))?;
        Some((Category::new(name, colour), read))
    });
    let (category, (role, name)) = found.unwrap_or((OTHER, (Role::None, None)));
    let (name, is_self_hosted) = name.map(tidy).unzip();
    JitCode { category, role, name, is_self_hosted: is_self_hosted == Some(true) }
}

/// The name without JavaScriptCore's `[Call…]` or `[Construct…]`, and whether it is self-hosted.
fn tidy(name: Cow<'_, str>) -> (Cow<'_, str>, bool) {
    if let Some(start) = name.find("[Call").or_else(|| name.find("[Construct"))
        && let Some((_, after)) = name[start..].split_once(']')
    {
        // The script's own functions have their place after it.
        return ([&name[..start], after].concat().into(), after.is_empty());
    }
    let is_self_hosted = name.contains("(self-hosted:")
        || name.ends_with("valueIsFalsey")
        || name.ends_with("valueIsTruthy");
    (name, is_self_hosted)
}
