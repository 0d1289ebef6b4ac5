//! The ECP5's DP16KD: 2,048 bytes of nine bits behind two ports, each 1 to 36 bits wide.

use super::Levels;
use super::cells::{nets, number, numbered, text};
use roce_fpga::{Cell, Net};

const BITS: usize = 2048 * 9;

pub struct BlockRam {
    bits: Vec<bool>,
    ports: [Port; 2],
}

struct Port {
    width: usize,
    /// Clock enable, write enable and reset.
    controls: Vec<Net>,
    address: Vec<Net>,
    data_in: Vec<Net>,
    data_out: Vec<Net>,
    /// Whether a write also reads, and if so whether the new word.
    read_in_write: Option<bool>,
    output: u64,
}

impl BlockRam {
    pub fn new(cell: &Cell) -> Self {
        // A row of the initial contents is 16 words of 18 bits, each in a field of 20.
        let initial = |bit: usize| {
            let row = text(cell, &format!("INITVAL_{:02X}", bit / 288), "").as_bytes();
            row.iter().rev().nth(bit % 288 / 18 * 20 + bit % 18) == Some(&b'1')
        };
        let mut ports = ["A", "B"].map(|side| Port::new(cell, side));
        // At 36 bits, A writes from both sides' inputs, and B reads to both sides' outputs.
        if ports[0].width == 36 {
            ports[0].data_in.extend(numbered(cell, "DIB", 18));
            ports[0].data_out.clear();
        }
        if ports[1].width == 36 {
            ports[0].data_out.clear();
            ports[1].data_out.splice(..0, numbered(cell, "DOA", 18));
        }
        Self { bits: (0..BITS).map(initial).collect(), ports }
    }

    /// A bit that the other port writes in the same cycle reads as neither reliably: here, as the opposite of the new.
    pub fn take_edge(&mut self, levels: &Levels) {
        let writes = [0, 1].map(|side| self.ports[side].writes(levels));
        for (side, port) in self.ports.iter_mut().enumerate() {
            let [enabled, writing, reset] = [0, 1, 2].map(|control| levels.0[port.controls[control]]);
            let written = |side: usize, place| writes[side].iter().find(|(at, _)| *at == place).map(|&(_, bit)| bit);
            let read = |place| {
                let own = written(side, place).filter(|_| port.read_in_write == Some(true));
                own.or(written(1 - side, place).map(|bit| !bit)).unwrap_or(self.bits[place])
            };
            if reset {
                port.output = 0;
            } else if enabled && (!writing || port.read_in_write.is_some()) {
                port.output = port.places(levels).rev().fold(0, |word, place| word << 1 | u64::from(read(place)));
            }
        }
        writes.into_iter().flatten().for_each(|(place, bit)| self.bits[place] = bit);
    }

    pub fn show(&self, levels: &mut Levels) {
        self.ports.iter().for_each(|port| levels.set(&port.data_out, port.output));
    }
}

impl Port {
    fn new(cell: &Cell, side: &str) -> Self {
        assert_eq!(text(cell, &format!("REGMODE_{side}"), "NOREG"), "NOREG");
        let mode = text(cell, &format!("WRITEMODE_{side}"), "NORMAL");
        Self {
            width: number(cell, &format!("DATA_WIDTH_{side}")) as usize,
            controls: nets(cell, ["CE", "WE", "RST"].map(|control| format!("{control}{side}"))),
            address: numbered(cell, &format!("AD{side}"), 14),
            data_in: numbered(cell, &format!("DI{side}"), 18),
            data_out: numbered(cell, &format!("DO{side}"), 18),
            read_in_write: (mode != "NORMAL").then_some(mode == "WRITETHROUGH"),
            output: 0,
        }
    }

    /// Where the bits of the addressed word are. Addresses do not count ninth bits, and narrow ports skip them.
    fn places(&self, levels: &Levels) -> std::ops::Range<usize> {
        let first = levels.get(&self.address) as usize & !(self.width - self.width / 9 - 1);
        first + first / 8..first + first / 8 + self.width
    }

    /// In a word of several bytes, the low address bits enable them.
    fn writes(&self, levels: &Levels) -> Vec<(usize, bool)> {
        if levels.get(&self.controls[..2]) != 0b11 {
            return Vec::new();
        }
        let is_enabled = |bit: usize| self.width < 18 || levels.0[self.address[bit / 9]];
        let enabled = self.places(levels).enumerate().filter(|&(bit, _)| is_enabled(bit));
        enabled.map(|(bit, place)| (place, levels.0[self.data_in[bit]])).collect()
    }
}
