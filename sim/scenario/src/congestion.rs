//! The parameters of a NIC's congestion control, with their defaults.

use crate::Result;
use crate::format::{Congestion, DcqcnPreset, DcqcnTable, DctcpTable, FlowRate, HpccTable, NicTable, TimelyTable};
use roce_net::host::congestion::pacer::Pacing;
use roce_net::host::congestion::{Algorithm, dcqcn, dctcp, hpcc, nscc, timely};
use roce_spec::source::Spanned;
use roce_spec::source::values::Number;

/// Takes the algorithms' tables out of `table`. Those of DCQCN and DCTCP are checked even if another is chosen.
pub(super) fn algorithm(chosen: Congestion, table: &mut NicTable, link_bps: u64) -> Result<Algorithm> {
    let dcqcn = dcqcn(table.dcqcn.take().unwrap_or_default(), link_bps)?;
    let dctcp = dctcp(table.dctcp.take().unwrap_or_default(), link_bps)?;
    Ok(match chosen {
        Congestion::Dcqcn => Algorithm::Dcqcn(dcqcn),
        Congestion::Dctcp => Algorithm::Dctcp(dctcp),
        Congestion::Hpcc => Algorithm::Hpcc(hpcc(table.hpcc.take().unwrap_or_default(), link_bps)),
        Congestion::Timely => Algorithm::Timely(timely(table.timely.take().unwrap_or_default(), link_bps)),
        Congestion::Nscc => {
            let target_delay = table.nscc.take().and_then(|table| Some(table.target_delay?.get()));
            Algorithm::Nscc(nscc::Parameters { target_delay })
        }
        Congestion::None => Algorithm::None,
    })
}

fn pacing(min_rate: Option<FlowRate>, usual: Pacing) -> Pacing {
    Pacing { min_rate_bps: min_rate.map_or(usual.min_rate_bps, |rate| rate.get()), ..usual }
}

fn dctcp(table: DctcpTable, link_bps: u64) -> Result<dctcp::Parameters> {
    let usual = dctcp::Parameters::for_link(link_bps);
    Ok(dctcp::Parameters {
        g: table.g.map_or(Ok(usual.g), gain)?,
        additive_step_bps: table.additive_step.map_or(usual.additive_step_bps, |rate| rate.0),
        pacing: pacing(table.min_rate, usual.pacing),
    })
}

fn hpcc(table: HpccTable, link_bps: u64) -> hpcc::Parameters {
    let usual = hpcc::Parameters::for_link(link_bps);
    hpcc::Parameters {
        target: table.target.map_or(usual.target, |share| share.0),
        additive_step_bps: table.additive_step.map_or(usual.additive_step_bps, |rate| rate.0),
        max_stage: table.max_stage.unwrap_or(usual.max_stage),
        pacing: pacing(table.min_rate, usual.pacing),
        ..usual
    }
}

fn timely(table: TimelyTable, link_bps: u64) -> timely::Parameters {
    let usual = timely::Parameters::for_link(link_bps);
    timely::Parameters {
        low_rtt: table.low_rtt.map_or(usual.low_rtt, |time| time.get()),
        high_rtt: table.high_rtt.map_or(usual.high_rtt, |time| time.get()),
        additive_step_bps: table.additive_step.map_or(usual.additive_step_bps, |rate| rate.0),
        hyper_step_bps: table.hyper_step.map_or(usual.hyper_step_bps, |rate| rate.0),
        pacing: pacing(table.min_rate, usual.pacing),
    }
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
