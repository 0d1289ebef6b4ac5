//! Who sends what to whom in a collective.

use super::{Algorithm, Operation, Placement};

/// What a schedule is made from.
#[derive(Clone, Copy)]
pub struct Shape {
    pub operation: Operation,
    pub algorithm: Algorithm,
    pub bytes: u64,
    pub element_bytes: u64,
    pub message_bytes: u64,
    /// How many rings or pairs of trees share the vector, and how many queue pairs each of their streams.
    pub rings: usize,
    pub queue_pairs: usize,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    message_bytes: u64,
    pub(super) channels: Vec<Channel>,
    pub streams: Vec<Stream>,
    pub stages: Vec<Stage>,
    /// In the switch, the part of the vector that each rank owns. It is 0 if rank 0 owns all.
    share_bytes: u64,
}

/// A part of the vector, which moves by itself.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Channel {
    pub offset: u64,
    pub bytes: u64,
    /// What a stream carries in one step. A ring pads its part so that its chunks are equal.
    pub chunk_bytes: u64,
    pub pattern: Pattern,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Pattern {
    /// The ranks in its order.
    Ring(Vec<usize>),
    /// Its root, and each rank's children.
    Tree(usize, Vec<Vec<usize>>),
    Switch,
    /// The input of this rank, unchanged.
    Copy(usize),
}

/// In the switch, a stream leads back to its own rank, whose contributions return as results.
#[derive(Debug, PartialEq, Eq)]
pub struct Stream {
    pub from: usize,
    pub to: usize,
    pub bytes: u64,
    pub message_bytes: u64,
}

/// What one rank does with some streams of a channel. It sends the same bytes on all its outputs.
#[derive(Debug, PartialEq, Eq)]
pub struct Stage {
    pub rank: usize,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub(super) channel: usize,
    pub(super) work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    /// At this place in the ring.
    Ring(usize),
    /// Sends its own input. What it receives is the result.
    Contribute,
    /// Passes on what it receives, with its own input if it `combines`. That is the result if it `checks`.
    Relay { combines: bool, checks: bool },
}

impl Shape {
    /// No schedule over so many ranks has more streams.
    pub fn most_streams(&self, ranks: usize) -> usize {
        let each = match self.algorithm {
            Algorithm::Ring | Algorithm::Switch => self.rings,
            Algorithm::Tree => 4 * self.rings,
            Algorithm::Direct => 2 * (ranks - 1),
        };
        ranks * each * self.queue_pairs
    }

    /// The offsets and sizes of up to `parts` nearly equal parts of `bytes`, none of them empty.
    fn split(&self, bytes: u64, parts: usize) -> impl Iterator<Item = (u64, u64)> + use<> {
        let (size, elements) = (self.element_bytes, bytes / self.element_bytes);
        let parts = elements.min(parts as u64);
        let offset = move |part: u64| elements * part / parts * size;
        (0..parts).map(move |part| (offset(part), offset(part + 1) - offset(part)))
    }

    fn share_bytes(&self, bytes: u64, ranks: usize) -> u64 {
        bytes.div_ceil(ranks as u64).next_multiple_of(self.element_bytes)
    }
}

impl Schedule {
    pub fn new(shape: &Shape, placement: &Placement) -> Self {
        let mut schedule = Self { message_bytes: shape.message_bytes, ..Self::default() };
        let parts = |each: usize| (0..).zip(shape.split(shape.bytes, each * shape.rings * shape.queue_pairs));
        match (shape.algorithm, shape.operation) {
            (Algorithm::Switch, _) => schedule.add_switch(shape, placement.ranks()),
            (Algorithm::Direct, _) => schedule.add_exchange(shape, placement),
            (Algorithm::Tree, _) => parts(2).for_each(|(number, part)| {
                schedule.add_tree(part, &placement.tree(number / 2 % shape.rings, number % 2 == 1));
            }),
            (Algorithm::Ring, operation @ (Operation::Broadcast | Operation::Reduce)) => {
                parts(1).for_each(|(number, part)| {
                    let mut order = placement.ring(number % shape.rings);
                    let root = order.iter().take_while(|&&rank| rank != 0).count();
                    order.rotate_left(root);
                    if operation == Operation::Broadcast {
                        return schedule.add_chain(part, &order, Pattern::Copy(0), true);
                    }
                    order.rotate_left(1);
                    let mut children = vec![Vec::new(); order.len()];
                    order.windows(2).for_each(|pair| children[pair[1]].push(pair[0]));
                    schedule.add_chain(part, &order, Pattern::Tree(0, children), false);
                })
            }
            (Algorithm::Ring, _) => {
                parts(1)
                    .for_each(|(number, part)| schedule.add_ring(shape, part, placement.ring(number % shape.rings)));
            }
        }
        schedule
    }

    /// In the switch, the rank that owns this place of the vector.
    pub(super) fn owner_of(&self, offset: u64) -> usize {
        offset.checked_div(self.share_bytes).unwrap_or(0) as usize
    }

    fn add_channel(&mut self, (offset, bytes): (u64, u64), pattern: Pattern) {
        self.channels.push(Channel { offset, bytes, chunk_bytes: bytes, pattern });
    }

    /// A stream of the whole last channel.
    fn add_stream(&mut self, from: usize, to: usize) -> usize {
        let bytes = self.channels[self.channels.len() - 1].chunk_bytes;
        self.streams.push(Stream { from, to, bytes, message_bytes: self.message_bytes.min(bytes) });
        self.streams.len() - 1
    }

    fn add_stage(&mut self, rank: usize, work: Work, inputs: Vec<usize>, outputs: Vec<usize>) {
        self.stages.push(Stage { rank, inputs, outputs, channel: self.channels.len() - 1, work });
    }

    /// A message has one owner, so where ranks own shares, those are padded to whole messages of one size.
    fn add_switch(&mut self, shape: &Shape, ranks: usize) {
        let mut padded_bytes = shape.bytes;
        if matches!(shape.operation, Operation::AllGather | Operation::ReduceScatter) {
            let least_bytes = shape.share_bytes(shape.bytes, ranks);
            let messages = least_bytes.div_ceil(shape.message_bytes);
            self.message_bytes = shape.share_bytes(least_bytes, messages as usize);
            self.share_bytes = messages * self.message_bytes;
            padded_bytes = ranks as u64 * self.share_bytes;
        }
        self.channels.push(Channel {
            offset: 0,
            bytes: shape.bytes,
            chunk_bytes: padded_bytes,
            pattern: Pattern::Switch,
        });
        for rank in 0..ranks {
            let stream = self.add_stream(rank, rank);
            self.add_stage(rank, Work::Contribute, vec![stream], vec![stream]);
        }
    }

    fn add_ring(&mut self, shape: &Shape, (offset, bytes): (u64, u64), order: Vec<usize>) {
        let (first, ranks) = (self.streams.len(), order.len());
        let (chunk_bytes, steps) = (shape.share_bytes(bytes, ranks), shape.operation.steps(ranks as u64));
        self.channels.push(Channel { offset, bytes, chunk_bytes, pattern: Pattern::Ring(order.clone()) });
        for (place, &from) in order.iter().enumerate() {
            let bytes = chunk_bytes * (steps.end - steps.start);
            // A packet that was longer than a chunk would wait for its own bytes to come round the ring.
            let message_bytes = self.message_bytes.min(chunk_bytes);
            self.streams.push(Stream { from, to: order[(place + 1) % ranks], bytes, message_bytes });
            self.add_stage(from, Work::Ring(place), vec![first + (place + ranks - 1) % ranks], vec![first + place]);
        }
    }

    /// The first rank's input goes along `order`, as a copy or combined with the others'. It is for the last rank, or
    /// `for_all`.
    fn add_chain(&mut self, part: (u64, u64), order: &[usize], pattern: Pattern, for_all: bool) {
        let combines = !matches!(pattern, Pattern::Copy(_));
        self.add_channel(part, pattern);
        let mut input = None;
        for (place, &rank) in order.iter().enumerate() {
            let output = order.get(place + 1).map(|&next| self.add_stream(rank, next));
            let relay = Work::Relay { combines, checks: for_all || output.is_none() };
            self.add_stage(
                rank,
                input.map_or(Work::Contribute, |_| relay),
                Vec::from_iter(input),
                Vec::from_iter(output),
            );
            input = output;
        }
    }

    /// Each rank begins with the one after it, so that no rank is the first choice of all.
    fn add_exchange(&mut self, shape: &Shape, placement: &Placement) {
        let ranks = placement.ranks();
        let share_bytes = shape.share_bytes(shape.bytes, ranks);
        for (from, to) in (0..ranks).flat_map(|from| (1..ranks).map(move |ahead| (from, (from + ahead) % ranks))) {
            let order = Vec::from_iter([from].into_iter().chain(placement.proxy(from, to)).chain([to]));
            for (offset, bytes) in shape.split(share_bytes, shape.queue_pairs) {
                self.add_chain((to as u64 * share_bytes + offset, bytes), &order, Pattern::Copy(from), false);
            }
        }
    }

    /// Sums go up to the root, and the result comes down.
    fn add_tree(&mut self, part: (u64, u64), parents: &[Option<usize>]) {
        let mut children = vec![Vec::new(); parents.len()];
        (0..).zip(parents).for_each(|(rank, parent)| parent.iter().for_each(|&parent| children[parent].push(rank)));
        self.add_channel(part, Pattern::Tree(parents.iter().take_while(|it| it.is_some()).count(), children.clone()));
        let both_ways = |(rank, parent): (usize, &Option<usize>)| {
            parent.map(|parent| [self.add_stream(rank, parent), self.add_stream(parent, rank)])
        };
        let edges = Vec::from_iter(parents.iter().enumerate().map(both_ways));
        for (rank, children) in children.iter().enumerate() {
            let (from_below, to_below): (Vec<_>, _) =
                children.iter().filter_map(|&child| edges[child]).map(|[up, down]| (up, down)).unzip();
            let Some([up, down]) = edges[rank] else {
                self.add_stage(rank, Work::Relay { combines: true, checks: true }, from_below, to_below);
                continue;
            };
            let upward =
                if children.is_empty() { Work::Contribute } else { Work::Relay { combines: true, checks: false } };
            self.add_stage(rank, upward, from_below, vec![up]);
            self.add_stage(rank, Work::Relay { combines: false, checks: true }, vec![down], to_below);
        }
    }
}
