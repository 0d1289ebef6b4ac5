//! The limits of a scenario. One that is past them is refused as it is read.

use roce_net::host::settings::Amount;
use roce_net::scenario::Scenario;
pub(super) use roce_spec::geometry::MAX_PORTS;
use roce_spec::time::{LineRate, Picos, SECOND};
use std::ops::RangeInclusive;

/// The longest time that a scenario can name. It keeps every sum of a few times far from overflowing.
pub const MAX_TIME: Picos = 3_600 * SECOND;
pub(super) const MAX_HOSTS: usize = 65_536;
pub(super) const MAX_SWITCHES: usize = 8_192;
pub(super) const MAX_FLOWS: usize = 4_000_000;
/// Routers hold a set of ports for each, and each takes a search of the whole fabric.
pub(super) const MAX_REROUTES: usize = 64;
pub(super) const FLOW_BYTES: RangeInclusive<u64> = 1..=1 << 50;
pub(super) const MAX_MESSAGE_BYTES: u64 = 1 << 30;
pub(super) const LINK_RATES_BPS: RangeInclusive<u64> = 10_000_000..=1_600_000_000_000;
pub(super) const FLOW_RATES_BPS: RangeInclusive<u64> = 1_000..=*LINK_RATES_BPS.end();
/// A fabric's nodes run ahead of each other by the delay of its shortest link, so that cannot be zero.
pub(super) const LINK_MILLIMETRES: RangeInclusive<u64> = 100..=100_000_000;
/// Of data, counted once each. They take hours.
const MAX_PACKETS: u64 = 10_000_000_000;

/// Refuses flows that would send too many packets before the time limit. The error is a reason and its help.
pub(super) fn check_packets(scenario: &Scenario) -> Result<(), (String, &'static str)> {
    let mut asked = vec![(0_u64, u64::MAX); scenario.hosts.len()];
    let bytes_in = |host: usize, time| {
        LineRate::from_bps(scenario.links[scenario.hosts[host].wire.link()].rate_bps).bytes_in(time)
    };
    for flow in &scenario.flows {
        let transfer = &flow.transfer;
        let bytes = match transfer.amount {
            Amount::Bytes(bytes) => bytes,
            Amount::Until(end) => bytes_in(flow.source, end - transfer.start),
        };
        let payload_bytes = u64::from(transfer.packet_bytes.min(transfer.message_bytes));
        let (packets, least_frame_bytes) = &mut asked[flow.source];
        *packets = packets.saturating_add(bytes.div_ceil(payload_bytes));
        *least_frame_bytes = (*least_frame_bytes).min(transfer.longest_frame_bytes().into());
    }
    let sent = |(host, (packets, frame_bytes)): (usize, (u64, u64))| {
        packets.min(bytes_in(host, scenario.time_limit) / frame_bytes)
    };
    match asked.into_iter().enumerate().map(sent).fold(0, u64::saturating_add) {
        0..=MAX_PACKETS => Ok(()),
        packets => {
            let reason = format!("the flows come to {packets} packets, and {MAX_PACKETS} is the most for one run");
            Err((reason, "make them smaller or fewer, or lower the time limit"))
        }
    }
}
