//! Turns a design file's keys into [`Settings`], with the defaults filled in. Ranges and consistency are left to
//! `Design::new`.

use super::format::{ClassingTable, DesignFile, Numbered, P4Table, PfcTable, PortTable, PriorityTable};
use super::numbered::Count;
use super::{aggregation, egress, features, program, routing};
use crate::headers::{ParserSettings, UserHeader};
use crate::int;
use crate::p4;
use crate::program::UserProgram;
use crate::settings::{Class, Classing, Marking, PauseKind, Port, Settings, Shaper, Trust};
use crate::source::values::Number;
use crate::source::{Deferred, InputError, List, Origin, Spanned};
use crate::time::MILLISECOND;
use crate::wire::{MAX_PRIORITIES, OVERHEAD_BYTES};
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;

type Result<T> = std::result::Result<T, InputError>;

/// `top` is the origin of the whole file. `attached` stands for the files of a P4 program.
pub fn settings(name: String, file: DesignFile, top: &Origin, attached: Option<&[String]>) -> Result<Settings> {
    let ports = file.ports.as_ref().ok_or_else(|| missing(top, "ports", "4"))?;
    let ports = Count::given("port", ports.0, &ports.origin);
    let priorities = match &file.priorities {
        Some(count) => Count::given("priority", count.0, &count.origin),
        None => Count::fixed("priority", MAX_PRIORITIES),
    };
    let mtu_bytes = file.mtu.as_ref().map_or(1522, |size| size.0);
    let vlans = routing::vlans(file.vlan.as_ref(), ports)?;
    let defaults = PortDefaults { file: &file, top, priorities, mtu_bytes };
    let port = |own| defaults.port(Deferred::read_optional(own)?.unwrap_or_default());
    let port_settings: Vec<Port> = ports.entries(file.port.as_ref())?.into_iter().map(port).collect::<Result<_>>()?;
    let pfc_alpha =
        file.pfc.as_ref().filter(|pfc| pfc.enabled != Some(false)).and_then(|pfc| pfc.alpha.as_ref()?.0.as_ref());
    let lossless_alpha_log2 = pfc_alpha.map_or(Ok(0), alpha_log2)?;
    let class = |(priority, table)| {
        class(table, if port_settings.iter().any(|port| port.is_lossless(priority)) { lossless_alpha_log2 } else { 0 })
    };
    let classes = (0..).zip(priorities.entries(file.priority.as_ref())?).map(class).collect::<Result<_>>()?;
    let classing = classing(file.classing.unwrap_or_default(), priorities)?;
    let (int, trim) =
        (file.int.filter(|it| it.enabled != Some(false)), file.trim.filter(|it| it.enabled != Some(false)));
    let mut settings = Settings {
        name,
        clock_hz: file.clock.as_ref().ok_or_else(|| missing(top, "clock", "\"62.5MHz\""))?.0,
        data_width_bits: file.data_width.ok_or_else(|| missing(top, "data_width", "32"))?,
        buffer_bytes: file.buffer.as_ref().ok_or_else(|| missing(top, "buffer", "\"96KiB\""))?.0,
        ports: port_settings,
        cell_bytes: file.cell.and_then(|cell| cell.0).map(|size| size.0),
        mtu_bytes,
        tick: file.tick.map_or(MILLISECOND, |time| time.0),
        ram_output_register: file.ram_output_register.unwrap_or(false),
        cpu_port: file.cpu_port.as_ref().map(|port| ports.value(port)).transpose()?.flatten(),
        interrupt: file.interrupt.unwrap_or(false),
        parser: ParserSettings {
            ipv6_extension_depth: file.ipv6_extension_depth.unwrap_or(3),
            user_headers: Vec::new(),
        },
        classes,
        int: int.map(|table| egress::int(table, ports)).transpose()?,
        trim: trim.map(|table| egress::trim(&table, priorities, &classing)).transpose()?,
        classing,
        bridge: features::bridge(file.bridge.unwrap_or_default(), ports)?,
        router: file.router.map(|table| routing::router(table, ports, &vlans)).transpose()?,
        vlans,
        aggregation: file.aggregation.map_or(Ok(None), |table| aggregation::engine(&table, ports))?,
        ecn: file.ecn.and_then(|table| table.enabled).unwrap_or(true),
        pfc: features::pfc(file.pfc.unwrap_or_default()),
        watchdog: features::watchdog(file.watchdog.unwrap_or_default()),
        log: features::log(file.log.unwrap_or_default(), mtu_bytes),
        feram: features::feram(file.feram.unwrap_or_default()),
        user: UserProgram::default(),
    };
    let declarations = program::Declarations {
        headers: file.header.unwrap_or_default(),
        metadata: file.metadata.unwrap_or_default(),
        registers: file.register.unwrap_or_default(),
        tables: file.table.unwrap_or_default(),
    };
    program::compile(&declarations, &mut settings)?;
    if let Some(Spanned { value: P4Table { program, entries }, origin }) = &file.p4 {
        let program = program.as_ref().ok_or_else(|| origin.missing("program"))?;
        let Settings { router, vlans, bridge, user, .. } = &settings;
        if router.is_some() || !vlans.is_empty() || !bridge.statics.is_empty() || !user.is_empty() {
            let reason = "a P4 program takes the place of the bridge, the router and the design's own tables";
            return Err(
                origin.key_error(reason, "remove [router], [vlan], `bridge.static` and the tables, or remove [p4]")
            );
        }
        settings.user = p4::compile(program, entries.as_ref(), attached, &settings)?;
    }
    let int_header = |int: &int::Int| UserHeader { name: "int".into(), after: int.trigger(), bytes: int::HEADER_BYTES };
    settings.parser.user_headers.extend(settings.int.as_ref().map(int_header));
    if !settings.ecn {
        let of_ports = settings.ports.iter_mut().flat_map(|port| port.classes.values_mut());
        settings.classes.iter_mut().chain(of_ports).for_each(|class| class.marking = None);
    }
    Ok(settings)
}

/// The error for a top-level key that has no default.
fn missing(top: &Origin, key: &str, example: &str) -> InputError {
    let help = format!("add a line such as `{key} = {example}`, or start from a preset with `extends = \"4x1g\"`");
    top.error(format!("`{key}` is missing"), help)
}

/// The top level of a file, from which a port takes the keys that its own table lacks.
struct PortDefaults<'a> {
    file: &'a DesignFile,
    top: &'a Origin,
    priorities: Count,
    mtu_bytes: u32,
}

impl PortDefaults<'_> {
    fn port(&self, own: PortTable) -> Result<Port> {
        let (file, own_pfc, no_pfc) = (self.file, own.pfc.unwrap_or_default(), PfcTable::default());
        let pfc = file.pfc.as_ref().unwrap_or(&no_pfc);
        let longest_frame = self.mtu_bytes.saturating_add(OVERHEAD_BYTES);
        let burst_bytes = own_or(own.shaper_burst, &file.shaper_burst)?.map_or(longest_frame, |size| size.0);
        let shaper_rate = own_or(own.shaper, &file.shaper)?.and_then(|shaper| shaper.0);
        let headroom = own_pfc.headroom.as_ref().or(pfc.headroom.as_ref());
        let lossless = own_or(own.lossless, &file.lossless)?;
        Ok(Port {
            headroom_bytes: headroom.and_then(|size| Some(size.0.as_ref()?.0)),
            classes: self.classes(own.priority.as_ref())?,
            lossless: lossless.map_or(Ok(0), |list| self.lossless_mask(&list, pfc))?,
            rate_bps: own_or(own.rate, &file.rate)?.ok_or_else(|| missing(self.top, "rate", "\"1Gbps\""))?.0,
            cable_millimetres: own_or(own.cable, &file.cable)?.map_or(5_000, |length| length.0),
            trust: own_or(own.trust, &file.trust)?.unwrap_or(Trust::Dscp),
            shaper: shaper_rate.map(|rate| Shaper { rate_bps: rate.0, burst_bytes }),
            pause: own_or(own.pause, &file.pause)?.unwrap_or(PauseKind::Priority),
            mac_latency: own_or(own_pfc.mac_latency, &pfc.mac_latency)?.and_then(|time| Some(time.0?.0)),
            mac_tx_fifo_bytes: own_or(own_pfc.mac_tx_fifo, &pfc.mac_tx_fifo)?.and_then(|size| Some(size.0?.0)),
        })
    }

    fn classes(&self, own: Option<&Numbered<PriorityTable>>) -> Result<BTreeMap<usize, Class>> {
        let common = self.priorities.entries(self.file.priority.as_ref())?;
        let mut classes = BTreeMap::new();
        for (priority, own) in self.priorities.entries(own)?.into_iter().enumerate() {
            let Some(own) = own else { continue };
            if let Some(key) = own.node.get("alpha").or(own.node.get("limit")) {
                return Err(key.origin.key_error("holds for every port", format!("move it to [priority.{priority}]")));
            }
            let table = common[priority].unwrap_or(own).overlaid(own);
            classes.insert(priority, class(Some(&table), 0)?);
        }
        Ok(classes)
    }

    /// An inherited lossless priority never just goes away with a lower `priorities`: its traffic would become lossy.
    fn lossless_mask(&self, list: &List<usize>, pfc: &PfcTable) -> Result<u8> {
        let remaining = self.priorities.values(list)?;
        match &self.file.priorities {
            Some(count) if remaining.len() < list.items.len() && pfc.enabled != Some(false) => {
                let reason = format!("this removes a priority that {} makes lossless", list.origin.source_name());
                let help = "give `lossless` too, and under [classing.dscp] the priority of RoCE, as in `26 = 1`; or \
                            write `lossless = []`";
                Err(count.origin.error(reason, help))
            }
            _ => Ok(remaining.iter().fold(0, |mask, priority| mask | 1 << priority)),
        }
    }
}

fn own_or<T: DeserializeOwned>(own: Option<T>, common: &Option<Deferred<T>>) -> Result<Option<T>> {
    if own.is_some() { Ok(own) } else { Deferred::read_optional(common.as_ref()) }
}

fn class(table: Option<&Deferred<PriorityTable>>, default_alpha_log2: i32) -> Result<Class> {
    let table = table.map(Deferred::read).transpose()?.unwrap_or_default();
    Ok(Class {
        strict: table.strict.unwrap_or(false),
        weight: table.weight.unwrap_or(1),
        alpha_log2: table.alpha.as_ref().map_or(Ok(default_alpha_log2), alpha_log2)?,
        limit_bytes: table.limit.as_ref().and_then(|limit| Some(limit.0.as_ref()?.0)),
        marking: marking(&table)?,
    })
}

fn alpha_log2(Spanned { value: Number(alpha), origin }: &Spanned<Number>) -> Result<i32> {
    (-7..=3).find(|&power| 2f64.powi(power) == *alpha).ok_or_else(|| {
        origin.error(format!("{alpha} is not a power of two from 1/128 to 8"), "write one such as \"1/8\", 0.5, 1 or 2")
    })
}

fn marking(table: &Spanned<PriorityTable>) -> Result<Option<Marking>> {
    let PriorityTable { kmin, kmax, pmax, ecn, wred, .. } = &table.value;
    let wred = wred.unwrap_or(false);
    if *ecn != Some(true) && !wred && kmin.is_none() && kmax.is_none() && pmax.is_none() {
        return Ok(None);
    }
    let missing = |key| {
        let help = "give kmin, kmax and pmax together, such as \"5KB\", \"200KB\" and \"1%\"";
        table.origin.key_error(format!("`{key}` is missing"), help)
    };
    Ok(Some(Marking {
        kmin_bytes: kmin.as_ref().ok_or_else(|| missing("kmin"))?.0,
        kmax_bytes: kmax.as_ref().ok_or_else(|| missing("kmax"))?.0,
        pmax: pmax.as_ref().ok_or_else(|| missing("pmax"))?.0,
        mark: ecn.unwrap_or(true),
        wred,
    }))
}

fn classing(table: ClassingTable, priorities: Count) -> Result<Classing> {
    let same_priority = |pcp| if pcp < priorities.count { pcp as u8 } else { 0 };
    let mut classing = Classing { dscp: [0; 64], pcp: std::array::from_fn(same_priority) };
    for (given, noun, map) in [(table.dscp, "DSCP", &mut classing.dscp[..]), (table.pcp, "PCP", &mut classing.pcp[..])]
    {
        let entries = Count::fixed(noun, map.len()).entries(given.as_ref())?;
        for (priority, entry) in map.iter_mut().zip(entries) {
            if let Some(entry) = entry {
                *priority = priorities.value(&entry.read()?)?.unwrap_or(0) as u8;
            }
        }
    }
    Ok(classing)
}
