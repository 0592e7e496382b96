//! One provider's buffer and string table.

use std::io;

use crate::encoder::Encoder;
use crate::workload::clock::TickRate;
use crate::workload::output::Output;

/// A string that a provider has registered, but perhaps not yet written.
#[derive(Clone, Copy)]
pub struct Text(usize);

pub struct Provider {
    pub encoder: Encoder,
    pub rate: TickRate,
    id: u32,
    /// Each text, and its slot once it has one.
    strings: Vec<(String, Option<u16>)>,
    slots_used: u16,
    /// The length of the buffer when it holds only the record that opens a later chunk.
    empty_len: usize,
}

impl Provider {
    pub fn new(id: u32, name: &str, rate: TickRate) -> Self {
        let mut encoder = Encoder::new();
        encoder.provider_info(id, name).initialization(rate.0);
        Self { encoder, rate, id, strings: Vec::new(), slots_used: 0, empty_len: 0 }
    }

    pub fn register(&mut self, text: &str) -> Text {
        self.strings.push((text.to_owned(), None));
        Text(self.strings.len() - 1)
    }

    pub fn text(&self, text: Text) -> &str {
        &self.strings[text.0].0
    }

    /// The text's slot. The first use writes a string record, so call this before starting a record.
    pub fn slot(&mut self, text: Text) -> u16 {
        let (string, slot) = &mut self.strings[text.0];
        *slot.get_or_insert_with(|| {
            self.slots_used += 1;
            self.encoder.string(self.slots_used, string);
            self.slots_used
        })
    }

    pub fn slots<const N: usize>(&mut self, texts: [Text; N]) -> [u16; N] {
        texts.map(|text| self.slot(text))
    }

    pub fn buffered_bytes(&self) -> usize {
        self.encoder.len()
    }

    pub fn write_chunk(&mut self, output: &mut Output) -> io::Result<()> {
        if self.encoder.len() > self.empty_len {
            output.drain(&mut self.encoder)?;
            self.empty_len = self.encoder.provider_section(self.id).len();
        }
        Ok(())
    }
}
