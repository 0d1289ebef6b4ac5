//! A P4 table's memory and entries. A range takes a ternary entry for each of the prefixes that make it up.

use super::names::short_names;
use crate::program::{
    Action, Entry, EntryBits, Lookup, MAX_EXACT_ENTRIES, MAX_TERNARY_ENTRIES, Named, PrefixMemory, Program, Table,
    Variable, prefixes_of_range,
};
use roce_dataflow::ones;
use roce_p4::{Error, MatchKind, Pattern, Span};
use std::collections::HashSet;

/// The table, with actions that have no steps yet.
pub(super) fn table(
    declared: &roce_p4::Table,
    name: &str,
    keys: &[Variable],
    program: &Program,
) -> Result<Table, Error> {
    let mut table = Table::new(program, name, keys, Lookup::Always, actions(declared));
    if table.key_bits.max(table.data_bits()) > EntryBits::BITS {
        let message = format!("the keys, or an action's parameters, come to more than {} bits", EntryBits::BITS);
        return Err(declared.at.error(message, "split the table in two"));
    }
    let (action, arguments) = &declared.default;
    table.default = Some((*action, table.actions[*action].pack(arguments)));
    if keys.is_empty() {
        return Ok(table);
    }
    let (places, entries): (Vec<Span>, Vec<Entry>) = entries(declared, &table)?.into_iter().unzip();
    let prefix_key = declared.keys.iter().position(|key| key.kind == MatchKind::Lpm);
    table.lookup = lookup(declared, prefix_key.is_some(), table.key_bits, entries.len())?;
    table.prefix_key = prefix_key.unwrap_or_default();
    let collides = |entry: usize| {
        places[entry].error("this entry collides: others take all its places", "raise the table's `size`")
    };
    table.fill(entries).map_err(collides)?;
    Ok(table)
}

fn actions(declared: &roce_p4::Table) -> Vec<Action> {
    let names = short_names(&Vec::from_iter(declared.actions.iter().map(|action| action.name.as_str())), &[]);
    let action = |(action, name): (&roce_p4::Action, String)| {
        let names = short_names(&Vec::from_iter(action.parameters.iter().map(|(name, _)| name.as_str())), &[]);
        let parameters = names.into_iter().zip(&action.parameters).map(|(name, &(_, bits))| Named { name, bits });
        Action { name, parameters: parameters.collect(), steps: Vec::new() }
    };
    declared.actions.iter().zip(names).map(action).collect()
}

/// A table has at least its `size`, and room for the entries that it starts with.
fn lookup(declared: &roce_p4::Table, has_prefix: bool, key_bits: u32, entries: usize) -> Result<Lookup, Error> {
    let is_exact = !has_prefix && !declared.has_priorities();
    let most = if is_exact { MAX_EXACT_ENTRIES } else { MAX_TERNARY_ENTRIES };
    let wanted = match declared.size {
        _ if declared.has_constant_entries => 0,
        Some(size) => size,
        None => Lookup::default_size(entries, is_exact).into(),
    };
    if wanted.max(entries as u64) > most.into() {
        let message = format!("a table with such keys holds up to {most} entries");
        return Err(declared.at.error(message, "give it a smaller `size`, or fewer entries"));
    }
    let needed = if is_exact { 2 * entries } else { entries };
    let size = (wanted as u32).max(needed as u32).next_power_of_two().clamp(2, most);
    Ok(match declared.keys.len() {
        _ if is_exact => Lookup::of_exact(size, key_bits, false),
        1 if !declared.has_priorities() => Lookup::of_prefixes(size, PrefixMemory::Auto),
        _ => Lookup::Ternary { index_bits: size.ilog2(), of_prefixes: !declared.has_priorities() },
    })
}

/// In the order in which they win, each with where it is written.
fn entries(declared: &roce_p4::Table, table: &Table) -> Result<Vec<(Span, Entry)>, Error> {
    let (mut ranked, mut all, mut seen) = (Vec::from_iter(&declared.entries), Vec::new(), HashSet::new());
    ranked.sort_by_key(|entry| entry.rank);
    let has_masks = declared.keys.iter().any(|key| key.kind != MatchKind::Exact);
    for roce_p4::Entry { at, patterns, action, arguments, .. } in ranked {
        let (mut own, mut low) =
            (vec![Entry { action: *action, data: table.actions[*action].pack(arguments), ..Entry::default() }], 0);
        for (&pattern, key) in patterns.iter().zip(&declared.keys) {
            let choices = values_and_masks(pattern, key.bits);
            if has_masks && all.len() + own.len() * choices.len() > MAX_TERNARY_ENTRIES as usize {
                let help = "use fewer entries, or ranges that start and end at powers of two";
                return Err(at.error(format!("the table grows past {MAX_TERNARY_ENTRIES} entries here"), help));
            }
            own = own.iter().flat_map(|entry| entry.expand(low, key.bits, &choices, has_masks)).collect();
            low += key.bits;
        }
        if !declared.has_priorities() && !seen.insert((own[0].key, own[0].mask)) {
            return Err(at.error("an earlier entry has the same key", "keep one of them"));
        }
        all.extend(own.into_iter().map(|entry| (*at, entry)));
    }
    Ok(all)
}

fn values_and_masks(pattern: Pattern, bits: u32) -> Vec<(u128, u128)> {
    match pattern {
        Pattern::Masked { value, mask } => vec![(value, mask)],
        Pattern::Range { low, high } if low <= high => prefixes_of_range(low, high, bits),
        Pattern::Range { low, high } => {
            [prefixes_of_range(low, ones(bits), bits), prefixes_of_range(0, high, bits)].concat()
        }
    }
}
