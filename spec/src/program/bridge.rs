//! The built-in program: classing by DSCP or PCP, and a learning bridge.

use super::{
    Action, Condition, DropReason, Entry, Learning, Lookup, Operand, PRIORITY_BITS, Primitive, Program, Relation,
    Table, Variable, port_mask,
};
use crate::headers::Field;
use crate::settings::{Refusal, Settings, Trust};
use crate::wire::{GROUP_BIT, mac_text};

/// The tables' numbers, as `table_command` takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BridgeTable {
    PortTrust,
    PcpClass,
    DscpClass,
    Mac,
}

/// The MAC table's actions, as `table_entry` takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BridgeAction {
    Forward,
    Multicast,
    Drop,
}

impl BridgeAction {
    /// The static entry that sends frames for `mac` to `ports`, all of which exist.
    pub fn static_entry(mac: u64, ports: &[usize]) -> Entry {
        let (action, data) = match ports {
            [] => (Self::Drop, 0),
            [port] => (Self::Forward, *port as u128),
            _ => (Self::Multicast, port_mask(ports)),
        };
        Entry { key: mac.into(), action: action as usize, data, ..Entry::default() }
    }
}

const SOURCE: Variable = Variable::Header(Field::EthSrc);
const UNICAST_SOURCE: Condition =
    Condition { variable: SOURCE, mask: GROUP_BIT as u128, relation: Relation::Equal, other: Operand::Constant(0) };
const ARGUMENT: Operand = Operand::Parameter(0);

impl Program {
    pub fn bridge(settings: &Settings) -> Result<Self, Refusal> {
        let mut program = Self { ports: settings.ports.len(), ..Self::default() };
        let trust_pcp = program.declare("trust_pcp", 1);
        let trust = Action::new("trust", &[("pcp", 1)], [Primitive::Set(trust_pcp, ARGUMENT)]);
        let class =
            || Action::new("class", &[("priority", PRIORITY_BITS)], [Primitive::Set(Variable::Priority, ARGUMENT)]);
        let trusts = settings.ports.iter().map(|port| u8::from(port.trust == Trust::Pcp));
        program.push_table(program.direct("port_trust", Variable::IngressPort, trust, trusts));
        program.push_table(program.direct(
            "pcp_class",
            Variable::Header(Field::VlanPcp),
            class(),
            settings.classing.pcp,
        ));
        program.push_table(Table {
            conditions: vec![Condition::equals(Variable::Header(Field::IpValid), 1), Condition::equals(trust_pcp, 0)],
            ..program.direct("dscp_class", Variable::Header(Field::IpDscp), class(), settings.classing.dscp)
        });
        program.push_table(program.mac_table(settings)?);
        if settings.bridge.learning {
            // The lookup does not see what the same frame teaches, which for this frame is that it has arrived.
            let to_itself = Condition::new(Variable::Header(Field::EthDst), Relation::Equal, Operand::Variable(SOURCE));
            let filter = Action::new("to_itself", &[], [Primitive::Set(Variable::EgressPorts, Operand::Constant(0))]);
            program.push_table(Table::gate([to_itself, UNICAST_SOURCE], filter));
        }
        Ok(program)
    }

    /// A table with one action, and an entry for each of the keys from 0 on.
    fn direct(&self, name: &str, key: Variable, action: Action, data: impl IntoIterator<Item = u8>) -> Table {
        let entry =
            |(index, data): (u32, u8)| ((0, index), Entry { key: index.into(), data: data.into(), ..Entry::default() });
        Table {
            entries: (0..).zip(data).map(entry).collect(),
            ..Table::new(self, name, &[key], Lookup::Direct, [action])
        }
    }

    fn mac_table(&self, settings: &Settings) -> Result<Table, Refusal> {
        let bridge = &settings.bridge;
        // Two ways fill a small table's block RAMs exactly; four let a large one fill up further.
        let ways = if bridge.entries > 1024 { 4 } else { 2 };
        let lookup = Lookup::Hashed { ways, index_bits: (bridge.entries / ways as u32).ilog2() };
        let actions = [
            Action::new("forward", &[("port", self.bits(Variable::EgressPort))], [Primitive::Forward(ARGUMENT)]),
            Action::new(
                "multicast",
                &[("ports", self.ports as u32)],
                [Primitive::Set(Variable::EgressPorts, ARGUMENT)],
            ),
            Action::new("drop", &[], [Primitive::Drop(DropReason::Table)]),
        ];
        let mut table = Table {
            default: Some((BridgeAction::Multicast as usize, (1 << self.ports) - 1)),
            learning: bridge.learning.then(|| Learning {
                keys: vec![SOURCE],
                conditions: vec![UNICAST_SOURCE],
                action: BridgeAction::Forward as usize,
                arguments: vec![Variable::IngressPort],
            }),
            ..Table::new(self, "mac", &[Variable::Header(Field::EthDst)], lookup, actions)
        };
        for address in &bridge.statics {
            if !table.insert(BridgeAction::static_entry(address.mac, &address.ports)) {
                let reason =
                    format!("other static entries take all {ways} places that {} hashes to", mac_text(address.mac));
                return Err(Refusal::new("bridge.static", reason, "raise `bridge.entries`"));
            }
        }
        Ok(table)
    }
}
