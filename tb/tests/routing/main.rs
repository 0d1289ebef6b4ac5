//! The built-in router and VLANs, and the driver that changes their tables.

mod balancing;
mod bench;
mod changes;
mod forwarding;
mod frames;
mod vlans;
