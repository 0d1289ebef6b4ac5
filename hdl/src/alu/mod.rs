//! The aggregation ALU: combines a beat from each worker into one, in a tree of nodes that the design's order shapes.
//!
//! ```text
//! operand_0 ─ unpacker ─┬─ node ─┬─ node ─ packer ─ result
//! operand_1 ─ unpacker ─┘        │
//! operand_2 ─ delay ─ unpacker ──┘
//! ```
//!
//! It takes a new set of operands in every cycle and never stalls. The latency is [`Alu::latency`]. The result is
//! undefined for a type that is left out, and for an operator that does not take the type.

mod adder;
mod combiner;
mod decoder;
mod lane;
mod node;
mod packer;
mod shifters;
#[cfg(test)]
mod tests;
mod tree;
mod unpacker;

use crate::common::delayed;
use decoder::{Control, Decoder};
use lane::Lane;
use node::Node;
use packer::Packer;
use roce_spec::reduction::{Alu, Element, Operator};
use roce_verilog::prelude::{Bits, Synth};
use roce_verilog::{Component, Module, connect, interface, read};
use tree::{Branch, Tree};
use unpacker::Unpacker;

const DOC: &str = "Combines the operands that are present, element by element and in a fixed order. Floats are \
    accumulated in fp32 and rounded once, to nearest even.";

interface! {
    pub struct AluPorts(shape: &Alu) {
        /// What to compute, and a bit for each worker that takes part.
        in element: [Element::CODE_BITS],
        in operation: [Operator::CODE_BITS],
        in present: [shape.workers as u32],
        in operand: [shape.bits as u32] for shape.workers,
        /// The result.
        out result: [shape.bits as u32],
    }
}

interface! {
    struct DwordPorts(workers: usize) {
        /// Each rank's operand and type when its turn comes, and a cycle later whether it is present and a float.
        in operand: [32] for workers,
        in element: [Element::CODE_BITS] for workers,
        in is_float: [workers as u32],
        /// What each node does.
        in control: [Control::BITS as u32] for workers - 1,
        /// The type of the last total, and the result.
        in result_element: [Element::CODE_BITS],
        out result: [32],
    }
}

pub fn alu(shape: &Alu) -> Component<AluPorts> {
    let m = Module::new("alu", &format!("{DOC} The result follows after {} cycles.", shape.latency()));
    let io = m.ports(AluPorts::new(shape));
    let (tree, step, has_int32) =
        (Tree::new(shape), shape.cycles_per_level(), shape.elements.contains(&Element::Int32));
    let mut settings = vec![(io.element, io.operation)];
    for level in 1..shape.levels() {
        let (element, operation) = settings[level as usize - 1];
        let later = |name, value| m.delay(&format!("level{level}_{name}"), value, step);
        settings.push((later("element", element), later("operation", operation)));
    }

    m.comment("Each rank waits for its level.");
    let (mut operands, mut elements, mut present, mut floats) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for ((rank, &operand), &level) in (0_u32..).zip(&io.operand).zip(&tree.levels) {
        let is_present = if rank == 0 && !shape.allows_gaps { m.ones(1) } else { io.present.bit(rank) };
        let waited = delayed(&m, &format!("rank{rank}"), m.concat([operand, is_present]), step * level);
        let (is_present, element) = (waited.bit(operand.width()), settings[level as usize].0);
        floats.push(if has_int32 { is_present & element.ne(Element::Int32 as u64) } else { is_present });
        operands.push(waited.resize(operand.width()));
        elements.push(element);
        present.push(is_present);
    }
    let (is_float, mut controls) = (m.flop("is_float", m.concat(floats)), Vec::new());

    m.comment("What each node does.");
    for (number, &Branch { sides: [left, right], level }) in tree.nodes.iter().enumerate() {
        let decoder = m.place_block(&format!("node{number}_decoder"), "alu_decoder", Decoder::default());
        let ((element, operation), has_right) = (settings[level as usize], present[right]);
        let has_left = if shape.allows_gaps { present[left] } else { m.ones(1) };
        connect!(decoder { has_int32: u64::from(has_int32), element, operation, has_left, has_right });
        controls.push(read!(decoder.control));
        present.push(m.delay(&format!("node{number}_present"), present[left] | has_right, step));
    }

    m.comment("The dwords.");
    let waited = step * (settings.len() as u32 - 1);
    let result_element = m.delay("result_element", settings[settings.len() - 1].0, shape.latency() - 1 - waited);
    let dword = dword(shape, &tree);
    let results = (0..shape.bits as u32 / 32).map(|index| {
        let operand: Vec<_> = operands.iter().map(|operand| operand.slice(32 * index, 32)).collect();
        let dword = m.place(&format!("dword{index}"), &dword);
        connect!(dword { operand, element: elements.clone(), is_float, control: controls.clone(), result_element });
        dword.result
    });
    io.result.drive(m.concat(results));
    m.finish()
}

fn dword(shape: &Alu, tree: &Tree) -> Component<DwordPorts> {
    let m = Module::new("alu_dword", "32 bits of the ALU: one or two lanes, each a tree of nodes.");
    let io = m.ports(DwordPorts::new(shape.workers));
    let is_only_type = shape.elements.iter().all(|&element| element == shape.elements[0]);
    let known = |element| if is_only_type { m.lit(Element::CODE_BITS, shape.elements[0] as u128) } else { element };
    let [(upper_lane, upper_total), (lower_lane, lower_total)] = [("upper", 16), ("lower", 0)].map(|(name, low)| {
        let Some(format) = Lane::of(shape, low > 0) else { return (0, m.zero(1)) };
        m.comment(&format!("The {name} lane."));
        let lane = Bits::from(format).to_u64();
        let mut values = Vec::new();
        for (rank, (&operand, &element)) in (0..).zip(io.operand.iter().zip(&io.element)) {
            let module = format!("alu_{name}_unpacker");
            let unpacker = m.place_block(&format!("{name}_rank{rank}"), &module, Unpacker::default());
            connect!(unpacker { lane, element: known(element), is_float: io.is_float.bit(rank) });
            connect!(unpacker { half: operand.slice(low, 16), low_half: operand.slice(0, 16) });
            values.push(read!(unpacker.operand));
        }
        for (number, (&Branch { sides: [left, right], .. }, &control)) in tree.nodes.iter().zip(&io.control).enumerate()
        {
            let node = m.place_block(&format!("{name}_node{number}"), &format!("alu_{name}_node"), Node::default());
            connect!(node { lane, control, left: values[left], right: values[right] });
            values.push(read!(node.total));
        }
        (lane, values[values.len() - 1])
    });
    m.comment("The result.");
    let packer = m.place_block("packer", "alu_packer", Packer::default());
    connect!(packer { upper_lane, lower_lane, upper_total, lower_total, element: known(io.result_element) });
    io.result.drive(read!(packer.result));
    m.finish()
}
