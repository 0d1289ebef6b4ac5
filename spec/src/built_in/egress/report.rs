//! A sink's telemetry reports, in the format 2.0. Each is a mirror copy, whose Ethernet header gives way to the report's.

use super::int::Variables;
use super::{Count, Effects};
use crate::headers::{ETHERTYPE_IPV4, Field, Header, PROTOCOL_UDP};
use crate::int::{Instruction, Int};
use crate::program::{DropReason, Edits, Variable};
use roce_dataflow::Wire;

pub(super) const SEQUENCE_BITS: u32 = 22;
/// Ethernet, IPv4 and UDP, and then the group header, the individual header and the sink's two ports.
const HEADER_BYTES: u32 = 14 + 20 + 8 + 8 + 12 + 4;
/// What the report's length counts beside the packet.
const MAIN_WORDS: u32 = 3;
const FLAG_TRACKED_FLOW: u128 = 0x20;

pub(super) struct Report<'a> {
    int: &'a Int,
    /// The copy at egress is a report, and the port by which its frame leaves.
    pub is_this_copy: Wire,
    sink_port: Wire,
}

/// The report's headers stand in the place of all before the IP header.
pub(super) fn growth(edits: &Edits) -> Wire {
    edits.g.subtract(edits.number(HEADER_BYTES), edits.network(0))
}

impl<'a> Report<'a> {
    /// Mirrors each frame that is on its way to a sink's port, and drops it if it asks for that.
    pub fn new(edits: &Edits, effects: &mut Effects, int: &'a Int, has_int: Wire, is_probe: Wire) -> Self {
        let g = edits.g;
        let none = Self { int, is_this_copy: g.flag(false), sink_port: edits.number(0) };
        if int.sink_ports.is_empty() {
            return none;
        }
        let [ports, ingress, dropped] =
            [Variable::EgressPorts, Variable::IngressPort, Variable::Dropped].map(|it| edits.read(it));
        let goes_to = |&port: &usize| {
            (g.and(g.bit(ports, port as u32), g.not(g.is(ingress, port as u128))), edits.number(port as u32))
        };
        let Some((goes_to_any, sink_port)) = g.first_of(&Vec::from_iter(int.sink_ports.iter().map(goes_to))) else {
            return none;
        };
        let ends_here = g.all(&[has_int, goes_to_any, g.is(dropped, 0)]);
        let mut is_this_copy = g.flag(false);
        if let Some(collector) = int.collector {
            let mirrors = edits.read(Variable::MirrorPorts);
            let own = g.gate(ends_here, g.constant(g.bits(mirrors), 1 << collector.port));
            effects.assignments.push((Variable::MirrorPorts, g.or(mirrors, own)));
            is_this_copy = g.and(ends_here, g.is(edits.read(Variable::EgressPort), collector.port as u128));
        }
        let reason = g.constant(g.bits(dropped), DropReason::Table as u128);
        effects.assignments.push((Variable::Dropped, g.select(g.and(ends_here, is_probe), reason, dropped)));
        Self { int, is_this_copy, sink_port }
    }

    pub fn most_inserted(&self) -> u32 {
        self.int.collector.map_or(0, |_| HEADER_BYTES - Header::Ethernet.bytes())
    }

    /// The report has the packet up to `stack_end`, and a BTH's length more if the frame does.
    pub fn write(&self, edits: &mut Edits, effects: &mut Effects, variables: Variables, enable: Wire, stack_end: Wire) {
        let Some(collector) = self.int.collector else { return };
        let (g, with_bth) = (edits.g, edits.past(stack_end, Header::Bth.bytes()));
        let end = g.select(g.less(edits.stored_length(), with_bth), stack_end, with_bth);
        let packet_bytes = g.subtract(end, edits.network(0));
        let from = |offset: u32| edits.past(packet_bytes, HEADER_BYTES - offset);
        let constant = |bits: u32, value: u64| g.constant(bits, value.into());

        let [source_ip, ip] = [collector.source_ip, collector.ip].map(|address| constant(32, address.to_bits().into()));
        let front =
            [constant(16, 0x4500), from(14), constant(32, 0x4000), constant(8, 64), constant(8, PROTOCOL_UDP.into())];
        let (front, addresses) = (g.concat_big_endian(&front), g.concat_big_endian(&[source_ip, ip]));
        let checksum = g.not(g.ones_complement_sum(&[g.words(front), g.words(addresses)].concat()));
        let udp_port = constant(16, collector.udp_port.into());
        let words = g.min(edits.past(g.shift_right_by(packet_bytes, 2, g.flag(false)), MAIN_WORDS), edits.number(0xff));
        let inner_type = g.select(edits.field(Field::Ipv4Valid), constant(4, 4), constant(4, 5));
        let ingress_port = edits.widened(edits.read(Variable::IngressPort));
        let parts: [&[Wire]; 6] = [
            &[constant(48, collector.mac), constant(48, collector.source_mac), constant(16, ETHERTYPE_IPV4.into())],
            &[front, checksum, addresses],
            &[udp_port, udp_port, from(34), constant(16, 0)],
            &[constant(4, 2), constant(6, 0), edits.read(variables.reports), constant(32, self.int.node_id.into())],
            &[constant(4, 1), inner_type, g.resize(words, 8), constant(8, 1), g.constant(8, FLAG_TRACKED_FLOW)],
            &[constant(16, Instruction::Ports.mask().into()), constant(48, 0), ingress_port, self.sink_port],
        ];
        let (length, offset) = (from(0), edits.number(0));
        edits.patch(enable, offset, g.concat_big_endian(&parts.concat()));
        edits.cut(enable, length);
        effects.counts.push(Count { old: variables.reports, index: g.flag(false), amount: enable });
    }
}
