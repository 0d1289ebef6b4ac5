//! What `run` and `sweep` simulate: a scenario file, or the files of the ns-3 RDMA simulator or of htsim.

use crate::arguments::SetArgument;
use roce_net::feram_image::Image;
use roce_net::scenario::Scenario;
use roce_scenario::htsim;
use roce_scenario::ns3::{FctFile, Files, Import};
use roce_spec::source::InputError;
use std::collections::BTreeSet;
use std::path::PathBuf;

const IMPORTED_FILES: [&str; 3] = ["topology", "flows", "config"];

#[derive(clap::Args)]
pub struct InputArguments {
    /// A scenario file, such as the one that `roce-switch demo` writes
    #[arg(required_unless_present_any = IMPORTED_FILES, conflicts_with_all = IMPORTED_FILES)]
    scenario: Option<PathBuf>,
    /// An ns-3 RDMA topology file, or htsim's .topo [default: the config's TOPOLOGY_FILE]
    #[arg(long, value_name = "FILE")]
    topology: Option<PathBuf>,
    /// An ns-3 RDMA flow file, in the HPCC or ConWeave form, or htsim's .cm [default: the config's FLOW_FILE]
    #[arg(long, value_name = "FILE")]
    flows: Option<PathBuf>,
    /// An ns-3 RDMA config file, whose keys --set also takes
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    set: SetArgument,
}

pub struct Input {
    pub scenario: Scenario,
    /// Only ns-3 files have it.
    pub fct: Option<FctFile>,
    pub warnings: Vec<String>,
    /// The FeRAM of each switch, or none.
    pub images: Vec<Image>,
}

impl From<Scenario> for Input {
    fn from(scenario: Scenario) -> Self {
        let warnings: BTreeSet<_> = scenario.switches.iter().flat_map(|switch| switch.design.warnings()).collect();
        Self { scenario, fct: None, warnings: warnings.into_iter().collect(), images: Vec::new() }
    }
}

impl InputArguments {
    /// `further` overrides come after those of `--set`.
    pub fn load(&self, further: &[String]) -> Result<Input, InputError> {
        let overrides = [&self.set.overrides, further].concat();
        if let Some(path) = &self.scenario {
            return roce_scenario::load(path, &overrides).map(Input::from);
        }
        if self.topology.iter().chain(&self.flows).any(|path| htsim::is_own(path)) {
            let (Some(flows), None) = (&self.flows, &self.config) else {
                return Err(InputError::new(
                    "--flows",
                    "htsim's files need it, and no --config",
                    "give --flows FILE.cm",
                ));
            };
            return htsim::load(self.topology.as_deref(), flows, &overrides).map(Input::from);
        }
        let files = Files { topology: self.topology.clone(), flows: self.flows.clone(), config: self.config.clone() };
        let Import { scenario, fct, warnings } = files.load(&overrides)?;
        let mut input = Input { fct: Some(fct), ..scenario.into() };
        input.warnings.extend(warnings);
        Ok(input)
    }
}
