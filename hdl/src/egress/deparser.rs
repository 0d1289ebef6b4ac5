//! Frames the beats that come out of the buffer, and marks those of a copy that the ECN marker chose.
//!
//! It adds no latency. It assumes that a frame's beats come without a gap, from a fixed time after its fetch.

use super::ecn_rewriter::EcnRewriter;
use crate::common::last_piece;
use crate::signals::{Fetch, TxBeat};
use crate::unit::{Built, Context};
use roce_spec::geometry::{Geometry, bits_for};
use roce_verilog::{Record, connect, interface, read};

interface! {
    pub(crate) struct DeparserPorts(g: &Geometry) {
        /// The copy being fetched from the buffer, and whether it is for this port.
        in fetch: Fetch(g),
        in own_fetch: [1],
        /// Its bytes from the buffer, and its beats in the same cycle.
        in data: [8 * g.beat_bytes],
        out beat: TxBeat(g),
    }
}

pub(crate) fn deparser(cx: Context) -> Built<DeparserPorts> {
    let m = cx.unit(
        "deparser",
        "Passes on a fetched frame's beats, which start a fixed time after its fetch, in the cycle that they come. A \
         marked copy gets CE in its IPv4 or IPv6 header, and its IPv4 checksum is patched. The ICRC covers neither.",
    );
    let g = cx.geometry();
    let io = m.ports(DeparserPorts::new(g));
    let fetched = Fetch { valid: io.own_fetch & io.fetch.send, ..io.fetch };
    let next = fetched.delay("fetched", cx.design.schedule().ram_output as u32).flop("next");

    let (active, index) = (m.reg("active", 1, 0), m.state("index", bits_for(g.beats(g.mtu_bytes + g.inserted_bytes))));
    let last_index = m.flop_if("last_index", next.valid, last_piece(next.length, g.beat_bytes, index.width()));
    let tail = m.flop_if("tail", next.valid, (next.length - 1).resize(g.beat_bytes.ilog2()));
    let last = m.wire("last", index.eq(last_index));
    active.set(next.valid | (active & !last));
    index.set_if(active, index + 1);
    index.set_if(next.valid, 0);
    let mut data = io.data;
    if cx.design.settings().ecn {
        let rewriter = m.place_block("ecn_rewriter", "ecn_rewriter", EcnRewriter::default());
        let lane_bits = data.width().ilog2();
        connect!(rewriter { start: next.valid, mark: next.mark, ipv6: next.ipv6, vlan_tags: next.tags, ecn: next.ecn });
        connect!(rewriter { lane_mask: m.ones(lane_bits), position: m.concat([m.zero(lane_bits), *index]), data });
        data = read!(rewriter.rewritten).resize(data.width());
    }
    io.beat.drive(TxBeat { valid: *active, data, last, tail });
    m.finish()
}
