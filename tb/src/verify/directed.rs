//! Directed stimulus for the table program, whose keys and constants random fields would never meet.

use super::backtrace::{Backtrace, keys_of};
use super::{Random, pick};
use crate::packet::set_ipv4_checksum;
use rand::Rng;
use roce_model::frame::Frame;
use roce_model::{parser, rewriter};
use roce_spec::design::Design;
use roce_spec::headers::{Field, Header, Source};
use roce_spec::program::{Operand, Variable};
use std::collections::BTreeMap;

/// For each header field, values that something looks for, each with the mask of the bits that count.
type Wanted = BTreeMap<Field, Vec<(u128, u128)>>;

pub(super) struct Directed<'a> {
    design: &'a Design,
    keys: Wanted,
    constants: Wanted,
    backtrace: Option<Backtrace<'a>>,
}

impl<'a> Directed<'a> {
    pub fn new(design: &'a Design) -> Self {
        let (program, mut keys, mut constants) = (design.program(), Wanted::new(), Wanted::new());
        let note = |wanted: &mut Wanted, variable, value, mask| {
            if let Variable::Header(field) = variable
                && has_place(field)
            {
                wanted.entry(field).or_default().push((value, mask));
            }
        };
        for table in &program.tables {
            for (key, (value, mask)) in table.entries.values().flat_map(|entry| keys_of(program, table, entry)) {
                note(&mut keys, key, value, mask);
            }
        }
        let of_tables = program.tables.iter().flat_map(|table| &table.conditions);
        for condition in of_tables.chain(program.arrays.iter().flat_map(|array| &array.conditions)) {
            if let Operand::Constant(value) = condition.other {
                note(&mut constants, condition.variable, value, condition.mask);
            }
        }
        Self { design, keys, constants, backtrace: Backtrace::new(program) }
    }

    /// Gives each key field, by this chance, a value that hits an entry or just misses it. Checksums stay as right or
    /// wrong as they were. Constants get less of a chance, since many of them are reasons for a drop.
    pub fn steer(&self, random: &mut Random, bytes: Vec<u8>, chance: f64) -> Vec<u8> {
        let mut frame = Frame::new(bytes);
        let headers = parser::parse(&frame, &self.design.settings().parser);
        let mut values = BTreeMap::new();
        for (wanted, chance) in [(&self.keys, chance), (&self.constants, chance / 8.0)] {
            for (&field, choices) in wanted {
                if random.random_bool(chance) {
                    let (value, mask) = pick(random, choices);
                    let miss = u128::from(random.random_ratio(1, 6)) << random.random_range(0..field.bits());
                    values.insert(field, (value & mask | headers.field(&frame, field) & !mask) ^ miss);
                }
            }
        }
        let traced = self.backtrace.as_ref().filter(|_| random.random_bool(chance.max(0.6)));
        let goals = traced.map_or(Vec::new(), |backtrace| backtrace.goals(random));
        for &(field, (value, mask)) in goals.iter().filter(|&&(field, _)| has_place(field)) {
            let old = values.get(&field).copied().unwrap_or_else(|| headers.field(&frame, field));
            values.insert(field, value & mask | old & !mask);
        }
        rewriter::rewrite(&mut frame, &headers, values);
        let mut bytes = frame.to_vec();
        for &(field, (value, mask)) in &goals {
            if let Field::FrameByte(offset) = field
                && let Some(byte) = bytes.get_mut(usize::from(offset))
            {
                *byte = (value & mask) as u8 | *byte & !mask as u8;
            }
        }
        if self.design.settings().user.is_p4 && random.random_ratio(9, 10) {
            let ipv4 = parser::parse(&Frame::new(bytes.clone()), &self.design.settings().parser).offset(Header::Ipv4);
            ipv4.and_then(|start| bytes.get_mut(start..start + Header::Ipv4.bytes() as usize)).map(set_ipv4_checksum);
        }
        bytes
    }
}

fn has_place(field: Field) -> bool {
    matches!(field.source(), Source::Bits { .. } | Source::UserBits { .. })
}
