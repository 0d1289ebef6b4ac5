//! Writes what the egress tables have set into the frame, and keeps its lengths and checksums right.

use super::logic::Logic;
use super::scope::Scope;
use crate::headers::{After, Field, Header, UserHeader};
use crate::program::{ChecksumPatch, Deparser, Patch, Program, Shift, Variable};
use roce_dataflow::{Graph, Wire};
use roce_p4::Phase;
use std::collections::BTreeMap;

const OFFSET_BITS: u32 = 16;
const MAX_PATCH_BYTES: u32 = 16;

pub struct Edit<'a> {
    /// The metadata that has each changed field's last value.
    pub values: BTreeMap<Field, Variable>,
    /// The design's own header that is changed, and its number.
    pub header: Option<(u8, &'a UserHeader)>,
}

struct Builder<'a> {
    logic: &'a Logic,
    g: &'a Graph,
    program: &'a Program,
    values: &'a BTreeMap<Field, Variable>,
    deparser: Deparser<Wire>,
    /// The terms of the differences of the IPv4 and UDP checksums.
    ipv4_terms: Vec<Wire>,
    udp_terms: Vec<Wire>,
}

pub fn add(edit: Edit, scope: &mut Scope) {
    let (logic, program) = (Logic::default(), &scope.program);
    let length = logic.read(program, Variable::Length);
    let mut builder = Builder {
        logic: &logic,
        g: &logic.g,
        program,
        values: &edit.values,
        deparser: Deparser { shift: None, patches: Vec::new(), checksums: Vec::new(), length },
        ipv4_terms: Vec::new(),
        udp_terms: Vec::new(),
    };
    let mut ip_offset = builder.network(0);
    if let Some((number, header)) = edit.header {
        let own = |(_, variable): &(String, Variable)| match *variable {
            Variable::Header(field @ Field::User { header, .. }) if header == number => Some(field),
            _ => None,
        };
        let inserted = builder.own_header(number, header, &Vec::from_iter(scope.names.iter().filter_map(own)));
        if matches!(header.after, After::EtherType(_)) {
            ip_offset = logic.g.add(ip_offset, logic.g.gate(inserted, builder.number(header.bytes)));
        }
    }
    if edit.values.contains_key(&Field::IpEcn) {
        builder.ecn(ip_offset);
    }
    let deparser = builder.finish(ip_offset);
    let mut lowering = logic.lowering(&mut scope.program, |input| edit.values.values().any(|&value| value == input));
    let deparser = deparser.map(|wire| lowering.operand(wire, Phase::Egress));
    lowering.finish(deparser);
}

impl Builder<'_> {
    fn old(&self, field: Field) -> Wire {
        self.logic.read(self.program, Variable::Header(field))
    }

    fn last(&self, field: Field) -> Wire {
        self.values.get(&field).map_or_else(|| self.old(field), |&value| self.logic.read(self.program, value))
    }

    fn number(&self, value: u32) -> Wire {
        self.g.constant(OFFSET_BITS, value.into())
    }

    fn past(&self, offset: Wire, bytes: u32) -> Wire {
        self.g.add(offset, self.number(bytes))
    }

    fn words_and(&self, words: Field, bytes: u32) -> Wire {
        self.past(self.g.shift_left_by(self.g.resize(self.old(words), OFFSET_BITS), 2), bytes)
    }

    /// An offset from the end of the EtherType.
    fn network(&self, bytes: i32) -> Wire {
        self.words_and(Field::VlanCount, Header::Ethernet.bytes().saturating_add_signed(bytes))
    }

    /// An offset from the start of the UDP header.
    fn udp(&self, bytes: u32) -> Wire {
        self.words_and(Field::PayloadWord, 2 + bytes)
    }

    fn patch(&mut self, enable: Wire, offset: Wire, value: Wire) {
        let (g, all) = (self.g, self.g.bits(value) / 8);
        for first in (0..all).step_by(MAX_PATCH_BYTES as usize) {
            let bytes = MAX_PATCH_BYTES.min(all - first);
            let (value, mask) = (g.slice(value, 8 * (all - first - bytes), 8 * bytes), g.repeat(enable, bytes));
            self.deparser.patches.push(Patch { bytes, offset: self.past(offset, first), value, mask });
        }
    }

    /// What replacing the words of `old` by those of `new` adds to a sum.
    fn terms(&self, old: Wire, new: Wire) -> Vec<Wire> {
        let inverses = self.g.words(old).into_iter().map(|word| self.g.not(word));
        inverses.chain(self.g.words(new)).collect()
    }

    /// Gives the flag that says that it is inserted.
    fn own_header(&mut self, number: u8, header: &UserHeader, fields: &[Field]) -> Wire {
        let (g, is_behind_udp) = (self.g, matches!(header.after, After::UdpPort(_)));
        let (was, is) = (self.old(Field::UserValid(number)), self.last(Field::UserValid(number)));
        let start = if is_behind_udp { self.udp(Header::Udp.bytes()) } else { self.network(0) };
        let [inserted, removed] = match self.values.contains_key(&Field::UserValid(number)) {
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

        let is_whole = self.deparser.shift.is_some();
        let changed = fields.iter().filter(|field| is_whole || self.values.contains_key(field));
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
        self.patch(is_there, self.past(start, first), new);
        if is_behind_udp {
            self.udp_terms.extend(self.terms(old, g.gate(is_there, new)));
        }
        inserted
    }

    /// Opens or closes the header's place, and sets the number that announces it and the lengths that count it.
    fn resize(&mut self, header: &UserHeader, at: Wire, [inserted, removed]: [Wire; 2]) {
        let (g, bytes, size) = (self.g, header.bytes, self.number(header.bytes));
        let growth = g.or(g.gate(inserted, size), g.gate(removed, g.subtract(self.number(0), size)));
        let (changes, amount) = (g.or(inserted, removed), g.subtract(size, growth));
        self.deparser.shift = Some(Shift { at, amount, most_inserted: bytes, most_removed: bytes });
        self.deparser.length = g.add(g.resize(self.deparser.length, OFFSET_BITS), growth);

        let (After::EtherType(number) | After::UdpPort(number), field) = (header.after, header.after.field());
        let announcer =
            g.select(inserted, self.number(number.into()), g.select(removed, self.last(field), self.old(field)));
        if field == Field::EthType {
            return self.patch(changes, self.network(-2), announcer);
        }
        let [ipv4, ipv6, udp] = [Field::Ipv4Length, Field::Ipv6PayloadLength, Field::UdpLength].map(|it| self.old(it));
        self.patch(g.and(changes, self.old(Field::Ipv4Valid)), self.network(2), g.add(ipv4, growth));
        self.patch(g.and(changes, self.old(Field::Ipv6Valid)), self.network(4), g.add(ipv6, growth));
        self.patch(changes, self.udp(2), g.concat_big_endian(&[announcer, g.add(udp, growth)]));
        self.ipv4_terms.extend(self.terms(ipv4, g.add(ipv4, growth)));
        // The pseudo-header has the length too.
        let length = self.terms(udp, g.add(udp, growth));
        self.udp_terms.extend([self.terms(self.old(field), announcer), length.clone(), length].concat());
    }

    fn ecn(&mut self, ip_offset: Wire) {
        let (g, dscp, is_ipv4) = (self.g, self.old(Field::IpDscp), self.old(Field::Ipv4Valid));
        let (old, new) = (self.old(Field::IpEcn), self.last(Field::IpEcn));
        let of_ipv6 = g.concat_big_endian(&[g.resize(dscp, 2), new, g.slice(self.old(Field::Ipv6FlowLabel), 16, 4)]);
        let byte = g.select(is_ipv4, g.concat_big_endian(&[dscp, new]), of_ipv6);
        self.patch(self.old(Field::IpValid), self.past(ip_offset, 1), byte);
        self.ipv4_terms.extend(self.terms(g.resize(old, 16), g.resize(new, 16)));
    }

    fn finish(mut self, ip_offset: Wire) -> Deparser<Wire> {
        let g = self.g;
        for (terms, valid) in [(&self.ipv4_terms, Field::Ipv4Valid), (&self.udp_terms, Field::UdpValid)] {
            if !terms.is_empty() {
                let (difference, is_optional) = (g.ones_complement_sum(terms), valid == Field::UdpValid);
                let offset = if is_optional { self.udp(6) } else { self.past(ip_offset, 10) };
                let is_same = g.or(g.is(difference, 0), g.is(difference, u16::MAX.into()));
                let enable = g.and(self.old(valid), g.not(is_same));
                self.deparser.checksums.push(ChecksumPatch { enable, offset, difference, is_optional });
            }
        }
        self.deparser
    }
}
