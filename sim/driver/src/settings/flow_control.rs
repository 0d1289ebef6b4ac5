//! The registers that together keep a priority lossless: what each change comes to, or why it is refused.

use super::checks::redesign;
use crate::error::invalid;
use crate::{Driver, DriverError};
use roce_spec::built_in::BridgeTable;
use roce_spec::design::Design;
use roce_spec::geometry::MAX_PORTS;
use roce_spec::program::Entry;
use roce_spec::registers::Register::{self, *};
use roce_spec::settings::{PauseKind, Settings, Trust};
use std::collections::{BTreeMap, BTreeSet};

pub const GUARDS: [Register; 4] = [GuardDscpLow, GuardDscpHigh, GuardPcp, GuardTrustPcp];
const THRESHOLDS: [Register; 3] = [XoffCells, XonCells, LimitCells];

/// The values of the registers of flow control, by register and port. One of the whole switch is at port 0.
#[derive(Clone, PartialEq)]
pub struct Values(pub BTreeMap<(Register, usize), u32>);

impl Values {
    /// 0 where the design has no such register.
    pub fn get(&self, register: Register, port: usize) -> u32 {
        self.0.get(&(register, port)).copied().unwrap_or(0)
    }

    pub fn differing_from(&self, other: &Self) -> BTreeSet<Register> {
        self.0.iter().filter(|(place, value)| other.0.get(place) != Some(value)).map(|(place, _)| place.0).collect()
    }

    fn set(&mut self, register: Register, port: usize, value: u32) {
        self.0.entry((register, port)).and_modify(|own| *own = value);
    }

    /// Gives these registers the values that reset would in `design`.
    fn take_from(&mut self, design: &Design, registers: &[Register]) {
        for placed in design.registers().registers().filter(|placed| registers.contains(&placed.register)) {
            self.set(placed.register, placed.port, placed.reset);
        }
    }

    fn agree_with(&self, design: &Design, registers: &[Register]) -> bool {
        let mut planned = self.clone();
        planned.take_from(design, registers);
        planned == *self
    }

    /// The cells that no lossless priority owns. It is negative if they own more than there are.
    fn unreserved_cells(&self, design: &Design) -> i64 {
        let owned = |register| {
            let of_port = |port| i64::from(self.get(Lossless, port).count_ones()) * i64::from(self.get(register, port));
            (0..design.ports()).map(of_port).sum::<i64>()
        };
        let headroom_pool = design.buffer_plan().headroom_pool_cells.unwrap_or(u32::MAX);
        i64::from(design.geometry().usable_cells()) - owned(LimitCells).min(owned(XoffCells) + i64::from(headroom_pool))
    }
}

/// A switch as it is set up now.
pub struct Running<'a> {
    design: &'a Design,
    pub values: Values,
    /// Those of its design, with the classing that its tables have.
    settings: Settings,
}

impl<'a> Running<'a> {
    pub fn read(driver: &mut Driver<'a>) -> Result<Self, DriverError> {
        let (design, mut values) = (driver.design(), BTreeMap::new());
        for placed in design.registers().registers().filter(|placed| placed.register.is_flow_control()) {
            values.insert((placed.register, placed.port), driver.read(placed.register, placed.port, 0)?);
        }
        let mut running = Self { design, values: Values(values), settings: design.settings().clone() };
        // An IP frame whose DSCP has no entry keeps the priority of its PCP, so that table comes first.
        for table in [BridgeTable::PortTrust, BridgeTable::PcpClass, BridgeTable::DscpClass] {
            let entries = driver.entries(table as usize)?;
            (0..MAX_PORTS as u128)
                .for_each(|key| running.class(table, key, entries.iter().find(|entry| entry.key == key.into())));
        }
        Ok(running)
    }

    /// Notes what one of the classing tables holds for a key.
    pub fn class(&mut self, table: BridgeTable, key: u128, entry: Option<&Entry>) {
        let (Settings { ports, classing, .. }, index) = (&mut self.settings, key as usize);
        let data = entry.map(|entry| entry.data.low() as u8);
        match table {
            BridgeTable::PortTrust if index < ports.len() => {
                ports[index].trust = if data == Some(1) { Trust::Pcp } else { Trust::Dscp };
            }
            BridgeTable::PcpClass if index < classing.pcp.len() => classing.pcp[index] = data.unwrap_or(0),
            BridgeTable::DscpClass if index < classing.dscp.len() => {
                classing.dscp[index] = data.unwrap_or(classing.pcp[0]);
            }
            _ => {}
        }
    }

    /// The values that go with the classing, which a change to the table `name` has altered.
    pub fn after_classing(&self, name: &str) -> Result<Values, DriverError> {
        let mut values = self.values.clone();
        values.take_from(&self.checked(name, &values)?, &GUARDS);
        Ok(values)
    }

    /// The values once `register` has `value` on these ports.
    pub fn after(&self, register: Register, ports: &[usize], value: u32) -> Result<Values, DriverError> {
        let (name, old, mut new) = (register.name(), &self.values, self.values.clone());
        ports.iter().for_each(|&port| new.set(register, port, value));
        let design = self.checked(name, &new)?;
        match register {
            PauseQuanta => new.take_from(&design, &[RefreshCycles]),
            Lossless if new != *old => {
                new.take_from(&design, &GUARDS);
                // Thresholds that were set by hand stay.
                if self.planned(name, old).is_ok_and(|planned| old.agree_with(&planned, &THRESHOLDS)) {
                    let planned = self.planned(name, &new)?;
                    new.take_from(&planned, &THRESHOLDS);
                }
            }
            XoffCells => {
                for &port in ports {
                    let [xoff, xon, limit] = THRESHOLDS.map(|register| old.get(register, port));
                    new.set(LimitCells, port, value + limit.saturating_sub(xoff).max(self.headroom(port)));
                    new.set(XonCells, port, value - xoff.saturating_sub(xon).max(1).min(value.div_ceil(2)));
                }
            }
            _ if GUARDS.contains(&register) && !new.agree_with(&design, &[register]) => {
                let help = "change `lossless`, or the table `dscp_class`, `pcp_class` or `port_trust`, and it follows";
                return Err(invalid(
                    name,
                    "the guard would not agree with the classing, and lose lossless frames",
                    help,
                ));
            }
            _ => {}
        }
        ports.iter().try_for_each(|&port| self.check_port(register, port, &new, &design))?;
        self.fit_pool(register, &mut new).map(|()| new)
    }

    fn headroom(&self, port: usize) -> u32 {
        self.design.buffer_plan().ports[port].headroom_cells
    }

    fn check_port(&self, register: Register, port: usize, values: &Values, design: &Design) -> Result<(), DriverError> {
        let refuse = |reason, help: String| Err(invalid(register.name(), format!("on port {port}, {reason}"), help));
        let [xoff, xon, limit] = THRESHOLDS.map(|register| values.get(register, port));
        let (headroom, refresh) = (self.headroom(port), values.get(RefreshCycles, port));
        let longest = design.registers().find(RefreshCycles, port, 0).map_or(0, |placed| placed.reset);
        let shortest = longest.min(self.design.buffer_plan().ports[port].repeat_cycles as u32);
        match register {
            XoffCells | XonCells | Lossless if xon >= xoff => {
                refuse(format!("XOFF, {xoff} cells, would not be above XON, {xon}"), "put them a cell apart".into())
            }
            LimitCells | Lossless if limit < xoff + headroom => refuse(
                format!("{} cells of headroom would be left of {headroom}", limit.saturating_sub(xoff)),
                format!("give `limit_cells` {} or more, or set `xoff_cells`, which it follows", xoff + headroom),
            ),
            XoffCells if limit > self.design.geometry().usable_cells() => {
                refuse(format!("XOFF and headroom, {limit} cells, are more than the buffer"), "use less".into())
            }
            RefreshCycles if !(shortest..=longest).contains(&refresh) => refuse(
                "a pause would run out before it is sent again, or be sent all the time".into(),
                format!("use {shortest} to {longest}, or set `pause_quanta`, which it follows"),
            ),
            _ => Ok(()),
        }
    }

    /// The pool has what the lossless priorities leave, unless it was set to less.
    fn fit_pool(&self, register: Register, new: &mut Values) -> Result<(), DriverError> {
        let (name, geometry) = (register.name(), self.design.geometry());
        let (room, least) = (new.unreserved_cells(self.design), geometry.cells_of(geometry.mtu_bytes).into());
        let pool = i64::from(new.get(LossyPool, 0));
        if room < least {
            let reason = format!("the lossless priorities would need {} cells more than the buffer has", least - room);
            return Err(invalid(name, reason, "use a lower `xoff_cells`, or fewer `lossless` priorities"));
        } else if register == LossyPool && !(least..=room).contains(&pool) {
            let reason = format!("the lossless priorities leave {room} cells, and a longest frame takes {least}");
            return Err(invalid(name, reason, format!("use {least} to {room}, or for more, lower `xoff_cells`")));
        }
        let follows = register != LossyPool && pool == self.values.unreserved_cells(self.design);
        new.set(LossyPool, 0, if follows { room } else { pool.min(room) } as u32);
        Ok(())
    }

    fn settings_with(&self, values: &Values) -> Settings {
        let mut settings = self.settings.clone();
        settings.pfc.iter_mut().for_each(|pfc| pfc.quanta = values.get(PauseQuanta, 0));
        for (number, port) in settings.ports.iter_mut().enumerate() {
            port.lossless = values.get(Lossless, number) as u8;
            port.pause = if values.get(LinkPause, number) == 1 { PauseKind::Link } else { PauseKind::Priority };
        }
        settings
    }

    /// The design with these values but the least thresholds, since a running switch has its own for each port.
    fn checked(&self, name: &str, values: &Values) -> Result<Design, DriverError> {
        let mut settings = self.settings_with(values);
        settings.pfc.iter_mut().for_each(|pfc| (pfc.xoff_bytes, pfc.xon_bytes) = (Some(1), Some(0)));
        self.behind_same_macs(name, settings)
    }

    /// The design with these values, and the thresholds that its file would then give.
    fn planned(&self, name: &str, values: &Values) -> Result<Design, DriverError> {
        self.behind_same_macs(name, self.settings_with(values))
    }

    /// A design that does not name its MACs may assume faster ones in order to fit. A running switch keeps its own.
    fn behind_same_macs(&self, name: &str, mut settings: Settings) -> Result<Design, DriverError> {
        let design = redesign(name, self.design, settings.clone())?;
        let (own, new) = (&self.design.buffer_plan().ports, &design.buffer_plan().ports);
        if own
            .iter()
            .zip(new)
            .all(|(own, new)| new.mac.tx_fifo_bytes >= own.mac.tx_fifo_bytes && new.mac.latency >= own.mac.latency)
        {
            return Ok(design);
        }
        for (port, plan) in settings.ports.iter_mut().zip(own) {
            (port.mac_tx_fifo_bytes, port.mac_latency) = (Some(plan.mac.tx_fifo_bytes), Some(plan.mac.latency));
        }
        redesign(name, self.design, settings)
    }
}
