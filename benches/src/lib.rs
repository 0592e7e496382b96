//! Inputs for tracemill's tests and benchmarks.
//!
//! [`encoder`] builds small FXT traces record by record. [`generate`] streams a trace of any size,
//! an FXT [`Shape`] or another [`Format`], and returns the [`Truth`] about it. Neither shares code
//! with the readers, so a mistake there cannot cancel itself out here.
//!
//! ```
//! use tracemill_bench::{Shape, generate};
//!
//! let mut trace = Vec::new();
//! let truth = generate(Shape::Calls.with_threads(1), 7, 100_000, &mut trace)?;
//! assert_eq!(truth.threads.len(), 1);
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

mod message;
pub mod truth;
mod workload;

pub use message::Message;
pub use tracemill_fxt as encoder;
pub use truth::Truth;
pub use workload::{Format, Kind, Shape, Workload, generate};
