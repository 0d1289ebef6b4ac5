//! The switch in rust-hdl.

pub mod parser;
