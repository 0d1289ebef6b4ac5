//! What a packet from a worker or a parent does to its queue pair, its slot and the counters.

use super::super::connection::{Change, SEQUENCE_ERROR};
use super::super::layout::{of_group, slot_number};
use super::super::opcodes::is_one_of;
use super::super::settings::storage;
use super::super::signals::{Claim, Packet, SlotInfo};
use super::Workers;
use crate::common::bits;
use roce_spec::aggregation::{PATH_MTUS, PSN_BITS};
use roce_spec::counters::Counter;
use roce_spec::registers::Register;
use roce_verilog::{Record, Sig, connect};

const INVALID_REQUEST: u64 = 0x61;
/// The top bits of an RNR NAK's syndrome.
const NOT_READY: u128 = 1;
/// The middle and last packets of a WRITE.
const LATER_WRITE_OPCODES: [u8; 3] = [0x07, 0x08, 0x09];

impl<'m> Workers<'m> {
    /// Whether a contribution's length suits the group's path MTU.
    fn suits(&self, packet: Packet<'m>, info: SlotInfo<'m>) -> Sig<'m> {
        let (m, dwords) = (self.m, packet.payload_dwords);
        let built = PATH_MTUS.iter().filter(|&&mtu| mtu <= storage(self.g).slot_bytes);
        let code = of_group(packet.group, m.setting(Register::GroupMtu));
        let full = m.lookup(code, dwords.width(), (0..).zip(built.map(|&mtu| m.lit(dwords.width(), (mtu / 4).into()))));
        let full = m.flop("full_dwords", full);
        packet
            .must_fill_mtu
            .mux(dwords.eq(full) & info.pad.is_zero(), dwords.le(full) & (dwords.any() | info.pad.is_zero()))
    }

    /// Only a WRITE's first packet has the flag, so it is kept for the others.
    fn wants_no_result(&self, packet: Packet<'m>, info: SlotInfo<'m>, accepted: Sig<'m>) -> Sig<'m> {
        let m = self.m;
        if !storage(self.g).has_collectives {
            return m.zero(1);
        }
        let kept = m.state("declined_results", packet.group.width());
        let goes_on = (kept & packet.group).any() & is_one_of(info.opcode, LATER_WRITE_OPCODES);
        let (own, changed) = (m.wire("wants_no_result", packet.wants_no_result | goes_on), packet.group.gate(accepted));
        kept.set(self.progress.running & ((kept & !changed) | changed.gate(own)));
        own
    }

    pub(super) fn decide(&self, packet: Packet<'m>, deciding: Sig<'m>) {
        let (m, width) = (self.m, storage(self.g).pointer_bits());
        // The state means nothing for a packet of no group, so a single group's needs no multiplexer.
        let own = if self.connections.len() == 1 { m.ones(1) } else { packet.group };
        let (info, extension, state) = (self.io.info, self.io.extension, self.state_of("own", own));
        let oldest = state.acknowledged.resize(width);

        m.comment("The packet's PSN, counted from the oldest result that the worker lacks.");
        let distance = m.flop("distance", packet.psn - state.acknowledged);
        let (ahead, is_old) = (distance.resize(width), distance.bit(PSN_BITS - 1));
        let (is_near, held) =
            (m.wire("is_near", (distance >> width).is_zero()), m.flop("held", state.received - oldest));
        let is_next = m.flop("is_next", is_near & ahead.eq(held));
        let is_held = m.flop("is_held", is_near & ahead.lt(held));
        let is_oldest = m.flop("is_oldest", distance.is_zero());
        let is_contribution = m.flop("is_contribution", packet.is_contribution & self.suits(packet, info));
        let is_intact = m.flop("is_intact", packet.is_roce & packet.has_good_icrc);

        let claims = m.wire("claims", self.io.claiming & is_intact & is_contribution & is_next & packet.group.any());
        let is_first_rank = of_group(packet.group, self.rank).eq(1);
        let is_from_parent = m.wire("is_from_parent", (packet.group & self.is_parent).any());
        let claim = Claim {
            valid: claims,
            group: packet.group,
            pointer: packet.psn.resize(width),
            is_first_rank,
            is_from_parent,
            has_no_input: packet.has_no_input & !is_from_parent,
            wants_no_result: self.wants_no_result(packet, info, self.io.accepted.get()) | is_from_parent,
        };
        self.io.claim.drive(claim.gate(claims));
        self.io.claimed_info.drive(info.gate(claims).pack(m));
        self.io.claimed_extension.drive(extension.gate(claims).pack(m));

        m.comment("The decision.");
        let response = self.io.response;
        let is_known = m.wire("is_known", deciding & is_intact & (packet.group & self.progress.running).any());
        let (contributes, answers) = (m.wire("contributes", is_known & is_contribution), is_known & packet.is_answer);
        let sent = m.wire("sent_ahead", state.sent - oldest);
        let replay = m.wire("replay", contributes & is_held & ahead.lt(sent));
        let advance = m.wire("advance", answers & !is_from_parent & m.flop("was_near", is_near) & ahead.le(sent));
        let has_no_result = oldest.eq(of_group(packet.group, self.progress.results_started));
        let retries = m.wire("retries_oldest", contributes & is_oldest & is_held & has_no_result);
        let waits = m.wire("waits", retries | (contributes & is_oldest & is_next & response.busy));
        let (fits, gap) = (contributes & is_next & !response.busy, contributes & !(is_old | is_held | is_next));
        let syndrome = extension.address.slice(56, 7);
        let is_ack = m.wire("is_ack", syndrome.slice(5, 2).is_zero());
        let not_ready = m.concat([of_group(packet.group, m.setting(Register::GroupRnrTimer)), m.lit(2, NOT_READY)]);
        let is_malformed = is_known & !(is_contribution | packet.is_answer | packet.is_cnp);
        let accept = self.io.accepted.drive(fits & !response.mismatch);
        let refuse = m.wire("refuse", (fits & response.mismatch) | (is_malformed & packet.is_request & is_next));
        let is_disputed = m.wire("is_disputed", of_group(packet.group, self.progress.is_disputed));
        let ends_job = m.wire("ends_job", refuse | (contributes & is_disputed & !(accept & state.refused)));
        let change = Change {
            accept,
            refuse,
            gap,
            cnp: is_known & packet.is_cnp,
            ack: waits | (contributes & is_old) | (advance & is_ack),
            nak: ends_job | waits | (advance & !is_ack),
            syndrome: packet
                .is_answer
                .mux(syndrome, (waits & !is_disputed).mux(not_ready, m.lit(7, INVALID_REQUEST.into()))),
            replay,
            advance,
            psn: packet.psn,
            ahead,
            messages: extension.address.slice(32, 24),
        };

        for (connection, own) in self.connections.iter().zip(bits(packet.group)) {
            connect!(connection { change, changing: own });
        }
        let (parent_answers, is_duplicate) = (m.wire("parent_answers", answers & is_from_parent), contributes & is_old);
        let (is_missed, is_ended) = (syndrome.eq(SEQUENCE_ERROR), syndrome.ge(INVALID_REQUEST));
        for ((uplink, own), is_retried) in self.uplinks.iter().zip(bits(packet.group)).zip(bits(self.progress.retries))
        {
            connect!(uplink {
                accept: own & accept,
                ack_request: info.ack_request,
                duplicate: own & is_duplicate,
                gap: own & gap,
                refuse: own & (refuse | (parent_answers & is_ended)),
                retry: is_retried | (own & parent_answers & is_missed)
            });
        }
        self.io.retries.drive(packet.group.gate(retries));
        self.io.accepted_slot.drive(slot_number(self.g, packet.group, packet.psn));

        let has_bad_icrc = deciding & !packet.is_arp & packet.is_roce & !packet.has_good_icrc;
        let is_stray_answer = answers & !is_from_parent & !advance;
        m.count(Counter::AggContributions, change.accept);
        m.count(Counter::AggDuplicates, (contributes & (is_old | is_held)) | (is_stray_answer & is_old));
        m.count(Counter::AggAnswers, (deciding & packet.is_arp) | change.cnp | advance | parent_answers);
        m.count(Counter::AggReplays, replay);
        m.count(Counter::AggBusy, contributes & is_next & response.busy);
        m.count(Counter::AggGaps, gap);
        m.count(Counter::AggBadIcrc, has_bad_icrc);
        m.count(Counter::AggStrangers, deciding & !(packet.is_arp | has_bad_icrc | is_known));
        m.count(Counter::AggMismatches, is_malformed | (fits & response.mismatch) | (is_stray_answer & !is_old));
    }
}
