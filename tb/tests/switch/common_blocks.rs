//! The common blocks in Verilator, against rust-hdl's simulator where it can run them and against plain Rust.

use crate::support::{Random, pick, seeded};
use rand::Rng;
use roce_hdl::common::{Arbiter, Storage, Xorshift32, fifo, occupancy_counters, transparent_ram};
use roce_tb::verilator::{Dut, Options, lint};
use roce_verilog::prelude::{Block, ToBits, simulate};
use roce_verilog::{Module, emit};
use std::collections::VecDeque;

const CYCLES: u32 = 5000;
/// Marsaglia's own seed.
const SEED: u32 = 2_463_534_242;
/// Widths, and depths or counts.
const FIFOS: [(u32, u32); 5] = [(1, 2), (7, 3), (33, 4), (9, 7), (63, 21)];
const RAMS: [(u32, u32); 4] = [(1, 1), (3, 2), (33, 5), (13, 16)];
const COUNTERS: [(u32, u32); 4] = [(1, 1), (5, 3), (7, 8), (11, 5)];

/// One module holds them all. Each port of each has a pin named after both.
fn all_blocks() -> Module {
    let m = Module::new("common", "Every common block.");
    m.place_block("arbiter", "arbiter", Arbiter::default()).expose("pin_arbiter_");
    m.place_block("random", "random", Xorshift32::new(SEED)).expose("pin_random_");
    for (width, depth) in FIFOS {
        m.place(&format!("fifo{depth}"), &fifo(width, depth)).expose(&format!("pin_fifo{depth}_"));
    }
    for (width, depth) in RAMS {
        m.place(&format!("ram{depth}"), &transparent_ram(width, depth)).expose(&format!("pin_ram{depth}_"));
    }
    for (width, count) in COUNTERS {
        for (kind, storage) in [("counters", Storage::FlipFlops), ("ram_counters", Storage::LutRam)] {
            let name = format!("{kind}{count}");
            m.place(&name, &occupancy_counters(width, count as usize, storage, None)).expose(&format!("pin_{name}_"));
        }
    }
    m
}

/// One of the blocks, running.
struct Part {
    dut: Dut,
    name: String,
    random: Random,
}

impl Part {
    fn new(name: impl Into<String>) -> Self {
        let dut =
            Dut::build(&emit(&all_blocks()).unwrap(), Options::default()).unwrap_or_else(|error| panic!("{error}"));
        let mut part = Self { dut, name: name.into(), random: seeded(1) };
        part.tick(true);
        part
    }

    fn set<T: Into<u64> + Copy>(&mut self, port: &str, value: T) -> T {
        self.dut.set(self.dut.pin(&format!("pin_{}_{port}", self.name)).unwrap(), value.into());
        value
    }

    fn set_below(&mut self, port: &str, limit: impl Into<u64>) -> u64 {
        let value = self.random.random_range(0..limit.into());
        self.set(port, value)
    }

    fn set_by_chance(&mut self, port: &str, chance: f64) -> bool {
        let value = self.random.random_bool(chance);
        self.set(port, value)
    }

    fn get(&mut self, port: &str) -> u64 {
        self.dut.eval();
        self.dut.get(self.dut.pin(&format!("pin_{}_{port}", self.name)).unwrap())
    }

    fn tick(&mut self, reset: bool) -> bool {
        self.dut.set(self.dut.pin("rst").unwrap(), reset.into());
        self.dut.tick();
        reset
    }

    /// Gives whether it was a reset, which it seldom is.
    fn tick_or_reset(&mut self) -> bool {
        let reset = self.random.random_ratio(1, 300);
        self.tick(reset)
    }
}

fn settle(block: &mut impl Block) {
    assert!(simulate(block, 100), "the block does not settle");
}

#[test]
fn the_common_blocks_pass_lint() {
    lint(&emit(&all_blocks()).unwrap()).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn the_arbiter_is_the_same_in_rust_hdl_and_grants_one_request() {
    let (mut part, mut block) = (Part::new("arbiter"), Arbiter::default());
    for cycle in 0..CYCLES {
        let mut sparse = |port, ands| {
            let mask = (0..ands).fold(0xff, |mask, _| mask & part.random.random::<u8>());
            u64::from(part.set(port, mask))
        };
        let (requests, strict) = (sparse("requests", 1 + cycle % 2), sparse("strict", 1 + cycle / 100 % 8));
        (block.requests.next, block.strict.next) = (requests.into(), strict.into());
        block.exhausted.next = sparse("exhausted", 3).into();
        block.next_round.next = sparse("next_round", 2).into();
        block.take.next = part.set_by_chance("take", if requests == 0 { 0.0 } else { 0.7 });
        block.clk.next = false.into();
        settle(&mut block);
        let grant = part.get("grant");
        assert_eq!(grant, block.grant.val().to_u64(), "cycle {cycle}");
        assert!(grant & !requests == 0 && grant.count_ones() == u32::from(requests != 0));
        assert!((requests & strict).checked_ilog2().is_none_or(|highest| grant == 1 << highest));
        block.rst.next = part.tick_or_reset();
        for level in [false, true] {
            block.clk.next = level.into();
            settle(&mut block);
        }
    }
}

#[test]
fn the_arbiter_goes_round_any_set_of_requests() {
    let mut part = Part::new("arbiter");
    part.set("take", true);
    for requests in 1..=u8::MAX {
        part.set("requests", requests);
        let granted = (0..requests.count_ones()).fold(0, |granted, _| {
            let grant = part.get("grant");
            part.tick(false);
            granted | grant
        });
        assert_eq!(granted, u64::from(requests));
    }
}

#[test]
fn xorshift_is_the_same_in_rust_hdl_and_is_marsaglias() {
    let (mut part, mut block) = (Part::new("random"), Xorshift32::new(SEED));
    part.set("step", true);
    part.tick(false);
    assert_eq!(part.get("value"), 723_471_715);
    block.rst.next = part.tick(true);
    for cycle in 0..CYCLES {
        for level in [false, true] {
            block.clk.next = level.into();
            settle(&mut block);
        }
        assert_eq!(block.value.val(), (part.get("value") as u32).to_bits::<32>(), "cycle {cycle}");
        block.step.next = part.set_by_chance("step", 0.7);
        block.rst.next = part.tick_or_reset();
    }
}

#[test]
fn a_fifo_holds_its_depth_and_one_more_and_shows_a_word_two_cycles_after_its_push() {
    for (width, depth) in FIFOS {
        let (mut part, mut words) = (Part::new(format!("fifo{depth}")), VecDeque::new());
        let (mut chances, mut fullest) = ([0.0; 2], 0);
        for cycle in 0..CYCLES {
            if cycle % 50 == 0 {
                chances = [0; 2].map(|_| pick(&mut part.random, &[0.1, 0.5, 1.0]));
            }
            let front = words.front().filter(|&&(pushed, _)| pushed + 2 <= cycle).map(|&(_, word)| word);
            let shown = (part.get("valid") == 1).then(|| part.get("data"));
            assert_eq!((shown, part.get("level")), (front, words.len() as u64), "depth {depth}, cycle {cycle}");
            fullest = fullest.max(words.len() as u32);
            let (word, has_room) = (part.set_below("push_data", 1u64 << width), words.len() as u32 <= depth);
            if part.set_by_chance("push", if has_room { chances[0] } else { 0.0 }) {
                words.push_back((cycle, word));
            }
            if part.set_by_chance("pop", if front.is_some() { chances[1] } else { 0.0 }) {
                words.pop_front();
            }
            if part.tick_or_reset() {
                words.clear();
            }
        }
        assert_eq!(fullest, depth + 1);
    }
}

#[test]
fn a_transparent_ram_reads_what_was_last_written_even_in_the_same_cycle() {
    for (width, depth) in RAMS {
        let (mut part, mut words) = (Part::new(format!("ram{depth}")), vec![None; depth as usize]);
        for cycle in 0..CYCLES {
            let [to, from] = ["write_address", "read_address"].map(|port| part.set_below(port, depth) as usize);
            let word = part.set_below("write_data", 1u64 << width);
            if part.set_by_chance("write_enable", 0.5) {
                words[to] = Some(word);
            }
            part.tick(false);
            assert!(words[from].is_none_or(|word| word == part.get("read_data")), "depth {depth}, cycle {cycle}");
        }
        assert!(!words.contains(&None));
    }
}

#[test]
fn occupancy_counters_add_and_take_in_the_same_cycle() {
    for (kind, (width, count)) in
        ["counters", "ram_counters"].into_iter().flat_map(|kind| COUNTERS.map(|size| (kind, size)))
    {
        let (mut part, mut sums) = (Part::new(format!("{kind}{count}")), vec![0; count as usize]);
        let (modulus, mut adding) = (1u64 << width, None);
        for cycle in 0..CYCLES {
            let [upcoming, named, polled] = ["upcoming", "named", "polled"].map(|port| {
                let index = part.random.random_bool(0.7).then(|| part.random.random_range(0..count as usize));
                part.set(port, index.map_or(0u64, |index| 1 << index));
                index
            });
            if kind == "ram_counters" {
                part.set("named_number", named.unwrap_or(0) as u64);
            }
            let [add, take] = ["add_amount", "take_amount"].map(|port| part.set_below(port, modulus));
            let all = sums.iter().rev().fold(0, |all, sum| all << width | sum);
            assert_eq!(part.get("sums"), all, "{count} sums, cycle {cycle}");
            assert_eq!(part.get("polled_sum"), polled.map_or(0, |index| sums[index]), "{kind}, cycle {cycle}");
            assert!(adding.is_none_or(|index: usize| sums[index] == part.get("before_add")), "cycle {cycle}");
            let [adds, takes] = ["add", "take"].map(|port| part.set_by_chance(port, 0.6));
            let taking = named.filter(|_| takes);
            for (index, change) in [(adding.filter(|_| adds), add), (taking, modulus - take)] {
                index.into_iter().for_each(|index| sums[index] = (sums[index] + change) % modulus);
            }
            adding = upcoming;
            if part.tick_or_reset() {
                (sums, adding) = (vec![0; count as usize], None);
            }
        }
    }
}
