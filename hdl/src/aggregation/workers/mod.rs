//! A port's workers, one for each group: decides on their packets, and offers the scheduler the frames that are due to
//! them. In a group whose parent is on this port, the uplink takes the worker's place.

mod decision;
mod offer;

use super::connection::{ConnectionPorts, State, connection};
use super::settings::{is_parent, storage};
use super::signals::{Claim, ClaimResponse, Extension, Kind, Offer, Packet, Progress, SlotInfo};
use super::uplink::Uplink;
use crate::common::{bits, parts};
use crate::unit::{Built, Context, Unit};
use roce_spec::aggregation::PSN_BITS;
use roce_spec::geometry::Geometry;
use roce_spec::registers::Register;
use roce_verilog::{BlockInstance, Inside, Instance, Record, Sig, connect, interface, read};

struct Workers<'m> {
    io: WorkersPorts<Inside<'m>>,
    m: &'m Unit<'m>,
    g: &'m Geometry,
    connections: Vec<Instance<'m, ConnectionPorts>>,
    /// Empty in a design without trees.
    uplinks: Vec<BlockInstance<'m, Uplink>>,
    /// For each group, of whichever of the two is in use.
    states: Vec<State<'m>>,
    progress: Progress<'m>,
    rank: Sig<'m>,
    is_parent: Sig<'m>,
    /// A bit for each group that runs and has a worker or its parent on this port.
    active: Sig<'m>,
}

interface! {
    pub(crate) struct WorkersPorts(g: &Geometry; storage = storage(g), groups = storage.groups as u32) {
        /// A packet from the unpacker, and the cycles of its claim and of the decision on it.
        in packet: Packet(g),
        in info: SlotInfo(g),
        in extension: Extension(g),
        in claiming: [1],
        in deciding: [1],
        /// The claim to the slot table, and its response a cycle later.
        out claim: Claim(g),
        out claimed_info: [SlotInfo::bits(g)],
        out claimed_extension: [Extension::bits(g)],
        in response: ClaimResponse(g),
        /// The packet's payload is to be stored in this slot.
        out accepted: [1],
        out accepted_slot: [storage.slot_bits()],
        /// The state of the groups, and of this port's connection in each.
        in progress: Progress(g),
        out rank: [groups * storage.rank_bits()],
        out received: [groups * storage.pointer_bits()],
        out acknowledged: [groups * storage.pointer_bits()],
        out refused: [groups],
        out is_parent: [groups],
        out retries: [groups],
        /// The cycle before the port's slot, the offer in the slot, and the scheduler's pick in the cycle after.
        in choosing: [1],
        out offers: [1],
        out offer: Offer(g),
        in picked: [1],
    }
}

pub(crate) fn workers(cx: Context) -> Built<WorkersPorts> {
    let m = cx.unit(
        "workers",
        "Checks a packet against its connection for two cycles, claims its slot in the third, and decides in the \
         fourth. What to send is chosen in the cycle before the port's slot, offered in the slot, and cleared in \
         the cycle after it. No decision falls in those three cycles.",
    );
    let (g, storage) = (cx.geometry(), storage(cx.geometry()));
    let io = m.ports(WorkersPorts::new(g));
    let WorkersPorts { packet, deciding, progress, choosing, .. } = io;
    let (rank, is_parent, module) = (m.setting(Register::WorkerRank), is_parent(&m, storage), connection(g));
    let (mut connections, mut uplinks, mut states) = (Vec::new(), Vec::new(), Vec::new());
    for (group, start_psn) in (0..).zip(parts(m.setting(Register::GroupStartPsn), storage.groups)) {
        let (connection, running) = (m.place(&format!("connection_{group}"), &module), progress.running.bit(group));
        connect!(connection { start_psn, running });
        let mut state = connection.state;
        if storage.has_trees {
            let (uplink, slots) =
                (m.place_block(&format!("uplink_{group}"), "uplink", Uplink::default()), u64::from(storage.slots));
            connect!(uplink { pointer_mask: 2 * slots - 1, window: slots / 2, start_psn, choosing });
            connect!(uplink { running: running & is_parent.bit(group) });
            let own = as_connection(&m, g, &uplink).or_else(is_parent.bit(group), state);
            state = own.map(|name, value| m.wire(&format!("group_{group}_{name}"), value));
            uplinks.push(uplink);
        }
        connections.push(connection);
        states.push(state);
    }
    let has_worker = m.concat(parts(rank, storage.groups).into_iter().map(Sig::any));
    let active = m.wire("active", progress.running & (has_worker | is_parent));
    let workers = Workers { m: &m, io, g, connections, uplinks, states, progress, rank, is_parent, active };

    workers.decide(packet, deciding);
    workers.offer(packet, deciding & packet.is_arp);
    workers.report();
    m.finish()
}

/// The state of the queue pair on a port that leads to a parent, in the form of a worker's.
fn as_connection<'m>(m: &'m Unit, g: &Geometry, uplink: &BlockInstance<'m, Uplink>) -> State<'m> {
    let (width, sends_ack, expected) = (storage(g).pointer_bits(), read!(uplink.sends_ack), read!(uplink.expected_psn));
    let kinds = [Kind::Ack, Kind::Result].map(|kind| m.lit(Kind::Result as u32 + 1, 1 << kind as u32));
    State {
        acknowledged: expected.resize(PSN_BITS),
        received: expected.resize(width),
        sent: read!(uplink.next_to_send).resize(width),
        kind: sends_ack.mux(kinds[0], kinds[1]),
        has_reply: read!(uplink.owes_ack),
        refused: read!(uplink.is_refused),
        ..State::zeros(m, g)
    }
}

impl<'m> Workers<'m> {
    fn each(&self, field: impl Fn(State<'m>) -> Sig<'m>) -> Sig<'m> {
        self.m.concat(self.states.iter().copied().map(field))
    }

    fn state_of(&self, name: &str, group: Sig<'m>) -> State<'m> {
        State::merge(self.m, name, self.states.iter().zip(bits(group)).map(|(state, own)| state.gate(own)))
    }

    /// For each group, the pointer of what this port is sent: partial results if it leads to the parent.
    fn own(&self, partial_results: Sig<'m>, results: Sig<'m>) -> Vec<Sig<'m>> {
        let both = parts(partial_results, self.states.len()).into_iter().zip(parts(results, self.states.len()));
        both.zip(bits(self.is_parent)).map(|((partial, result), is_parent)| is_parent.mux(partial, result)).collect()
    }

    fn report(&self) {
        let Self { m, ref io, progress, is_parent, .. } = *self;
        let width = storage(self.g).pointer_bits();
        connect!(io {
            rank: self.rank,
            is_parent,
            refused: self.each(|state| state.refused),
            received: self.each(|state| state.received),
            acknowledged: self.each(|state| state.acknowledged.resize(width))
        });
        m.status(Register::WorkerPsn, self.each(|state| state.acknowledged));
        let (reduced, own) =
            (parts(progress.started, self.states.len()), self.own(progress.started, progress.results_started));
        let states = self.states.iter().zip(reduced).zip(own).zip(0..).map(|(((state, reduced), own), group)| {
            let owes_contribution = progress.is_open.bit(group) & state.received.eq(reduced) & !is_parent.bit(group);
            let is_owed = progress.is_ready.bit(group) | state.has_reply | state.sent.ne(own);
            m.concat([owes_contribution, state.acknowledged.resize(width).ne(own), is_owed])
                .gate(self.active.bit(group))
        });
        m.status(Register::WorkerState, m.concat(states));
    }
}
