//! Which ports a configuration has, with their speeds, cables and MTU.

use super::database::{BY_QUEUE, Entry, QUEUES, agreed};
use super::{Importer, buffers, most_common};
use crate::Result;
use crate::limits::MAX_PORTS;
use roce_spec::source::values::{Length, OrOff, Rate, Size32};
use roce_spec::source::{InputError, suggest_among_many};
use roce_spec::units;
use std::collections::BTreeSet;

const USUAL_MBPS: u64 = 100_000;
const USUAL_MILLIMETRES: u64 = 5_000;
const DEFAULT_MTU: u32 = 9100;
/// SONiC's MTU leaves out the Ethernet header and a tag.
const HEADER_BYTES: u32 = 18;

/// In the order of their lanes: Ethernet4 before Ethernet12.
fn lane_order(name: &str) -> (&str, usize, &str) {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (stem, name.len(), name)
}

impl Importer<'_> {
    /// The ports that are in use: those that are up, or without a PORT table those that the other tables set up.
    fn ports_in_use(&self) -> Result<BTreeSet<String>> {
        let database = self.database;
        let is_up = |port: &&Entry| port.text("admin_status") == Some("up");
        let lists = [
            Vec::from_iter(database.entries("PORT").filter(is_up).map(|port| port.key.as_str())),
            database
                .entries("PORT")
                .filter(|port| port.text("admin_status").is_none())
                .map(|port| port.key.as_str())
                .collect(),
            database.entries("PORT_QOS_MAP").flat_map(|it| it.key.split(',')).filter(|&it| it != "global").collect(),
        ];
        if let Some(names) = lists.into_iter().find(|names| !names.is_empty()) {
            return Ok(names.into_iter().map(String::from).collect());
        }
        let mut names = BTreeSet::new();
        for port in database.ports_by_queue() {
            for queue in 0..QUEUES {
                let has_buffer = BY_QUEUE[1..].iter().map(|table| buffers::profile(database, table, port, queue));
                if has_buffer.collect::<Result<Vec<_>>>()?.iter().any(Option::is_some)
                    || database.of_queue("QUEUE", port, queue).is_some()
                {
                    names.insert(port.into());
                }
            }
        }
        Ok(names)
    }

    /// `chosen` is empty for all that are in use.
    pub(super) fn choose_ports(&mut self, chosen: &[String]) -> Result<()> {
        let mut names = self.ports_in_use()?;
        if let Some(unknown) = chosen.iter().find(|&name| !names.contains(name)) {
            let known = Vec::from_iter(names.iter().map(String::as_str));
            let help = suggest_among_many(unknown, &known, 20).unwrap_or("name ports that are up".into());
            return Err(InputError::new(
                format!("--ports {unknown}"),
                "the configuration has no such port in use",
                help,
            ));
        }
        names.retain(|name| chosen.is_empty() || chosen.contains(name));
        if !(2..=MAX_PORTS).contains(&names.len()) {
            let reason = format!("it has {} ports in use, and a design has 2 to {MAX_PORTS}", names.len());
            let help = if names.len() < 2 { "give a file with a PORT table too" } else { "choose some with --ports" };
            return Err(InputError::new("the configuration", reason, help));
        }
        self.names = Vec::from_iter(names);
        self.names.sort_by(|one, other| lane_order(one).cmp(&lane_order(other)));
        self.ports.resize_with(self.names.len(), Default::default);
        (0..).zip(&self.names).for_each(|(number, name)| self.comments.add(&format!("port.{number}"), name));
        Ok(())
    }

    /// Gives each port's rate and cable, and the longest frame.
    pub(super) fn links(&mut self) -> Result<(Vec<(u64, u64)>, u32)> {
        let (database, mut speeds, mut lengths, mut mtus) = (self.database, Vec::new(), Vec::new(), Vec::new());
        for (name, keys) in self.names.iter().zip(&mut self.ports) {
            let port = database.get("PORT", name);
            speeds.push(port.map(|port| port.number::<u32>("speed")).transpose()?.flatten().map(u64::from));
            if let Some(port) = port {
                port.choice("pfc_asym", &["off"])?;
                port.text("macsec").map_or(Ok(()), |_| Err(port.refuse("macsec", "MACsec adds bytes and delay")))?;
                mtus.push((port.number::<u16>("mtu")?.map_or(DEFAULT_MTU, u32::from), port));
            }
            let cable = database.entries("CABLE_LENGTH").find_map(|entry| Some((entry, entry.text(name)?)));
            let length = |(entry, text): (&Entry, &str)| {
                units::length(text)
                    .map_err(|error| InputError::new(format!("{} {name}", entry.name()), error.reason, error.help))
            };
            lengths.push(cable.map(length).transpose()?);
            if let Some(shaper) = database.follow(database.of_port("PORT_QOS_MAP", name), "scheduler", "SCHEDULER")? {
                shaper.choice("meter_type", &["bytes"])?;
                let rate = shaper.number::<u64>("pir")?.filter(|&bytes| bytes > 0);
                keys.shaper = rate.map(|bytes| OrOff(Some(Rate(bytes.saturating_mul(8)))));
                keys.shaper_burst = shaper.number("pbs")?.filter(|&bytes| bytes > 0 && rate.is_some()).map(Size32);
            }
        }
        if speeds.contains(&None) {
            self.assume("rate", "the files give no speed for some ports, so those have 100 Gb/s");
        }
        if lengths.contains(&None) {
            self.assume("cable", "the files give no cable length for some ports, so those have 5 m");
        }
        let rates = Vec::from_iter(speeds.iter().map(|mbps| mbps.unwrap_or(USUAL_MBPS) * 1_000_000));
        let lengths = Vec::from_iter(lengths.iter().map(|length| length.unwrap_or(USUAL_MILLIMETRES)));
        let (rate, cable) = (most_common(&rates), most_common(&lengths));
        (self.keys.rate, self.keys.cable) = (Some(Rate(rate).into()), Some(Length(cable).into()));
        for ((keys, &own_rate), &own_cable) in self.ports.iter_mut().zip(&rates).zip(&lengths) {
            keys.rate = (own_rate != rate).then_some(Rate(own_rate));
            keys.cable = (own_cable != cable).then_some(Length(own_cable));
        }
        let mtu = agreed("its mtu", mtus)?.unwrap_or(DEFAULT_MTU);
        self.comments.add("mtu", format!("SONiC's MTU of {mtu}, with the Ethernet header and a tag."));
        Ok((rates.into_iter().zip(lengths).collect(), mtu + HEADER_BYTES))
    }
}
