//! Chooses one port of a group: by hash, by flowlet, or for each frame anew.

use super::LaunchState;
use super::pages::Pages;
use super::values::Layout;
use crate::prefetch::prefetch_all;
use crate::switch::{Registered, has_bit, set_bits};
use roce_spec::geometry::PortMask;
use roce_spec::program::{self, BalanceMode, HASH_BITS};
use roce_spec::time::Cycle;

#[derive(Clone)]
pub(super) struct Balancer {
    members: usize,
    mode: usize,
    hash: usize,
    /// Each flowlet's port, and the low bits of the cycle of its last frame.
    flowlets: Pages<Option<(u8, u32)>>,
    index_mask: usize,
    period_log2: u32,
    loads: Vec<Load>,
    /// The bytes in each port's queues, if it goes by them, and their unit.
    depths: Vec<Registered<u32>>,
    depth_unit_log2: u32,
    /// For each port, if ECMP is resilient.
    score_constants: Vec<[u16; 2]>,
    /// The last frame's cycle, port and length. It is not in `loads` yet, as the frame right behind it misses it.
    unseen: Option<(Cycle, usize, u64)>,
}

/// What the program tells the balancer of a frame.
#[derive(Clone, Copy)]
pub(super) struct Request {
    members: PortMask,
    hash: u32,
    mode: u8,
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
            flowlets: Pages::new(1 << balancer.flowlet_index_bits),
            index_mask: (1 << balancer.flowlet_index_bits) - 1,
            period_log2: balancer.load_period_log2,
            loads: vec![Load::default(); layout.program.ports],
            depths: vec![Registered::default(); balancer.depth_unit_log2.map_or(0, |_| layout.program.ports)],
            depth_unit_log2: balancer.depth_unit_log2.unwrap_or(0),
            score_constants: (0..layout.program.ports)
                .filter(|_| balancer.is_resilient)
                .map(program::Balancer::score_constants)
                .collect(),
            unseen: None,
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch_all(&self.loads);
    }

    /// A frame joins one of the port's queues, or leaves it.
    #[inline]
    pub fn count_queued(&mut self, now: Cycle, port: usize, bytes: i32) {
        if let Some(depth) = self.depths.get_mut(port) {
            depth.set(now, depth.after.wrapping_add_signed(bytes));
        }
    }

    #[inline]
    fn by_hash(&self, ports: PortMask, hash: usize) -> Option<usize> {
        if self.score_constants.is_empty() {
            return share_of(ports, hash);
        }
        set_bits(ports).min_by_key(|&port| program::Balancer::score(hash as u16, self.score_constants[port]))
    }

    /// `None` for a frame that is not to be balanced.
    pub fn request(&self, values: &[u128]) -> Option<Request> {
        let (members, hash, mode) = (values[self.members], values[self.hash] as u32, values[self.mode] as u8);
        (mode != 0).then_some(Request { members, hash, mode })
    }

    /// Gives the frame a port, and counts it there.
    #[inline]
    pub fn choose(&mut self, now: LaunchState, gap_cycles: u32, request: Request, length: u32) -> Option<u8> {
        let (mode, hash) = (request.mode, request.hash as usize);
        if self.unseen.is_some_and(|(cycle, ..)| cycle + 1 < now.cycle) {
            self.charge();
        }
        let live = request.members & now.link_up;
        let period = (now.cycle - 1) >> self.period_log2;
        let depth = |port: usize| self.depths.get(port).map_or(0, |depth| depth.at(now.cycle) >> self.depth_unit_log2);
        let least_loaded = || set_bits(live).min_by_key(|&port| (depth(port), self.loads[port].in_period(period)));
        let port = if mode == BalanceMode::Ecmp as u8 {
            self.by_hash(live, hash)
        } else if mode == BalanceMode::Spray as u8 {
            least_loaded()
        } else {
            let (index, time) = (hash & self.index_mask, now.cycle as u32);
            let recent = self.flowlets[index].filter(|&(_, last)| time.wrapping_sub(last) < gap_cycles);
            let (port, remembered) = match recent.map(|(port, _)| usize::from(port)) {
                // A flow of another group has the entry, and both must keep their ports.
                Some(held) if !has_bit(request.members, held) => (self.by_hash(live, hash), Some(held)),
                held => (held.filter(|&held| has_bit(live, held)).or_else(least_loaded), None),
            };
            if let Some(port) = port {
                self.flowlets[index] = Some((remembered.unwrap_or(port) as u8, time));
            }
            port
        };
        if let Some(port) = port {
            self.charge();
            self.unseen = Some((now.cycle, port, length.into()));
        }
        port.map(|port| port as u8)
    }

    #[inline]
    fn charge(&mut self) {
        let Some((cycle, port, length)) = self.unseen.take() else { return };
        let period = cycle >> self.period_log2;
        self.loads[port] = Load { bytes: self.loads[port].in_period(period) + length, period };
    }
}

/// The port that has this hash's share of the range.
#[inline]
fn share_of(ports: PortMask, hash: usize) -> Option<usize> {
    let lowest = ports.trailing_zeros();
    let run = ports.checked_shr(lowest)?;
    if run & run.wrapping_add(1) == 0 {
        // The ports are in a row, as a switch's uplinks mostly are.
        return Some(lowest as usize + ((hash * run.trailing_ones() as usize) >> HASH_BITS));
    }
    set_bits(ports).nth((hash * ports.count_ones() as usize) >> HASH_BITS)
}
