//! Reads the Firefox Profiler's binary container.

use serde_json::Value;

pub const MAGIC: [u8; 8] = [0xdc, 0xdf, b'J', b'S', b'L', b'B', 1, 0];

/// The JSON document that the container stands for.
pub fn unpack(file: &[u8]) -> Value {
    assert_eq!(word(file, 8), 1, "the container's version");
    slab(file, word(file, 16))
}

fn word(file: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize
}

fn slab(file: &[u8], index: usize) -> Value {
    assert!(index < word(file, 12), "there is no slab {index}");
    let [kind, start, len] = [0, 4, 8].map(|field| word(file, 20 + 12 * index + field));
    let bytes = &file[start..][..len];
    match kind {
        4 => numbers(start, bytes, i32::from_le_bytes),
        7 => numbers(start, bytes, f64::from_le_bytes),
        10 => {
            let mut value = serde_json::from_slice(bytes).expect("the slab is valid JSON");
            fill_in(file, &mut value);
            value
        }
        _ => panic!("slab {index} has type {kind}"),
    }
}

fn numbers<const N: usize, T: Into<Value>>(
    start: usize,
    bytes: &[u8],
    of: fn([u8; N]) -> T,
) -> Value {
    assert_eq!((start % N, bytes.len() % N), (0, 0), "a typed array is aligned and whole");
    bytes.as_chunks().0.iter().copied().map(of).collect()
}

/// Replaces references to slabs wherever they stand, as the viewer does.
fn fill_in(file: &[u8], value: &mut Value) {
    match value {
        Value::Object(fields) => match fields.get("$s").and_then(Value::as_u64) {
            Some(index) if fields.len() == 1 => *value = slab(file, index as usize),
            _ => fields.values_mut().for_each(|field| fill_in(file, field)),
        },
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(file, item)),
        _ => {}
    }
}
