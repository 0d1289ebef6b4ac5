//! Dataflow graphs of bit vectors: what a program computes for one frame, without statements or branches.
//!
//! A [`Graph`] makes equal operations one node, folds constants, and knows the range of every value, so that each
//! operation is only as wide as it must be. Its nodes are the few [`Op`]s that the pipeline has. Everything else is
//! built from those, in steps short enough for one clock cycle:
//!
//! | Module | Builds |
//! |---|---|
//! | `wiring` | slices and concatenations, of any width |
//! | `logic` | bitwise operators, equality and multiplexers, of any width |
//! | `arithmetic` | sums, comparisons, products, quotients and shifts, of up to 128 bits |
//! | `checksums` | CRCs, the Internet checksum and a random number generator |
//!
//! A [`Deparser`] says how the values change a frame on its way out.

mod arithmetic;
mod checksums;
mod deparser;
mod facts;
mod graph;
mod logic;
mod operator;
#[cfg(test)]
mod tests;
mod wiring;

pub use checksums::{CRC16, CRC32, Crc};
pub use deparser::{ChecksumPatch, Deparser, Patch, Shift};
pub use facts::{ones, prefix_mask};
pub use graph::{Graph, MAX_BITS, Op, Wire};
pub use operator::Operator;
