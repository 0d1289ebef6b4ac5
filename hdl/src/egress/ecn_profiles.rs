//! Every queue's ECN profile (Kmin, Kmax and Pmax), in RAM. A lookup takes one cycle.

use crate::common::transparent_ram;
use crate::control::address::{addressed_port, word_offset, word_offset_of};
use crate::control::register_file::ECN_PROFILE;
use crate::signals::{Bus, EcnProfile, Pick, Startup};
use crate::unit::{Built, Context};
use roce_spec::geometry::Geometry;
use roce_spec::program::PRIORITY_BITS;
use roce_verilog::{connect, interface};

interface! {
    pub(crate) struct EcnProfilesPorts(g: &Geometry) {
        /// Start-up and the register bus, which write the profiles.
        in startup: Startup(g),
        in bus: Bus(g),
        /// A pick, and its queue's profile a cycle later.
        in pick: Pick(g),
        out profile: EcnProfile(g),
    }
}

pub(crate) fn ecn_profiles(cx: Context) -> Built<EcnProfilesPorts> {
    let m = cx.unit(
        "ecn_profiles",
        "Holds Kmin, Kmax and Pmax of every queue, and gives those of the picked one a cycle after pick. Start-up \
         writes the design's values. A write from the bus holds for the picks that are made after its effect.",
    );
    let g = cx.geometry();
    let EcnProfilesPorts { startup, bus, pick, profile } = m.ports(EcnProfilesPorts::new(g));
    let (is_port, port) = addressed_port(bus.address, g);
    let write = m.delay_flag("write", bus.write & is_port, 3);

    let [kmin, kmax, pmax] = ECN_PROFILE.map(|register| {
        let (name, bits) = (register.name(), cx.bits(register));
        let queues = (0..g.priorities)
            .map(|queue| (word_offset_of(register.address(0, queue)), m.lit(PRIORITY_BITS + 1, 8 | queue as u128)));
        let found = m.flop(&format!("{name}_found"), m.lookup(word_offset(bus.address), PRIORITY_BITS + 1, queues));
        let place = m.concat([found.resize(PRIORITY_BITS), port]);
        let has_own = cx.design.settings().ports.iter().any(|port| !port.classes.is_empty());
        let (ports, index_bits) = if has_own { (g.ports, place.width()) } else { (1, PRIORITY_BITS) };
        let places = (0..ports).flat_map(|port| (0..g.priorities).map(move |queue| (port, queue)));
        let initial = places.filter_map(|(port, queue)| cx.design.registers().find(register, port, queue));
        let initial = initial.map(|it| ((it.port << PRIORITY_BITS | it.queue) as u64, m.lit(bits, it.reset.into())));
        let initial = m.wire(&format!("{name}_initial"), m.lookup(startup.index.resize(index_bits), bits, initial));

        let ram = m.place(name, &transparent_ram(bits, 1 << place.width()));
        connect!(ram {
            write_enable: !startup.done | (write & found.bit(PRIORITY_BITS)),
            write_address: startup.done.mux(place, startup.index.resize(place.width())),
            write_data: startup.done.mux(bus.data.resize(bits), initial),
            read_address: m.concat([pick.priority, pick.port])
        });
        ram.read_data
    });
    profile.drive(EcnProfile { kmin, kmax, pmax });
    m.finish()
}
