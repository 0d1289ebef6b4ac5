//! Writes what the egress tables have set into the frame, and keeps its lengths and checksums right.

use super::scope::Scope;
use crate::headers::{After, Field, Header, UserHeader};
use crate::program::{Edits, Logic, Variable};
use roce_dataflow::Wire;
use roce_p4::Phase;
use std::collections::BTreeMap;

pub struct Edit<'a> {
    /// The metadata that has each changed field's last value.
    pub values: BTreeMap<Field, Variable>,
    /// The design's own header that is changed, and its number.
    pub header: Option<(u8, &'a UserHeader)>,
}

struct Builder<'a> {
    edits: Edits<'a>,
    values: &'a BTreeMap<Field, Variable>,
}

pub fn add(edit: Edit, scope: &mut Scope) {
    let logic = Logic::default();
    let mut builder = Builder { edits: Edits::new(&logic, &scope.program), values: &edit.values };
    let mut ip_offset = builder.edits.network(0);
    if let Some((number, header)) = edit.header {
        let own = |(_, variable): &(String, Variable)| match *variable {
            Variable::Header(field @ Field::User { header, .. }) if header == number => Some(field),
            _ => None,
        };
        let inserted = builder.own_header(number, header, &Vec::from_iter(scope.names.iter().filter_map(own)));
        if matches!(header.after, After::EtherType(_)) {
            ip_offset = logic.g.add(ip_offset, logic.g.gate(inserted, builder.edits.number(header.bytes)));
        }
    }
    if edit.values.contains_key(&Field::IpEcn) {
        builder.ecn(ip_offset);
    }
    let deparser = builder.edits.finish(ip_offset);
    let mut lowering = logic.lowering(&mut scope.program, |input| edit.values.values().any(|&value| value == input));
    let deparser = deparser.map(|wire| lowering.operand(wire, Phase::Egress));
    lowering.finish(deparser);
}

impl Builder<'_> {
    fn old(&self, field: Field) -> Wire {
        self.edits.field(field)
    }

    fn last(&self, field: Field) -> Wire {
        self.values.get(&field).map_or_else(|| self.old(field), |&value| self.edits.read(value))
    }

    /// Gives the flag that says that it is inserted.
    fn own_header(&mut self, number: u8, header: &UserHeader, fields: &[Field]) -> Wire {
        let (g, is_behind_udp) = (self.edits.g, matches!(header.after, After::UdpPort(_)));
        let (was, is) = (self.old(Field::UserValid(number)), self.last(Field::UserValid(number)));
        let start = if is_behind_udp { self.edits.udp(Header::Udp.bytes()) } else { self.edits.network(0) };
        let sets_validity = self.values.contains_key(&Field::UserValid(number));
        let [inserted, removed] = match sets_validity {
            false => [g.flag(false); 2],
            true => {
                let has_place = match is_behind_udp {
                    true => g.and(self.old(Field::UdpValid), g.not(self.old(Field::IpFragment))),
                    false => g.flag(true),
                };
                let changes = [g.all(&[has_place, is, g.not(was)]), g.all(&[has_place, was, g.not(is)])];
                self.resize(header, start, changes);
                changes
            }
        };

        let changed = fields.iter().filter(|field| sets_validity || self.values.contains_key(field));
        let ends = Vec::from_iter(changed.flat_map(|field| match *field {
            Field::User { first_bit, bits, .. } => [u32::from(first_bit), u32::from(first_bit) + u32::from(bits)],
            _ => unreachable!("the fields are the header's"),
        }));
        let (first, end) = (ends[0] / 16 * 2, ends[ends.len() - 1].div_ceil(8));
        let bytes = |value: &dyn Fn(Field) -> Wire| {
            let whole = g.concat_big_endian(&Vec::from_iter(fields.iter().map(|&field| value(field))));
            g.slice(whole, 8 * (header.bytes - end), 8 * (end - first))
        };
        let (old, new) = (bytes(&|field| self.old(field)), bytes(&|field| self.last(field)));
        let is_there = g.or(inserted, g.and(was, g.not(removed)));
        self.edits.patch(is_there, self.edits.past(start, first), new);
        if is_behind_udp {
            self.edits.udp_terms.extend(self.edits.terms(old, g.gate(is_there, new)));
        }
        inserted
    }

    /// Opens or closes the header's place, and sets the number that announces it and the lengths that count it.
    fn resize(&mut self, header: &UserHeader, at: Wire, [inserted, removed]: [Wire; 2]) {
        let (After::EtherType(number) | After::UdpPort(number), field) = (header.after, header.after.field());
        let (old, last, edits) = (self.old(field), self.last(field), &mut self.edits);
        let (g, size) = (edits.g, edits.number(header.bytes));
        let growth = g.or(g.gate(inserted, size), g.gate(removed, g.subtract(edits.number(0), size)));
        let changes = g.or(inserted, removed);
        edits.shift(changes, at, growth, [header.bytes; 2]);

        let announcer = g.select(inserted, edits.number(number.into()), g.select(removed, last, old));
        match header.after {
            After::EtherType(_) => edits.patch(changes, edits.network(-2), announcer),
            After::UdpPort(_) => edits.resize_udp(changes, growth, announcer),
        }
    }

    fn ecn(&mut self, ip_offset: Wire) {
        let (g, dscp, is_ipv4) = (self.edits.g, self.old(Field::IpDscp), self.old(Field::Ipv4Valid));
        let (old, new) = (self.old(Field::IpEcn), self.last(Field::IpEcn));
        let of_ipv6 = g.concat_big_endian(&[g.resize(dscp, 2), new, g.slice(self.old(Field::Ipv6FlowLabel), 16, 4)]);
        let byte = g.select(is_ipv4, g.concat_big_endian(&[dscp, new]), of_ipv6);
        self.edits.patch(self.old(Field::IpValid), self.edits.past(ip_offset, 1), byte);
        self.edits.ipv4_terms.extend(self.edits.terms(g.resize(old, 16), g.resize(new, 16)));
    }
}
