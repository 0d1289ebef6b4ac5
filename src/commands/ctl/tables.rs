//! `ctl table`: the entries of any table, in the words of a design file.

use super::columns::Columns;
use super::find_name;
use super::settings::show_followers;
use crate::failure::Failure;
use roce_driver::settings::change_table;
use roce_driver::{Driver, DriverError};
use roce_spec::design::Design;
use roce_spec::design_file::EntryText;
use roce_spec::program::{Action, Lookup, Table};
use roce_spec::source::InputError;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the tables, with their keys and actions
    List,
    /// Show a table's entries
    Show { table: String },
    /// Add entries, or replace those with the same keys
    Add {
        table: String,
        /// As in a design file: "02:00:00:00:00:01 => forward(2)"
        #[arg(required = true, value_name = "ENTRY")]
        entries: Vec<String>,
    },
    /// Remove an entry
    Remove {
        table: String,
        /// What stands before the entry's =>
        key: String,
    },
}

pub fn run(command: &Command, driver: &mut Driver) -> Result<String, Failure> {
    let design = driver.design();
    match command {
        Command::List => Ok(list(design)),
        Command::Show { table } => {
            let (number, table, text) = find(design, table)?;
            let mut entries = driver.entries(number)?;
            if !table.has_masks() {
                entries.sort_by_key(|entry| entry.key);
            }
            let lines = entries.iter().map(|entry| text.show(entry) + if entry.learned { "  # learned" } else { "" });
            let default = table.default.map(|(action, data)| format!("# default: {}", text.show_call(action, data)));
            Ok(lines.chain(default).collect::<Vec<_>>().join("\n"))
        }
        Command::Add { table, entries } => {
            let (number, _, text) = find(design, table)?;
            let read = entries.iter().map(|entry| text.read(without_remark(entry))).collect::<Result<Vec<_>, _>>()?;
            let keys = Vec::from_iter(read.iter().flatten().map(|entry| (entry.key, Some(*entry))));
            let followers = change_table(number, &keys, driver, |driver| {
                read.into_iter().enumerate().try_for_each(|(index, parts)| {
                    parts.into_iter().try_for_each(|entry| driver.insert(number, entry)).map_err(|error| match index {
                        0 => error,
                        _ => DriverError::BadValue(format!(
                            "{error}\n  the entries before \"{}\" were added",
                            entries[index]
                        )),
                    })
                })
            })?;
            show_followers(&followers, driver)
        }
        Command::Remove { table, key } => {
            let (number, _, text) = find(design, table)?;
            let parts = text.read_key(key)?;
            let missing = || {
                InputError::new(key, format!("`{table}` has no such entry"), format!("see `table show {table}`")).into()
            };
            let keys = Vec::from_iter(parts.iter().map(|&(value, _)| (value, None)));
            let followers = change_table(number, &keys, driver, |driver| {
                let found = parts.iter().map(|&(value, mask)| driver.remove(number, value, mask));
                found.collect::<Result<Vec<_>, _>>()?.contains(&true).then_some(()).ok_or_else(missing)
            })?;
            show_followers(&followers, driver)
        }
    }
}

/// A line of `table show` can be given back as it is.
fn without_remark(entry: &str) -> &str {
    entry.split('#').next().unwrap_or_default()
}

fn find<'a>(design: &'a Design, name: &str) -> Result<(usize, &'a Table, EntryText<'a>), Failure> {
    let tables: Vec<_> = design.program().keyed_tables().collect();
    let (number, table) = tables[find_name("table with keys", name, tables.iter().map(|it| it.1.name.as_str()))?];
    Ok((number, table, EntryText::new(design, table)))
}

fn list(design: &Design) -> String {
    let mut columns = Columns::headed(&["Table", "Match", "Size", "Keys", "Actions"]);
    for (_, table) in design.program().keyed_tables() {
        let kind = match table.lookup {
            lookup if lookup.is_of_prefixes() => "prefix",
            Lookup::Ternary { .. } => "ternary",
            _ => "exact",
        };
        let actions: Vec<String> = table.actions.iter().map(signature).collect();
        let keys: Vec<String> = table.keys.iter().map(|&key| design.name_of(key)).collect();
        columns.row([table.name.clone(), kind.into(), table.size().to_string(), keys.join(", "), actions.join(", ")]);
    }
    columns.text()
}

fn signature(action: &Action) -> String {
    let parameters: Vec<&str> = action.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    if parameters.is_empty() { action.name.clone() } else { format!("{}({})", action.name, parameters.join(", ")) }
}
