//! JSON as trace producers write it: huge, often cut off, and not always valid.
//!
//! [`document`] walks the outer levels and cuts large arrays into runs, without parsing them. A
//! [`Parser`] then reads a run, in any worker. [`rows`] does both for arrays of objects, of which a
//! malformed one must cost only itself.

pub(crate) mod document;
mod numbers;
mod parser;
pub(crate) mod rows;
mod strings;
mod structure;
mod values;

pub(crate) use numbers::{MICROS, SECONDS, scaled};
pub(crate) use parser::{Fault, Parsed, Parser};
pub(crate) use strings::unescape;
