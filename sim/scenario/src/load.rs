//! Reads a scenario file and resolves it. Each `--set` goes to the scenario, or else to its switches' designs.

use crate::clos::Clos;
use crate::format::{Balancing, FORMAT, ScenarioFile};
use crate::names::Names;
use crate::{Result, collectives, flows, limits, priorities, tasks, topology, transports};
use roce_net::scenario::Scenario;
use roce_spec::design_file::Layer;
use roce_spec::program::BalanceMode;
use roce_spec::source::{Node, Origin, json_schema, keys_of};
use roce_spec::time::SECOND;
use std::path::Path;

/// Reads a scenario file. Each of `overrides` is `key=value`, and a key that scenarios lack is a design's.
pub fn load(path: &Path, overrides: &[String]) -> Result<Scenario> {
    read(Node::read(path)?, &path.file_stem().unwrap_or_default().to_string_lossy(), overrides)
}

/// Reads a scenario that has no file, which errors call `name`.
pub fn parse(name: &str, text: &str, overrides: &[String]) -> Result<Scenario> {
    read(Node::parse(name, text)?, name, overrides)
}

/// The JSON Schema of a scenario file.
pub fn schema() -> String {
    json_schema::<ScenarioFile>(&format!("A roce-switch scenario file, format {FORMAT}"))
}

fn read(mut root: Node, name: &str, overrides: &[String]) -> Result<Scenario> {
    let design_overrides = apply(&mut root, overrides)?;
    check_is_scenario(&root)?;
    let mut file: ScenarioFile = root.deserialize()?;
    let clos = file.topology.as_ref().map(Clos::new).transpose()?;
    clos.iter().try_for_each(|clos| clos.declare(&mut file))?;
    let (mut scenario, mut names) = (empty_scenario(&file, name), Names::default());
    let trees = topology::build(&file, clos.as_ref(), &design_overrides, &mut names, &mut scenario)?;
    let flows = flows::add(&file, &names, &mut scenario)?;
    let collectives = collectives::add(&file, &names, trees, &mut scenario)?;
    if scenario.flows.is_empty() {
        return Err(root.origin.error("there are no flows", "add a [flow.NAME] table with `from`, `to` and `size`"));
    }
    tasks::add(&file, flows, collectives, &mut scenario)?;
    collectives::check_memory(&file, &scenario)?;
    finish(&mut scenario, &root.origin)?;
    Ok(scenario)
}

/// Applies the overrides of a scenario's keys, and returns the others, which are a design's.
pub(super) fn apply(root: &mut Node, overrides: &[String]) -> Result<Layer> {
    let mut design_overrides = Node::empty_table(Origin::named("--set"));
    for assignment in overrides {
        let first_part = assignment.split(['.', '=']).next().unwrap_or_default().trim().trim_matches('"');
        let is_scenario_key = keys_of::<ScenarioFile>().contains(&first_part);
        if is_scenario_key { &mut *root } else { &mut design_overrides }.set(assignment)?;
    }
    Ok(Layer(design_overrides))
}

/// A scenario with only the single values of the top level. `name` is its title if it has none.
pub(super) fn empty_scenario(file: &ScenarioFile, name: &str) -> Scenario {
    Scenario {
        title: file.title.as_deref().unwrap_or(name).replace(char::is_control, " "),
        seed: file.seed.unwrap_or(1),
        time_limit: file.time_limit.as_ref().map_or(10 * SECOND, |time| time.get()),
        clock_start: 0,
        imported: false,
        balancing: match file.balancing {
            None | Some(Balancing::Off) => None,
            Some(Balancing::Ecmp) => Some(BalanceMode::Ecmp),
            Some(Balancing::Flowlet) => Some(BalanceMode::Flowlet),
            Some(Balancing::Spray) => Some(BalanceMode::Spray),
        },
        reroutes: Vec::new(),
        switches: Vec::new(),
        hosts: Vec::new(),
        links: Vec::new(),
        base_rtt: 0,
        servers: None,
        flows: Vec::new(),
        collectives: Vec::new(),
        tasks: Vec::new(),
    }
}

/// The steps that need all the flows. Their errors are shown at `file`.
pub(super) fn finish(scenario: &mut Scenario, file: &Origin) -> Result<()> {
    let checked = priorities::assign(scenario).and_then(|()| limits::check_packets(scenario));
    let checked = checked.and_then(|()| transports::check(scenario));
    checked.map_err(|(reason, help)| file.error(reason, help))
}

fn check_is_scenario(root: &Node) -> Result<()> {
    root.check_format(FORMAT)?;
    let has_any = |keys: [&str; 2]| keys.iter().any(|key| root.get(key).is_some());
    if has_any(["ports", "extends"]) && !has_any(["host", "topology"]) {
        let help = "name it in a scenario's `design = \"...\"`";
        return Err(root.origin.error("this is a design, not a scenario", help));
    }
    Ok(())
}
