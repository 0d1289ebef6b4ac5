//! The buffer's bytes, in one RAM for each beat of a word.

use super::word_bits;
use crate::signals::cell_bits;
use crate::unit::Site;
use roce_spec::geometry::bits_for;
use roce_spec::schedule::PICK_TO_FETCH;
use roce_spec::time::Cycle;
use roce_verilog::{Module, Sig};

/// From a frame's admission to the write of its first beat.
const ADMISSION_TO_WRITE: Cycle = 3;
/// The depth of a block RAM at its widest.
const BLOCK_RAM_WORDS: u32 = 512;

pub(super) fn cell_memory(site: Site) -> Module {
    let m = Module::new(
        "cell_memory",
        "One bank for each beat of a word. An address passes from bank to bank, one a cycle, so a port streams a word \
         in or out at one beat a cycle while every other port is at another bank. A word's first beat is written in \
         the cycle of write, and comes out two cycles after read.",
    );
    let g = site.geometry();
    let next_slot = m.input("next_slot", g.slots.ilog2());
    let address_bits = cell_bits(g) + word_bits(g);
    let mut write = (m.input("write", 1), m.input("write_address", address_bits));
    let mut read = (m.input("read", 1), m.input("read_address", address_bits));
    let input = |port: usize| {
        if port < g.ports { m.input(&format!("write_data_{port}"), 8 * g.beat_bytes) } else { m.zero(8 * g.beat_bytes) }
    };
    let inputs: Vec<_> = (0..g.slots as usize).map(input).collect();

    // The port whose slot was so many cycles ago is at bank 0.
    let at_bank_0 = |name, cycles_ago: Cycle| m.flop(name, next_slot - cycles_ago % Cycle::from(g.slots));
    let writing = at_bank_0("writing_port", site.design.schedule().launch_to_admission + ADMISSION_TO_WRITE);
    let mut outputs = Vec::new();
    for (number, data) in crossed(&m, "in", &inputs, writing).into_iter().enumerate() {
        if number > 0 {
            write = (m.flag(&format!("write_{number}"), write.0), m.flop(&format!("write_address_{number}"), write.1));
            read = (m.flag(&format!("read_{number}"), read.0), m.flop(&format!("read_address_{number}"), read.1));
        }
        outputs.push(bank(&m, &format!("bank_{number}"), g.cells << word_bits(g), write, data, read));
    }
    let reading = at_bank_0("reading_port", PICK_TO_FETCH + 1);
    for (port, data) in crossed(&m, "out", &outputs, reading).into_iter().enumerate().take(g.ports) {
        m.output(&format!("read_data_{port}"), m.flop(&format!("beat_{port}"), data));
    }
    m
}

/// An enable and an address.
type Access<'m> = (Sig<'m>, Sig<'m>);

/// Gives the word read. Synthesis would cut a RAM of three times a power of two in three, so it is cut in two here.
fn bank<'m>(m: &'m Module, name: &str, depth: u32, write: Access<'m>, data: Sig<'m>, read: Access<'m>) -> Sig<'m> {
    let part = |name: &str, depth: u32, writes: Sig<'m>| {
        let (ram, address_bits) = (m.ram(name, data.width(), depth), bits_for(depth - 1));
        ram.set("write_enable", writes).set("write_address", write.1.resize(address_bits)).set("write_data", data);
        ram.set("read_enable", read.0).set("read_address", read.1.resize(address_bits)).get("read_data")
    };
    let top_bit = depth.ilog2();
    let rest = depth - (1 << top_bit);
    if 3 * rest != depth || rest < BLOCK_RAM_WORDS {
        return part(name, depth, write.0);
    }
    let low = part(&format!("{name}_low"), depth - rest, write.0 & !write.1.bit(top_bit));
    let high = part(&format!("{name}_high"), rest, write.0 & write.1.bit(top_bit));
    m.flop(&format!("{name}_read_high"), read.1.bit(top_bit)).mux(high, low)
}

/// Lane `i` of the result is lane `first - i` of `lanes`, counted round: ports to banks, and banks to ports.
pub(crate) fn crossed<'m>(m: &'m Module, name: &str, lanes: &[Sig<'m>], first: Sig<'m>) -> Vec<Sig<'m>> {
    let count = lanes.len();
    let mirrored = (0..count).map(|lane| lanes[(count - lane) % count]).collect();
    // The widest turn comes first, so that a slot without a port saves the most.
    (0..first.width()).rev().fold(mirrored, |lanes: Vec<_>, level| {
        let turned = |lane: usize| first.bit(level).mux(lanes[(lane + count - (1 << level)) % count], lanes[lane]);
        (0..count).map(|lane| m.wire(&format!("{name}_{level}_{lane}"), turned(lane))).collect()
    })
}
