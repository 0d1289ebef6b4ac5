//! PFC and 802.3x pause in both directions, and the watchdog that ends a storm.

pub(crate) mod pause_generator;
pub(crate) mod pause_receiver;
mod pause_timer;
pub(crate) mod watchdog;
