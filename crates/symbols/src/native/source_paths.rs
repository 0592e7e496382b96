//! One spelling, and one copy, of each source file's path.

use std::collections::HashMap;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct SourcePaths(HashMap<Box<str>, Arc<str>>);

impl SourcePaths {
    pub(super) fn get(&mut self, path: &str) -> Arc<str> {
        if let Some(known) = self.0.get(path) {
            return known.clone();
        }
        self.0.entry(path.into()).or_insert(without_dots(path).into()).clone()
    }
}

/// Units in different folders reach one header by different ways.
fn without_dots(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
