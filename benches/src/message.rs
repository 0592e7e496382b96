//! A plain encoder of protocol buffers, which shares nothing with the writers that it helps to check.

/// The fields of a message, in the order in which they were added.
#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    /// A message of integer fields, as pairs of a field's number and its value.
    pub fn of(fields: &[(u64, u64)]) -> Self {
        let mut message = Self::default();
        fields.iter().for_each(|&(field, value)| _ = message.number(field, value));
        message
    }

    /// Adds an integer.
    pub fn number(&mut self, field: u64, value: u64) -> &mut Self {
        self.varint(field << 3).varint(value)
    }

    /// Adds a string or a message.
    pub fn bytes(&mut self, field: u64, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.varint(field << 3 | 2).varint(bytes.len() as u64).0.extend_from_slice(bytes);
        self
    }

    /// Adds a packed list of integers.
    pub fn packed(&mut self, field: u64, values: impl IntoIterator<Item = u64>) -> &mut Self {
        let mut list = Self::default();
        values.into_iter().for_each(|value| _ = list.varint(value));
        self.bytes(field, list)
    }

    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
