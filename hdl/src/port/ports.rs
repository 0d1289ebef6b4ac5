//! A port's interface: its pins, and its connections to the blocks that all ports share.

use crate::aggregation::signals::{
    Claim, ClaimResponse, Extension, HeaderFields, Offer, PortState, Progress, Read, SlotInfo,
};
use crate::control::accumulators::amount_bits;
use crate::egress::editor::edit_bits;
use crate::ingress::ingress_fifo::{edit_width, vector};
use crate::signals::{
    Alarm, Burst, BurstEnd, Bus, BusResponse, Congestion, CounterSelect, Decision, Diverted, Fetch, FrameInfo,
    Generated, Grant, Loss, Pick, PoolOffer, PoolUse, QueueDepths, Release, Request, Reservation, Retag, Room,
    RxStream, Stored, Trimmed, TxStream, cell_bits,
};
use crate::unit::{Assembly, Context};
use roce_verilog::{Inside, Module, Record, Sig, interface};

interface! {
    pub(crate) struct PortPorts(
        cx: Context;
        g = cx.geometry(),
        settings = cx.design.settings(),
        egress = cx.design.program().egress.as_ref(),
        logs = settings.log.is_some(),
        aggregates = cx.has_aggregation(),
        alus = g.aggregation.map_or(0, |storage| storage.alus().len())
    ) {
        /// Constants, which are inputs so that equal ports are one module.
        in number: [g.port_bits()],
        in source_mac: [48] if settings.pfc.is_some(),
        /// The pins.
        in rx: RxStream(g),
        out tx: TxStream(g),
        in tx_tready: [1],
        in link_up: [1],
        /// link_up, a cycle later.
        out is_up: [1],
        /// Timing: start-up is done, the slot of the next cycle, and the slow tick.
        in ready: [1],
        in next_slot: [g.slots.ilog2()],
        in tick: [1] if settings.watchdog.is_some(),
        /// The launch into the tables, unless a table access takes the slot. All zeros outside the port's slot.
        in table_access: [1],
        out launch: [1],
        out frame: FrameInfo(g),
        out fields: [vector(cx).bits()],
        /// Admission: the request, this port's answer, and the decision, all in one cycle.
        in request: Request(g),
        out room: Room(g),
        in decision: Decision(g),
        in loss: Loss(g),
        in pool_offer: PoolOffer(g) if settings.has_dynamic_xoff(),
        out pool_use: PoolUse(g) if settings.has_dynamic_xoff(),
        in trimmed: Trimmed(g) if settings.trim.is_some(),
        out trim_room: [1] if settings.trim.is_some(),
        /// The admitted frame a cycle later, with its first cell and its header edit, and then its beats.
        in grant: Grant(g),
        in first_cell: [cell_bits(g)],
        in edit: [edit_width(cx)] if cx.design.schedule().rewrite.is_some(),
        out copy_data: [8 * g.beat_bytes],
        /// The scheduler's pick, and its queue's state. All zeros from every other port.
        out pick: Pick(g),
        out congestion: Congestion(g) if settings.ecn,
        /// The egress stages: the lengths of the granted and the picked frame, and the picked queue's depths.
        in granted_length: [g.length_bits()] if g.has_egress,
        in picked_length: [g.length_bits()] if g.has_egress,
        out depths: QueueDepths(g) if g.has_egress,
        /// A copy as it enters them and as it leaves, its pick as the buffer gets it, and its edit.
        in reserve: Reservation(g) if g.has_egress,
        in settle: Reservation(g) if g.has_egress,
        in dequeue: Pick(g) if g.has_egress,
        in egress_edit: [egress.map_or(0, |egress| edit_bits(g, &egress.deparser))] if g.has_egress,
        /// The copy being fetched from the buffer, and then its beats.
        in fetch: Fetch(g),
        in retag: Retag(g) if cx.design.program().changes_tags(),
        in fetched_data: [8 * g.beat_bytes],
        /// A copy that has left the buffer, and its queue's depth if it is this port's.
        in release: Release(g),
        out release_depth: [g.byte_count_bits()],
        /// The register bus.
        in bus: Bus(g),
        in stored: Stored(g),
        out answer: BusResponse(g),
        /// The counter being updated, and its accumulator if it is this port's.
        in visit: CounterSelect(g),
        out counter_amount: [amount_bits(cx)],
        /// The event log: microbursts and alarms.
        in microseconds: [32] if logs,
        in microburst_bytes: [g.byte_count_bits()] if logs,
        out burst: Burst(g) if logs,
        in burst_end: BurstEnd(g) if logs,
        out alarm: Alarm(g) if logs,
        in alarm_taken: [1] if logs,
        /// Aggregation: a frame for the engine, and its claim to a slot.
        in diverted: Diverted(g) if aggregates,
        out claim: Claim(g) if aggregates,
        out claimed_info: [SlotInfo::bits(g)] if aggregates,
        out claimed_extension: [Extension::bits(g)] if aggregates,
        in claim_response: ClaimResponse(g) if aggregates,
        /// Aggregation: the state of the port and of the groups, and each ALU's read of a contribution.
        out state: PortState(g) if aggregates,
        in progress: Progress(g) if aggregates,
        in operand_read: Read(g) for alus,
        out operands: [8 * g.beat_bytes * alus as u32] if aggregates,
        /// Aggregation: the frame that the port would send, its headers, and the read of its result.
        out offer: Offer(g) if aggregates,
        in generated: Generated(g) if aggregates,
        in headers: HeaderFields(g) if aggregates,
        out result_read: Read(g) if aggregates,
        in result: [8 * g.beat_bytes] if aggregates,
    }
}

/// What the parts of a port are built with.
pub(super) struct Builder<'m> {
    pub m: &'m Module,
    pub cx: Context<'m>,
    pub io: PortPorts<Inside<'m>>,
    pub parts: Assembly<'m>,
    /// The cycle before the port's slot, and the slot.
    pub before_slot: Sig<'m>,
    pub slot: Sig<'m>,
    pub link_up: Sig<'m>,
    /// The frame at admission came in by this port.
    pub own_request: Sig<'m>,
}
