//! The register map in SystemRDL 2.0.
//!
//! Ports can differ in their registers and reset values, which the elements of an array cannot. So each port and queue
//! is an instance of its own, and equal ones share a type.

use super::NOTICE;
use super::map::{Instance, Item, Map};
use roce_spec::registers::{BitField, Kind};
use std::collections::HashMap;

#[derive(Default)]
struct Types {
    definitions: String,
    names: HashMap<String, String>,
    /// How many types have been named after each word.
    counts: HashMap<String, usize>,
}

pub fn of(top: &str, map: &Map) -> String {
    let mut types = Types::default();
    let instances = types.block(&map.copies(), 0, 0);
    format!(
        "// The registers of {top}.\n// {NOTICE}\n\naddrmap {top} {{\n    littleendian;\n    lsb0;\n\n{}{}}};\n",
        indent(&types.definitions),
        indent(&instances)
    )
}

impl Types {
    /// The instances in a block at `base`, which lies within `depth` others.
    fn block(&mut self, copies: &[(&Item, &Instance)], depth: usize, base: u32) -> String {
        // What is repeated outside the ports may be interleaved, so its number goes into its name.
        let inner = |&(item, copy): &(&Item, &Instance)| {
            item.indices
                .first()
                .filter(|index| index.name == "port")
                .and_then(|_| item.blocks(copy).get(depth).cloned())
        };
        let mut text = String::new();
        for group in copies.chunk_by(|one, other| inner(one).is_some() && inner(one) == inner(other)) {
            let (item, copy) = group[0];
            let (kind, name) = match inner(&group[0]) {
                Some(name) => {
                    let body = self.block(group, depth + 1, copy.address);
                    (self.define("regfile", &item.indices[depth].name, &body), name)
                }
                None => {
                    let numbers: String = copy.numbers[depth..].iter().map(|number| format!("_{number}")).collect();
                    (self.define("reg", item.name, &register(item, copy)), format!("{}{numbers}", item.name))
                }
            };
            text += &format!("{kind} {name} @ {:#x};\n", copy.address - base);
        }
        text
    }

    /// The name of the type with this body, which is defined unless it has been.
    fn define(&mut self, keyword: &str, word: &str, body: &str) -> String {
        let Self { definitions, names, counts } = self;
        let name = names.entry(format!("{word} {body}")).or_insert_with(|| {
            let count = counts.entry(word.into()).or_default();
            *count += 1;
            let name = if *count == 1 { format!("{word}_t") } else { format!("{word}_t{count}") };
            *definitions += &format!("{keyword} {name} {{\n{}}};\n\n", indent(body));
            name
        });
        name.clone()
    }
}

fn register(item: &Item, copy: &Instance) -> String {
    let mut text = format!("desc = \"{}\";\n", item.description.replace('`', "").replace('"', "'"));
    if item.kind.is_none() {
        text += "regwidth = 64;\naccesswidth = 32;\n";
    }
    let access = match item.kind {
        Some(Kind::Constant) => "sw = r; hw = na;",
        Some(Kind::Staging) => "sw = rw; hw = rw; we;",
        _ if item.is_writable() => "sw = rw; hw = r;",
        _ => "sw = r; hw = w;",
    };
    for (name, BitField { low, bits }) in fields(item, copy) {
        let reset = copy.reset.map(|reset| format!(" = {:#x}", u64::from(reset) >> low & ((1 << bits) - 1)));
        text += &format!("field {{ {access} }} {name}[{}:{low}]{};\n", low + bits - 1, reset.unwrap_or_default());
    }
    // SystemRDL has no register without a field.
    if copy.mask == 0 {
        text += "field { sw = r; hw = na; } value[0:0] = 0x0;\n";
    }
    text
}

/// The bits that exist: one value, or else the named fields and then each other bit.
fn fields(item: &Item, copy: &Instance) -> Vec<(String, BitField)> {
    let width = copy.bits();
    if item.fields.is_empty() && width > 0 && copy.mask.count_ones() == width {
        return vec![("value".into(), BitField { low: 0, bits: width })];
    }
    let built = item.fields.iter().filter(|(_, field)| field.low < width);
    let named =
        built.map(|&(name, BitField { low, bits })| (name.into(), BitField { low, bits: bits.min(width - low) }));
    let is_unnamed =
        |bit: &u32| item.fields.iter().all(|(_, field)| !(field.low..field.low + field.bits).contains(bit));
    let others = (0..width).filter(|bit| copy.mask >> bit & 1 == 1).filter(is_unnamed);
    named.chain(others.map(|low| (format!("bit{low}"), BitField { low, bits: 1 }))).collect()
}

fn indent(text: &str) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("    {line}\n") }).collect()
}
