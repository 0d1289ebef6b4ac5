//! Small blocks that know nothing of the switch.

mod arbiter;
mod fifo;
mod ram;
mod random;
mod tally;

pub use arbiter::Arbiter;
pub use fifo::fifo;
pub use ram::transparent_ram;
pub use random::Xorshift32;
pub use tally::tally;
