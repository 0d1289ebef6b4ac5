//! How a frame's fields are packed on their way from a port's parser to the tables.
//!
//! A frame has one network header and one transport header. Fields of different headers that lie at the same offset,
//! such as IPv4 and IPv6 addresses, are therefore taken and queued once, as they stand in the frame. They become fields
//! again, 0 unless their header is valid, where all ports' vectors have come together. By then the valid bits come
//! from registers, which a wide field's clear needs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use roce_spec::headers::{Field, Header, Layer, Source};
use roce_verilog::Sig;

use super::names::port_name;

#[derive(Default)]
pub(crate) struct Vector {
    /// The fields that have bits of their own.
    pub whole: BTreeSet<Field>,
    /// The others, each with its header's valid field and its offset.
    overlaid: BTreeMap<Field, (Field, SharedBits)>,
    pub(super) runs: Vec<SharedBits>,
}

/// Some bits of whichever header a layer has.
#[derive(Clone)]
pub(super) struct SharedBits {
    pub layer: Layer,
    pub bits: Range<u32>,
}

impl Vector {
    pub fn new(fields: &BTreeSet<Field>) -> Self {
        let overlaid: BTreeMap<_, _> = fields.iter().filter_map(|&field| Some((field, offset(field)?))).collect();
        let mut whole: BTreeSet<_> = fields.iter().copied().filter(|field| !overlaid.contains_key(field)).collect();
        whole.extend(overlaid.values().map(|&(valid, _)| valid));

        let mut runs: Vec<_> = overlaid.values().map(|(_, run)| run.clone()).collect();
        runs.sort_by_key(|run| (run.layer, run.bits.start));
        runs.dedup_by(|next, last| {
            let joins = last.overlaps(next);
            if joins {
                last.bits.end = last.bits.end.max(next.bits.end);
            }
            joins
        });
        Self { whole, overlaid, runs }
    }

    /// The parser's outputs that follow the whole fields in the vector, with their numbers, names and widths.
    pub fn shared_ports(&self) -> impl Iterator<Item = (usize, String, u32)> {
        self.runs.iter().enumerate().map(|(index, run)| (index, run.name(), run.width()))
    }

    /// For each field and then each run: its bits in an untagged frame, if every frame that has it has it there.
    pub fn untagged_bits(&self) -> impl Iterator<Item = Option<Range<u32>>> {
        let of_field = |field: &Field| match field.source() {
            Source::Bits { header: Header::Ethernet, first_bit, bits } => Some(first_bit..first_bit + bits),
            _ => None,
        };
        let network = 8 * Header::Ethernet.bytes();
        let of_run = move |SharedBits { layer, bits }: &SharedBits| {
            (*layer == Layer::Network).then_some(network + bits.start..network + bits.end)
        };
        self.whole.iter().map(of_field).chain(self.runs.iter().map(of_run))
    }

    pub fn bits(&self) -> u32 {
        self.whole.iter().map(|field| field.bits()).chain(self.runs.iter().map(SharedBits::width)).sum()
    }

    pub fn split<'m>(&self, vector: Sig<'m>) -> BTreeMap<Field, Sig<'m>> {
        let mut rest = vector.splitter();
        let mut fields: BTreeMap<_, _> = self.whole.iter().map(|&field| (field, rest.take(field.bits()))).collect();
        for run in &self.runs {
            let shared = rest.take(run.width());
            for (&field, (valid, own)) in self.overlaid.iter().filter(|(_, (_, own))| own.overlaps(run)) {
                let value = shared.slice(run.bits.end - own.bits.end, own.width()).gate(fields[valid]);
                fields.insert(field, vector.module().wire(&format!("launched_{}", port_name(field)), value));
            }
        }
        fields
    }
}

/// Where a field is, if it is in a header that takes turns with others, and that header's valid field.
fn offset(field: Field) -> Option<(Field, SharedBits)> {
    let Source::Bits { header, first_bit, bits } = field.source() else { return None };
    let valid = Field::ALL.into_iter().find(|field| field.source() == Source::Valid(header))?;
    matches!(header, Header::Arp | Header::Ipv4 | Header::Ipv6 | Header::Grh | Header::Udp | Header::Tcp)
        .then(|| (valid, SharedBits { layer: header.layer(), bits: first_bit..first_bit + bits }))
}

impl SharedBits {
    pub fn name(&self) -> String {
        format!("{:?}_bits{}to{}", self.layer, self.bits.start, self.bits.end - 1).to_lowercase()
    }

    pub fn width(&self) -> u32 {
        self.bits.end - self.bits.start
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.layer == other.layer && self.bits.start < other.bits.end && other.bits.start < self.bits.end
    }
}

#[cfg(test)]
mod tests {
    use super::Field::*;
    use super::*;

    #[test]
    fn ipv4_addresses_and_tcp_ports_take_no_bits_beside_those_of_ipv6_and_udp() {
        let vector = Vector::new(&[EthDst, Ipv4Src, Ipv4Dst, Ipv6Src, Ipv6Dst, UdpSrcPort, TcpSrcPort].into());
        assert_eq!(vector.whole, [EthDst, Ipv4Valid, Ipv6Valid, UdpValid, TcpValid].into());
        assert_eq!(vector.bits(), 48 + 2 * 128 + 16 + 4);
    }
}
