//! Writes the keys and values of `--set`.

use crate::format::{rounded, size};
use roce_net::scenario::Scenario;
use roce_spec::time::Picos;
use roce_spec::units::{show_duration, show_rate};
use std::collections::BTreeSet;

pub(crate) fn time_value(time: Picos) -> String {
    show_duration(rounded(time)).replace(' ', "")
}

pub(super) fn rate_value(bps: u64) -> String {
    show_rate(rounded(bps)).replace(' ', "")
}

pub(super) fn size_value(bytes: u64) -> String {
    size(bytes).replace(' ', "")
}

/// Sets keys of the NICs of `hosts`. A host's own table wins over the shared one, so it gets them where there is one.
pub(super) fn in_nics(scenario: &Scenario, hosts: impl IntoIterator<Item = usize>, keys: &[String]) -> Vec<String> {
    let tables: BTreeSet<_> = hosts.into_iter().map(|host| &scenario.hosts[host].nic_table).collect();
    tables.into_iter().flat_map(|table| keys.iter().map(move |key| format!("{table}.{key}"))).collect()
}

/// The same for the hosts at both ends of `flows`.
pub(super) fn in_nics_of(scenario: &Scenario, flows: impl IntoIterator<Item = usize>, keys: &[String]) -> Vec<String> {
    let ends = flows.into_iter().flat_map(|flow| [scenario.flows[flow].source, scenario.flows[flow].destination]);
    in_nics(scenario, ends, keys)
}

/// The dotted key of the table that a flow came from. One from an ns-3 file has none.
pub(super) fn table_of(scenario: &Scenario, flow: usize) -> Option<String> {
    let section = if is_worker(scenario, flow) { "collective" } else { "flow" };
    (!scenario.imported).then(|| format!("{section}.{}", scenario.flows[flow].group))
}

/// Whether a flow is what a collective's worker sends.
pub(super) fn is_worker(scenario: &Scenario, flow: usize) -> bool {
    let earlier = scenario.collectives.partition_point(|collective| collective.first_flow <= flow);
    scenario.collectives[..earlier].last().is_some_and(|collective| collective.flows().contains(&flow))
}
