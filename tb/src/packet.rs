//! The pieces of a frame, for stimulus and tests. They follow the standards, and take nothing from the switch's code.

pub const BROADCAST: u64 = 0xffff_ffff_ffff;
pub const ARP_REQUEST: u8 = 1;

pub fn mac_bytes(mac: u64) -> Vec<u8> {
    mac.to_be_bytes()[2..].to_vec()
}

pub fn ethernet(destination: u64, source: u64, ethertype: u16, payload: &[u8]) -> Vec<u8> {
    [&mac_bytes(destination), &mac_bytes(source), &ethertype.to_be_bytes()[..], payload].concat()
}

/// The frame with a new outer 802.1Q tag. `control` is PCP, DEI and ID.
pub fn tagged(frame: &[u8], control: u16) -> Vec<u8> {
    [&frame[..12], &[0x81, 0], &control.to_be_bytes(), &frame[12..]].concat()
}

pub fn padded(mut frame: Vec<u8>) -> Vec<u8> {
    frame.resize(frame.len().max(60), 0);
    frame
}

/// What follows the EtherType. Each party is a MAC address and an IPv4 address.
pub fn arp(operation: u8, sender: (u64, [u8; 4]), target: (u64, [u8; 4])) -> Vec<u8> {
    let parties = [sender, target].map(|(mac, ip)| [mac_bytes(mac), ip.into()].concat());
    [&[0, 1, 8, 0, 6, 4, 0, operation][..], &parties.concat()].concat()
}

/// The complement of the Internet checksum.
pub fn ones_complement_sum(bytes: &[u8]) -> u16 {
    bytes.chunks(2).fold(0, |sum: u16, pair| {
        let (sum, carry) = sum.overflowing_add(u16::from_be_bytes([pair[0], pair.get(1).copied().unwrap_or(0)]));
        sum + u16::from(carry)
    })
}

/// Fills in the checksum of a whole IPv4 header.
pub fn set_ipv4_checksum(header: &mut [u8]) {
    header[10..12].fill(0);
    let checksum = !ones_complement_sum(header);
    header[10..12].copy_from_slice(&checksum.to_be_bytes());
}

/// Of a RoCEv2 packet from its IP header on, with no IPv4 options or IPv6 extension headers.
pub fn icrc(packet: &[u8]) -> [u8; 4] {
    let is_ipv6 = packet.first().is_some_and(|first| first >> 4 == 6);
    let variant_bits = |offset| match (is_ipv6, offset) {
        (true, 0) => 0x0f,
        (true, 1..=3 | 7 | 46 | 47 | 52) | (false, 1 | 8 | 10 | 11 | 26 | 27 | 32) => 0xff,
        _ => 0,
    };
    let masked = packet.iter().enumerate().map(|(offset, byte)| byte | variant_bits(offset));
    crc32fast::hash(&[0xff; 8].into_iter().chain(masked).collect::<Vec<_>>()).to_le_bytes()
}
