//! Every field that the parser can deliver. A value is a big-endian number, and is 0 when its header is not valid.

use super::Header::{self, *};
use super::{After, Layer, ParserSettings};

/// Where a field's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// 1 when the header is announced and lies wholly inside the frame.
    Valid(Header),
    /// Bits of a header. Bit 0 is the most significant bit of the header's first byte.
    Bits {
        header: Header,
        first_bit: u32,
        bits: u32,
    },
    /// The same two, for the user header with this number.
    UserValid(u8),
    UserBits {
        header: u8,
        first_bit: u32,
        bits: u32,
    },
    /// The byte at this offset, whatever header it is in.
    FrameByte(u16),
    /// Worked out by the parser.
    Derived(Derived),
}

/// The fields that have no fixed place in one header. The `Ip` ones are of IPv4 or IPv6, never of a GRH.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derived {
    /// The EtherType after the tags.
    EthType,
    /// The source address is neither a group's nor all zeros.
    EthSrcOk,
    VlanCount,
    IpValid,
    IpDscp,
    IpEcn,
    /// The IP header states a length that runs past the end of the frame.
    IpTruncated,
    /// The protocol after the options or extension headers. Like the three below, 0 if the frame ends inside those.
    IpProtocol,
    /// The packet is one piece of a larger one.
    IpFragment,
    /// The packet is a piece other than the first, and so has no transport header.
    IpLaterFragment,
    /// There are more extension headers than the parser steps over.
    Ipv6TooDeep,
    /// The whole IPv4 header, options included, is in the frame and sums right.
    Ipv4ChecksumOk,
    /// The IPv4 packet's length is at least that of its header.
    Ipv4LengthOk,
    PayloadWord,
}

impl Derived {
    const fn bits_and_layer(self) -> (u32, Layer) {
        match self {
            Self::EthType => (16, Layer::Link),
            Self::EthSrcOk => (1, Layer::Link),
            Self::VlanCount => (2, Layer::Link),
            Self::IpValid | Self::IpTruncated | Self::Ipv4ChecksumOk | Self::Ipv4LengthOk => (1, Layer::Network),
            Self::IpDscp => (6, Layer::Network),
            Self::IpEcn => (2, Layer::Network),
            Self::PayloadWord => (12, Layer::Transport),
            Self::IpProtocol => (8, Layer::Transport),
            Self::IpFragment | Self::IpLaterFragment | Self::Ipv6TooDeep => (1, Layer::Transport),
        }
    }
}

const fn bits(header: Header, first_bit: u32, bits: u32) -> Source {
    Source::Bits { header, first_bit, bits }
}

macro_rules! fields {
    ($($variant:ident $name:literal $source:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Field {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            /// The 32-bit word of the frame in whose middle the payload of an IP packet starts, or 0 if there is none.
            PayloadWord,
            /// The valid field of the user header with this number.
            UserValid(u8),
            /// Bits of a user header, numbered as in [`Source::Bits`]. `first_bit % 8 + bits` is at most 128.
            User { header: u8, first_bit: u16, bits: u8 },
            /// A byte of the frame, for a program that parses it itself. Past the frame's end it means nothing.
            FrameByte(u16),
        }

        impl Field {
            /// The built-in fields that a user can name.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// The name as a user writes it. A field outside [`Self::ALL`] gives only its kind.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::PayloadWord => "payload.word",
                    Self::UserValid(_) => "user.valid",
                    Self::User { .. } => "user.field",
                    Self::FrameByte(_) => "frame.byte",
                }
            }

            #[inline(always)]
            pub const fn source(self) -> Source {
                match self {
                    $(Self::$variant => const { $source },)*
                    Self::PayloadWord => Source::Derived(Derived::PayloadWord),
                    Self::UserValid(header) => Source::UserValid(header),
                    Self::FrameByte(offset) => Source::FrameByte(offset),
                    Self::User { header, first_bit, bits } => {
                        Source::UserBits { header, first_bit: first_bit as u32, bits: bits as u32 }
                    }
                }
            }
        }
    };
}

fields! {
    EthValid "eth.valid" Source::Valid(Ethernet);
    EthDst "eth.dst" bits(Ethernet, 0, 48);
    EthSrc "eth.src" bits(Ethernet, 48, 48);
    EthSrcOk "eth.src_ok" Source::Derived(Derived::EthSrcOk);
    EthType "eth.type" Source::Derived(Derived::EthType);
    VlanCount "vlan.count" Source::Derived(Derived::VlanCount);

    VlanValid "vlan.valid" Source::Valid(Vlan);
    VlanTpid "vlan.tpid" bits(Vlan, 0, 16);
    VlanPcp "vlan.pcp" bits(Vlan, 16, 3);
    VlanDei "vlan.dei" bits(Vlan, 19, 1);
    VlanId "vlan.id" bits(Vlan, 20, 12);

    InnerVlanValid "inner_vlan.valid" Source::Valid(InnerVlan);
    InnerVlanTpid "inner_vlan.tpid" bits(InnerVlan, 0, 16);
    InnerVlanPcp "inner_vlan.pcp" bits(InnerVlan, 16, 3);
    InnerVlanDei "inner_vlan.dei" bits(InnerVlan, 19, 1);
    InnerVlanId "inner_vlan.id" bits(InnerVlan, 20, 12);

    ControlValid "control.valid" Source::Valid(Control);
    ControlOpcode "control.opcode" bits(Control, 0, 16);
    ControlArgument "control.argument" bits(Control, 16, 16);
    ControlTimes "control.times" bits(Control, 32, 128);

    ArpValid "arp.valid" Source::Valid(Arp);
    ArpHardwareType "arp.hardware_type" bits(Arp, 0, 16);
    ArpProtocolType "arp.protocol_type" bits(Arp, 16, 16);
    ArpOperation "arp.operation" bits(Arp, 48, 16);
    ArpSenderMac "arp.sender_mac" bits(Arp, 64, 48);
    ArpSenderIp "arp.sender_ip" bits(Arp, 112, 32);
    ArpTargetMac "arp.target_mac" bits(Arp, 144, 48);
    ArpTargetIp "arp.target_ip" bits(Arp, 192, 32);

    IpValid "ip.valid" Source::Derived(Derived::IpValid);
    IpDscp "ip.dscp" Source::Derived(Derived::IpDscp);
    IpEcn "ip.ecn" Source::Derived(Derived::IpEcn);
    IpTruncated "ip.truncated" Source::Derived(Derived::IpTruncated);
    IpProtocol "ip.protocol" Source::Derived(Derived::IpProtocol);
    IpFragment "ip.fragment" Source::Derived(Derived::IpFragment);
    IpLaterFragment "ip.later_fragment" Source::Derived(Derived::IpLaterFragment);

    Ipv4Valid "ipv4.valid" Source::Valid(Ipv4);
    Ipv4Ihl "ipv4.ihl" bits(Ipv4, 4, 4);
    Ipv4Length "ipv4.length" bits(Ipv4, 16, 16);
    Ipv4LengthOk "ipv4.length_ok" Source::Derived(Derived::Ipv4LengthOk);
    Ipv4Id "ipv4.id" bits(Ipv4, 32, 16);
    Ipv4DontFragment "ipv4.dont_fragment" bits(Ipv4, 49, 1);
    Ipv4MoreFragments "ipv4.more_fragments" bits(Ipv4, 50, 1);
    Ipv4FragmentOffset "ipv4.fragment_offset" bits(Ipv4, 51, 13);
    Ipv4Ttl "ipv4.ttl" bits(Ipv4, 64, 8);
    Ipv4Protocol "ipv4.protocol" bits(Ipv4, 72, 8);
    Ipv4Checksum "ipv4.checksum" bits(Ipv4, 80, 16);
    Ipv4ChecksumOk "ipv4.checksum_ok" Source::Derived(Derived::Ipv4ChecksumOk);
    Ipv4Src "ipv4.src" bits(Ipv4, 96, 32);
    Ipv4Dst "ipv4.dst" bits(Ipv4, 128, 32);

    Ipv6Valid "ipv6.valid" Source::Valid(Ipv6);
    Ipv6FlowLabel "ipv6.flow_label" bits(Ipv6, 12, 20);
    Ipv6PayloadLength "ipv6.payload_length" bits(Ipv6, 32, 16);
    Ipv6NextHeader "ipv6.next_header" bits(Ipv6, 48, 8);
    Ipv6HopLimit "ipv6.hop_limit" bits(Ipv6, 56, 8);
    Ipv6Src "ipv6.src" bits(Ipv6, 64, 128);
    Ipv6Dst "ipv6.dst" bits(Ipv6, 192, 128);
    Ipv6TooDeep "ipv6.too_deep" Source::Derived(Derived::Ipv6TooDeep);

    GrhValid "grh.valid" Source::Valid(Grh);
    GrhTrafficClass "grh.traffic_class" bits(Grh, 4, 8);
    GrhFlowLabel "grh.flow_label" bits(Grh, 12, 20);
    GrhPayloadLength "grh.payload_length" bits(Grh, 32, 16);
    GrhNextHeader "grh.next_header" bits(Grh, 48, 8);
    GrhHopLimit "grh.hop_limit" bits(Grh, 56, 8);
    GrhSrc "grh.src" bits(Grh, 64, 128);
    GrhDst "grh.dst" bits(Grh, 192, 128);

    UdpValid "udp.valid" Source::Valid(Udp);
    UdpSrcPort "udp.src_port" bits(Udp, 0, 16);
    UdpDstPort "udp.dst_port" bits(Udp, 16, 16);
    UdpLength "udp.length" bits(Udp, 32, 16);
    UdpChecksum "udp.checksum" bits(Udp, 48, 16);

    TcpValid "tcp.valid" Source::Valid(Tcp);
    TcpSrcPort "tcp.src_port" bits(Tcp, 0, 16);
    TcpDstPort "tcp.dst_port" bits(Tcp, 16, 16);
    TcpSeq "tcp.seq" bits(Tcp, 32, 32);
    TcpAck "tcp.ack" bits(Tcp, 64, 32);
    TcpDataOffset "tcp.data_offset" bits(Tcp, 96, 4);
    TcpFlags "tcp.flags" bits(Tcp, 104, 8);
    TcpWindow "tcp.window" bits(Tcp, 112, 16);
    TcpChecksum "tcp.checksum" bits(Tcp, 128, 16);
    TcpUrgentPointer "tcp.urgent_pointer" bits(Tcp, 144, 16);

    RoceValid "roce.valid" Source::Valid(Bth);
    BthOpcode "bth.opcode" bits(Bth, 0, 8);
    BthSolicited "bth.solicited" bits(Bth, 8, 1);
    BthMigReq "bth.mig_req" bits(Bth, 9, 1);
    BthPadCount "bth.pad_count" bits(Bth, 10, 2);
    BthVersion "bth.version" bits(Bth, 12, 4);
    BthPkey "bth.pkey" bits(Bth, 16, 16);
    BthFecn "bth.fecn" bits(Bth, 32, 1);
    BthBecn "bth.becn" bits(Bth, 33, 1);
    BthDstQp "bth.dst_qp" bits(Bth, 40, 24);
    BthAckReq "bth.ack_req" bits(Bth, 64, 1);
    BthPsn "bth.psn" bits(Bth, 72, 24);

    RdethValid "rdeth.valid" Source::Valid(Rdeth);
    RdethEeContext "rdeth.ee_context" bits(Rdeth, 8, 24);

    DethValid "deth.valid" Source::Valid(Deth);
    DethQkey "deth.qkey" bits(Deth, 0, 32);
    DethSrcQp "deth.src_qp" bits(Deth, 40, 24);

    XrcethValid "xrceth.valid" Source::Valid(Xrceth);
    XrcethSrq "xrceth.srq" bits(Xrceth, 8, 24);

    FethValid "feth.valid" Source::Valid(Feth);
    FethSelectivity "feth.selectivity" bits(Feth, 26, 2);
    FethPlacement "feth.placement" bits(Feth, 28, 4);

    RethValid "reth.valid" Source::Valid(Reth);
    RethAddress "reth.address" bits(Reth, 0, 64);
    RethRkey "reth.rkey" bits(Reth, 64, 32);
    RethLength "reth.length" bits(Reth, 96, 32);

    AtomicValid "atomic.valid" Source::Valid(AtomicEth);
    AtomicAddress "atomic.address" bits(AtomicEth, 0, 64);
    AtomicRkey "atomic.rkey" bits(AtomicEth, 64, 32);
    AtomicSwapAdd "atomic.swap_add" bits(AtomicEth, 96, 64);
    AtomicCompare "atomic.compare" bits(AtomicEth, 160, 64);

    AethValid "aeth.valid" Source::Valid(Aeth);
    AethSyndrome "aeth.syndrome" bits(Aeth, 0, 8);
    AethMsn "aeth.msn" bits(Aeth, 8, 24);

    AtomicAckValid "atomic_ack.valid" Source::Valid(AtomicAckEth);
    AtomicAckOriginal "atomic_ack.original" bits(AtomicAckEth, 0, 64);

    ImmediateValid "immediate.valid" Source::Valid(ImmDt);
    ImmediateData "immediate.data" bits(ImmDt, 0, 32);

    IethValid "ieth.valid" Source::Valid(Ieth);
    IethRkey "ieth.rkey" bits(Ieth, 0, 32);

    CnpValid "cnp.valid" Source::Valid(Cnp);
}

impl Field {
    /// The width of the value, at most 128.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self.source() {
            Source::Valid(_) | Source::UserValid(_) => 1,
            Source::Bits { bits, .. } | Source::UserBits { bits, .. } => bits,
            Source::FrameByte(_) => 8,
            Source::Derived(derived) => derived.bits_and_layer().0,
        }
    }

    pub fn layer(self, settings: &ParserSettings) -> Layer {
        match self.source() {
            Source::Valid(header) | Source::Bits { header, .. } => header.layer(),
            Source::UserValid(header) | Source::UserBits { header, .. } => {
                match settings.user_headers[usize::from(header)].after {
                    After::EtherType(_) => Layer::Network,
                    After::UdpPort(_) => Layer::Roce,
                }
            }
            Source::FrameByte(_) => Layer::Link,
            Source::Derived(derived) => derived.bits_and_layer().1,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn names_are_distinct() {
        assert_eq!(BTreeSet::from(Field::ALL.map(Field::name)).len(), Field::ALL.len());
    }

    #[test]
    fn every_header_has_a_valid_field() {
        let valid = Field::ALL.iter().filter(|field| matches!(field.source(), Source::Valid(_)));
        assert_eq!(valid.count(), Header::COUNT);
    }

    #[test]
    fn fields_lie_inside_their_header_and_span_at_most_sixteen_bytes() {
        for field in Field::ALL {
            if let Source::Bits { header, first_bit, bits } = field.source() {
                assert!(first_bit + bits <= 8 * header.bytes() && first_bit % 8 + bits <= 128, "{field:?}");
            }
        }
    }
}
