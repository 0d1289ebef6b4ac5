//! What the two ends of each flow agree on.

use super::{Flow, Scenario};
use crate::collective::Algorithm;
use crate::host::settings::{FlowKind, Protocol};

impl Scenario {
    /// For each flow. A server's own links and a switch's aggregation engine take only plain RoCE.
    pub fn protocols(&self) -> Vec<Protocol> {
        let of_flow = |flow: &Flow| match flow.transfer.kind {
            FlowKind::Write | FlowKind::Send if !flow.is_inside_server => self.hosts[flow.source].nic.protocol(),
            _ => Protocol::default(),
        };
        let mut protocols = Vec::from_iter(self.flows.iter().map(of_flow));
        let in_switch = self.collectives.iter().filter(|each| each.algorithm == Algorithm::Switch);
        in_switch.for_each(|collective| protocols[collective.flows()].fill(Protocol::default()));
        protocols
    }

    /// The UDP port that announces INT in the first switch, if any NIC asks for telemetry.
    pub fn int_port(&self) -> Option<u16> {
        let is_wanted = self.hosts.iter().any(|host| host.nic.protocol().instructions != 0);
        Some(self.switches.first().filter(|_| is_wanted)?.design.settings().int.as_ref()?.udp_port)
    }
}
