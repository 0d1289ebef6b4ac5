//! How the shared buffer is split between lossless and lossy traffic, and how deep each port's FIFOs are.
//!
//! Each port and lossless priority owns its XOFF threshold and its headroom outright, so no incast can take them away.
//! The rest is the lossy pool, which with dynamic XOFF the lossless priorities use too.

mod port;

use crate::geometry::Geometry;
use crate::mac::Mac;
use crate::schedule::Schedule;
use crate::settings::{ConfigError, ConfigErrorKind, Pfc, Settings};
use crate::time::Cycle;
use crate::units::{show_duration, show_size};
use crate::wire::{OVERHEAD_BYTES, QUANTUM_BYTES};
use port::PortPlanner;

/// The opcodes of a CNP and an ACK. Each answers a frame that the port has sent, so they cannot come much faster than
/// it takes frames in, and the guard lets them pass whatever their priority.
pub const GUARD_OPCODES: [u8; 2] = [0x81, 0x11];
/// Nothing is left of any MAC's delay after this many halvings.
const MOST_HALVINGS: u32 = 31;
/// With dynamic XOFF, what a priority owns by default, in longest frames.
const OWNED_FRAMES: u32 = 4;

#[derive(Clone, Debug)]
pub struct BufferPlan {
    pub lossy_pool_cells: u32,
    pub ports: Vec<PortPlan>,
    /// What all headrooms may hold together, if they share a pool.
    pub headroom_pool_cells: Option<u32>,
    /// Where the headroom covers less than a usual MAC, or than all ports at once.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct PortPlan {
    /// The mask of priorities that have the hardware to send and obey pauses.
    pub pausable: u8,
    /// The port's MAC, which the headroom covers.
    pub mac: Mac,
    /// The least time between a pause frame and its repeat, which is sent if frames keep coming.
    pub repeat_cycles: Cycle,
    /// How long a port sends no data after its link comes up. The peer may have no room left, and needs this time to
    /// say so. Without it, each flap of a link would take more of the peer's headroom.
    pub link_hold_cycles: Cycle,
    pub xoff_cells: u32,
    pub xon_cells: u32,
    pub headroom_cells: u32,
    /// The same, unless the design sets the headroom.
    pub needed_headroom_cells: u32,
    /// Set if the headroom is too small for the shortest frames. While a priority holds this many cells over XOFF, the
    /// port's frames wait in its ingress FIFO, which has room for them.
    pub stall_cells: Option<u32>,
    /// The sum that gives the headroom, as terms and values to show.
    pub working: Vec<(String, String)>,
    /// The most that may wait in the ingress FIFO.
    pub fifo_capacity: Backlog,
    /// Set on a port that cannot take the smallest frames at line rate. A backlog above it pauses every lossless
    /// priority and turns lossy frames away, until it is down to half.
    pub fifo_guard: Option<Backlog>,
    /// Where tables set priorities, the guard cannot tell lossy frames by their headers. It then turns none away for
    /// this long, after which every lossless frame has stopped.
    pub fifo_guard_delay: Option<Cycle>,
    /// The scheduler picks the next frame once no more than this many beats wait in the egress FIFO.
    pub lookahead_beats: u32,
}

/// What waits in an ingress FIFO.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    pub beats: u32,
    pub frames: u32,
}

impl BufferPlan {
    /// A design that does not name its MACs' FIFOs, and has no room for usual ones, covers as much as it can. One that
    /// has no room for that either leaves short frames to its ingress FIFOs.
    pub(crate) fn new(settings: &Settings, geometry: &Geometry, schedule: &Schedule) -> Result<Self, ConfigError> {
        let covering = |halvings| Self::covering(settings, geometry, schedule, halvings, false);
        covering(0).or_else(|error| {
            if settings.ports.iter().any(|port| port.mac_tx_fifo_bytes.is_some()) || covering(MOST_HALVINGS).is_err() {
                let may_stall =
                    settings.pfc.is_some() && settings.ports.iter().all(|port| port.headroom_bytes.is_none());
                return Self::covering(settings, geometry, schedule, 0, may_stall).or(Err(error));
            }
            let mut plan = (1..=MOST_HALVINGS).find_map(|halvings| covering(halvings).ok()).ok_or(error.clone())?;
            let lossless = settings.ports.iter().position(|port| port.lossless != 0).unwrap_or(0);
            let Mac { latency, tx_fifo_bytes } = plan.ports[lossless].mac;
            plan.warnings.push(format!(
                "the headroom covers only a MAC with a transmit FIFO of {} and a latency of {}, and frames are lost \
                 behind a slower one. Give `pfc.mac_tx_fifo` and `pfc.mac_latency` of yours, or for a usual one {}",
                show_size(tx_fifo_bytes.into()),
                show_duration(latency),
                error.help
            ));
            Ok(plan)
        })
    }

    fn covering(
        settings: &Settings,
        geometry: &Geometry,
        schedule: &Schedule,
        halvings: u32,
        may_stall: bool,
    ) -> Result<Self, ConfigError> {
        let tables_set_priority = settings.tables_set_priority();
        let planner = |port| {
            let (mac, peer_mac) =
                (Mac::of(port, geometry.mtu_bytes, halvings), Mac::of(port, geometry.mtu_bytes, 0).halved(halvings));
            PortPlanner { geometry, schedule, port, mac, peer_mac, tables_set_priority, may_stall }
        };
        let ports = settings.ports.iter().map(|port| planner(port).plan(settings.pfc.as_ref())).collect();
        let mut plan =
            Self { lossy_pool_cells: geometry.usable_cells(), ports, headroom_pool_cells: None, warnings: Vec::new() };
        if let Some(pfc) = &settings.pfc {
            plan.check_quanta(pfc, geometry)?;
            plan.force_headroom(pfc, settings, geometry)?;
            plan.reserve(pfc, settings, geometry)?;
        }
        Ok(plan)
    }

    /// A pause is sent again at half its time, and may then wait for a longest frame and the MAC's FIFO.
    fn check_quanta(&self, pfc: &Pfc, geometry: &Geometry) -> Result<(), ConfigError> {
        let fifo_bytes = self.ports.iter().map(|plan| plan.mac.tx_fifo_wire_bytes()).max().unwrap_or(0);
        let least =
            2 * (u64::from(geometry.mtu_bytes + OVERHEAD_BYTES) + fifo_bytes).div_ceil(QUANTUM_BYTES.into()) + 8;
        if u64::from(pfc.quanta) >= least {
            return Ok(());
        }
        let reason = format!(
            "a pause of {} quanta can run out while its renewal waits behind a longest frame and the MAC's FIFO",
            pfc.quanta
        );
        Err(ConfigError::new("pfc.quanta", reason, format!("use {least} to 65535 `pfc.quanta`")))
    }

    fn force_headroom(&mut self, pfc: &Pfc, settings: &Settings, geometry: &Geometry) -> Result<(), ConfigError> {
        for (number, (plan, port)) in self.ports.iter_mut().zip(&settings.ports).enumerate() {
            let Some(cells) = port.headroom_bytes.map(|bytes| whole_cells(bytes, geometry)) else { continue };
            if cells < plan.headroom_cells && port.lossless != 0 && !pfc.accept_loss {
                let working: Vec<_> = plan.working.iter().map(|(term, value)| format!("{term}: {value}")).collect();
                let reason = format!(
                    "{cells} cells cannot be lossless, as port {number} needs {} ({})",
                    plan.headroom_cells,
                    working.join(", ")
                );
                let needed_bytes = u64::from(plan.headroom_cells) * u64::from(geometry.cell_bytes);
                let help =
                    format!("use \"auto\" or at least {needed_bytes} bytes, or set `pfc.accept_loss` to see the loss");
                let is_common = settings.ports.iter().all(|other| other.headroom_bytes == port.headroom_bytes);
                let table = if is_common { String::new() } else { format!("port.{number}.") };
                return Err(ConfigError::new(format!("{table}pfc.headroom"), reason, help));
            }
            plan.headroom_cells = cells;
            plan.working.push(("set by pfc.headroom instead".into(), format!("{cells} cells")));
        }
        Ok(())
    }

    /// Gives the cells to reserve, where the headrooms of all ports come to `all_cells`.
    fn share_headroom(&mut self, pool_bytes: u64, all_cells: u64, geometry: &Geometry) -> u64 {
        let cells = whole_cells(pool_bytes, geometry);
        self.headroom_pool_cells = Some(cells);
        if u64::from(cells) < all_cells {
            self.warnings.push(format!(
                "`pfc.headroom_pool` has {}% of the {} that all ports can need, so frames can be lost when many pause at \
                 once",
                100 * u64::from(cells) / all_cells,
                show_size(all_cells * u64::from(geometry.cell_bytes))
            ));
        }
        all_cells.min(cells.into())
    }

    fn reserve(&mut self, pfc: &Pfc, settings: &Settings, geometry: &Geometry) -> Result<(), ConfigError> {
        let usable = u64::from(geometry.usable_cells());
        let frame_cells = geometry.cells_of(geometry.mtu_bytes);
        let counts = || settings.ports.iter().map(|port| u64::from(port.lossless.count_ones()));
        let groups: u64 = counts().sum();
        let headroom: u64 = counts().zip(&self.ports).map(|(count, plan)| count * u64::from(plan.headroom_cells)).sum();
        let headroom = pfc.headroom_pool_bytes.map_or(headroom, |bytes| self.share_headroom(bytes, headroom, geometry));
        let automatic = (usable.saturating_sub(headroom) / (2 * groups.max(1))) as u32;
        let automatic = if pfc.dynamic_xoff { automatic.min(OWNED_FRAMES * frame_cells) } else { automatic };
        let xoff = pfc.xoff_bytes.map_or(automatic.max(frame_cells), |bytes| whole_cells(bytes, geometry));
        let xon =
            pfc.xon_bytes.map_or(xoff - (2 * frame_cells).min(xoff.div_ceil(2)), |bytes| whole_cells(bytes, geometry));
        if xon >= xoff {
            let key = if pfc.xon_bytes.is_some() { "pfc.xon" } else { "pfc.xoff" };
            let reason = format!("XOFF, {xoff} cells of {} bytes, is not above XON, {xon} cells", geometry.cell_bytes);
            return Err(ConfigError::new(key, reason, "put them at least one cell apart"));
        }
        let needed = headroom + groups * u64::from(xoff) + u64::from(frame_cells);
        if needed > usable {
            let reason = format!(
                "the buffer cannot be lossless: {groups} lossless port priorities need {} cells up to XOFF and {headroom} \
                 of headroom, and lossy traffic needs {frame_cells}, but there are {usable} cells of {} bytes",
                groups * u64::from(xoff),
                geometry.cell_bytes
            );
            let needed_bytes = (needed + u64::from(geometry.cells) - usable) * u64::from(geometry.cell_bytes);
            let help = format!(
                "raise `buffer` to {needed_bytes} bytes or more, or use a lower `pfc.xoff`, fewer `lossless` priorities, a \
                 smaller `mtu`, a shorter `cable` or a smaller `pfc.mac_tx_fifo`"
            );
            let key = if pfc.xoff_bytes.is_some() { "pfc.xoff" } else { "buffer" };
            return Err(ConfigError { kind: ConfigErrorKind::BufferTooSmall, ..ConfigError::new(key, reason, help) });
        }
        self.lossy_pool_cells = (usable - needed) as u32 + frame_cells;
        for plan in &mut self.ports {
            (plan.xoff_cells, plan.xon_cells) = (xoff, xon);
        }
        Ok(())
    }
}

fn whole_cells(bytes: u64, geometry: &Geometry) -> u32 {
    u32::try_from(bytes.div_ceil(geometry.cell_bytes.into())).unwrap_or(u32::MAX)
}
