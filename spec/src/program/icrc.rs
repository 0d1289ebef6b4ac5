//! Finds the fields under the invariant CRC that a program can change in a RoCE packet.

use super::{Condition, Node, Operand, Program, Relation, Variable};
use crate::headers::{
    After, ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_ROCE_V1, Field, Header, PROTOCOL_UDP, ParserSettings, Source,
    UDP_PORT_ROCE_V2,
};
use std::collections::BTreeSet;

impl Program {
    /// The written fields for which the ICRC must be patched. A table whose conditions rule RoCE out adds none.
    pub fn fields_under_icrc(&self, parser: &ParserSettings) -> BTreeSet<Field> {
        let written = self.written();
        let spares_roce = |node: Node| {
            let Node::Table(index) = node else { return false };
            self.tables[index].conditions.iter().any(|it| !written.contains(&it.variable) && rules_out_roce(it, parser))
        };
        let nodes = self.order.iter().filter(|&&node| !spares_roce(node));
        let mut fields = super::fields_among(nodes.flat_map(|&node| self.uses(node).writes).collect());
        fields.retain(|field| field.is_under_icrc());
        fields
    }
}

fn rules_out_roce(condition: &Condition, parser: &ParserSettings) -> bool {
    let Condition { variable: Variable::Header(field), mask: u128::MAX, relation, other: Operand::Constant(value) } =
        *condition
    else {
        return false;
    };
    let is_one_of = |numbers: &[u16]| numbers.iter().any(|&number| u128::from(number) == value);
    let is_other_header = match field.source() {
        Source::UserValid(header) | Source::UserBits { header, .. } => {
            parser.user_headers[usize::from(header)].after != After::ROCE
        }
        Source::Valid(header) | Source::Bits { header, .. } => matches!(header, Header::Tcp | Header::Arp),
        Source::Derived(_) | Source::FrameByte(_) => false,
    };
    match (field, relation) {
        (Field::RoceValid, Relation::Equal) => value == 0,
        (Field::RoceValid, Relation::NotEqual) => value == 1,
        (Field::UdpDstPort, Relation::Equal) => !is_one_of(&[0, UDP_PORT_ROCE_V2]),
        (Field::IpProtocol | Field::Ipv4Protocol, Relation::Equal) => !is_one_of(&[0, PROTOCOL_UDP.into()]),
        (Field::EthType, Relation::Equal) => !is_one_of(&[ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_ROCE_V1]),
        (_, Relation::Equal) => is_other_header && value != 0,
        (_, Relation::NotEqual) => is_other_header && value == 0,
        _ => false,
    }
}
