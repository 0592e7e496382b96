//! Records that set the context for others: providers, tick rates and tables.

use super::{Encoder, RecordType, field};

impl Encoder {
    /// The record that opens every trace.
    pub fn magic(&mut self) -> &mut Self {
        self.metadata(4, field(24, 55, 0x1654_7846_u32)).seal()
    }

    /// Names a provider, empties its tables and selects it.
    pub fn provider_info(&mut self, id: u32, name: impl AsRef<[u8]>) -> &mut Self {
        let name = name.as_ref();
        self.metadata(1, field(20, 51, id) | field(52, 59, name.len() as u64)).padded(name).seal()
    }

    /// Selects the provider of the records that follow.
    pub fn provider_section(&mut self, id: u32) -> &mut Self {
        self.metadata(2, field(20, 51, id)).seal()
    }

    /// Reports on a provider without selecting it. Event 0 says that its buffer filled.
    pub fn provider_event(&mut self, id: u32, event: u8) -> &mut Self {
        self.metadata(3, field(20, 51, id) | field(52, 55, event)).seal()
    }

    /// Sets the selected provider's tick rate.
    pub fn initialization(&mut self, ticks_per_second: u64) -> &mut Self {
        self.header(RecordType::Initialization, 0).word(ticks_per_second).seal()
    }

    /// Fills a slot of the string table.
    pub fn string(&mut self, index: u16, text: impl AsRef<[u8]>) -> &mut Self {
        let text = text.as_ref();
        let fields = field(16, 30, index) | field(32, 46, text.len() as u64);
        self.header(RecordType::String, fields).padded(text).seal()
    }

    /// Fills a slot of the thread table.
    pub fn thread(&mut self, index: u8, pid: u64, tid: u64) -> &mut Self {
        self.header(RecordType::Thread, field(16, 23, index)).word(pid).word(tid).seal()
    }

    fn metadata(&mut self, subtype: u8, fields: u64) -> &mut Self {
        self.header(RecordType::Metadata, field(16, 19, subtype) | fields)
    }
}
