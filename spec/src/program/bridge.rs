//! The built-in program: classing by DSCP or PCP, and a learning bridge.

use super::{
    Action, Condition, Entry, Learning, Lookup, Named, Operand, PRIORITY_BITS, Primitive, Program, Table, Variable,
};
use crate::headers::Field;
use crate::settings::{Refusal, Settings, Trust};
use crate::wire::{GROUP_BIT, mac_text};
use std::collections::BTreeMap;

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
            _ => (Self::Multicast, ports.iter().fold(0, |mask, port| mask | 1 << port)),
        };
        Entry { key: mac.into(), action: action as usize, data, learned: false }
    }
}

const TRUST_PCP: Variable = Variable::Metadata(0);

impl Program {
    pub(crate) fn bridge(settings: &Settings) -> Result<Self, Refusal> {
        let metadata = vec![Named { name: "trust_pcp".into(), bits: 1 }];
        let mut program = Self { ports: settings.ports.len(), metadata, tables: Vec::new() };
        let trust = settings.ports.iter().map(|port| u8::from(port.trust == Trust::Pcp));
        let class = || action("class", "priority", PRIORITY_BITS, |value| Primitive::Set(Variable::Priority, value));
        let is = |variable, value| Condition { variable, mask: 1, value };
        program.tables = vec![
            program.direct(
                "port_trust",
                Variable::IngressPort,
                action("trust", "pcp", 1, |value| Primitive::Set(TRUST_PCP, value)),
                trust,
            ),
            program.direct("pcp_class", Variable::Header(Field::VlanPcp), class(), settings.classing.pcp),
            Table {
                conditions: vec![is(Variable::Header(Field::IpValid), 1), is(TRUST_PCP, 0)],
                ..program.direct("dscp_class", Variable::Header(Field::IpDscp), class(), settings.classing.dscp)
            },
            program.mac_table(settings)?,
        ];
        Ok(program)
    }

    /// A table with one action, and an entry for each of the keys from 0 on.
    fn direct(&self, name: &str, key: Variable, action: Action, data: impl IntoIterator<Item = u8>) -> Table {
        let entry =
            |(index, data): (u32, u8)| ((0, index), Entry { key: index.into(), data: data.into(), ..Entry::default() });
        Table {
            name: name.into(),
            keys: vec![key],
            key_bits: self.bits(key),
            lookup: Lookup::Direct,
            conditions: Vec::new(),
            actions: vec![action],
            default: None,
            learning: None,
            entries: (0..).zip(data).map(entry).collect(),
        }
    }

    fn mac_table(&self, settings: &Settings) -> Result<Table, Refusal> {
        let bridge = &settings.bridge;
        let source = Variable::Header(Field::EthSrc);
        // Two ways fill a small table's block RAMs exactly; four let a large one fill up further.
        let ways = if bridge.entries > 1024 { 4 } else { 2 };
        let mut table = Table {
            name: "mac".into(),
            keys: vec![Variable::Header(Field::EthDst)],
            key_bits: Field::EthDst.bits(),
            lookup: Lookup::Hashed { ways, index_bits: (bridge.entries / ways as u32).ilog2() },
            conditions: Vec::new(),
            actions: vec![
                action("forward", "port", self.bits(Variable::IngressPort), Primitive::Forward),
                action("multicast", "ports", self.ports as u32, Primitive::Multicast),
                Action { name: "drop".into(), parameters: Vec::new(), steps: vec![Primitive::Drop] },
            ],
            default: Some((BridgeAction::Multicast as usize, (1 << self.ports) - 1)),
            learning: bridge.learning.then(|| Learning {
                keys: vec![source],
                conditions: vec![Condition { variable: source, mask: GROUP_BIT.into(), value: 0 }],
                action: BridgeAction::Forward as usize,
                arguments: vec![Variable::IngressPort],
            }),
            entries: BTreeMap::new(),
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

/// An action of one step, on its one parameter.
fn action(name: &str, parameter: &str, bits: u32, step: impl Fn(Operand) -> Primitive) -> Action {
    Action {
        name: name.into(),
        parameters: vec![Named { name: parameter.into(), bits }],
        steps: vec![step(Operand::Parameter(0))],
    }
}
