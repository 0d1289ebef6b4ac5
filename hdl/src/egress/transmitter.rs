//! A port's egress FIFO and output register, where pause frames go ahead of data.

use crate::common::{bits, fifo, pieces};
use crate::signals::{Fetch, Reservation, TxBeat, TxStream};
use crate::unit::{Built, Context};
use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::registers::Register;
use roce_spec::wire::MIN_FRAME_BYTES;
use roce_verilog::{Record, connect, interface};

interface! {
    pub(crate) struct TransmitterPorts(g: &Geometry) {
        /// The copy being fetched from the buffer, and whether it is for this port.
        in fetch: Fetch(g),
        in own_fetch: [1],
        /// The same of a copy in the egress stages, as it enters them and as it leaves.
        in reserve: Reservation(g) if g.has_egress,
        in settle: Reservation(g) if g.has_egress,
        /// Data beats, which cannot stall. Another frame may be picked while has_room is high.
        in beat: TxBeat(g),
        out has_room: [1],
        /// A pause frame's beat, which holds until it is taken.
        in pause: TxBeat(g),
        out pause_taken: [1],
        /// The transmit pins.
        out tx as "": TxStream(g),
        in tready: [1],
    }
}

pub(crate) fn transmitter(cx: Context) -> Built<TransmitterPorts> {
    let m = cx.unit(
        "transmitter",
        "Drives the transmit pins from registers. The FIFO holds a longest frame beyond the look-ahead, so a fetch \
         never waits for tready, and fills at least as fast as it drains, so tvalid never drops within a frame. \
         Between two frames a pause frame goes first. A frame that has been fetched is always sent.",
    );
    let g = cx.geometry();
    let lookahead = cx.port_plan().lookahead_beats;
    // Each frame that has room reserved can still grow.
    let growth = (lookahead / g.beats(MIN_FRAME_BYTES)) * g.beats(cx.design.schedule().spare_bytes);
    let depth = lookahead + growth + g.beats(cx.design.schedule().longest_sent_bytes(g));
    let io = m.ports(TransmitterPorts::new(g));
    let TransmitterPorts { fetch, own_fetch: fetched, beat, pause, tready, .. } = io;

    let word = beat.pack(&m) >> 1;
    let queue = m.place("beats", &fifo(word.width() - 1, depth.next_power_of_two()));
    connect!(queue { push: beat.valid, push_data: word.resize(word.width() - 1) });
    let data = TxBeat::unpack(g, "front", m.concat([queue.valid, queue.data]));

    let (tvalid, within_data) = (m.reg("offering", 1, 0), m.reg("within_data", 1, 0));
    let load = m.wire("load", !tvalid | tready);
    let from_pause = m.wire("from_pause", pause.valid & !within_data);
    let pop = m.wire("pop", load & data.valid & !from_pause);
    connect!(queue { pop });
    within_data.set_if(pop, !data.last);
    io.pause_taken.drive(load & from_pause);

    m.comment("The output register. Whatever is not part of a frame is zero.");
    let next = pause.or_else(from_pause, data).map(|name, value| m.wire(&format!("next_{name}"), value));
    let keep = m.concat((0..g.beat_bytes).map(|byte| next.valid & (!next.last | next.tail.ge(u64::from(byte)))));
    let keep = m.wire("next_keep", keep);
    let bytes = m.concat(bits(keep).zip(0..).map(|(kept, byte)| next.data.slice(8 * byte, 8).gate(kept)));
    let [tdata, tkeep, tlast] =
        [("tdata", bytes), ("tkeep", keep), ("tlast", next.valid & next.last)].map(|(name, value)| {
            let register = m.reg(&format!("{name}_out"), value.width(), 0);
            register.set_if(load, value);
            *register
        });
    tvalid.set_if(load, next.valid);
    io.tx.drive(TxStream { tdata, tkeep, tvalid: *tvalid, tlast });

    m.comment("Beats that have been fetched and are not yet in the output register.");
    let pending = m.reg("pending", bits_for(depth), 0);
    let (fetched_beats, popped) =
        (pieces(fetch.sent_length, g.beat_bytes, pending.width()), pop.resize(pending.width()));
    let reserved = |copy: Reservation<'_>| {
        m.concat([pieces(copy.length, g.beat_bytes, pending.width()).gate(copy.valid & copy.send)])
    };
    match io.reserve.zip(io.settle) {
        None => pending.set((fetched & fetch.send).mux(pending + fetched_beats - popped, pending - popped)),
        Some((reserve, settle)) => {
            let exchanged = m.wire("exchanged", fetched_beats.gate(fetched & fetch.send) - reserved(settle));
            pending.set(pending + reserved(reserve) + exchanged - popped);
        }
    }
    io.has_room.drive(pending.le(u64::from(lookahead)));
    m.status(Register::TxBusy, tvalid | pending.any());
    m.finish()
}
