//! Small blocks and expressions that know nothing of the switch.

mod arbiter;
mod delay_line;
mod fifo;
mod lengths;
mod masks;
mod occupancy_counters;
mod parities;
mod ram;
mod random;
mod rotator;
mod timer;

pub use arbiter::Arbiter;
pub(crate) use delay_line::delayed;
pub use fifo::{FifoPorts, fifo};
pub(crate) use lengths::{last_piece, pieces};
pub(crate) use masks::{
    bits, chosen, count_ones, first_set, lowest_set, number_of, one_hot, parts, round_robin, swapped,
};
pub use occupancy_counters::{OccupancyPorts, Storage, occupancy_counters};
pub(crate) use parities::parities;
pub use ram::{TransparentRamPorts, transparent_ram};
pub use random::Xorshift32;
pub(crate) use rotator::{to_banks, to_ports};
pub(crate) use timer::expired;
