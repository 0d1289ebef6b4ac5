//! The way to the registers of a switch that runs somewhere else: on a board, or in another process.

use crate::engine::Access;
use roce_spec::time::{NANOSECOND, Picos};
use std::io;
use std::time::Duration;

pub trait RegisterBus {
    /// What was read, 0 for a write, or `None` for a bus error. `Err` is a fault of the way there.
    fn access(&mut self, access: Access) -> io::Result<Option<u32>>;

    /// Lets at least this much of the switch's time pass.
    fn wait(&mut self, time: Picos) -> io::Result<()> {
        std::thread::sleep(Duration::from_nanos(time.div_ceil(NANOSECOND)));
        Ok(())
    }
}
