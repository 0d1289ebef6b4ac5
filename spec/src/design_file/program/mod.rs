//! The part of a design file in which users write their own headers, registers and tables, lowered to a
//! [`Program`](crate::program::Program).
//!
//! Each table becomes a group of nodes: the hashes that it uses, itself, and the registers that it operates on. Its
//! actions reach those, and the learning of other tables, through metadata that the file does not name.

mod bounds;
mod conditions;
mod deparser;
mod draft;
mod egress;
mod entries;
mod entry_text;
mod headers;
mod learning;
mod lexer;
mod order;
mod registers;
mod scope;
mod steps;
mod tables;
#[cfg(test)]
mod tests;
mod values;

pub use entry_text::EntryText;

use super::format::{HeaderTable, MatchActionTable, RegisterTable};
use crate::headers::Field;
use crate::int::SOURCE_METADATA;
use crate::program::{UserProgram, Variable};
use crate::settings::Settings;
use crate::source::values::Integer;
use crate::source::{InputError, Map, Origin, Spanned};
use scope::Scope;

type Result<T> = std::result::Result<T, InputError>;

const MAX_NAME_LENGTH: usize = 32;

/// The sections of a design file that declare its program.
pub(super) struct Declarations {
    pub headers: Map<HeaderTable>,
    pub metadata: Map<Integer<1, 128>>,
    pub registers: Map<RegisterTable>,
    pub tables: Map<MatchActionTable>,
}

/// Adds the declared headers and program to `settings`.
pub(super) fn compile(declared: &Declarations, settings: &mut Settings) -> Result<()> {
    let mut scope = Scope::new(settings);
    if settings.int.is_some() {
        let source = scope.hidden(SOURCE_METADATA, 1);
        scope.names.push(("int.source".into(), source));
    }
    let user_headers = headers::read(named(&declared.headers)?, &mut scope)?;
    let keyed = declared.tables.entries.iter().map(|(name, table)| (name.as_str(), table.keys.is_some()));
    scope.tables = keyed.collect();
    for (name, bits) in named(&declared.metadata)? {
        let variable = scope.hidden(name, bits.0 as u32);
        scope.names.push((format!("meta.{name}"), variable));
    }
    for (name, table) in named(&declared.registers)? {
        registers::declare(name, table, &mut scope)?;
    }
    let drafts = named(&declared.tables)?.iter().map(|(name, table)| tables::draft(name, table, &mut scope));
    let mut drafts = drafts.collect::<Result<Vec<_>>>()?;
    registers::lower(&mut drafts, &mut scope)?;
    registers::add_random(&mut scope);
    learning::lower(&mut drafts, &mut scope)?;
    for draft in &drafts {
        let table = tables::finish(draft, &scope)?;
        scope.program.tables.push(table);
    }
    egress::split(&order::groups(&drafts, &scope)?, &drafts, &user_headers, &mut scope)?;
    let own_field = |(name, variable)| match variable {
        Variable::Header(field @ (Field::User { .. } | Field::UserValid(_))) => Some((name, field)),
        _ => None,
    };
    let fields = scope.names.into_iter().filter_map(own_field).collect();
    settings.user = UserProgram { program: scope.program, fields, events: scope.events, ..UserProgram::default() };
    settings.parser.user_headers = user_headers;
    Ok(())
}

/// The entries of a table whose keys must all be names.
fn named<T>(table: &Map<T>) -> Result<&[(String, Spanned<T>)]> {
    table.entries.iter().try_for_each(|(name, value)| check_name(name, &value.origin))?;
    Ok(&table.entries)
}

/// Names reach Verilog and the names of its files, where case may not count.
fn check_name(name: &str, origin: &Origin) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(is_plain) && name.len() <= MAX_NAME_LENGTH
    {
        return Ok(());
    }
    let help = format!("use up to {MAX_NAME_LENGTH} lower-case letters, digits and `_`, starting with a letter");
    Err(origin.key_error(format!("`{name}` cannot be a name"), help))
}

/// A `size`, as its logarithm.
fn size_log2(&Spanned { value: size, ref origin }: &Spanned<u64>, least: u32, most: u32) -> Result<u32> {
    if size.is_power_of_two() && (least.into()..=most.into()).contains(&size) {
        return Ok(size.ilog2());
    }
    Err(origin.error(format!("a size of {size} cannot be built"), format!("use a power of two from {least} to {most}")))
}
