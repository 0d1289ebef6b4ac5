//! A seeded hash: a CRC, and two rounds of multiplication that make it non-linear.

use super::node::own_copy;
use crate::kit::parities;
use roce_spec::program::{HASH_BITS, HASH_MULTIPLIERS, Hash};
use roce_verilog::{Module, Sig};

pub(super) fn hash(name: &str, input_bits: u32) -> Module {
    let m = Module::new(
        &format!("hash_{name}"),
        "Cycle 0 takes a CRC-16 of the inputs. Cycles 1 and 2 each mix in half of the seed, multiply, and fold the \
         product; the result comes in cycle 2.",
    );
    let (inputs, seed, written) = (m.input("inputs", input_bits), m.input("seed", 32), m.input("settings_written", 1));
    let columns: Vec<_> = Hash::crc_columns().take(input_bits as usize).map(u32::from).collect();
    let crc = parities("crc", inputs, &columns, HASH_BITS);
    let round = |number: u32, value: Sig<'_>| {
        let seed =
            own_copy(&m, &format!("seed_{number}"), seed.slice(HASH_BITS * number, HASH_BITS), written, number + 1);
        let multiplier = m.lit(HASH_BITS, HASH_MULTIPLIERS[number as usize].into());
        let product = m.wire(&format!("product_{number}"), (seed ^ value).mul(multiplier));
        product.resize(HASH_BITS) ^ product.slice(HASH_BITS, HASH_BITS)
    };
    m.output("hash", round(1, m.flop("mixed", round(0, m.flop("crc", crc)))));
    m
}
