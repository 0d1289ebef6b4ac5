//! What a finished dump holds: its signals, and the words for the values of its state registers.

use super::SCOPE;
use fst_reader::{FstFilter, FstHierarchyEntry, FstReader, FstSignalHandle, FstSignalValue, FstVarType};
use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

pub(super) struct Signal {
    /// From the top module.
    pub path: String,
    pub bits: u32,
    /// The names of its values, if it is a state.
    pub words: BTreeMap<u64, String>,
}

pub(super) fn signals(path: &Path) -> Result<Vec<Signal>, Box<dyn Error>> {
    let mut reader = FstReader::open(BufReader::new(File::open(path)?))?;
    let (mut scopes, mut signals, mut constants) = (Vec::new(), Vec::new(), Vec::new());
    reader.read_hierarchy(|entry| match entry {
        FstHierarchyEntry::Scope { name, .. } => scopes.push(name),
        FstHierarchyEntry::UpScope => drop(scopes.pop()),
        FstHierarchyEntry::Var { tpe, name, length, handle, .. } => {
            let path = format!("{}.{}", scopes.join("."), name.split(' ').next().unwrap_or_default());
            match path.strip_prefix(SCOPE).map(|path| path[1..].to_owned()) {
                Some(path) if tpe == FstVarType::Parameter => constants.push((path, handle.get_index())),
                Some(path) => signals.push(Signal { path, bits: length, words: BTreeMap::new() }),
                None => {}
            }
        }
        _ => {}
    })?;

    let (start, mut values) = (reader.get_header().start_time, BTreeMap::new());
    let handles = constants.iter().map(|&(_, index)| FstSignalHandle::from_index(index)).collect();
    let note = |_, handle: FstSignalHandle, value: FstSignalValue| {
        if let FstSignalValue::String(digits) = value {
            values.extend(u64::from_str_radix(&String::from_utf8_lossy(digits), 2).map(|it| (handle.get_index(), it)));
        }
        Ok::<(), std::convert::Infallible>(())
    };
    reader.read_signals(&FstFilter::new(start, start, handles), note)?;

    // The values of `state_reg` are the constants `STATE_...` beside it.
    let constants: BTreeMap<String, usize> = constants.into_iter().collect();
    for signal in &mut signals {
        let Some((scope, name)) = signal.path.strip_suffix("_reg").and_then(|path| path.rsplit_once('.')) else {
            continue;
        };
        let prefix = format!("{scope}.{}_", name.to_uppercase());
        let own =
            constants.range(prefix.clone()..).map_while(|(path, index)| Some((path.strip_prefix(&prefix)?, index)));
        signal.words = own.filter_map(|(word, index)| Some((*values.get(index)?, word.to_lowercase()))).collect();
    }
    Ok(signals)
}
