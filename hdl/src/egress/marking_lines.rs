//! Every queue's Kmin, Kmax and Pmax, in RAM.

use crate::control::register_file::{addressed_port, word_offset, word_offset_of};
use crate::kit::transparent_ram;
use crate::record::{Record, record};
use crate::signals::{Bus, Pick, Startup};
use crate::unit::{Built, Site};
use roce_spec::program::PRIORITY_BITS;
use roce_spec::registers::Register;

/// The settings that are kept here, and not in their port.
pub(crate) const KEPT: [Register; 3] = [Register::Kmin, Register::Kmax, Register::Pmax];

record! {
    /// The picked queue's marking line, one cycle after the pick.
    MarkingLine "line" (g) {
        kmin: g.byte_count_bits(),
        kmax: g.byte_count_bits(),
        pmax: 17,
    }
}

pub(crate) fn marking_lines(site: Site) -> Built {
    let m = site.unit(
        "marking_lines",
        "Holds Kmin, Kmax and Pmax of every queue, and gives those of the picked one a cycle after pick. Start-up \
         writes the design's values. A write from the bus holds for the picks that are made after its effect.",
    );
    let g = site.geometry();
    let (bus, startup, pick) = (m.take::<Bus>(), m.take::<Startup>(), m.take::<Pick>());
    let (is_port, port) = addressed_port(bus.address, g);
    let write = m.delay_flag("write", bus.write & is_port, 3);

    let [kmin, kmax, pmax] = KEPT.map(|register| {
        let (name, bits) = (register.name(), site.bits(register));
        let queues = (0..g.priorities)
            .map(|queue| (word_offset_of(register.address(0, queue)), m.lit(PRIORITY_BITS + 1, 8 | queue as u128)));
        let found = m.flop(&format!("{name}_found"), m.lookup(word_offset(bus.address), PRIORITY_BITS + 1, queues));
        let place = m.concat([found.resize(PRIORITY_BITS), port]);
        let initial = (0..g.priorities).filter_map(|queue| site.design.registers().find(register, 0, queue));
        let initial = initial.map(|placed| (placed.queue as u64, m.lit(bits, placed.reset.into())));
        let initial = m.wire(&format!("{name}_initial"), m.lookup(startup.index.resize(PRIORITY_BITS), bits, initial));

        let ram = m.instance(name, transparent_ram(bits, 1 << place.width()));
        ram.set("write_enable", !startup.done | (write & found.bit(PRIORITY_BITS)));
        ram.set("write_address", startup.done.mux(place, startup.index.resize(place.width())));
        ram.set("write_data", startup.done.mux(bus.data.resize(bits), initial));
        ram.set("read_address", m.concat([pick.priority, pick.port])).get("read_data")
    });
    MarkingLine { kmin, kmax, pmax }.output();
    m.finish()
}
