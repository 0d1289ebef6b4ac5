//! The headers that the parser knows, as data: their sizes, their fields, and the numbers that announce them.

mod fields;
mod opcodes;
mod rewrite;
mod user;

use std::collections::BTreeSet;

pub use fields::{Derived, Field, Source};
pub use opcodes::{extension_headers, extension_places, payload_place};
pub use rewrite::{Anchor, DSCP_FIRST_BITS, PATCH_CYCLES, Rewrite, Site, Span};
pub(crate) use user::MAX_USER_HEADERS;
pub use user::{After, MAX_USER_HEADER_BYTES, ParserSettings, UserHeader};

pub const ETHERTYPE_IPV4: u16 = 0x0800;
pub const ETHERTYPE_ARP: u16 = 0x0806;
pub const ETHERTYPE_IPV6: u16 = 0x86dd;
pub const ETHERTYPE_ROCE_V1: u16 = 0x8915;
/// The EtherTypes that start a VLAN tag. Either may stand in either place.
pub const VLAN_ETHERTYPES: [u16; 2] = [0x8100, 0x88a8];
/// Where the first tag, or the EtherType of an untagged frame, starts.
pub const FIRST_TAG_OFFSET: u32 = 12;
/// The address lengths in ARP for IPv4 over Ethernet, as the two bytes stand on the wire.
pub const ARP_ADDRESS_LENGTHS: u16 = 0x0604;

pub const PROTOCOL_TCP: u8 = 6;
pub const PROTOCOL_UDP: u8 = 17;
/// The next header of a GRH that a BTH follows.
pub const PROTOCOL_BTH: u8 = 0x1b;
pub const PROTOCOL_IPV6_FRAGMENT: u8 = 44;
/// The IPv6 extension headers that the parser steps over: hop-by-hop options, routing, fragment, destination options.
pub const IPV6_EXTENSIONS: [u8; 4] = [0, 43, PROTOCOL_IPV6_FRAGMENT, 60];
/// The most extension headers that a design may ask the parser to step over.
pub const MAX_IPV6_EXTENSION_DEPTH: u32 = 8;

pub const UDP_PORT_ROCE_V2: u16 = 4791;
/// The invariant CRC, which ends a RoCE packet, is Ethernet's CRC-32. This is its polynomial, reflected.
pub const ICRC_POLYNOMIAL: u32 = 0xedb8_8320;
pub const ICRC_BYTES: u32 = 4;

/// A header of fixed size. IPv4 and TCP options are not part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Header {
    Ethernet,
    Vlan,
    InnerVlan,
    Control,
    Arp,
    Ipv4,
    Ipv6,
    Grh,
    Udp,
    Tcp,
    Bth,
    Rdeth,
    Deth,
    Xrceth,
    Feth,
    Reth,
    AtomicEth,
    Aeth,
    AtomicAckEth,
    ImmDt,
    Ieth,
    Cnp,
}

impl Header {
    pub const COUNT: usize = Self::Cnp as usize + 1;

    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Vlan | Self::InnerVlan => 4,
            Self::Rdeth | Self::Xrceth | Self::Feth | Self::Aeth | Self::ImmDt | Self::Ieth => 4,
            Self::Udp | Self::Deth | Self::AtomicAckEth => 8,
            Self::Bth => 12,
            Self::Ethernet => 14,
            Self::Reth | Self::Cnp => 16,
            Self::Control | Self::Ipv4 | Self::Tcp => 20,
            Self::Arp | Self::AtomicEth => 28,
            Self::Ipv6 | Self::Grh => 40,
        }
    }

    #[inline]
    pub const fn layer(self) -> Layer {
        match self {
            Self::Ethernet | Self::Vlan | Self::InnerVlan => Layer::Link,
            Self::Control | Self::Arp | Self::Ipv4 | Self::Ipv6 | Self::Grh => Layer::Network,
            Self::Udp | Self::Tcp => Layer::Transport,
            _ => Layer::Roce,
        }
    }
}

/// How far into a frame the parser has to look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Layer {
    /// Addresses and tags.
    Link,
    /// The header that the EtherType announces.
    Network,
    /// What follows IPv4 options and IPv6 extension headers.
    Transport,
    /// The BTH and its extension headers, or a user header behind UDP.
    Roce,
}

/// Cycles from a frame's last beat to its `fields`: one for each step that finds a header, and one to take the fields.
pub fn parser_latency(fields: &BTreeSet<Field>, settings: &ParserSettings) -> u32 {
    let latency = |&field: &Field| match field.layer(settings) {
        // Summing the header is a step of its own.
        _ if field == Field::Ipv4ChecksumOk => 4,
        Layer::Link => 2,
        Layer::Network => 3,
        Layer::Transport => 3 + settings.ipv6_extension_depth,
        Layer::Roce => 4 + settings.ipv6_extension_depth,
    };
    fields.iter().map(latency).max().unwrap_or(2)
}
