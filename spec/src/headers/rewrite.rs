//! Which fields can be written back into a frame, where they lie, and which checksums cover them.

use std::collections::{BTreeMap, BTreeSet};

use super::{After, Field, Header, Layer, ParserSettings, Source, extension_places};

/// Cycles from a frame's old and new values to its edit.
pub const PATCH_CYCLES: u64 = 2;

impl Field {
    /// Whether a program may change the field. Those that give a frame its shape, ECN and checksums may not be changed.
    pub const fn is_writable(self) -> bool {
        use Field::*;
        match self {
            IpDscp | User { .. } => true,
            VlanTpid | InnerVlanTpid | ControlOpcode | ControlArgument | ControlTimes => false,
            Ipv4Ihl | Ipv4Length | Ipv4MoreFragments | Ipv4FragmentOffset | Ipv4Protocol | Ipv4Checksum => false,
            Ipv6PayloadLength | Ipv6NextHeader | GrhPayloadLength | GrhNextHeader => false,
            UdpLength | UdpChecksum | TcpDataOffset | TcpChecksum | BthOpcode => false,
            _ => matches!(self.source(), Source::Bits { .. }),
        }
    }

    /// Whether the ICRC of a RoCE packet covers the field.
    #[inline]
    pub const fn is_under_icrc(self) -> bool {
        use Field::*;
        match (self, self.source()) {
            (Ipv4Ttl | Ipv4Checksum | Ipv6FlowLabel | Ipv6HopLimit | UdpChecksum | BthFecn | BthBecn, _) => false,
            (GrhTrafficClass | GrhFlowLabel | GrhHopLimit, _) => false,
            (_, Source::Bits { header: Header::Ipv4 | Header::Ipv6 | Header::Grh | Header::Udp, .. }) => true,
            (_, Source::Bits { header, .. }) => matches!(header.layer(), Layer::Roce),
            _ => false,
        }
    }
}

/// A place in a frame from which headers lie at fixed distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Anchor {
    /// The first byte.
    Frame,
    /// The byte after the EtherType.
    Network,
    /// The byte after the IP header and its options or extension headers. For RoCEv1, 8 bytes before the BTH.
    Payload,
}

/// Where a header may lie.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub valid: Field,
    pub anchor: Anchor,
    pub offset_bytes: u32,
    /// The BTH opcodes that put the header here, if others put it elsewhere.
    pub opcodes: Option<Vec<u8>>,
}

/// Where a field may lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub field: Field,
    pub site: Site,
    /// Counted from the start of the header.
    pub first_bit: u32,
}

impl Span {
    /// Whether `checksum` covers these bits, in a frame that has both.
    pub fn is_covered_by(&self, checksum: Field) -> bool {
        let is_address = matches!(self.field, Field::Ipv4Src | Field::Ipv4Dst | Field::Ipv6Src | Field::Ipv6Dst);
        let is_tcp = self.site.valid == Field::TcpValid;
        match checksum {
            Field::Ipv4Checksum => self.site.valid == Field::Ipv4Valid,
            Field::UdpChecksum => is_address || self.site.anchor == Anchor::Payload && !is_tcp,
            Field::TcpChecksum => is_address || is_tcp,
            _ => false,
        }
    }
}

/// The fields that a design writes back, and what follows from them.
#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    written: BTreeSet<Field>,
    spans: Vec<Span>,
    checksums: Vec<Span>,
    under_icrc: BTreeSet<Field>,
}

impl Rewrite {
    /// Every field of `written` must be writable, and no two may overlap. Only those of `in_roce` ever change in a RoCE packet.
    pub fn new(written: &BTreeSet<Field>, in_roce: &BTreeSet<Field>, parser: &ParserSettings) -> Self {
        assert!(written.iter().all(|field| field.is_writable()), "not all of {written:?} are writable");
        let spans: Vec<_> = written.iter().flat_map(|&field| spans_of(field, parser)).collect();
        let under_icrc: BTreeSet<_> = in_roce.iter().copied().filter(|field| field.is_under_icrc()).collect();
        let covers_icrc = |checksum| checksum == Field::UdpChecksum && !under_icrc.is_empty();
        let checksums = [Field::Ipv4Checksum, Field::UdpChecksum, Field::TcpChecksum]
            .into_iter()
            .filter(|&checksum| covers_icrc(checksum) || spans.iter().any(|span| span.is_covered_by(checksum)))
            .flat_map(|checksum| spans_of(checksum, parser))
            .collect();
        Self { written: written.clone(), spans, checksums, under_icrc }
    }

    pub fn written(&self) -> &BTreeSet<Field> {
        &self.written
    }

    /// Every place where a written field may lie.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The checksums that cover a written field.
    pub fn checksums(&self) -> &[Span] {
        &self.checksums
    }

    pub fn patches_icrc(&self) -> bool {
        !self.under_icrc.is_empty()
    }

    /// The places in which a change calls for another ICRC.
    pub fn spans_under_icrc(&self) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(|span| self.under_icrc.contains(&span.field))
    }

    /// The fields whose values as parsed go into an edit.
    pub fn old_fields(&self) -> BTreeSet<Field> {
        let is_covered = |span: &&Span| self.checksums.iter().any(|checksum| span.is_covered_by(checksum.field));
        let summed = self.spans.iter().filter(is_covered).chain(&self.checksums);
        let mut fields: BTreeSet<_> = summed.map(|span| span.field).collect();
        for Span { site, .. } in self.spans.iter().chain(&self.checksums) {
            fields.insert(site.valid);
            fields.extend(site.opcodes.as_ref().map(|_| Field::BthOpcode));
            fields.extend(match site.anchor {
                Anchor::Frame => None,
                Anchor::Network => Some(Field::VlanCount),
                Anchor::Payload => Some(Field::PayloadWord),
            });
        }
        if self.reaches_roce() {
            fields.extend([Field::GrhValid, Field::VlanCount]);
        }
        if self.patches_icrc() {
            fields.extend(self.under_icrc.iter().chain(&[Field::RoceValid, Field::UdpLength, Field::GrhPayloadLength]));
        }
        fields
    }

    /// Whether a field of the BTH or of one of its extension headers is written, or the ICRC.
    pub fn reaches_roce(&self) -> bool {
        let is_roce = |source| matches!(source, Source::Bits { header, .. } if header.layer() == Layer::Roce);
        self.patches_icrc() || self.written.iter().any(|field| is_roce(field.source()))
    }
}

fn spans_of(field: Field, parser: &ParserSettings) -> Vec<Span> {
    let at = |sites: Vec<Site>, first_bit| sites.into_iter().map(move |site| Span { field, site, first_bit });
    match field.source() {
        Source::Bits { header, first_bit, .. } => at(sites_of(header), first_bit).collect(),
        Source::UserBits { header, first_bit, .. } => {
            let (anchor, offset_bytes) = match parser.user_headers[usize::from(header)].after {
                After::EtherType(_) => (Anchor::Network, 0),
                After::UdpPort(_) => (Anchor::Payload, Header::Udp.bytes()),
            };
            at(vec![Site { valid: Field::UserValid(header), anchor, offset_bytes, opcodes: None }], first_bit).collect()
        }
        _ => DSCP_FIRST_BITS.into_iter().flat_map(|(header, first_bit)| at(sites_of(header), first_bit)).collect(),
    }
}

/// Where `ip.dscp` starts in each family's header.
pub const DSCP_FIRST_BITS: [(Header, u32); 2] = [(Header::Ipv4, 8), (Header::Ipv6, 4)];

fn sites_of(header: Header) -> Vec<Site> {
    let valid = Field::ALL.into_iter().find(|field| field.source() == Source::Valid(header));
    let valid = valid.expect("every header has a valid field");
    let site = |anchor, offset_bytes, opcodes| Site { valid, anchor, offset_bytes, opcodes };
    let (anchor, offset_bytes) = match (header, header.layer()) {
        (Header::Vlan, _) => (Anchor::Frame, super::FIRST_TAG_OFFSET),
        (Header::InnerVlan, _) => (Anchor::Frame, super::FIRST_TAG_OFFSET + Header::Vlan.bytes()),
        (Header::Bth, _) => (Anchor::Payload, Header::Udp.bytes()),
        (_, Layer::Link) => (Anchor::Frame, 0),
        (_, Layer::Network) => (Anchor::Network, 0),
        (_, Layer::Transport) => (Anchor::Payload, 0),
        (_, Layer::Roce) => {
            let mut places = BTreeMap::<_, Vec<_>>::new();
            for &(opcode, bytes) in &extension_places()[&header] {
                places.entry(Header::Udp.bytes() + bytes).or_default().push(opcode);
            }
            let moves = places.len() > 1;
            let place = |(bytes, opcodes)| site(Anchor::Payload, bytes, moves.then_some(opcodes));
            return places.into_iter().map(place).collect();
        }
    };
    vec![site(anchor, offset_bytes, None)]
}

#[cfg(test)]
mod tests {
    use super::Field::*;
    use super::*;

    #[test]
    fn no_two_writable_fields_overlap() {
        let writable = Field::ALL.into_iter().filter(|field| field.is_writable()).collect();
        let rewrite = Rewrite::new(&writable, &writable, &ParserSettings::default());
        let mut taken = BTreeSet::new();
        for Span { field, site, first_bit } in rewrite.spans().iter().chain(rewrite.checksums()) {
            assert!((*first_bit..first_bit + field.bits()).all(|bit| taken.insert((site, bit))), "{field:?}");
        }
    }

    #[test]
    fn a_router_needs_few_old_values_and_leaves_the_icrc_alone() {
        let written = BTreeSet::from([EthDst, EthSrc, IpDscp, Ipv4Ttl, Ipv6HopLimit]);
        let old = Rewrite::new(&written, &written, &ParserSettings::default()).old_fields();
        assert_eq!(old, [EthValid, VlanCount, IpDscp, Ipv4Valid, Ipv4Ttl, Ipv4Checksum, Ipv6Valid].into());
        assert!(!written.iter().any(|field| field.is_under_icrc()));
        assert!([Ipv4Id, Ipv6Dst, GrhSrc, UdpSrcPort, BthPsn, RethRkey].iter().all(|field| field.is_under_icrc()));
    }
}
