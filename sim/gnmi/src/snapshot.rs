//! All that the server tells of a switch at one time.

use crate::path::Element;
use crate::{native, openconfig};
use roce_driver::readings::{Reading, Source};
use roce_driver::{Driver, DriverError};
use roce_spec::counters::Counter;
use roce_spec::registers::Register;
use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Leaf {
    Bool(bool),
    /// Of up to 32 bits. JSON_IETF writes a wider number as a string.
    Number(u32),
    Wide(u64),
    Text(String),
}

pub(crate) type Leaves = BTreeMap<Vec<Element>, Leaf>;

pub struct Snapshot {
    /// When the reading began, in nanoseconds since 1970.
    pub(crate) timestamp: i64,
    pub(crate) leaves: Leaves,
    pub(crate) readings: Vec<Reading>,
}

/// Looks values up in readings, which are sorted. What the design leaves out is `None`.
#[derive(Clone, Copy)]
pub(crate) struct Values<'r> {
    readings: &'r [Reading],
    pub port: Option<usize>,
    pub queue: Option<usize>,
}

impl Values<'_> {
    fn get(self, source: Source) -> Option<u64> {
        let find = |queue| {
            self.readings.binary_search_by_key(&(source, self.port, queue), |it| (it.source, it.port, it.queue))
        };
        find(self.queue).or_else(|_| find(None)).ok().map(|place| self.readings[place].value)
    }

    pub fn counter(self, counter: Counter) -> Option<u64> {
        self.get(Source::Counter(counter))
    }

    pub fn level(self, register: Register) -> Option<u32> {
        self.get(Source::Level(register)).map(|value| value as u32)
    }

    /// Over the queue, or else over the port and all its queues.
    pub fn sum(self, counters: &[Counter]) -> u64 {
        let own = |&counter: &Counter| {
            let key = (Source::Counter(counter), self.port);
            let rest = &self.readings[self.readings.partition_point(|it| (it.source, it.port) < key)..];
            let is_counted = |it: &&Reading| self.queue.is_none() || it.queue == self.queue;
            rest.iter()
                .take_while(move |it| (it.source, it.port) == key)
                .filter(is_counted)
                .map(|it| it.value)
                .sum::<u64>()
        };
        counters.iter().map(own).sum()
    }

    pub fn of_port(self, port: usize) -> Self {
        Self { port: Some(port), ..self }
    }

    pub fn of_queue(self, queue: usize) -> Self {
        Self { queue: Some(queue), ..self }
    }
}

/// A place in the tree, to add leaves below.
pub(crate) struct Node<'l> {
    leaves: &'l mut Leaves,
    path: Vec<Element>,
}

impl Node<'_> {
    /// `names` has slashes between containers.
    pub fn at(&mut self, names: &'static str) -> Node<'_> {
        let below = names.split('/').map(|name| Element { name, key: None });
        Node { path: self.path.iter().cloned().chain(below).collect(), leaves: self.leaves }
    }

    /// An entry of the list at `names`, with the leaf of its key.
    pub fn entry(&mut self, names: &'static str, key: &'static str, value: Leaf) -> Node<'_> {
        let mut entry = self.at(names);
        let text = match &value {
            Leaf::Text(text) => text.clone(),
            other => other.json(false).to_string(),
        };
        if let Some(last) = entry.path.last_mut() {
            last.key = Some((key, text));
        }
        entry.leaf(key, Some(value));
        entry
    }

    pub fn leaf(&mut self, names: &'static str, value: Option<Leaf>) {
        let Node { leaves, path } = self.at(names);
        leaves.extend(value.map(|value| (path, value)));
    }

    pub fn wide(&mut self, name: &'static str, value: impl Into<Option<u64>>) {
        self.leaf(name, value.into().map(Leaf::Wide));
    }

    pub fn number(&mut self, name: &'static str, value: impl Into<Option<u32>>) {
        self.leaf(name, value.into().map(Leaf::Number));
    }

    pub fn text(&mut self, name: &'static str, value: impl ToString) {
        self.leaf(name, Some(Leaf::Text(value.to_string())));
    }
}

impl Leaf {
    pub fn json(&self, is_ietf: bool) -> serde_json::Value {
        match self {
            Self::Bool(flag) => (*flag).into(),
            Self::Number(number) => (*number).into(),
            Self::Wide(number) if is_ietf => number.to_string().into(),
            Self::Wide(number) => (*number).into(),
            Self::Text(text) => text.as_str().into(),
        }
    }
}

pub(crate) fn port_name(port: usize) -> Leaf {
    Leaf::Text(format!("port{port}"))
}

impl Snapshot {
    pub fn read(driver: &mut Driver) -> Result<Self, DriverError> {
        let (design, began) = (driver.design(), SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        let (readings, mut leaves) = (driver.readings(&Vec::from_iter(0..design.ports()), None)?, Leaves::new());
        let values = Values { readings: &readings, port: None, queue: None };
        let mut root = Node { leaves: &mut leaves, path: Vec::new() };
        openconfig::add(&mut root, design, values);
        native::add(&mut root.at("roce-switch"), driver, values)?;
        Ok(Self { timestamp: began.as_nanos() as i64, leaves, readings })
    }
}
