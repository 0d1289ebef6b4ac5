//! What an FPGA engineer takes away: the Verilog with its integration kit, or a bitstream.
//!
//! - [`write_kit`] writes the Verilog, the register map in four forms, the [`c_driver`], a FuseSoC core and a bench.
//!   [`overview()`] and [`stages()`] describe the design in words.
//! - [`Flow`] runs Yosys, nextpnr and ecppack. [`blocks()`] shares the [`Netlist`] out among the design's blocks, and
//!   [`Report`] holds their sizes and the timing, in the design's own names. For a part that cannot be placed, it holds
//!   the [`deepest_paths`].

mod blocks;
mod cells;
mod depth;
mod error;
mod flow;
mod grouping;
mod integration;
mod netlist;
mod overview;
mod report;
mod stages;
mod timing;

pub use blocks::{Block, blocks};
pub use depth::{DeepPath, Depth, deepest_paths};
pub use error::FlowError;
pub use flow::{Flow, NETLIST, PINS, Progress};
pub use integration::{c_driver, write_kit, write_verilog};
pub use netlist::{Cell, Net, Netlist};
pub use overview::{of as overview, ranges};
pub use report::{Report, Unmet};
pub use stages::of as stages;
pub use timing::{ClockResult, CriticalPath, Placed, Step};
