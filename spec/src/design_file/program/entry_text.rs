//! The entries of a built design's tables, read from and shown in the syntax of a design file.

use super::Result;
use super::bounds::Bounds;
use super::entries::{self, Signature};
use super::lexer::Lexer;
use super::scope::Scope;
use crate::design::Design;
use crate::design_file::format::MatchKind;
use crate::headers::Field;
use crate::program::{Action, Entry, EntryBits, Lookup, Operand, Primitive, Table, Variable};
use crate::source::{InputError, Origin};
use crate::wire::mac_text;
use roce_dataflow::{ones, prefix_mask};
use std::net::{Ipv4Addr, Ipv6Addr};

/// For one table, built in or declared.
pub struct EntryText<'a> {
    table: &'a Table,
    scope: Scope<'a>,
    is_p4: bool,
}

impl<'a> EntryText<'a> {
    pub fn new(design: &Design, table: &'a Table) -> Self {
        let mut scope = Scope::new(design.settings());
        scope.program = design.program().clone();
        Self { table, scope, is_p4: design.settings().user.is_p4 }
    }

    /// Reads an entry such as `192.0.2.0/24 => send(1)`. One with a range gives several.
    pub fn read(&self, text: &str) -> Result<Vec<Entry>> {
        self.read_as(text, text, &self.signature())
    }

    /// Reads what stands before an entry's `=>`, and gives each key and mask.
    pub fn read_key(&self, text: &str) -> Result<Vec<(EntryBits, EntryBits)>> {
        let keys = text.split("=>").next().unwrap_or_default();
        let whole = format!("{keys} => {}", self.table.actions[0].name);
        let entries = self.read_as(&whole, text, &Signature { parameters: vec![Vec::new()], ..self.signature() })?;
        Ok(entries.iter().map(|entry| (entry.key, entry.mask)).collect())
    }

    /// The entry as [`Self::read`] takes it.
    pub fn show(&self, entry: &Entry) -> String {
        format!("{} => {}", self.show_key(entry), self.show_call(entry.action, entry.data))
    }

    pub fn show_call(&self, action: usize, data: EntryBits) -> String {
        let Some(action) = self.table.actions.get(action) else { return format!("action_{action}({data:#x})") };
        let argument = |(index, value): (usize, u128)| {
            let bits = action.parameters[index].bits;
            show_value(value, bits, self.address_like(bits, false).or(use_of(action, index)))
        };
        let arguments: Vec<String> = action.unpack(&data).into_iter().enumerate().map(argument).collect();
        if arguments.is_empty() { action.name.clone() } else { format!("{}({})", action.name, arguments.join(", ")) }
    }

    fn show_key(&self, entry: &Entry) -> String {
        let (mut patterns, mut offset) = (Vec::new(), 0);
        for (number, &key) in self.table.keys.iter().enumerate() {
            let bits = self.scope.program.bits(key);
            let is_prefix = self.table.lookup.is_of_prefixes() && number == self.table.prefix_key;
            let value =
                show_value(entry.key.field(offset, bits), bits, self.address_like(bits, is_prefix).or(Some(key)));
            let mask = if self.table.has_masks() { entry.mask.field(offset, bits) } else { ones(bits) };
            patterns.push(match mask {
                0 => "any".into(),
                _ if mask == ones(bits) => value,
                _ if mask == prefix_mask(mask.count_ones(), bits) => format!("{value}/{}", mask.count_ones()),
                _ => format!("{value}/{mask:#x}"),
            });
            offset += bits;
        }
        patterns.join(", ")
    }

    /// P4 has no type for an address, so its values are shown as a field of their width is.
    fn address_like(&self, bits: u32, is_prefix: bool) -> Option<Variable> {
        let fields = [Field::EthDst, Field::Ipv6Dst].into_iter().chain(is_prefix.then_some(Field::Ipv4Dst));
        fields.filter(|_| self.is_p4).find(|field| field.bits() == bits).map(Variable::Header)
    }

    fn read_as(&self, text: &str, given: &str, signature: &Signature) -> Result<Vec<Entry>> {
        entries::read(Lexer::new(text, &Origin::default()), signature, self.table, &self.scope)
            .map_err(|error| InputError::new(format!("\"{given}\""), error.message, error.help))
    }

    fn signature(&self) -> Signature<'a> {
        let kind = match self.table.lookup {
            lookup if lookup.is_of_prefixes() => MatchKind::Prefix,
            Lookup::Ternary { .. } => MatchKind::Ternary,
            _ => MatchKind::Exact,
        };
        let parameters = |action: &Action| {
            let numbers = |index| use_of(action, index).and_then(|variable| self.scope.bounds(variable).numbers);
            let parameters = action.parameters.iter().enumerate();
            parameters.map(|(index, parameter)| Bounds { bits: parameter.bits, numbers: numbers(index) }).collect()
        };
        let keys = self.table.keys.iter().map(|&key| self.scope.bounds(key)).collect();
        Signature {
            name: &self.table.name,
            kind,
            keys,
            parameters: self.table.actions.iter().map(parameters).collect(),
        }
    }
}

/// The variable that a parameter becomes as it is.
fn use_of(action: &Action, parameter: usize) -> Option<Variable> {
    action.steps.iter().find_map(|&step| {
        let (variable, operand) = match step {
            Primitive::Set(variable, operand) => (variable, operand),
            Primitive::Forward(operand) | Primitive::Mirror(operand) => (Variable::EgressPort, operand),
            _ => return None,
        };
        (operand == Operand::Parameter(parameter)).then_some(variable)
    })
}

fn show_value(value: u128, bits: u32, variable: Option<Variable>) -> String {
    let field = if let Some(Variable::Header(field)) = variable { Some(field) } else { None };
    match (field, bits) {
        (Some(Field::EthDst | Field::EthSrc), 48) => mac_text(value as u64),
        (Some(Field::Ipv4Src | Field::Ipv4Dst), 32) => Ipv4Addr::from_bits(value as u32).to_string(),
        (Some(Field::Ipv6Src | Field::Ipv6Dst), 128) => Ipv6Addr::from_bits(value).to_string(),
        _ if matches!(variable, Some(Variable::EgressPorts | Variable::MirrorPorts | Variable::PushTagPorts)) => {
            format!("{:?}", (0..bits).filter(|port| value >> port & 1 == 1).collect::<Vec<_>>())
        }
        _ if value > u128::from(u16::MAX) => format!("{value:#x}"),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design_file::{DesignText, load};

    #[test]
    fn every_entry_of_the_examples_reads_back_as_it_is_shown() {
        let mut seen = 0;
        for name in ["acl", "router", "key-value", "event-detection"] {
            let path = format!("{}/../examples/{name}.toml", env!("CARGO_MANIFEST_DIR"));
            let overrides = ["bridge.static=[{ mac = \"02:00:00:00:00:09\", ports = [1, 2] }]".to_owned()];
            let design = DesignText::read(&path, &overrides).unwrap().load().unwrap();
            assert_eq!(design.settings(), load(&path, &overrides).unwrap().settings());
            for table in &design.program().tables {
                let text = EntryText::new(&design, table);
                for entry in table.entries.values() {
                    let shown = text.show(entry);
                    assert_eq!(text.read(&shown), Ok(vec![*entry]), "{shown}");
                    assert_eq!(text.read_key(&shown), Ok(vec![(entry.key, entry.mask)]), "{shown}");
                    seen += 1;
                }
            }
        }
        assert!(seen > 300, "{seen}");
    }
}
