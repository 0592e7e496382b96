//! Objects and arrays among arguments, as annotations within annotations.
//!
//! Perfetto would take their JSON as it is, but decodes no escapes there, and loses nulls and large integers.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use tracemill_engine::Buffer;
use tracemill_model::Value;

use super::annotations::{Texts, put_value};
use super::schema::annotation;
use crate::protobuf::Protobuf;

/// What lies deeper stays JSON text. That also bounds the recursion.
const DEEPEST: usize = 24;

/// Takes a value off the front of `json`, which is as [`Value::Json`] describes it.
pub(super) fn put(out: &mut Buffer, json: &mut &str, depth: usize, texts: &mut Texts) {
    match json.as_bytes() {
        // Perfetto would show nothing of an empty one.
        [opening @ (b'{' | b'['), next, ..] if depth < DEEPEST && !matches!(next, b'}' | b']') => {
            let is_object = *opening == b'{';
            while matches!(take(json, 1), "{" | "[" | ",") {
                let entry =
                    out.open(if is_object { annotation::ENTRIES } else { annotation::ITEMS });
                if is_object {
                    out.bytes(annotation::NAME, &*take_string(json));
                    take(json, 1);
                }
                put(out, json, depth + 1, texts);
                out.close(entry);
            }
        }
        [b'{' | b'[', ..] => {
            let mut values = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
            let len =
                if let Some(Ok(_)) = values.next() { values.byte_offset() } else { json.len() };
            put_value(out, Value::Text(take(json, len).into()), texts);
        }
        [b'"', ..] => put_value(out, Value::Text((*take_string(json)).into()), texts),
        bytes => {
            let len = bytes.iter().position(|byte| matches!(byte, b',' | b'}' | b']'));
            put_value(out, scalar(take(json, len.unwrap_or(bytes.len()))), texts);
        }
    }
}

fn take<'a>(json: &mut &'a str, len: usize) -> &'a str {
    let taken;
    (taken, *json) = json.split_at_checked(len).unwrap_or((json, ""));
    taken
}

fn take_string<'a>(json: &mut &'a str) -> Cow<'a, str> {
    let (bytes, mut end, mut has_escapes) = (json.as_bytes(), 1, false);
    while let Some(next) = bytes.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        end += next + 1;
        if bytes[end - 1] == b'"' {
            break;
        }
        (end, has_escapes) = (end + 1, true);
    }
    let quoted = take(json, end);
    let decoded = has_escapes.then(|| serde_json::from_str::<String>(quoted).ok()).flatten();
    decoded.map_or(quoted.trim_matches('"').into(), Cow::Owned)
}

fn scalar(word: &str) -> Value<'_> {
    match word {
        "true" | "false" => Value::Bool(word == "true"),
        _ if let Ok(value) = word.parse() => Value::Int(value),
        _ if word.contains(['.', 'e', 'E'])
            && let Ok(value) = word.parse() =>
        {
            Value::Float(value)
        }
        // A null, or an integer of over 63 bits.
        _ => Value::Text(word.into()),
    }
}
