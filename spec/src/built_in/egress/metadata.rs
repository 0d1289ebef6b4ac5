//! What a hop says of itself in an INT stack.

use super::int::Variables;
use crate::int::{Instruction, Int, TX_COUNT_BITS, TX_UNIT_BYTES, encode_rate};
use crate::program::{Edits, TIME_BITS, Variable};
use crate::settings::Settings;
use roce_dataflow::Wire;
use std::collections::BTreeSet;

/// Of the clock's period in nanoseconds.
const FRACTION_BITS: u32 = 24;
const DEPTH_BITS: u32 = 24;

pub(super) fn value(
    edits: &Edits,
    int: &Int,
    settings: &Settings,
    variables: Variables,
    instruction: Instruction,
) -> Wire {
    let g = edits.g;
    let ports = |bits| {
        g.concat_big_endian(&[Variable::IngressPort, Variable::EgressPort].map(|it| g.resize(edits.read(it), bits)))
    };
    let time = |cycles| nanoseconds(edits, edits.read(cycles), settings.clock_hz);
    match instruction {
        Instruction::Node => g.constant(32, int.node_id.into()),
        Instruction::Ports => ports(16),
        Instruction::WidePorts => ports(32),
        Instruction::IngressTime => time(variables.ingress_time),
        Instruction::EgressTime => time(Variable::Time),
        Instruction::Latency => {
            g.subtract(g.resize(time(Variable::Time), 32), g.resize(time(variables.ingress_time), 32))
        }
        Instruction::Queue => {
            let (depth, most) = (edits.read(Variable::QueueBytes), g.constant(DEPTH_BITS, u128::MAX));
            let is_shallow = g.is(g.slice(depth, DEPTH_BITS, g.bits(depth) - DEPTH_BITS), 0);
            let depth = g.select(is_shallow, g.resize(depth, DEPTH_BITS), most);
            g.concat_big_endian(&[g.resize(edits.read(Variable::Queue), 8), depth])
        }
        Instruction::Utilisation => {
            let count = g.slice(edits.read(variables.tx_bytes), TX_UNIT_BYTES.ilog2(), TX_COUNT_BITS);
            g.concat_big_endian(&[egress_rate(edits, settings), count])
        }
    }
}

fn nanoseconds(edits: &Edits, cycles: Wire, clock_hz: u64) -> Wire {
    let (g, bits) = (edits.g, TIME_BITS + 10 + FRACTION_BITS);
    let period = (1_000_000_000_u128 << FRACTION_BITS).div_ceil(clock_hz.into());
    let product = g.multiply(g.resize(cycles, bits), g.constant(bits, period));
    g.resize(g.slice(product, FRACTION_BITS, bits - FRACTION_BITS), 64)
}

fn egress_rate(edits: &Edits, settings: &Settings) -> Wire {
    let (g, port) = (edits.g, edits.read(Variable::EgressPort));
    let code = |rate_bps| g.constant(32 - TX_COUNT_BITS, encode_rate(rate_bps).into());
    let mut rates = BTreeSet::from_iter(settings.ports.iter().map(|port| port.rate_bps));
    let fastest = code(rates.pop_last().unwrap_or(0));
    rates.into_iter().fold(fastest, |other, rate_bps| {
        let ports = (0..).zip(&settings.ports).filter(|(_, own)| own.rate_bps == rate_bps);
        g.select(g.any(&Vec::from_iter(ports.map(|(number, _)| g.is(port, number)))), code(rate_bps), other)
    })
}
