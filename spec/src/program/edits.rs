//! Builds a deparser as a dataflow graph, and keeps the frame's lengths and checksums right.

use super::{ChecksumPatch, Deparser, Logic, Operand, Patch, Program, Shift, Variable};
use crate::headers::{Field, Header};
use roce_dataflow::{Graph, Wire};

const OFFSET_BITS: u32 = 16;
const MAX_PATCH_BYTES: u32 = 16;

pub(crate) struct Edits<'a> {
    logic: &'a Logic,
    pub g: &'a Graph,
    program: &'a Program,
    deparser: Deparser<Wire>,
    /// The terms of the differences of the IPv4 and UDP checksums.
    pub ipv4_terms: Vec<Wire>,
    pub udp_terms: Vec<Wire>,
}

impl<'a> Edits<'a> {
    /// They begin with those that the program already makes.
    pub fn new(logic: &'a Logic, program: &'a Program) -> Self {
        let wire = |operand| match operand {
            Operand::Variable(variable) => logic.read(program, variable),
            constant => logic.operand(program, constant, u128::BITS),
        };
        let deparser = match &program.egress {
            Some(egress) => egress.deparser.map(wire),
            None => Deparser::of_length(logic.read(program, Variable::Length)),
        };
        Self { logic, g: &logic.g, program, deparser, ipv4_terms: Vec::new(), udp_terms: Vec::new() }
    }

    pub fn read(&self, variable: Variable) -> Wire {
        self.logic.read(self.program, variable)
    }

    /// A field as ingress has left it.
    pub fn field(&self, field: Field) -> Wire {
        self.read(Variable::Header(field))
    }

    pub fn number(&self, value: u32) -> Wire {
        self.g.constant(OFFSET_BITS, value.into())
    }

    pub fn widened(&self, wire: Wire) -> Wire {
        self.g.resize(wire, OFFSET_BITS)
    }

    pub fn past(&self, offset: Wire, bytes: u32) -> Wire {
        self.g.add(offset, self.number(bytes))
    }

    pub fn bytes_of(&self, words: Wire) -> Wire {
        self.g.shift_left_by(self.widened(words), 2)
    }

    /// An offset from the end of the EtherType.
    pub fn network(&self, bytes: i32) -> Wire {
        self.past(self.bytes_of(self.field(Field::VlanCount)), Header::Ethernet.bytes().saturating_add_signed(bytes))
    }

    /// An offset from the start of the UDP header.
    pub fn udp(&self, bytes: u32) -> Wire {
        self.past(self.bytes_of(self.field(Field::PayloadWord)), 2 + bytes)
    }

    pub fn stored_length(&self) -> Wire {
        self.widened(self.read(Variable::Length))
    }

    /// The frame's length after the edits so far.
    pub fn length(&self) -> Wire {
        self.widened(self.deparser.length)
    }

    /// Whether the edits so far move any byte, or write one from `offset` on.
    pub fn reach(&self, offset: Wire) -> Wire {
        let g = self.g;
        let mut flags = vec![g.not(g.equal(self.length(), self.stored_length()))];
        flags.extend(self.deparser.shift.iter().map(|it| g.not(g.is(it.amount, it.most_inserted.into()))));
        for patch in &self.deparser.patches {
            let is_beyond = |byte: u32| {
                let is_written = g.bit(g.resize(patch.mask, patch.bytes), patch.bytes - 1 - byte);
                g.and(is_written, g.not(g.less(self.past(self.widened(patch.offset), byte), offset)))
            };
            flags.extend((0..patch.bytes).map(is_beyond));
        }
        g.any(&flags)
    }

    /// Takes back the patches so far.
    pub fn undo(&mut self, enable: Wire) {
        let (g, keeps) = (self.g, self.g.not(enable));
        self.deparser.patches.iter_mut().for_each(|it| it.mask = g.gate(keeps, g.resize(it.mask, it.bytes)));
        self.deparser.checksums.iter_mut().for_each(|it| it.enable = g.and(keeps, g.resize(it.enable, 1)));
    }

    pub fn patch(&mut self, enable: Wire, offset: Wire, value: Wire) {
        let (g, all) = (self.g, self.g.bits(value) / 8);
        for first in (0..all).step_by(MAX_PATCH_BYTES as usize) {
            let bytes = MAX_PATCH_BYTES.min(all - first);
            let value = g.slice(value, 8 * (all - first - bytes), 8 * bytes);
            self.patch_bytes(g.repeat(enable, bytes), self.past(offset, first), value);
        }
    }

    /// Up to 16 bytes, each with a bit of `mask`.
    pub fn patch_bytes(&mut self, mask: Wire, offset: Wire, value: Wire) {
        if self.g.value(mask) != Some(0) {
            self.deparser.patches.push(Patch { bytes: self.g.bits(mask), offset, value, mask });
        }
    }

    /// Inserts `growth` bytes, or removes them if it is negative, in place of any shift so far. It is 0 without `enable`.
    pub fn shift(&mut self, enable: Wire, at: Wire, growth: Wire, [most_inserted, most_removed]: [u32; 2]) {
        let g = self.g;
        let Some(Shift { at: other_at, amount, most_inserted: inserted, most_removed: removed }) = self.deparser.shift
        else {
            let amount = g.subtract(self.number(most_inserted), growth);
            self.deparser.shift = Some(Shift { at, amount, most_inserted, most_removed });
            self.deparser.length = g.add(self.length(), growth);
            return;
        };
        let (most_inserted, most_removed) = (most_inserted.max(inserted), most_removed.max(removed));
        let other_amount = self.past(self.widened(amount), most_inserted - inserted);
        let amount = g.select(enable, g.subtract(self.number(most_inserted), growth), other_amount);
        let at = g.select(enable, at, self.widened(other_at));
        self.deparser.shift = Some(Shift { at, amount, most_inserted, most_removed });
        self.cut(enable, g.add(self.stored_length(), growth));
    }

    pub fn cut(&mut self, enable: Wire, length: Wire) {
        self.deparser.length = self.g.select(enable, length, self.length());
    }

    /// What replacing the words of `old` by those of `new` adds to a sum.
    pub fn terms(&self, old: Wire, new: Wire) -> Vec<Wire> {
        let inverses = self.g.words(old).into_iter().map(|word| self.g.not(word));
        inverses.chain(self.g.words(new)).collect()
    }

    /// Counts `growth` in the IP and UDP lengths, and sets the destination port. Without `enable`, neither differs.
    pub fn resize_udp(&mut self, enable: Wire, growth: Wire, port: Wire) {
        let g = self.g;
        let [ipv4, ipv6, udp] =
            [Field::Ipv4Length, Field::Ipv6PayloadLength, Field::UdpLength].map(|it| self.field(it));
        self.patch(g.and(enable, self.field(Field::Ipv4Valid)), self.network(2), g.add(ipv4, growth));
        self.patch(g.and(enable, self.field(Field::Ipv6Valid)), self.network(4), g.add(ipv6, growth));
        self.patch(enable, self.udp(2), g.concat_big_endian(&[port, g.add(udp, growth)]));
        self.ipv4_terms.extend(self.terms(ipv4, g.add(ipv4, growth)));
        // The pseudo-header has the length too.
        let length = self.terms(udp, g.add(udp, growth));
        self.udp_terms.extend([self.terms(self.field(Field::UdpDstPort), port), length.clone(), length].concat());
    }

    /// `ip_offset` is where the IP header is in the end.
    pub fn finish(mut self, ip_offset: Wire) -> Deparser<Wire> {
        let g = self.g;
        for (terms, valid) in [(&self.ipv4_terms, Field::Ipv4Valid), (&self.udp_terms, Field::UdpValid)] {
            if !terms.is_empty() {
                let (difference, is_optional) = (g.ones_complement_sum(terms), valid == Field::UdpValid);
                let offset = if is_optional { self.udp(6) } else { self.past(ip_offset, 10) };
                let is_same = g.or(g.is(difference, 0), g.is(difference, u16::MAX.into()));
                let enable = g.and(self.field(valid), g.not(is_same));
                self.deparser.checksums.push(ChecksumPatch { enable, offset, difference, is_optional });
            }
        }
        self.deparser
    }
}
