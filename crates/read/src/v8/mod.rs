//! V8's CPU profiles, alone or inside a Chrome trace.
//!
//! Nodes, samples and times are separate lists, in any order and in any number of pieces. So workers
//! set them aside as they come. When the input has ended, the nodes are linked into one table of
//! stacks, and a second round gives the samples.

mod columns;
mod frames;
mod link;
mod nodes;
mod profiles;
mod recordings;
mod replay;

pub(crate) use columns::{Column, Place};
pub(crate) use nodes::{NODE_ROWS, NodeList};
pub(crate) use profiles::{Collector, Declaration, ProfileKey, Profiles};
