//! An entry's names and arguments as bytes, the form in which they are sorted and reach workers.

use hashbrown::HashSet;

/// Stands for the key of a value that has none.
pub(super) const NO_KEY: &[u8] = b"text";

/// Text is valid UTF-8 of under 64 KiB.
#[derive(Clone, Copy)]
pub(super) enum Detail<'a> {
    /// A `STRING_NAME`.
    Name(&'a [u8]),
    /// The value of the key `__name`.
    PreferredName(&'a [u8]),
    Pair(&'a [u8], &'a [u8]),
    Number(&'a [u8], i64),
    /// A key that is true.
    Flag(&'a [u8]),
}

impl<'a> Detail<'a> {
    /// Appends a tag, two 16-bit lengths, a key and a value.
    #[inline]
    pub(super) fn put(self, out: &mut Vec<u8>) {
        let mut put = |tag: u8, key: &[u8], value: &[u8]| {
            let [[a, b], [c, d]] = [key, value].map(|text| (text.len() as u16).to_le_bytes());
            out.extend_from_slice(&[tag, a, b, c, d]);
            out.extend_from_slice(key);
            out.extend_from_slice(value);
        };
        match self {
            Self::Name(name) => put(0, b"", name),
            Self::PreferredName(name) => put(1, b"", name),
            Self::Pair(key, value) => put(2, key, value),
            Self::Number(key, value) => put(3, key, &value.to_le_bytes()),
            Self::Flag(key) => put(4, key, b""),
        }
    }

    fn key(self) -> Option<&'a [u8]> {
        match self {
            Self::Name(_) | Self::PreferredName(_) => None,
            Self::Pair(key, _) | Self::Number(key, _) | Self::Flag(key) => Some(key),
        }
    }

    fn with_key(self, key: &'a [u8]) -> Self {
        match self {
            Self::Name(_) | Self::PreferredName(_) => self,
            Self::Pair(_, value) => Self::Pair(key, value),
            Self::Number(_, value) => Self::Number(key, value),
            Self::Flag(_) => Self::Flag(key),
        }
    }
}

/// What [`Detail::put`] wrote, any number of times.
#[derive(Clone, Copy, Default)]
pub(super) struct Details<'a>(pub &'a [u8]);

impl<'a> Iterator for Details<'a> {
    type Item = Detail<'a>;

    #[inline]
    fn next(&mut self) -> Option<Detail<'a>> {
        let (&[tag, a, b, c, d], rest) = self.0.split_first_chunk()?;
        let (key, rest) = rest.split_at(u16::from_le_bytes([a, b]).into());
        let (value, rest) = rest.split_at(u16::from_le_bytes([c, d]).into());
        self.0 = rest;
        Some(match tag {
            0 => Detail::Name(value),
            1 => Detail::PreferredName(value),
            2 => Detail::Pair(key, value),
            3 => Detail::Number(key, i64::from_le_bytes(value.try_into().ok()?)),
            _ => Detail::Flag(key),
        })
    }
}

impl<'a> Details<'a> {
    /// The name that they give. Empty text is no name.
    #[inline]
    pub(super) fn name(self) -> Option<&'a [u8]> {
        let mut plain = None;
        for detail in self {
            match detail {
                Detail::PreferredName(name @ [_, ..]) => return Some(name),
                Detail::Name(name @ [_, ..]) => plain = plain.or(Some(name)),
                _ => {}
            }
        }
        plain
    }

    pub(super) fn pairs(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.filter_map(|detail| match detail {
            Detail::Pair(key, value) => Some((text(key), text(value))),
            _ => None,
        })
    }

    /// Appends these, which are a begin's, and its end's. The begin has the first say on the name,
    /// and a key that both have comes again as `KEY (end)`.
    #[inline]
    pub(super) fn put_with_end(self, end: Self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0);
        if end.0.is_empty() {
            return;
        }
        let (name, keys) = (self.name(), HashSet::<_>::from_iter(self.filter_map(Detail::key)));
        for detail in end {
            match detail.key() {
                Some(key) if keys.contains(key) => {
                    detail.with_key(&[key, b" (end)"].concat()).put(out)
                }
                None if name.is_some() => {}
                _ => detail.put(out),
            }
        }
        if let Some(other) = end.name().filter(|&other| name.is_some_and(|name| name != other)) {
            Detail::Pair(b"name (end)", other).put(out);
        }
    }
}

#[inline]
pub(super) fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("text was made valid when its line was read")
}
