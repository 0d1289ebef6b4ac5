//! A rank's first cycle: all of its work but a float sum, for which it sorts the two values by size.
//!
//! One comparator and one exchange serve min, max and the float adder, for every type.

use roce_spec::reduction::{Element, Operator};
use roce_verilog::Module;

use super::lane::Lane;

const DOC: &str = "Gives, a cycle later, the outcome of an operator as `first`, or the total if none is chosen. For a \
    sum of floats it sets `add`, and gives the greater magnitude as `first` and the other as `second`.";

/// The input that chooses an operator.
pub(super) fn port(operator: Operator) -> String {
    format!("do_{}", operator.name())
}

pub(super) fn combiner(lane: &Lane) -> Module {
    let m = Module::new(&format!("alu_{}_combiner", lane.name()), DOC);
    let (format, bits) = (lane.format, lane.format.magnitude_bits());
    let (total, operand) = (m.input("total", bits + 1), m.input("operand", bits + 1));
    let [sum, min, max, and, or, xor] = Operator::ALL.map(|operator| {
        if lane.operators().any(|own| own == operator) { m.input(&port(operator), 1) } else { m.zero(1) }
    });
    let floating = if lane.has_floats() { m.input("floating", 1) } else { m.zero(1) };
    let floating = if lane.has(Element::Int32) { floating } else { m.ones(1) };
    let add = sum & floating;

    m.comment("Between values of one sign the lower bits decide, and for negative floats they count backwards.");
    let (total_sign, total_exponent, _) = format.split(total);
    let (operand_sign, operand_exponent, _) = format.split(operand);
    let larger = m.wire("larger", operand.slice(0, bits).gt(total.slice(0, bits)));
    let unlike = total_sign ^ operand_sign;
    let [if_smaller, if_larger] = [m.zero(1), m.ones(1)].map(|larger| {
        let greater = unlike.mux(total_sign, larger ^ (floating & total_sign));
        (add & larger) | greater.mux(max, min)
    });
    let exchange = m.wire("exchange", larger.mux(if_larger, if_smaller));

    let first = if lane.has(Element::Int32) {
        m.comment("The integer adder also does `or`, by adding the bits that the total lacks.");
        let addend = operand.gate(sum & !floating) | (operand & !total).gate(or);
        let added = m.wire("added", total + addend);
        let choice = m.wire("choice", m.concat([exchange | xor, and | xor]));
        m.select(choice, &[added, operand, added & operand, added ^ operand])
    } else {
        exchange.mux(operand, total)
    };
    m.output("first", m.flop("chosen", first));
    if lane.has_floats() {
        let (total_small, operand_small) = (total_exponent.is_zero(), operand_exponent.is_zero());
        let outputs = [
            ("second", larger.mux(total, operand).slice(0, bits)),
            ("add", add),
            ("subtract", add & unlike),
            ("first_subnormal", add & total_small & operand_small),
            ("second_subnormal", total_small | operand_small),
            ("nan", m.input("nan_in", 1)),
        ];
        for (name, value) in outputs {
            m.output(name, m.flop(name, value));
        }
    }
    m
}
