//! Asks the processor for what a switch is about to use, all at once. In a fabric none of it is in the cache.

use super::{Switch, set_bits};
use crate::prefetch::{prefetch, prefetch_front, prefetch_headers, prefetch_whole};

impl Switch {
    /// Before about so many `frames` pass, most likely by the ports that were in use since the last call. Each loop
    /// follows the pointers that the one before has asked for.
    pub fn prefetch(&mut self, frames: usize) {
        self.packets.trim();
        let recent = std::mem::take(&mut self.recent_ports);
        let ports = || set_bits(recent).map(|port| &self.ports[port]);
        let (priority, each) = (self.last_priority, frames / ports().count().max(1) + 2);
        for (number, port) in set_bits(recent).zip(ports()) {
            self.timer_wheel.prefetch(number);
            prefetch_whole(&port.incoming);
            prefetch_whole(&port.fifo);
            prefetch_whole(&port.transmitter);
            prefetch_whole(&port.release);
            prefetch_whole(&port.scheduler);
            prefetch_whole(&port.shaper);
            prefetch_whole(&port.queues[priority]);
            prefetch_whole(&port.pause_generator);
            prefetch(Some(&port.watchdog.storm));
            prefetch(Some(&port.pause_receiver.paused_until[priority]));
            prefetch(Some(&port.ecn_profiles[priority]));
            prefetch(Some(&port.slot_free));
            prefetch(Some(&port.offers));
            port.queues.prefetch_mask();
            port.counters.prefetch(priority);
        }
        self.match_action.prefetch();
        self.packets.prefetch_free(frames / 2);
        for port in ports() {
            prefetch_front(&port.incoming, each);
            port.fifo.prefetch();
            port.transmitter.prefetch();
            prefetch_front(port.queues[priority].frames(), each);
        }
        let queued = || ports().flat_map(|port| set_bits(port.queues.occupied()).map(|queue| &port.queues[queue]));
        let next =
            || queued().flat_map(|queue| queue.frames().iter().take(each + 4)).map(|&handle| &self.packets[handle]);
        next().for_each(|packet| prefetch(Some(packet)));
        ports()
            .flat_map(|port| port.incoming.iter().take(each))
            .for_each(|incoming| prefetch_headers(incoming.frame.head()));
        next().for_each(|packet| prefetch_headers(packet.frame.head()));
    }
}
