//! Decides which copies of a frame get into the shared buffer, and takes their cells back afterwards.

use super::aggregation::ForPeer;
use super::event_queue::Event;
use super::match_action::Verdict;
use super::packets::{Handle, Packet};
use super::timer_wheel::Step;
use super::{NEVER, Registered, Switch, has_bit, set_bits};
use roce_spec::counters::Counter;
use roce_spec::design::Design;
use roce_spec::geometry::PortMask;
use roce_spec::headers::Field;
use roce_spec::registers::ALPHA_MAX_LOG2;
use roce_spec::schedule::ADMISSION_TO_PICK;
use roce_spec::settings::Trim;
use roce_spec::time::Cycle;
use roce_spec::wire::MAX_PRIORITIES;
use rustc_hash::FxHashMap;

/// A frame that has been through the tables.
pub(super) struct Request {
    pub at: Cycle,
    pub handle: Handle,
    pub for_peer: Option<ForPeer>,
    pub verdict: Verdict,
}

/// The shared buffer, in cells.
#[derive(Default)]
pub(super) struct Pool {
    pub free: u32,
    pub lossy_used: u32,
    pub lossy_size: u32,
    /// What the lossy frames leave of their pool.
    lossy_left: Registered<u32>,
    pub alpha_shift: [u32; MAX_PRIORITIES],
    limits: [u32; MAX_PRIORITIES],
    trim: Option<Trim>,
    has_dynamic_xoff: bool,
    has_headroom_pool: bool,
    /// The last lossless frame admitted, which a release in the same cycle does not see.
    admitted: Admitted,
    /// The lossless frames that have mirror copies, which are lossy, each with the ports that have yet to pick it as
    /// lossless. Such a frame counts against its ingress port until they all have, and against the pool to the end.
    mirrored: FxHashMap<Handle, PortMask>,
}

#[derive(Clone, Copy, Default)]
struct Admitted {
    /// Its cycle, ingress port and priority.
    place: (Cycle, usize, usize),
    owned_cells: u32,
    pooled_cells: u32,
}

/// What a stored frame is charged to.
#[derive(Clone, Copy)]
pub(super) struct Charge {
    pub cells: u32,
    pub ingress_port: usize,
    pub priority: usize,
    pub lossless: bool,
}

impl Pool {
    pub fn new(design: &Design) -> Self {
        let limit =
            |priority| (priority < design.geometry().priorities).then(|| design.limit_cells(priority)).flatten();
        Self {
            limits: std::array::from_fn(|priority| limit(priority).unwrap_or(u32::MAX)),
            trim: design.settings().trim,
            free: design.geometry().usable_cells(),
            has_dynamic_xoff: design.settings().has_dynamic_xoff(),
            has_headroom_pool: design.settings().has_headroom_pool(),
            ..Self::default()
        }
    }

    /// A priority's dynamic threshold, by the pool as it was in `cycle`.
    #[inline]
    fn threshold(&self, cycle: Cycle, priority: usize) -> u32 {
        self.lossy_left.at(cycle) << ALPHA_MAX_LOG2 >> self.alpha_shift[priority]
    }

    /// Admission's threshold is a cycle old.
    #[inline]
    fn admits_below(&self, now: Cycle, priority: usize) -> u32 {
        self.threshold(now - 1, priority).min(self.limits[priority])
    }

    #[inline]
    fn has_room(&self, cells: u32) -> bool {
        cells <= self.free.min(self.lossy_left.after)
    }

    #[inline]
    fn take(&mut self, now: Cycle, change: i32) {
        self.lossy_used = self.lossy_used.wrapping_add_signed(change);
        self.settle(now);
    }

    /// For a frame in `mirrored`: whether this port picks the last of its lossless copies.
    #[inline(always)]
    pub fn pick_mirrored(&mut self, handle: Handle, port: usize, is_last_copy: bool) -> Option<bool> {
        if self.mirrored.is_empty() {
            return None;
        }
        let waiting = self.mirrored.get_mut(&handle)?;
        let is_last_lossless = *waiting == 1 << port;
        *waiting &= !(1 << port);
        if is_last_copy {
            self.mirrored.remove(&handle);
        }
        Some(is_last_lossless)
    }

    /// After a change in cycle `now` to the lossy pool's size or use.
    #[inline]
    pub fn settle(&mut self, now: Cycle) {
        self.lossy_left.set(now, self.lossy_size.saturating_sub(self.lossy_used));
    }
}

impl Switch {
    pub(super) fn admit(&mut self, now: Cycle) {
        let Some(Request { handle, for_peer, verdict, .. }) = self.pipeline.pop_front() else { return };
        self.timer_wheel.wake(Step::Admit, 0, self.pipeline.front().map_or(NEVER, |next| next.at));
        let packet = &self.packets[handle];
        let (ingress_port, length): (usize, _) = (packet.ingress_port.into(), packet.frame.length());
        let priority = verdict.queue(self.geometry.priorities);
        let lossless = has_bit(self.ports[ingress_port].flow_control.lossless, priority);
        let charge = Charge { cells: self.geometry.cells_of(length), ingress_port, priority, lossless };

        self.count_findings(now, ingress_port, &verdict);
        if lossless && has_bit(self.ports[ingress_port].pause_generator.over, priority) {
            self.repeat_pause(now, ingress_port);
        }
        if let Some(kind) = for_peer {
            let (headers, frame) = (self.packets[handle].headers, self.packets.remove(handle));
            return self.divert(now, ingress_port, kind, &frame, &headers);
        }
        let open = self.open_ports(now, charge, &verdict);
        let lossy = if lossless { open & verdict.mirrors } else { open };
        let in_pool = lossless && lossy == 0 && self.fits_in_pool(now, charge);
        let reserved = match lossless {
            true if in_pool => open,
            true => self.grant_lossless(open & !lossy, charge),
            false => 0,
        };
        let mut pooled = if lossy != 0 { self.grant_lossy(now, lossy, charge) } else { 0 };
        let trimmed = if lossy != 0 && pooled == 0 && !lossless { self.trim(now, lossy, charge, length) } else { None };
        pooled |= trimmed.map_or(0, |(ports, ..)| ports);
        set_bits(lossy & !pooled).for_each(|port| self.ports[port].counters.add(Counter::DropFull, priority, 1));
        let granted = reserved | pooled;
        if (open ^ granted) & !verdict.mirrors != 0 {
            if lossless {
                self.log_lossless_drop(now, ingress_port, Some(priority));
            }
            let Packet { frame, headers, .. } = &self.packets[handle];
            let is_roce = headers.field(frame, Field::RoceValid) as u32;
            self.ports[ingress_port].counters.add(Counter::RoceDropBuffer, 0, is_roce);
        }
        if granted == 0 {
            self.packets.remove(handle);
            return;
        }
        let packet = &mut self.packets[handle];
        let (charge, length) = trimmed.map_or((charge, length), |(_, charge, length)| {
            let values = self.match_action.bridged_late(&packet.frame, &packet.headers, priority);
            self.egress_stages.iter_mut().zip(values).for_each(|(it, values)| _ = it.bridged.insert(handle, values));
            packet.frame.truncate(length);
            (charge, length)
        });
        let priority = charge.priority;
        // Most frames have one copy, and plain x86-64 has no instruction that counts bits.
        let copies = if granted.is_power_of_two() { 1 } else { granted.count_ones() as u8 };
        (packet.lossless, packet.copies, packet.tagging) = (reserved != 0, copies, verdict.tagging);
        self.pool.free -= charge.cells;
        if pooled != 0 {
            self.pool.take(now, charge.cells as i32);
        }
        if reserved != 0 {
            let (owned_cells, pooled_cells) = if in_pool { (0, charge.cells) } else { (charge.cells, 0) };
            self.last_priority = priority;
            self.pool.admitted = Admitted { place: (now, ingress_port, priority), owned_cells, pooled_cells };
            self.count_at_ingress(now, charge, owned_cells as i32, pooled_cells as i32);
            self.pool.mirrored.extend((pooled != 0).then_some((handle, reserved)));
        }
        for port in set_bits(granted) {
            match trimmed {
                Some(_) => self.ports[port].counters.count(Counter::Trimmed),
                None => self.watch_admission(now, port, priority, length),
            }
            self.match_action.count_queued(now, port, length as i32);
            let queues = &mut self.ports[port].queues;
            let was_empty = queues.push(priority, handle, now + ADMISSION_TO_PICK);
            queues[priority].cells += charge.cells;
            queues[priority].bytes += length;
            if let Some(stages) = &mut self.egress_stages {
                stages.enqueue(port, priority, length);
            }
            if was_empty {
                self.plan_pick(now, port);
            }
        }
    }

    /// Counts the tables' findings on a frame, whatever becomes of it.
    #[inline]
    fn count_findings(&mut self, now: Cycle, port: usize, verdict: &Verdict) {
        let counters = &mut self.ports[port].counters;
        if verdict.learn_failed {
            counters.count(Counter::LearnFailed);
        }
        if let (number @ 1.., value) = verdict.event {
            counters.count(Counter::EventsRaised);
            counters.add(Counter::EventsLost, 0, (!self.events.push(Event { number, port, value, cycle: now })).into());
            self.log_table_event(now, port, number, value);
        }
    }

    /// The ports that the frame would go to if there were room. Counts the drops that have other reasons.
    #[inline]
    fn open_ports(&mut self, now: Cycle, Charge { ingress_port, priority, .. }: Charge, verdict: &Verdict) -> PortMask {
        let counters = &mut self.ports[ingress_port].counters;
        let mut ports = verdict.ports & self.link_up;
        match verdict.dropped {
            Some(reason) => counters.count(reason.counter()),
            None if ports & !verdict.mirrors == 0 => counters.count(Counter::DropNoPort),
            None => {}
        }
        for number in set_bits(ports) {
            let port = &mut self.ports[number];
            if has_bit(port.watchdog.dropping(now, self.watchdog_policy), priority) {
                port.counters.add(Counter::DropWatchdog, priority, 1);
                ports &= !(1 << number);
            }
        }
        ports
    }

    /// With dynamic XOFF, a lossless frame goes into the pool as a lossy one does, but by its ingress port's share.
    #[inline]
    fn fits_in_pool(&self, now: Cycle, Charge { cells, ingress_port, priority, .. }: Charge) -> bool {
        self.pool.has_dynamic_xoff
            && self.pool.has_room(cells)
            && self.ports[ingress_port].pause_generator.pooled[priority] < self.pool.admits_below(now, priority)
    }

    /// Any other is subject only to the limit of its ingress port and priority, and to a headroom pool.
    #[inline]
    fn grant_lossless(&mut self, open: PortMask, charge: Charge) -> PortMask {
        let port = &mut self.ports[charge.ingress_port];
        let held = port.pause_generator.cells[charge.priority];
        let promised = if self.pool.has_headroom_pool { self.pool.lossy_left.after } else { 0 };
        if charge.cells + promised <= self.pool.free && held + charge.cells <= port.pause_generator.limit_cells {
            return open;
        }
        port.counters.add(Counter::DropHeadroom, charge.priority, (open != 0).into());
        0
    }

    /// A lossy frame needs room in the pool, and each copy a queue below its threshold.
    #[inline]
    fn grant_lossy(&self, now: Cycle, open: PortMask, Charge { cells, priority, .. }: Charge) -> PortMask {
        let threshold = if self.pool.has_room(cells) { self.pool.admits_below(now, priority) } else { 0 };
        let takers = set_bits(open).filter(|&port| self.ports[port].queues[priority].cells < threshold);
        takers.fold(0, |granted, port| granted | 1 << port)
    }

    /// The ports that take a refused frame once it is trimmed, if any do, with its charge and its length then.
    #[cold]
    fn trim(&self, now: Cycle, open: PortMask, charge: Charge, length: u32) -> Option<(PortMask, Charge, u32)> {
        let trim = self.pool.trim.filter(|trim| has_bit(trim.priorities, charge.priority))?;
        let length = length.min(trim.bytes);
        let charge = Charge { cells: self.geometry.cells_of(length), priority: trim.queue, ..charge };
        Some((self.grant_lossy(now, open, charge), charge, length)).filter(|&(ports, ..)| ports != 0)
    }

    /// Gives back the cells of a frame whose last copy has left.
    #[inline(always)]
    pub(super) fn free_cells(&mut self, now: Cycle, charge: Charge) {
        self.pool.free += charge.cells;
        if charge.lossless {
            self.free_at_ingress(now, charge);
        } else {
            self.pool.take(now, -(charge.cells as i32));
        }
    }

    /// A port that holds more of the pool than its share gives that back first. Any other empties its own cells first.
    #[inline(always)]
    pub(super) fn free_at_ingress(&mut self, now: Cycle, charge: Charge) {
        let Charge { cells, ingress_port, priority, .. } = charge;
        let generator = &self.ports[ingress_port].pause_generator;
        let unseen =
            Some(self.pool.admitted).filter(|it| it.place == (now, ingress_port, priority)).unwrap_or_default();
        let pooled = generator.pooled[priority] - unseen.pooled_cells;
        let to_pool = match pooled > self.pool.threshold(now, priority) {
            true => cells.min(pooled),
            false => cells.saturating_sub(generator.cells[priority] - unseen.owned_cells),
        };
        self.count_at_ingress(now, charge, -((cells - to_pool) as i32), -(to_pool as i32));
    }

    /// Changes the cells that a lossless frame's port holds of its own, and of the pool.
    #[inline(always)]
    fn count_at_ingress(&mut self, now: Cycle, Charge { ingress_port, priority, .. }: Charge, owned: i32, pooled: i32) {
        let generator = &mut self.ports[ingress_port].pause_generator;
        if pooled != 0 {
            generator.pooled[priority] = generator.pooled[priority].wrapping_add_signed(pooled);
            self.pool.take(now, pooled);
        }
        if owned != 0 {
            generator.cells[priority] = generator.cells[priority].wrapping_add_signed(owned);
            if generator.has_crossed(priority) {
                self.timer_wheel.wake(Step::Backpressure, ingress_port, now + 1);
            }
        }
    }
}
