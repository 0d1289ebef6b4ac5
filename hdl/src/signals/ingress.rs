//! A frame's way from the receive pins, through the tables and admission, into the buffer.

use roce_spec::geometry::{Geometry, bits_for};
use roce_spec::program::PRIORITY_BITS;
use roce_verilog::record;

record! {
    /// AXI4-Stream in. It cannot stall.
    pub(crate) struct RxStream(g: Geometry) {
        tdata: 8 * g.beat_bytes,
        tkeep: g.beat_bytes,
        tvalid: 1,
        tlast: 1,
        tuser: 1,
    }
}

/// What the widths of an [`RxBeat`] depend on.
#[derive(Clone, Copy)]
pub struct StreamSize {
    pub beat_bytes: u32,
    pub mtu_bytes: u32,
}

impl From<&Geometry> for StreamSize {
    fn from(g: &Geometry) -> Self {
        Self { beat_bytes: g.beat_bytes, mtu_bytes: g.mtu_bytes }
    }
}

record! {
    /// A received beat, first byte lowest. Every beat but the last is full.
    pub struct RxBeat(size: StreamSize) {
        valid: 1,
        data: 8 * size.beat_bytes,
        last: 1,
        /// The frame's bytes up to and including this beat. It saturates at one more than the MTU.
        length: bits_for(size.mtu_bytes + 1),
    }
}

record! {
    /// What the fixed blocks need to know of a frame, beside the fields that the tables read.
    pub(crate) struct FrameInfo(g: Geometry) {
        length: g.length_bits(),
        roce: 1,
        /// 0 for a frame that is not IP.
        ecn: 2,
        ipv6: 1,
        tags: 2,
        /// Not 0 if the aggregation engine takes the frame.
        for_peer: 2,
    }
}

record! {
    /// The tables' decision.
    pub(crate) struct Verdict(g: Geometry) {
        valid: 1,
        port: g.port_bits(),
        ports: g.ports as u32,
        priority: PRIORITY_BITS,
        /// A `DropReason`, or 0. Mirror copies go out all the same.
        dropped: 3,
        learn_failed: 1,
    }
}

record! {
    /// The ports that get nothing but a mirror copy, along with a verdict or a grant.
    pub(crate) struct Mirrors(g: Geometry) {
        ports: g.ports as u32,
    }
}

record! {
    /// An event, along with its frame's verdict.
    pub(crate) struct TableEvent(g: Geometry) {
        valid: 1,
        port: g.port_bits(),
        number: 8,
        value: 32,
    }
}

record! {
    /// What happens to the tags of a frame's copies, along with its grant.
    pub(crate) struct Tagging(g: Geometry) {
        pop: 1,
        push_ports: g.ports as u32,
        tci: 16,
    }
}

record! {
    /// A frame in its cycle of admission.
    pub(crate) struct Request(g: Geometry) {
        valid: 1,
        port: g.port_bits(),
        priority: PRIORITY_BITS,
        length: g.length_bits(),
        cells: g.cell_count_bits(),
        /// A lossy frame may join a queue that holds fewer cells than this.
        threshold: g.cell_count_bits() + 3,
        /// The priority one-hot, and the same of the request that is a cycle behind.
        queue: g.priorities as u32,
        next_queue: g.priorities as u32,
        next_cells: g.cell_count_bits(),
        /// That request's ingress port one-hot, or 0 if there is none.
        next_ports: g.ports as u32,
    }
}

record! {
    /// A port's answer to the request, in the same cycle.
    pub(crate) struct Room(_: Geometry) {
        /// As an egress port: the queue is below its dynamic threshold, or the watchdog is dropping its frames.
        below_threshold: 1,
        in_storm: 1,
        /// As the ingress port: the priority is lossless, and the frame fits under its limit.
        lossless: 1,
        has_headroom: 1,
    }
}

record! {
    /// What admission decides for one port, in the cycle of the request.
    pub(crate) struct Decision(_: Geometry) {
        /// A copy joins this port's queue, or is dropped for want of room or by the watchdog.
        admitted: 1,
        refused_full: 1,
        refused_storm: 1,
        /// A lossless frame is admitted if its ingress port has the headroom.
        may_take: 1,
    }
}

record! {
    /// What is counted of the request's frame at its ingress port: mostly why it, or a copy of it, went no further.
    pub(crate) struct Loss(_: Geometry) {
        /// A `DropReason`, or 0.
        dropped: 3,
        no_port: 1,
        headroom: 1,
        roce: 1,
        learn_failed: 1,
        event: 1,
        event_lost: 1,
    }
}

record! {
    /// The request's frame, if it is for the peer.
    pub(crate) struct Diverted(_: Geometry) {
        /// A [`ForPeer`], or 0.
        kind: 2,
        tagged: 1,
    }
}

record! {
    /// An admitted frame, one cycle after its admission.
    pub(crate) struct Grant(g: Geometry) {
        valid: 1,
        ports: g.ports as u32,
        ingress_port: g.port_bits(),
        priority: PRIORITY_BITS,
        lossless: 1,
    }
}

record! {
    /// With dynamic XOFF, what the lossy pool offers the ports.
    pub(crate) struct PoolOffer(g: Geometry) {
        /// The request's frame may go into the pool, if it is lossless and its port is below the threshold.
        has_room: 1,
        /// The dynamic threshold of the priority of the copy that is being released.
        release_threshold: g.cell_count_bits() + 3,
    }
}

record! {
    /// A port's answer, in the same cycle. All zeros from a port that neither the request nor the release is from.
    pub(crate) struct PoolUse(g: Geometry) {
        /// The request's frame goes into the pool.
        takes: 1,
        /// The released cells that go back to the pool.
        returns: g.cell_count_bits(),
    }
}

record! {
    /// The request's frame as it is if it is trimmed, and the ports that take it so.
    pub(crate) struct Trimmed(g: Geometry) {
        length: g.length_bits(),
        cells: g.cell_count_bits(),
        /// That of the queue for trimmed frames.
        threshold: g.cell_count_bits() + 3,
        ports: g.ports as u32,
    }
}
