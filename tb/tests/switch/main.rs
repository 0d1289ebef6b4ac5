//! The whole switch, judged from outside. Expected values come from the standards and from what the manual promises,
//! since the model and the Verilog could agree on a mistake.

mod support;
#[path = "../common/tool.rs"]
mod tool;

mod any_design;
mod bad_frames;
mod bridge;
mod buffer;
mod bus;
mod common_blocks;
mod ecn;
mod headroom;
mod ingress_guard;
mod int;
mod latency;
mod levels;
mod line_rate;
mod lockstep;
mod mirror;
mod pause_received;
mod pause_sent;
#[path = "../common/property.rs"]
mod property;
mod rtl;
mod scheduling;
mod telemetry;
mod trim;
mod watchdog;
