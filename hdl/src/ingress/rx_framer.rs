//! Registers the receive pins, measures each frame, and says on its last beat whether it is sound.

use crate::record::Record;
use crate::signals::{RxBeat, bits, chosen, pieces};
use crate::unit::{Built, Site};
use roce_spec::counters::Counter;
use roce_spec::geometry::bits_for;
use roce_spec::wire::MIN_FRAME_BYTES;

pub(crate) fn rx_framer(site: Site) -> Built {
    let m = site.unit(
        "rx_framer",
        "Registers the receive pins and counts each frame's bytes. The parser gets the beats after one cycle. The \
         ingress FIFO gets them as much later as the parser takes, with good high on the last beat of a frame that \
         began after start-up, has no fault and is of a legal length.",
    );
    let g = site.geometry();
    let (tdata, tkeep) = (m.input("tdata", 8 * g.beat_bytes), m.input("tkeep", g.beat_bytes));
    let (tvalid, tlast, tuser) = (m.input("tvalid", 1), m.input("tlast", 1), m.input("tuser", 1));
    let ready = m.input("ready", 1);

    m.comment("Every beat but the last must be full, and the last must start with its first byte and have no gap.");
    let keep_end = m.wire("keep_end", tkeep & !(tkeep >> 1));
    let has_gap = m.wire("has_gap", (!tkeep & tkeep >> 1).any() | !tkeep.bit(0));
    let well_formed = m.wire("well_formed", tlast.mux(!has_gap, tkeep.all()));
    let width = bits_for(g.mtu_bytes + 1 + g.beat_bytes);
    let kept = chosen(keep_end, bits(tkeep).zip(1..).map(|(_, count)| m.lit(width, count)));
    let count = m.wire("count", (tlast & well_formed).mux(kept, m.lit(width, g.beat_bytes.into())));

    let (in_frame, length) = (m.reg("in_frame", 1, 0), m.state("length", g.length_bits()));
    let (bad, early) = (m.state("bad", 1), m.state("early", 1));
    let sum = m.wire("sum", length.gate(in_frame).resize(width) + count);
    let too_long = m.lit(g.length_bits(), (g.mtu_bytes + 1).into());
    in_frame.set_if(tvalid, !tlast);
    length.set_if(tvalid, sum.gt(u64::from(g.mtu_bytes)).mux(too_long, sum.resize(g.length_bits())));
    bad.set_if(tvalid, (bad & in_frame) | !well_formed | (tlast & tuser));
    early.set_if(tvalid & !in_frame, !ready);
    let beat =
        RxBeat { valid: m.flag("valid", tvalid), data: m.flop("data", tdata), last: m.flop("last", tlast), length };
    beat.map(|name, value| m.output(&format!("parse_{name}"), value));

    let latency = site.design.schedule().last_beat_to_arrival as u32 - 1;
    let (runt, oversize) = (length.lt(u64::from(MIN_FRAME_BYTES)), length.eq(too_long));
    let good = m.delay_flag("good", beat.valid & beat.last & !(early | bad | runt | oversize), latency);
    let coming = beat.delay("coming", latency - 1);
    let beat = coming.flop("beat").output();
    m.output("beats", m.flop("beats", pieces(coming.length, g.beat_bytes, g.length_bits())));
    let arrives = m.wire("arrives", beat.valid & beat.last);
    m.count(Counter::RxFrames, arrives);
    let faults = [
        (Counter::DropNotReady, m.delay("early", early, latency)),
        (Counter::DropBad, m.delay("bad", bad, latency)),
        (Counter::DropRunt, m.delay("runt", runt, latency)),
        (Counter::DropOversize, m.delay("oversize", oversize, latency)),
    ];
    m.output("oversize", faults[3].1);
    faults.into_iter().fold(arrives, |sound_so_far, (counter, fault)| {
        m.count(counter, sound_so_far & fault);
        sound_so_far & !fault
    });
    m.count_bytes(Counter::RxBytes, m.output("good", good), beat.length);
    m.finish()
}
