//! The facts that the hardware and the model share. Nothing here says how the switch behaves.
//!
//! # From a file to a design
//!
//! 1. [`source`] reads TOML into serde structs, and keeps the line of every value for errors. [`units`] parses the
//!    quantities.
//! 2. [`design_file`] has the structs of a design file. It merges `extends` and `--set`, fills in the defaults and
//!    compiles the file's own tables, which gives [`settings::Settings`].
//! 3. [`design::Design`] checks the settings and derives the rest. It is what every other crate takes.
//! 4. [`board`] reads a board file, and fits a design to the board.
//!
//! # What a design holds
//!
//! | Module | Holds |
//! |---|---|
//! | [`geometry`] | the sizes of the data path: beats, words, cells and slots |
//! | [`schedule`] | the latency of each step of a frame's way |
//! | [`buffer_plan`] | PFC thresholds, headroom and FIFO depths, for the MACs of [`mac`] |
//! | [`program`] | the table IR: tables, actions, register arrays and hashes, over the fields of [`headers`] |
//! | [`p4`] | a P4 program as such a program |
//! | [`built_in`] | the bridge, VLANs and the router as such a program, with the settings of [`routing`] |
//! | [`int`] | the header of in-band telemetry, which that program writes at egress |
//! | [`registers`], [`counters`] | the register map, which is reached over the [`bus`] |
//! | [`aggregation`], [`reduction`] | the all-reduce engine and its ALU |
//! | [`event_log`], [`feram`] | the formats of log entries and of checkpoints |
//!
//! [`wire`] has the constants of Ethernet, and [`time`] converts exactly between picoseconds, cycles and bytes.

pub mod aggregation;
mod bits;
pub mod board;
pub mod buffer_plan;
pub mod built_in;
pub mod bus;
mod config_error;
pub mod counters;
pub mod design;
pub mod design_file;
pub mod event_log;
pub mod feram;
mod feram_parts;
pub mod geometry;
pub mod headers;
pub mod int;
pub mod mac;
pub mod p4;
pub mod program;
pub mod reduction;
pub mod registers;
pub mod routing;
pub mod schedule;
pub mod settings;
pub mod source;
pub mod time;
pub mod units;
pub mod wire;
