//! A port's flow control: pauses sent and received, the watchdog, and the port's answer to admission.

use super::ports::Builder;
use super::receive::Receive;
use super::transmit::Transmit;
use crate::flow_control::pause_generator::pause_generator;
use crate::flow_control::pause_receiver::pause_receiver;
use crate::flow_control::watchdog::watchdog;
use crate::signals::{Room, TxBeat};
use roce_verilog::{Record, connect};

impl<'m> Builder<'m> {
    pub(super) fn flow_control(&mut self, receive: &Receive<'m>, transmit: &Transmit<'m>) {
        let Self { m, cx, ref io, ref mut parts, link_up, own_request, .. } = *self;
        let (Receive { framer, parser, fifo }, Transmit { queues, scheduler, transmitter, .. }) = (receive, transmit);
        let (g, request) = (cx.geometry(), io.request);
        let mut room = Room { below_threshold: queues.below_threshold, ..Room::zeros(m, g) };
        let mut pause = TxBeat::zeros(m, g);
        let [mut paused, mut storm_drops] = [m.zero(g.priorities as u32); 2];

        m.comment("Flow control.");
        if let Some(source_mac) = io.source_mac {
            let generator = parts.place(pause_generator(cx));
            connect!(generator {
                number: io.number,
                source_mac,
                link_up,
                request,
                own_request,
                may_take: io.decision.may_take,
                release: io.release,
                pool_offer: io.pool_offer,
                congested: fifo.congested,
                congestion_grows: fifo.congestion_grows,
                taken: transmitter.pause_taken
            });
            (pause, room.lossless, room.has_headroom) = (generator.beat, generator.lossless, generator.has_headroom);
            connect!(io { pool_use: generator.pool_use });
            connect!(fifo { stall: generator.stall });

            let receiver = parts.place(pause_receiver(cx));
            connect!(receiver { parsed: &parser.fields, good: framer.good, own_mac: source_mac, link_up });
            paused = receiver.paused;
        }
        if let Some(tick) = io.tick {
            let watchdog = parts.place(watchdog(cx));
            connect!(watchdog {
                tick,
                occupied: queues.occupied,
                paused,
                picked: scheduler.picked,
                request,
                refused_storm: io.decision.refused_storm
            });
            (paused, storm_drops, room.in_storm) = (watchdog.held, watchdog.drops, watchdog.in_storm);
        }
        connect!(scheduler { paused, storm_drops });
        connect!(transmitter { pause });
        connect!(io { room });
    }
}
