//! The hash that a user may give stackprof to keep.

use std::collections::BTreeMap;

use tracemill_model::Loss;

use super::values::{Scalar, Values};
use crate::json::document::Walked;

const MOST_ENTRIES: usize = 256;
/// For a key and its value together.
const MOST_BYTES: usize = 4 << 10;

/// Adds its plain entries to `metadata`, under names that cannot clash with the dump's own.
pub(super) fn read(values: &mut dyn Values, metadata: &mut BTreeMap<String, String>) -> Walked<()> {
    let (at, most, mut dropped) = (values.position(), metadata.len() + MOST_ENTRIES, 0);
    let is_hash = values.entries(&mut |key, values| {
        let value = values.scalar()?;
        match key.shown().zip(value.shown()) {
            Some((key, value))
                if metadata.len() < most && key.len() + value.len() <= MOST_BYTES =>
            {
                let replaced = metadata.insert(format!("metadata.{key}"), value);
                dropped += u64::from(replaced.is_some());
            }
            _ => dropped += u64::from(!matches!(value, Scalar::Nil)),
        }
        Ok(())
    })?;
    values.losses().add_many(Loss::MetadataDropped, dropped + u64::from(!is_hash), at);
    Ok(())
}
