//! Warns of steps that spoil the invariant CRC of RoCE packets, which the switch does not work out anew.

use super::tables::Draft;
use crate::headers::{
    ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_ROCE_V1, Field, Header, PROTOCOL_UDP, Source, UDP_PORT_ROCE_V2,
};
use crate::program::{Condition, Operand, Relation, Variable};

pub fn warnings(draft: &Draft) -> Vec<String> {
    if draft.conditions.iter().any(rules_out_roce) {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for step in draft.steps() {
        for variable in step.primitives.iter().flat_map(|primitive| primitive.writes()) {
            if let Variable::Header(field) = variable
                && field.is_under_icrc()
            {
                let reason =
                    format!("`{}` is under the ICRC, so NICs will drop a RoCE packet that this changes", field.name());
                warnings.push(step.node.error(reason, "add \"!roce.valid\" to the table's `when`").to_string());
            }
        }
    }
    warnings
}

fn rules_out_roce(condition: &Condition) -> bool {
    let Condition { variable: Variable::Header(field), mask: u128::MAX, relation, other: Operand::Constant(value) } =
        *condition
    else {
        return false;
    };
    let is_one_of = |numbers: &[u16]| numbers.iter().any(|&number| u128::from(number) == value);
    let is_other_header = match field.source() {
        Source::UserValid(_) | Source::UserBits { .. } => true,
        Source::Valid(header) | Source::Bits { header, .. } => matches!(header, Header::Tcp | Header::Arp),
        Source::Derived(_) => false,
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
