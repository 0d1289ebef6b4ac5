//! Runs the Verilog, and compares it with the model.
//!
//! - [`verilator`] builds any emitted Verilog into a cached library, and [`verilated`] puts a switch behind the same
//!   pins as the model.
//! - [`lockstep`] runs the two side by side, [`engine`] makes an engine of either or both, and [`waves`] records it.
//! - [`verify`] is the random stimulus. [`packet`] and [`worker_packet`] build frames without the switch's own code.
//! - [`packet_test`] runs a packet test of a P4 program.

pub mod engine;
mod engine_kind;
pub mod lockstep;
pub mod packet;
pub mod packet_test;
pub mod verify;
pub mod verilated;
pub mod verilator;
pub mod waves;
pub mod worker_packet;
