//! A host's receive path: from a frame to the connection or the rank that it is for.

use super::connection::Connection;
use super::{FlowEvent, FrameId, Host, HostContext};
use roce_model::frame::Frame;
use roce_model::packet::int::Stack;
use roce_model::packet::roce::{Opcode, Roce};
use roce_model::packet::{Ecn, Packet, is_udp};
use roce_spec::settings::Trim;
use roce_spec::time::Picos;

impl Host {
    pub(super) fn receive_frame(&mut self, now: Picos, frame: &Frame, context: &mut impl HostContext) {
        if let Some((inner, stack)) = self.attachment.int_port.and_then(|_| Stack::remove(frame)) {
            self.take_stack(now, &inner, stack, context);
            return self.receive_frame(now, &inner, context);
        }
        if !self.attachment.trims.is_empty() && self.take_if_trimmed(now, frame) {
            return;
        }
        let Some((l2l3, packet)) = Packet::read(frame).filter(|(l2l3, _)| l2l3.destination == self.attachment.address)
        else {
            return;
        };
        if !self.ranks.is_empty()
            && let Some(found) = self.rank_for(&packet)
        {
            return self.receive_for_rank(now, found, &l2l3, frame, context);
        }
        if let Some(number) = Connection::addressed_by(&packet).filter(|&number| number < self.connections.len()) {
            self.record_frame(now, number, FrameId::of(&l2l3, &packet).map(FlowEvent::Arrived), context);
            self.receive_packet(now, number, l2l3.ecn, &packet, context);
        }
    }

    /// RoCE knows a trimmed frame by its UDP length. A TCP segment fails its checksum, which simulated ones may lack.
    fn take_if_trimmed(&mut self, now: Picos, frame: &Frame) -> bool {
        let [_, class] = frame.bytes_at(14);
        let Some(packet) = Packet::before_trimming(frame) else {
            let is_as_trimmed = |trim: &Trim| (trim.dscp, trim.bytes) == (class >> 2, frame.length());
            return !is_udp(frame) && self.attachment.trims.iter().any(is_as_trimmed);
        };
        let number = Connection::addressed_by(&Packet::Roce(packet)).filter(|&number| number < self.connections.len());
        if let Some(number) = number.filter(|_| frame.bytes_at(30) == self.attachment.address.ip) {
            self.connections[number].endpoint.on_trimmed(&packet);
            self.reschedule(now, number);
        }
        true
    }

    pub(super) fn receive_packet(
        &mut self,
        now: Picos,
        number: usize,
        ecn: Ecn,
        packet: &Packet,
        context: &mut impl HostContext,
    ) {
        let connection = &mut self.connections[number];
        let (flow, before, mut packet) = (connection.binding.flow, connection.stats, *packet);
        if ecn == Ecn::Congested && packet.payload_bytes() > 0 {
            connection.stats.marked_frames += 1;
            context.record_event(now, flow, FlowEvent::Marked);
            if let (Packet::Roce(data), true) = (&mut packet, connection.binding.protocol.echoes_marks) {
                data.becn = true;
            } else if !std::mem::replace(&mut connection.cnp_is_queued, true) {
                self.tx_scheduler.enqueue(self.cnp_queue, connection.cnp_not_before.max(now), number);
            }
        }
        if matches!(packet, Packet::Roce(Roce { opcode: Opcode::Cnp, .. })) {
            connection.stats.cnps_received += 1;
            connection.congestion.iter_mut().for_each(|congestion| congestion.on_cnp(now));
            context.record_event(now, flow, FlowEvent::CnpReceived);
        } else if connection.is_running() {
            connection.receive(now, &packet);
            let bytes = connection.stats.delivered_bytes - before.delivered_bytes;
            if bytes > 0 {
                context.record_event(now, flow, FlowEvent::Delivered { bytes });
            }
            if !connection.is_running() {
                context.record_event(now, flow, FlowEvent::Ended);
            }
            self.reschedule(now, number);
        }
    }
}
