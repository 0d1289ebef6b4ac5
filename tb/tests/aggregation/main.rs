//! The aggregation engine, in the model and the Verilog.
//!
//! The captures are of two Linux Soft-RoCE workers and a software peer, recorded for this project: a job without loss,
//! one that loses contributions, and one that loses results.

#[path = "../common/bench.rs"]
mod bench;
mod lab;
mod lockstep;
mod messages;
mod outside;
mod recovery;
mod refusals;
mod sharing;
