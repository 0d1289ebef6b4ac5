//! `--series`: queue depths, flows' rates and pauses at every interval, written as a run goes on.
//!
//! A row whose value is 0 is left out. Names are plain words, so no cell needs quotes or can pass for a formula.

use super::network::Network;
use super::probes;
use crate::scenario::{End, Scenario, WireId};
use roce_output::Output;
use roce_spec::registers::Register;
use roce_spec::source::InputError;
use roce_spec::time::{MICROSECOND, NANOSECOND, Picos};
use roce_spec::units::show_duration;
use roce_spec::wire::MAX_PRIORITIES;
use std::fs::File;
use std::io::{self, BufWriter, Write};

const USUAL_INTERVAL: Picos = 10 * MICROSECOND;
const FILES: [(&str, &str); 3] = [
    ("queues", "time_ns,switch,port,to,priority,bytes"),
    ("flows", "time_ns,index,flow,src,dst,bytes,gbps"),
    ("pauses", "time_ns,from,to,link,priority,paused_ns"),
];

pub struct Series<'a> {
    scenario: &'a Scenario,
    pub(super) interval: Picos,
    /// The end of the last interval that is written.
    written_to: Picos,
    /// By switch, the port and priority of each queue that is read.
    queues: Vec<Vec<(usize, usize)>>,
    /// By flow.
    is_chosen: Vec<bool>,
    /// The wires, each with how long it had been paused in each priority.
    paused: Vec<(WireId, [Picos; MAX_PRIORITIES])>,
    files: Vec<BufWriter<File>>,
}

impl<'a> Series<'a> {
    /// With any `only`, it covers just those switches, hosts, groups of either, and tables of flows.
    pub fn create(
        scenario: &'a Scenario,
        interval: Option<Picos>,
        only: &[String],
        output: &Output,
    ) -> Result<Self, InputError> {
        check_names(scenario, only)?;
        let covers = |names: &[&str]| only.is_empty() || only.iter().any(|it| names.iter().any(|name| is_in(name, it)));
        let ends = |wire| [scenario.sender(wire), scenario.receiver(wire)].map(|end| scenario.name(end));
        let mut queues = vec![Vec::new(); scenario.switches.len()];
        for queue in probes::candidates(scenario) {
            if covers(&ends(scenario.switches[queue.switch].wires[queue.port])) {
                queues[queue.switch].push((queue.port, queue.priority));
            }
        }
        queues.iter_mut().for_each(|own| own.sort_unstable());
        let create = |(name, header)| {
            let file = File::create(output.path(&format!("series/{name}.csv"))?).map(BufWriter::new);
            file.and_then(|mut file| writeln!(file, "{header}").map(|()| file)).map_err(|error| output.failure(&error))
        };
        let flow_names = scenario.flows.iter().map(|flow| {
            [&flow.group[..], scenario.name(End::Host(flow.source)), scenario.name(End::Host(flow.destination))]
        });
        Ok(Self {
            scenario,
            interval: checked_interval(scenario, interval, &queues)?,
            written_to: 0,
            queues,
            is_chosen: flow_names.map(|names| covers(&names)).collect(),
            paused: scenario
                .wires()
                .filter(|&wire| covers(&ends(wire)))
                .map(|wire| (wire, Default::default()))
                .collect(),
            files: FILES.into_iter().map(create).collect::<Result<_, _>>()?,
        })
    }

    /// The registers that a switch reads at the start of every interval.
    pub(super) fn addresses(&self, switch: usize) -> Vec<u32> {
        self.queues[switch].iter().map(|&(port, priority)| Register::QueueBytes.address(port, priority)).collect()
    }

    pub(super) fn next_time(&self) -> Picos {
        self.written_to + self.interval
    }

    /// Writes the interval that ends `now`. Only the last may be short.
    pub(super) fn write(&mut self, now: Picos, network: &Network) -> io::Result<()> {
        let (scenario, start) = (self.scenario, std::mem::replace(&mut self.written_to, now));
        let (time, [queues, flows, pauses]) = (start / NANOSECOND, &mut self.files[..]) else { unreachable!() };
        if now == start {
            return Ok(());
        }
        for (number, (switch, own)) in scenario.switches.iter().zip(&self.queues).enumerate() {
            for (&(port, priority), bytes) in own.iter().zip(network.take_series(number)).filter(|it| it.1 > 0) {
                let to = scenario.name(scenario.receiver(switch.wires[port]));
                writeln!(queues, "{time},{},{port},{to},{priority},{bytes}", switch.name)?;
            }
        }
        for (index, bytes) in network.take_deliveries().into_iter().filter(|&(flow, _)| self.is_chosen[flow]) {
            let (flow, gbps) = (&scenario.flows[index], bytes as f64 * 8e3 / (now - start) as f64);
            let [source, destination] = [flow.source, flow.destination].map(|host| &scenario.hosts[host].name);
            writeln!(flows, "{time},{index},{},{source},{destination},{bytes},{gbps:.4}", flow.group)?;
        }
        for (wire, before) in &mut self.paused {
            let Some(totals) = network.ask(wire.reverse(), |log| Some(log.pauses.as_ref()?.totals(now))) else {
                continue;
            };
            let [from, to] = [scenario.sender(*wire), scenario.receiver(*wire)].map(|end| scenario.name(end));
            for (priority, (total, before)) in totals.into_iter().zip(before).enumerate().filter(|(_, (a, b))| a > b) {
                let paused = total / NANOSECOND - std::mem::replace(before, total) / NANOSECOND;
                writeln!(pauses, "{time},{from},{to},{},{priority},{paused}", wire.link())?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.files.iter_mut().try_for_each(Write::flush)
    }
}

/// Whether `name` is `wanted`, or a member of that group.
fn is_in(name: &str, wanted: &str) -> bool {
    let is_group = !wanted.ends_with(|last: char| last.is_ascii_digit());
    name == wanted || is_group && name.trim_end_matches(|last: char| last.is_ascii_digit()) == wanted
}

fn check_names(scenario: &Scenario, only: &[String]) -> Result<(), InputError> {
    let nodes = || scenario.switches.iter().map(|it| &it.name[..]).chain(scenario.hosts.iter().map(|it| &it.name[..]));
    let is_known =
        |wanted: &str| nodes().chain(scenario.flows.iter().map(|it| &*it.group)).any(|name| is_in(name, wanted));
    only.iter().find(|wanted| !is_known(wanted)).map_or(Ok(()), |name| {
        let help = "name a switch, a host, a group of either, or a table of flows";
        Err(InputError::new("--series-only", format!("the scenario has no `{name}`"), help))
    })
}

/// An interval holds each switch's reads, and as many others.
fn checked_interval(
    scenario: &Scenario,
    given: Option<Picos>,
    queues: &[Vec<(usize, usize)>],
) -> Result<Picos, InputError> {
    let read_times = scenario.switches.iter().zip(queues).map(|(switch, own)| {
        let reads = (2 * own.len() + probes::MAX_READS_OF_SWITCH) as u64;
        switch.design.clock().start_of(reads * (switch.design.schedule().bus_access() + 1))
    });
    let least = read_times.max().unwrap_or(1).next_multiple_of(100 * NANOSECOND);
    match given {
        None => Ok(least.next_multiple_of(USUAL_INTERVAL)),
        Some(interval) if interval >= least && interval.is_multiple_of(NANOSECOND) => Ok(interval),
        Some(_) => {
            let help = format!(
                "use whole nanoseconds from {}, or choose fewer queues with --series-only",
                show_duration(least)
            );
            Err(InputError::new("--series-interval", "the queues cannot be read through the registers so often", help))
        }
    }
}
