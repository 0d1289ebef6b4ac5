//! A copy in RAM of what has been written to the ports' settings, so that reading them back needs no multiplexer.

use super::register_file::{addressed_port, word_offset, word_offset_of};
use crate::record::{Record, record};
use crate::signals::{Bus, Startup};
use crate::unit::{Built, Site};
use roce_spec::geometry::bits_for;
use roce_spec::registers::Kind;
use std::collections::BTreeSet;

record! {
    /// The last write to the addressed setting, if there has been one since reset.
    Stored "stored" (_) {
        written: 1,
        data: 32,
    }
}

pub(crate) fn setting_store(site: Site) -> Built {
    let m = site.unit(
        "setting_store",
        "Keeps the last word written to each setting of each port, and gives the addressed one in the cycle of an \
         access's effect. Start-up marks them all as never written.",
    );
    let g = site.geometry();
    let (bus, startup) = (m.take::<Bus>(), m.take::<Startup>());
    let settings = site
        .design
        .registers()
        .registers()
        .filter(|placed| placed.register.scope().is_in_port() && placed.register.kind() == Kind::Setting);
    let offsets: BTreeSet<_> =
        settings.map(|placed| word_offset_of(placed.register.address(0, placed.queue))).collect();
    let index_bits = bits_for(offsets.len() as u64 - 1);
    // Synthesis would make a lookup into a ROM, whose multiplexers are twice as deep.
    let numbered = offsets.into_iter().zip(0..);
    let index =
        m.or_all(numbered.map(|(word, index)| m.lit(index_bits, index).gate(word_offset(bus.address).eq(word))));
    let (is_port, port) = addressed_port(bus.address, g);
    let place = m.flop("place", m.concat([index, port.gate(is_port)]));

    let depth = (g.ports as u32) << index_bits;
    let write = m.wire("write", m.flag("effect", bus.write & m.flop("is_port", is_port)) & m.input("writable", 1));
    let ram = m.ram("words", 33, depth).set("read_enable", startup.done & !write).set("read_address", place);
    ram.set("write_enable", startup.done.mux(write, startup.index.lt(u64::from(depth))));
    ram.set("write_address", startup.done.mux(place, startup.index.resize(place.width())));
    ram.set("write_data", Stored { written: startup.done, data: bus.data }.pack(&m));
    Stored::unpack(g, "last", ram.get("read_data")).output();
    m.finish()
}
