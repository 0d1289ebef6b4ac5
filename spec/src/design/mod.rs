//! A design that can be built: its settings, and everything that follows from them.

mod aggregation;
mod checks;
mod egress;
mod names;

use crate::buffer_plan::BufferPlan;
use crate::built_in;
use crate::feram::Layout;
use crate::geometry::Geometry;
use crate::program::Program;
use crate::registers::RegisterMap;
use crate::schedule::Schedule;
use crate::settings::{ConfigError, Port, Settings, Trust};
use crate::time::{Clock, LineRate};
use crate::wire::FCS_BYTES;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug)]
pub struct Design {
    settings: Settings,
    geometry: Geometry,
    program: Program,
    schedule: Schedule,
    buffer_plan: BufferPlan,
    /// Made when it is first asked for, which most designs that are only tried out never are.
    registers: OnceLock<RegisterMap>,
    checkpoint: Option<Arc<Layout>>,
}

impl Design {
    pub fn new(settings: Settings) -> Result<Self, ConfigError> {
        Self::with_program(settings, |settings| {
            let mut program = settings.user.after(built_in::program(settings)?)?;
            egress::check(settings, &program)?;
            built_in::add_egress(settings, &mut program);
            Ok(program)
        })
    }

    /// A design whose program is made by `program`, once the settings have passed their checks.
    pub fn with_program(
        mut settings: Settings,
        program: impl FnOnce(&Settings) -> Result<Program, ConfigError>,
    ) -> Result<Self, ConfigError> {
        if settings.pfc.is_none() {
            settings.watchdog = None;
            settings.ports.iter_mut().for_each(|port| port.lossless = 0);
        }
        if settings.log.is_none() {
            settings.feram = None;
        }
        checks::check(&settings)?;
        let geometry = Geometry::new(&settings)?;
        settings.aggregation.iter().try_for_each(|engine| aggregation::check(engine, &settings, &geometry))?;
        let program = program(&settings)?;
        let geometry = geometry.with_egress_of(&program);
        if geometry.has_egress && settings.aggregation.is_some() {
            let reason =
                "the aggregation engine cannot be built with INT, trimming, or a program that changes frames at egress";
            return Err(ConfigError::new("aggregation", reason, "leave out one of the two"));
        }
        let schedule = Schedule::new(&settings, &geometry, &program);
        let buffer_plan = BufferPlan::new(&settings, &geometry, &schedule)?;
        let saved = settings.log.zip(settings.feram.as_ref());
        let checkpoint =
            saved.map(|(log, feram)| Layout::new(&settings, log, feram, &program)).transpose()?.map(Arc::new);
        Ok(Self { settings, geometry, program, schedule, buffer_plan, registers: OnceLock::new(), checkpoint })
    }

    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    #[inline]
    pub fn program(&self) -> &Program {
        &self.program
    }

    #[inline]
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    pub fn buffer_plan(&self) -> &BufferPlan {
        &self.buffer_plan
    }

    #[inline]
    pub fn registers(&self) -> &RegisterMap {
        self.registers
            .get_or_init(|| RegisterMap::new(&self.settings, &self.geometry, &self.program, &self.buffer_plan))
    }

    /// What a checkpoint holds, if the design has a checkpointer.
    pub fn checkpoint(&self) -> Option<&Arc<Layout>> {
        self.checkpoint.as_ref()
    }

    /// What can be built, and is unlikely to be what its author wants.
    pub fn warnings(&self) -> Vec<String> {
        let settings = &self.settings;
        let is_unreached = |(number, port): (usize, &Port)| {
            let is_lossless = |dscp| port.is_lossless(settings.class_of(number, Some(dscp), 0));
            port.lossless != 0 && port.trust == Trust::Dscp && !(0..64).any(is_lossless)
        };
        let unreached =
            settings.ports.iter().enumerate().position(is_unreached).filter(|_| !settings.tables_set_priority());
        let unreached = unreached.map(|port| {
            format!("no DSCP leads to a lossless priority of port {port}, so RoCEv2 is lossy; see [classing.dscp]")
        });
        self.buffer_plan.warnings.iter().cloned().chain(unreached).collect()
    }

    /// The most cells of the lossy pool that one queue, or with dynamic XOFF one port's lossless priority, can hold.
    pub fn pool_share_cells(&self, priority: usize) -> u32 {
        let alpha = 2_f64.powi(self.settings.classes[priority].alpha_log2);
        let share = (f64::from(self.buffer_plan.lossy_pool_cells) * alpha / (1.0 + alpha)) as u32;
        self.limit_cells(priority).map_or(share, |limit| limit.min(share))
    }

    /// The fixed bound on that share, if it has one.
    pub fn limit_cells(&self, priority: usize) -> Option<u32> {
        let cells = self.settings.classes[priority].limit_bytes?.div_ceil(self.geometry.cell_bytes.into());
        Some(cells.min(self.geometry.cells.into()) as u32)
    }

    /// What a port's lossless priority holds when it is paused, if nothing else is in the buffer.
    pub fn highest_xoff_cells(&self, port: usize, priority: usize) -> u32 {
        self.buffer_plan.ports[port].xoff_cells
            + if self.settings.has_dynamic_xoff() { self.pool_share_cells(priority) } else { 0 }
    }

    /// The width of the depth of a port's queues as the balancer sees it, and its unit as a power of two, if it does.
    pub fn balanced_depth(&self) -> Option<(u32, u32)> {
        let unit_log2 = self.program.balancer.as_ref()?.depth_unit_log2?;
        Some((self.geometry.byte_count_bits().saturating_sub(unit_log2).max(1), unit_log2))
    }

    pub fn ports(&self) -> usize {
        self.geometry.ports
    }

    pub fn clock(&self) -> Clock {
        Clock::from_hz(self.settings.clock_hz)
    }

    pub fn line_rate(&self, port: usize) -> LineRate {
        LineRate::from_bps(self.settings.ports[port].rate_bps)
    }

    /// The smallest length, with its FCS, from which every length runs at line rate on all ports at once.
    pub fn line_rate_from_bytes(&self) -> Option<u32> {
        let fastest_bps = self.settings.fastest_bps();
        self.geometry.line_rate_from(self.schedule.spare_bytes, fastest_bps).map(|length| length + FCS_BYTES)
    }

    /// Every length, with its FCS, and the share of line rate that it gets on the fastest port: at most 1.
    pub fn line_rate_shares(&self) -> impl Iterator<Item = (u32, f64)> {
        let fastest_bps = self.settings.fastest_bps();
        self.geometry.lengths().map(move |length| {
            (length + FCS_BYTES, self.geometry.line_rate_share(length, self.schedule.spare_bytes, fastest_bps))
        })
    }

    /// The most cycles from a frame's last beat in to its first beat out, when nothing else is in the switch.
    pub fn idle_latency_cycles(&self) -> u64 {
        self.schedule.idle_latency(&self.geometry)
    }
}
