//! `[header.NAME]`: fields of fixed size behind an EtherType or a UDP port.

use super::scope::Scope;
use super::{Result, named};
use crate::design_file::format::HeaderTable;
use crate::headers::{
    After, ETHERTYPE_ARP, ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_ROCE_V1, Field, MAX_USER_HEADER_BYTES,
    MAX_USER_HEADERS, UserHeader, VLAN_ETHERTYPES,
};
use crate::program::Variable;
use crate::source::Spanned;
use crate::wire::ETHERTYPE_MAC_CONTROL;

const BUILT_IN: [(After, &str); 7] = [
    (After::EtherType(ETHERTYPE_IPV4), "IPv4"),
    (After::EtherType(ETHERTYPE_IPV6), "IPv6"),
    (After::EtherType(ETHERTYPE_ARP), "ARP"),
    (After::EtherType(ETHERTYPE_ROCE_V1), "RoCEv1"),
    (After::EtherType(ETHERTYPE_MAC_CONTROL), "MAC control"),
    (After::EtherType(VLAN_ETHERTYPES[0]), "a VLAN tag"),
    (After::EtherType(VLAN_ETHERTYPES[1]), "a VLAN tag"),
];

pub fn read(declared: &[(String, Spanned<HeaderTable>)], scope: &mut Scope) -> Result<Vec<UserHeader>> {
    let mut headers = Vec::new();
    for (name, table) in declared {
        if headers.len() == MAX_USER_HEADERS {
            let reason = format!("a design has at most {MAX_USER_HEADERS} headers of its own");
            return Err(table
                .origin
                .key_error(reason, "let one header serve several uses, with a field that tells them apart"));
        }
        scope.check_prefix_is_free(name, &table.origin)?;
        let after = trigger(table, &headers)?;
        if after == After::ROCE {
            scope.header_behind_bth = Some(headers.len() as u8);
        }
        let bytes = declare_fields(name, headers.len() as u8, table, scope)?;
        headers.push(UserHeader { name: name.clone(), after, bytes });
    }
    Ok(headers)
}

fn trigger(header: &Spanned<HeaderTable>, earlier: &[UserHeader]) -> Result<After> {
    let (after, origin) = match (&header.ether_type, &header.udp_port) {
        (Some(number), None) => (After::EtherType(number.0 as u16), &number.origin),
        (None, Some(number)) => (After::UdpPort(number.0 as u16), &number.origin),
        _ => {
            let help = "give one of the two, as in `ether_type = 0x88b5` or `udp_port = 9000`";
            return Err(header.origin.key_error("a header follows either an EtherType or a UDP port", help));
        }
    };
    let mut taken = BUILT_IN.into_iter().chain(earlier.iter().map(|header| (header.after, header.name.as_str())));
    match taken.find(|&(known, _)| known == after) {
        Some((_, owner)) => Err(origin.error(format!("this number already announces {owner}"), "choose another")),
        None => Ok(after),
    }
}

/// Gives the header's length in bytes.
fn declare_fields(prefix: &str, header: u8, table: &HeaderTable, scope: &mut Scope) -> Result<u32> {
    scope.names.push((format!("{prefix}.valid"), Variable::Header(Field::UserValid(header))));
    let mut first_bit: u16 = 0;
    for (name, width) in named(&table.fields)? {
        let bits = width.0 as u8;
        if name == "valid" {
            return Err(width.origin.key_error("every header has a `valid` already", "choose another name"));
        }
        if first_bit % 8 + u16::from(bits) > 128 {
            return Err(width.origin.error("the field touches more than 16 bytes", "start it on a byte, or split it"));
        }
        scope.names.push((format!("{prefix}.{name}"), Variable::Header(Field::User { header, first_bit, bits })));
        first_bit += u16::from(bits);
        if u32::from(first_bit) > 8 * MAX_USER_HEADER_BYTES {
            let reason = format!("the header grows past {MAX_USER_HEADER_BYTES} bytes here");
            return Err(width.origin.error(reason, "leave out the fields from here on; they travel as payload"));
        }
    }
    if first_bit == 0 || !first_bit.is_multiple_of(8) {
        let reason = format!("the fields come to {first_bit} bits");
        return Err(table
            .fields
            .origin
            .key_error(reason, format!("add a field of {} bits to end on a byte", 8 - first_bit % 8)));
    }
    Ok(u32::from(first_bit) / 8)
}
