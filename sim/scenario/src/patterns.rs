//! Who sends to whom in a `[flow.NAME]` table, and when.

use crate::Result;
use crate::format::{FlowTable, Pattern};
use crate::limits::MAX_FLOWS;
use crate::names::{DeviceKind, Names};
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use roce_net::scenario::Scenario;
use roce_spec::source::{InputError, List, Spanned};
use roce_spec::time::{NANOSECOND, Picos, SECOND};

/// A flow's start, source and destination.
pub(super) type Arrival = (Picos, usize, usize);

pub(super) struct Group<'a> {
    table: &'a Spanned<FlowTable>,
    /// `to`, or `from` where that stands for both.
    to: &'a List<String>,
    pub pattern: Pattern,
    sources: Vec<usize>,
    destinations: Vec<usize>,
}

impl<'a> Group<'a> {
    pub fn new(table: &'a Spanned<FlowTable>, names: &Names) -> Result<Self> {
        let pattern = table.pattern.unwrap_or(Pattern::All);
        let (load, senders) = (table.load.as_ref().map(|it| &it.origin), table.senders.as_ref().map(|it| &it.origin));
        let (count, stagger) = (table.count.as_ref().map(|it| &it.origin), table.stagger.as_ref().map(|it| &it.origin));
        let foreign = match pattern {
            Pattern::Incast => load,
            Pattern::Poisson => senders.or(count).or(stagger),
            _ => load.or(senders),
        };
        if let Some(key) = foreign {
            return Err(key.key_error("this `pattern` has no such key", "leave it out, or change the pattern"));
        }
        let among_themselves = table.pattern.is_some() && ![Pattern::Pairs, Pattern::Incast].contains(&pattern);
        let to = table.to.as_ref().or(among_themselves.then_some(&table.from));
        let to = to.ok_or_else(|| table.origin.missing("to"))?;
        let hosts = |list| names.list(list, DeviceKind::Host);
        Ok(Self { table, to, pattern, sources: hosts(&table.from)?, destinations: hosts(to)? })
    }

    /// The flows, in the order of their starts. Only Poisson arrivals go by `mean_bytes`.
    pub fn arrivals(&self, scenario: &Scenario, mean_bytes: f64, random: &mut impl Rng) -> Result<Vec<Arrival>> {
        let room = MAX_FLOWS.saturating_sub(scenario.flows.len());
        let start = crate::tasks::planned_start(self.table.start.as_ref(), self.table.compute.as_ref());
        if self.pattern == Pattern::Poisson {
            return self.poisson(scenario, start, mean_bytes, room, random);
        }
        let count = self.table.count.as_ref().map_or(1, |count| count.0);
        let stagger = self.table.stagger.as_ref().map_or(0, |time| time.get());
        let pairs = self.pairs(room / count, random)?;
        if pairs.is_empty() || pairs.iter().any(|(source, destination)| source == destination) {
            return Err(self.to_itself());
        }
        if pairs.len() > room / count {
            return Err(self.too_many());
        }
        let flows = (0..).zip(pairs.into_iter().flat_map(|pair| std::iter::repeat_n(pair, count)));
        let start_of = |number: u64| number.saturating_mul(stagger).saturating_add(start);
        Ok(flows.map(|(number, (source, destination))| (start_of(number), source, destination)).collect())
    }

    /// Stops soon after there are more than `room`.
    fn pairs(&self, room: usize, random: &mut impl Rng) -> Result<Vec<(usize, usize)>> {
        let Self { table, sources, destinations, .. } = self;
        if matches!(self.pattern, Pattern::Pairs | Pattern::Permutation) {
            if sources.len() != destinations.len() {
                let reason = format!("{} hosts cannot be paired with {}", destinations.len(), sources.len());
                return Err(self.to.origin.error(reason, "name as many in `to` as in `from`"));
            }
            let mut partners = destinations.clone();
            // Over a third of all shuffles leave no host with itself, if any does.
            for _ in (0..200).filter(|_| self.pattern == Pattern::Permutation) {
                partners.shuffle(random);
                if sources.iter().zip(&partners).all(|(source, partner)| source != partner) {
                    break;
                }
            }
            return Ok(sources.iter().copied().zip(partners).collect());
        }
        let Some(senders) = &table.senders else {
            let all =
                sources.iter().flat_map(|&source| destinations.iter().map(move |&destination| (source, destination)));
            return Ok(all.filter(|(source, destination)| source != destination).take(room + 1).collect());
        };
        let mut pairs = Vec::new();
        for &destination in destinations {
            let others: Vec<usize> = sources.iter().copied().filter(|&source| source != destination).collect();
            let wanted = senders.within(1..=others.len().max(1))?;
            if wanted.saturating_mul(destinations.len()) > room {
                return Err(self.too_many());
            }
            pairs.extend(others.choose_multiple(random, wanted).map(|&source| (source, destination)));
        }
        Ok(pairs)
    }

    fn poisson(
        &self,
        scenario: &Scenario,
        start: Picos,
        mean_bytes: f64,
        room: usize,
        random: &mut impl Rng,
    ) -> Result<Vec<Arrival>> {
        let missing = |key| self.table.origin.missing(key);
        let load = self.table.load.as_ref().ok_or_else(|| missing("load"))?.0;
        let span = self.table.duration.as_ref().ok_or_else(|| missing("duration"))?.read()?.get();
        let per_picosecond = |&source: &usize| {
            load * scenario.links[scenario.hosts[source].wire.link()].rate_bps as f64
                / (8.0 * mean_bytes * SECOND as f64)
        };
        let expected = self.sources.iter().map(per_picosecond).sum::<f64>() * span as f64;
        if expected > room as f64 {
            return Err(self.too_many());
        }
        let mut arrivals = Vec::new();
        for source in &self.sources {
            if self.destinations.iter().all(|destination| destination == source) {
                return Err(self.to_itself());
            }
            let mut offset = 0.0;
            loop {
                offset -= (1.0 - random.random::<f64>()).ln() / per_picosecond(source);
                if !(..span as f64).contains(&offset) {
                    break;
                }
                let mut picks = std::iter::from_fn(|| self.destinations.choose(random));
                let at = start + offset as Picos / NANOSECOND * NANOSECOND;
                arrivals.extend(
                    picks.find(|&destination| destination != source).map(|&destination| (at, *source, destination)),
                );
            }
        }
        arrivals.sort_unstable();
        match arrivals.len() {
            0 => {
                let reason = format!("no flow arrives, where {expected:.2} would on average");
                Err(self.table.origin.key_error(reason, "raise `load` or `duration`"))
            }
            flows if flows > room => Err(self.too_many()),
            _ => Ok(arrivals),
        }
    }

    fn to_itself(&self) -> InputError {
        let origin = self.table.to.as_ref().map_or(&self.table.origin, |to| &to.origin);
        origin.error("a host would send to itself", "name another host")
    }

    fn too_many(&self) -> InputError {
        self.table.origin.key_error(format!("makes more than {MAX_FLOWS} flows in all"), "make the scenario smaller")
    }
}
