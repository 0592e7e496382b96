//! The FXT files that other projects wrote.

use std::fs;

use crate::shared;

pub fn read(name: &str) -> Vec<u8> {
    fs::read(shared(&format!("corpus/fxt/{name}"))).unwrap()
}

/// The name, less `.fxt`, of each trace that has its magic record.
pub fn names() -> Vec<String> {
    let files = fs::read_dir(shared("corpus/fxt")).unwrap();
    let files = files.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> =
        files.filter_map(|file| file.strip_suffix(".fxt").map(Into::into)).collect();
    names.retain(|name| name != "fuchsia-no-magic");
    names.sort();
    assert!(names.len() >= 8, "the corpus has shrunk to {names:?}");
    names
}
