//! Gives the keys of a schema the meanings that the manual's tables give them.

use crate::support::in_repository;
use serde_json::Value;
use std::collections::BTreeMap;

type Meanings = BTreeMap<String, String>;

pub fn describe(schema: &mut Value) {
    let docs = in_repository("docs");
    let mut pages: Vec<_> = docs.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    let pages: Vec<String> = pages.iter().map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let paragraphs = pages.iter().flat_map(|page| page.split("\n\n"));
    describe_from(schema, &paragraphs.filter(|text| text.starts_with("| Key")).map(meanings).collect::<Vec<_>>());
}

fn meanings(table: &str) -> Meanings {
    let has_defaults = table.lines().next().is_some_and(|heads| heads.contains("| Default |"));
    let mut meanings = Meanings::new();
    for row in table.lines().skip(2) {
        let cells: Vec<&str> = row.trim_matches('|').split(" | ").map(str::trim).collect();
        let mut text = cells[cells.len() - 1].trim_start_matches("| ").to_owned();
        if has_defaults && cells.len() == 3 {
            text += &if cells[1] == "needed" { " (needed)".into() } else { format!(" (default: {})", cells[1]) };
        }
        meanings.extend(cells[0].split('`').skip(1).step_by(2).map(|key| (key.to_owned(), text.clone())));
    }
    meanings
}

/// A key can be in several tables, so it is looked up in those that are mostly of its neighbours.
fn describe_from(schema: &mut Value, tables: &[Meanings]) {
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        let shared = |table: &&Meanings| table.keys().filter(|key| properties.contains_key(*key)).count();
        let mut fitting: Vec<&Meanings> = tables.iter().filter(|table| 2 * shared(table) > table.len()).collect();
        fitting.sort_by_key(|table| std::cmp::Reverse(shared(table)));
        for (key, property) in properties {
            if let Some(text) = fitting.iter().find_map(|table| table.get(key)) {
                property["description"] = text.as_str().into();
            }
        }
    }
    match schema {
        Value::Object(entries) => entries.values_mut().for_each(|inner| describe_from(inner, tables)),
        Value::Array(items) => items.iter_mut().for_each(|inner| describe_from(inner, tables)),
        _ => {}
    }
}
