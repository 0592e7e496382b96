//! The input formats. Each is a module with `recognises` and `read`.

mod fxt;

use std::fmt;

use tracemill_engine::input::Input;
use tracemill_engine::{Collector, Context, Epilogue, Result, Scan, Selection, Trace};
use tracemill_model::Loss;

/// How much of the input a format may look at to recognise itself.
const HEAD: usize = 64 << 10;

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident, $name:literal, $module:ident;)*) => {
        /// A format that can be read.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum InputFormat {
            $($(#[$doc])* $variant,)*
        }

        impl InputFormat {
            /// Every format, in the order in which they are tried.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn recognises(self, head: &[u8]) -> bool {
                match self { $(Self::$variant => $module::recognises(head),)* }
            }
        }

        impl Trace for OpenTrace {
            fn scan<C: Collector>(
                self,
                context: &Context,
                new_collector: impl Fn() -> C + Sync,
                emit: impl FnMut(&mut C::Piece) -> Result<()> + Send,
            ) -> Result<Epilogue> {
                let Self { mut input, format, selection } = self;
                let mut feed = Scan { context, selection: &selection, new_collector, emit };
                let epilogue = match format {
                    $(InputFormat::$variant => $module::read(context, &mut input, &mut feed)?,)*
                };
                if let Some(at) = input.broken_at() {
                    context.count(Loss::BrokenCompression, at);
                }
                Ok(epilogue)
            }
        }
    };
}

formats! {
    /// The Fuchsia trace format.
    Fxt, "fxt", fxt;
}

impl fmt::Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An input whose format is known.
pub struct OpenTrace {
    input: Input,
    format: InputFormat,
    selection: Selection,
}

impl OpenTrace {
    /// Takes `input` as `format`, or else recognises it by its content.
    pub fn new(
        mut input: Input,
        format: Option<InputFormat>,
        selection: Selection,
    ) -> Result<Self> {
        let head = input.peek(HEAD)?;
        let empty = head.is_empty();
        let format = format
            .or_else(|| InputFormat::ALL.iter().copied().find(|format| format.recognises(head)));
        match format {
            Some(format) if !empty => Ok(Self { input, format, selection }),
            _ if input.broken_at().is_some() => Err(input.unusable(
                "the compressed stream is cut off or corrupt before any trace shows in it; copy the file again",
            )),
            _ if empty => Err(input.unusable("it is empty; check that the recording was saved")),
            _ => {
                let known: Vec<_> = InputFormat::ALL.iter().map(|format| format.name()).collect();
                Err(input.unusable(format!(
                    "unknown format: what is at byte 0 starts none of {}. If this is a Fuchsia trace \
                     without its magic record, read it with tracemill's --from fxt",
                    known.join(", ")
                )))
            }
        }
    }

    /// The format.
    pub fn format(&self) -> InputFormat {
        self.format
    }

    /// The input.
    pub fn input(&self) -> &Input {
        &self.input
    }
}
