//! The stages' logic of fixed shape. Each block is written at its largest width, and is cut to size where it is placed.

mod action_alu;
mod ageing;
mod comparator;
mod ecmp;
mod hash_mixer;
mod learner;
mod link_down_counter;
mod path_selector;
mod port_load;
mod register_alu;
mod rendezvous;
mod scan_lane;
mod search_step;
mod ternary_cell;
mod widths;

pub(super) use action_alu::{ActionAlu, Opcode};
pub(super) use ageing::Ageing;
pub(super) use comparator::Comparator;
pub(super) use ecmp::EcmpIndex;
pub(super) use hash_mixer::HashMixer;
pub(super) use learner::Learner;
pub(super) use link_down_counter::LinkDownCounter;
pub(super) use path_selector::PathSelector;
pub(super) use port_load::{LoadComparator, PortLoad};
pub(super) use register_alu::RegisterAlu;
pub(super) use rendezvous::RendezvousScore;
pub(super) use scan_lane::ScanLane;
pub(super) use search_step::SearchStep;
pub(super) use ternary_cell::TernaryCell;
