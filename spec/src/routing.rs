//! The settings of the router and of VLANs. The driver takes the same routes, groups and next hops at run time.

use crate::program::{BalanceMode, PrefixMemory};
use crate::time::Picos;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::str::FromStr;

/// 0 marks a tag that carries only a priority, and 4095 is reserved.
pub const VLAN_IDS: RangeInclusive<u16> = 1..=4094;

#[derive(Clone, Debug, PartialEq)]
pub struct Router {
    /// Frames for it are routed, and routed frames come from it.
    pub mac: u64,
    /// ARP requests for these are answered.
    pub addresses: Vec<Ipv4Addr>,
    pub sizes: RouterSizes,
    pub memory: PrefixMemory,
    pub hash_seed: u32,
    pub flowlet_gap: Picos,
    /// Whether the least loaded port is the one with the shortest queues.
    pub by_queue_depth: bool,
    /// Whether ECMP moves only the flows of a member that goes or comes.
    pub is_resilient: bool,
    pub routes: Vec<Route>,
    pub groups: Vec<Group>,
    pub next_hops: Vec<NextHop>,
}

/// How many entries each table has room for. All are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouterSizes {
    /// 0 leaves the family out of the hardware, here and in the next.
    pub ipv4_routes: u32,
    pub ipv6_routes: u32,
    /// 0 leaves out the flow hash and the balancer.
    pub groups: u32,
    /// Next hops on each port.
    pub neighbours: u32,
    pub flowlets: u32,
}

impl Default for RouterSizes {
    fn default() -> Self {
        Self { ipv4_routes: 16, ipv6_routes: 8, groups: 16, neighbours: 4, flowlets: 1024 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub prefix: Prefix,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The [`NextHop`] with these two numbers.
    Port { port: usize, neighbour: usize },
    /// The [`Group`] with this number.
    Group(usize),
}

/// Ports that share a route's traffic. Each sends to its neighbour 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub number: usize,
    pub ports: Vec<usize>,
    pub mode: BalanceMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NextHop {
    pub port: usize,
    /// Tells apart the next hops on one port.
    pub neighbour: usize,
    pub mac: u64,
    /// The VLAN tag that frames for it get. Only in a design with VLANs.
    pub tag: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vlan {
    pub id: u16,
    pub tagged: Vec<usize>,
    /// Untagged frames from these ports belong to it.
    pub untagged: Vec<usize>,
}

/// The addresses that share their first bits, as in `192.0.2.0/24`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prefix {
    address: IpAddr,
    length: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PrefixError {
    #[error("{0:?} is not an IPv4 or IPv6 prefix")]
    Malformed(String),
    #[error("an address has fewer than {0} bits")]
    TooLong(u32),
    #[error("{0} has bits set after its first {1}")]
    HostBits(IpAddr, u32),
}

impl Prefix {
    pub fn new(address: IpAddr, length: u32) -> Result<Self, PrefixError> {
        let prefix = Self { address, length };
        if length > prefix.address_bits() {
            Err(PrefixError::TooLong(length))
        } else if prefix.key() & !prefix.mask() != 0 {
            Err(PrefixError::HostBits(address, length))
        } else {
            Ok(prefix)
        }
    }

    /// The prefix of one address alone.
    pub(crate) fn host(address: IpAddr) -> Self {
        Self { address, length: Self { address, length: 0 }.address_bits() }
    }

    pub(crate) fn is_ipv4(self) -> bool {
        self.address.is_ipv4()
    }

    pub fn key(self) -> u128 {
        match self.address {
            IpAddr::V4(address) => address.to_bits().into(),
            IpAddr::V6(address) => address.to_bits(),
        }
    }

    pub fn mask(self) -> u128 {
        u128::MAX.checked_shl(128 - self.length).unwrap_or(0) >> (128 - self.address_bits())
    }

    fn address_bits(self) -> u32 {
        if self.is_ipv4() { 32 } else { 128 }
    }
}

impl FromStr for Prefix {
    type Err = PrefixError;

    fn from_str(text: &str) -> Result<Self, PrefixError> {
        let prefix = match text.split_once('/') {
            Some((address, length)) => address.parse().ok().zip(length.parse().ok()).map(|it| Self::new(it.0, it.1)),
            None => text.parse().ok().map(|address| Ok(Self::host(address))),
        };
        prefix.unwrap_or_else(|| Err(PrefixError::Malformed(text.into())))
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.address, self.length)
    }
}
