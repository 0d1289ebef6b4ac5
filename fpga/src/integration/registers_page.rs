//! `registers.md`: the registers, counters and tables that one design has.

use super::map::{Instance, Item, Map};
use super::{NOTICE, markdown_table, tables};
use crate::grouping::group_by;
use roce_spec::design::Design;
use roce_spec::program::{Action, FIRST_ARRAY_NUMBER, Lookup, Table};
use roce_spec::registers::{ADDRESS_BITS, BitField};

pub fn of(top: &str, design: &Design, map: &Map) -> String {
    let (counters, registers): (Vec<&Item>, Vec<&Item>) = map.items.iter().partition(|item| item.kind.is_none());
    let register = |item: &Item| {
        let access = if item.is_writable() { "read, write" } else { "read" };
        let bits = by_copy(item, |copy| copy.bits().to_string());
        let reset = by_copy(item, |copy| copy.reset.map_or(String::new(), |value| format!("{value:#x}")));
        [address(item), format!("`{}`", item.name), access.into(), bits, reset, item.description.into()]
    };
    let counter = |item: &Item| [address(item), format!("`{}`", item.name), item.description.into()];
    let registers = markdown_table(
        ["Address", "Name", "Access", "Bits", "After reset", "Meaning"],
        registers.into_iter().map(register),
    );
    let counters = markdown_table(["Address", "Name", "Counts"], counters.into_iter().map(counter));
    format!(
        "# Registers of `{top}`\n\n{NOTICE}\n\n\
         The bus is AXI4-Lite with 32-bit data and {ADDRESS_BITS}-bit addresses. An address with nothing at it, a write \
         to what cannot be written, and a write without all four strobes get SLVERR and change nothing. Bits that a \
         register lacks read as 0. There are {} ports with {} queues each, numbered from 0.\n\n\
         ## Registers\n\n{registers}\n\
         ## Counters\n\n\
         Each has 64 bits. Read the low half first: that latches the high half, which is at the next address.\n\n\
         {counters}\n{}",
        design.ports(),
        design.geometry().priorities,
        tables_section(design),
    )
}

fn address(item: &Item) -> String {
    let formula = format!("`{}`", item.formula(str::to_owned));
    let count = |place: usize| item.copies.iter().map(|copy| copy.numbers[place] + 1).max().unwrap_or(0);
    if item.copies.len() == (0..item.indices.len()).map(count).product::<usize>() {
        return formula;
    }
    format!("{formula}, only for {}", places(item, &item.copies.iter().collect::<Vec<_>>()))
}

/// One value if all copies agree, or else the commonest and where it is otherwise.
fn by_copy(item: &Item, value: impl Fn(&Instance) -> String) -> String {
    let mut groups = group_by(&item.copies, value);
    groups.sort_by_key(|(_, copies)| std::cmp::Reverse(copies.len()));
    let others = groups.iter().skip(1).map(|(text, copies)| format!("; {text} for {}", places(item, copies)));
    groups[0].0.clone() + &others.collect::<String>()
}

/// Names `copies`, by their innermost index alone where that says it all.
fn places(item: &Item, copies: &[&Instance]) -> String {
    let innermost = |copy: &Instance| item.blocks(copy).pop().unwrap_or_default();
    let mut names: Vec<String> =
        group_by(copies.iter().copied(), innermost).into_iter().map(|(name, _)| name).collect();
    if item.copies.iter().filter(|copy| names.contains(&innermost(copy))).count() != copies.len() {
        names = copies.iter().map(|copy| item.blocks(copy).join(".")).collect();
    }
    names.join(", ")
}

fn tables_section(design: &Design) -> String {
    let program = design.program();
    let table = |(number, table): (usize, &Table)| {
        let action = |(number, action): (usize, &Action)| match &tables::parameters(action)[..] {
            [] => format!("{number} `{}`", action.name),
            parameters => format!("{number} `{}` ({})", action.name, parts(parameters)),
        };
        let actions: Vec<String> = table.actions.iter().enumerate().map(action).collect();
        let keys = parts(&tables::keys(design, table));
        [number.to_string(), format!("`{}`", table.name), shape(table), keys, actions.join("; ")]
    };
    let arrays = (FIRST_ARRAY_NUMBER..).zip(&program.arrays).map(|(number, array)| {
        let shape = format!("array, {} numbers of {} bits", 1 << array.index_bits, array.bits);
        [number.to_string(), format!("`{}`", array.name), shape, String::new(), String::new()]
    });
    let rows = program.keyed_tables().map(table).chain(arrays);
    format!(
        "## Tables\n\n\
         To write an entry, fill `table_entry`, `table_key_N`, `table_mask_N` and `table_data_N`, and then write \
         `table_command`. To read one, write `table_command` and then read them. In a direct table the key is the \
         index. In a ternary table the lowest index that matches wins. In a hashed table a key has one index in each \
         way, which the C header works out. A table of ranges is kept in order by the C driver and by `ctl`.\n\n{}",
        markdown_table(["Number", "Name", "Shape", "Key bits", "Actions, and their data bits"], rows)
    )
}

fn shape(table: &Table) -> String {
    match table.lookup {
        Lookup::Hashed { ways, .. } => format!("hashed, {ways} ways of {} entries", table.depth()),
        Lookup::Ternary { of_prefixes: true, .. } => format!("ternary, {} entries, longest first", table.depth()),
        Lookup::Ternary { .. } => format!("ternary, {} entries", table.depth()),
        Lookup::Ranges { .. } => format!("{} ranges, for {} prefixes", table.depth(), table.size()),
        _ => format!("direct, {} entries", table.depth()),
    }
}

fn parts(parts: &[(String, BitField)]) -> String {
    let part = |(name, field): &(String, BitField)| format!("`{name}` {}:{}", field.low + field.bits - 1, field.low);
    parts.iter().map(part).collect::<Vec<_>>().join(", ")
}
