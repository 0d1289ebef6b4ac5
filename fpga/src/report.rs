//! `report.json`, and the same in words.

use crate::blocks::Block;
use crate::depth::DeepPath;
use crate::timing::{ClockResult, Placed};
use roce_spec::board::{Board, Part, Resources};
use roce_spec::design::Design;
use serde::Serialize;

/// A part of a block is printed if it has a block RAM or this share of the design's LUTs.
const LEAST_SHARE: u32 = 200;
const NAME_COLUMN: usize = 40;

/// The design does not fit, or misses a clock.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unmet(String);

#[derive(Serialize)]
pub struct Report {
    format: u32,
    design: String,
    board: Option<String>,
    part: String,
    seed: u32,
    tools: Vec<String>,
    #[serde(flatten)]
    used: Amounts,
    available: Amounts,
    /// `None` until the design is routed.
    timing_met: Option<bool>,
    clocks: Vec<ClockResult>,
    deepest_paths: Vec<DeepPath>,
    blocks: Vec<BlockRow>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(transparent)]
struct Amounts(#[serde(with = "ResourceFields")] Resources);

#[derive(Serialize)]
#[serde(remote = "Resources")]
struct ResourceFields {
    luts: u32,
    flip_flops: u32,
    block_rams: u32,
    multipliers: u32,
}

#[derive(Serialize)]
struct BlockRow {
    name: String,
    #[serde(flatten)]
    used: Amounts,
}

impl Report {
    pub fn new(design: &Design, board: Option<&Board>, part: &Part, seed: u32, tools: Vec<String>) -> Self {
        Self {
            format: 1,
            design: design.settings().name.clone(),
            board: board.map(|board| board.name.clone()),
            part: part.to_string(),
            seed,
            tools,
            used: Amounts::default(),
            available: Amounts(part.capacity),
            timing_met: None,
            clocks: Vec::new(),
            deepest_paths: Vec::new(),
            blocks: Vec::new(),
        }
    }

    /// Records what Yosys made, and gives the table of blocks.
    pub fn synthesised(&mut self, whole: &Block) -> String {
        self.used = Amounts(whole.used);
        self.add_parts(whole, "");
        let is_large =
            |block: &&BlockRow| block.used.0.block_rams > 0 || block.used.0.luts * LEAST_SHARE >= whole.used.luts;
        let mut lines = vec![String::new(), row("Block", whole.used.named().map(|(name, _)| name))];
        for BlockRow { name, used } in self.blocks.iter().filter(is_large) {
            let label = "  ".repeat(name.matches('.').count()) + name.rsplit('.').next().unwrap_or(name);
            lines.push(row(&label, used.0.named().map(|(_, amount)| amount)));
        }
        lines.push(self.totals("Synthesised") + "\n");
        lines.join("\n")
    }

    fn add_parts(&mut self, block: &Block, prefix: &str) {
        let mut parts: Vec<_> = block.parts.iter().collect();
        parts.sort_by_key(|(_, part)| std::cmp::Reverse(part.used.luts));
        for (name, part) in parts {
            self.blocks.push(BlockRow { name: format!("{prefix}{name}"), used: Amounts(part.used) });
            self.add_parts(part, &format!("{prefix}{name}."));
        }
    }

    /// Records the deepest paths, and gives their table.
    pub fn with_depths(&mut self, paths: Vec<DeepPath>) -> String {
        self.deepest_paths = paths;
        let mut lines = vec![format!("{:>4}{:>14}{:>13}  Deepest paths", "LUTs", "carry chains", "carry cells")];
        for DeepPath { from, to, depth } in &self.deepest_paths {
            lines.push(format!("{:>4}{:>14}{:>13}  {from} to {to}", depth.luts, depth.carry_chains, depth.carry_cells));
        }
        lines.join("\n")
    }

    /// Records what nextpnr made, and gives the totals, the clocks, and the paths that limit them most.
    pub fn placed(&mut self, Placed { used, clocks }: Placed) -> String {
        (self.used, self.timing_met) = (Amounts(used), Some(clocks.iter().all(ClockResult::is_met)));
        self.clocks = clocks;
        let mut lines = vec![String::new(), self.totals("Placed"), String::new(), row("Clock", ["needs", "reaches"])];
        for clock in &self.clocks {
            let [needs, reaches] = [clock.required_mhz, clock.achieved_mhz].map(|mhz| format!("{mhz:.2} MHz"));
            lines.push(row(&clock.name, [needs, reaches, if clock.is_met() { "met" } else { "MISSED" }.into()]));
        }
        let margin = |clock: &ClockResult| clock.achieved_mhz / clock.required_mhz;
        let least = self.clocks.iter().map(margin).fold(f64::INFINITY, f64::min);
        for clock in self.clocks.iter().filter(|clock| !clock.is_met() || margin(clock) == least) {
            let (name, path) = (&clock.name, &clock.critical_path);
            lines.push(format!(
                "\nCritical path of {name}: {:.2} ns, of which {:.2} ns is routing",
                path.total_ns, path.routing_ns
            ));
            lines.extend(path.steps.iter().map(|step| format!("{:8.2} ns  {}", step.at_ns, step.signal)));
        }
        lines.join("\n")
    }

    fn amounts(&self) -> [(&'static str, u32, u32); 4] {
        let (used, available) = (self.used.0.named(), self.available.0.named());
        std::array::from_fn(|kind| (used[kind].0, used[kind].1, available[kind].1))
    }

    fn totals(&self, label: &str) -> String {
        let shares = self.amounts().map(|(_, used, available)| match available {
            0 => "-".into(),
            _ => format!("{:.1}%", 100.0 * f64::from(used) / f64::from(available)),
        });
        format!(
            "{}\n{}",
            row(label, self.amounts().map(|(_, used, _)| used)),
            row(&format!("  of the {}", self.part), shares)
        )
    }

    pub fn check_fit(&self) -> Result<(), Unmet> {
        let short = self.amounts().into_iter().filter(|(_, used, available)| used > available);
        let short: Vec<_> = short.map(|(name, used, available)| format!("{used} {name} of {available}")).collect();
        if short.is_empty() {
            return Ok(());
        }
        let help = "use a larger part, a smaller `buffer` or tables, fewer `priorities`, or leave features out";
        Err(Unmet(format!(
            "the design does not fit the {}: it needs {}\n  help: {help}",
            self.part,
            short.join(" and ")
        )))
    }

    pub fn check_timing(&self) -> Result<(), Unmet> {
        let missed: Vec<_> =
            self.clocks.iter().filter(|clock| !clock.is_met()).map(|clock| clock.name.as_str()).collect();
        if missed.is_empty() {
            return Ok(());
        }
        let result = if self.board.is_some() { ", so there is no bitstream" } else { "" };
        let help = "try another --seed, or make the design smaller where the critical path lies";
        Err(Unmet(format!("timing is missed on {}{result}\n  help: {help}", missed.join(" and "))))
    }
}

fn row<const N: usize>(label: &str, cells: [impl ToString; N]) -> String {
    cells.iter().fold(format!("{label:<NAME_COLUMN$}"), |line, cell| format!("{line}{:>13}", cell.to_string()))
}
