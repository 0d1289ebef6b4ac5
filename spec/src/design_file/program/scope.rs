//! The names that a program can use, and the program as it grows.

use super::Result;
use super::bounds::Bounds;
use super::lexer::Lexer;
use crate::headers::Field;
use crate::program::{Program, Variable, unique};
use crate::settings::Settings;
use crate::source::Origin;

/// The variables that are in no header.
const INTRINSICS: [(&str, Variable); 7] = [
    ("ingress_port", Variable::IngressPort),
    ("length", Variable::Length),
    ("time", Variable::Time),
    ("priority", Variable::Priority),
    ("egress_port", Variable::EgressPort),
    ("egress_ports", Variable::EgressPorts),
    ("dropped", Variable::Dropped),
];

/// These give way to a parameter of the same name.
const QUEUE_DEPTHS: [(&str, Variable); 2] =
    [("queue_bytes", Variable::QueueBytes), ("queue_frames", Variable::QueueFrames)];
pub const RANDOM: &str = "random";
const RANDOM_BITS: u32 = 16;

pub struct Scope<'a> {
    pub program: Program,
    pub clock_hz: u64,
    priorities: usize,
    pub names: Vec<(String, Variable)>,
    /// The variables that are there only once a table reads them.
    implied: Vec<(String, Variable)>,
    /// Each table's name, and whether it has keys.
    pub tables: Vec<(&'a str, bool)>,
    pub header_behind_bth: Option<u8>,
    pub registers: Vec<Register<'a>>,
    pub events: Vec<String>,
    /// The number of the table being read.
    pub table: usize,
    /// Every place where a table reads a name.
    pub readings: Vec<Reading<'a>>,
}

#[derive(Clone, Copy)]
pub struct Register<'a> {
    pub name: &'a str,
    pub origin: &'a Origin,
    pub bits: u32,
    pub size_log2: u32,
    pub old: Variable,
    pub new: Variable,
}

impl Register<'_> {
    /// The bounds of an index, and those of a value.
    pub fn bounds(&self) -> (Bounds, Bounds) {
        (Bounds { bits: self.size_log2, numbers: Some((1 << self.size_log2, "index")) }, Bounds::bits(self.bits))
    }
}

pub struct Reading<'a> {
    pub table: usize,
    pub name: &'a str,
    pub variable: Variable,
    pub origin: &'a Origin,
}

impl<'a> Scope<'a> {
    pub fn new(settings: &Settings) -> Self {
        let fields = Field::ALL.map(|field| (field.name(), Variable::Header(field)));
        Self {
            program: Program { ports: settings.ports.len(), ..Program::default() },
            clock_hz: settings.clock_hz,
            priorities: settings.classes.len(),
            names: fields.into_iter().chain(INTRINSICS).map(|(name, variable)| (name.into(), variable)).collect(),
            implied: QUEUE_DEPTHS.map(|(name, variable)| (name.into(), variable)).into(),
            tables: Vec::new(),
            header_behind_bth: None,
            registers: Vec::new(),
            events: Vec::new(),
            table: 0,
            readings: Vec::new(),
        }
    }

    /// Adds metadata that has no name in the file yet.
    pub fn hidden(&mut self, name: &str, bits: u32) -> Variable {
        let name = unique(name, |name| self.program.metadata.iter().any(|known| known.name == name));
        self.program.declare(name, bits)
    }

    /// Refuses a header or register whose name already stands before a dot.
    pub fn check_prefix_is_free(&self, prefix: &str, origin: &Origin) -> Result<()> {
        let starts = |(name, _): &(String, Variable)| name.split('.').next() == Some(prefix);
        if prefix == "meta" || self.names.iter().any(starts) {
            return Err(origin.key_error(format!("the name `{prefix}` is taken"), "choose another"));
        }
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<Variable> {
        self.names.iter().find(|(known, _)| known == name).map(|&(_, variable)| variable)
    }

    pub fn implied(&self, name: &str) -> Option<Variable> {
        self.implied.iter().find(|(known, _)| known == name).map(|&(_, variable)| variable)
    }

    /// Its name in the file, or else that of the metadata.
    pub fn name_of(&self, variable: Variable) -> String {
        match (self.names.iter().chain(&self.implied).find(|(_, known)| *known == variable), variable) {
            (Some((name, _)), _) => name.clone(),
            (None, Variable::Metadata(index)) => self.program.metadata[index].name.clone(),
            (None, other) => format!("{other:?}"),
        }
    }

    pub fn resolve(&mut self, name: &str, origin: &Origin) -> Result<Variable> {
        let table =
            self.tables.iter().position(|&(table, has_keys)| has_keys && name.strip_suffix(".hit") == Some(table));
        if table == Some(self.table) && self.find(name).is_none() {
            return Err(
                origin.error(format!("`{name}` is not known until this table has run"), "use it in a later table")
            );
        }
        if let Some(variable) = self.find(name).or_else(|| self.implied(name)) {
            return Ok(variable);
        }
        if table.is_none() && name != RANDOM {
            return Err(origin.error(format!("unknown field `{name}`"), self.help_for_unknown(name)));
        }
        let variable = self.hidden(&name.replace('.', "_"), if table.is_some() { 1 } else { RANDOM_BITS });
        self.implied.push((name.into(), variable));
        Ok(variable)
    }

    fn help_for_unknown(&self, name: &str) -> String {
        if self.registers.iter().any(|register| register.name == name) {
            return format!("operate on the register as in \"read({name}[0])\", and use `{name}.old` in a later table");
        }
        let all: Vec<&str> =
            self.names.iter().chain(&self.implied).map(|(name, _)| name.as_str()).chain([RANDOM]).collect();
        let prefix = name.split_inclusive('.').next().unwrap_or_default();
        let siblings: Vec<&str> = all.iter().copied().filter(|known| known.starts_with(prefix)).collect();
        let distances = all.iter().map(|known| (strsim::damerau_levenshtein(name, known), known));
        let nearest = distances.min().filter(|(distance, _)| *distance <= 2).map(|(_, known)| known);
        let with_prefix = all.iter().find(|known| known.split_once('.').is_some_and(|(_, field)| field == name));
        match with_prefix.or(nearest) {
            Some(known) => format!("did you mean `{known}`?"),
            _ if prefix == "meta." => "declare it under [metadata], with its width in bits".into(),
            _ if prefix.ends_with('.') && !siblings.is_empty() => format!("use one of: {}", siblings.join(", ")),
            _ => "name a field such as `ipv4.dst`, `ingress_port` or `meta.NAME`; the manual lists them".into(),
        }
    }

    /// The field that the next word names, which the present table reads.
    pub fn field(&mut self, lexer: &mut Lexer<'a>) -> Result<Variable> {
        let name = lexer.word("a field", "ipv4.dst")?;
        let variable = self.resolve(name, lexer.origin)?;
        self.readings.push(Reading { table: self.table, name, variable, origin: lexer.origin });
        Ok(variable)
    }

    pub fn bounds(&self, variable: Variable) -> Bounds {
        let numbers = match variable {
            Variable::IngressPort | Variable::EgressPort => Some((self.program.ports as u128, "port")),
            Variable::Priority => Some((self.priorities as u128, "priority")),
            _ => None,
        };
        Bounds { bits: self.program.bits(variable), numbers }
    }

    pub fn port_bounds(&self) -> Bounds {
        self.bounds(Variable::EgressPort)
    }
}
