//! Chooses one port of a group: by hash, by flowlet, or for each frame anew.

use super::Moment;
use super::values::{Layout, slot};
use crate::model::{has_bit, set_bits};
use roce_spec::program::{self, BalanceMode, HASH_BITS};
use roce_spec::time::Cycle;

pub(super) struct Balancer {
    members: usize,
    mode: usize,
    hash: usize,
    /// Each flowlet's port, and the low bits of the cycle of its last frame.
    flowlets: Vec<Option<(u8, u32)>>,
    period_log2: u32,
    loads: Vec<Load>,
    /// The last frame's cycle, port and length. It is not in `loads` yet, as the frame right behind it misses it.
    unseen: Option<(Cycle, usize, u64)>,
}

/// Bytes, as they were in a period.
#[derive(Clone, Copy, Default)]
struct Load {
    bytes: u64,
    period: u64,
}

impl Load {
    fn in_period(self, period: u64) -> u64 {
        self.bytes >> (period - self.period).min(63)
    }
}

impl Balancer {
    pub fn new(layout: &Layout, balancer: &program::Balancer) -> Self {
        Self {
            members: layout.slot(balancer.members),
            mode: layout.slot(balancer.mode),
            hash: layout.slot(balancer.hash),
            flowlets: vec![None; 1 << balancer.flowlet_index_bits],
            period_log2: balancer.load_period_log2,
            loads: vec![Load::default(); layout.program.ports],
            unseen: None,
        }
    }

    pub fn apply(&mut self, now: Moment, gap_cycles: u32, values: &mut [u128]) {
        let (mode, hash) = (values[self.mode], values[self.hash] as usize);
        if mode == 0 {
            return;
        }
        if self.unseen.is_some_and(|(cycle, ..)| cycle + 1 < now.cycle) {
            self.charge();
        }
        let live = values[self.members] as u64 & now.link_up;
        let period = (now.cycle - 1) >> self.period_log2;
        let least_loaded = || set_bits(live).min_by_key(|&port| self.loads[port].in_period(period));
        let port = if mode == BalanceMode::Ecmp as u128 {
            set_bits(live).nth((hash * live.count_ones() as usize) >> HASH_BITS)
        } else if mode == BalanceMode::Spray as u128 {
            least_loaded()
        } else {
            let (index, time) = (hash % self.flowlets.len(), now.cycle as u32);
            let goes_on =
                |&(port, last): &(u8, u32)| has_bit(live, port.into()) && time.wrapping_sub(last) < gap_cycles;
            let port = self.flowlets[index].filter(goes_on).map(|(port, _)| port.into()).or_else(least_loaded);
            self.flowlets[index] = port.map(|port| (port as u8, time)).or(self.flowlets[index]);
            port
        };
        (values[slot::EGRESS_PORTS], values[slot::EGRESS_PORT]) = port.map_or((0, 0), |port| (1 << port, port as u128));
        if let Some(port) = port {
            self.charge();
            self.unseen = Some((now.cycle, port, values[slot::LENGTH] as u64));
        }
    }

    fn charge(&mut self) {
        let Some((cycle, port, length)) = self.unseen.take() else { return };
        let period = cycle >> self.period_log2;
        self.loads[port] = Load { bytes: self.loads[port].in_period(period) + length, period };
    }
}
