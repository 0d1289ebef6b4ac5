//! Writes the keys of a design that the program has filled as a TOML file, with comments.

use super::format::DesignFile;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// A list of more characters than this gets a line for each item.
const LONGEST_LIST: usize = 80;

/// By the dotted key or table that they stand above. Those of the empty key head the file.
#[derive(Default)]
pub struct Comments(BTreeMap<String, Vec<String>>);

impl Comments {
    pub fn add(&mut self, key: &str, line: impl AsRef<str>) {
        self.0.entry(key.into()).or_default().push(line.as_ref().replace(char::is_control, " "));
    }

    fn above(&self, key: &str) -> String {
        self.0.get(key).into_iter().flatten().map(|line| format!("# {line}\n")).collect()
    }
}

pub fn commented_text(keys: &DesignFile, comments: &Comments) -> String {
    let mut text = comments.above("");
    if let Ok(Value::Object(top)) = serde_json::to_value(keys) {
        write_table(&mut text, "", &top, comments);
    }
    text
}

/// A struct's deferred keys have their numbers in quotes.
fn scalar(value: &Value) -> String {
    value
        .as_str()
        .filter(|text| text.parse::<serde_json::Number>().is_ok())
        .map_or_else(|| value.to_string(), String::from)
}

fn write_table(text: &mut String, path: &str, table: &Map<String, Value>, comments: &Comments) {
    let mut entries = Vec::from_iter(table.iter().filter(|(_, value)| !value.is_null()));
    entries.sort_by_key(|&(key, value)| (value.is_object(), key != "format", key == "port", key.parse::<u64>().ok()));
    let has_values = entries.first().is_some_and(|(_, value)| !value.is_object());
    if !path.is_empty() && (has_values || comments.0.contains_key(path)) {
        *text += &format!("\n{}[{path}]\n", comments.above(path));
    }
    for (key, value) in entries {
        let is_bare = key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let key = if is_bare { key.clone() } else { Value::from(key.as_str()).to_string() };
        let full_key = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        let written = match value {
            Value::Object(inner) => {
                write_table(text, &full_key, inner, comments);
                continue;
            }
            Value::Array(items) if value.to_string().len() > LONGEST_LIST => {
                format!("[\n{}]", String::from_iter(items.iter().map(|item| format!("    {item},\n"))))
            }
            Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(scalar)).join(", ")),
            _ => scalar(value),
        };
        *text += &format!("{}{key} = {written}\n", comments.above(&full_key));
    }
}
