//! The cycle-accurate model of one switch. It is written apart from the hardware, and shares only `roce_spec` with it.
//!
//! A switch can be driven at two levels, and the Verilog offers the same two:
//!
//! - [`engine::Engine`] is transaction-level: whole [`frame`]s and register accesses, each with a time. [`Model`]
//!   implements it, and works only in the cycles in which a frame takes a step.
//! - [`pins::Pins`] is pin-level: every port of the top module in every cycle. [`PinModel`] implements it, and
//!   [`pin_engine`] makes an engine of any such switch, with the MAC timing of [`pacing`].
//!
//! Beside them are the blocks that work on bytes alone ([`parser`], [`rewriter`], [`reduction`]), the builder of
//! [`packet`]s, the [`feram`] chip on the switch's SPI pins, and the [`journey`] of one frame through the pipeline.

pub mod engine;
pub mod feram;
pub mod frame;
pub mod journey;
pub mod pacing;
pub mod packet;
pub mod parser;
pub mod pin_engine;
pub mod pins;
pub mod prefetch;
pub mod reduction;
pub mod rewriter;
mod switch;

pub use switch::{Classifier, Model, Models, PinModel};
