//! The steps that the importers of other simulators' files share.

mod wiring;

pub(crate) use wiring::{LinkRow, Topology, remove_idle_hosts};

use crate::derive::{BufferNeeds, Cable};
use crate::designs::Designs;
use crate::format::{ScenarioFile, SwitchTable};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::{Result, flows, load, nic, outages};
use roce_net::host::settings::{Amount, FlowKind, Transfer};
use roce_net::scenario::Scenario;
use roce_spec::design_file::Layer;
use roce_spec::source::{Node, Origin, Spanned};
use roce_spec::time::Picos;
use std::path::Path;
use std::sync::Arc;

/// The keys of a scenario that the files leave open to `--set`.
const OPEN_KEYS: [&str; 8] = ["title", "seed", "time_limit", "balancing", "reroute_after", "design", "settings", "nic"];

pub(crate) struct Importer {
    file: ScenarioFile,
    pub design_overrides: Layer,
    has_path_mtu: bool,
    /// Every switch's table.
    switch: Spanned<SwitchTable>,
}

impl Importer {
    /// `source` is what errors call the `settings`, over which `overrides` are laid.
    pub fn new(source: &str, settings: &ScenarioFile, overrides: &[String]) -> Result<Self> {
        let mut root = Node::from_struct(Origin::named(&format!("the settings for {source}")), settings);
        let design_overrides = load::apply(&mut root, overrides)?;
        root.check_keys(&OPEN_KEYS)?;
        let switch = Spanned { value: SwitchTable::default(), origin: Origin::named(source) };
        Ok(Self {
            file: root.deserialize()?,
            design_overrides,
            has_path_mtu: root.get("nic.path_mtu").is_some(),
            switch,
        })
    }

    fn designs(&self, scenario: &Scenario) -> Designs<'_> {
        Designs {
            file: &self.file,
            overrides: &self.design_overrides,
            routed: scenario.balancing.is_some(),
            engine: None,
        }
    }

    /// A scenario with hosts, switches and links, and the hosts of each node. `--set` can override `payload_bytes`.
    pub fn wire(&self, title: &str, topology: &Topology, payload_bytes: u32) -> Result<(Scenario, Vec<Vec<usize>>)> {
        let mut scenario = Scenario { imported: true, ..load::empty_scenario(&self.file, title) };
        let placeholder = Arc::new(self.designs(&scenario).before_links(&self.switch)?);
        let hosts = wiring::build(topology, &placeholder, &mut scenario)?;
        nic::fit(self.file.nic.as_ref(), &vec![None; scenario.hosts.len()], &mut scenario)?;
        if !self.has_path_mtu {
            scenario.hosts.iter_mut().for_each(|host| host.nic.path_mtu_bytes = payload_bytes);
        }
        Ok((scenario, hosts))
    }

    /// Gives the switches their routes and designs.
    pub fn fit(&self, scenario: &mut Scenario, buffer_needs: impl Fn(&[Cable]) -> BufferNeeds) -> Result<()> {
        outages::route(&self.file, scenario)?;
        let tables = vec![&self.switch; scenario.switches.len()];
        self.designs(scenario).fit(scenario, &tables, |cables| Some(buffer_needs(cables)))
    }

    /// Once the flows are there.
    pub fn finish(&self, scenario: &mut Scenario) -> Result<()> {
        flows::check_mtus(scenario, |_| &self.switch.origin)?;
        load::finish(scenario, &self.switch.origin)
    }
}

/// A flow of another simulator: one WRITE, as far as RoCE allows.
pub(crate) fn transfer(scenario: &Scenario, bytes: u64, start: Picos, dscp: u8) -> Transfer {
    let packet_bytes = scenario.hosts[0].nic.path_mtu_bytes;
    Transfer {
        kind: FlowKind::Write,
        amount: Amount::Bytes(bytes),
        start,
        dscp,
        packet_bytes,
        message_bytes: MAX_MESSAGE_BYTES as u32 / packet_bytes * packet_bytes,
        rate_bps: None,
        window_bytes: None,
    }
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
