//! The switch's end of one worker's queue pair: what has come, what has gone, and what is still to send.

use super::settings::storage;
use super::signals::Kind;
use crate::common::lowest_set;
use roce_spec::aggregation::PSN_BITS;
use roce_spec::geometry::Geometry;
use roce_verilog::{Component, Module, interface, record};

record! {
    /// What the decision on a packet asks of its connection.
    pub(crate) struct Change(g: Geometry) {
        accept: 1,
        /// Its next packet can never be taken.
        refuse: 1,
        gap: 1,
        cnp: 1,
        ack: 1,
        /// A NAK with `syndrome` is to go out.
        nak: 1,
        syndrome: 7,
        replay: 1,
        /// The worker has the results before `psn`.
        advance: 1,
        psn: PSN_BITS,
        /// How far the packet is from the oldest result that the worker lacked.
        ahead: storage(g).pointer_bits(),
        messages: 24,
    }
}

record! {
    pub(crate) struct State(g: Geometry) {
        /// The PSN of the oldest result that the worker lacks.
        acknowledged: PSN_BITS,
        /// The low bits of the PSN of the next contribution, and of the first result that has never been sent.
        received: storage(g).pointer_bits(),
        sent: storage(g).pointer_bits(),
        /// How far the next result to send again is from `acknowledged`.
        replay: storage(g).pointer_bits(),
        /// What goes next, one-hot by [`Kind`], if anything does.
        kind: Kind::Result as u32 + 1,
        /// Something other than a new result is to go out.
        has_reply: 1,
        /// A packet has been refused since the last one was accepted.
        refused: 1,
        syndrome: 7,
        messages: 24,
    }
}

pub(super) const SEQUENCE_ERROR: u64 = 0x60;

interface! {
    pub(super) struct ConnectionPorts(g: &Geometry) {
        /// The group.
        in running: [1],
        in start_psn: [PSN_BITS],
        /// The decision on a packet, and whether it is this connection's.
        in change: Change(g),
        in changing: [1],
        /// The scheduler has taken this connection's next frame.
        in picked: [1],
        /// The connection's state.
        out state: State(g),
    }
}

pub(super) fn connection(g: &Geometry) -> Component<ConnectionPorts> {
    let m = Module::new(
        "connection",
        "Contributions are taken only in order and results leave in order, so a few pointers stand for the state of \
         every slot. change counts only with changing, and never comes in the cycle of picked. While the group is not \
         running, everything is held at its start.",
    );
    let width = storage(g).pointer_bits();
    let ConnectionPorts { running, start_psn, change, changing, picked, state } = m.ports(ConnectionPorts::new(g));
    let (acknowledged, messages) = (m.state("acknowledged", PSN_BITS), m.state("messages", 24));
    let [received, sent, replay, replay_end] =
        ["received", "sent", "replay", "replay_end"].map(|name| m.state(name, width));
    let [refused, gap_reported, cnp_due, ack_due, nak_due] =
        ["refused", "gap_reported", "cnp_due", "ack_due", "nak_due"].map(|name| m.state(name, 1));
    let syndrome = m.state("syndrome", 7);

    m.comment("What a packet from the worker changes.");
    let advancing = m.wire("advancing", changing & change.advance);
    acknowledged.set_if(advancing, change.psn);
    messages.set_if(advancing, change.messages);
    for pointer in [replay, replay_end] {
        pointer.set_if(advancing, (pointer - change.ahead).gate(pointer.gt(change.ahead)));
    }
    let has_replays = m.wire("has_replays", replay.ne(replay_end));
    replay.set_if(changing & change.replay & (!has_replays | change.ahead.lt(replay)), change.ahead);
    replay_end.set_if(changing & change.replay, change.ahead + 1);
    received.set_if(changing & change.accept, received + 1);
    refused.set_if(changing & (change.accept | change.refuse), change.refuse);
    gap_reported.set_if(changing & (change.accept | change.gap), change.gap);
    let naks = m.wire("naks", changing & (change.nak | (change.gap & !gap_reported)));
    syndrome.set_if(naks, change.nak.mux(change.syndrome, m.lit(7, SEQUENCE_ERROR.into())));
    nak_due.set_if(naks, 1);
    ack_due.set_if(changing & change.ack, 1);
    cnp_due.set_if(changing & change.cnp, 1);

    m.comment("What a pick changes.");
    let replies = m.concat([m.zero(1), *cnp_due, *ack_due, *nak_due, has_replays]);
    let kind = m.wire("kind", lowest_set(m.concat([replies, m.ones(1)])));
    let goes = |own: Kind| picked & kind.bit(own as u32);
    for (own, due) in [(Kind::Cnp, cnp_due), (Kind::Ack, ack_due), (Kind::Nak, nak_due)] {
        due.set_if(goes(own), 0);
    }
    replay.set_if(goes(Kind::Replay), replay + 1);
    sent.set_if(goes(Kind::Result), sent + 1);

    for pointer in [acknowledged, received, sent] {
        pointer.set_if(!running, start_psn.resize(pointer.width()));
    }
    for register in [messages, replay, replay_end, refused, gap_reported, cnp_due, ack_due, nak_due] {
        register.set_if(!running, 0);
    }
    state.drive(State {
        acknowledged: *acknowledged,
        received: *received,
        sent: *sent,
        replay: *replay,
        kind,
        has_reply: replies.any(),
        refused: *refused,
        syndrome: *syndrome,
        messages: *messages,
    });
    m.finish()
}
