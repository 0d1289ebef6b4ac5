//! One design's registers and counters in the one shape that every file of the kit is written from.

use roce_spec::design::Design;
use roce_spec::registers::{BitField, Kind, Placed, Target};
use serde::Serialize;

pub struct Map {
    /// In order of their first address.
    pub items: Vec<Item>,
}

/// A register or a counter, with every copy of it that the design has.
pub struct Item {
    pub name: &'static str,
    pub description: &'static str,
    /// `None` is a counter: 64 bits, of which the low half is read first.
    pub kind: Option<Kind>,
    pub fields: &'static [(&'static str, BitField)],
    /// The address for index 0.
    pub base: u32,
    /// What it is repeated for, the outermost first.
    pub indices: Vec<Index>,
    pub copies: Vec<Instance>,
}

pub struct Index {
    pub name: String,
    pub stride: u32,
}

pub struct Instance {
    pub address: u32,
    /// A number for each of the item's indices.
    pub numbers: Vec<usize>,
    pub mask: u64,
    /// A status has none: it shows the state of the moment.
    pub reset: Option<u32>,
}

/// `registers.json`.
#[derive(Serialize)]
pub struct Listing {
    format: u32,
    registers: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    name: String,
    address: u32,
    bits: u32,
    writable: bool,
    reset: Option<u32>,
}

impl Map {
    pub fn new(design: &Design) -> Self {
        let mut map = Self { items: Vec::new() };
        for (address, target) in design.registers().targets() {
            match target {
                Target::Register(Placed { register, port, queue, mask, reset, .. }) => {
                    let scope = format!("{:?}", register.scope()).to_lowercase();
                    let item = Item {
                        kind: Some(register.kind()),
                        fields: register.fields(),
                        ..Item::new(register.name(), register.description(), &scope, |p, q| register.address(p, q))
                    };
                    let reset = (register.kind() != Kind::Status).then_some(reset & mask);
                    map.add(item, [port, queue], Instance { address, numbers: Vec::new(), mask: mask.into(), reset });
                }
                Target::CounterLow { counter, port, queue } => {
                    let item = Item::new(counter.name(), counter.description(), "queue", |p, q| counter.address(p, q));
                    let copy = Instance { address, numbers: Vec::new(), mask: u64::MAX, reset: None };
                    map.add(item, [port, queue], copy);
                }
                Target::CounterHigh => {}
            }
        }
        map
    }

    fn add(&mut self, item: Item, [port, inner]: [usize; 2], copy: Instance) {
        let numbers = item.indices.iter().map(|index| if index.name == "port" { port } else { inner }).collect();
        let place = self.items.iter().position(|known| known.base == item.base).unwrap_or_else(|| {
            self.items.push(item);
            self.items.len() - 1
        });
        self.items[place].copies.push(Instance { numbers, ..copy });
    }

    /// Every copy of every item, in order of address.
    pub fn copies(&self) -> Vec<(&Item, &Instance)> {
        let mut all: Vec<_> = self.items.iter().flat_map(|item| item.copies.iter().map(move |it| (item, it))).collect();
        all.sort_by_key(|(_, copy)| copy.address);
        all
    }

    pub fn listing(&self) -> Listing {
        let listed = |(item, copy): (&Item, &Instance)| Listed {
            name: [item.blocks(copy), vec![item.name.into()]].concat().join("."),
            address: copy.address,
            bits: copy.bits(),
            writable: item.is_writable(),
            reset: copy.reset,
        };
        Listing { format: 1, registers: self.copies().into_iter().map(listed).collect() }
    }
}

impl Item {
    /// A counter with no copies. `address` takes a port and a number within it, which is that of an `inner`.
    fn new(name: &'static str, description: &'static str, inner: &str, address: impl Fn(usize, usize) -> u32) -> Self {
        let base = address(0, 0);
        let indices = [("port", address(1, 0) - base), (inner, address(0, 1) - base)];
        let indices = indices.into_iter().filter(|&(_, stride)| stride > 0);
        let indices = indices.map(|(name, stride)| Index { name: name.into(), stride }).collect();
        Self { name, description, kind: None, fields: &[], base, indices, copies: Vec::new() }
    }

    pub fn is_writable(&self) -> bool {
        !matches!(self.kind, None | Some(Kind::Constant | Kind::Status))
    }

    /// The blocks that a copy is in, such as `port1` and `queue3`.
    pub fn blocks(&self, copy: &Instance) -> Vec<String> {
        self.indices.iter().zip(&copy.numbers).map(|(index, number)| format!("{}{number}", index.name)).collect()
    }

    /// The address as a sum, in which `spell` writes each index's name.
    pub fn formula(&self, spell: impl Fn(&str) -> String) -> String {
        let terms = self.indices.iter().map(|index| format!(" + {:#x} * {}", index.stride, spell(&index.name)));
        format!("{:#07x}{}", self.base, terms.collect::<String>())
    }
}

impl Instance {
    /// Up to the highest bit that exists.
    pub fn bits(&self) -> u32 {
        u64::BITS - self.mask.leading_zeros()
    }
}
