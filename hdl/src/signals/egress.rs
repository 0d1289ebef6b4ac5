//! A copy's way from its queue, through the buffer, to the transmit pins.

use super::widths::{cell_bits, edited_length_bits, sent_length_bits};
use roce_spec::geometry::Geometry;
use roce_spec::program::PRIORITY_BITS;
use roce_verilog::record;

record! {
    /// A scheduler's choice, one cycle after it is made. All zeros from every other port.
    pub(crate) struct Pick(g: Geometry) {
        valid: 1,
        port: g.port_bits(),
        priority: PRIORITY_BITS,
        cell: cell_bits(g),
        link_down: 1,
        storm: 1,
        /// The frame is the aggregation engine's, and has no cells.
        generated: 1,
    }
}

record! {
    /// The picked queue's depth and what its marker may do, along with the pick.
    pub(crate) struct Congestion(g: Geometry) {
        depth: g.byte_count_bits(),
        mark: 1,
        wred: 1,
    }
}

record! {
    /// The picked queue without the picked frame, and the frames that this one found there. All zeros from every other port.
    pub(crate) struct QueueDepths(g: Geometry) {
        bytes: g.byte_count_bits(),
        frames: g.cell_count_bits(),
        enqueue_frames: g.cell_count_bits(),
    }
}

record! {
    /// A copy in the egress stages, for which its port keeps its slot and, if it is to be sent, room.
    pub(crate) struct Reservation(g: Geometry) {
        valid: 1,
        port: g.port_bits(),
        length: g.length_bits(),
        send: 1,
    }
}

record! {
    /// What the egress stages make of a copy. The length is with any padding.
    pub(crate) struct Edited(g: Geometry) {
        length: edited_length_bits(g),
        dropped: 1,
    }
}

record! {
    /// The picked queue's ECN profile, one cycle after the pick.
    pub(crate) struct EcnProfile(g: Geometry) {
        kmin: g.byte_count_bits(),
        kmax: g.byte_count_bits(),
        pmax: 17,
    }
}

record! {
    /// The descriptor of a frame that the aggregation engine generates, two cycles after the offer.
    pub(crate) struct Generated(g: Geometry) {
        length: g.length_bits(),
        ecn: 2,
    }
}

record! {
    /// A copy whose first word is being read, three cycles after its pick.
    pub(crate) struct Fetch(g: Geometry) {
        valid: 1,
        port: g.port_bits(),
        length: edited_length_bits(g),
        /// With the tags that it leaves with.
        sent_length: sent_length_bits(g),
        /// Clear if the copy is thrown away.
        send: 1,
        /// Its beats come from the aggregation engine.
        generated: 1,
        mark: 1,
        ecn: 2,
        ipv6: 1,
        tags: 2,
    }
}

record! {
    /// What happens to one copy's tags, along with its fetch.
    pub(crate) struct Retag(_: Geometry) {
        pop: 1,
        push: 1,
        tci: 16,
    }
}

record! {
    /// A copy whose last word has been read.
    pub(crate) struct Release(g: Geometry) {
        valid: 1,
        port: g.port_bits(),
        priority: PRIORITY_BITS,
        length: g.length_bits(),
        sent_length: sent_length_bits(g),
        cells: g.cell_count_bits(),
        /// This was the frame's last copy, so its cells are free.
        last_copy: 1,
        ingress_port: g.port_bits(),
        /// The cells no longer count against the frame's ingress port, or against the lossy pool.
        frees_ingress: 1,
        frees_pool: 1,
        marked: 1,
        link_down: 1,
        storm: 1,
        /// Bit 0. Bit 1, with egress stages, says that these have dropped it instead.
        wred: 1 + u32::from(g.has_egress),
    }
}

record! {
    /// A beat on its way to the output register.
    pub(crate) struct TxBeat(g: Geometry) {
        valid: 1,
        data: 8 * g.beat_bytes,
        last: 1,
        /// On the last beat, the number of its last byte.
        tail: g.beat_bytes.ilog2(),
    }
}

record! {
    /// AXI4-Stream out, without `tready`.
    pub(crate) struct TxStream(g: Geometry) {
        tdata: 8 * g.beat_bytes,
        tkeep: g.beat_bytes,
        tvalid: 1,
        tlast: 1,
    }
}
