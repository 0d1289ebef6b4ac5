//! A tree file: one aggregation group across several served switches.

use super::aggregation::{group, worker};
use super::format::{AggregationGroupTable, WorkerTable};
use crate::aggregation::{Aggregation, Group, Worker};
use crate::design::Design;
use crate::reduction::{Element, Operator};
use crate::source::values::Size32;
use crate::source::{InputError, Map, Node, Origin, Spanned, suggest};
use serde::Deserialize;
use std::path::Path;

type Result<T> = std::result::Result<T, InputError>;

const FORMAT: u64 = 1;
/// The queue pair between two switches has this number plus the group's, at both ends.
const FIRST_UPLINK_QP: u32 = 0xff_ff00;
const MAX_SWITCHES: usize = 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TreeFile {
    #[serde(rename = "format")]
    _format: Option<u64>,
    group: Option<u8>,
    r#type: Element,
    operator: Option<Operator>,
    mtu: Option<Size32>,
    start_psn: Option<u32>,
    rnr_timer: Option<u8>,
    switch: Spanned<Map<SwitchTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SwitchTable {
    control: Spanned<String>,
    uplink: Option<UplinkTable>,
    workers: Option<Vec<WorkerTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UplinkTable {
    port: usize,
    parent: Spanned<String>,
    parent_port: usize,
    vlan: Option<u16>,
}

pub struct Tree {
    /// The group's number, which is the same in every switch.
    pub group: usize,
    /// In the order of the file.
    pub switches: Vec<TreeSwitch>,
    /// Without its members, and with the largest path MTU unless the file gives one.
    shared: Group,
    has_mtu: bool,
}

pub struct TreeSwitch {
    pub name: String,
    pub control: Spanned<String>,
    pub uplink: Option<Uplink>,
    pub workers: Vec<Worker>,
    origin: Origin,
}

#[derive(Clone, Copy)]
pub struct Uplink {
    pub port: usize,
    /// Its place among the switches.
    pub parent: usize,
    pub parent_port: usize,
    vlan: Option<u16>,
}

impl Tree {
    /// Each of `assignments` is `key=value`, and overrides the file.
    pub fn read(path: &Path, assignments: &[String]) -> Result<Self> {
        let mut root = Node::read(path)?;
        assignments.iter().try_for_each(|assignment| root.assign(assignment, assignment, "type=fp32"))?;
        root.check_format(FORMAT)?;
        let TreeFile { group: number, r#type, operator, mtu, start_psn, rnr_timer, switch, .. } = root.deserialize()?;
        let (tables, origin) = (switch.value.entries, switch.origin);
        if tables.len() > MAX_SWITCHES {
            return Err(origin.key_error(format!("has more than {MAX_SWITCHES} switches"), "make the tree smaller"));
        }
        let names = Vec::from_iter(tables.iter().map(|(name, _)| name.clone()));
        let names = Vec::from_iter(names.iter().map(String::as_str));
        let uplink = |UplinkTable { port, parent: name, parent_port, vlan }| {
            let unknown = || name.origin.error(format!("no switch is named {:?}", name.value), suggest(&name, &names));
            let parent = names.iter().position(|&known| known == name.value).ok_or_else(unknown)?;
            Ok(Uplink { port, parent, parent_port, vlan })
        };
        let mut switches = Vec::new();
        for (name, Spanned { value: table, origin }) in tables {
            let workers = table.workers.into_iter().flatten().map(worker).collect();
            let uplink = table.uplink.map(uplink).transpose()?;
            switches.push(TreeSwitch { name, control: table.control, uplink, workers, origin });
        }
        let shared =
            AggregationGroupTable { r#type, operator, mtu, start_psn, rnr_timer, workers: Vec::new(), parent: None };
        let tree = Self {
            group: number.unwrap_or(0).into(),
            switches,
            has_mtu: shared.mtu.is_some(),
            shared: group(shared, u32::MAX),
        };
        tree.check(&origin)?;
        Ok(tree)
    }

    fn check(&self, all: &Origin) -> Result<()> {
        let roots = self.switches.iter().filter(|switch| switch.uplink.is_none()).count();
        if roots != 1 {
            return Err(all.key_error(format!("has {roots} roots"), "give every switch but one an `uplink`"));
        }
        for (place, switch) in self.switches.iter().enumerate() {
            if self.depth(place) == self.switches.len() {
                return Err(switch.origin.key_error("its uplinks lead in a circle", "lead them to the root"));
            }
            if switch.workers.is_empty() && self.children(place).next().is_none() {
                return Err(switch.origin.key_error("has no worker and no switch below it", "leave it out"));
            }
            if let Some(twin) = self.switches[..place].iter().find(|other| other.control.value == switch.control.value)
            {
                return Err(switch.control.origin.error(format!("{} has it too", twin.name), "list each switch once"));
            }
        }
        Ok(())
    }

    /// How many switches are above one.
    pub fn depth(&self, switch: usize) -> usize {
        let above = |switch: usize| Some(self.switches[switch].uplink?.parent);
        std::iter::successors(above(switch), |&switch| above(switch)).take(self.switches.len()).count()
    }

    /// The switches that have this one as their parent. They rank after its workers.
    pub fn children(&self, parent: usize) -> impl Iterator<Item = (usize, Uplink)> {
        let uplinks = self.switches.iter().enumerate().filter_map(|(child, switch)| Some((child, switch.uplink?)));
        uplinks.filter(move |(_, uplink)| uplink.parent == parent)
    }

    /// Each switch's group, given its design. The path MTU is the largest that all can take, unless the file gives one.
    pub fn groups(&self, designs: &[Design]) -> Result<Vec<Group>> {
        let engine = |(switch, design): (&TreeSwitch, &Design)| {
            let help = "add an [aggregation] table to its design";
            design
                .settings()
                .aggregation
                .clone()
                .ok_or_else(|| switch.origin.key_error("has no aggregation engine", help))
        };
        let engines: Vec<Aggregation> = self.switches.iter().zip(designs).map(engine).collect::<Result<_>>()?;
        let mtu_bytes = engines
            .iter()
            .filter(|_| !self.has_mtu)
            .map(|engine| engine.mtu_bytes)
            .fold(self.shared.mtu_bytes, u32::min);
        let qp = FIRST_UPLINK_QP + self.group as u32;
        let member = |switch: usize, port, vlan| Worker {
            port,
            mac: engines[switch].mac,
            ip: engines[switch].ip,
            peer_qp: qp,
            qp,
            address: 0,
            key: 0,
            vlan,
        };
        let group = |(place, switch): (usize, &TreeSwitch)| {
            let below = self.children(place).map(|(child, uplink)| member(child, uplink.parent_port, uplink.vlan));
            let group = Group {
                mtu_bytes,
                workers: switch.workers.iter().copied().chain(below).collect(),
                parent: switch.uplink.map(|uplink| member(uplink.parent, uplink.port, uplink.vlan)),
                ..self.shared
            };
            let checked = engines[place].check_group(designs[place].ports(), self.group, &group, std::iter::empty());
            checked.map_err(|error| switch.origin.key_error(format!("{}: {}", error.key, error.reason), error.help))?;
            Ok(group)
        };
        self.switches.iter().enumerate().map(group).collect()
    }
}
