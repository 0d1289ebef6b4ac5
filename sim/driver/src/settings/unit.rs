//! What a register's number stands for. A bare number is always taken as it is.

use crate::control_socket::number;
use crate::error::invalid;
use crate::{Driver, DriverError};
use roce_spec::design::Design;
use roce_spec::registers::{MIN_TICK_CYCLES, PMAX_ONE, Register, SHAPER_FRACTION_BITS};
use roce_spec::time::{Clock, SECOND};
use roce_spec::units::{self, UnitError};

#[derive(Clone, Copy)]
pub enum Unit {
    Number,
    Bytes,
    Cells,
    Cycles,
    Ticks,
    Chance,
    Rate,
    Priorities,
    Words(&'static [&'static str]),
}

impl Unit {
    pub fn of(register: Register) -> Self {
        use Register::*;
        match register {
            Kmin | Kmax | ShaperBurst => Self::Bytes,
            LossyPool | Cells | CellsFree => Self::Cells,
            FlowletGap => Self::Cycles,
            WatchdogDetect | WatchdogRestore | FeramInterval => Self::Ticks,
            Pmax => Self::Chance,
            ShaperRate => Self::Rate,
            Strict | EcnMark | EcnWred | Lossless | Paused | Pausing | Storm => Self::Priorities,
            WatchdogAction => Self::Words(&["off", "drop", "forward", "alert"]),
            _ => match register.name().rsplit('_').next() {
                Some("bytes") => Self::Bytes,
                Some("cells") => Self::Cells,
                Some("cycles") => Self::Cycles,
                Some("ticks") => Self::Ticks,
                _ => Self::Number,
            },
        }
    }

    pub fn read(self, text: &str, driver: &mut Driver) -> Result<u64, DriverError> {
        let not_a_number = match number(text) {
            Ok(value) => return Ok(value),
            Err(reason) => reason,
        };
        let (design, geometry) = (driver.design(), driver.design().geometry());
        let refuse = |help: String| UnitError { reason: not_a_number.clone(), help };
        let cycles = || units::duration(text).map(|time| design.clock().first_cycle_from(time));
        let value = match self {
            Self::Number => Err(refuse("this setting has no unit".into())),
            Self::Bytes => units::size(text),
            Self::Cells => units::size(text).map(|bytes| bytes.div_ceil(geometry.cell_bytes.into())),
            Self::Cycles => cycles(),
            Self::Ticks => {
                let tick = tick_cycles(driver)?;
                cycles().map(|cycles| cycles.div_ceil(tick))
            }
            Self::Chance => units::probability(text).map(|chance| (chance * PMAX_ONE).round() as u64),
            Self::Rate if text == "off" => Ok(0),
            Self::Rate => units::rate(text).map(|rate| shaper_value(rate, design)),
            Self::Priorities => mask(text).ok_or_else(|| refuse("or list priorities in brackets: [3, 4]".into())),
            Self::Words(words) => {
                let place = words.iter().position(|&word| word == text).map(|place| place as u64);
                place.ok_or_else(|| refuse(format!("or write one of: {}", words.join(", "))))
            }
        };
        value.map_err(|error| invalid(text, error.reason, error.help))
    }

    /// Empty for a plain number.
    pub fn show(self, value: u32, driver: &mut Driver) -> Result<String, DriverError> {
        let (design, geometry, wide) = (driver.design(), driver.design().geometry(), u64::from(value));
        Ok(match self {
            Self::Number => String::new(),
            Self::Bytes => units::show_size(wide),
            Self::Cells => units::show_size(wide * u64::from(geometry.cell_bytes)),
            Self::Cycles => show_cycles(design.clock(), wide),
            Self::Ticks => show_cycles(design.clock(), wide * tick_cycles(driver)?),
            Self::Chance => format!("{}%", (f64::from(value) / PMAX_ONE * 1e4).round() / 1e2),
            Self::Rate if value == 0 => "off".into(),
            Self::Rate => units::show_rate(rate_of(value, design)),
            Self::Priorities => show_mask(value.into()),
            Self::Words(words) => words.get(value as usize).copied().unwrap_or_default().into(),
        })
    }
}

/// What `shaper_rate` holds for a rate.
pub fn shaper_value(rate_bps: u64, design: &Design) -> u64 {
    design.geometry().bytes_per_cycle(rate_bps).ceil(u64::from(design.geometry().slots) << SHAPER_FRACTION_BITS)
}

pub fn rate_of(shaper_value: u32, design: &Design) -> u64 {
    let bits = (8 * u128::from(shaper_value) * u128::from(design.geometry().clock_hz)) >> SHAPER_FRACTION_BITS;
    bits as u64 / u64::from(design.geometry().slots)
}

pub fn tick_cycles(driver: &mut Driver) -> Result<u64, DriverError> {
    Ok(MIN_TICK_CYCLES.max(driver.read(Register::TickCycles, 0, 0)?.into()))
}

fn show_cycles(clock: Clock, cycles: u64) -> String {
    match clock.start_of(cycles) {
        u64::MAX => format!("{} s", cycles / clock.first_cycle_from(SECOND)),
        time => units::show_duration(time),
    }
}

fn mask(text: &str) -> Option<u64> {
    let items = text.trim().strip_prefix('[')?.strip_suffix(']')?.split(',').filter(|item| !item.trim().is_empty());
    items.into_iter().try_fold(0, |mask, item| Some(mask | 1u64.checked_shl(item.trim().parse().ok()?)?))
}

/// The numbers of the bits that are set, as in `[0, 3]`.
pub fn show_mask(mask: u128) -> String {
    format!("{:?}", (0..u128::BITS).filter(|bit| mask >> bit & 1 == 1).collect::<Vec<_>>())
}
