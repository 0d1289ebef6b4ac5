//! An aggregation group as the values of its registers, and back.

use super::{Kind, Register, Scope};
use crate::aggregation::{Group, PATH_MTUS, PSN_BITS, Storage, Worker};
use crate::design::Design;
use crate::reduction::{Element, Operator};
use std::collections::BTreeMap;
use std::net::Ipv4Addr;

/// The settings of one group and of its workers, by register and port. Those that are missing are 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GroupRegisters(BTreeMap<(Register, usize), u32>);

impl GroupRegisters {
    /// Every setting of a group in a design. `group_enable` is the last.
    pub fn places(design: &Design) -> impl Iterator<Item = (Register, usize)> {
        let of = move |scope| {
            let is_setting = move |it: &Register| (it.scope(), it.kind()) == (scope, Kind::Setting);
            Register::ALL.iter().copied().filter(is_setting).filter(|it| it.feature().is_in(design.settings()))
        };
        let workers = (0..design.ports()).flat_map(move |port| of(Scope::Worker).map(move |register| (register, port)));
        workers.chain(of(Scope::Group).rev().map(|register| (register, 0)))
    }

    /// The registers that run `group`, which has passed its check.
    pub fn of(group: &Group) -> Self {
        use Register::*;
        let mtu_code = PATH_MTUS.iter().position(|&mtu| mtu == group.mtu_bytes).unwrap_or_default();
        let mut values = BTreeMap::from([
            ((GroupEnable, 0), 1),
            ((GroupType, 0), group.element as u32),
            ((GroupOperator, 0), group.operator as u32),
            ((GroupMtu, 0), mtu_code as u32),
            ((GroupStartPsn, 0), group.start_psn),
            ((GroupRnrTimer, 0), group.rnr_timer.into()),
        ]);
        for (rank, worker) in (1..).zip(&group.workers).chain(group.parent.iter().map(|parent| (0, parent))) {
            let own = [
                (WorkerRank, rank),
                (WorkerIsParent, (rank == 0).into()),
                (WorkerMacLow, worker.mac as u32),
                (WorkerMacHigh, (worker.mac >> 32) as u32),
                (WorkerIp, worker.ip.to_bits()),
                (WorkerPeerQp, worker.peer_qp),
                (WorkerQp, worker.qp),
                (WorkerAddressLow, worker.address as u32),
                (WorkerAddressHigh, (worker.address >> 32) as u32),
                (WorkerKey, worker.key),
                (WorkerVlan, worker.vlan.unwrap_or(0).into()),
            ];
            values.extend(own.map(|(register, value)| ((register, worker.port), value)));
        }
        Self(values)
    }

    pub fn get(&self, register: Register, port: usize) -> u32 {
        self.0.get(&(register, port)).copied().unwrap_or(0)
    }

    pub fn set(&mut self, register: Register, port: usize, value: u32) {
        self.0.insert((register, port), value);
    }

    /// `None` unless the group is enabled, every code means something, the ranks count from 1 without a hole or a
    /// tie, and there is at most one parent, which has no rank. The design may still lack room for it.
    pub fn group(&self, ports: usize) -> Option<Group> {
        use Register::*;
        let mut ranked: Vec<_> = (0..ports).map(|port| (self.get(WorkerRank, port), port)).collect();
        ranked.retain(|&(rank, _)| rank > 0);
        ranked.sort();
        let in_order = !ranked.is_empty() && (1..).zip(&ranked).all(|(expected, &(rank, _))| rank == expected);
        let mut parents = (0..ports).filter(|&port| self.get(WorkerIsParent, port) == 1);
        let parent = parents.next();
        let is_tree = parents.next().is_none() && parent.is_none_or(|port| self.get(WorkerRank, port) == 0);
        (self.get(GroupEnable, 0) == 1 && in_order && is_tree).then_some(Group {
            element: Element::from_code(self.get(GroupType, 0))?,
            operator: Operator::from_code(self.get(GroupOperator, 0))?,
            mtu_bytes: *PATH_MTUS.get(self.get(GroupMtu, 0) as usize)?,
            start_psn: self.get(GroupStartPsn, 0),
            rnr_timer: self.get(GroupRnrTimer, 0) as u8,
            workers: ranked.iter().map(|&(_, port)| self.worker(port)).collect(),
            parent: parent.map(|port| self.worker(port)),
        })
    }

    fn worker(&self, port: usize) -> Worker {
        use Register::*;
        let wide = |low, high| u64::from(self.get(high, port)) << 32 | u64::from(self.get(low, port));
        Worker {
            port,
            mac: wide(WorkerMacLow, WorkerMacHigh),
            ip: Ipv4Addr::from_bits(self.get(WorkerIp, port)),
            peer_qp: self.get(WorkerPeerQp, port),
            qp: self.get(WorkerQp, port),
            address: wide(WorkerAddressLow, WorkerAddressHigh),
            key: self.get(WorkerKey, port),
            vlan: Some(self.get(WorkerVlan, port) as u16).filter(|&id| id != 0),
        }
    }
}

impl Storage {
    /// The width of a register of a group or a worker.
    pub(crate) fn register_bits(self, register: Register) -> u32 {
        use Register::*;
        match register {
            GroupEnable | GroupRunning | WorkerIsParent => 1,
            GroupType => Element::CODE_BITS,
            GroupOperator => Operator::CODE_BITS,
            GroupMtu | WorkerState => 3,
            GroupRnrTimer => 5,
            GroupStartPsn | WorkerPeerQp | WorkerQp | WorkerPsn => PSN_BITS,
            WorkerRank => self.rank_bits(),
            WorkerVlan => 12,
            WorkerMacHigh => 16,
            _ => 32,
        }
    }
}
