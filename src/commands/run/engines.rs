//! Which engine runs each switch of a fabric.

use crate::failure::Failure;
use crate::waves::Probes;
use roce_model::Models;
use roce_model::engine::Engine;
use roce_net::scenario::{Scenario, Switch};
use roce_spec::source::{InputError, suggest_among_many};
use roce_tb::engine::EngineKind;

#[derive(Default)]
pub struct Engines {
    pub kind: EngineKind,
    /// The names of the switches that run on `kind` while the rest run on the model. With none, all do.
    pub chosen: Vec<String>,
}

impl Engines {
    /// Each of `names` is a switch, or a group of them.
    pub fn choose(scenario: &Scenario, kind: EngineKind, names: &[String]) -> Result<Self, InputError> {
        let all: Vec<&str> = scenario.switches.iter().map(|switch| switch.name.as_str()).collect();
        let stands_for = |name: &str, switch: &str| {
            let numbered = switch.strip_prefix(name).is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()));
            if all.contains(&name) || name.is_empty() { switch == name } else { numbered }
        };
        for name in names {
            if kind == EngineKind::Model {
                let help = "add --engine verilator or --engine both";
                return Err(InputError::new("--switch", "every switch is on the model already", help));
            } else if !all.iter().any(|switch| stands_for(name, switch)) {
                let help = suggest_among_many(name, &all, 20);
                let help = help.unwrap_or_else(|| format!("name one from {} to {}", all[0], all[all.len() - 1]));
                return Err(InputError::new("--switch", format!("no switch is named {name:?}"), help));
            }
        }
        let chosen = all.iter().filter(|switch| names.iter().any(|name| stands_for(name, switch)));
        Ok(Self { kind, chosen: chosen.map(ToString::to_string).collect() })
    }

    pub fn build(&self, scenario: &Scenario, probes: Option<&Probes>) -> Result<Vec<Box<dyn Engine + Send>>, Failure> {
        let mut models = Models::default();
        let build = |(index, switch): (usize, &Switch)| {
            let is_chosen = self.chosen.is_empty() || self.chosen.contains(&switch.name);
            let kind = if is_chosen { self.kind } else { EngineKind::Model };
            let probe = probes.and_then(|probes| probes.get(index));
            match (kind, probe.filter(|probe| probe.window.is_some() || probe.journey.is_some())) {
                (EngineKind::Model, None) => Ok(Box::new(models.of(&switch.design)) as _),
                _ => roce_tb::engine::build(kind, &switch.design, probe).map_err(Failure::input),
            }
        };
        scenario.switches.iter().enumerate().map(build).collect()
    }
}
