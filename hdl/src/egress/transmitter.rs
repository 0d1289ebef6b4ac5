//! A port's egress FIFO and output register, where pause frames go ahead of data.

use crate::kit::fifo;
use crate::record::Record;
use crate::signals::{Fetch, TxBeat, bits, pieces};
use crate::unit::{Built, Site};
use roce_spec::geometry::bits_for;
use roce_spec::registers::Register;

pub(crate) fn transmitter(site: Site) -> Built {
    let m = site.unit(
        "transmitter",
        "Drives the transmit pins from registers. The FIFO holds a longest frame beyond the look-ahead, so a fetch \
         never waits for tready, and fills at least as fast as it drains, so tvalid never drops within a frame. \
         Between two frames a pause frame goes first. A frame that has been fetched is always sent.",
    );
    let g = site.geometry();
    let lookahead = site.design.buffer_plan().ports[site.port].lookahead_beats;
    let depth = lookahead + g.beats(site.design.schedule().longest_sent_bytes(g));
    let (fetch, fetched, beat) = (m.take::<Fetch>(), m.input("own_fetch", 1), m.take::<TxBeat>());
    let pause = TxBeat::build(g, |name, width| m.input(&format!("pause_{name}"), width));
    let tready = m.input("tready", 1);

    let word = beat.pack(&m) >> 1;
    let queue = m.instance("beats", fifo(word.width() - 1, depth.next_power_of_two()));
    queue.set("push", beat.valid).set("push_data", word.resize(word.width() - 1));
    let data = TxBeat::unpack(g, "front", m.concat([queue.get("valid"), queue.get("data")]));

    let (tvalid, within_data) = (m.reg("offering", 1, 0), m.reg("within_data", 1, 0));
    let load = m.wire("load", !tvalid | tready);
    let from_pause = m.wire("from_pause", pause.valid & !within_data);
    let pop = m.wire("pop", load & data.valid & !from_pause);
    queue.set("pop", pop);
    within_data.set_if(pop, !data.last);
    m.output("pause_taken", load & from_pause);

    m.comment("The output register. Whatever is not part of a frame is zero.");
    let next = pause.or_else(from_pause, data).map(|name, value| m.wire(&format!("next_{name}"), value));
    let keep = m.concat((0..g.beat_bytes).map(|byte| next.valid & (!next.last | next.tail.ge(u64::from(byte)))));
    let keep = m.wire("next_keep", keep);
    let bytes = m.concat(bits(keep).zip(0..).map(|(kept, byte)| next.data.slice(8 * byte, 8).gate(kept)));
    for (name, value) in [("tdata", bytes), ("tkeep", keep), ("tlast", next.valid & next.last)] {
        let register = m.reg(&format!("{name}_out"), value.width(), 0);
        register.set_if(load, value);
        m.output(name, register);
    }
    tvalid.set_if(load, next.valid);
    m.output("tvalid", tvalid);

    m.comment("Beats that have been fetched and are not yet in the output register.");
    let pending = m.reg("pending", bits_for(depth), 0);
    let with_new = m.wire("with_new", pending + pieces(fetch.sent_length, g.beat_bytes, pending.width()));
    let before_pop = m.wire("before_pop", (fetched & fetch.send).mux(with_new, pending));
    pending.set(before_pop - pop.resize(pending.width()));
    m.output("has_room", pending.le(u64::from(lookahead)));
    m.status(Register::TxBusy, tvalid | pending.any());
    m.finish()
}
