//! The config file: `KEY value` pairs. It remembers which keys were used, so that the others can be listed.

use crate::scenario::file::Result;
use crate::scenario::words::{Text, Word};
use std::cell::Cell;

/// Keys that change nothing here, each with the value at which it changes nothing in ns-3 either.
const IDLE_AT: [(&str, f64); 8] = [
    ("ACK_HIGH_PRIO", 0.0),
    ("ENABLE_IRN", 0.0),
    ("ENABLE_TRACE", 0.0),
    ("GLOBAL_T", 1.0),
    ("L2_ACK_INTERVAL", 1.0),
    ("L2_BACK_TO_ZERO", 0.0),
    ("LB_MODE", 0.0),
    ("VAR_WIN", 0.0),
];

pub(super) struct Config<'a> {
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    /// In capitals.
    key: String,
    place: Word<'a>,
    values: Vec<Word<'a>>,
    used: Cell<bool>,
}

impl<'a> Config<'a> {
    /// A later key wins, within a text and between them.
    pub fn parse(texts: &'a [Text]) -> Result<Self> {
        let mut entries: Vec<Entry> = Vec::new();
        for text in texts {
            let mut open: Option<Entry> = None;
            for (column, word) in text.lines().flat_map(|line| line.into_iter().enumerate()) {
                match &mut open {
                    Some(entry) if entry.takes(word, column) => entry.values.push(word),
                    None if word.is_numeric() => {
                        let reason = format!("{:?} is not a key", word.text);
                        return Err(word.error(reason, "name a config file, whose lines are like `CC_MODE 1`"));
                    }
                    _ => {
                        let key = word.text.trim_end_matches(':').to_uppercase();
                        entries.extend(open.replace(Entry {
                            key,
                            place: word,
                            values: Vec::new(),
                            used: false.into(),
                        }));
                    }
                }
            }
            entries.extend(open);
        }
        Ok(Self { entries })
    }

    /// A key's own word, and its values.
    pub fn values(&self, key: &str) -> Option<(Word<'a>, &[Word<'a>])> {
        let entries = self.entries.iter().filter(|entry| entry.key == key);
        let last = entries.fold(None, |_, entry| Some(entry).inspect(|entry| entry.used.set(true)))?;
        Some((last.place, &last.values))
    }

    /// Reads the one value of `key`, if the key is there.
    pub fn get<T>(&self, key: &str, read: impl FnOnce(Word<'a>, &str) -> Result<T>) -> Result<Option<T>> {
        match self.values(key) {
            None => Ok(None),
            Some((_, &[value])) => read(value, key).map(Some),
            Some((place, values)) => {
                Err(place.error(format!("{key} has {} values", values.len()), format!("write one value after {key}")))
            }
        }
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.get(key, |word, key| Ok(word.integer(key, 0..=1_u8)? == 1))
    }

    /// A map from link rates, such as `KMIN_MAP 2 25000000000 100 100000000000 400`, with the key's own word.
    pub fn map<T>(&self, key: &str, read: impl Fn(Word<'a>) -> Result<T>) -> Result<Option<RateMap<'a, T>>> {
        let Some((place, values)) = self.values(key) else { return Ok(None) };
        let count = values.first().map(|count| count.integer(key, 0..=1000_usize)).transpose()?;
        if count.is_none_or(|count| values.len() != 1 + 2 * count) {
            let cure = "write the number of pairs, and then each pair's rate in bit/s and its value";
            return Err(place.error(format!("{key} does not have the pairs that it counts"), cure));
        }
        let pairs = values[1..].chunks(2).map(|pair| Ok((pair[0].rate(key, 0..=u64::MAX)?, read(pair[1])?)));
        Ok(Some(RateMap { place, pairs: pairs.collect::<Result<_>>()? }))
    }

    /// The keys that nothing has asked for, in the order of the file.
    pub fn unused(&self) -> Vec<&str> {
        let mut keys = Vec::new();
        for entry in self.entries.iter().filter(|entry| !entry.used.get()) {
            let value = entry.values.first().and_then(|word| word.text.parse().ok());
            let idle = value.is_some_and(|value| IDLE_AT.contains(&(&entry.key, value)));
            if !idle && !keys.contains(&entry.key.as_str()) {
                keys.push(entry.key.as_str());
            }
        }
        keys
    }
}

impl Entry<'_> {
    /// Whether `word`, at `column` of its line, is one more value and not the next key.
    fn takes(&self, word: Word, column: usize) -> bool {
        let like_key =
            word.text.contains('_') && word.text.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        word.is_numeric() || !like_key && (column > 0 || self.values.is_empty())
    }
}

pub(super) struct RateMap<'a, T> {
    pub place: Word<'a>,
    pairs: Vec<(u64, T)>,
}

impl<T: Copy> RateMap<'_, T> {
    pub fn at(&self, rate_bps: u64) -> Result<T> {
        self.pairs.iter().rfind(|(rate, _)| *rate == rate_bps).map(|&(_, value)| value).ok_or_else(|| {
            let reason = format!("{} has no pair for the links of {} Gb/s", self.place.text, rate_bps as f64 / 1e9);
            self.place.error(reason, format!("add one that begins with {rate_bps}, and raise the count"))
        })
    }
}
