//! The frame that a port would send next.

use super::super::connection::State;
use super::super::layout::{of_group, slot_number};
use super::super::signals::{Kind, Offer, Packet};
use super::Workers;
use crate::common::{bits, chosen, round_robin};
use roce_spec::registers::Register;
use roce_verilog::{Sig, connect};

const SYNDROME_ACK: u128 = 0x1f;

impl<'m> Workers<'m> {
    pub(super) fn offer(&self, packet: Packet<'m>, is_asked: Sig<'m>) {
        let (m, g, groups) = (self.m, self.g, self.connections.len());
        let (choosing, picked) = (self.io.choosing, self.io.picked);
        let (arp_due, last_served) = (m.reg("arp_due", 1, 0), m.reg("last_served", groups as u32, 1));
        let requester = |name, value| m.flop_if(name, is_asked, value);

        m.comment("ARP goes first, and the groups take turns.");
        let finished = self.own(self.progress.finished, self.progress.results_finished);
        let wants = |(state, finished): (&State<'m>, Sig<'m>)| state.has_reply | state.sent.ne(finished);
        let wanted = m.wire("wanted", self.active & m.concat(self.states.iter().zip(finished).map(wants)));
        let group = m.flag("offered_group", round_robin(wanted, *last_served).gate(choosing & !arp_due));
        let is_arp = m.flag("offers_arp", choosing & arp_due);
        self.io.offers.drive(m.flag("has_offer", choosing & (arp_due | wanted.any())));
        let served = m.wire("served", m.flop("last_offered", group).gate(picked));
        last_served.set_if(served.any(), served);
        for (connection, own) in self.connections.iter().zip(bits(served)) {
            connect!(connection { picked: own });
        }
        for (uplink, own) in self.uplinks.iter().zip(bits(served)) {
            connect!(uplink { picked: own });
        }
        arp_due.set_if(picked & served.is_zero(), 0);
        arp_due.set_if(is_asked, 1);

        let (state, setting) = (self.state_of("offered", group), |register| of_group(group, m.setting(register)));
        let oldest = state.acknowledged.resize(state.sent.width());
        let is = |kind: Kind| state.kind.bit(kind as u32);
        let pointer = is(Kind::Replay).mux(oldest + state.replay, state.sent);
        let syndrome = is(Kind::Ack).mux(m.lit(7, SYNDROME_ACK), state.syndrome);
        let or_asker = |own: Sig<'m>, name, value| own | requester(name, value).gate(is_arp);
        let offer = Offer {
            kind: state.kind | is_arp.resize(state.kind.width()),
            slot: slot_number(g, group, pointer),
            is_for_parent: (group & self.is_parent).any(),
            oldest_psn: state.acknowledged,
            ahead: chosen(m.concat([is(Kind::Replay), is(Kind::Result)]), [state.replay, state.sent - oldest]),
            aeth: m.concat([state.messages, syndrome, m.zero(1)]),
            mac: or_asker(
                m.concat([Register::WorkerMacLow, Register::WorkerMacHigh].map(setting)),
                "requester_mac",
                packet.requester_mac,
            ),
            ip: or_asker(setting(Register::WorkerIp), "requester_ip", packet.requester_ip),
            vlan: or_asker(setting(Register::WorkerVlan), "requester_vlan", packet.vlan),
            qp: setting(Register::WorkerQp),
            address: m.concat([Register::WorkerAddressLow, Register::WorkerAddressHigh].map(setting)),
            key: setting(Register::WorkerKey),
        };
        self.io.offer.drive(offer);
    }
}
