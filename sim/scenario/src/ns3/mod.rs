//! Makes a scenario of the topology, flow and config files of the ns-3 RDMA simulator, in its HPCC and ConWeave forms.

mod config;
mod fct;
mod forks;
mod keys;
mod scenario_file;
mod settings;
mod tables;

pub use fct::FctFile;

use super::designs::mark_by_rate;
use super::lexer::Text;
use super::paths::PathFinder;
use crate::import::{self, Importer, Topology, file_name};
use crate::limits::MAX_TIME;
use crate::{Result, load};
use config::Config;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roce_net::scenario::{Flow, Scenario};
use roce_spec::design_file::Layer;
use roce_spec::source::{InputError, Node, Origin};
use roce_spec::time::Picos;
use settings::Settings;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tables::FlowRow;

/// A topology or flow file that is not given here is the one that the config file names.
#[derive(Clone, Debug, Default)]
pub struct Files {
    pub topology: Option<PathBuf>,
    pub flows: Option<PathBuf>,
    pub config: Option<PathBuf>,
}

pub struct Import {
    pub scenario: Scenario,
    pub fct: FctFile,
    pub warnings: Vec<String>,
}

impl Files {
    /// Each of `overrides` is `key=value`, with a config key in capitals, a scenario's key or a design's.
    pub fn load(&self, overrides: &[String]) -> Result<Import> {
        let is_config_key = |assignment: &String| assignment.trim_start().starts_with(char::is_uppercase);
        let (config_overrides, overrides): (Vec<_>, Vec<_>) = overrides.iter().cloned().partition(is_config_key);
        let mut texts = Vec::from_iter(self.config.as_ref().map(|path| Text::read(path, "a config file")).transpose()?);
        texts.extend(config_overrides.into_iter().map(|body| Text { name: format!("--set {body}"), body }));
        texts.iter_mut().for_each(|text| text.body = config::without_equals(&text.body));
        let config = Config::parse(&texts)?;
        keys::check(&config)?;
        // ns-3 has no defaults for these two, and stops without them.
        let in_file = Config::parse(&texts[..usize::from(self.config.is_some())])?;
        let is_complete = ["RATE_AI", "RATE_HAI"].iter().all(|key| in_file.values(key).is_some());

        let topology_path = self.find(&self.topology, "--topology", "TOPOLOGY_FILE", &config)?;
        let flows_path = self.find(&self.flows, "--flows", "FLOW_FILE", &config)?;
        let topology_text = Text::read(&topology_path, "a topology file")?;
        let mut warnings = Vec::new();
        let mut topology = tables::topology(&topology_text, &mut warnings)?;
        let (rows, fork) = tables::flows(&Text::read(&flows_path, "a flow file")?, &topology, &mut warnings)?;
        import::remove_idle_hosts(&mut topology, rows.iter().map(|row| row.nodes));
        if let Some(default_loss) = config.get("ERROR_RATE_PER_LINK", |word, key| word.probability(key))? {
            topology.links.iter_mut().filter(|link| link.loss == 0.0).for_each(|link| link.loss = default_loss);
        }
        let title = format!("{} on {}", file_name(&flows_path), file_name(&topology_path));
        let settings = Settings::read(&config, is_complete, &rows, fork)?;
        let scenario = build(&title, &topology_text.name, &topology, &rows, &config, &settings, &overrides)?;
        warnings.extend(keys::unwritten(&config));
        Ok(Import { scenario, fct: FctFile(rows), warnings })
    }

    /// ns-3 takes a path from where it is run, which is usually the config file's folder or one above that.
    fn find(&self, given: &Option<PathBuf>, flag: &str, key: &str, config: &Config) -> Result<PathBuf> {
        let named = config.values(key).and_then(|(_, values)| values.first());
        if let Some(path) = given {
            return Ok(path.clone());
        }
        let help = format!("add {flag} FILE");
        let named = named
            .ok_or_else(|| InputError::new(flag, format!("it is missing, and no config file has {key}"), &help))?;
        let folders = self.config.iter().flat_map(|config| config.ancestors().skip(1));
        let found = folders.chain([Path::new("")]).map(|folder| folder.join(named.text)).find(|path| path.exists());
        found.ok_or_else(|| named.error(format!("{key}: there is no file {}", named.text), help))
    }
}

/// `source` is what errors call the settings that are worked out here.
fn build(
    title: &str,
    source: &str,
    topology: &Topology,
    rows: &[FlowRow],
    config: &Config,
    settings: &Settings,
    overrides: &[String],
) -> Result<Scenario> {
    let slowest_bps = topology.links.iter().map(|link| link.rate_bps).min().unwrap_or(1);
    let importer = Importer::new(source, &settings.file(slowest_bps)?, overrides)?;
    let (mut scenario, hosts) = importer.wire(title, topology, settings.payload_bytes)?;
    scenario.clock_start = rows.iter().map(|row| row.start).min().unwrap_or(0);
    scenario.hosts.iter_mut().try_for_each(|host| settings.adjust(&mut host.nic))?;
    take_link_down(config, settings.traffic_start()?, topology, &mut scenario)?;
    importer.fit(&mut scenario, |cables| settings.buffer_needs(cables.len()))?;
    // Only thresholds from `--set` take the place of the config file's.
    let mut given = Node::empty_table(Origin::default());
    load::apply(&mut given, overrides)?;
    let given_settings = given.get("settings").cloned().map(Layer);
    let layers: Vec<&Layer> = given_settings.iter().chain([&importer.design_overrides]).collect();
    for switch in &mut scenario.switches {
        for priority in settings.marked_priorities() {
            mark_by_rate(switch, &scenario.links, priority, &layers, |rate_bps| settings.marking(rate_bps))?;
        }
    }
    add_flows(rows, &hosts, &mut scenario);
    importer.finish(&mut scenario)?;
    give_windows(config, &mut scenario)?;
    Ok(scenario)
}

/// With `HAS_WIN`, a flow may have in flight what fills its path, or with `GLOBAL_T` the path that holds most.
fn give_windows(config: &Config, scenario: &mut Scenario) -> Result<()> {
    let (has_window, is_global) = (config.flag("HAS_WIN")?.unwrap_or(true), config.flag("GLOBAL_T")?.unwrap_or(true));
    if !has_window {
        return Ok(());
    }
    let (first, mut paths) = (scenario.flows[0].source, PathFinder::default());
    let from_first: Vec<_> = (0..scenario.hosts.len()).filter_map(|host| paths.walk(scenario, first, host)).collect();
    let held_bytes = |path: &Vec<_>| {
        let (round_trip_ns, rate_bps) =
            fct::round_trip(scenario, path, scenario.hosts[first].nic.path_mtu_bytes.into());
        ((round_trip_ns * u128::from(rate_bps) / 8_000_000_000) as u64).max(1)
    };
    let own: Vec<u64> = scenario.flows.iter().map(|flow| held_bytes(&flow.path)).collect();
    let most = from_first.iter().map(held_bytes).chain(own.iter().copied()).fold(1, u64::max);
    for (flow, own) in scenario.flows.iter_mut().zip(own) {
        flow.transfer.window_bytes = Some(if is_global { most } else { own });
    }
    Ok(())
}

/// Its time counts from `origin`.
fn take_link_down(config: &Config, origin: Picos, topology: &Topology, scenario: &mut Scenario) -> Result<()> {
    let Some((place, values)) = config.values("LINK_DOWN") else { return Ok(()) };
    let help =
        "write the microseconds after FLOWGEN_START_TIME, or after 2 s, and the link's two nodes, or `0 0 0` for none";
    let &[time, one, other] = values else { return Err(place.error("LINK_DOWN needs three values", help)) };
    let time = time.time("LINK_DOWN", "us", 0..=MAX_TIME)?;
    let nodes = [one.integer("a node", 0..=usize::MAX)?, other.integer("a node", 0..=usize::MAX)?];
    if time == 0 {
        return Ok(());
    }
    let link = topology.links.iter().rposition(|link| link.nodes == nodes || link.nodes == [nodes[1], nodes[0]]);
    let link = link.ok_or_else(|| place.error(format!("no link joins nodes {} and {}", nodes[0], nodes[1]), help))?;
    scenario.links[link].outages.push((origin + time).saturating_sub(scenario.clock_start)..Picos::MAX);
    Ok(())
}

/// `hosts` has the hosts of each node.
fn add_flows(rows: &[FlowRow], hosts: &[Vec<usize>], scenario: &mut Scenario) {
    let (group, mut paths): (Arc<str>, _) = ("ns3".into(), PathFinder::default());
    let mut random = Pcg64Mcg::seed_from_u64(scenario.seed);
    for row in rows {
        let (source, destination) = match row.nodes.map(|node| &hosts[node][..]) {
            [&[source], &[destination]] => (source, destination),
            [sources, destinations] => nearest_pair(sources, destinations, &mut paths, scenario, &mut random),
        };
        let transfer =
            import::transfer(scenario, row.bytes, row.start - scenario.clock_start, settings::dscp(row.priority));
        scenario.flows.push(Flow::new(group.clone(), source, destination, transfer));
        paths.route(scenario, scenario.flows.len() - 1);
    }
}

/// Any of the pairs of a source and a destination that have the fewest hops between them.
fn nearest_pair(
    sources: &[usize],
    destinations: &[usize],
    paths: &mut PathFinder,
    scenario: &mut Scenario,
    random: &mut impl Rng,
) -> (usize, usize) {
    let pairs = sources.iter().flat_map(|&source| destinations.iter().map(move |&destination| (source, destination)));
    let hops = |(source, destination)| paths.walk(scenario, source, destination).map_or(usize::MAX, |path| path.len());
    let mut pairs: Vec<_> = pairs.clone().map(hops).zip(pairs).collect();
    let fewest = pairs.iter().map(|&(hops, _)| hops).min();
    pairs.retain(|&(hops, _)| Some(hops) == fewest);
    pairs.choose(random).map_or((sources[0], destinations[0]), |&(_, pair)| pair)
}
