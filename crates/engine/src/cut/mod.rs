//! Selects from traces, merges them and cuts them into parts, for every format.
//!
//! Each input is read into a [`Store`](store::Store): its selected records, with begins and ends
//! paired, in time order. A [`Timeline`] joins the stores, and any [`Part`] of it plays as a trace
//! of its own, with what crosses its edges clipped.

mod binding;
mod edges;
mod entry;
mod flows;
mod keeper;
mod paired;
mod part;
mod pass;
mod payloads;
mod placement;
mod playing;
mod scheduling;
mod script;
mod store;
mod strand;
mod sweep;
mod timeline;

pub use part::Part;
pub use timeline::{Cursor, Inputs, Spills, Timeline};
