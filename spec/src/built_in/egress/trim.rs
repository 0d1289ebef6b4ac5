//! The IP header of a frame that admission has trimmed. Its UDP length stays, and tells the receiver what was cut.

use crate::headers::{Field, Header};
use crate::program::{Edits, Variable};
use crate::settings::{Settings, Trim};
use roce_dataflow::Wire;

/// Only a trimmed frame leaves by another queue than that of its priority.
pub(super) fn is_trimmed(edits: &Edits, trim: Trim, settings: &Settings) -> Wire {
    let (g, priority) = (edits.g, edits.read(Variable::Priority));
    let known = |priority: usize| if priority < settings.classes.len() { priority } else { 0 };
    let trimmed = (0..u8::BITS as usize).filter(|&priority| trim.priorities >> known(priority) & 1 == 1);
    let may_be = g.any(&Vec::from_iter(trimmed.map(|number| g.is(priority, number as u128))));
    g.and(may_be, g.is(edits.read(Variable::Queue), trim.queue as u128))
}

pub(super) fn add(edits: &mut Edits, trim: Trim, is_trimmed: Wire) {
    let (g, start) = (edits.g, edits.network(0));
    let (dscp, ecn) = (g.constant(6, trim.dscp.into()), edits.field(Field::IpEcn));
    let kept = g.subtract(edits.number(trim.bytes), start);
    let [is_ipv4, is_ipv6] = [Field::Ipv4Valid, Field::Ipv6Valid].map(|valid| g.and(is_trimmed, edits.field(valid)));

    let length = edits.field(Field::Ipv4Length);
    let old = g.concat_big_endian(&[g.constant(8, 0), edits.field(Field::IpDscp), ecn, length]);
    let ipv4 = g.concat_big_endian(&[g.constant(8, 0), dscp, ecn, g.min(length, kept)]);
    let difference = g.ones_complement_sum(&edits.terms(old, ipv4));
    edits.ipv4_terms.push(g.gate(is_ipv4, difference));

    let payload = g.min(edits.field(Field::Ipv6PayloadLength), g.subtract(kept, edits.number(Header::Ipv6.bytes())));
    let label = g.slice(edits.field(Field::Ipv6FlowLabel), 16, 4);
    let ipv6 = g.concat_big_endian(&[g.constant(4, 6), dscp, ecn, label, g.constant(16, 0), payload]);
    let bytes = g.select(edits.field(Field::Ipv4Valid), g.concat_big_endian(&[ipv4, g.constant(16, 0)]), ipv6);
    let mask = g.concat_big_endian(&[is_ipv6, g.or(is_ipv4, is_ipv6), is_ipv4, is_ipv4, is_ipv6, is_ipv6]);
    edits.patch_bytes(mask, start, bytes);
}
