//! The nodes of a profile. Each is a sampled stack, and is written before its first use.

use tracemill_engine::Buffer;
use tracemill_engine::stacks::{Function, FunctionKind, Gathered, StackId, StackTable, Symbols};

use crate::json::{JS_EXACT, Numbers, Strings, longest};

/// The empty stack is node 1, as chrome://tracing demands of the root.
pub(super) fn node_id(stack: StackId) -> u64 {
    u64::from(stack.0) + 1
}

pub(super) const ROOT: &str =
    r#"{"id":1,"callFrame":{"functionName":"(root)","scriptId":0,"codeType":"other"}}"#;

/// The number of a profile, from 1.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct ProfileId(pub u32);

pub(super) struct Nodes<'g> {
    stacks: &'g StackTable,
    symbols: &'g Symbols,
    /// By stack, the last profile that was given it.
    given: Vec<ProfileId>,
    /// By function. Each is rendered on first use.
    call_frames: Vec<Box<[u8]>>,
    scratch: Buffer,
}

impl<'g> Nodes<'g> {
    pub(super) fn new(gathered: &'g Gathered<'_>) -> Self {
        let (stacks, symbols) = (gathered.sampled(), &gathered.symbols);
        Self {
            stacks,
            symbols,
            given: vec![ProfileId::default(); stacks.ids().len() + 1],
            call_frames: vec![Box::default(); symbols.functions.len()],
            scratch: Buffer::default(),
        }
    }

    /// Lists the nodes that `profile` lacks for `sampled`, parents first, and takes them as given.
    pub(super) fn missing(&mut self, profile: ProfileId, sampled: &[StackId]) -> Vec<StackId> {
        let mut missing = Vec::new();
        self.given[StackId::EMPTY.index()] = profile;
        for &leaf in sampled {
            let (start, mut stack) = (missing.len(), leaf);
            while self.given[stack.index()] != profile {
                self.given[stack.index()] = profile;
                missing.push(stack);
                stack = self.stacks.parent(stack);
            }
            missing[start..].reverse();
        }
        missing
    }

    pub(super) fn put(&mut self, stack: StackId, text: &mut Buffer) {
        let function = self.symbols.function_of(self.stacks.frame(stack));
        let call_frame = &mut self.call_frames[function.0 as usize];
        if call_frame.is_empty() {
            self.scratch.truncate(0);
            put_call_frame(self.symbols.function(function), self.symbols, &mut self.scratch);
            *call_frame = self.scratch[..].into();
        }
        let mut room = text.room(64 + call_frame.len());
        room.put(r#"{"id":"#);
        room.put_uint(node_id(stack));
        room.put(r#","parent":"#);
        room.put_uint(node_id(self.stacks.parent(stack)));
        room.put(call_frame);
        room.put("}");
    }
}

/// Like V8, this leaves out what is not known.
fn put_call_frame(function: &Function, symbols: &Symbols, text: &mut Buffer) {
    let name = if &*function.name == Function::ANONYMOUS { "" } else { &function.name };
    let file = function.file.map(|file| &*symbols.files[file as usize]);
    let mut room = text.room(256 + longest(name.into()) + longest(file.unwrap_or("").into()));
    room.put(r#","callFrame":{"functionName":""#);
    room.put_text(name.into());
    if let Some(file) = file {
        room.put(r#"","url":""#);
        room.put_text(file.into());
    }
    // Two builds of one library have functions of the same name.
    let script = function.library.map_or(function.identity, |library| u64::from(library) + 1);
    let quote = if script > JS_EXACT { "\"" } else { "" };
    room.put(r#"","scriptId":"#);
    room.put(quote);
    room.put_uint(script);
    room.put(quote);
    for (key, place) in
        [(r#","lineNumber":"#, function.line), (r#","columnNumber":"#, function.column)]
    {
        if let Some(place) = place {
            room.put(key);
            room.put_int(i64::from(place) - 1);
        }
    }
    room.put(match function.kind {
        FunctionKind::JavaScript => r#","codeType":"JS"}"#,
        _ => r#","codeType":"other"}"#,
    });
}
