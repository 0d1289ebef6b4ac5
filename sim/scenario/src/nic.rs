//! The settings of a host's NIC and of its pause storm, with their defaults.

use crate::Result;
use crate::format::{Congestion, DcqcnPreset, DcqcnTable, NicTable, StormTable};
use roce_net::host::congestion::{Algorithm, dcqcn};
use roce_net::host::settings::{Nic, Storm};
use roce_net::scenario::Scenario;
use roce_spec::source::values::{Number, Size32};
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

fn nic(table: NicTable, link_bps: u64) -> Result<Nic> {
    // The parameters of an algorithm that is not chosen are checked too.
    let dcqcn = dcqcn(table.dcqcn.unwrap_or_default(), link_bps)?;
    let congestion = match table.congestion.unwrap_or(Congestion::Dcqcn) {
        Congestion::Dcqcn => Algorithm::Dcqcn(dcqcn),
        Congestion::None => Algorithm::None,
    };
    let default = Nic::default();
    let default_cnp_interval = match congestion {
        // More CNPs than one for each update of alpha would change nothing.
        Algorithm::Dcqcn(dcqcn::Parameters { periodic: Some(periodic), alpha_timer, .. }) => {
            alpha_timer.min(periodic.cut_timer)
        }
        _ => default.cnp_interval,
    };
    Ok(Nic {
        congestion,
        path_mtu_bytes: table.path_mtu.map_or(Ok(default.path_mtu_bytes), path_mtu)?,
        latency: table.latency.map_or(default.latency, |time| time.get()),
        ack_every: table.ack_every.map_or(default.ack_every, |packets| packets.0 as u64),
        timeout: table.timeout.map_or(default.timeout, |time| time.get()),
        retries: table.retries.unwrap_or(default.retries),
        cnp_interval: table.cnp_interval.map_or(default_cnp_interval, |time| time.get()),
        cnp_dscp: table.cnp_dscp.map_or(default.cnp_dscp, |dscp| dscp.0 as u8),
        obey_pause: table.obey_pause.unwrap_or(default.obey_pause),
        tcp_window_bytes: table.tcp_window.map_or(default.tcp_window_bytes, |size| size.get()),
        ..default
    })
}

fn dcqcn(table: DcqcnTable, link_bps: u64) -> Result<dcqcn::Parameters> {
    let preset = match table.preset.unwrap_or(DcqcnPreset::Auto) {
        DcqcnPreset::Auto => dcqcn::Parameters::for_link(link_bps),
        DcqcnPreset::Paper => dcqcn::Parameters::PAPER,
        DcqcnPreset::Ns3 => dcqcn::Parameters::NS3,
    };
    check_preset_has_keys(&table, &preset)?;
    Ok(dcqcn::Parameters {
        g: table.g.map_or(Ok(preset.g), gain)?,
        alpha_timer: table.alpha_timer.map_or(preset.alpha_timer, |time| time.get()),
        rate_timer: table.rate_timer.map_or(preset.rate_timer, |time| time.get()),
        byte_counter: table.byte_counter.map_or(preset.byte_counter, |size| size.0),
        recovery_steps: table.recovery_steps.unwrap_or(preset.recovery_steps),
        additive_step_bps: table.additive_step.map_or(preset.additive_step_bps, |rate| rate.0),
        hyper_step_bps: table.hyper_step.map_or(preset.hyper_step_bps, |rate| rate.0),
        min_rate_bps: table.min_rate.map_or(preset.min_rate_bps, |rate| rate.get()),
        clamp_target: table.clamp_target.unwrap_or(preset.clamp_target),
        periodic: preset.periodic.map(|preset| dcqcn::Periodic {
            cut_timer: table.cut_timer.map_or(preset.cut_timer, |time| time.get()),
            window_bytes: table.window.map_or(preset.window_bytes, |window| Some(window.value.0?.get())),
            window_follows_rate: table.window_follows_rate.map_or(preset.window_follows_rate, |flag| flag.value),
            ..preset
        }),
    })
}

fn check_preset_has_keys(table: &DcqcnTable, preset: &dcqcn::Parameters) -> Result<()> {
    let periodic_keys = [
        table.cut_timer.as_ref().map(|it| &it.origin),
        table.window.as_ref().map(|it| &it.origin),
        table.window_follows_rate.as_ref().map(|it| &it.origin),
    ];
    let (foreign, owner) = match preset.periodic {
        Some(_) => (table.byte_counter.as_ref().map(|it| &it.origin), "auto"),
        None => (periodic_keys.into_iter().flatten().next(), "ns3"),
    };
    let help = format!("leave it out, or set `preset = {owner:?}`");
    foreign.map_or(Ok(()), |key| Err(key.key_error("this preset has no such key", help)))
}

fn gain(Spanned { value: Number(gain), origin }: Spanned<Number>) -> Result<f64> {
    if (0.0..=1.0).contains(&gain) {
        return Ok(gain);
    }
    Err(origin.error("is out of range", "write a number from 0 to 1, such as \"1/256\""))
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
