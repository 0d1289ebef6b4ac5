//! What each ECP5 cell does. A cell or a mode that has no model here fails the test.

use super::Levels;
use super::block_ram::BlockRam;
use roce_fpga::{Cell, Net, Netlist};

pub struct Logic {
    pub inputs: Vec<Net>,
    pub outputs: Vec<Net>,
    function: Function,
}

enum Function {
    Lut(u64),
    /// Each half's table, and whether it ignores the carry into its sum.
    Carry([(u64, bool); 2]),
    Product,
    /// The read port of the LUT RAM with this number among the clocked cells.
    Read(usize),
}

pub enum Clocked {
    FlipFlop {
        d: Net,
        q: Net,
        enable: (Net, bool),
        reset: (Net, bool),
        reset_to: bool,
        value: bool,
    },
    /// The nets are four of data, four of address and the enable.
    LutRam {
        write: Vec<Net>,
        words: u64,
    },
    BlockRam(Box<BlockRam>),
}

/// The nets on these ports. An open input is low.
pub fn nets(cell: &Cell, ports: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Net> {
    let of = |port: &str| cell.inputs.get(port).or(cell.outputs.get(port)).cloned().unwrap_or(vec![0]);
    ports.into_iter().flat_map(|port| of(port.as_ref())).collect()
}

pub fn numbered(cell: &Cell, stem: &str, count: usize) -> Vec<Net> {
    nets(cell, (0..count).map(|bit| format!("{stem}{bit}")))
}

pub fn text<'a>(cell: &'a Cell, parameter: &str, default: &'a str) -> &'a str {
    cell.parameters.get(parameter).map_or(default, |value| value.trim())
}

pub fn number(cell: &Cell, parameter: &str) -> u64 {
    text(cell, parameter, "0").bytes().fold(0, |value, digit| value << 1 | u64::from(digit == b'1'))
}

pub fn read(netlist: &Netlist) -> (Vec<Logic>, Vec<Clocked>) {
    let (mut logic, mut clocked) = (Vec::new(), Vec::new());
    let on_the_clock = |cell: &Cell, port: &str| {
        assert_eq!(cell.inputs[port], netlist.ports["clk"], "{}", cell.name);
        assert_eq!(text(cell, &format!("{port}MUX"), port), port, "{}", cell.name);
    };
    for cell in &netlist.cells {
        let mut add = |inputs, outputs: Vec<Net>, function| {
            assert!(outputs.iter().all(|&net| net > 1), "{} drives a constant", cell.name);
            logic.push(Logic { inputs, outputs, function });
        };
        match cell.kind.as_str() {
            "LUT4" => add(nets(cell, ["A", "B", "C", "D"]), nets(cell, ["Z"]), Function::Lut(number(cell, "INIT"))),
            "CCU2C" => {
                let half = |half| {
                    (number(cell, &format!("INIT{half}")), text(cell, &format!("INJECT1_{half}"), "YES") == "YES")
                };
                let inputs = nets(cell, ["A0", "B0", "C0", "D0", "A1", "B1", "C1", "D1", "CIN"]);
                add(inputs, nets(cell, ["S0", "S1", "COUT"]), Function::Carry([0, 1].map(half)));
            }
            "MULT18X18D" => {
                assert!(cell.parameters.is_empty() && nets(cell, ["SIGNEDA", "SIGNEDB"]) == [0, 0], "{}", cell.name);
                add(
                    [numbered(cell, "A", 18), numbered(cell, "B", 18)].concat(),
                    numbered(cell, "P", 36),
                    Function::Product,
                );
            }
            "TRELLIS_DPR16X4" => {
                on_the_clock(cell, "WCK");
                assert_eq!(text(cell, "WREMUX", "WRE"), "WRE");
                add(nets(cell, ["RAD"]), nets(cell, ["DO"]), Function::Read(clocked.len()));
                clocked
                    .push(Clocked::LutRam { write: nets(cell, ["DI", "WAD", "WRE"]), words: number(cell, "INITVAL") });
            }
            "TRELLIS_FF" => {
                on_the_clock(cell, "CLK");
                clocked.push(flip_flop(cell));
            }
            "DP16KD" => {
                ["CLKA", "CLKB"]
                    .into_iter()
                    .filter(|port| cell.inputs[*port][0] > 1)
                    .for_each(|port| on_the_clock(cell, port));
                clocked.push(Clocked::BlockRam(Box::new(BlockRam::new(cell))));
            }
            "$scopeinfo" => {}
            kind => panic!("there is no model of {kind}"),
        }
    }
    (logic, clocked)
}

fn flip_flop(cell: &Cell) -> Clocked {
    assert_eq!([text(cell, "SRMODE", "LSR_OVER_CE"), text(cell, "LSRMODE", "LSR")], ["LSR_OVER_CE", "LSR"]);
    // A net, and its level when active.
    let control = |port: &str, default| match text(cell, &format!("{port}MUX"), default) {
        "1" => (1, true),
        "INV" => (nets(cell, [port])[0], false),
        mode if mode == port => (nets(cell, [port])[0], true),
        mode => panic!("there is no model of {port}MUX = {mode}"),
    };
    let reset_to = text(cell, "REGSET", "RESET") == "SET";
    let [d, q] = ["DI", "Q"].map(|port| nets(cell, [port])[0]);
    Clocked::FlipFlop { d, q, enable: control("CE", "1"), reset: control("LSR", "LSR"), reset_to, value: reset_to }
}

impl Logic {
    pub fn settle(&self, levels: &mut Levels, clocked: &[Clocked]) {
        let input = levels.get(&self.inputs);
        let output = match self.function {
            Function::Lut(table) => table >> input,
            Function::Carry(halves) => {
                let (mut sums, mut carry) = (0, input >> 8);
                for (half, (table, injects)) in halves.into_iter().enumerate() {
                    let index = input >> (4 * half) & 15;
                    let (passes, open) = (table >> index & 1, u64::from(!injects));
                    sums |= (passes ^ carry & open) << half;
                    carry = if passes == 1 { carry } else { table >> (index & 3) & open };
                }
                sums | carry << 2
            }
            Function::Product => (input & 0x3_ffff) * (input >> 18),
            Function::Read(ram) => match clocked[ram] {
                Clocked::LutRam { words, .. } => words >> (4 * input),
                _ => unreachable!(),
            },
        };
        levels.set(&self.outputs, output);
    }
}

impl Clocked {
    pub fn take_edge(&mut self, levels: &Levels) {
        let is_active = |(net, level): (Net, bool)| levels.0[net] == level;
        match self {
            Self::FlipFlop { reset, reset_to, value, .. } if is_active(*reset) => *value = *reset_to,
            Self::FlipFlop { d, enable, value, .. } if is_active(*enable) => *value = levels.0[*d],
            Self::LutRam { write, words } if levels.0[write[8]] => {
                let low = 4 * levels.get(&write[4..8]);
                *words = *words & !(15 << low) | levels.get(&write[..4]) << low;
            }
            Self::BlockRam(ram) => ram.take_edge(levels),
            _ => {}
        }
    }

    pub fn show(&self, levels: &mut Levels) {
        match self {
            Self::FlipFlop { q, value, .. } => levels.0[*q] = *value,
            Self::LutRam { .. } => {}
            Self::BlockRam(ram) => ram.show(levels),
        }
    }
}
