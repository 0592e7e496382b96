//! Guards for files that come from elsewhere, be they traces or symbols.

pub mod expansion;
pub mod lost_pages;
