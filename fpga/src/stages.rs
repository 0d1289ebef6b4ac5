//! The stages of a design's pipeline in words, with the memory that each of their tables takes.

use roce_spec::program::{EPOCH_BITS, Lookup, Node, Placed, Program, Table, Variable};

/// A flowlet holds this much of the time of its last frame, beside a valid bit and its port.
const FLOWLET_TIME_BITS: u32 = 32;

#[derive(Clone, Copy, Default)]
struct Memory {
    ram_bits: u64,
    flip_flops: u64,
}

impl Memory {
    fn ram(words: u64, bits: u32) -> Self {
        Self { ram_bits: words * u64::from(bits), flip_flops: 0 }
    }

    fn text(self) -> String {
        let parts = [(self.ram_bits, "RAM"), (self.flip_flops, "flip-flops")].into_iter().filter(|&(bits, _)| bits > 0);
        let parts: Vec<_> = parts.map(|(bits, kind)| format!("{bits} bits in {kind}")).collect();
        if parts.is_empty() { "no memory".into() } else { parts.join(" and ") }
    }
}

pub fn of(program: &Program) -> String {
    let width =
        program.order.iter().chain(program.egress_order()).map(|&node| program.name(node).len()).max().unwrap_or(0);
    let mut lines = list("Stage", &program.stages(), width, program);
    lines.extend(list("Egress stage", &program.egress_stages(), width, program));
    if let Some(egress) = &program.egress {
        let (deparser, bits) =
            (&egress.deparser, program.bridged().into_iter().map(|it| program.bits(it)).sum::<u32>());
        let written: u32 = deparser.patches.iter().map(|patch| patch.bytes).sum();
        let (inserted, removed) = (deparser.most_inserted(), deparser.most_removed());
        lines.push(format!("Deparser: writes up to {written} bytes, inserts {inserted} and removes {removed}"));
        lines.push(format!("Stored with each frame for egress: {bits} bits"));
    }
    lines.join("\n")
}

fn list(title: &str, stages: &[Vec<Placed>], width: usize, program: &Program) -> Vec<String> {
    let mut lines = Vec::new();
    for (number, stage) in stages.iter().enumerate().filter(|(_, nodes)| !nodes.is_empty()) {
        let (computes, others): (Vec<&Placed>, Vec<_>) =
            stage.iter().partition(|it| matches!(it.node, Node::Compute(_)));
        let (mut total, mut rows) = (Memory::default(), Vec::new());
        for &Placed { node, .. } in others {
            let (kind, memory) = describe(program, node);
            total.ram_bits += memory.ram_bits;
            total.flip_flops += memory.flip_flops;
            rows.push(format!("  {:<width$}  {kind:<33}  {}", program.name(node), memory.text()));
        }
        rows.extend(
            computes.first().map(|it| format!("  {:<width$}  {} operations", program.name(it.node), computes.len())),
        );
        lines.push(format!("{title} {number}: {}", total.text()));
        lines.extend(rows);
    }
    lines
}

fn describe(program: &Program, node: Node) -> (String, Memory) {
    match node {
        Node::Table(index) => describe_table(&program.tables[index]),
        Node::Array(index) => {
            let (size, bits) = (1 << program.arrays[index].index_bits, program.arrays[index].bits);
            (format!("register, {size} x {bits} bits"), Memory::ram(size, bits))
        }
        Node::Hash(_) => ("hash".into(), Memory::default()),
        Node::Compute(_) => ("operation".into(), Memory::default()),
        Node::Balancer => {
            let flowlets = program.balancer.as_ref().map_or(0, |balancer| 1 << balancer.flowlet_index_bits);
            let bits = 1 + FLOWLET_TIME_BITS + program.bits(Variable::EgressPort);
            (format!("{flowlets} flowlets"), Memory::ram(flowlets, bits))
        }
    }
}

fn describe_table(table: &Table) -> (String, Memory) {
    let (entries, places) = (table.size(), table.ways() as u64 * u64::from(table.depth()));
    let mut match_bits = 1 + table.stored_key_bits() + table.mask_bits();
    if table.learning.is_some() {
        // Learning looks in a copy of its own, and both hold a flag and an age.
        match_bits = 2 * (match_bits + 1 + EPOCH_BITS);
    }
    let in_ram = Memory::ram(places, match_bits + table.action_bits() + table.data_bits());
    let (kind, memory) = match table.lookup {
        Lookup::Always => return ("no keys".into(), Memory::default()),
        Lookup::Direct => ("exact, direct", in_ram),
        Lookup::Hashed { .. } => ("exact, hashed", in_ram),
        // The search has its own copy of the starts.
        Lookup::Ranges { .. } => {
            ("prefix", Memory { ram_bits: in_ram.ram_bits + places * u64::from(1 + table.key_bits), flip_flops: 0 })
        }
        Lookup::Ternary { .. } if table.is_scanned => ("prefix", in_ram),
        Lookup::Ternary { of_prefixes, .. } => {
            (if of_prefixes { "prefix" } else { "ternary" }, Memory { ram_bits: 0, flip_flops: in_ram.ram_bits })
        }
    };
    (format!("{kind}, {entries} entries"), memory)
}
