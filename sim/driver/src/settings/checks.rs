//! A design's checks, applied to a change of a running switch, and the settings that must follow such a change.

use super::unit::{rate_of, shaper_value, tick_cycles};
use crate::error::invalid;
use crate::{Driver, DriverError};
use roce_spec::design::Design;
use roce_spec::registers::{ALPHA_MAX_LOG2, MIN_TICK_CYCLES, PMAX_ONE, Placed, Register};
use roce_spec::settings::{ConfigError, Marking, Settings, Shaper};

/// What counts in ticks, and keeps its time when their length changes.
const IN_TICKS: [Register; 4] =
    [Register::EpochTicks, Register::WatchdogDetect, Register::WatchdogRestore, Register::FeramInterval];

pub type Write = (Placed, u32);

/// The same hardware with other settings, if a design file could have them. `name` is what the user is changing.
pub fn redesign(name: &str, design: &Design, settings: Settings) -> Result<Design, DriverError> {
    Design::with_program(settings, |_| Ok(design.program().clone())).map_err(
        |ConfigError { key, reason, help, .. }| {
            invalid(name, format!("a design with this is refused for `{key}`: {reason}"), help)
        },
    )
}

/// The writes, in their order, that give `value` to a setting that has no bearing on flow control.
pub fn writes(places: &[Placed], value: u32, driver: &mut Driver) -> Result<Vec<Write>, DriverError> {
    let (design, register) = (driver.design(), places[0].register);
    if register == Register::TickCycles {
        return with_new_tick(places[0], value, driver);
    }
    let mut settings = design.settings().clone();
    for placed in places {
        apply(&mut settings, placed, value, design);
        check_marking(placed, value, driver)?;
    }
    let changed = redesign(register.name(), design, settings)?;
    let mut writes = Vec::new();
    // A shaper needs some burst to reach its rate.
    for placed in places.iter().filter(|_| register == Register::ShaperRate) {
        let Some(burst) = changed.registers().find(Register::ShaperBurst, placed.port, 0) else { continue };
        if driver.read(burst.register, burst.port, 0)? < burst.reset {
            writes.push((burst, burst.reset));
        }
    }
    writes.extend(places.iter().map(|&placed| (placed, value)));
    Ok(writes)
}

/// Puts the value where a design file would have it, for the settings that have a range there.
fn apply(settings: &mut Settings, &Placed { register, port, queue, .. }: &Placed, value: u32, design: &Design) {
    let (ticks, class, port) =
        (u64::from(value) * settings.tick, &mut settings.classes[queue], &mut settings.ports[port]);
    match register {
        Register::Weight => class.weight = value,
        Register::AlphaShift => class.alpha_log2 = ALPHA_MAX_LOG2 as i32 - value as i32,
        Register::Pmax => {
            let pmax = f64::from(value) / PMAX_ONE;
            class.marking = Some(Marking { kmin_bytes: 0, kmax_bytes: 0, pmax, mark: true, wred: false });
        }
        Register::ShaperRate => {
            // The register rounds a rate up.
            let is_full = u64::from(value) == shaper_value(port.rate_bps, design);
            let rate_bps = if is_full { port.rate_bps } else { rate_of(value, design) };
            port.shaper = (value > 0).then_some(Shaper { rate_bps, burst_bytes: 0 });
        }
        Register::WatchdogDetect => settings.watchdog.iter_mut().for_each(|watchdog| watchdog.detect = ticks),
        Register::WatchdogRestore => settings.watchdog.iter_mut().for_each(|watchdog| watchdog.restore = ticks),
        Register::MicroburstBytes => settings.log.iter_mut().for_each(|log| log.microburst_bytes = value.into()),
        _ => {}
    }
}

/// A queue that marks or drops by its depth has its thresholds in order.
fn check_marking(placed: &Placed, value: u32, driver: &mut Driver) -> Result<(), DriverError> {
    use Register::*;
    let (port, priorities) = (placed.port, driver.design().geometry().priorities);
    let queues = match placed.register {
        Kmin | Kmax => placed.queue..placed.queue + 1,
        EcnMark | EcnWred => 0..priorities,
        _ => return Ok(()),
    };
    let mut read =
        |register, queue| if register == placed.register { Ok(value) } else { driver.read(register, port, queue) };
    let marking = read(EcnMark, 0)? | read(EcnWred, 0)?;
    for queue in queues.filter(|queue| marking >> queue & 1 == 1) {
        let (kmin, kmax) = (read(Kmin, queue)?, read(Kmax, queue)?);
        if kmin > kmax {
            let reason = format!("queue {queue} of port {port} would have `kmin`, {kmin} bytes, above `kmax`, {kmax}");
            return Err(invalid(placed.register.name(), reason, "lower `kmin` first, or raise `kmax` first"));
        }
    }
    Ok(())
}

/// No timer is ever shorter than before: the counts rise before the tick gets shorter, and fall after it gets longer.
fn with_new_tick(tick: Placed, cycles: u32, driver: &mut Driver) -> Result<Vec<Write>, DriverError> {
    let (name, new) = (tick.register.name(), u64::from(cycles));
    if !(MIN_TICK_CYCLES..=1 << 31).contains(&new) {
        return Err(invalid(
            name,
            format!("{new} is out of range"),
            format!("use {MIN_TICK_CYCLES} to {}", 1u64 << 31),
        ));
    }
    let old = tick_cycles(driver)?;
    let mut writes = Vec::new();
    for placed in IN_TICKS.map(|register| driver.design().registers().find(register, 0, 0)).into_iter().flatten() {
        let ticks = (u64::from(driver.read(placed.register, 0, 0)?) * old).div_ceil(new);
        if ticks > u64::from(placed.mask) {
            let timer = placed.register.name();
            let reason = format!("`{timer}` would need {ticks} such ticks to keep its time, and holds {}", placed.mask);
            return Err(invalid(name, reason, format!("use a longer tick, or lower `{timer}` first")));
        }
        writes.push((placed, ticks as u32));
    }
    writes.insert(if new < old { writes.len() } else { 0 }, (tick, cycles));
    Ok(writes)
}
