//! The settings of a host's NIC and of its pause storm, with their defaults.

use crate::format::{Congestion, NicTable, StormTable, TransportName};
use crate::{Result, congestion};
use roce_net::host::congestion::{Algorithm, dcqcn};
use roce_net::host::settings::{Nic, Storm, Transport};
use roce_net::scenario::Scenario;
use roce_spec::source::values::Size32;
use roce_spec::source::{Deferred, Spanned, keys_of};
use roce_spec::time::{MICROSECOND, Picos};
use std::collections::btree_map::{BTreeMap, Entry};

/// The name of a `[host.NAME]` table that has a `nic` of its own, and that `nic`.
pub(super) type OwnNic<'a> = Option<(&'a str, &'a Deferred<NicTable>)>;

/// Gives each host its NIC, once its link is known. `own` has an item for each host.
pub(super) fn fit(common: Option<&Deferred<NicTable>>, own: &[OwnNic], scenario: &mut Scenario) -> Result<()> {
    let mut known = BTreeMap::new();
    for (host, own) in scenario.hosts.iter_mut().zip(own) {
        let (name, table) = own.unzip();
        if let Some(name) = name {
            host.nic_table = format!("host.{name}.nic").into();
        }
        let link_bps = scenario.links[host.wire.link()].rate_bps;
        host.nic = match known.entry((name, link_bps)) {
            Entry::Occupied(nic) => Nic::clone(nic.get()),
            Entry::Vacant(place) => place.insert(nic(merge(common, table)?, link_bps)?).clone(),
        };
    }
    Ok(())
}

fn merge(common: Option<&Deferred<NicTable>>, own: Option<&Deferred<NicTable>>) -> Result<NicTable> {
    let Some((common, own)) = common.zip(own) else {
        return Ok(Deferred::read_optional(common.or(own))?.unwrap_or_default());
    };
    common.node.check_keys(keys_of::<NicTable>())?;
    Ok(common.overlaid(own).read()?.value)
}

fn nic(mut table: NicTable, link_bps: u64) -> Result<Nic> {
    let transport = match table.transport {
        Some(TransportName::Irn) => Transport::Irn,
        Some(TransportName::Uet) => Transport::Uet,
        None if table.congestion == Some(Congestion::Nscc) => Transport::Uet,
        Some(TransportName::Rc) | None => Transport::Rc,
    };
    let usual = if transport == Transport::Uet { Congestion::Nscc } else { Congestion::Dcqcn };
    let congestion = congestion::algorithm(table.congestion.unwrap_or(usual), &mut table, link_bps)?;
    let default = Nic::default();
    let default_cnp_interval = match congestion {
        // More CNPs than one for each update of alpha would change nothing.
        Algorithm::Dcqcn(dcqcn::Parameters { periodic: Some(periodic), alpha_timer, .. }) => {
            alpha_timer.min(periodic.cut_timer)
        }
        _ => default.cnp_interval,
    };
    let cnp_dscp = table.cnp_dscp.map_or(default.cnp_dscp, |dscp| dscp.0 as u8);
    Ok(Nic {
        transport,
        congestion,
        telemetry: table.telemetry.unwrap_or(false),
        path_mtu_bytes: table.path_mtu.map_or(Ok(default.path_mtu_bytes), path_mtu)?,
        latency: table.latency.map_or(default.latency, |time| time.get()),
        ack_every: table.ack_every.map_or(default.ack_every, |packets| packets.0 as u64),
        timeout: table.timeout.map_or(default.timeout, |time| time.get()),
        retries: table.retries.unwrap_or(default.retries),
        cnp_interval: table.cnp_interval.map_or(default_cnp_interval, |time| time.get()),
        cnp_dscp,
        ack_dscp: (transport == Transport::Uet).then_some(cnp_dscp),
        obey_pause: table.obey_pause.unwrap_or(default.obey_pause),
        tcp_window_bytes: table.tcp_window.map_or(default.tcp_window_bytes, |size| size.get()),
        ..default
    })
}

fn path_mtu(Spanned { value: Size32(bytes), origin }: Spanned<Size32>) -> Result<u32> {
    if bytes.is_power_of_two() && (256..=4096).contains(&bytes) {
        return Ok(bytes);
    }
    Err(origin.error(format!("RoCE has no path MTU of {bytes} bytes"), "write 256, 512, 1024, 2048 or 4096"))
}

pub(super) fn storm(table: &StormTable) -> Storm {
    let start = table.start.as_ref().map_or(0, |time| time.get());
    let priorities = table.priorities.as_ref().map(|list| list.items.iter().fold(0, |mask, item| mask | 1 << item.0));
    Storm {
        start,
        end: table.duration.as_ref().map_or(Picos::MAX, |duration| start + duration.get()),
        interval: table.interval.as_ref().map_or(20 * MICROSECOND, |time| time.get()),
        priorities: priorities.unwrap_or(0xff),
    }
}
