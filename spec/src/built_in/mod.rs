//! The table program that every design starts with: the bridge, VLANs, the router and the CPU's port, with their entries.

mod bridge;
mod cpu_port;
mod egress;
mod router;
mod vlans;

pub use bridge::{BridgeAction, BridgeTable};
pub(crate) use egress::add_egress;
pub use router::{EntryError, FromEntry, ROUTER_TABLES, RouterEntry};

use crate::geometry::Geometry;
use crate::program::{Condition, Node, Program};
use crate::settings::{ConfigError, Settings};
use cpu_port::CpuPort;
use router::Routing;
use vlans::Membership;

/// The bridge, with VLANs and the router if the settings have them. Routes are looked up beside the VLAN and
/// ahead of the MAC table, so that all three together still take only four stages. A P4 program gets only
/// the tables that give a frame its priority.
pub(crate) fn program(settings: &Settings) -> Result<Program, ConfigError> {
    let mut program = Program::classing(settings);
    if settings.user.is_p4 {
        return Ok(program);
    }
    program.push_filters();
    let cpu = settings.cpu_port.map(|port| CpuPort::classify(&mut program, port));
    let before_bridging = program.order.len();
    program.push_forwarding(settings)?;
    let bridging = program.order.split_off(before_bridging);
    let geometry = Geometry::new(settings)?;
    let look_up = |router| Routing::look_up(&mut program, router, &geometry, cpu.as_ref());
    let routing = settings.router.as_ref().map(look_up).transpose()?;
    let membership = (!settings.vlans.is_empty()).then(|| Membership::look_up(&mut program, &settings.vlans));
    let bridged = routing.as_ref().map(Routing::is_bridged);
    program.resume_bridge(bridging, bridged, membership.as_ref().map(Membership::is_member));
    if let Some(routing) = routing {
        routing.forward(&mut program, settings)?;
    }
    if let Some(membership) = membership {
        membership.confine(&mut program, bridged);
    }
    if let Some(cpu) = cpu {
        cpu.forward(&mut program);
    }
    Ok(program)
}

impl Program {
    /// Runs the bridge's `nodes` next, forwarding and learning only under these further conditions.
    fn resume_bridge(&mut self, nodes: Vec<Node>, forwards: Option<Condition>, learns: Option<Condition>) {
        for node in nodes {
            self.order.push(node);
            if let Node::Table(index) = node {
                let table = &mut self.tables[index];
                table.conditions.extend(forwards);
                table.learning.iter_mut().for_each(|learning| learning.conditions.extend(learns));
            }
        }
    }
}
