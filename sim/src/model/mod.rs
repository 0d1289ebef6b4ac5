//! The cycle-accurate model of the switch.

pub mod parser;
