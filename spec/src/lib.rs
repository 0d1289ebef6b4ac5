//! The facts that the hardware and the model share: design files, sizes and latencies, the register map, table
//! programs and wire formats. Nothing here says how the switch behaves.

pub mod headers;
pub mod settings;
pub mod source;
pub mod time;
pub mod units;
pub mod wire;
