//! The limits of a scenario. One that is past them is refused as it is read.

use std::ops::RangeInclusive;

pub(super) const MAX_HOSTS: usize = 65_536;
pub(super) const MAX_SWITCHES: usize = 8_192;
pub(super) const MAX_PORTS: usize = 64;
pub(super) const MAX_FLOWS: usize = 4_000_000;
/// Routers hold a set of ports for each, and each takes a search of the whole fabric.
pub(super) const MAX_REROUTES: usize = 64;
pub(super) const LINK_RATES_BPS: RangeInclusive<u64> = 10_000_000..=1_600_000_000_000;
pub(super) const FLOW_RATES_BPS: RangeInclusive<u64> = 1_000..=*LINK_RATES_BPS.end();
/// A fabric's nodes run ahead of each other by the delay of its shortest link, so that cannot be zero.
pub(super) const LINK_MILLIMETRES: RangeInclusive<u64> = 100..=100_000_000;
