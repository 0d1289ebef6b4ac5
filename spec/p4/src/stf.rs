//! The packet tests of p4c, in its Simple Test Framework: entries, packets to send, and packets to expect.

use crate::entries::{Loader, Word, find, lines, pattern, span_of, value};
use crate::error::Result;
use crate::pipeline::{Entry, Key, MatchKind, Pattern, Pipeline, Table};
use crate::sources::Span;
use roce_dataflow::ones;

#[derive(Default)]
pub struct Test {
    pub packets: Vec<Packet>,
    pub expected: Vec<Expected>,
    /// One more than the highest port that the test names.
    pub ports: usize,
}

pub struct Packet {
    pub at: Span,
    pub port: usize,
    pub bytes: Vec<u8>,
}

pub struct Expected {
    pub at: Span,
    pub port: usize,
    /// The first hexadecimal digits of the packet. `None` is any digit. With no digits, the port may send anything.
    pub digits: Vec<Option<u8>>,
    /// The packet has nothing after them.
    pub is_whole: bool,
}

impl Test {
    /// Reads the packets. `file` is the text's number among the sources.
    pub fn read(text: &str, file: usize) -> Result<Self> {
        let mut test = Self::default();
        let port = |word: &Word| value(word.text, 9, word.at).map(|it| it as usize);
        for line in lines(text, file) {
            let at = span_of(&line);
            let named = match (line[0].text.to_lowercase().as_str(), &line[1..]) {
                ("packet", [number, data @ ..]) => {
                    let digits =
                        digits(data, at)?.into_iter().collect::<Option<Vec<_>>>().filter(|it| it.len() % 2 == 0);
                    let digits =
                        digits.ok_or_else(|| at.error("the packet is not whole bytes", "write two digits for each"))?;
                    test.packets.push(Packet {
                        at,
                        port: port(number)?,
                        bytes: digits.chunks(2).map(|it| it[0] << 4 | it[1]).collect(),
                    });
                    std::slice::from_ref(number)
                }
                ("expect", [number, data @ ..]) => {
                    let is_whole = data.last().is_some_and(|last| last.text.ends_with('$'));
                    test.expected.push(Expected { at, port: port(number)?, digits: digits(data, at)?, is_whole });
                    std::slice::from_ref(number)
                }
                ("mc_node_create" | "mirroring_add", [_, ports @ ..]) => ports,
                _ => &[],
            };
            test.ports = named.iter().try_fold(test.ports, |ports, word| Ok(ports.max(port(word)? + 1)))?;
        }
        if test.packets.is_empty() {
            return Span::start_of(file).fail("the test sends no packet", "add a line such as `packet 0 02000000`");
        }
        Ok(test)
    }
}

fn digits(words: &[Word], at: Span) -> Result<Vec<Option<u8>>> {
    let text: String = words.iter().map(|word| word.text).collect();
    let digit = |c: char| match c.to_digit(16) {
        None if c != '*' => at.fail(format!("`{c}` is not a hexadecimal digit"), "write digits, or `*` for any"),
        digit => Ok(digit.map(|digit| digit as u8)),
    };
    text.trim_end_matches('$').chars().map(digit).collect()
}

/// Adds the test's entries to the program. The switch has them all from the start.
pub fn load(pipeline: &mut Pipeline, text: &str, file: usize) -> Result<()> {
    let (mut loader, mut has_sent) = (Loader::new(pipeline), false);
    for line in lines(text, file) {
        let at = span_of(&line);
        match (line[0].text.to_lowercase().as_str(), &line[1..]) {
            ("packet", [_, ..]) => has_sent = true,
            ("expect", [_, ..]) | ("wait", []) => {}
            _ if has_sent => {
                return at.fail("a command after the first packet is not supported", "move it before the packets");
            }
            (command @ ("add" | "setdefault"), [name, rest @ ..]) => {
                let Some(table) = loader.table(name.text, name.at)? else { continue };
                let call = rest.iter().position(|word| word.text.contains('('));
                let call = call.ok_or_else(|| at.error("the command has no action", "end it as in `send(port:1)`"))?;
                let (action, arguments) = action_call(table, &text[rest[call].at.start..at.end], rest[call].at.to(at))?;
                match command {
                    "add" => add(table, &rest[..call], Entry { at, patterns: Vec::new(), action, arguments, rank: 0 })?,
                    _ => table.set_default(action, arguments, at)?,
                }
            }
            _ => loader.command(&line)?,
        }
    }
    loader.finish()
}

/// Reads `send(port:1, mac:2)`.
fn action_call(table: &Table, text: &str, at: Span) -> Result<(usize, Vec<u128>)> {
    let (name, list) = text.split_once('(').unwrap_or_default();
    let action = table.find_action(name, at)?;
    let pairs = list.split(')').next().unwrap_or_default().split(',').filter(|pair| !pair.trim().is_empty());
    let pair = |pair| str::split_once(pair, ':').unwrap_or((pair, ""));
    let given = Vec::from_iter(pairs.map(pair).map(|(name, text)| (name.trim(), Word { text: text.trim(), at })));
    Ok((action, table.named_arguments(action, &given, at)?))
}

/// `words` are a priority, of which the highest wins, and then `KEY:VALUE`s.
fn add(table: &mut Table, words: &[Word], mut entry: Entry) -> Result<()> {
    entry.patterns = vec![Pattern::ANY; table.keys.len()];
    let names = Vec::from_iter(table.keys.iter().map(|key| key.name.replace('[', "$").replace(']', "")));
    for word in words {
        let Some((name, text)) = word.text.split_once(':') else {
            entry.rank = -(value(word.text, 32, word.at)? as i64);
            continue;
        };
        let position = find(names.iter().map(String::as_str), name, &format!("key of `{}`", table.name), word.at)?;
        entry.patterns[position] = key_pattern(&table.keys[position], text, word.at)?;
    }
    table.insert(entry)
}

/// A value, with `*` for any digit or with the length of a prefix.
fn key_pattern(key: &Key, text: &str, at: Span) -> Result<Pattern> {
    if let Some((first, length)) = text.split_once('/').filter(|_| key.kind == MatchKind::Lpm) {
        return pattern(key, first, Some(length), at);
    }
    let digit_bits = if text.starts_with("0b") { 1 } else { 4 };
    let wild = text.chars().fold(0, |wild, digit| wild << digit_bits | if digit == '*' { ones(digit_bits) } else { 0 });
    Ok(Pattern::Masked { value: value(&text.replace('*', "0"), key.bits, at)?, mask: ones(key.bits) & !wild })
}
