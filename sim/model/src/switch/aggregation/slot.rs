//! The packets of one PSN: the contributions, and the result that is made of them.

use super::packets::{Contribution, Marks, Shape};
use crate::packet::number;
use crate::reduction::reduce;
use roce_spec::aggregation::{NO_INPUT, NO_RESULT};
use roce_spec::geometry::PortMask;
use roce_spec::reduction::{Element, Operator, Order};

/// Who is at the other end of a queue pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Member {
    /// By its rank.
    Worker(usize),
    Parent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Arithmetic {
    pub element: Element,
    pub operator: Operator,
    pub order: Order,
    /// A lone operand keeps its bits, even a NaN's.
    pub copies: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    shape: Shape,
    marks: Marks,
    /// The RETH and immediate of the first rank, or else of the first worker to give an input.
    extension: Vec<u8>,
    /// By rank. The parent's result takes the first place.
    operands: Vec<Vec<u8>>,
    sources: usize,
    /// The ranks that want the result.
    destinations: PortMask,
    /// With its pad.
    result: Vec<u8>,
}

impl Slot {
    pub fn new(workers: usize) -> Self {
        Self { operands: vec![Vec::new(); workers], ..Self::default() }
    }

    /// Forgets the PSN that had it last.
    pub fn open(&mut self) {
        (self.marks, self.sources, self.destinations) = (Marks::default(), 0, 0);
    }

    /// Whether the packet is like those that the slot has. A result that no worker here wants may have any shape.
    pub fn fits(&self, from: Member, packet: &Contribution) -> bool {
        let is_free = if from == Member::Parent { self.destinations == 0 } else { packet.has_no_input };
        is_free || self.sources == 0 || self.shape == packet.shape
    }

    pub fn add_contribution(&mut self, rank: usize, packet: Contribution, wants_no_result: bool) {
        self.marks.add(packet.marks);
        self.destinations |= PortMask::from(!wants_no_result) << rank;
        if self.sources == 0 || (rank == 0 && !packet.has_no_input) {
            (self.shape, self.extension) = (packet.shape, packet.extension);
        }
        self.sources += usize::from(!packet.has_no_input);
        self.operands[rank] = packet.payload;
    }

    /// Only once the contributions have been reduced.
    pub fn add_result(&mut self, packet: Contribution) {
        self.marks.add(packet.marks);
        (self.shape, self.extension, self.sources) = (packet.shape, packet.extension, 1);
        self.operands[0] = packet.payload;
    }

    /// Makes the result, and gives the bytes between its BTH and its ICRC.
    pub fn reduce(&mut self, Arithmetic { element, operator, order, copies }: Arithmetic) -> usize {
        let operands = Vec::from_iter(self.operands.iter().map(Vec::as_slice));
        let first = operands.iter().copied().find(|operand| !operand.is_empty()).unwrap_or_default();
        first.clone_into(&mut self.result);
        if self.sources > usize::from(copies) {
            reduce(element, operator, order, &operands, &mut self.result);
        }
        self.result[first.len() - usize::from(self.shape.pad_bytes)..].fill(0);
        self.operands.iter_mut().for_each(Vec::clear);
        self.shape.body_bytes
    }

    /// The result as a member gets it, before its own address and key go in. The parent is told what no worker here has
    /// given or wants.
    pub fn packet_for(&self, to: Member) -> Contribution {
        let is_wanted = if let Member::Worker(rank) = to { self.destinations >> rank & 1 == 1 } else { true };
        let mut packet = if is_wanted && self.sources > 0 {
            let (extension, payload) = (self.extension.clone(), self.result.clone());
            Contribution { shape: self.shape, marks: self.marks, extension, payload, ..Contribution::default() }
        } else {
            Contribution::empty_write(Marks { solicited: false, ..self.marks })
        };
        if to == Member::Parent && packet.shape.has_reth() {
            let flags = if self.sources == 0 { NO_INPUT } else { NO_RESULT * u64::from(self.destinations == 0) };
            let offset = number(&packet.extension[..8]) | flags;
            packet.extension[..8].copy_from_slice(&offset.to_be_bytes());
        }
        packet
    }
}
