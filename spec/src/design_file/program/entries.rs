//! A table's entries, such as `"192.0.2.0/24 => send(1)"`, and their places in its memory.

use super::Result;
use super::bounds::Bounds;
use super::draft::{Draft, DraftAction};
use super::lexer::Lexer;
use super::scope::Scope;
use super::values::Value;
use crate::design_file::format::MatchKind;
use crate::program::{Entry, EntryBits, MAX_TERNARY_ENTRIES, Table, prefixes_of_range};
use crate::source::{Origin, Spanned, suggest};
use roce_dataflow::{ones, prefix_mask};
use std::collections::HashMap;

const FORM: &str = "192.0.2.1, 80 => send(1)";

/// One key of an entry as written.
enum Pattern {
    Any,
    Exact(Value),
    /// A value, and a prefix length or a mask.
    Part(Value, Value),
    /// The first and the last.
    Range(Value, Value),
}

/// What a table's entries can hold.
pub struct Signature<'a> {
    pub name: &'a str,
    pub kind: MatchKind,
    pub keys: Vec<Bounds>,
    /// By action.
    pub parameters: Vec<Vec<Bounds>>,
}

/// Each entry with where it is written.
pub fn read_all<'a>(
    listed: &'a [Spanned<String>],
    signature: &Signature,
    table: &Table,
    scope: &Scope,
) -> Result<Vec<(Entry, &'a Origin)>> {
    let (mut all, mut seen) = (Vec::new(), HashMap::new());
    for text @ Spanned { origin, .. } in listed {
        let (entries, before) = (read(Lexer::of(text), signature, table, scope)?, all.len());
        let mut earlier = &text.value;
        // Of two ranges that overlap, the first wins.
        for entry in entries {
            match seen.insert((entry.key, entry.mask), &text.value) {
                Some(same) => earlier = same,
                None => all.push((entry, origin)),
            }
        }
        if all.len() == before {
            return Err(origin.error(format!("the entry \"{earlier}\" has the same key"), "keep one of them"));
        }
        if signature.kind == MatchKind::Ternary && all.len() > MAX_TERNARY_ENTRIES as usize {
            break;
        }
    }
    Ok(all)
}

pub fn fill(table: &mut Table, entries: &[(Entry, &Origin)]) -> Result<()> {
    let size = table.size();
    if let Some((_, origin)) = entries.get(size) {
        let reason = format!("there are {} entries, and the table holds {size}", entries.len());
        return Err(origin.error(reason, "raise its `size`"));
    }
    table.fill(entries.iter().map(|&(entry, _)| entry).collect()).map_err(|number| {
        let reason = "this entry collides: others take all the places that its key hashes to";
        entries[number].1.error(reason, format!("raise the table's `size` from {size}"))
    })
}

impl<'a> Signature<'a> {
    pub fn of(draft: &Draft<'a>, scope: &Scope) -> Self {
        let parameters = |action: &DraftAction| action.parameters.iter().map(|&(_, bounds)| bounds).collect();
        let keys = draft.keys.iter().map(|&key| scope.bounds(key)).collect();
        Self { name: draft.name, kind: draft.kind, keys, parameters: draft.actions.iter().map(parameters).collect() }
    }
}

/// A range takes an entry for each prefix in it.
pub fn read(mut lexer: Lexer, signature: &Signature, table: &Table, scope: &Scope) -> Result<Vec<Entry>> {
    let (patterns, origin) = (lexer.list("=>", FORM, |lexer| Pattern::read(lexer, scope))?, lexer.origin);
    check_count(signature.name, "key", signature.keys.len(), patterns.len(), origin)?;
    let (action, data) = call(lexer, signature, table, scope)?;
    let (mut entries, mut offset) = (vec![Entry { action, data, ..Entry::default() }], 0);
    for (number, (pattern, &bounds)) in patterns.iter().zip(&signature.keys).enumerate() {
        if matches!(pattern, Pattern::Range(..)) && signature.kind != MatchKind::Ternary {
            return Err(origin.error("only a ternary table takes a range", "give it `match = \"ternary\"`"));
        }
        let parts = pattern.values_and_masks(bounds, origin)?;
        check_mask(parts[0].1, bounds.bits, signature.kind, number == table.prefix_key, origin)?;
        if entries.len() * parts.len() > MAX_TERNARY_ENTRIES as usize {
            let reason = format!("these ranges take more than {MAX_TERNARY_ENTRIES} entries");
            return Err(origin.error(reason, "match each in a table of its own, which sets metadata"));
        }
        let has_masks = signature.kind != MatchKind::Exact;
        entries = entries.iter().flat_map(|entry| entry.expand(offset, bounds.bits, &parts, has_masks)).collect();
        offset += bounds.bits;
    }
    Ok(entries)
}

fn check_mask(mask: u128, bits: u32, kind: MatchKind, may_be_prefix: bool, origin: &Origin) -> Result<()> {
    let is_prefix = mask == prefix_mask(mask.count_ones(), bits);
    let (reason, help) = match kind {
        _ if mask == ones(bits) => return Ok(()),
        MatchKind::Exact => ("an exact table takes whole values only", "give it `match = \"prefix\"` or `\"ternary\"`"),
        MatchKind::Prefix if !may_be_prefix => {
            ("only the last key can be a prefix", "reorder the keys, or match \"ternary\"")
        }
        MatchKind::Prefix if !is_prefix => ("the mask is not a prefix", "give the table `match = \"ternary\"`"),
        _ => return Ok(()),
    };
    Err(origin.error(reason, help))
}

impl Pattern {
    fn read(lexer: &mut Lexer, scope: &Scope) -> Result<Self> {
        if lexer.take("any") {
            return Ok(Self::Any);
        }
        let value = Value::read(lexer, scope)?;
        if lexer.take("..") {
            return Ok(Self::Range(value, Value::read(lexer, scope)?));
        }
        Ok(if lexer.take("/") { Self::Part(value, Value::read(lexer, scope)?) } else { Self::Exact(value) })
    }

    fn values_and_masks(&self, bounds: Bounds, origin: &Origin) -> Result<Vec<(u128, u128)>> {
        let bits = bounds.bits;
        let (value, mask) = match self {
            Self::Any => (0, 0),
            Self::Range(first, last) if first.number > last.number => {
                return Err(origin.error("the range is empty", "write its lower end first"));
            }
            Self::Range(first, last) => {
                return Ok(prefixes_of_range(first.fit(bounds, origin)?, last.fit(bounds, origin)?, bits));
            }
            Self::Exact(value) => (value.fit(bounds, origin)?, ones(bits)),
            Self::Part(_, length) if length.is_decimal() && length.number > u128::from(bits) => {
                let reason = format!("a key of {bits} bits has no prefix of {}", length.number);
                return Err(origin.error(reason, "write a shorter prefix, or a mask in hexadecimal"));
            }
            Self::Part(value, length) if length.is_decimal() => {
                (value.fit(bounds, origin)?, prefix_mask(length.number as u32, bits))
            }
            Self::Part(value, mask) => (value.fit(bounds, origin)?, mask.fit(Bounds::bits(bits), origin)?),
        };
        if value & !mask != 0 {
            return Err(
                origin.error("the value has bits set outside its prefix or mask", "clear them, or match more bits")
            );
        }
        Ok(vec![(value, mask)])
    }
}

/// Reads `send(1)` to its end, and gives the action's number and data.
pub fn call(mut lexer: Lexer, signature: &Signature, table: &Table, scope: &Scope) -> Result<(usize, EntryBits)> {
    let (origin, form) = (lexer.origin, "send(1)");
    let name = lexer.word("an action", form)?;
    let names: Vec<&str> = table.actions.iter().map(|action| action.name.as_str()).collect();
    let action = find_among(name, &names, signature.name, origin)?;
    let values = lexer.arguments(form, |lexer| Value::read(lexer, scope))?;
    lexer.end(form)?;
    let parameters = &signature.parameters[action];
    check_count(name, "parameter", parameters.len(), values.len(), origin)?;
    let arguments = values.iter().zip(parameters).map(|(value, &bounds)| value.fit(bounds, origin));
    Ok((action, table.actions[action].pack(&arguments.collect::<Result<Vec<_>>>()?)))
}

pub fn find_action(name: &str, draft: &Draft, origin: &Origin) -> Result<usize> {
    let names: Vec<&str> = draft.actions.iter().map(|action| action.name).collect();
    find_among(name, &names, draft.name, origin)
}

fn find_among(name: &str, names: &[&str], table: &str, origin: &Origin) -> Result<usize> {
    let unknown = || origin.error(format!("`{table}` has no action `{name}`"), suggest(name, names));
    names.iter().position(|known| *known == name).ok_or_else(unknown)
}

pub fn check_count(owner: &str, noun: &str, wanted: usize, given: usize, origin: &Origin) -> Result<()> {
    if wanted == given {
        return Ok(());
    }
    let reason = format!("`{owner}` has {wanted} {noun}{}, not {given}", if wanted == 1 { "" } else { "s" });
    Err(origin.error(reason, format!("give one value for each {noun}, with commas between them")))
}
