//! A host's transmit path: a storm's pauses, CNPs, and the frames of its connections.

use super::settings::Storm;
use super::tx_scheduler::TxClass;
use super::{FlowEvent, FrameId, Host, HostContext};
use roce_model::frame::Frame;
use roce_model::packet::pause::Pause;
use roce_model::packet::roce::{Opcode, Roce};
use roce_model::packet::{Ecn, L2L3Header, Packet};
use roce_spec::time::Picos;
use roce_spec::wire::OVERHEAD_BYTES;

/// What every payload starts with. Decoders take it for no protocol of their own.
pub(super) static PAYLOAD: [u8; 4096] = {
    let (mut bytes, mut index) = ([0; 4096], 0);
    while index < bytes.len() {
        bytes[index] = b'a' + (index % 26) as u8;
        index += 1;
    }
    bytes
};

impl Host {
    /// A storm's next pause if it is due. Its last one lets the link go on.
    pub(super) fn storm_frame(&mut self, now: Picos) -> Option<Frame> {
        let storm = self.storm.filter(|storm| storm.start <= now)?;
        let is_active = now < storm.end;
        self.storm = is_active.then_some(Storm { start: (now + storm.interval).min(storm.end), ..storm });
        let quanta = if is_active { u16::MAX } else { 0 };
        Some(Pause::build(self.attachment.pause, self.attachment.address.mac, storm.priorities, quanta))
    }

    pub(super) fn next_frame(&mut self, now: Picos, context: &mut impl HostContext) -> Option<Frame> {
        self.obey_pauses(now);
        let (class, number) = self.tx_scheduler.dequeue(now)?;
        let connection = &mut self.connections[number];
        if class == TxClass::Cnp {
            (connection.cnp_is_queued, connection.cnp_not_before) = (false, now + self.nic.cnp_interval);
            return Some(self.build(now, number, Packet::Roce(Roce::new(Opcode::Cnp, 0)), self.nic.cnp_dscp, context));
        }
        self.transmit(now, number, context)
    }

    /// The next frame of a connection whose turn has come, if it still has one.
    #[inline]
    pub(super) fn transmit(&mut self, now: Picos, number: usize, context: &mut impl HostContext) -> Option<Frame> {
        let connection = &mut self.connections[number];
        connection.is_queued = false;
        if !connection.has_packet() {
            return None;
        }
        let (packet, dscp) = (connection.endpoint.transmit(now, &mut connection.stats), connection.dscp);
        let frame = self.build(now, number, packet, dscp, context);
        let frame = self.insert_stack(number, frame);
        self.connections[number].pace(now, frame.length() + OVERHEAD_BYTES);
        self.reschedule(now, number);
        Some(frame)
    }

    fn build(
        &mut self,
        now: Picos,
        number: usize,
        mut packet: Packet,
        dscp: u8,
        context: &mut impl HostContext,
    ) -> Frame {
        let connection = &self.connections[number];
        connection.address(number, &mut packet);
        self.identification = self.identification.wrapping_add(1);
        let l2l3 = L2L3Header {
            source: self.attachment.address,
            destination: connection.binding.peer,
            dscp,
            ecn: if matches!(packet, Packet::Roce(_)) { Ecn::Capable0 } else { Ecn::NotCapable },
            identification: self.identification,
        };
        if let Some(rank) = connection.rank {
            return self.build_for_rank(now, (rank as usize, number), &l2l3, packet, context);
        }
        self.record_frame(now, number, FrameId::of(&l2l3, &packet).map(FlowEvent::Sent), context);
        packet.build(&l2l3, self.attachment.real_bytes.then(|| &PAYLOAD[..packet.payload_bytes() as usize]))
    }
}
