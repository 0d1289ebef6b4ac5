//! Builds the frames that the tests send and expect.

use roce_tb::packet::{ARP_REQUEST, arp, ethernet, set_ipv4_checksum};
use std::net::IpAddr;

pub const ROUTER_MAC: u64 = 0x0200_0000_00fe;
pub const HOST_MAC: u64 = 0x0200_0000_0001;
const HOST: (u64, [u8; 4]) = (HOST_MAC, [192, 0, 2, 1]);
pub const TCP: u8 = 6;
pub const UDP: u8 = 17;

pub fn next_hop_mac(port: usize) -> u64 {
    0x0200_0000_0100 + port as u64
}

/// A request from the host, to this MAC and about this address.
pub fn arp_request(destination: u64, target: [u8; 4]) -> Vec<u8> {
    ethernet(destination, HOST_MAC, 0x0806, &arp(ARP_REQUEST, HOST, (0, target)))
}

pub fn arp_reply(target: [u8; 4]) -> Vec<u8> {
    ethernet(HOST_MAC, ROUTER_MAC, 0x0806, &arp(2, (ROUTER_MAC, target), HOST))
}

#[derive(Clone, Copy)]
pub struct Packet {
    pub source: IpAddr,
    pub destination: IpAddr,
    pub protocol: u8,
    pub ports: [u16; 2],
    pub hops: u8,
    /// The flags and fragment offset of IPv4.
    pub fragment: u16,
    /// Of the whole frame.
    pub length: usize,
}

impl Packet {
    pub fn to(destination: &str) -> Self {
        let destination: IpAddr = destination.parse().unwrap();
        let (source, length) = if destination.is_ipv4() { ("192.0.2.1", 60) } else { ("2001:db8:1::1", 80) };
        let source = source.parse().unwrap();
        Self { source, destination, protocol: UDP, ports: [49_152, 4791], hops: 64, fragment: 0, length }
    }

    pub fn with_source_port(self, port: u16) -> Self {
        Self { ports: [port, self.ports[1]], ..self }
    }

    /// As the host sends it to the router.
    pub fn sent(self) -> Vec<u8> {
        self.frame(ROUTER_MAC, HOST_MAC)
    }

    /// As the router sends it on.
    pub fn routed(self, next_hop: u64) -> Vec<u8> {
        Self { hops: self.hops - 1, ..self }.frame(next_hop, ROUTER_MAC)
    }

    pub fn frame(self, to: u64, from: u64) -> Vec<u8> {
        let (length, hops, protocol) = (self.length as u16 - 14, self.hops, self.protocol);
        let mut frame = match (self.source, self.destination) {
            (IpAddr::V4(source), IpAddr::V4(destination)) => {
                let start = [0x4500, length, 0, self.fragment, u16::from_be_bytes([hops, protocol]), 0];
                let start = start.map(u16::to_be_bytes);
                let mut header = [start.as_flattened(), &source.octets(), &destination.octets()].concat();
                set_ipv4_checksum(&mut header);
                ethernet(to, from, 0x0800, &header)
            }
            (IpAddr::V6(source), IpAddr::V6(destination)) => {
                let start = [0x6000, 0, length - 40, u16::from_be_bytes([protocol, hops])].map(u16::to_be_bytes);
                ethernet(to, from, 0x86dd, &[start.as_flattened(), &source.octets(), &destination.octets()].concat())
            }
            _ => panic!("the two addresses are of different families"),
        };
        frame.extend(self.ports.map(u16::to_be_bytes).as_flattened());
        frame.resize(self.length, 0);
        frame
    }
}
