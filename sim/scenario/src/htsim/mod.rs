//! Makes a scenario of htsim's topology and connection matrix, with the defaults of `htsim_uec -sender_cc_only`.

mod matrix;
mod topology;
mod triggers;

use crate::derive::BufferNeeds;
use crate::format::{Balancing, NicTable, ScenarioFile, TransportName};
use crate::import::{self, Importer, file_name};
use crate::lexer::Text;
use crate::paths::PathFinder;
use crate::{Result, transports};
use roce_net::scenario::{Flow, Scenario};
use roce_spec::source::values::{Bounded, Duration};
use std::path::Path;
use std::sync::Arc;

/// htsim's packets of 4,150 bytes have 4,086 of payload. This is the next that needs no padding.
const PAYLOAD_BYTES: u32 = 4088;
const DSCP: u8 = 26;
/// The buffer has so many full queues for each port, so that the dynamic threshold never decides.
const QUEUES_PER_PORT: u64 = 3;

/// Whether a file is htsim's, by its name.
pub fn is_own(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["cm", "topo"].iter().any(|own| extension.eq_ignore_ascii_case(own)))
}

/// Without a topology, the hosts are in a fat tree of three tiers. Each of `overrides` is `key=value`.
pub fn load(topology: Option<&Path>, flows: &Path, overrides: &[String]) -> Result<Scenario> {
    let flows_text = Text::read(flows, "a connection matrix")?;
    let matrix = matrix::read(&flows_text)?;
    let text = topology.map(|path| Text::read(path, "a topology file")).transpose()?;
    let tree =
        text.as_ref().map_or_else(|| topology::classic(matrix.nodes), |text| topology::read(text, matrix.nodes))?;
    let title = format!("{} on {}", file_name(flows), topology.map_or("a fat tree".into(), file_name));

    let importer = Importer::new(&text.as_ref().unwrap_or(&flows_text).name, &settings(), overrides)?;
    let (mut scenario, hosts) = importer.wire(&title, &tree, PAYLOAD_BYTES)?;
    scenario.base_rtt = transports::base_rtt(&scenario, 0);
    let (frames, frame_bytes) = transports::frames_in_flight(&scenario);
    let queue_bytes = frames * u64::from(frame_bytes);
    importer.fit(&mut scenario, |cables| BufferNeeds {
        xoff_bytes: queue_bytes,
        total_bytes: QUEUES_PER_PORT * queue_bytes * cables.len() as u64,
        lossy_bytes: queue_bytes,
    })?;
    let (group, mut paths): (Arc<str>, _) = ("htsim".into(), PathFinder::default());
    for connection in &matrix.connections {
        let [source, destination] = connection.nodes.map(|node| hosts[node][0]);
        let transfer = import::transfer(&scenario, connection.bytes, connection.start, DSCP);
        scenario.flows.push(Flow::new(group.clone(), source, destination, transfer));
        let flow = scenario.flows.len() - 1;
        paths.route(&mut scenario, flow);
    }
    scenario.tasks = triggers::tasks(&matrix)?;
    importer.finish(&mut scenario)?;
    Ok(scenario)
}

fn settings() -> ScenarioFile {
    let nic =
        NicTable { transport: Some(TransportName::Uet), latency: Some(Bounded(Duration(0))), ..NicTable::default() };
    ScenarioFile {
        balancing: Some(Balancing::Ecmp),
        design: Some("auto".to_owned().into()),
        nic: Some(nic.into()),
        ..ScenarioFile::default()
    }
}
