//! A NIC as the source and the sink of its own flows' INT.

use super::connection::Connection;
use super::settings::Role;
use super::{FlowEvent, Host, HostContext};
use crate::scenario::host_with;
use roce_model::frame::Frame;
use roce_model::packet::Packet;
use roce_model::packet::int::Stack;
use roce_spec::int::{DEFAULT_MAX_HOPS, Instruction};
use roce_spec::time::Picos;

/// A switch's egress port, as the packets themselves tell it: by their source, and the ports that they have left by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub source: usize,
    ports: [u8; DEFAULT_MAX_HOPS as usize],
    length: u8,
}

impl Route {
    pub fn ports(&self) -> &[u8] {
        &self.ports[..self.length.into()]
    }
}

impl Host {
    /// Data gets an empty stack. An ACK gets that of the data, to which no switch may add.
    #[inline]
    pub(super) fn insert_stack(&self, number: usize, frame: Frame) -> Frame {
        let (Connection { binding, stack, .. }, instructions) =
            (&self.connections[number], self.connections[number].binding.protocol.instructions);
        match (self.attachment.int_port.filter(|_| instructions != 0), binding.role, stack) {
            (Some(port), Role::Source, _) => {
                Stack { instructions, bytes: Vec::new() }.insert(&frame, port, DEFAULT_MAX_HOPS)
            }
            (Some(port), Role::Destination, Some(stack)) => stack.insert(&frame, port, 0),
            _ => frame,
        }
    }

    /// `frame` is what the stack came in.
    pub(super) fn take_stack(&mut self, now: Picos, frame: &Frame, stack: Stack, context: &mut impl HostContext) {
        let Some((l2l3, packet)) = Packet::read(frame).filter(|(it, _)| it.destination == self.attachment.address)
        else {
            return;
        };
        let Some(connection) = Connection::addressed_by(&packet).and_then(|it| self.connections.get_mut(it)) else {
            return;
        };
        if let Some(congestion) = &mut connection.congestion {
            return congestion.on_stack(&stack);
        }
        let mut route = Route { source: host_with(l2l3.source.ip), ports: Default::default(), length: 0 };
        let monitored = if stack.instructions & Instruction::Ports.mask() == 0 { 0 } else { route.ports.len() };
        for hop in stack.hops().take(monitored) {
            route.ports[usize::from(route.length)] = hop.egress_port as u8;
            route.length += 1;
            let event = FlowEvent::Hop { route, latency_ns: hop.latency_ns, queue_bytes: hop.queue_bytes };
            context.record_event(now, connection.binding.flow, event);
        }
        if connection.binding.protocol.echoes_stack {
            **connection.stack.get_or_insert_default() = stack;
        }
    }
}
