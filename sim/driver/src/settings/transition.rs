//! Takes flow control from one safe set of values to another, by steps that are each safe under traffic.
//!
//! Whatever asks less of the buffer is written first. Its cells are given to others only once they are seen to be free.

use super::flow_control::{GUARDS, Values};
use crate::{Driver, DriverError};
use roce_spec::registers::Register::{self, *};
use roce_spec::time::MICROSECOND;
use std::time::{Duration, Instant};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

/// `between` runs while the guards let through the frames of the old classing and of the new.
pub fn run(
    old: &Values,
    new: &Values,
    driver: &mut Driver,
    between: impl FnOnce(&mut Driver) -> Result<(), DriverError>,
) -> Result<(), DriverError> {
    let mut switch = Switch { values: old.clone(), driver };
    switch.write(&GUARDS[..3], new, |own, new| own | new)?;
    switch.write(&[Lossless], new, |own, new| own & new)?;
    switch.write(&[XonCells, XoffCells, LossyPool, RefreshCycles], new, u32::min)?;
    let ready = switch.drain(old, new).and_then(|()| between(switch.driver));
    let target = if ready.is_ok() { new } else { old };
    switch.write(&[LimitCells], target, u32::min)?;
    let order = [LimitCells, LossyPool, XoffCells, XonCells, PauseQuanta, RefreshCycles, LinkPause, Lossless];
    switch.write(&[&order[..], &GUARDS].concat(), target, |_, new| new)?;
    ready
}

struct Switch<'a, 'b> {
    /// As written so far.
    values: Values,
    driver: &'a mut Driver<'b>,
}

impl Switch<'_, '_> {
    /// Gives each of `registers` in turn, on every port, what `merge` makes of its value and the target's.
    fn write(
        &mut self,
        registers: &[Register],
        target: &Values,
        merge: fn(u32, u32) -> u32,
    ) -> Result<(), DriverError> {
        for &register in registers {
            for (&(_, port), own) in self.values.0.range_mut((register, 0)..=(register, usize::MAX)) {
                let value = merge(*own, target.get(register, port));
                if std::mem::replace(own, value) != value {
                    self.driver.write(register, port, 0, value)?;
                }
            }
        }
        Ok(())
    }

    /// Waits until frames hold no cells that they will have no claim to. Each bound holds from when it is first seen to.
    fn drain(&mut self, old: &Values, new: &Values) -> Result<(), DriverError> {
        let design = self.driver.design();
        let grows = new.0.iter().any(|(&(register, port), &value)| match register {
            Lossless => value & !old.get(register, port) != 0,
            LimitCells | LossyPool => value > old.get(register, port),
            _ => false,
        });
        let mut bounds = Vec::from_iter(grows.then_some((LossyCells, 0, 0, new.get(LossyPool, 0))));
        for placed in design.registers().registers().filter(|placed| placed.register == IngressCells) {
            let (port, queue) = (placed.port, placed.queue);
            let bound = match new.get(Lossless, port) >> queue & 1 {
                0 => grows.then_some(0),
                _ => (new.get(LimitCells, port) < old.get(LimitCells, port)).then(|| new.get(XoffCells, port)),
            };
            bounds.extend(bound.map(|cells| (IngressCells, port, queue, cells)));
        }
        for (register, port, queue, bound) in bounds {
            let began = Instant::now();
            while self.driver.read(register, port, queue)? > bound {
                if began.elapsed() > DRAIN_TIMEOUT {
                    let whose = match register {
                        LossyCells => "lossy frames".into(),
                        _ => format!("frames of priority {queue} from port {port}"),
                    };
                    return Err(DriverError::Stuck(format!(
                        "{whose} hold more than {bound} cells and do not leave, so nothing is changed\n  \
                         help: `status` shows the queues that are stuck; try again once they have drained"
                    )));
                }
                self.driver.wait(design.clock().first_cycle_from(50 * MICROSECOND))?;
            }
        }
        Ok(())
    }
}
