//! The routes, groups and next hops that the entries of the router's tables stand for.

use super::balancing::GROUPS;
use super::{IPV4, IPV6, NEXT_HOPS};
use crate::geometry::MAX_PORTS;
use crate::program::{BalanceMode, Entry, Table};
use crate::routing::{Group, NextHop, Prefix, Route, Target};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The way back from [`RouterEntry`](super::RouterEntry).
pub trait FromEntry: Sized {
    /// The names of the tables that hold its kind. A design need not have them all.
    const TABLES: &[&str];

    /// `None` for an entry that only drops.
    fn from_entry(table: &Table, entry: &Entry, port_bits: u32) -> Option<Self>;
}

impl FromEntry for Route {
    const TABLES: &[&str] = &[IPV4.routes, IPV6.routes];

    fn from_entry(table: &Table, entry: &Entry, _: u32) -> Option<Self> {
        let address: IpAddr = match table.name == IPV4.routes {
            true => Ipv4Addr::from_bits(entry.key.low() as u32).into(),
            false => Ipv6Addr::from_bits(entry.key.low()).into(),
        };
        let target = match call(table, entry)? {
            ("port", arguments) => {
                Target::Port { port: arguments[0] as usize, neighbour: arguments.get(1).map_or(0, |&it| it as usize) }
            }
            ("group", arguments) => Target::Group(arguments[0] as usize),
            _ => return None,
        };
        Some(Self { prefix: Prefix::new(address, entry.mask.count_ones()).ok()?, target })
    }
}

impl FromEntry for Group {
    const TABLES: &[&str] = &[GROUPS];

    fn from_entry(table: &Table, entry: &Entry, _: u32) -> Option<Self> {
        let ("balance", arguments) = call(table, entry)? else { return None };
        let modes = BalanceMode::NAMED.map(|(_, mode)| mode);
        Some(Self {
            number: entry.key.low() as usize,
            ports: (0..MAX_PORTS).filter(|port| arguments[0] >> port & 1 == 1).collect(),
            mode: modes.into_iter().find(|&mode| mode as u128 == arguments[1])?,
        })
    }
}

impl FromEntry for NextHop {
    const TABLES: &[&str] = &[NEXT_HOPS];

    fn from_entry(table: &Table, entry: &Entry, port_bits: u32) -> Option<Self> {
        let ((_, arguments), key) = (call(table, entry)?, entry.key.low() as usize);
        let (mac, tag) = (*arguments.first()? as u64, arguments.get(1).map(|&id| id as u16));
        Some(Self { port: key & ((1 << port_bits) - 1), neighbour: key >> port_bits, mac, tag })
    }
}

/// The name of an entry's action, and its arguments.
fn call<'a>(table: &'a Table, entry: &Entry) -> Option<(&'a str, Vec<u128>)> {
    let action = table.actions.get(entry.action)?;
    Some((&action.name, action.unpack(&entry.data)))
}
