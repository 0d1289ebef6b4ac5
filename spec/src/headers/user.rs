//! What a design adds to the parser: headers of its own, and how deep to look.

use super::{Field, UDP_PORT_ROCE_V2};

pub(crate) const MAX_USER_HEADERS: usize = 4;
pub const MAX_USER_HEADER_BYTES: u32 = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParserSettings {
    /// How many IPv6 extension headers the parser steps over.
    pub ipv6_extension_depth: u32,
    /// Each has a trigger that no other header has, so a frame holds at most one of them.
    pub user_headers: Vec<UserHeader>,
}

/// A header of fixed size that a design declares. It ends the parse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserHeader {
    pub name: String,
    pub after: After,
    pub bytes: u32,
}

/// What announces a user header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum After {
    /// The EtherType after the tags.
    EtherType(u16),
    /// The destination port of a UDP header.
    UdpPort(u16),
}

impl After {
    /// Such a header follows the BTH and its extension headers.
    pub const ROCE: Self = Self::UdpPort(UDP_PORT_ROCE_V2);

    /// Where the number stands.
    pub(crate) fn field(self) -> Field {
        if let Self::EtherType(_) = self { Field::EthType } else { Field::UdpDstPort }
    }
}
