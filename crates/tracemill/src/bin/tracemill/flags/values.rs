//! Parsers for the values of options.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use tracemill::{Resources, Shard};

use super::selection;

pub fn one_of<T: Clone + Send + Sync + 'static>(
    all: &[T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> + use<T> {
    let all = all.to_vec();
    PossibleValuesParser::new(all.iter().cloned().map(name)).map(move |chosen| {
        let found = all.iter().find(|&value| name(value.clone()) == chosen);
        found.expect("clap has checked the name").clone()
    })
}

pub fn size(text: &str) -> Result<u64, String> {
    let size = parse_size::Config::new().with_binary().parse_size(text);
    size.map_err(|error| format!("{error}; write a size such as 512M or 2G"))
}

pub fn memory(text: &str) -> Result<usize, String> {
    match size(text)?.try_into().unwrap_or(usize::MAX) {
        size @ Resources::LEAST_MEMORY.. => Ok(size),
        _ => Err("the least is 64M".into()),
    }
}

pub fn folder(path: PathBuf) -> Result<PathBuf, &'static str> {
    if path.as_os_str() == "-" {
        Err("several files cannot go to standard output; name a folder")
    } else {
        Ok(path)
    }
}

pub fn part_length(text: &str) -> Result<NonZero<u64>, String> {
    NonZero::new(selection::duration(text)?.0 as u64)
        .ok_or_else(|| "it must be longer than zero".into())
}

pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let value = text.trim_suffix('%').parse().ok();
    value
        .filter(|value| (0.0..f64::INFINITY).contains(value))
        .ok_or("write a percentage such as 5 or 2.5")
}

pub fn shard(text: &str) -> Result<Shard, &'static str> {
    let parse = || {
        text.split_once('/').and_then(|(own, all)| Shard::new(own.parse().ok()?, all.parse().ok()?))
    };
    parse().ok_or("write K/N, such as 3/8, with K from 1 to N")
}
