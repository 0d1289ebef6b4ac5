//! The settings of in-band telemetry and of packet trimming, with their defaults.

use super::format::{CollectorTable, IntTable, TrimTable};
use super::numbered::Count;
use crate::int::{Collector, DEFAULT_MAX_HOPS, DEFAULT_UDP_PORT, Instruction, Int};
use crate::settings::{Classing, Trim};
use crate::source::{InputError, Spanned};

type Result<T> = std::result::Result<T, InputError>;

const DEFAULT_INSTRUCTIONS: [Instruction; 4] =
    [Instruction::Node, Instruction::Ports, Instruction::Latency, Instruction::Queue];

pub fn int(table: IntTable, ports: Count) -> Result<Int> {
    let given = table.instructions.map(|list| Vec::from_iter(list.items.iter().map(|item| item.value)));
    let instructions = given.as_deref().unwrap_or(&DEFAULT_INSTRUCTIONS);
    Ok(Int {
        node_id: table.node_id.unwrap_or(0),
        udp_port: table.udp_port.map_or(DEFAULT_UDP_PORT, |port| port.0 as u16),
        instructions: instructions.iter().fold(0, |bitmap, instruction| bitmap | instruction.mask()),
        max_hops: table.max_hops.map_or(DEFAULT_MAX_HOPS, |hops| hops.0 as u8),
        sink_ports: ports.values(&table.sink_ports.unwrap_or_default())?,
        collector: table.collector.map_or(Ok(None), |table| collector(&table, ports))?,
    })
}

fn collector(table: &CollectorTable, ports: Count) -> Result<Option<Collector>> {
    Ok(ports.value(&table.port)?.map(|port| Collector {
        port,
        mac: table.mac.0,
        ip: table.ip.0,
        udp_port: table.udp_port.0 as u16,
        source_mac: table.source_mac.as_ref().map_or(0x0200_0000_fe00, |mac| mac.0),
        source_ip: table.source_ip.0,
    }))
}

pub fn trim(table: &Spanned<TrimTable>, priorities: Count, classing: &Classing) -> Result<Trim> {
    let trimmed = priorities.values(table.priorities.as_ref().ok_or_else(|| table.origin.missing("priorities"))?)?;
    let dscp = table.dscp.map_or(48, |dscp| dscp.0);
    let queue = table.queue.as_ref().map(|queue| priorities.value(queue)).transpose()?.flatten();
    Ok(Trim {
        priorities: trimmed.iter().fold(0, |mask, priority| mask | 1 << priority),
        bytes: table.size.as_ref().map_or(128, |size| size.0),
        dscp: dscp as u8,
        queue: queue.unwrap_or(classing.dscp[dscp].into()),
    })
}
