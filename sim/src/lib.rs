//! The cycle-accurate model of the switch, and the hosts and links around it.

pub mod capture;
pub mod engine;
pub mod frame;
pub mod model;
