//! The cycle-accurate model of the switch, and the hosts and links around it.

pub mod capture;
pub mod driver;
pub mod engine;
pub mod frame;
pub mod model;
pub mod pacing;
pub mod pin_engine;
pub mod pins;
pub mod statistics;
