//! The front end for P4-16: from a v1model program and its table entries to a [`Pipeline`].
//!
//! 1. `syntax` runs the preprocessor and parses the result.
//! 2. `eval` runs the program once, symbolically: every call is inlined, every loop unrolled, both sides of every branch
//!    are taken, and each value is a wire of a dataflow graph. Types are checked on the way. The parser becomes
//!    multiplexers on the frame's first bytes, and the deparser the difference between the frame and what is emitted.
//! 3. [`entries`] adds table entries, multicast groups, clone sessions and meter rates, from the commands of
//!    `simple_switch_CLI` or from a runtime file of the P4 tutorials.
//!
//! [`stf`] reads the packet tests of p4c. The crate opens no file itself: see [`Sources`].

pub mod entries;
mod error;
mod eval;
mod pipeline;
mod sources;
pub mod stf;
mod syntax;

pub use error::{Error, Help};
pub use pipeline::{
    Action, Entry, FRAME_BYTES, Key, MatchKind, Pattern, Phase, Pipeline, Register, Source, Table, Target, Update,
};
pub use sources::{Sources, Span};

/// The stack that [`compile`] needs for the deepest program within the limits.
pub const STACK_BYTES: usize = 256 << 20;

/// Compiles the program that `sources` has as `file`.
pub fn compile(sources: &mut Sources, file: usize, target: &Target) -> Result<Pipeline, Error> {
    eval::run(&syntax::parse(sources, file)?, target, Span::start_of(file))
}
