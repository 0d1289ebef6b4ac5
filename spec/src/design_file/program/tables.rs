//! `[table.NAME]`: its conditions, keys and actions, and the kind of memory that it gets.

use super::draft::{Draft, DraftAction};
use super::lexer::Lexer;
use super::scope::Scope;
use super::{Result, conditions, entries, size_log2};
use crate::design_file::format::{MatchActionTable, MatchKind};
use crate::program::{
    EntryBits, Hash, Lookup, MAX_EXACT_ENTRIES, MAX_TERNARY_ENTRIES, Node, PrefixMemory, Table, Variable,
};
use crate::source::{List, Map, Spanned};

const MAX_KEY_BITS: u32 = EntryBits::BITS;
const MAX_ACTIONS: usize = 256;

pub fn draft<'a>(name: &'a str, table: &'a Spanned<MatchActionTable>, scope: &mut Scope<'a>) -> Result<Draft<'a>> {
    check_shape(table)?;
    let origin = &table.origin;
    if scope.registers.iter().any(|register| register.name == name) {
        return Err(origin.key_error(format!("a register has the name `{name}`"), "choose another"));
    }
    if name.split("_runs_").skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        return Err(origin.key_error("the Verilog gives names of this form to a table's actions", "choose another"));
    }
    let (mut conditions, mut before) = (Vec::new(), Vec::new());
    for text in table.when.iter().flat_map(|list| &list.items) {
        conditions.extend(conditions::read(text, &mut before, scope)?);
    }
    let keys = table.keys.as_ref().map_or(Ok(Vec::new()), |list| keys(list, scope))?;
    let kind = table.r#match.as_ref().map_or(MatchKind::Exact, |kind| kind.value);
    let mut hashes = Vec::new();
    let actions = match &table.r#do {
        Some(steps) => vec![DraftAction::read("action", steps, &mut hashes, scope)?],
        None => actions(table.actions.as_ref().ok_or_else(|| origin.missing("actions"))?, &mut hashes, scope)?,
    };
    let first_hash = scope.program.hashes.len();
    scope.program.hashes.extend(hashes.into_iter().map(|hash| Hash { name: format!("{name}_hash"), ..hash }));
    scope.table += 1;
    before.extend((first_hash..scope.program.hashes.len()).map(Node::Hash));
    Ok(Draft { name, table, conditions, keys, kind, actions, learning: None, before, arrays: Vec::new() })
}

/// A table has either `keys` and what goes with them, or `do`.
fn check_shape(table: &Spanned<MatchActionTable>) -> Result<()> {
    let with_keys = [
        table.keys.as_ref().map(|it| &it.origin),
        table.r#match.as_ref().map(|it| &it.origin),
        table.size.as_ref().map(|it| &it.origin),
        table.memory.as_ref().map(|it| &it.origin),
        table.actions.as_ref().map(|it| &it.origin),
        table.default.as_ref().map(|it| &it.origin),
        table.entries.as_ref().map(|it| &it.origin),
    ];
    let help = "give a table either `keys` and `actions`, or steps for every frame under `do`";
    match (&table.r#do, with_keys.into_iter().flatten().next()) {
        (Some(_), Some(extra)) => Err(extra.key_error("a table with `do` has no use for this", help)),
        (None, _) if table.keys.is_none() => Err(table.origin.key_error("the table has no `keys` and no `do`", help)),
        _ => Ok(()),
    }
}

fn keys<'a>(list: &'a List<String>, scope: &mut Scope<'a>) -> Result<Vec<Variable>> {
    let (mut keys, mut bits) = (Vec::new(), 0);
    for item in &list.items {
        let mut lexer = Lexer::of(item);
        let key = scope.field(&mut lexer)?;
        lexer.end("ipv4.dst")?;
        if keys.contains(&key) {
            return Err(item.origin.error("this key is listed twice", "remove one"));
        }
        keys.push(key);
        bits += scope.program.bits(key);
    }
    match bits {
        0 => Err(list.origin.error("the list is empty", "name a field, or use `do` for a table without keys")),
        1..=MAX_KEY_BITS => Ok(keys),
        _ => {
            let reason = format!("the keys are too wide: {bits} bits, and a table matches {MAX_KEY_BITS}");
            Err(list.origin.error(reason, "match some in an earlier table that sets metadata, and use that as a key"))
        }
    }
}

fn actions<'a>(
    table: &'a Map<List<String>>,
    hashes: &mut Vec<Hash>,
    scope: &mut Scope<'a>,
) -> Result<Vec<DraftAction<'a>>> {
    let mut actions: Vec<DraftAction> = Vec::new();
    if !(1..=MAX_ACTIONS).contains(&table.entries.len()) {
        let help = "write each as in `actions.deny = [\"drop\"]`, and give those that are alike a parameter";
        return Err(table.origin.key_error(format!("a table has 1 to {MAX_ACTIONS} actions"), help));
    }
    for (signature, steps) in &table.entries {
        let action = DraftAction::read(signature, steps, hashes, scope)?;
        if actions.iter().any(|known| known.name == action.name) {
            return Err(steps
                .origin
                .key_error(format!("the table has two actions called `{}`", action.name), "rename one"));
        }
        actions.push(action);
    }
    Ok(actions)
}

pub fn finish(draft: &Draft, scope: &Scope) -> Result<Table> {
    let actions: Vec<_> = draft.actions.iter().map(DraftAction::finish).collect();
    let mut table = Table::new(&scope.program, draft.name, &draft.keys, Lookup::Always, actions);
    table.conditions.clone_from(&draft.conditions);
    table.learning.clone_from(&draft.learning);
    if draft.keys.is_empty() {
        return Ok(Table { default: Some((0, EntryBits::ZERO)), ..table });
    }
    let signature = entries::Signature::of(draft, scope);
    let default = draft.table.default.as_ref().map(|call| entries::call(Lexer::of(call), &signature, &table, scope));
    table.default = default.transpose()?;
    let listed = draft.table.entries.as_ref().map_or(&[][..], |list| &list.items);
    let entries = entries::read_all(listed, &signature, &table, scope)?;
    table.lookup = lookup(draft, table.key_bits, entries.len())?;
    table.hit = scope.implied(&format!("{}.hit", draft.name));
    entries::fill(&mut table, &entries)?;
    Ok(table)
}

fn lookup(draft: &Draft, key_bits: u32, listed: usize) -> Result<Lookup> {
    let (memory, may_use_ram) = (&draft.table.memory, draft.kind == MatchKind::Prefix && draft.keys.len() == 1);
    match memory.as_ref().map(|memory| (memory.value, &memory.origin)) {
        Some((_, origin)) if draft.kind != MatchKind::Prefix => {
            return Err(origin.key_error("only a prefix table has a choice of memory", "remove the key"));
        }
        Some((PrefixMemory::Ram, origin)) if !may_use_ram => {
            return Err(
                origin.error("a prefix table in RAM has one key", "put the keys together in one metadata field")
            );
        }
        _ => {}
    }
    let is_exact = draft.kind == MatchKind::Exact;
    let most = if is_exact { MAX_EXACT_ENTRIES } else { MAX_TERNARY_ENTRIES };
    let given = draft.table.size.as_ref().map(|size| size_log2(size, 2, most)).transpose()?;
    let size = given.map_or(Lookup::default_size(listed, is_exact), |log2| 1 << log2);
    Ok(match draft.kind {
        MatchKind::Exact => Lookup::of_exact(size, key_bits, draft.learning.is_some()),
        _ if may_use_ram => Lookup::of_prefixes(size, memory.as_ref().map_or(PrefixMemory::Auto, |it| it.value)),
        kind => Lookup::Ternary { index_bits: size.ilog2(), of_prefixes: kind == MatchKind::Prefix },
    })
}
