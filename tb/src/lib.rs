//! The Verilator engine and lockstep comparison.

pub mod tools;
pub mod verilator;
